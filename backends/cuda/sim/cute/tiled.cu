// Kernels written as CuTe's users write them, with tiled atoms. Each takes
// NVRTC some seconds. This text follows that of atoms.cu.

template <int Rows, int Columns, class T>
__device__ auto TileOf(T* matrix, int width, int row, int column) {
  return make_tensor(
      make_gmem_ptr(matrix + row * width + column),
      make_layout(Shape<Int<Rows>, Int<Columns>>{}, make_stride(width, _1{})));
}

template <class From, class To>
__device__ void Convert(const From& from, To&& to) {
  using T = typename remove_cvref_t<To>::value_type;
  CUTE_UNROLL
  for (int i = 0; i < size(from); ++i) {
    to(i) = static_cast<T>(from(i));
  }
}

// The same, by the whole block.
template <class From, class To>
__device__ void Share(const From& from, To&& to) {
  using T = typename remove_cvref_t<To>::value_type;
  CUTE_NO_UNROLL
  for (int i = threadIdx.x; i < size(from); i += blockDim.x) {
    const int row = i / size<1>(from);
    const int column = i % size<1>(from);
    to(row, column) = static_cast<T>(from(row, column));
  }
}

// Four warps, fed by ldmatrix from swizzled tiles: A's lines run along K, and
// B's along N. A tile of C is 32 by 32.
template <class Op>
__device__ void TiledMma(Problem p) {
  using T = typename MMA_Traits<Op>::ValTypeA;
  constexpr int kDepth = 64;
  const auto mma =
      make_tiled_mma(Op{}, Layout<Shape<_2, _2>>{}, Tile<_32, _32, _16>{});
  const auto thread = mma.get_slice(threadIdx.x);
  const int row = blockIdx.x * 32;
  const int column = blockIdx.y * 32;
  auto c = thread.partition_C(TileOf<32, 32>(p.c, p.n, row, column));
  auto sums = thread.make_fragment_C(c);
  Convert(c, sums);
  __shared__ __align__(1024) T lines[2][32 * kDepth];
  auto a = make_tensor(make_smem_ptr(+lines[0], Swizzle<3, 4, 3>{}),
                       Layout<Shape<_32, _64>, Stride<_64, _1>>{});
  auto b = make_tensor(make_smem_ptr(+lines[1], Swizzle<2, 4, 3>{}),
                       Layout<Shape<_32, _64>>{});
  auto left = thread.partition_fragment_A(a);
  auto right = thread.partition_fragment_B(b);
  const auto load_a = make_tiled_copy_A(Copy_Atom<SM75_U32x4_LDSM_N, T>{}, mma);
  const auto load_b = make_tiled_copy_B(Copy_Atom<SM75_U16x8_LDSM_T, T>{}, mma);
  const auto my_a = load_a.get_slice(threadIdx.x);
  const auto my_b = load_b.get_slice(threadIdx.x);
  CUTE_NO_UNROLL
  for (int k = 0; k < p.k; k += kDepth) {
    Share(TileOf<32, kDepth>(p.a, p.k, row, k), a);
    Share(TileOf<32, kDepth>(p.b, p.k, column, k), b);
    __syncthreads();
    copy(load_a, my_a.partition_S(a), my_a.retile_D(left));
    copy(load_b, my_b.partition_S(b), my_b.retile_D(right));
    gemm(mma, left, right, sums);
    __syncthreads();
  }
  Convert(sums, c);
}

#if defined(CUTE_ARCH_MMA_SM90A_ENABLED)

// A tile has 64 rows for each warpgroup, and the atom's N. Each step is 128
// bytes deep, and stays in flight while the next is issued.
template <class Op, template <class> class AtomA, template <class> class AtomB,
          int Groups>
__device__ void TiledWgmma(Problem p) {
  using Traits = MMA_Traits<Op>;
  using A = typename Traits::ValTypeA;
  using B = typename Traits::ValTypeB;
  constexpr int kRows = 64 * Groups;
  constexpr int kColumns = size<1>(typename Traits::Shape_MNK{});
  constexpr int kDepth = 128 / sizeof(A);
  const auto mma = make_tiled_mma(Op{}, Layout<Shape<Int<Groups>>>{});
  const auto thread = mma.get_slice(threadIdx.x);
  const int row = blockIdx.x * kRows;
  const int column = blockIdx.y * kColumns;
  auto c = thread.partition_C(TileOf<kRows, kColumns>(p.c, p.n, row, column));
  auto sums = thread.make_fragment_C(c);
  Convert(c, sums);
  warpgroup_fence_operand(sums);
  CUTE_NO_UNROLL
  for (int k = 0; k < p.k; k += kDepth) {
    const int stage = k / kDepth % 2 * 3 * kSecond;
    auto a = SharedAt<A>(
        stage, tile_to_shape(AtomA<A>{}, Shape<Int<kRows>, Int<kDepth>>{}));
    auto b = SharedAt<B>(
        stage + kSecond,
        tile_to_shape(AtomB<B>{}, Shape<Int<kColumns>, Int<kDepth>>{}));
    Share(TileOf<kRows, kDepth>(p.a, p.k, row, k), a);
    Share(TileOf<kColumns, kDepth>(p.b, p.k, column, k), b);
    tma_store_fence();  // CuTe's name for fence.proxy.async.
    __syncthreads();
    warpgroup_arrive();
    gemm(mma, thread.make_fragment_A(thread.partition_A(a)),
         thread.make_fragment_B(thread.partition_B(b)), sums);
    warpgroup_commit_batch();
    warpgroup_wait<1>();
    __syncthreads();
  }
  warpgroup_wait<0>();
  warpgroup_fence_operand(sums);
  Convert(sums, c);
}

#endif

#if defined(CUTE_ARCH_TCGEN05_TMEM_ENABLED)

// Copies A, which is 128 by 64, to C. One warpgroup stores it to tensor
// memory, and another loads it in pieces of another width.
template <class Store, class Load>
__device__ void TiledTmem(Problem p) {
  __shared__ uint32_t address;
  TMEM::Allocator1Sm allocator;
  if (threadIdx.x < 32) {
    allocator.allocate(64, &address);
    allocator.release_allocation_lock();
  }
  __syncthreads();
  const auto tile =
      make_tensor(make_tmem_ptr<float>(address),
                  Layout<Shape<_128, _64>, Stride<TMEM::DP<float>, _1>>{});
  if (threadIdx.x < 128) {
    const auto store = make_tmem_copy(Store{}, tile);
    const auto mine = store.get_slice(threadIdx.x);
    const auto from = mine.partition_S(TileOf<128, 64>(p.a, 64, 0, 0));
    auto values = make_tensor<float>(shape(from));
    Convert(from, values);
    copy(store, values, mine.partition_D(tile));
    asm volatile("tcgen05.wait::st.sync.aligned;" ::: "memory");
  }
  asm volatile("tcgen05.fence::before_thread_sync;" ::: "memory");
  __syncthreads();
  asm volatile("tcgen05.fence::after_thread_sync;" ::: "memory");
  if (threadIdx.x >= 128) {
    const auto load = make_tmem_copy(Load{}, tile);
    const auto mine = load.get_slice(threadIdx.x - 128);
    auto to = mine.partition_D(TileOf<128, 64>(p.c, 64, 0, 0));
    auto values = make_tensor<float>(shape(to));
    copy(load, mine.partition_S(tile), values);
    Convert(values, to);
    asm volatile("tcgen05.wait::ld.sync.aligned;" ::: "memory");
  }
  __syncthreads();
  if (threadIdx.x < 32) {
    allocator.free(address, 64);
  }
}

#endif

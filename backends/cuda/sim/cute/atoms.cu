// Kernels in which CuTe's traits decide where every element goes: in registers,
// in shared memory and its descriptors, and in tensor memory. A block runs one
// atom, which is quick to compile.

#include <cute/tensor.hpp>

using namespace cute;

// A GEMM adds A (m by k) times the transpose of B (n by k) to C, and a copy
// takes A to C. All are row-major floats, converted on the way.
struct Problem {
  const float* a;
  const float* b;
  float* c;
  int n;
  int k;
};

// Where the second operand starts in shared memory.
constexpr int kSecond = 16 << 10;

template <class T, class Layout>
__device__ auto SharedAt(int offset, Layout layout) {
  extern __shared__ __align__(1024) char shared[];
  return make_tensor(make_smem_ptr(reinterpret_cast<T*>(shared + offset)),
                     layout);
}

// A thread's part of a matrix. `Layout` takes a thread and a value to a place,
// counted column by column.
template <class T, class Layout, int Rows>
struct Fragment {
  static constexpr int kSize = size<1>(Layout{});

  __device__ static int Offset(int value, int width) {
    const int place = Layout{}(static_cast<int>(threadIdx.x), value);
    return place % Rows * width + place / Rows;
  }
  __device__ Fragment(const float* corner, int width) {
    CUTE_UNROLL
    for (int i = 0; i < kSize; ++i) {
      values[i] = static_cast<T>(corner[Offset(i, width)]);
    }
  }
  __device__ void Store(float* corner, int width) const {
    CUTE_UNROLL
    for (int i = 0; i < kSize; ++i) {
      corner[Offset(i, width)] = static_cast<float>(values[i]);
    }
  }
  template <class Registers>
  __device__ auto* As() {
    return reinterpret_cast<typename remove_extent<Registers>::type*>(values);
  }

  alignas(8) T values[kSize];
};

template <class Registers>
using Indices = make_int_sequence<extent<Registers>::value>;

template <class Op>
struct Atom : MMA_Traits<Op> {
  using Traits = MMA_Traits<Op>;
  static constexpr int kM = get<0>(typename Traits::Shape_MNK{});
  static constexpr int kN = get<1>(typename Traits::Shape_MNK{});
  static constexpr int kK = get<2>(typename Traits::Shape_MNK{});
  using A = Fragment<typename Traits::ValTypeA, typename Traits::ALayout, kM>;
  using B = Fragment<typename Traits::ValTypeB, typename Traits::BLayout, kN>;
  using C = Fragment<typename Traits::ValTypeC, typename Traits::CLayout, kM>;
};

// Gives the block its rows of A and B, and its tile of C.
__device__ Problem TileOf(Problem p, int rows, int columns) {
  p.a += blockIdx.x * rows * p.k;
  p.b += blockIdx.y * columns * p.k;
  p.c += blockIdx.x * rows * p.n + blockIdx.y * columns;
  return p;
}

template <class Op>
__device__ void Mma(Problem p) {
  using Own = Atom<Op>;
  using A = typename Op::ARegisters;
  using B = typename Op::BRegisters;
  using C = typename Op::CRegisters;
  p = TileOf(p, Own::kM, Own::kN);
  typename Own::C sums(p.c, p.n);
  CUTE_NO_UNROLL
  for (int k = 0; k < p.k; k += Own::kK) {
    typename Own::A a(p.a + k, p.k);
    typename Own::B b(p.b + k, p.k);
    auto* c = sums.template As<C>();
    cute::detail::explode(Op::fma, c, Indices<C>{}, a.template As<A>(),
                          Indices<A>{}, b.template As<B>(), Indices<B>{}, c,
                          Indices<C>{});
  }
  sums.Store(p.c, p.n);
}

// ldmatrix or stmatrix. The layouts take a thread and its bit to a bit of the
// data. Rows lie apart in shared memory, and backwards.
template <class Op>
__device__ void MoveMatrices(Problem p) {
  using Traits = Copy_Traits<Op>;
  constexpr bool kLoads = is_same_v<typename Op::SRegisters, uint128_t[1]>;
  using From = typename Traits::SrcLayout;
  using To = typename Traits::DstLayout;
  using Rows = conditional_t<kLoads, From, To>;
  using Values = conditional_t<kLoads, To, From>;
  constexpr int kCount = size<1>(Values{}) / 16;
  __shared__ __align__(16) uint16_t shared[32][24];
  const int lane = threadIdx.x;
  const auto element = [](int i) -> uint16_t& {
    return shared[31 - i / 8][i % 8];
  };
  auto* row = reinterpret_cast<uint128_t*>(&element(Rows{}(lane, 0) / 16));
  alignas(4) uint16_t values[kCount];
  auto* words = reinterpret_cast<uint32_t*>(values);
  CUTE_NO_UNROLL
  for (int i = 0; i < kCount; ++i) {
    const int at = kLoads ? i * 32 + lane : Values{}(lane, i * 16) / 16;
    (kLoads ? element(at) : values[i]) = p.a[at];
  }
  if constexpr (kLoads) {
    __syncwarp();
    cute::detail::explode(Op::copy, row, int_sequence<0>{}, words,
                          make_int_sequence<kCount / 2>{});
  } else {
    cute::detail::explode(Op::copy, words, make_int_sequence<kCount / 2>{}, row,
                          int_sequence<0>{});
    __syncwarp();
  }
  CUTE_NO_UNROLL
  for (int i = 0; i < kCount; ++i) {
    const int at = kLoads ? Values{}(lane, i * 16) / 16 : i * 32 + lane;
    p.c[at] = kLoads ? values[i] : element(at);
  }
}

#if defined(CUTE_ARCH_MMA_SM90A_ENABLED)

// One of wgmma's operands in shared memory: `Rows` by 128 bytes.
template <class T, int Rows, template <class> class LayoutAtom>
struct Staged {
  static constexpr int kDepth = 128 / sizeof(T);
  static constexpr int kStep = 32 / sizeof(T);

  __device__ auto tensor() const {
    return SharedAt<T>(offset, tile_to_shape(LayoutAtom<T>{},
                                             Shape<Int<Rows>, Int<kDepth>>{}));
  }
  __device__ void Fill(const float* corner, int width) const {
    auto to = tensor();
    CUTE_NO_UNROLL
    for (int i = threadIdx.x; i < Rows * kDepth; i += blockDim.x) {
      to(i) = static_cast<T>(corner[i % Rows * width + i / Rows]);
    }
  }
  template <GMMA::Major Major>
  __device__ uint64_t Descriptor(GMMA::smem_desc<Major>, int k) const {
    const auto whole = tensor();
    return GMMA::make_gmma_desc<Major>(make_tensor(
        whole.data() + whole.layout()(0, k),
        composition(whole.layout(), Shape<Int<Rows>, Int<kStep>>{})));
  }

  int offset;
};

template <class Op, template <class> class LayoutA,
          template <class> class LayoutB>
__device__ void Wgmma(Problem p) {
  using Own = Atom<Op>;
  using A = typename Op::ARegisters;
  using C = typename Op::CRegisters;
  constexpr bool kIsStaged = is_same_v<A, uint64_t[1]>;
  const Staged<typename Own::ValTypeA, Own::kM, LayoutA> a = {0};
  const Staged<typename Own::ValTypeB, Own::kN, LayoutB> b = {kSecond};
  p = TileOf(p, Own::kM, Own::kN);
  typename Own::C fragment(p.c, p.n);
  auto* sums = fragment.template As<C>();
  const auto pin = [](auto* registers, int count) {
    CUTE_UNROLL
    for (int i = 0; i < count; ++i) {
      warpgroup_fence_operand(registers[i]);
    }
  };
  CUTE_NO_UNROLL
  for (int k = 0; k < p.k; k += Own::kK) {
    const int within = k % b.kDepth;
    if (within == 0) {
      __syncthreads();
      if constexpr (kIsStaged) {
        a.Fill(p.a + k, p.k);
      }
      b.Fill(p.b + k, p.k);
      tma_store_fence();  // CuTe's name for fence.proxy.async.
      __syncthreads();
    }
    const auto multiply = [&](auto* left) {
      const uint64_t right = b.Descriptor(typename Own::FrgTypeB{}, within);
      const auto scale = GMMA::ScaleOut::One;
      pin(sums, extent<C>::value);
      warpgroup_arrive();
      cute::detail::explode(Op::fma, left, Indices<A>{}, &right, seq<0>{}, sums,
                            Indices<C>{}, &scale, seq<0>{});
      warpgroup_commit_batch();
      warpgroup_wait<0>();
      pin(sums, extent<C>::value);
    };
    if constexpr (kIsStaged) {
      const uint64_t left = a.Descriptor(typename Own::FrgTypeA{}, within);
      multiply(&left);
    } else {
      typename Own::A left(p.a + k, p.k);
      pin(left.template As<A>(), extent<A>::value);
      multiply(left.template As<A>());
    }
  }
  fragment.Store(p.c, p.n);
}

#endif

#if defined(CUTE_ARCH_TCGEN05_TMEM_ENABLED)

// Where a thread has a value of a tcgen05.ld or a tcgen05.st, as an address in
// tensor memory. `Bits` is the layout of the registers.
template <class Op, class Bits>
__device__ int PlaceOf(int value) {
  const int bit = Bits{}(static_cast<int>(threadIdx.x % 32), value * 32);
  return typename Copy_Traits<Op>::ValID{}(bit) / 32;
}

// Copies a square of 128 through tensor memory.
template <class Store, class Load>
__device__ void Tmem(Problem p) {
  constexpr int kStored = extent<typename Store::SRegisters>::value;
  constexpr int kLoaded = extent<typename Load::DRegisters>::value;
  __shared__ uint32_t start;
  TMEM::Allocator1Sm allocator;
  if (threadIdx.x < 32) {
    allocator.allocate(128, &start);
  }
  __syncthreads();
  const int first = threadIdx.x / 32 * 32 * TMEM::DP<uint32_t>{};
  const auto offset = [](int place) {
    return place / TMEM::DP<uint32_t>{} * 128 + place % TMEM::DP<uint32_t>{};
  };
  uint32_t words[128];
  CUTE_NO_UNROLL
  for (int at = first; at < first + 128; at += kStored) {
    using Bits = typename Copy_Traits<Store>::SrcLayout;
    CUTE_NO_UNROLL
    for (int i = 0; i < kStored; ++i) {
      words[i] = __float_as_uint(p.a[offset(at + PlaceOf<Store, Bits>(i))]);
    }
    const uint32_t address = start + at;
    cute::detail::explode(Store::copy, words, make_seq<kStored>{}, &address,
                          seq<0>{});
  }
  asm volatile("tcgen05.wait::st.sync.aligned;" ::: "memory");
  CUTE_NO_UNROLL
  for (int at = first; at < first + 128; at += kLoaded) {
    using Bits = typename Copy_Traits<Load>::DstLayout;
    const uint32_t address = start + at;
    cute::detail::explode(Load::copy, &address, seq<0>{}, words,
                          make_seq<kLoaded>{});
    asm volatile("tcgen05.wait::ld.sync.aligned;" ::: "memory");
    CUTE_NO_UNROLL
    for (int i = 0; i < kLoaded; ++i) {
      p.c[offset(at + PlaceOf<Load, Bits>(i))] = __uint_as_float(words[i]);
    }
  }
  __syncthreads();
  if (threadIdx.x < 32) {
    allocator.free(start, 128);
  }
}

#endif

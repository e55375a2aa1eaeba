#include "heddle/backends/cuda/source/instructions.h"

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "heddle/backends/cuda/source/fragments.h"

namespace heddle::cuda {
namespace {

using layout::Operand;

// In these texts, "@" is how a device function starts.
void Add(CudaCpp& dialect, std::string_view text) {
  dialect.AddToPreamble(
      absl::StrReplaceAll(text, {{"@", dialect.style().before_helper}}));
}

void AddSharedAddress(CudaCpp& dialect) {
  Add(dialect, R"(@u32 heddle_address(const void* shared) {
  return (u32)__cvta_generic_to_shared(shared);
}
)");
}

std::string NameOf(const layout::Instruction& instruction) {
  return "heddle_" + absl::StrReplaceAll(instruction.name, {{".", "_"}});
}

// `pattern` for each number from `first`, which stands for its $0.
std::string List(std::string_view pattern, int count, int first = 0) {
  std::string text;
  for (int i = 0; i < count; ++i) {
    absl::StrAppend(&text, i == 0 ? "" : ", ",
                    absl::Substitute(pattern, first + i));
  }
  return text;
}

constexpr std::string_view kInThreeParts =
    R"(// The instruction reads 11 bits of a float. So each factor is cut in two, and all
// products but the smallest are added. Only `whole` has an infinity or a NaN.
template <int kCount> struct heddle_tf32_parts {
  __device__ __forceinline__ explicit heddle_tf32_parts(const u32* bits) {
    #pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const float x = __uint_as_float(bits[i]);
      const bool is_finite = (bits[i] & 0x7F800000) != 0x7F800000;
      // Cutting rounds toward zero, and so cannot overflow.
      const u32 top = bits[i] & 0xFFFFE000;
      // A tiny number must not become a zero, which an infinity would turn into NaN.
      const bool is_lost = (top << 1) == 0 && x != 0;
      whole[i] = x != x ? 0x7FC00000 : is_lost ? top | 0x2000 : top;
      high[i] = is_finite ? whole[i] : 0;
      asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(low[i]) : "f"(is_finite ? x - __uint_as_float(high[i]) : 0.0f));
    }
  }
  u32 whole[kCount], high[kCount], low[kCount];
};
@void $0_in_parts(float* d, const u32* a, const u32* b) {
  const heddle_tf32_parts<$1> x(a);
  const heddle_tf32_parts<$2> y(b);
  $0(d, x.low, y.high);
  $0(d, x.high, y.low);
  $0(d, x.whole, y.whole);
}
)";

constexpr std::string_view kAroundWgmma =
    R"(@u64 heddle_descriptor(const void* first, u64 bits) {
  return bits | (heddle_address(first) & 0x3FFFF) >> 4;
}
// Keeps the compiler from moving a use of the sums past this place.
template <int kCount> @void heddle_wgmma_end(float* sums) {
  #pragma unroll
  for (int i = 0; i < kCount; ++i) asm volatile("" : "+f"(sums[i]) :: "memory");
}
template <int kCount> @void heddle_wgmma_begin(float* sums) {
  heddle_wgmma_end<kCount>(sums);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}
@void heddle_wgmma_commit() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}
template <int kLeft> @void heddle_wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" :: "n"(kLeft) : "memory");
}
)";

constexpr std::string_view kAsyncCopy =
    R"(// Starts to copy kCount elements, in aligned words of kBytes. Smaller ones than 4 go at once.
template <int kBytes, int kCount, typename T>
@void heddle_copy_async(T* to, const T* from) {
  #pragma unroll
  for (int i = 0; i < kCount; i += kBytes / sizeof(T)) {
    if constexpr (kBytes == 16) {
      asm volatile("$0 [%0], [%1], 16;" :: "r"(heddle_address(to + i)), "l"(__cvta_generic_to_global(from + i)) : "memory");
    } else if constexpr (kBytes >= 4) {
      asm volatile("$1 [%0], [%1], %2;" :: "r"(heddle_address(to + i)), "l"(__cvta_generic_to_global(from + i)), "n"(kBytes) : "memory");
    } else {
      to[i] = from[i];
    }
  }
}
@void heddle_copy_commit() {
  asm volatile("cp.async.commit_group;" ::: "memory");
}
template <int kLeft> @void heddle_copy_wait() {
  asm volatile("cp.async.wait_group %0;" :: "n"(kLeft) : "memory");
}
)";

constexpr std::string_view kAroundBulkCopy =
    R"(struct alignas(64) heddle_tensor_map { u64 bits[16]; };
@void heddle_mbarrier_init(u64* barriers, int count) {
  for (int i = 0; i < count; ++i) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" :: "r"(heddle_address(barriers + i)) : "memory");
  }
}
@void heddle_mbarrier_end(u64* barriers, int count) {
  for (int i = 0; i < count; ++i) {
    asm volatile("mbarrier.inval.shared::cta.b64 [%0];" :: "r"(heddle_address(barriers + i)) : "memory");
  }
}
// Its phase ends once so many bytes have come.
@void heddle_mbarrier_expect(u64* barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" :: "r"(heddle_address(barrier)), "r"(bytes) : "memory");
}
@void heddle_mbarrier_wait(u64* barrier, int parity) {
  for (int is_over = 0; !is_over;) {
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }"
                 : "=r"(is_over) : "r"(heddle_address(barrier)), "r"(parity) : "memory");
  }
  // Lanes may leave that loop apart.
  __syncwarp();
}
)";

}  // namespace

std::string DefinePack(CudaCpp& dialect, Type element) {
  std::string name = "heddle_pack_" + element.ToString();
  const int count = 32 / element.bits();
  std::string value = count == 1 ? "__float_as_uint(x0)" : "x0";
  for (int i = 1; i < count; ++i) {
    absl::StrAppend(&value, " | (u32)x", i, " << ", i * element.bits());
  }
  const std::string type =
      count == 1 ? "float" : absl::StrCat("u", element.bits());
  Add(dialect, absl::StrCat("@u32 ", name, "(", List(type + " x$0", count),
                            ") { return ", value, "; }\n"));
  return name;
}

std::string DefineLoadMatrix(CudaCpp& dialect, const layout::CopyAtom& atom,
                             int registers) {
  AddSharedAddress(dialect);
  Add(dialect, absl::Substitute(R"(@void $0(u32* to, const void* row) {
  asm volatile("$1 {$2}, [%$3];"
               : $4 : "r"(heddle_address(row)) : "memory");
}
)",
                                NameOf(atom), atom.ptx, List("%$0", registers),
                                registers, List("\"=r\"(to[$0])", registers)));
  return NameOf(atom);
}

std::string DefineMma(CudaCpp& dialect, const layout::MmaAtom& atom) {
  const int a = RegistersOf(atom, Operand::kA);
  const int b = RegistersOf(atom, Operand::kB);
  const int c = RegistersOf(atom, Operand::kC);
  const bool is_float = atom.fragment(Operand::kC).type == "f32";
  Add(dialect, absl::Substitute(
                   R"(@void $0($1* d, const u32* a, const u32* b) {
  asm volatile("$2 {$3}, {$4}, {$5}, {$3};"
               : $6
               : $7, $8);
}
)",
                   NameOf(atom), is_float ? "float" : "int", atom.ptx,
                   List("%$0", c), List("%$0", a, c), List("%$0", b, c + a),
                   List(is_float ? "\"+f\"(d[$0])" : "\"+r\"(d[$0])", c),
                   List("\"r\"(a[$0])", a), List("\"r\"(b[$0])", b)));
  if (atom.fragment(Operand::kA).type != "tf32") {
    return NameOf(atom);
  }
  Add(dialect, absl::Substitute(kInThreeParts, NameOf(atom), a, b));
  return NameOf(atom) + "_in_parts";
}

std::string DefineWgmma(CudaCpp& dialect, const layout::MmaAtom& atom) {
  AddSharedAddress(dialect);
  Add(dialect, kAroundWgmma);
  const int c = RegistersOf(atom, Operand::kC);
  Add(dialect, absl::Substitute(
                   R"(template <int kTransposeA, int kTransposeB>
@void $0(float* d, u64 a, u64 b) {
  asm volatile("{ .reg .pred p; setp.eq.u32 p, 0, 0; $1 {$2}, $3, p, 1, 1, $4; }"
               : $5
               : "l"(a), "l"(b), "n"(kTransposeA), "n"(kTransposeB) : "memory");
}
)",
                   NameOf(atom), atom.ptx, List("%$0", c), List("%$0", 2, c),
                   List("%$0", 2, c + 2), List("\"+f\"(d[$0])", c)));
  return NameOf(atom);
}

void DefineProxyFence(CudaCpp& dialect) {
  Add(dialect, R"(@void heddle_proxy_fence() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}
@void heddle_full_proxy_fence() {
  asm volatile("fence.proxy.async;" ::: "memory");
}
)");
}

void DefineAsyncCopy(CudaCpp& dialect) {
  AddSharedAddress(dialect);
  Add(dialect,
      absl::Substitute(kAsyncCopy, layout::FindCopyAtom("cp_async.b128")->ptx,
                       layout::FindCopyAtom("cp_async.b32")->ptx));
}

std::string DefineBulkCopy(CudaCpp& dialect, int rank) {
  AddSharedAddress(dialect);
  Add(dialect, kAroundBulkCopy);
  std::string name = absl::StrCat("heddle_copy_box_", rank, "d");
  Add(dialect,
      absl::Substitute(
          R"(@void $0(void* to, const heddle_tensor_map& map, u64* barrier, $1) {
  asm volatile("$2.$3d.shared::cluster.global.tile.mbarrier::complete_tx::bytes [%0], [%1, {$4}], [%2];"
               :: "r"(heddle_address(to)), "l"(&map), "r"(heddle_address(barrier)), $5 : "memory");
}
)",
          name, List("int x$0", rank),
          layout::FindCopyAtom(layout::kBulkCopy)->ptx, rank,
          List("%$0", rank, 3), List("\"r\"(x$0)", rank)));
  return name;
}

}  // namespace heddle::cuda

#include "heddle/backends/cuda/source/tcgen05.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "heddle/backends/cuda/source/limits.h"
#include "heddle/ir/layout/atoms.h"

namespace heddle::cuda {
namespace {

constexpr int kOperandsInLine = 8;

constexpr std::string_view kAllocation =
    R"(static __device__ __forceinline__ void heddle_tmem_barrier() {
  asm volatile("tcgen05.fence::before_thread_sync;" ::: "memory");
  __syncthreads();
  asm volatile("tcgen05.fence::after_thread_sync;" ::: "memory");
}

// One warp allocates, and the others find the address in shared memory.
template <int kColumns>
static __device__ __forceinline__ u32 heddle_tmem_allocate(u32* slot, bool is_first_warp) {
  if (is_first_warp) {
    asm volatile("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], %1;"
                 :: "r"((u32)__cvta_generic_to_shared(slot)), "n"(kColumns) : "memory");
    asm volatile("tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;");
  }
  heddle_tmem_barrier();
  return *slot;
}

template <int kColumns>
static __device__ __forceinline__ void heddle_tmem_free(u32 address, bool is_first_warp) {
  heddle_tmem_barrier();
  if (is_first_warp) {
    asm volatile("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, %1;"
                 :: "r"(address), "n"(kColumns) : "memory");
  }
}

// The one or two columns that hold an element.
template <typename T> union heddle_columns {
  u32 words[(sizeof(T) + 3) / 4];
  T element;
};
)";

// $0 is the number of columns, $1 the instruction, and $2 and $3 its registers
// as it and as C++ name them.
constexpr std::string_view kLoad = R"(template <typename T>
static __device__ __forceinline__ void heddle_tmem_load_x$0(T* lanes, u32 address) {
  constexpr int kEach = sizeof(heddle_columns<T>) / 4;
  union { u32 w[$0]; heddle_columns<T> columns[$0 / kEach]; };
  __syncwarp();
  asm volatile(
      "$1 {"
      "$2}, [%$0];\n"
      "tcgen05.wait::ld.sync.aligned;"
      : $3
      : "r"(address) : "memory");
  #pragma unroll
  for (int i = 0; i < $0 / kEach; ++i) lanes[i] = columns[i].element;
})";

constexpr std::string_view kStore = R"(template <typename T>
static __device__ __forceinline__ void heddle_tmem_store_x$0(const T* lanes, u32 address) {
  constexpr int kEach = sizeof(heddle_columns<T>) / 4;
  union { u32 w[$0] = {}; heddle_columns<T> columns[$0 / kEach]; };
  #pragma unroll
  for (int i = 0; i < $0 / kEach; ++i) columns[i].element = lanes[i];
  __syncwarp();
  asm volatile(
      "$1 [%$0], {"
      "$2};\n"
      "tcgen05.wait::st.sync.aligned;"
      :: $3,
        "r"(address) : "memory");
})";

// The one that moves the most columns, but no more than `columns`, with a lane
// for each thread.
const layout::CopyAtom& WidestAtom(Architecture architecture,
                                   Direction direction, int64_t columns) {
  const layout::Side side = direction == Direction::kLoad
                                ? layout::Side::kSource
                                : layout::Side::kDestination;
  const layout::CopyAtom* widest = nullptr;
  for (const layout::CopyAtom& atom : layout::CopyAtoms()) {
    if (atom.end(side).space == layout::Space::kTensor &&
        architecture.Has(atom.architecture) &&
        atom.values() <= columns * kWarpSize &&
        (widest == nullptr || atom.values() > widest->values())) {
      widest = &atom;
    }
  }
  ABSL_CHECK(widest != nullptr);
  return *widest;
}

std::string Definition(Direction direction, const layout::CopyAtom& atom,
                       int64_t columns) {
  const bool is_load = direction == Direction::kLoad;
  std::string registers;
  std::string operands;
  for (int64_t i = 0; i < columns; ++i) {
    if (i > 0) {
      const bool breaks = i % kOperandsInLine == 0;
      registers += breaks ? ", \"\n      \"" : ", ";
      operands += breaks ? ",\n        " : ", ";
    }
    absl::StrAppend(&registers, "%", i);
    absl::StrAppend(&operands, is_load ? "\"=r\"" : "\"r\"", "(w[", i, "])");
  }
  return absl::Substitute(is_load ? kLoad : kStore, columns, atom.ptx,
                          registers, operands);
}

std::string IsFirstWarp(KernelText& text) {
  return text.Print(Lt(text.ThreadRank(), kWarpSize)).text;
}

}  // namespace

std::string AllocateColumns(KernelText& text, int64_t columns) {
  text.dialect().AddToPreamble(kAllocation);
  return absl::StrCat("heddle_tmem_allocate<", columns, ">((u32*)(",
                      kSharedMemory, " + ", text.ReserveShared(4, 4), "), ",
                      IsFirstWarp(text), ")");
}

void WriteFreeColumns(KernelText& text, std::string_view address,
                      int64_t columns) {
  text.Line(absl::StrCat("heddle_tmem_free<", columns, ">(", address, ", ",
                         IsFirstWarp(text), ");"));
}

void WriteColumnMove(KernelText& text, Direction direction, Type type,
                     std::string_view array, std::string_view address) {
  const int64_t each = ColumnsOf(type.scalar());
  const int64_t most = MostOperandRegisters(text.thread_count());
  for (int64_t done = 0; done < type.lanes() * each;) {
    const layout::CopyAtom& atom =
        WidestAtom(text.architecture(), direction,
                   std::min(type.lanes() * each - done, most));
    const int64_t columns = atom.values() / kWarpSize;
    text.dialect().AddToPreamble(Definition(direction, atom, columns));
    auto plus = [](int64_t n) { return n == 0 ? "" : absl::StrCat(" + ", n); };
    text.Line(absl::StrCat(direction == Direction::kLoad ? "heddle_tmem_load"
                                                         : "heddle_tmem_store",
                           "_x", columns, "(", array, plus(done / each), ", ",
                           address, plus(done), ");"));
    done += columns;
  }
}

}  // namespace heddle::cuda

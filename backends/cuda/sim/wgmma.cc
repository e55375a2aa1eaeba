// wgmma. The four warps meet at each of its instructions, and the last to come
// does the work of all. Results are there at once: what waits is the right to
// use them, and to overwrite the operands.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/backends/cuda/sim/block.h"
#include "heddle/backends/cuda/sim/decoder.h"
#include "heddle/backends/cuda/sim/matrix.h"
#include "heddle/backends/cuda/sim/matrix_product.h"
#include "heddle/backends/cuda/sim/warpgroup.h"
#include "heddle/backends/cuda/sim/wgmma_descriptor.h"

namespace heddle::cuda::sim {
namespace {

constexpr int kWarps = Warpgroup::kWarps;
constexpr int kM = 64;
constexpr int kRowBytes = 32;  // Along K, whatever the type.

// A warpgroup, all at one instruction.
struct Meeting {
  Warp& last;
  std::span<Warp> warps;
  Warpgroup& group;
};

std::optional<Meeting> Meet(Warp& w) {
  if (!w.Align()) {
    return std::nullopt;
  }
  Block& block = w.block();
  const size_t index = w.index() / kWarps;
  if (index >= block.warps.size() / kWarps) {
    w.Fail(0, "needs a whole warpgroup, and the block's last is short");
    return std::nullopt;
  }
  block.warpgroups.resize(block.warps.size() / kWarps);
  Warpgroup& group = block.warpgroups[index];
  if (group.arrived > 0 && group.at != w.at()) {
    w.Fail(0, absl::StrCat("divergence: other warps of the warpgroup are at "
                           "PTX line ",
                           w.program().code[group.at].line));
    return std::nullopt;
  }
  group.at = w.at();
  block.NoteProgress();
  if (++group.arrived < kWarps) {
    w.Wait();
    return std::nullopt;
  }
  group.arrived = 0;
  if (group.agent < 0) {
    group.agent = block.NewAgent(w);
  }
  const auto warps = std::span(block.warps).subspan(index * kWarps, kWarps);
  for (Warp& warp : warps) {
    warp.Wake(kAllLanes);
  }
  return Meeting{w, warps, group};
}

template <typename F>
void EmitForGroup(Decoder& d, F function) {
  d.Emit([function = std::move(function)](Warp& w) {
    if (const std::optional<Meeting> meeting = Meet(w)) {
      function(*meeting);
    }
  });
}

struct Factor {
  std::vector<Operand> registers;  // Empty if it has a descriptor.
  Operand descriptor;
  bool is_k_major = true;
};

struct Multiplication {
  Product product;  // Of one warp.
  std::vector<Operand> accumulators;
  Factor a;
  Factor b;
  Operand keeps_sums;
  bool negates = false;
};

std::optional<MatrixDescriptor> DescriptorOf(const Meeting& meeting,
                                             const Factor& factor) {
  std::optional<uint64_t> bits;
  for (Warp& warp : meeting.warps) {
    const std::optional<uint64_t> own =
        Uniform(warp, warp.Read(factor.descriptor), "descriptor");
    if (own && bits && own != bits) {
      warp.Fail(0,
                "divergence: all warps of the warpgroup must give the same "
                "descriptor");
    }
    if (!own || (bits && own != bits)) {
      return std::nullopt;
    }
    bits = own;
  }
  return MatrixDescriptor(bits.value_or(0), factor.is_k_major);
}

// Sets to[i * step + j * k_step] to the element at i along M or N, which has
// that extent, and j along K. Returns false after a fault.
bool Load(const Meeting& meeting, const Operation& operation,
          const Factor& factor, Type type, uint32_t extent, size_t step,
          size_t k_step, double* to) {
  const std::optional<MatrixDescriptor> descriptor =
      DescriptorOf(meeting, factor);
  if (!descriptor) {
    return false;
  }
  constexpr uint32_t kBytes = MatrixDescriptor::kChunkBytes;
  const uint32_t per_chunk = kBytes / type.bytes();
  uint32_t lines = extent;
  uint32_t length = kRowBytes / type.bytes();
  if (!factor.is_k_major) {
    std::swap(lines, length);
    std::swap(step, k_step);
  }
  Memories& memories = meeting.last.block().memories;
  for (uint32_t line = 0; line < lines; ++line) {
    for (uint32_t first = 0; first < length; first += per_chunk) {
      const std::byte* bytes = memories.Reach(
          operation, Space::kShared, Use::kRead,
          descriptor->AddressOf(line, first / per_chunk), kBytes);
      if (bytes == nullptr) {
        return false;
      }
      std::array<double, kBytes> values;
      Unpack(bytes, kBytes, type, values.data());
      for (uint32_t i = 0; i < per_chunk; ++i) {
        to[line * step + (first + i) * k_step] = values[i];
      }
    }
  }
  return true;
}

void Multiply(const Meeting& meeting, const Multiplication& how) {
  const Product& p = how.product;
  Ordering& ordering = meeting.last.block().ordering;
  // Any of the warps may do the reading, so all must know of the writes.
  Operation operation = {
      .warp = meeting.last,
      .agent = meeting.group.agent,
      .known = ordering.Knowledge(meeting.last.index(), kAllLanes)};
  const uint32_t keeps_sums = meeting.last.Mask(how.keeps_sums);
  for (Warp& warp : meeting.warps) {
    operation.known.Meet(ordering.Knowledge(warp.index(), kAllLanes));
    if (warp.Mask(how.keeps_sums) != (keeps_sums != 0 ? kAllLanes : 0)) {
      return warp.Fail(0,
                       "divergence: all threads of the warpgroup must give the "
                       "same scale-d");
    }
    if (const char* fault = warp.in_flight().Issue(
            how.accumulators, how.a.registers, p.n * kRowBytes + p.k)) {
      return warp.Fail(0, fault);
    }
  }
  const size_t depth = p.k;
  const size_t width = p.n;
  std::vector<double> a(kM * depth);
  std::vector<double> b(depth * width);
  if ((how.a.registers.empty() &&
       !Load(meeting, operation, how.a, p.a_type, kM, depth, 1, a.data())) ||
      !Load(meeting, operation, how.b, p.b_type, p.n, 1, width, b.data())) {
    return;
  }
  if (how.negates) {
    for (double& value : b) {
      value = -value;
    }
  }
  std::vector<double> sums;
  for (Warp& warp : meeting.warps) {
    double* rows = &a[warp.index() % kWarps * depth * p.m];
    p.ReadA(warp, how.a.registers, rows);
    sums.assign(p.m * width, 0);
    if (keeps_sums != 0) {
      p.ReadD(warp, how.accumulators, sums.data());
    }
    p.Accumulate(rows, b.data(), sums.data());
    p.WriteD(warp, sums.data(), how.accumulators);
  }
}

// An immediate with two values. Returns whether it is the second.
bool TakeChoice(Decoder& d, int64_t first, int64_t second) {
  const int64_t value = d.Immediate();
  if (value != first && value != second) {
    d.Refuse(absl::StrCat("has ", value, " where only ", first, " or ", second,
                          " may be"));
  }
  return value == second;
}

void DecodeMultiply(Decoder& d) {
  Multiplication how = {.product = Product::Take(d)};
  Product& p = how.product;
  const bool is_float = p.a_type.is_float();
  d.Check(p.m == kM && p.a_type != kF64 && p.k * p.a_type.bytes() == kRowBytes);
  d.Check(p.n > 0 && p.n % (is_float || p.n < 32 ? 8 : 16) == 0);
  p.m = kM / kWarps;
  how.accumulators = d.Outputs(Product::RegisterFor(p.d_type),
                               Product::Registers(p.d_type, p.m, p.n));
  const bool is_in_registers = d.NextIsVector();
  if (is_in_registers) {
    how.a.registers = d.Inputs(kB32, Product::Registers(p.a_type, p.m, p.k));
  } else {
    how.a.descriptor = d.Input(kB64);
  }
  how.b.descriptor = d.Input(kB64);
  how.keeps_sums = d.Input(kPred);
  if (is_float) {
    how.negates = TakeChoice(d, 1, -1);
    how.negates ^= TakeChoice(d, 1, -1);
  }
  if (p.a_type.bits == 16) {
    how.a.is_k_major = is_in_registers || !TakeChoice(d, 0, 1);
    how.b.is_k_major = !TakeChoice(d, 0, 1);
  }
  d.set_role(Instruction::kAccumulate);
  EmitForGroup(d, [how](const Meeting& meeting) { Multiply(meeting, how); });
}

void DecodeWait(Decoder& d) {
  const int64_t pending = d.Immediate();
  if (pending < 0) {
    d.Refuse("has a negative count");
  }
  EmitForGroup(d, [pending](const Meeting& meeting) {
    const Warpgroup& group = meeting.group;
    for (Warp& warp : meeting.warps) {
      warp.in_flight().Wait(pending);
      warp.block().ordering.Learn(warp.index(), kAllLanes, group.agent,
                                  group.groups.Wait(pending));
    }
  });
}

}  // namespace

bool DecodeWarpgroup(Decoder& d) {
  if (d.mnemonic() != "wgmma") {
    return false;
  }
  d.NeedsSpecific(90, 90);
  d.Require("sync");
  d.Require("aligned");
  if (d.Take("mma_async")) {
    DecodeMultiply(d);
  } else if (d.Take("wait_group")) {
    DecodeWait(d);
  } else if (d.Take("commit_group")) {
    EmitForGroup(d, [](const Meeting& meeting) {
      meeting.group.groups.Commit(meeting.last.block().ordering.Tick());
      for (Warp& warp : meeting.warps) {
        warp.in_flight().Commit();
      }
    });
  } else {
    d.Require("fence");
    EmitForGroup(d, [](const Meeting& meeting) {
      for (Warp& warp : meeting.warps) {
        warp.in_flight().Fence(warp.program().register_count);
      }
    });
  }
  return true;
}

}  // namespace heddle::cuda::sim

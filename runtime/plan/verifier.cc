#include "heddle/runtime/plan/verifier.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace heddle::plan {
namespace {

class Verifier {
 public:
  Verifier(const Plan& plan, const Signature& signature)
      : plan_(plan),
        parameters_(signature.parameters),
        first_allocation_(parameters_.size() + plan.tables.size()) {}

  absl::Status Run() const {
    if (plan_.registers.size() < parameters_.size()) {
      return Malformed("its plan has fewer registers than parameters");
    }
    absl::Status status = CheckAll("kernel", plan_.kernels);
    status.Update(CheckAll("launch", plan_.launches));
    status.Update(CheckAll("allocation", plan_.allocations));
    status.Update(CheckAll("check", plan_.checks));
    status.Update(CheckAll("instruction", plan_.instructions));
    return status;
  }

 private:
  template <typename Parts>
  absl::Status CheckAll(const std::string& kind, const Parts& parts) const {
    for (size_t i = 0; i < parts.size(); ++i) {
      if (!IsValid(parts[i])) {
        return Malformed(kind + " " + std::to_string(i) +
                         " of its plan is not valid");
      }
    }
    return absl::OkStatus();
  }

  bool IsRegister(uint32_t n) const { return n < plan_.registers.size(); }
  bool AreRegisters(std::span<const uint32_t> all) const {
    return std::ranges::all_of(all, [&](uint32_t n) { return IsRegister(n); });
  }
  bool IsTensor(uint32_t n) const {
    return n < parameters_.size() &&
           parameters_[n].kind != Signature::Parameter::Kind::kScalar;
  }
  bool IsAllocation(uint32_t n) const {
    return n >= first_allocation_ &&
           n - first_allocation_ < plan_.allocations.size();
  }
  bool IsBuffer(uint32_t n) const {
    return n < parameters_.size() ? IsTensor(n)
                                  : n < first_allocation_ || IsAllocation(n);
  }

  static bool IsValid(const Kernel& kernel) {
    const auto is_sized = [](const Kernel::Parameter& parameter) {
      return std::has_single_bit(parameter.bytes) && parameter.bytes <= 8;
    };
    const auto is_recorded = [](const Check& check) {
      return std::ranges::all_of(check.values, [&](uint32_t word) {
        return word <= check.values.size();
      });
    };
    return std::ranges::all_of(kernel.parameters, is_sized) &&
           std::ranges::all_of(kernel.checks, is_recorded) &&
           std::ranges::min(kernel.threads) >= 1 &&
           std::ranges::max(kernel.threads) <= int64_t{1} << 20 &&
           kernel.shared_bytes >= 0;
  }

  bool IsValid(const Launch& launch) const {
    if (launch.kernel >= plan_.kernels.size()) {
      return false;
    }
    return AreRegisters(launch.blocks) &&
           std::ranges::equal(
               plan_.kernels[launch.kernel].parameters, launch.arguments,
               [&](const Kernel::Parameter& parameter, uint32_t argument) {
                 return parameter.is_pointer ? IsBuffer(argument)
                                             : IsRegister(argument);
               });
  }

  bool IsValid(const Allocation& allocation) const {
    return AreRegisters(allocation.factors);
  }

  bool IsValid(const Check& check) const { return AreRegisters(check.values); }

  bool IsValid(const Instruction& instruction) const {
    const auto& [op, type, r, a, b, c] = instruction;
    switch (op) {
      case Op::kExtent:
      case Op::kStride:
        return IsRegister(r) && IsTensor(a) && int64_t{b} < parameters_[a].rank;
      case Op::kJump:
        return b <= plan_.instructions.size();
      case Op::kJumpIf:
        return IsRegister(a) && b <= plan_.instructions.size();
      case Op::kAllocate:
      case Op::kFree:
        return IsAllocation(a);
      case Op::kRead:
        return IsRegister(r) && IsBuffer(a);
      case Op::kLaunch:
        return a < plan_.launches.size();
      case Op::kFail:
        return a < plan_.checks.size();
      default:
        return IsRegister(std::max({r, a, b, c}));
    }
  }

  const Plan& plan_;
  std::span<const Signature::Parameter> parameters_;
  size_t first_allocation_;
};

}  // namespace

absl::Status Verify(const Plan& plan, const Signature& signature) {
  return Verifier(plan, signature).Run();
}

absl::Status Malformed(std::string_view fault) {
  return absl::InvalidArgumentError("error: the artifact is malformed: " +
                                    std::string(fault));
}

}  // namespace heddle::plan

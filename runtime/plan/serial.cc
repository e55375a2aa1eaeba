#include "heddle/runtime/plan/serial.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "heddle/runtime/plan/plan.pb.h"
#include "heddle/runtime/plan/verifier.h"

namespace heddle::plan {
namespace {

using google::protobuf::RepeatedField;
using google::protobuf::RepeatedPtrField;

constexpr int kInstructionWords = 6;

template <typename Range, typename T>
void Put(const Range& values, RepeatedField<T>* field) {
  field->Add(values.begin(), values.end());
}

template <typename T>
std::vector<T> Get(const RepeatedField<T>& field) {
  return {field.begin(), field.end()};
}

void Put(const std::vector<Check>& checks,
         RepeatedPtrField<proto::Plan::Check>* field) {
  for (const Check& check : checks) {
    proto::Plan::Check& out = *field->Add();
    out.set_location(check.location);
    out.set_message(check.message);
    Put(check.values, out.mutable_values());
  }
}

std::vector<Check> Get(const RepeatedPtrField<proto::Plan::Check>& field) {
  std::vector<Check> checks;
  for (const proto::Plan::Check& in : field) {
    checks.push_back({in.location(), in.message(), Get(in.values())});
  }
  return checks;
}

// Nothing if the message has what a Plan cannot hold.
std::optional<Plan> Decode(const proto::Plan& message) {
  Plan plan = {.name = message.name(),
               .registers = Get(message.registers()),
               .checks = Get(message.checks()),
               .code = message.code()};
  const RepeatedField<uint32_t>& words = message.instructions();
  for (int i = 0; i < words.size(); i += kInstructionWords) {
    if (words.size() - i < kInstructionWords ||
        words[i] > static_cast<uint32_t>(Op::kFail) ||
        words[i + 1] > static_cast<uint32_t>(Type::kU64)) {
      return std::nullopt;
    }
    plan.instructions.push_back({static_cast<Op>(words[i]),
                                 static_cast<Type>(words[i + 1]), words[i + 2],
                                 words[i + 3], words[i + 4], words[i + 5]});
  }
  for (const proto::Plan::Table& in : message.tables()) {
    plan.tables.push_back({in.name(), in.contents()});
  }
  for (const proto::Plan::Allocation& in : message.allocations()) {
    plan.allocations.push_back({in.name(), Get(in.factors())});
  }
  for (const proto::Plan::Launch& in : message.launches()) {
    if (in.blocks_size() != 3) {
      return std::nullopt;
    }
    plan.launches.push_back({in.kernel(),
                             {in.blocks(0), in.blocks(1), in.blocks(2)},
                             Get(in.arguments())});
  }
  for (const proto::Plan::Kernel& in : message.kernels()) {
    if (in.threads_size() != 3) {
      return std::nullopt;
    }
    Kernel& kernel = plan.kernels.emplace_back(
        Kernel{.symbol = in.symbol(),
               .threads = {in.threads(0), in.threads(1), in.threads(2)},
               .shared_bytes = in.shared_bytes(),
               .checks = Get(in.checks())});
    for (const int64_t bytes : in.parameters()) {
      kernel.parameters.push_back(
          {bytes < 0, static_cast<uint32_t>(std::max(bytes, -bytes))});
    }
  }
  return plan;
}

}  // namespace

absl::StatusOr<std::string> Serialize(const Plan& plan) {
  proto::Plan message;
  Put(plan.registers, message.mutable_registers());
  for (const auto& [op, type, r, a, b, c] : plan.instructions) {
    Put(std::array{static_cast<uint32_t>(op), static_cast<uint32_t>(type), r, a,
                   b, c},
        message.mutable_instructions());
  }
  for (const Table& table : plan.tables) {
    proto::Plan::Table& out = *message.add_tables();
    out.set_name(table.name);
    out.set_contents(table.bytes);
  }
  for (const Allocation& allocation : plan.allocations) {
    proto::Plan::Allocation& out = *message.add_allocations();
    out.set_name(allocation.name);
    Put(allocation.factors, out.mutable_factors());
  }
  Put(plan.checks, message.mutable_checks());
  for (const Launch& launch : plan.launches) {
    proto::Plan::Launch& out = *message.add_launches();
    out.set_kernel(launch.kernel);
    Put(launch.blocks, out.mutable_blocks());
    Put(launch.arguments, out.mutable_arguments());
  }
  for (const Kernel& kernel : plan.kernels) {
    proto::Plan::Kernel& out = *message.add_kernels();
    out.set_symbol(kernel.symbol);
    for (const auto& [is_pointer, bytes] : kernel.parameters) {
      out.add_parameters(static_cast<int32_t>(is_pointer ? -bytes : bytes));
    }
    Put(kernel.threads, out.mutable_threads());
    out.set_shared_bytes(kernel.shared_bytes);
    Put(kernel.checks, out.mutable_checks());
  }
  message.set_code(plan.code);
  message.set_name(plan.name);
  std::string bytes;
  if (!message.SerializeToString(&bytes)) {
    return absl::InvalidArgumentError(
        "error: the code would pass protobuf's limit of 2 GiB");
  }
  return bytes;
}

absl::StatusOr<Plan> Parse(std::string_view bytes, const Signature& signature) {
  proto::Plan message;
  std::optional<Plan> plan;
  if (message.ParseFromString(bytes)) {
    plan = Decode(message);
  }
  if (!plan) {
    return Malformed("its code is not a host plan that this runtime knows");
  }
  if (absl::Status status = Verify(*plan, signature); !status.ok()) {
    return status;
  }
  return *std::move(plan);
}

}  // namespace heddle::plan

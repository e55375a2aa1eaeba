#include "heddle/backends/plan/compile.h"

#include <bit>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "heddle/backends/plan/assembler.h"
#include "heddle/runtime/half.h"
#include "heddle/runtime/plan/plan.h"
#include "heddle/runtime/plan/serial.h"

namespace heddle::plan {
namespace {

uint32_t BytesOf(heddle::Type type) { return type.bytes(); }

uint64_t BitsOf(Expr constant) {
  switch (constant.type().scalar()) {
    case Scalar::kF16:
      return Float16(constant.float_value()).bits();
    case Scalar::kBf16:
      return BFloat16(constant.float_value()).bits();
    case Scalar::kF32:
      return std::bit_cast<uint32_t>(
          static_cast<float>(constant.float_value()));
    default:
      return constant.attribute();
  }
}

Table Describe(const ConstantBuffer& constants) {
  Table table = {.name = constants.buffer.symbol.name()};
  for (const Expr value : constants.values) {
    const uint64_t bits = BitsOf(value);
    table.bytes.append(reinterpret_cast<const char*>(&bits),
                       BytesOf(constants.buffer.element));
  }
  return table;
}

Kernel Describe(const gpu::Kernel& source, const std::string& symbol) {
  Kernel kernel = {.symbol = symbol,
                   .threads = source.threads,
                   .shared_bytes = source.shared_bytes};
  for (const gpu::Kernel::Parameter& parameter : source.parameters) {
    const heddle::Type type = parameter.var.type();
    const bool is_pointer = type == Scalar::kPointer;
    kernel.parameters.push_back(
        {is_pointer, BytesOf(is_pointer ? parameter.element : type)});
  }
  for (const Assert* check : gpu::ChecksOf(source)) {
    std::vector<uint32_t> words(check->values.size());
    std::iota(words.begin(), words.end(), 1);
    kernel.checks.push_back(
        {check->location.ToString(), check->message, std::move(words)});
  }
  return kernel;
}

template <typename T>
uint32_t Append(std::vector<T>& all, T one) {
  all.push_back(std::move(one));
  return static_cast<uint32_t>(all.size() - 1);
}

class StepCompiler {
 public:
  StepCompiler(const gpu::Program& program, Plan& plan)
      : program_(program),
        plan_(plan),
        as_(program, plan),
        first_allocation_(static_cast<uint32_t>(program.parameters.size())) {
    for (const ConstantBuffer& table : program.constants) {
      plan.tables.push_back(Describe(table));
      as_.Bind(table.buffer.symbol, first_allocation_++);
    }
  }

  void Emit(const gpu::Steps& steps) {
    const size_t scope = as_.BeginScope();
    const size_t outer = live_.size();
    for (const gpu::Step& step : steps) {
      std::visit([&](const auto& kind) { Emit(kind); },
                 static_cast<const gpu::Step::variant&>(step));
    }
    for (; live_.size() > outer; live_.pop_back()) {
      as_.Add({.op = Op::kFree, .a = live_.back()});
    }
    as_.EndScope(scope);
  }

 private:
  void Emit(const Let& let) { as_.Bind(let.var, as_.Evaluate(let.value)); }

  void Emit(const Assert& check) {
    const uint32_t passes =
        as_.Add({.op = Op::kJumpIf, .a = as_.Evaluate(check.condition)});
    const size_t scope = as_.BeginScope();
    as_.Add({.op = Op::kFail,
             .a = Append(plan_.checks, {check.location.ToString(),
                                        check.message, All(check.values)})});
    as_.EndScope(scope);
    as_.Land(passes);
  }

  void Emit(const Allocate& allocate) {
    const Buffer& buffer = allocate.buffer;
    Allocation allocation = {buffer.symbol.name(), All(allocate.factors)};
    allocation.factors.push_back(as_.Constant(BytesOf(buffer.element)));
    live_.push_back(first_allocation_ +
                    Append(plan_.allocations, std::move(allocation)));
    as_.Bind(buffer.symbol, live_.back());
    as_.Add({.op = Op::kAllocate, .a = live_.back()});
  }

  void Emit(const Free& free) {
    const uint32_t buffer = as_.Evaluate(free.symbol);
    std::erase(live_, buffer);
    as_.Add({.op = Op::kFree, .a = buffer});
  }

  void Emit(const gpu::HostLoop& loop) {
    const Type type = TypeOf(loop.var.type().scalar());
    const uint32_t index =
        as_.Compute(Op::kWrap, type, as_.Evaluate(loop.begin));
    const uint32_t end = as_.Evaluate(loop.end);
    const uint32_t enter = as_.Add({.op = Op::kJump});
    const uint32_t body = as_.here();
    const size_t scope = as_.BeginScope();
    as_.Bind(loop.var, index);
    Emit(loop.body);
    as_.EndScope(scope);
    as_.Add({Op::kAdd, type, index, index, as_.Constant(1)});
    as_.Land(enter);
    as_.Add({.op = Op::kJumpIf,
             .a = as_.Compute(Op::kLt, type, index, end),
             .b = body});
  }

  void Emit(const gpu::HostBranch& branch) {
    const uint32_t holds =
        as_.Add({.op = Op::kJumpIf, .a = as_.Evaluate(branch.condition)});
    Emit(branch.else_body);
    const uint32_t done = as_.Add({.op = Op::kJump});
    as_.Land(holds);
    Emit(branch.then_body);
    as_.Land(done);
  }

  void Emit(const gpu::ReadBack& read) {
    as_.Bind(read.var, as_.Compute(Op::kRead, TypeOf(read.var.type().scalar()),
                                   as_.Evaluate(read.pointer)));
  }

  void Emit(const gpu::Launch& step) {
    Launch launch = {.kernel = static_cast<uint32_t>(step.kernel)};
    for (int axis = 0; axis < 3; ++axis) {
      launch.blocks[axis] = as_.Evaluate(step.blocks[axis]);
    }
    for (const auto& parameter : program_.kernels[step.kernel].parameters) {
      launch.arguments.push_back(as_.Evaluate(parameter.var));
    }
    as_.Add(
        {.op = Op::kLaunch, .a = Append(plan_.launches, std::move(launch))});
  }

  std::vector<uint32_t> All(std::span<const Expr> exprs) {
    std::vector<uint32_t> values;
    values.reserve(exprs.size());
    for (const Expr e : exprs) {
      values.push_back(as_.Evaluate(e));
    }
    return values;
  }

  const gpu::Program& program_;
  Plan& plan_;
  Assembler as_;
  uint32_t first_allocation_;
  std::vector<uint32_t> live_;  // The allocations that are still to be freed.
};

}  // namespace

absl::StatusOr<std::string> Compile(const gpu::Program& program,
                                    std::string code,
                                    std::span<const std::string> symbols) {
  ABSL_CHECK_EQ(symbols.size(), program.kernels.size());
  Plan plan = {.name = program.name, .code = std::move(code)};
  for (size_t i = 0; i < symbols.size(); ++i) {
    plan.kernels.push_back(Describe(program.kernels[i], symbols[i]));
  }
  StepCompiler(program, plan).Emit(program.steps);
  return Serialize(plan);
}

absl::Status RefuseLibrary(std::string_view target, std::string_view backend) {
  return absl::UnimplementedError(absl::StrCat(
      "error: `", target,
      "` compiles a kernel to an artifact, not to a library\nhelp: write one "
      "with `--emit artifact -o FILE`, and load it with LoadSerializedArtifact "
      "in a program that links @heddle//backends/",
      backend, ":device; docs/", backend, ".md shows how"));
}

}  // namespace heddle::plan

#include "heddle/frontend/dsl/kernel.h"

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heddle/frontend/dsl/recording.h"
#include "heddle/frontend/dsl/replay.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"

namespace heddle::dsl {
namespace {

using frontend::Node;
using frontend::Recording;
using frontend::Step;
using Kind = Node::Kind;
using Role = heddle::Array::Role;

constexpr const char* kMovedFrom = "this kernel has been moved from";

Operand Declare(const std::shared_ptr<Recording>& kernel, Kind kind,
                std::string_view name, std::optional<ElementType> type,
                Place place, Role role = Role::kInput,
                const Operands& shape = {}) {
  frontend::NodeFields fields = {.kind = kind,
                                 .place = place,
                                 .name = std::string(name),
                                 .role = role,
                                 .kernel = kernel};
  if (type && Type(type->scalar).is_value()) {
    fields.type = type->scalar;
  } else if (type) {
    kernel->Fail(place, "this is no type of values");
  }
  kernel->all_names.append(name).append(" ");
  return {Node::Make(std::move(fields), shape.list), place};
}

Handle AddParameter(const std::shared_ptr<Recording>& kernel, Kind kind,
                    std::string_view name, ElementType type, Place place,
                    Role role, const Operands& shape) {
  return kernel->parameters
      .emplace_back(Declare(kernel, kind, name, type, place, role, shape))
      .node;
}

Expr AddLet(const std::shared_ptr<Recording>& kernel, std::string_view name,
            std::optional<ElementType> type, const Operand& value,
            Place place) {
  const Operand let = Declare(kernel, Kind::kValue, name, type, place);
  kernel->steps.push_back({Step::Kind::kLet, let, {value}});
  return Expr(let.node);
}

View Bordered(const char* name, std::vector<Operand> operands) {
  const Place place = operands[0].place;
  return View(Node::Make({.kind = Kind::kBorder, .place = place, .name = name},
                         std::move(operands)));
}

}  // namespace

Statement Access::Assign(std::optional<Op> combine,
                         const Operands& values) const {
  const Operand target(node(), node().get()->place);
  Statement statement;
  if (const auto kernel = frontend::KernelOf(target, values.list)) {
    statement.kernel_ = kernel;
    statement.position_ = kernel->steps.size();
    kernel->steps.push_back(
        {Step::Kind::kAssign, target, values.list, combine});
  }
  return statement;
}

Statement Access::operator=(const Operands& values) && {
  return Assign(std::nullopt, values);
}
Statement Access::operator=(const Access& value) && {
  return Assign(std::nullopt, Operands(value, value.node().get()->place));
}
Statement Access::operator+=(const Operands& values) && {
  return Assign(Op::kAdd, values);
}
Statement Access::operator-=(const Operands& values) && {
  return Assign(Op::kSub, values);
}
Statement Access::operator*=(const Operands& values) && {
  return Assign(Op::kMul, values);
}
Statement Access::operator/=(const Operands& values) && {
  return Assign(Op::kDiv, values);
}
Statement Access::MinAssign(const Operands& values) && {
  return Assign(Op::kMin, values);
}
Statement Access::MaxAssign(const Operands& values) && {
  return Assign(Op::kMax, values);
}

Access View::At(std::vector<Operand> indices, Place place) const {
  indices.emplace(indices.begin(), view_, place);
  return Access(
      Node::Make({.kind = Kind::kAccess, .place = place}, std::move(indices)));
}

std::vector<Expr> Array::shape() const {
  std::vector<Expr> extents;
  if (const Node* array = node().get()) {
    for (const Operand& extent : array->operands) {
      extents.emplace_back(extent.node);
    }
  }
  return extents;
}

const Label& Label::operator=(const Statement& statement) const {
  if (const auto kernel = statement.kernel_.lock()) {
    Step& step = kernel->steps[statement.position_];
    if (step.label) {
      kernel->Fail(step.subject.place, "this statement has a label already");
    } else {
      step.label = Consumer(*this, step.subject.place);
    }
  }
  return *this;
}

View RepeatEdge(const Array& array, Place place) {
  return Bordered("repeat_edge", {Operand(array.node(), place)});
}
View Mirror(const Array& array, Place place) {
  return Bordered("mirror", {Operand(array.node(), place)});
}
View Wrap(const Array& array, Place place) {
  return Bordered("wrap", {Operand(array.node(), place)});
}
View Pad(const Array& array, const Operand& value) {
  return Bordered("pad", {Operand(array.node(), value.place), value});
}

View Tuple(const std::vector<Func>& funcs, Place place) {
  std::vector<Operand> members;
  members.reserve(funcs.size());
  for (const Func& func : funcs) {
    members.emplace_back(func.node(), place);
  }
  return View(
      Node::Make({.kind = Kind::kTuple, .place = place}, std::move(members)));
}

Kernel::Kernel(std::string_view name, Place place)
    : recording_(std::make_shared<Recording>(
          Name{std::string(name), frontend::Locate(place)})) {}

std::shared_ptr<Recording> Kernel::recording(Place place) {
  if (recording_ == nullptr) {
    *this = Kernel("moved", place);
    recording_->Fail(place, kMovedFrom);
  }
  return recording_;
}

Expr Kernel::Scalar(std::string_view name, ElementType type, Place place) {
  return Expr(AddParameter(recording(place), Kind::kValue, name, type, place,
                           Role::kInput, {}));
}

Array Kernel::Input(std::string_view name, ElementType type,
                    const Operands& shape, Place place) {
  return Array(AddParameter(recording(place), Kind::kArray, name, type, place,
                            Role::kInput, shape));
}

Array Kernel::Inout(std::string_view name, ElementType type,
                    const Operands& shape, Place place) {
  return Array(AddParameter(recording(place), Kind::kArray, name, type, place,
                            Role::kInout, shape));
}

Array Kernel::Output(std::string_view name, ElementType type,
                     const Operands& shape, Place place) {
  return Array(AddParameter(recording(place), Kind::kArray, name, type, place,
                            Role::kOutput, shape));
}

Func Kernel::Func(std::string_view name, Place place) {
  return dsl::Func(
      Declare(recording(place), Kind::kFunc, name, {}, place).node);
}

Func Kernel::Func(std::string_view name, ElementType type, Place place) {
  return dsl::Func(
      Declare(recording(place), Kind::kFunc, name, type, place).node);
}

Label Kernel::Label(std::string_view name, Place place) {
  return dsl::Label(
      Declare(recording(place), Kind::kLabel, name, {}, place).node);
}

Array Kernel::Temp(std::string_view name, ElementType type,
                   const Operands& shape, Place place) {
  const Operand temp = Declare(recording(place), Kind::kArray, name, type,
                               place, Role::kTemp, shape);
  recording_->steps.push_back({Step::Kind::kTemp, temp});
  return Array(temp.node);
}

Array Kernel::Table(std::string_view name, ElementType type,
                    const Operands& shape, const Operands& values,
                    Place place) {
  const Operand table = Declare(recording(place), Kind::kArray, name, type,
                                place, Role::kTable, shape);
  recording_->steps.push_back({Step::Kind::kTable, table, values.list});
  return Array(table.node);
}

Expr Kernel::Let(std::string_view name, const Operand& value, Place place) {
  return AddLet(recording(place), name, {}, value, place);
}

Expr Kernel::Let(std::string_view name, ElementType type, const Operand& value,
                 Place place) {
  return AddLet(recording(place), name, type, value, place);
}

void Kernel::Domain(std::string_view set, Place place) {
  recording(place)->steps.push_back({.kind = Step::Kind::kDomain,
                                     .subject = {Handle(), place},
                                     .text = std::string(set)});
}

void Kernel::Assume(const Operand& condition) {
  recording(condition.place)->steps.push_back({Step::Kind::kAssume, condition});
}

void Kernel::For(const Head& head, Block body) {
  recording(head.use().place)->Nest({Step::Kind::kFor, head.use()}, {&body, 1});
}

void Kernel::If(const Operand& condition, Block then_body) {
  recording(condition.place)
      ->Nest({Step::Kind::kIf, condition}, {&then_body, 1});
}

void Kernel::If(const Operand& condition, Block then_body, Block else_body) {
  const Block branches[] = {then_body, else_body};
  recording(condition.place)->Nest({Step::Kind::kIf, condition}, branches);
}

void Kernel::Schedule(std::string_view name, Block directives, Place place) {
  recording(place)->Schedule(name, place, directives);
}

void Kernel::Auto(Place place) {
  recording(place)->Direct({DirectiveKind::kAuto, place});
}

void Kernel::Specialize(const Operand& condition, Block directives) {
  recording(condition.place)->Specialize(std::nullopt, condition, directives);
}

absl::StatusOr<Module> Kernel::Build(Place place) const {
  if (recording_ == nullptr) {
    return ErrorAt(frontend::Locate(place), kMovedFrom);
  }
  if (recording_->is_open()) {
    return ErrorAt(frontend::Locate(place),
                   "a kernel cannot be built inside one of its own blocks");
  }
  Module module;
  HEDDLE_ASSIGN_OR_RETURN(module.kernels.emplace_back(),
                          frontend::ReplayKernel(*recording_));
  HEDDLE_ASSIGN_OR_RETURN(module.schedules,
                          frontend::ReplaySchedules(*recording_));
  return module;
}

}  // namespace heddle::dsl

#include "heddle/backends/c_family/expr_writer.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "heddle/backends/c_family/atomics.h"
#include "heddle/backends/c_family/operations.h"
#include "heddle/ir/traverse_stmt.h"

namespace heddle::c_family {
namespace {

// Text up to this long is easier to read again than a name for it.
constexpr size_t kLongestRepeated = 12;
// Of an operation's operands together. It bounds lines and their nesting.
constexpr size_t kLongestOperands = 96;
// Lines deeper than this many scopes are indented no further.
constexpr size_t kDeepestIndent = 40;

// The scalar that a dense access's ramp starts at, or its mask repeats.
Expr FirstLane(Expr e) { return e.type().is_vector() ? e.operand(0) : e; }

// The expressions whose text is part of that of `e`.
absl::InlinedVector<Expr, 3> Inputs(Expr e) {
  if (e.op() == Op::kLoad) {
    return {FirstLane(LoadMask(e)), FirstLane(LoadIndices(e)[0])};
  }
  return {e.operands().begin(), e.operands().end()};
}

}  // namespace

void ExprWriter::Line(std::string_view line) {
  text_.append(2 * std::min(scopes_.size() - 1, kDeepestIndent), ' ');
  absl::StrAppend(&text_, line, "\n");
}

void ExprWriter::Open(std::string_view head) {
  Line(head.empty() ? "{" : absl::StrCat(head, " {"));
  scopes_.push_back({.names = names_.count()});
}

void ExprWriter::OpenLoop(Expr var, Type counter, const Code& begin,
                          const Code& end) {
  const size_t outer_names = names_.count();
  on_use_.erase(var);
  const Code index = variables_[var] = {NewName(var.name()), counter};
  Open(absl::StrCat("for (", unit_.TypeName(counter), " ", index.text, " = ",
                    begin.text, "; ",
                    Infix(index, "<", end, Scalar::kBool).text, "; ++",
                    index.text, ")"));
  scopes_.back().names = outer_names;
}

void ExprWriter::EndScope() {
  ABSL_CHECK(scopes_.size() > 1);
  for (Expr e : scopes_.back().temporaries) {
    temporaries_.erase(e);
  }
  spelled_.clear();
  names_.ReleaseTo(scopes_.back().names);
  scopes_.pop_back();
}

void ExprWriter::CloseWith(std::string_view tail) {
  EndScope();
  Line(absl::StrCat("}", tail));
}

void ExprWriter::Close(std::string_view head) {
  EndScope();
  if (head.empty()) {
    Line("}");
  } else {
    Open(absl::StrCat("} ", head));
  }
}

Declaration ExprWriter::Declare(Expr var, std::string_view qualifiers) {
  const Type type = IsSmallIndex(var) ? Scalar::kI32 : var.type();
  std::string name = NewName(var.name());
  on_use_.erase(var);
  variables_[var] = {name, Promoted(type)};
  if (type != Scalar::kPointer) {
    return {unit_.TypeName(type), std::move(name)};
  }
  pointers_[var] = {std::string(qualifiers)};
  return {absl::StrCat(qualifiers,
                       unit_.TypeName(StorageOf(unit_.ElementOf(var))), "*"),
          std::move(name)};
}

void ExprWriter::DefineCell(Expr pointer) {
  std::string name = NewName(pointer.name());
  Line(absl::StrCat(unit_.TypeName(StorageOf(unit_.ElementOf(pointer))), " ",
                    name, " = 0;"));
  variables_[pointer] = Prefix("&", {name}, Scalar::kPointer);
  pointers_[pointer] = {.cell = std::move(name), .cell_end = text_.size()};
}

bool ExprWriter::InitializeCell(Expr pointer, Expr value) {
  const auto found = pointers_.find(pointer);
  if (found == pointers_.end() || found->second.cell_end != text_.size() ||
      !value.operands().empty()) {
    return false;
  }
  found->second.cell_end = 0;
  text_.resize(text_.rfind('0'));
  absl::StrAppend(&text_,
                  ToStorage(unit_, value.type().scalar(), Spell(value)).text,
                  ";\n");
  return true;
}

void ExprWriter::DefineFromStorage(Expr var, const Code& stored) {
  const Code value = FromStorage(unit_, var.type().scalar(), stored);
  Line(absl::StrCat("const ", Declare(var).ToString(), " = ", value.text, ";"));
}

void ExprWriter::Define(Expr var, Expr value) {
  if (var.type() == Scalar::kPointer) {
    const std::string address = Spell(value).text;
    if (value.is_var()) {
      unit_.SetElement(var, unit_.ElementOf(value));
    }
    Line(absl::StrCat(Declare(var, QualifiersOf(value)).ToString(), " = ",
                      address, ";"));
    return;
  }
  // The variable is all the name that its value needs.
  scopes_.back().repeated.erase(value);
  const Code code = Print(value);
  Line(absl::StrCat("const ", Declare(var).ToString(), " = ", code.text, ";"));
  if (code.text.size() > kLongestRepeated && !value.operands().empty()) {
    Remember(value, variables_[var]);
  }
}

void ExprWriter::DefineOnUse(Expr var, Expr value) { on_use_[var] = value; }

void ExprWriter::NoteRepeats(std::span<const Stmt> block) {
  absl::flat_hash_set<Expr> pure;
  absl::flat_hash_set<Expr> reading;  // These last for one statement.
  std::vector<Expr> pending;
  for (const Stmt& stmt : block) {
    reading.clear();
    if (const auto* store = std::get_if<Store>(&stmt)) {
      pending = {FirstLane(store->indices[0]), FirstLane(store->mask),
                 store->value};
    } else if (!std::holds_alternative<Prefetch>(stmt)) {
      ForEachExpr(stmt, [&](Expr e) { pending.push_back(e); });
    }
    while (!pending.empty()) {
      const Expr e = pending.back();
      pending.pop_back();
      if (e.operands().empty()) {
        continue;
      }
      if (!(e.Has(Expr::kHasLoad) ? reading : pure).insert(e).second) {
        scopes_.back().repeated.insert(e);
      } else if (!temporaries_.contains(e)) {
        const auto inputs = Inputs(e);
        pending.insert(pending.end(), inputs.begin(), inputs.end());
      }
    }
  }
}

void ExprWriter::BeginStatement() { spelled_.clear(); }

void ExprWriter::ForgetTemporaries() { temporaries_.clear(); }

Code ExprWriter::Print(Expr e) { return Finish(unit_, e.type(), Spell(e)); }

Code ExprWriter::Spell(Expr e) {
  if (e.is_const()) {
    return Literal(unit_, e);
  }
  if (e.is_var()) {
    if (const auto later = on_use_.find(e); later != on_use_.end()) {
      if (!temporaries_.contains(e)) {
        const Expr value = later->second;
        Define(e, value);
        DefineOnUse(e, value);
        Remember(e, variables_[e]);
      }
      return temporaries_[e];
    }
    const auto found = variables_.find(e);
    ABSL_CHECK(found != variables_.end()) << e.name() << " is not declared";
    return found->second;
  }
  for (const ExprMap<Code>* known : {&temporaries_, &spelled_}) {
    if (const auto found = known->find(e); found != known->end()) {
      return found->second;
    }
  }
  // Name the longest inputs, until the rest fit on a line.
  absl::InlinedVector<std::pair<size_t, Expr>, 3> inputs;
  size_t length = 0;
  for (Expr input : Inputs(e)) {
    inputs.emplace_back(Spell(input).text.size(), input);
    length += inputs.back().first;
  }
  while (length > kLongestOperands) {
    auto& [size, input] =
        *std::ranges::max_element(inputs, {}, &std::pair<size_t, Expr>::first);
    length -= size;
    if (std::exchange(size, 0) > kLongestRepeated) {
      EvaluateOnce(input);
    }
  }
  Code code = SpellNode(e);
  if (code.text.size() > kLongestRepeated && e.type().is_value() &&
      scopes_.back().repeated.contains(e)) {
    return Name(e, std::move(code));
  }
  return spelled_[e] = std::move(code);
}

Code ExprWriter::SpellStored(Expr e) {
  const Scalar element = e.type().scalar();
  auto is_moved = [&](Expr part) {
    return part.is_const() ||
           (part.op() == Op::kLoad && !IsWordwise(LoadSymbol(part)));
  };
  const bool is_choice =
      e.op() == Op::kSelect && is_moved(e.operand(1)) && is_moved(e.operand(2));
  if (!IsHalf(element) || !(is_moved(e) || is_choice)) {
    return ToStorage(unit_, element, Spell(e));
  }
  if (e.is_const()) {
    return {StoredLiteral(unit_, e)};
  }
  if (is_choice) {
    const Code condition = Print(e.operand(0));
    const Code first = SpellStored(e.operand(1));
    return Conditional(condition, first, SpellStored(e.operand(2)), first.type);
  }
  const Code bits = Element(LoadSymbol(e), element, LoadIndices(e)[0]);
  return IsAllTrue(LoadMask(e))
             ? bits
             : Conditional(Print(LoadMask(e)), bits, {"0"}, bits.type);
}

void ExprWriter::EvaluateOnce(Expr e) {
  Code code = Spell(e);
  if (!e.operands().empty() &&
      (e.Has(Expr::kHasLoad) || code.text.size() > kLongestRepeated)) {
    Name(e, std::move(code));
  }
}

std::string ExprWriter::NewTemporaryName() {
  return NewName(absl::StrCat("t", ++temporary_count_));
}

Code ExprWriter::Name(Expr e, Code code) {
  if (IsHalf(e.type()) || IsSmallIndex(e)) {
    code = Finish(unit_, e.type(), std::move(code));
    code.type = IsHalf(e.type()) ? e.type() : Scalar::kI32;
  }
  Code name = {NewTemporaryName(), code.type};
  Line(absl::StrCat("const ", unit_.TypeName(code.type), " ", name.text, " = ",
                    code.text, ";"));
  Remember(e, name);
  return name;
}

void ExprWriter::Remember(Expr e, const Code& name) {
  if (e.Has(Expr::kHasLoad)) {
    spelled_[e] = name;
  } else if (temporaries_.try_emplace(e, name).second) {
    scopes_.back().temporaries.push_back(e);
  }
}

Code ExprWriter::SpellNode(Expr e) {
  if (e.op() == Op::kLoad) {
    return SpellLoad(e);
  }
  if (e.op() == Op::kTensorField) {
    return SpellField(e);
  }
  const bool is_vector = e.type().is_vector();
  absl::InlinedVector<Code, 3> operands;
  for (Expr operand : e.operands()) {
    operands.push_back(is_vector ? Print(operand) : Spell(operand));
  }
  return is_vector ? unit_.dialect().vectors()->Operate(unit_, e, operands)
                   : Operate(unit_, e, operands);
}

Code ExprWriter::SpellLoad(Expr load) {
  const Type type = load.type();
  const Expr pointer = LoadSymbol(load);
  const Expr index = LoadIndices(load)[0];
  auto stored = [&] {
    if (!IsWordwise(pointer)) {
      return Element(pointer, type.scalar(), index);
    }
    const Code address[] = {Address(pointer, type.scalar(), index)};
    return Call(WordwiseRead(unit_, type.scalar(), QualifiersOf(pointer)),
                address, Promoted(StorageOf(type.scalar())));
  };
  Code value = type.is_vector()
                   ? unit_.dialect().vectors()->Load(
                         type, Address(pointer, type.scalar(), index))
                   : FromStorage(unit_, type.scalar(), stored());
  if (IsAllTrue(LoadMask(load))) {
    return value;
  }
  const Code mask = Print(FirstLane(LoadMask(load)));
  const Code zero = Spell(load.context().Number(type, 0));
  if (!type.is_vector()) {
    return Conditional(mask, value, zero, value.type);
  }
  // Among vectors, OpenCL's `?:` may evaluate both sides.
  Code name = {NewTemporaryName(), value.type};
  Line(absl::StrCat(unit_.TypeName(name.type), " ", name.text, " = ", zero.text,
                    ";"));
  Line(
      absl::StrCat("if (", mask.text, ") ", name.text, " = ", value.text, ";"));
  return name;
}

Code ExprWriter::SpellField(Expr field) {
  // In the order of TensorField.
  constexpr std::string_view kNames[] = {"data", "rank", "dtype", "extent",
                                         "stride"};
  const bool has_dimension =
      static_cast<TensorField>(field.attribute()) >= TensorField::kExtent;
  const Code arguments[] = {Spell(field.operand(0)), Spell(field.operand(1))};
  return Call(unit_.Function(kNames[field.attribute()], Scalar::kHandle),
              std::span(arguments).first(has_dimension ? 2 : 1), field.type());
}

std::string ExprWriter::QualifiersOf(Expr pointer) const {
  const auto found = pointers_.find(pointer);
  return found == pointers_.end() ? "" : found->second.qualifiers;
}

Code ExprWriter::Base(Expr pointer, Scalar element) {
  Code base = Spell(pointer);
  if (pointer.is_var() && unit_.ElementOf(pointer) == element) {
    return base;
  }
  return Prefix(absl::StrCat("(", QualifiersOf(pointer),
                             unit_.TypeName(StorageOf(element)), "*)"),
                base, Scalar::kPointer);
}

Code ExprWriter::Element(Expr pointer, Scalar element, Expr index) {
  const Type stored = Promoted(StorageOf(element));
  if (const auto found = pointers_.find(pointer);
      found != pointers_.end() && !found->second.cell.empty()) {
    return {found->second.cell, stored};
  }
  const Code base = Base(pointer, element);
  return Subscript(base, Print(index), stored);
}

Code ExprWriter::Address(Expr pointer, Scalar element, Expr index) {
  const Expr first = FirstLane(index);
  Code base = Base(pointer, element);
  return first.Is(0) ? base : Infix(base, "+", Print(first), Scalar::kPointer);
}

}  // namespace heddle::c_family

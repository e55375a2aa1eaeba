//   expression = term ["o" expression]
//   term       = primary {"(" list ")" | "." field}
//   primary    = tuple [":" tuple] | "<" list ">" | atom
//              | function ["<" list ">"] ["(" list ")"]
//   tuple      = number | "_" | "(" list ")"

#include "heddle/ir/layout/expression.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "heddle/ir/layout/fields.h"
#include "heddle/ir/layout/functions.h"
#include "heddle/ir/layout/notation.h"
#include "heddle/ir/status_macros.h"

namespace heddle::layout {
namespace {

using Values = std::vector<Value>;

// Going through a layout's modes takes quadratic time, and each product adds
// leaves.
constexpr size_t kMostLeaves = 1024;

absl::Status CheckLeaves(const Value& value) {
  const auto* layout = std::get_if<SwizzledLayout>(&value);
  return layout == nullptr ||
                 layout->layout().tree().leaves().size() <= kMostLeaves
             ? absl::OkStatus()
             : Refusal("this layout has more than ", kMostLeaves, " leaves");
}

absl::StatusOr<Value> TilerOfModes(std::span<const Value> modes) {
  Tiler tiler;
  for (const Value& mode : modes) {
    const std::optional<absl::StatusOr<Tiler>> part = AsTiler(mode);
    if (!part) {
      return Refusal("a tiler cannot hold ", KindOf(mode));
    }
    HEDDLE_RETURN_IF_ERROR(part->status());
    tiler.Append(**part);
  }
  return tiler;
}

// What `(items)` means. CuTe prints a tiler so too.
absl::StatusOr<Value> Parenthesized(std::span<const Value> items) {
  Coordinate tuple;
  for (const Value& item : items) {
    const auto* mode = std::get_if<Coordinate>(&item);
    if (mode == nullptr) {
      return items.size() == 1 ? items[0] : TilerOfModes(items);
    }
    tuple.Append(*mode);
  }
  return tuple;
}

absl::StatusOr<Value> Compose(const Value& outer, const Value& inner) {
  const std::optional<Tuple> offset = AsTuple(outer);
  const auto* layout = std::get_if<SwizzledLayout>(&inner);
  if (!offset || !offset->is_leaf()) {
    return Call("composition", {{outer, inner}});
  }
  if (layout == nullptr || layout->swizzle().bits() != 0) {
    return Refusal("an offset must be followed by a layout with no swizzle");
  }
  return SwizzledLayout::Make({}, __int128{offset->front()} + layout->offset(),
                              layout->layout());
}

std::vector<std::string> KnownNames() {
  std::vector<std::string> names;
  for (const std::string& form : FunctionForms()) {
    names.push_back(form.substr(0, form.find('(')));
  }
  for (const MmaAtom& atom : MmaAtoms()) {
    names.push_back(atom.name);
  }
  for (const CopyAtom& atom : CopyAtoms()) {
    names.push_back(atom.name);
  }
  return names;
}

class Evaluator {
 public:
  explicit Evaluator(std::string_view text) : scanner_(text) {}

  absl::StatusOr<Value> Run() {
    HEDDLE_ASSIGN_OR_RETURN(Value value, Expression(0));
    if (!scanner_.AtEnd()) {
      return scanner_.Expected("the end");
    }
    return value;
  }

  // Of the operation that was refused, or else of the token that was.
  Fault fault() const {
    return fault_.value_or(Fault{scanner_.position(), scanner_.position()});
  }

 private:
  // Blames a failure, or too large a result, on the text from `begin` to here.
  absl::StatusOr<Value> From(size_t begin, absl::StatusOr<Value> result) {
    absl::Status status = result.ok() ? CheckLeaves(*result) : result.status();
    if (!status.ok()) {
      fault_ = {begin, scanner_.taken_end()};
      return status;
    }
    return result;
  }

  absl::StatusOr<Value> Expression(int depth) {
    HEDDLE_RETURN_IF_ERROR(scanner_.CheckLimits(depth));
    const size_t begin = scanner_.position();
    HEDDLE_ASSIGN_OR_RETURN(Value outer, Term(depth));
    if (scanner_.PeekName() != "o") {
      return outer;
    }
    scanner_.Skip(1);
    HEDDLE_ASSIGN_OR_RETURN(const Value inner, Expression(depth + 1));
    return From(begin, Compose(outer, inner));
  }

  // What follows an opening bracket.
  absl::Status List(char close, int depth, Values& items) {
    do {
      HEDDLE_ASSIGN_OR_RETURN(Value item, Expression(depth + 1));
      items.push_back(std::move(item));
    } while (scanner_.Take(',') && !scanner_.At(close));
    return scanner_.Take(close)
               ? absl::OkStatus()
               : scanner_.Expected(close == ')' ? "`,` or `)`" : "`,` or `>`");
  }

  absl::StatusOr<Value> Term(int depth) {
    const size_t begin = scanner_.position();
    absl::StatusOr<Value> value = Primary(depth);
    while (value.ok()) {
      if (scanner_.Take('.')) {
        const std::string_view field = scanner_.PeekName();
        if (field.empty()) {
          return scanner_.Expected("a field's name");
        }
        scanner_.Skip(field.size());
        value = From(begin, FieldOf(*value, field));
      } else if (!std::holds_alternative<Coordinate>(*value) &&
                 scanner_.Take('(')) {
        Values indices;
        HEDDLE_RETURN_IF_ERROR(List(')', depth, indices));
        HEDDLE_ASSIGN_OR_RETURN(
            const Value coordinate,
            From(begin,
                 indices.size() == 1 ? indices[0] : Parenthesized(indices)));
        value = From(begin, Call("at", {{*value, coordinate}}));
      } else {
        break;
      }
    }
    return value;
  }

  absl::StatusOr<Value> Primary(int depth) {
    const size_t begin = scanner_.position();
    if (!scanner_.PeekName().empty()) {
      return Named(depth);
    }
    if (scanner_.Take('<')) {
      Values modes;
      HEDDLE_RETURN_IF_ERROR(List('>', depth, modes));
      return From(begin, TilerOfModes(modes));
    }
    HEDDLE_ASSIGN_OR_RETURN(Value first, TupleOrGroup(depth));
    if (!scanner_.Take(':')) {
      return first;
    }
    HEDDLE_ASSIGN_OR_RETURN(const Value second, TupleOrGroup(depth));
    const std::optional<Tuple> shape = AsTuple(first);
    const std::optional<Tuple> stride = AsTuple(second);
    if (!shape || !stride) {
      return From(begin, Refusal("a ", shape ? "stride" : "shape",
                                 " must be a number or a tuple of them, not ",
                                 KindOf(shape ? second : first)));
    }
    return From(begin, Layout::Make(*shape, *stride));
  }

  absl::StatusOr<Value> TupleOrGroup(int depth) {
    const size_t begin = scanner_.position();
    if (scanner_.AtNumber()) {
      HEDDLE_ASSIGN_OR_RETURN(const int64_t number, scanner_.TakeNumber());
      return Coordinate(number);
    }
    if (scanner_.Take('_')) {
      return Coordinate(std::nullopt);
    }
    if (!scanner_.Take('(')) {
      return scanner_.Expected("a number or `(`");
    }
    Values items;
    HEDDLE_RETURN_IF_ERROR(List(')', depth, items));
    return From(begin, Parenthesized(items));
  }

  absl::StatusOr<Value> Named(int depth) {
    const size_t begin = scanner_.position();
    const std::string_view name = scanner_.PeekName();
    scanner_.Skip(name.size());
    const bool is_swizzle =
        name == "Sw" || name == "Swizzle" || name == "swizzle";
    // As `upcast<16>(layout)` is `upcast(layout, 16)`.
    Values last;
    if (scanner_.Take('<')) {
      HEDDLE_RETURN_IF_ERROR(List('>', depth, last));
    }
    Values arguments;
    const bool is_atom = name.find('.') != std::string_view::npos;
    if (!is_atom && (last.empty() || !is_swizzle) && scanner_.Take('(') &&
        !scanner_.Take(')')) {
      HEDDLE_RETURN_IF_ERROR(List(')', depth, arguments));
    }
    arguments.insert(arguments.end(), last.begin(), last.end());
    absl::StatusOr<Value> result =
        From(begin, is_atom && last.empty()
                        ? LookUp(name)
                        : Call(is_swizzle ? "swizzle" : name, arguments));
    if (absl::IsNotFound(result.status())) {
      fault_ = {begin, begin + name.size(), KnownNames()};
      return Refusal(result.status().message());
    }
    return result;
  }

  Scanner scanner_;
  std::optional<Fault> fault_;
};

}  // namespace

absl::StatusOr<Value> Evaluate(std::string_view text, Fault* fault) {
  Evaluator evaluator(text);
  absl::StatusOr<Value> value = evaluator.Run();
  if (!value.ok() && fault != nullptr) {
    *fault = evaluator.fault();
  }
  return value;
}

}  // namespace heddle::layout

#include "heddle/passes/query/bounds_query.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/passes/query/narrower.h"
#include "heddle/passes/query/needs.h"

namespace heddle {
namespace query {
namespace {

using Role = Array::Role;
using Shape = std::vector<int64_t>;

absl::Status Fault(const std::string& name, const std::string& complaint) {
  return ErrorAt({}, absl::StrCat("`", name, "` ", complaint));
}

std::string ToString(const Shape& shape) {
  return absl::StrCat("[", absl::StrJoin(shape, ", "), "]");
}

absl::StatusOr<Enclosure> ValueOf(Expr var, const BoundsQuery::Number& number) {
  const Type type = var.type();
  if (type.is_float()) {
    return Enclosure::Float(
        type,
        std::visit([](auto n) { return static_cast<long double>(n); }, number));
  }
  if (std::holds_alternative<double>(number)) {
    return Fault(var.name(),
                 "is " + type.ToString() + ", but is given a float");
  }
  const Int128 whole =
      std::visit([](auto n) { return static_cast<Int128>(n); }, number);
  if (!var.range().Contains({whole, whole})) {
    return Fault(
        var.name(),
        "cannot be " +
            std::visit([](auto n) { return std::to_string(n); }, number));
  }
  return Enclosure{{whole, whole}};
}

// Checks a query against its kernel, as a call would be.
class Question {
 public:
  Question(const Kernel& kernel, const BoundsQuery& query)
      : kernel_(kernel),
        query_(query),
        narrower_(kernel),
        values_(query.values) {}

  absl::StatusOr<Boxes> Answer() {
    HEDDLE_RETURN_IF_ERROR(TakeSizesFromShapes());
    HEDDLE_RETURN_IF_ERROR(FixVariables());
    Known anywhere;
    for (const Assumption& assumption : kernel_.assumptions) {
      if (narrower_.RangeOf(assumption.condition, anywhere).max == 0) {
        return ErrorAt(assumption.location, "this assumption does not hold");
      }
    }
    for (const Array& array : kernel_.arrays) {
      HEDDLE_RETURN_IF_ERROR(SettleShape(array, anywhere));
    }
    Boxes wanted;
    for (const auto& [name, box] : query_.outputs) {
      HEDDLE_RETURN_IF_ERROR(Want(name, box, wanted));
    }
    return NeededBefore(kernel_, wholes_, narrower_, std::move(wanted));
  }

 private:
  absl::Status Unknown(const char* what, const std::string& name,
                       std::span<const std::string> known) const {
    return Diagnostic({}, absl::StrCat("kernel `", kernel_.name, "` has no ",
                                       what, " `", name, "`"))
        .Suggest(name, known)
        .status();
  }

  // An inout, or an array with that role.
  absl::StatusOr<const Array*> Find(const std::string& name, Role role,
                                    size_t rank) const {
    std::vector<std::string> known;
    for (const Array& array : kernel_.arrays) {
      if ((array.role != role && array.role != Role::kInout) ||
          known.emplace_back(array.symbol.name()) != name) {
        continue;
      }
      if (array.shape.size() != rank) {
        return Fault(name, absl::StrCat("has rank ", array.shape.size(),
                                        ", not ", rank));
      }
      return &array;
    }
    return Unknown(role == Role::kInput ? "input array" : "output", name,
                   known);
  }

  absl::Status TakeSizesFromShapes() {
    for (const auto& [name, shape] : query_.shapes) {
      HEDDLE_ASSIGN_OR_RETURN(const Array* array,
                              Find(name, Role::kInput, shape.size()));
      for (size_t d = 0; d < shape.size(); ++d) {
        if (std::ranges::count(kernel_.sizes, array->shape[d]) != 0) {
          values_.try_emplace(array->shape[d].name(), shape[d]);
        }
      }
    }
    return absl::OkStatus();
  }

  absl::Status FixVariables() {
    std::vector<Expr> vars = kernel_.sizes;
    for (const Parameter& parameter : kernel_.parameters) {
      if (!parameter.is_array()) {
        vars.push_back(parameter.symbol);
      }
    }
    std::vector<std::string> names;
    names.reserve(vars.size());
    for (const Expr var : vars) {
      names.push_back(var.name());
    }
    for (const auto& [name, number] : values_) {
      const size_t place = std::ranges::find(names, name) - names.begin();
      if (place == names.size()) {
        return Unknown("size or scalar", name, names);
      }
      HEDDLE_ASSIGN_OR_RETURN(const Enclosure value,
                              ValueOf(vars[place], number));
      narrower_.Fix(vars[place], value);
    }
    return absl::OkStatus();
  }

  absl::Status SettleShape(const Array& array, Known& anywhere) {
    const std::string& name = array.symbol.name();
    Shape& shape = shapes_[array.symbol];
    Box whole;
    for (const Expr size : array.shape) {
      for (const Expr var : FreeVars(size)) {
        if (!values_.contains(var.name())) {
          return Fault(var.name(), "needs a value, since the shape of `" +
                                       name + "` uses it");
        }
      }
      const ValueRange extent = narrower_.RangeOf(size, anywhere);
      if (!IsOne(extent)) {
        return Fault(name, "has a shape that is too involved to work out");
      }
      shape.push_back(static_cast<int64_t>(extent.min));
      whole.push_back({0, extent.min - 1});
    }
    if (std::ranges::any_of(
            shape, [](int64_t n) { return n < 0 || n >= kSizeLimit; })) {
      return Fault(name, "cannot have the shape " + ToString(shape));
    }
    const auto given = query_.shapes.find(name);
    if (array.role <= Role::kInout && given != query_.shapes.end() &&
        given->second != shape) {
      return Fault(name, absl::StrCat("must have the shape ", ToString(shape),
                                      ", but has ", ToString(given->second)));
    }
    if (std::ranges::none_of(whole, IsEmpty)) {
      wholes_[array.symbol] = std::move(whole);
    }
    return absl::OkStatus();
  }

  absl::Status Want(const std::string& name, const IndexBox& spans,
                    Boxes& wanted) {
    HEDDLE_ASSIGN_OR_RETURN(const Array* array,
                            Find(name, Role::kOutput, spans.size()));
    const Shape& shape = shapes_[array->symbol];
    Box box;
    for (size_t d = 0; d < spans.size(); ++d) {
      const auto [begin, end] = spans[d];
      if (begin < 0 || end < begin || end > shape[d]) {
        return Fault(name, absl::StrCat("has the shape ", ToString(shape),
                                        ", so ", begin, ":", end,
                                        " is no part of its dimension ", d));
      }
      box.push_back({begin, end - 1});
    }
    if (std::ranges::none_of(box, IsEmpty)) {
      wanted[array->symbol] = std::move(box);
    }
    return absl::OkStatus();
  }

  const Kernel& kernel_;
  const BoundsQuery& query_;
  Narrower narrower_;
  std::map<std::string, BoundsQuery::Number> values_;
  ExprMap<Shape> shapes_;
  Boxes wholes_;
};

}  // namespace
}  // namespace query

absl::StatusOr<std::map<std::string, std::optional<IndexBox>>> InputBounds(
    const Kernel& kernel, const BoundsQuery& query) {
  HEDDLE_ASSIGN_OR_RETURN(const query::Boxes needed,
                          query::Question(kernel, query).Answer());
  std::map<std::string, std::optional<IndexBox>> bounds;
  for (const Array& array : kernel.arrays) {
    if (array.role > Array::Role::kInout) {
      continue;
    }
    std::optional<IndexBox>& result = bounds[array.symbol.name()];
    if (const auto box = needed.find(array.symbol); box != needed.end()) {
      IndexBox& spans = result.emplace();
      for (const auto& [min, max] : box->second) {
        spans.push_back(
            {static_cast<int64_t>(min), static_cast<int64_t>(max + 1)});
      }
    }
  }
  return bounds;
}

}  // namespace heddle

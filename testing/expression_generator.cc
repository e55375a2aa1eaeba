#include "heddle/testing/expression_generator.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"

namespace heddle::test {
namespace {

std::string Plus(const std::string& term, int offset) {
  return offset == 0
             ? term
             : Text({term, offset < 0 ? " - " : " + ", std::abs(offset)});
}

std::string CastTo(Type type, const std::string& term) {
  return Text({type.ToString(), "(", term, ")"});
}

// Whether the range of `index` is known in terms of `extent`.
bool Fits(const LoopIndex& index, const std::string& extent) {
  return index.extent == extent || index.extent == "(2 * " + extent + ")" ||
         index.extent == "(" + extent + " - 2)" ||
         index.extent == "(" + extent + " / 2)";
}

}  // namespace

ExpressionGenerator::ExpressionGenerator(Random& random, Options options,
                                         std::set<std::string>& constructs)
    : random_(random), options_(std::move(options)), constructs_(constructs) {}

std::string ExpressionGenerator::NewName(std::string_view prefix) {
  return Text({prefix, names_++});
}

std::string ExpressionGenerator::Use(const char* construct, std::string text) {
  constructs_.insert(construct);
  return text;
}

std::string ExpressionGenerator::Value(Type type, const Scope& scope,
                                       int depth) {
  if (type.is_bool()) {
    return Condition(scope, depth);
  }
  if (depth <= 0) {
    return Leaf(type, scope);
  }
  switch (random_.Weighted({15, 35, 25, 8, 6, 5})) {
    case 0:
      return Leaf(type, scope);
    case 1: {
      const std::string left = Value(type, scope, depth - 1);
      return Join(type, left, Value(type, scope, depth - 1));
    }
    case 2:
      return type.is_float() ? FloatOperation(type, scope, depth - 1)
                             : IntegerOperation(type, scope, depth - 1);
    case 3:
      return Use("select", Text({"select(", Condition(scope, depth - 1), ", ",
                                 Value(type, scope, depth - 1), ", ",
                                 Leaf(type, scope), ")"}));
    case 4:
      return GuardedRead(type, scope);
    default:
      return Use("reduction inside an expression",
                 Reduction(type, scope, depth - 1));
  }
}

std::string ExpressionGenerator::Join(Type type, const std::string& a,
                                      const std::string& b) {
  if (type.is_bool()) {
    return Text({"(", a, " != ", b, ")"});
  }
  if (options_.has_def && random_.Percent(40)) {
    return Use("def", Text({"mix(", a, ", ", b, ")"}));
  }
  const bool is_xor = type.is_integer() && random_.Percent(12);
  return Text(
      {"(", a, is_xor ? " ^ " : random_.Pick({" + ", " + ", " - "}), b, ")"});
}

std::string ExpressionGenerator::Literal(Type type) {
  if (options_.has_const && random_.Percent(50)) {
    return Use("const", "C");
  }
  if (type.is_float() && options_.strict) {
    return random_.Pick({"0.1", "3", "2.5", "0.5", "7"});
  }
  return Text({random_.Pick({1, 2, 2, 3, 3, 4, 5, 7, 8})});
}

std::string ExpressionGenerator::IntegerOperation(Type type, const Scope& scope,
                                                  int depth) {
  const std::string a = Value(type, scope, depth);
  auto other = [&] {
    return random_.Percent(55) ? Literal(type) : Leaf(type, scope);
  };
  switch (random_.Weighted({30, 18, 14, 14, 8, 6, 10})) {
    case 0:
      return Text({"(", a, " * ", other(), ")"});
    case 1:
      return Use("division",
                 Text({"(", a, random_.Pick({" / ", " % "}), other(), ")"}));
    case 2:
      return Use("bit operation",
                 Text({"(", a, random_.Pick({" << ", " >> ", " & ", " | "}),
                       other(), ")"}));
    case 3:
      return Text({random_.Pick({"min(", "max("}), a, ", ", other(), ")"});
    case 4:
      return Text({"(", type.is_signed() ? random_.Pick({"abs", "-"}) : "~",
                   "(", a, "))"});
    case 5:
      return Text({"clamp(", a, ", 1, 100)"});
    default:
      return Use("narrowing cast",
                 CastTo(type, Text({random_.Pick({"saturate_u8(", "i8(", "u16(",
                                                  "saturate_i16("}),
                                    a, ")"})));
  }
}

// Nothing here tells the two zeros apart, since `min` and `max` need not.
std::string ExpressionGenerator::FloatOperation(Type type, const Scope& scope,
                                                int depth) {
  if (!options_.strict && random_.Percent(60)) {
    return Text({"(", Leaf(type, scope), " * ", Leaf(type, scope), ")"});
  }
  const std::string a = Value(type, scope, depth);
  switch (options_.strict ? random_.Weighted({2, 4, 2, 1, 1, 1}) : 0) {
    case 0:
      return Text({random_.Pick({"min(", "max(", "fmin(", "fmax("}), a, ", ",
                   Leaf(type, scope), ")"});
    case 1:
      return Text({"(", a, " * ", Leaf(type, scope), ")"});
    case 2:
      return Text({"(", a, " / ", Literal(type), ")"});
    case 3:
      return Text({"sqrt(abs(", a, "))"});
    case 4:
      return Text({random_.Pick({"floor(", "ceil(", "round("}), a, ")"});
    default:
      return Text(
          {"fma(", a, ", ", Literal(type), ", ", Leaf(type, scope), ")"});
  }
}

std::string ExpressionGenerator::Condition(const Scope& scope, int depth) {
  if (depth > 0 && random_.Percent(30)) {
    return Use("and, or, not",
               Text({"(", Condition(scope, depth - 1),
                     random_.Pick({" and ", " or ", " and not "}),
                     Condition(scope, depth - 1), ")"}));
  }
  const char* compare =
      random_.Pick({" < ", " <= ", " > ", " >= ", " == ", " != "});
  if (scope.indices.empty() || random_.Percent(40)) {
    const Readable source = PickReadable(scope);
    const Type type = source.type.is_bool() ? Scalar::kI32 : source.type;
    return Text({"(", Read(source, type, scope), compare, Literal(type), ")"});
  }
  const std::string index = random_.Pick(scope.indices).name;
  switch (random_.Weighted({3, 3, 2, 2})) {
    case 0:
      return Text({"(", index, compare, random_.Between(0, 4), ")"});
    case 1:
      return Text({"((", index, " + ", random_.Pick(scope.indices).name,
                   " / 2) % ", random_.Between(2, 3), " == 0)"});
    case 2:
      return Text({"(", index, compare, random_.Pick(scope.indices).name, ")"});
    default:
      return Text({"(", Plus(index, random_.Between(0, 2)), compare,
                   random_.Pick(options_.sizes), ")"});
  }
}

Readable ExpressionGenerator::PickReadable(const Scope& scope) {
  // Later ones are likelier, so that graphs grow deep.
  const size_t count = scope.readables.size();
  return scope
      .readables[std::max({random_.Below(count), random_.Below(count)})];
}

std::string ExpressionGenerator::Leaf(Type type, const Scope& scope) {
  Readable named;
  if (!scope.values.empty() && random_.Percent(20)) {
    const NamedValue value = random_.Pick(scope.values);
    named = {.name = value.name, .type = value.type};
  } else if (!scope.indices.empty() && random_.Percent(12)) {
    named = {.name = random_.Pick(scope.indices).name, .type = kIndexType};
  } else {
    return Read(PickReadable(scope), type, scope);
  }
  return Convert(named, type, named.name);
}

std::string ExpressionGenerator::Convert(const Readable& source, Type type,
                                         std::string term) {
  if (type.is_float() && !options_.strict &&
      !(source.is_input && source.type.is_float())) {
    return CastTo(type, Text({"i32(", term, ") % 8"}));
  }
  return source.type == type ? std::move(term) : CastTo(type, term);
}

std::string ExpressionGenerator::Read(const Readable& source, Type type,
                                      const Scope& scope) {
  const size_t rank = source.shape.size();
  const bool fits = std::ranges::all_of(source.shape, [&](const auto& extent) {
    return std::ranges::any_of(
        scope.indices, [&](const LoopIndex& i) { return Fits(i, extent); });
  });
  const bool bordered =
      !source.is_func && rank > 0 && random_.Percent(fits ? 12 : 80);
  std::string head = source.name;
  if (bordered) {
    const char* border =
        random_.Pick({"repeat_edge", "repeat_edge", "mirror", "wrap", "pad"});
    const char* fill = source.type.is_bool() ? ", true)" : ", 3)";
    head = Use(border, Text({border, "(", source.name,
                             std::string_view(border) == "pad" ? fill : ")"}));
  }
  std::vector<std::string> indices;
  indices.reserve(rank);
  for (size_t d = 0; d < rank; ++d) {
    indices.push_back(bordered ? FreeIndex(rank - 1 - d, scope)
                               : Index(source, d, scope));
  }
  return Convert(source, type,
                 Text({head, "[", absl::StrJoin(indices, ", "), "]"}));
}

// A read that is in bounds only because `select` is lazy.
std::string ExpressionGenerator::GuardedRead(Type type, const Scope& scope) {
  const Readable source = PickReadable(scope);
  std::vector<std::string> indices;
  std::vector<std::string> guards;
  for (size_t d = 0; d < source.shape.size(); ++d) {
    indices.push_back(FreeIndex(source.shape.size() - 1 - d, scope));
    if (!source.shape[d].empty()) {
      guards.push_back(
          Text({"(0 <= ", indices[d], " < ", source.shape[d], ")"}));
    }
  }
  if (guards.empty()) {
    guards.push_back(Condition(scope, 0));
  }
  const std::string read =
      Convert(source, type,
              Text({source.name, "[", absl::StrJoin(indices, ", "), "]"}));
  return Use("guarded access", Text({"select(", absl::StrJoin(guards, " and "),
                                     ", ", read, ", ", Literal(type), ")"}));
}

std::string ExpressionGenerator::Reduction(Type type, const Scope& scope,
                                           int depth, const Readable* source) {
  std::string reducer = "sum";
  if (type.is_bool() || random_.Percent(55)) {
    reducer = random_.Pick(
        {"prod", "max", "min", "max", "min", "any", "all", "argmax", "argmin"});
  }
  if (type.is_bool()) {
    reducer = random_.Pick({"any", "all"});
  } else if (reducer == "prod" && type.is_float() && !options_.strict) {
    reducer = "sum";
  }
  const bool gives_index = reducer.starts_with("arg");
  const bool is_test = reducer == "any" || reducer == "all";
  const Type term_type = is_test ? Scalar::kBool : type;

  Scope inner = scope;
  std::string head = LoopHead("", inner);
  if (!gives_index && random_.Percent(22)) {
    head += Use("reduction over two indices", ", " + LoopHead("", inner));
  }
  if (random_.Percent(18)) {
    head += Use("reduction with where", " where " + Condition(inner, 0));
  }
  std::string term = random_.Percent(7) ? Use("nested reduction",
                                              Reduction(term_type, inner, 0))
                                        : Value(term_type, inner, depth);
  if (source != nullptr) {
    term = Join(term_type, Read(*source, term_type, inner), term);
  }
  std::string text =
      Use(reducer.c_str(), Text({reducer, "(", head, ": ", term, ")"}));
  return gives_index || term_type != type ? CastTo(type, text) : text;
}

std::string ExpressionGenerator::LoopHead(const std::string& extent,
                                          Scope& scope) {
  LoopIndex index = {.name = NewName("i"), .extent = extent};
  std::string range;
  if (extent.empty() && (scope.long_loops >= 3 || random_.Percent(50))) {
    const int begin = random_.Pick({0, 0, -1, -2, 1});
    const int end = begin + random_.Pick({2, 3, 3, 4, 5, 8});
    range = Text({begin, "..", end});
    if (begin >= 0) {
      index = {index.name, Text({end}), begin};
    }
  } else {
    if (extent.empty()) {
      index.extent = random_.Pick(options_.sizes);
    }
    scope.long_loops += absl::ascii_isdigit(index.extent[0]) ? 0 : 1;
    const auto outer =
        std::ranges::find(scope.indices, index.extent, &LoopIndex::extent);
    const int triangle = outer != scope.indices.end() ? 35 : 0;
    switch (
        random_.Weighted({45, 30, triangle, 7, options_.has_count ? 20 : 0})) {
      case 0:
        range = "0.." + index.extent;
        break;
      case 1:
        index.low = random_.Pick({0, 1, 1, 2});
        index.high = random_.Pick({0, 1, 1, 2});
        range = Text({index.low, "..", Plus(index.extent, -index.high)});
        break;
      case 2: {
        const std::string corner = Plus(outer->name, random_.Between(0, 1));
        range = Use("triangular loop", random_.Percent(50)
                                           ? "0.." + corner
                                           : corner + ".." + index.extent);
        break;
      }
      case 3:
        range = Use("bound that depends on data",
                    Text({random_.Percent(50) ? "0" : DataIndex("", scope),
                          "..min(", Datum(scope), ", ", index.extent, ")"}));
        break;
      default:
        range = Use("scalar in a bound",
                    random_.Percent(50) ? "n.." + index.extent
                                        : "0..min(n, " + index.extent + ")");
    }
  }
  if (random_.Percent(10)) {
    range += Use("step", Text({" step ", random_.Between(2, 3)}));
  }
  if (random_.Percent(12)) {
    range += Use("reverse", " reverse");
  }
  scope.indices.push_back(index);
  return Text({index.name, " in ", range});
}

std::string ExpressionGenerator::Datum(const Scope& scope) {
  return Read(PickReadable(scope), kIndexType, scope);
}

std::string ExpressionGenerator::DataIndex(const std::string& extent,
                                           const Scope& scope) {
  const std::string limit = extent.empty() ? "6" : extent;
  return Use("index that depends on data",
             random_.Percent(50)
                 ? Text({"(", Datum(scope), " % ", limit, ")"})
                 : Text({"clamp(", Datum(scope), ", 0, ", limit, " - 1)"}));
}

// The implicit index of that dimension, moved by a constant or by a loop's.
std::string ExpressionGenerator::RegularIndex(size_t from_last,
                                              const Scope& scope) {
  std::vector<std::string> implicit;
  std::vector<std::string> written;
  for (const LoopIndex& index : scope.indices) {
    (index.name.starts_with('i') ? written : implicit).push_back(index.name);
  }
  if (implicit.empty()) {
    implicit.swap(written);
  }
  if (from_last >= implicit.size()) {
    return written.empty() ? "0" : written.back();
  }
  const std::string& index = implicit[implicit.size() - 1 - from_last];
  const int offset = random_.Pick({0, 0, 1, -1, 1, -1, 2, -2});
  switch (random_.Weighted({80, 5, 5, written.empty() ? 0 : 90})) {
    case 0:
      return offset == 0 ? index : Use("stencil", Plus(index, offset));
    case 1:
      return Use("downsampling", Plus("2 * " + index, offset));
    case 2:
      return Use("upsampling", Plus(index + " / 2", offset));
    default:
      return Text({index, " + ", random_.Pick(written)});
  }
}

std::string ExpressionGenerator::FreeIndex(size_t from_last,
                                           const Scope& scope) {
  if (options_.is_regular) {
    return RegularIndex(from_last, scope);
  }
  const size_t count = scope.indices.size();
  if (count == 0 || random_.Percent(4)) {
    return Text({random_.Between(-1, 3)});
  }
  // Mostly the innermost index goes last, as in a stencil.
  const std::string index = from_last < count && random_.Percent(75)
                                ? scope.indices[count - 1 - from_last].name
                                : random_.Pick(scope.indices).name;
  const int offset = random_.Pick({0, 0, 0, 1, -1, 1, -1, 2, -2, 3});
  switch (
      random_.Weighted({64, 6, 6, 9, 4, 3, 3, options_.has_count ? 5 : 0})) {
    case 0:
      return offset == 0 ? index : Use("stencil", Plus(index, offset));
    case 1:
      return Use("downsampling",
                 Plus(Text({random_.Between(2, 3), " * ", index}), offset));
    case 2:
      return Use("upsampling", Text({"(", Plus(index, offset), ") / ",
                                     random_.Between(2, 3)}));
    case 3:
      return Text({index, random_.Pick({" + ", " + ", " - "}),
                   random_.Pick(scope.indices).name});
    case 4:
      return Text({random_.Pick(options_.sizes), " - ", index});
    case 5:
      return Text({index, " % ", random_.Between(2, 5)});
    case 6:
      return DataIndex("", scope);
    default:
      return index + " + n";
  }
}

std::string ExpressionGenerator::FittingIndex(const LoopIndex& index,
                                              const std::string& extent) {
  const std::string& name = index.name;
  if (index.extent.starts_with("(2 *") && index.extent != extent) {
    return Use("upsampling", name + " / 2");
  }
  if (index.extent != extent) {
    return index.extent.ends_with("/ 2)")
               ? Use("downsampling", Plus("2 * " + name, random_.Between(0, 1)))
               : Use("stencil", Plus(name, random_.Between(0, 2)));
  }
  switch (random_.Weighted({80, 6, 4, 8})) {
    case 0:
      return Plus(name, random_.Between(-index.low, index.high));
    case 1:
      return Text({extent, " - 1 - ", name});
    case 2:
      return Use("upsampling", name + " / 2");
    default:
      return Use("clamped index",
                 random_.Percent(50)
                     ? Text({"max(", name, " - 1, 0)"})
                     : Text({"min(", name, " + 1, ", extent, " - 1)"}));
  }
}

std::string ExpressionGenerator::Index(const Readable& source, size_t d,
                                       const Scope& scope) {
  const std::string& extent = source.shape[d];
  const size_t from_last = source.shape.size() - 1 - d;
  if (extent.empty()) {
    return FreeIndex(from_last, scope);
  }
  if (options_.takes_risks && !scope.indices.empty() && random_.Percent(12)) {
    const std::string index = random_.Pick(scope.indices).name;
    return options_.has_places && random_.Percent(50)
               ? Use("access that fails for some data",
                     Text({"pad(at, 0)[", index, "]"}))
               : Use("access that fails at some sizes",
                     Text({index, random_.Pick({"", "", " % 4", " / 2 + 1"})}));
  }
  std::vector<LoopIndex> fitting;
  for (const LoopIndex& index : scope.indices) {
    if (Fits(index, extent)) {
      fitting.push_back(index);
    }
  }
  if (!fitting.empty() && (options_.is_regular || random_.Percent(94))) {
    const size_t place = from_last < fitting.size() &&
                                 random_.Percent(options_.is_regular ? 90 : 65)
                             ? fitting.size() - 1 - from_last
                             : random_.Below(fitting.size());
    return FittingIndex(fitting[place], extent);
  }
  if (!options_.is_regular && random_.Percent(20)) {
    return DataIndex(extent, scope);
  }
  const std::string free = FreeIndex(from_last, scope);
  return Use("clamped index",
             random_.Percent(40)
                 ? Text({"(", free, ") % ", extent})
                 : Text({"clamp(", free, ", 0, ", extent, " - 1)"}));
}

}  // namespace heddle::test

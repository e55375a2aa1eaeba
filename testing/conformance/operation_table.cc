#include "heddle/testing/conformance/operation_table.h"

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/backends/interp/scalar.h"
#include "heddle/testing/edge_values.h"

namespace heddle::conformance {
namespace {

using Table = std::vector<Operation>;
// Names and expressions.
using Rows = std::initializer_list<std::pair<std::string_view, std::string>>;

// What docs/language.md allows.
constexpr int kMathUlps = 4;
constexpr int kPowUlps = 16;

// `like` gives the feature as its name, and all else but the expression.
void Add(Table& table, const Operation& like, Rows rows) {
  for (const auto& [name, expression] : rows) {
    Operation& operation = table.emplace_back(like);
    absl::StrAppend(&operation.name, "/", name);
    operation.expression = expression;
  }
}

void AddForAnyType(Table& table, Scalar type) {
  Add(table, {.name = "comparisons", .result = Scalar::kBool},
      {{"eq", "x == y"},
       {"ne", "x != y"},
       {"lt", "x < y"},
       {"le", "x <= y"},
       {"gt", "x > y"},
       {"ge", "x >= y"}});
  Add(table, {.name = "comparisons", .result = type},
      {{"select", "select(x < y, z, x)"}});
  for (const Scalar to : test::ValueTypes()) {
    const std::string name = Type(to).ToString();
    Add(table, {.name = "casts", .result = to}, {{"to_" + name, name + "(x)"}});
  }
  Add(table, {.name = "constants", .result = type},
      {{"least", ToString(type, interp::Least(type))},
       {"greatest", ToString(type, interp::Greatest(type))}});
}

void AddForNumbers(Table& table, Scalar type) {
  Add(table, {.name = "arithmetic", .result = type},
      {{"add", "x + y"},
       {"sub", "x - y"},
       {"mul", "x * y"},
       {"div", "x / y"},
       {"mod", "x % y"},
       {"neg", "-x"},
       {"abs", "abs(x)"},
       {"div_by_7", "x / 7"},
       {"div_by_8", "x / 8"}});
  Add(table, {.name = "extrema", .result = type, .zero_sign_is_free = true},
      {{"min", "min(x, y)"},
       {"max", "max(x, y)"},
       {"clamp", "clamp(x, y, z)"},
       {"min_of_constant", "min(x, 1)"},
       {"max_of_constant", "max(x, 1)"}});
  Add(table, {.name = "casts", .result = Scalar::kU8},
      {{"saturate_u8", "saturate_u8(x)"}});
  Add(table, {.name = "casts", .result = Scalar::kI32},
      {{"saturate_i32", "saturate_i32(x)"}});
}

void AddBitwise(Table& table, Scalar type) {
  Add(table, {.name = "bits", .result = type},
      {{"and", "x & y"}, {"or", "x | y"}, {"xor", "x ^ y"}, {"not", "~x"}});
}

void AddForIntegers(Table& table, Scalar type) {
  Add(table, {.name = "bits", .result = type},
      {{"shl", "x << y"},
       {"shr", "x >> y"},
       {"shl_by_3", "x << 3"},
       {"shr_by_3", "x >> 3"}});
  // The last two go wrong where narrow types are promoted, or where a compiler
  // takes it that a signed sum does not overflow.
  Add(table, {.name = "arithmetic", .result = type},
      {{"mod_by_7", "x % 7"},
       {"mod_by_8", "x % 8"},
       {"wrap_then_shift", "(x * y + z) >> 1"},
       {"wrap_then_compare", "select(x + 1 > x, y, z)"}});
  if (Type(type).is_signed()) {
    Add(table, {.name = "arithmetic", .result = type},
        {{"div_by_minus_7", "x / -7"}, {"mod_by_minus_8", "x % -8"}});
  }
}

const char* LeastPositive(Scalar type) {
  return type == Scalar::kF16    ? "6e-8"
         : type == Scalar::kBf16 ? "9.2e-41"
         : type == Scalar::kF32  ? "1.4e-45"
                                 : "5e-324";
}

void AddForFloats(Table& table, Scalar type) {
  Add(table, {.name = "arithmetic", .result = type},
      {{"floor_div", "x // y"},
       {"floor", "floor(x)"},
       {"ceil", "ceil(x)"},
       {"round", "round(x)"},
       {"sqrt", "sqrt(x)"}});
  Add(table, {.name = "extrema", .result = type, .zero_sign_is_free = true},
      {{"fmin", "fmin(x, y)"}, {"fmax", "fmax(x, y)"}});
  Add(table, {.name = "comparisons", .result = Scalar::kBool},
      {{"isnan", "isnan(x)"}, {"not_lt", "not x < y"}});
  Add(table, {.name = "constants", .result = type},
      {{"nan", "nan"},
       {"minus_zero", "-0.0"},
       {"third", "1.0 / 3"},
       {"subnormal", LeastPositive(type)}});
  Add(table, {.name = "math", .result = type, .ulps = kMathUlps},
      {{"rsqrt", "rsqrt(x)"},
       {"exp", "exp(x)"},
       {"log", "log(x)"},
       {"sin", "sin(x)"},
       {"cos", "cos(x)"},
       {"tanh", "tanh(x)"},
       {"erf", "erf(x)"},
       {"fma", "fma(x, y, z)"}});
  Add(table, {.name = "math", .result = type, .ulps = kPowUlps},
      {{"pow", "pow(x, y)"}});
}

}  // namespace

Table OperationsOn(Scalar operand) {
  Table table;
  const Type type = operand;
  if (!type.is_bool()) {
    AddForNumbers(table, operand);
  }
  AddForAnyType(table, operand);
  if (type.is_float()) {
    AddForFloats(table, operand);
    return table;
  }
  AddBitwise(table, operand);
  if (type.is_integer()) {
    AddForIntegers(table, operand);
  } else {
    Add(table, {.name = "bits", .result = operand},
        {{"logic", "x and not y or z"}});
  }
  return table;
}

Table StrictOperationsOn(Scalar operand) {
  Table table;
  Add(table, {.name = "strict", .result = operand},
      {{"add", "x + y"},
       {"sub", "x - y"},
       {"mul", "x * y"},
       {"div", "x / y"},
       {"sqrt", "sqrt(x)"},
       {"unfused", "x * y + z"},
       {"in_order", "x + y - x + z"},
       {"each_rounds", "sqrt(x * x) / y * z"}});
  return table;
}

}  // namespace heddle::conformance

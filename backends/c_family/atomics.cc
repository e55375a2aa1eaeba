#include "heddle/backends/c_family/atomics.h"

#include <algorithm>
#include <iterator>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "heddle/backends/c_family/operations.h"

namespace heddle::c_family {
namespace {

// Of an unsigned word: $0 the qualifiers, $1 the stored type, $2 the value's,
// $3 the elements in a word, $4 the place in it, $5 the new element and $6
// the word as it is first taken to be. Where reading it would race, that is a
// guess.
constexpr std::string_view kPattern =
    R"(void $$F(volatile $0$1* address, $2 value) {
  const size_t at = $4;
  volatile $0$$T* word = (volatile $0$$T*)(address - at);
  union { $$T word; $1 parts[$3]; } both = {$6};
  $$T expected;
  do {
    expected = both.word;
    both.parts[at] = $5;
    both.word = @compare_exchange(word, expected, both.word);
  } while (both.word != expected);
})";

constexpr std::string_view kReadPattern =
    R"($1 $$F(volatile $0$1* address) {
  const size_t at = $4;
  union { $$T word; $1 parts[$3]; } both;
  both.word = @compare_exchange((volatile $0$$T*)(address - at), 0, 0);
  return both.parts[at];
})";

// Defines a function from one of those, and returns its name.
std::string Define(Unit& unit, std::string_view pattern, std::string_view verb,
                   Scalar element, std::string_view qualifiers, Type value_type,
                   std::string_view updated) {
  const Type type = element;
  std::string symbol = absl::StrCat("atomic_", verb, "_");
  std::ranges::copy_if(qualifiers, std::back_inserter(symbol),
                       absl::ascii_isalpha);
  absl::StrAppend(&symbol, symbol.ends_with('_') ? "" : "_", type.ToString());
  const Dialect::Style style = unit.dialect().style();
  const int count = std::max(style.least_atomic_bytes / type.bytes(), 1);
  const Type word = style.least_atomic_bytes == 2 ? Scalar::kU16 : Scalar::kU32;
  const std::string place =
      count == 1
          ? "0"
          : absl::StrCat("(size_t)address / ", type.bytes(), " % ", count);
  unit.Define(
      symbol, count == 1 ? UnsignedOf(type) : word,
      absl::Substitute(pattern, qualifiers, unit.TypeName(StorageOf(element)),
                       unit.TypeName(value_type), count, place, updated,
                       style.volatile_is_atomic ? "*word" : "0"));
  return symbol;
}

}  // namespace

std::string WordwiseRead(Unit& unit, Scalar element,
                         std::string_view qualifiers) {
  return Define(unit, kReadPattern, "read", element, qualifiers, element, "");
}

std::string WordwiseWrite(Unit& unit, Scalar element,
                          std::string_view qualifiers) {
  return Define(unit, kPattern, "write", element, qualifiers,
                StorageOf(element), "value");
}

std::string AtomicFunction(Unit& unit, Context& context, Op op, Scalar element,
                           std::string_view qualifiers) {
  const Type type = element;
  if (type.is_integer()) {
    if (std::string own =
            unit.dialect().Builtin(absl::StrCat("atomic_", OpName(op)), type);
        !own.empty()) {
      return own;
    }
  }
  if (const std::string_view pattern = unit.dialect().AtomicHelper(op, type);
      !pattern.empty()) {
    std::string symbol =
        absl::StrCat("atomic_", OpName(op), "_", type.ToString());
    unit.Define(symbol, type, pattern);
    return symbol;
  }
  const Code operands[] = {FromStorage(unit, element, {"both.parts[at]"}),
                           {"value", Promoted(type)}};
  const Expr any = context.NewVar("any", type);
  const Code updated =
      ToStorage(unit, element, Operate(unit, Binary(op, any, any), operands));
  return Define(unit, kPattern, OpName(op), element, qualifiers, type,
                updated.text);
}

}  // namespace heddle::c_family

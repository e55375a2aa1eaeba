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
// $3 the elements in a word, $4 the place in it, and $5 the new element.
// A plain read of the word would race, so the first exchange is a guess.
constexpr std::string_view kPattern =
    R"(void $$F(volatile $0$1* address, $2 value) {
  const size_t at = $4;
  volatile $0$$T* word = (volatile $0$$T*)(address - at);
  union { $$T word; $1 parts[$3]; } both = {0};
  $$T expected;
  do {
    expected = both.word;
    both.parts[at] = $5;
    both.word = @compare_exchange(word, expected, both.word);
  } while (both.word != expected);
})";

}  // namespace

std::string AtomicFunction(Unit& unit, Context& context, Op op, Scalar element,
                           std::string_view qualifiers) {
  const Type type = element;
  std::string symbol = absl::StrCat("atomic_", OpName(op));
  if (type.is_integer()) {
    if (std::string own = unit.dialect().Builtin(symbol, type); !own.empty()) {
      return own;
    }
  }
  symbol += '_';
  std::ranges::copy_if(qualifiers, std::back_inserter(symbol),
                       absl::ascii_isalpha);
  absl::StrAppend(&symbol, symbol.ends_with('_') ? "" : "_", type.ToString());

  const int count =
      std::max(unit.dialect().style().least_atomic_bytes / type.bytes(), 1);
  const Type word = count == 1 ? UnsignedOf(type) : Scalar::kU32;
  const Code operands[] = {FromStorage(unit, element, {"both.parts[at]"}),
                           {"value", Promoted(type)}};
  const Expr any = context.NewVar("any", type);
  const Code updated =
      ToStorage(unit, element, Operate(unit, Binary(op, any, any), operands));
  const std::string place =
      count == 1
          ? "0"
          : absl::StrCat("(size_t)address / ", type.bytes(), " % ", count);
  unit.Define(
      symbol, word,
      absl::Substitute(kPattern, qualifiers, unit.TypeName(StorageOf(element)),
                       unit.TypeName(type), count, place, updated.text));
  return symbol;
}

}  // namespace heddle::c_family

#include "heddle/backends/c_family/unit.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "absl/log/absl_check.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace heddle::c_family {
namespace {

Scalar ScalarNamed(std::string_view name) {
  const std::optional<Scalar> scalar = ParseScalar(name);
  ABSL_CHECK(scalar) << "a pattern has no type `" << name << "`";
  return scalar.value_or(Scalar::kBool);
}

}  // namespace

Type UnsignedOf(Type type) {
  constexpr Scalar kBySize[] = {Scalar::kU8, Scalar::kU16, Scalar::kU32,
                                Scalar::kU64};
  return {kBySize[std::countr_zero(static_cast<unsigned>(type.bytes()))],
          type.lanes()};
}

Type StorageOf(Scalar element) {
  return element == Scalar::kBool || IsHalf(element) ? UnsignedOf(element)
                                                     : element;
}

std::string Unit::TypeName(Type type) const {
  return dialect_.TypeName(IsHalf(type) ? Type(Scalar::kF32, type.lanes())
                                        : type);
}

std::string Unit::Function(std::string_view name, Type type) {
  std::string symbol = dialect_.Builtin(name, type);
  if (symbol.empty()) {
    symbol = type == Scalar::kHandle ? absl::StrCat("tensor_", name)
                                     : absl::StrCat(name, "_", type.ToString());
    Define(symbol, type, dialect_.Helper(name, type));
  }
  return symbol;
}

void Unit::Define(const std::string& symbol, Type type,
                  std::string_view pattern) {
  if (!defined_.insert(symbol).second) {
    return;
  }
  std::string text(dialect_.style().before_helper);
  for (size_t at = 0; at < pattern.size();) {
    const size_t mark =
        std::min(pattern.find_first_of("$@", at), pattern.size());
    text += pattern.substr(at, mark - at);
    if (mark == pattern.size()) {
      break;
    }
    for (at = mark + 1;
         at < pattern.size() && (absl::ascii_isalnum(pattern[at]) ||
                                 pattern[at] == '_' || pattern[at] == '.');) {
      ++at;
    }
    text += Expand(pattern.substr(mark, at - mark), symbol, type);
  }
  // What it calls has been defined on the way.
  absl::StrAppend(&helpers_, "\n", text, "\n");
}

std::string Unit::Expand(std::string_view word, const std::string& symbol,
                         Type type) {
  const std::string_view name = word.substr(1);
  if (word[0] == '@') {
    const size_t dot = name.find('.');
    return Function(name.substr(0, dot),
                    dot == std::string_view::npos
                        ? type
                        : Type(ScalarNamed(name.substr(dot + 1))));
  }
  switch (name[0]) {
    case 'F':
      return symbol;
    case 'N':
      return absl::StrCat(type.bits());
    case 'T':
      return TypeName(type);
    case 'U':
      return TypeName(UnsignedOf(type));
    default:
      return TypeName(ScalarNamed(name));
  }
}

void Unit::SetElement(Expr pointer, Scalar element) {
  elements_[pointer] = element;
}

Scalar Unit::ElementOf(Expr pointer) const {
  const auto found = elements_.find(pointer);
  return found == elements_.end() ? Scalar::kU8 : found->second;
}

void Unit::Append(std::string_view text) {
  absl::StrAppend(&functions_, "\n", text);
}

std::string Unit::Text(bool strict) const {
  return absl::StrCat(dialect_.Preamble(strict), helpers_, functions_);
}

}  // namespace heddle::c_family

#include "heddle/backends/c_header.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"
#include "heddle/backends/c_texts.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/printer.h"

namespace heddle {
namespace {

// Of C and C++, with GNU's.
constexpr std::string_view kKeywords =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch "
    "char char16_t char32_t char8_t class co_await co_return co_yield compl "
    "concept const const_cast consteval constexpr constinit continue "
    "contract_assert decltype default delete do double dynamic_cast else enum "
    "explicit export extern false float for friend goto if inline int long "
    "main mutable namespace new noexcept not not_eq nullptr nullptr_t operator "
    "or or_eq private protected public register reinterpret_cast requires "
    "restrict return short signed sizeof static static_assert static_cast std "
    "struct switch template this thread_local throw true try typedef typeid "
    "typename typeof typeof_unqual union unsigned using virtual void volatile "
    "wchar_t while xor xor_eq";

constexpr struct {
  std::string_view prefix;
  std::string_view owner;
} kPrefixes[] = {
    {"_", "C"},
    {"heddle_", "Heddle's runtime"},
    {"Heddle", "Heddle's runtime"},
    {"HEDDLE_", "Heddle's runtime"},
    {"DLData", "DLPack"},
    {"DLDevice", "DLPack"},
    {"DLManaged", "DLPack"},
    {"DLPACK_", "DLPack"},
    {"DLPack", "DLPack"},
    {"DLTensor", "DLPack"},
    {"kDL", "DLPack"},
};

// $0 is the function's name.
constexpr std::string_view kTemplate =
    R"(// Written by `heddle compile`, for the target $1.
// The function `$0` is declared at the end. Link with lib$0.a $2

#ifndef HEDDLE_KERNEL_$0_H_
#define HEDDLE_KERNEL_$0_H_

#include <stdbool.h>

#if defined(__has_include) && !defined(DLPACK_DLPACK_H_)
#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif
#endif

// DLPack's header without its comments, for programs that do not have it.
// Copyright (c) 2017 - by Contributors, under the Apache License, Version 2.0.
$3
$4
#ifdef __cplusplus
extern "C" {
#endif

// Runs the kernel `$5`.
//
$6//
// The caller provides every array, with any strides. One that is written may
// not overlap itself or another. Several threads may call at once.
//
// Returns 0, or a HEDDLE_ERROR_*, which heddle_last_error() then explains.
int $0($7);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // HEDDLE_KERNEL_$0_H_
)";

bool Lists(std::string_view words, const char* separator,
           std::string_view word) {
  return absl::StrContains(absl::StrCat(separator, words, separator),
                           absl::StrCat(separator, word, separator));
}

// Empty if nothing is wrong with it.
std::string FaultOf(std::string_view name) {
  if (name.empty() || absl::ascii_isdigit(name[0]) ||
      !std::ranges::all_of(name, [](unsigned char c) {
        return absl::ascii_isalnum(c) || c == '_';
      })) {
    return "it is not an identifier";
  }
  if (Lists(kKeywords, " ", name)) {
    return "C or C++ reserves it";
  }
  if (Lists(c_texts::kTakenNames, "\n", name)) {
    return "the C library has that name";
  }
  for (const auto& [prefix, owner] : kPrefixes) {
    if (name.starts_with(prefix)) {
      return absl::StrCat(owner, " reserves names that start with `", prefix,
                          "`");
    }
  }
  return "";
}

// Text that can neither end a comment of either kind, nor start or extend one.
std::string InComment(std::string_view text) {
  std::string safe;
  char last = ' ';
  for (const char c : text) {
    const bool pairs_up = (last == '*' && c == '/') ||
                          (last == '/' && c == '*') ||
                          (last == '?' && c == '?');
    if (pairs_up || c == '\\' || !absl::ascii_isprint(c)) {
      absl::StrAppendFormat(&safe, "\\x%02X", static_cast<unsigned char>(c));
    } else {
      safe += c;
    }
    last = c;
  }
  return safe;
}

// For a header that has no strings. Blank lines go too.
std::string WithoutComments(std::string_view text) {
  std::string code;
  while (!text.empty()) {
    size_t skip = 1;
    if (text.starts_with("/*")) {
      skip = text.find("*/", 2) + 2;
    } else if (text.starts_with("//")) {
      skip = std::min(text.find('\n'), text.size());
    } else {
      code += text[0];
    }
    text.remove_prefix(skip);
  }
  std::string lines;
  for (const std::string_view line :
       absl::StrSplit(code, '\n', absl::SkipWhitespace())) {
    absl::StrAppend(&lines, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return lines;
}

// C has no portable 16-bit floats, so those are passed as `float`.
std::string CType(Type type) {
  if (type.is_bool()) {
    return "bool";
  }
  if (type.is_float()) {
    return type.bits() == 64 ? "double" : "float";
  }
  return absl::StrCat(type.is_signed() ? "int" : "uint", type.bits(), "_t");
}

// "f32[M, N]".
std::string ArrayType(const BufferBinding& binding) {
  std::vector<std::string> extents(binding.rank, "_");
  for (size_t d = 0; d < binding.buffer.dimensions.size(); ++d) {
    extents[d] = ToString(binding.buffer.dimensions[d].extent);
  }
  return absl::StrCat(Type(binding.buffer.element).ToString(), "[",
                      absl::StrJoin(extents, ", "), "]");
}

std::string_view RoleOf(BufferBinding::Access access) {
  if (access == BufferBinding::Access::kRead) {
    return "input";
  }
  return access == BufferBinding::Access::kWrite ? "output" : "inout";
}

}  // namespace

absl::Status CheckCName(std::string_view name) {
  const std::string fault = FaultOf(name);
  if (fault.empty()) {
    return absl::OkStatus();
  }
  return ErrorAt(
      {}, absl::StrCat("a C function cannot be named `", name, "`: ", fault));
}

std::string CHeader(const Function& function, const CHeaderOptions& options) {
  std::string table;
  std::vector<std::string> parameters;
  auto binding = function.buffer_map.begin();
  for (Expr parameter : function.parameters) {
    const Type type = parameter.type();
    std::string_view role = "scalar";
    std::string declared = type.ToString();
    if (type == Scalar::kHandle) {
      role = RoleOf(binding->access);
      declared = ArrayType(*binding++);
    } else if (type.is_float() && type.bits() == 16) {
      declared += ", rounded from the float";
    }
    absl::StrAppendFormat(
        &table, "//   %-8s%s\n", role,
        InComment(absl::StrCat(parameter.name(), ": ", declared)));
    // As a comment, no name can be a keyword or one of the caller's macros.
    parameters.push_back(absl::StrCat(
        "\n    ", type == Scalar::kHandle ? "DLTensor*" : CType(type), " /* ",
        InComment(parameter.name()), " */"));
  }
  return absl::Substitute(
      kTemplate, options.name, InComment(options.target), options.link_flags,
      WithoutComments(c_texts::kDlpack), c_texts::kRuntimeApi,
      InComment(function.name), table,
      parameters.empty() ? "void" : absl::StrJoin(parameters, ","));
}

}  // namespace heddle

#include "heddle/backends/c_family/names.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "heddle/ir/type.h"

namespace heddle::c_family {
namespace {

// Drivers make file names of kernels' names.
constexpr size_t kLongestStem = 48;

// A local may hide a library's function, so only those that are macros, or that
// generated code calls, are here.
constexpr std::string_view kWords =
    // C and C++.
    "alignas alignof and and_eq asm assert auto bitand bitor break case catch "
    "class co_await co_return co_yield compl complex concept const const_cast "
    "consteval constexpr constinit continue decltype default delete do "
    "dynamic_cast else enum errno explicit export extern false for friend goto "
    "if imaginary inline main math_errhandling mutable namespace new noexcept "
    "noreturn not not_eq nullptr operator or or_eq private protected public "
    "register reinterpret_cast requires restrict return signed sizeof static "
    "static_assert static_cast stderr stdin stdout struct switch template this "
    "thread_local throw true try typedef typeid typename typeof typeof_unqual "
    "union unsigned using virtual void volatile while xor xor_eq DLTensor "
    // What preprocessors know.
    "defined unroll i386 linux mips powerpc sparc sun unix "
    // OpenCL C.
    "abs barrier constant generic global kernel local max min pipe read_only "
    "read_write select uniform vec_step write_only "
    // CUDA.
    "blockDim blockIdx dim3 gridDim threadIdx warpSize";

// Each may have an `f` after it.
constexpr std::string_view kMath =
    "ceil copysign cos erf exp fabs floor fma fmax fmin fmod log pow rint "
    "rsqrt "
    "sin sqrt tanh";

// Each may have lanes after it, as in float4 and float4x4.
constexpr std::string_view kTypes =
    "bool char double float half int long longlong quad short uchar uint ulong "
    "ulonglong ushort";

constexpr std::string_view kPrefixes[] = {
    "as_",  "atom_",   "atomic",  "cl_",     "cles_", "convert_", "cuda",
    "get_", "heddle_", "memory_", "tensor_", "vload", "vstore",
};

using Words = absl::flat_hash_set<std::string_view>;

bool IsWord(std::string_view name) {
  static const absl::NoDestructor<Words> words(
      Words(absl::StrSplit(kWords, ' ')));
  static const absl::NoDestructor<Words> math(
      Words(absl::StrSplit(kMath, ' ')));
  static const absl::NoDestructor<Words> types(
      Words(absl::StrSplit(kTypes, ' ')));
  return words->contains(name) || math->contains(name) ||
         (name.ends_with('f') &&
          math->contains(name.substr(0, name.size() - 1))) ||
         types->contains(name.substr(0, name.find_first_of("0123456789")));
}

// Headers and drivers define whatever they like in this style: NAN, M_PIf.
bool LooksLikeMacro(std::string_view name) {
  const auto capitals = std::ranges::count_if(name, absl::ascii_isupper);
  if (name.find('_') != std::string_view::npos) {
    return absl::ascii_isupper(name[0]) && capitals >= 2;
  }
  return capitals >= 3 && std::ranges::none_of(name, absl::ascii_islower);
}

// As size_t does, or a helper such as min_f32x4.
bool EndsAsType(std::string_view name) {
  const size_t last = name.rfind('_');
  if (last == std::string_view::npos) {
    return false;
  }
  const std::string_view tail = name.substr(last + 1);
  return tail == "t" || ParseScalar(tail.substr(0, tail.find('x')));
}

// Nothing is reserved that ends with an underscore and starts with a letter.
std::string Unreserved(std::string name) {
  if (IsWord(name) || LooksLikeMacro(name) || EndsAsType(name) ||
      std::ranges::any_of(kPrefixes, [&](std::string_view prefix) {
        return name.starts_with(prefix);
      })) {
    name += '_';
  }
  return name;
}

// Letters and digits, with single underscores between them.
std::string Stem(std::string_view label) {
  std::string stem;
  for (const char c : label.substr(0, kLongestStem)) {
    if (absl::ascii_isalnum(c)) {
      stem += c;
    } else if (!stem.empty() && stem.back() != '_') {
      stem += '_';
    }
  }
  if (stem.ends_with('_')) {
    stem.pop_back();
  }
  const bool needs_letter = stem.empty() || absl::ascii_isdigit(stem[0]) ||
                            stem.starts_with("heddle");
  return needs_letter ? "v" + stem : stem;
}

}  // namespace

std::string Names::New(std::string_view label) {
  const std::string stem = Stem(label);
  const std::string wanted = Unreserved(stem);
  std::string name = wanted;
  while (!taken_.try_emplace(name, 1).second) {
    name = Unreserved(absl::StrCat(stem, "_", ++taken_[wanted]));
  }
  made_.push_back({name, wanted});
  return name;
}

void Names::ReleaseTo(size_t count) {
  for (; made_.size() > count; made_.pop_back()) {
    const auto& [name, stem] = made_.back();
    if (name != stem) {
      --taken_[stem];
    }
    taken_.erase(name);
  }
}

}  // namespace heddle::c_family

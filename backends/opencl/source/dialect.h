// How OpenCL C 1.2 spells what C11 spells otherwise.

#ifndef HEDDLE_BACKENDS_OPENCL_SOURCE_DIALECT_H_
#define HEDDLE_BACKENDS_OPENCL_SOURCE_DIALECT_H_

#include <set>
#include <string>
#include <string_view>

#include "heddle/backends/c_family/dialect.h"

namespace heddle::opencl {

class OpenClC final : public c_family::Dialect {
 public:
  // Those that the text so far needs.
  const std::set<std::string>& extensions() const { return extensions_; }

  Style style() const override;
  const c_family::Vectors* vectors() const override;
  std::string Preamble(bool strict) override;
  std::string TypeName(Type type) override;
  std::string Builtin(std::string_view name, Type type) override;
  std::string_view Helper(std::string_view name, Type type) const override;

 private:
  std::string Atomic(std::string_view name, Type type);

  std::set<std::string> extensions_;
};

}  // namespace heddle::opencl

#endif  // HEDDLE_BACKENDS_OPENCL_SOURCE_DIALECT_H_

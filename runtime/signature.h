// A kernel's parameters, and the checks of arguments that every device makes.

#ifndef HEDDLE_RUNTIME_SIGNATURE_H_
#define HEDDLE_RUNTIME_SIGNATURE_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "dlpack/dlpack.h"
#include "heddle/runtime/argument.h"
#include "heddle/runtime/core/core.h"

namespace heddle {

class Artifact;

struct Signature {
  struct Parameter {
    enum class Kind : uint8_t { kScalar, kInput, kInout, kOutput };

    bool is_written() const { return kind >= Kind::kInout; }
    // "location: error: `name` " and then `complaint`.
    absl::Status Error(const std::string& complaint) const;

    std::string name;
    Kind kind = Kind::kScalar;
    DLDataType dtype = {};
    int rank = 0;
    std::string location;
  };

  static Signature Of(const Artifact& artifact);

  // Checks the arguments' number and kinds, and fills a slot for each: it
  // starts with the DLTensor*, or with the scalar as the parameter's type lays
  // it out in memory.
  absl::Status Fill(std::span<const Argument> arguments,
                    std::span<uint64_t> slots) const;

  // Also checks the tensors, as heddle_check does. Sizes are the compiled
  // code's to check, and where a tensor lives is the device's.
  absl::Status Bind(std::span<const Argument> arguments,
                    std::span<uint64_t> slots) const;

  // They point into this signature.
  std::vector<HeddleParameter> CoreParameters() const;

  std::string kernel_name;
  std::vector<Parameter> parameters;
};

// How a call has ended.
absl::Status StatusOf(const HeddleCall& call);

}  // namespace heddle

#endif  // HEDDLE_RUNTIME_SIGNATURE_H_

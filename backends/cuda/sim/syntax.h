// PTX text as a tree, with its names resolved. It points into the text.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_SYNTAX_H_
#define HEDDLE_BACKENDS_CUDA_SIM_SYNTAX_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/backends/cuda/sim/type.h"

namespace heddle::cuda::sim {

struct Term {
  enum Kind : uint8_t {
    kRegister,  // `id` counts in its routine.
    kVariable,  // `id` counts in the module.
    kLabel,     // `id` is the statement after it.
    kName,      // A function, a special register, or a mistake.
    kInteger,
    kFloat32,
    kFloat64,
    kSink,  // `_`
  };

  Kind kind = kSink;
  bool is_negated = false;  // `!p`
  int id = 0;
  uint64_t value = 0;  // A literal's bits, or the offset added to a name.
  std::string_view name;
};

struct Argument {
  enum Form : uint8_t {
    kPlain,    // a, or a|b
    kVector,   // {a, b}
    kAddress,  // [a+4], or [a, {x, y}]
    kList,     // (a, b)
  };

  Form form = kPlain;
  int first_term = 0;
  int term_count = 0;
};

struct Statement {
  std::string_view opcode;  // With its modifiers.
  int line = 0;
  int guard = -1;  // A term.
  int first_argument = 0;
  int argument_count = 0;

  std::string_view mnemonic() const {
    return opcode.substr(0, opcode.find('.'));
  }
};

// The opcode of the statement that stands for a `.branchtargets` list.
inline constexpr std::string_view kBranchTargets = "branchtargets";

struct Variable {
  // The address of another variable, among the initial bytes.
  struct Pointer {
    size_t offset = 0;
    int variable = 0;
    uint64_t addend = 0;
  };

  Space space = Space::kGlobal;
  size_t size = 0;
  size_t alignment = 1;
  bool is_extern = false;
  std::vector<std::byte> initial;  // Zeros follow.
  std::vector<Pointer> pointers;
};

// An `.entry` or a `.func`. The parameters of functions and calls are
// variables in local memory.
struct Routine {
  std::span<const Argument> ArgumentsOf(const Statement& statement) const {
    return std::span(arguments).subspan(statement.first_argument,
                                        statement.argument_count);
  }
  std::span<const Term> TermsOf(const Argument& argument) const {
    return std::span(terms).subspan(argument.first_term, argument.term_count);
  }

  std::string_view name;
  bool is_entry = false;
  std::vector<int> parameters;
  std::vector<int> results;
  int max_threads = 1024;
  std::array<uint32_t, 3> required_block = {};  // Zeros for any.
  std::vector<uint8_t> register_bytes;          // Zero for a predicate.
  std::vector<Statement> statements;            // The last is a `ret`.
  std::vector<Argument> arguments;
  std::vector<Term> terms;
};

struct Syntax {
  int architecture = 0;
  bool is_specific = false;
  std::vector<Variable> variables;
  std::vector<Routine> routines;  // Those that have bodies.
};

// Returns what is wrong with the text, or nothing.
std::string Parse(std::string_view text, Syntax& syntax);

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_SYNTAX_H_

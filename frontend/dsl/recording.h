// What the C++ DSL keeps of its caller's code: as the syntax tree, but a graph,
// and with identities in place of names.

#ifndef HEDDLE_FRONTEND_DSL_RECORDING_H_
#define HEDDLE_FRONTEND_DSL_RECORDING_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "heddle/frontend/dsl/expr.h"
#include "heddle/frontend/literal.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/kernel.h"
#include "heddle/ir/location.h"
#include "heddle/ir/schedule.h"

namespace heddle::frontend {

class Recording;

struct NodeFields {
  enum class Kind : uint8_t {
    kLiteral,
    kString,  // `name` is the text.
    kWord,    // `name` is an axis or a memory.
    kVar,
    kOperation,  // `op` on the operands, which `backwards` swaps.
    kBuiltin,    // name(operands)
    kRange,      // (index, bounds...), reversed if `backwards`.
    kHead,       // (ranges..., conditions...)
    kReduction,  // name(head, term)
    kBorder,     // name(array) or name(array, padding)
    kTuple,      // (funcs...)
    kAccess,     // (view, indices...)
    // The rest belong to a kernel.
    kValue,  // A scalar parameter or a let.
    kArray,  // The operands are its shape.
    kFunc,
    kLabel,
    kMadeStage,
  };

  bool is_symbol() const { return kind >= Kind::kValue; }

  Kind kind = Kind::kLiteral;
  dsl::Place place;
  std::string name;
  Literal literal;
  Op op = Op::kAdd;
  bool backwards = false;
  std::optional<Scalar> type;
  Array::Role role = Array::Role::kInput;
  std::weak_ptr<Recording> kernel;
};

struct Node : NodeFields {
  static dsl::Handle Make(NodeFields fields,
                          std::vector<dsl::Operand> operands = {});

  Node(NodeFields fields, std::vector<dsl::Operand> operands);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  // Fails for `a < b < c`, which means something else in C++ than in text.
  absl::Status CheckNotChained() const;

  // An operand may be a null handle.
  std::vector<dsl::Operand> operands;
  // The Vars in it that it does not bind, in no useful order.
  std::vector<const Node*> free;
  // Whether a reduction in it takes a range from a domain.
  bool opens_domain = false;
  const Node* symbol = nullptr;  // The first in it, if there is one.
};

// A statement, or the start or end of a block.
struct Step {
  enum class Kind : uint8_t {
    kError,
    kAssign,  // `subject` is the left side.
    kTemp,
    kTable,
    kLet,
    kDomain,
    kAssume,
    kFor,
    kIf,
    kElse,
    kEnd,
  };

  Kind kind = Kind::kError;
  dsl::Operand subject;
  std::vector<dsl::Operand> values;
  std::optional<Op> combine;
  std::optional<dsl::Operand> label;
  std::string text;  // A set, or the message of an error.
};

struct RecordedDirective {
  DirectiveKind kind = DirectiveKind::kSplit;
  dsl::Place place;
  std::optional<dsl::Operand> stage;
  std::vector<dsl::Operand> arguments;
  Tail tail = Tail::kDefault;
  dsl::Handle made;
  int depth = 0;  // The `specialize`s around it.
};

struct RecordedSchedule {
  Name name;
  std::vector<RecordedDirective> directives;
};

class Recording {
 public:
  using Block = absl::FunctionRef<void()>;

  explicit Recording(Name name) : name(std::move(name)) {}

  // Keeps an error in its place among the statements.
  void Fail(dsl::Place place, std::string message);
  // `opener` and the statements of the blocks, which an `else` parts.
  void Nest(Step opener, std::span<const Block> blocks);

  void Schedule(std::string_view schedule, dsl::Place place, Block directives);
  void Direct(RecordedDirective directive);
  void Specialize(const std::optional<dsl::Operand>& stage,
                  const dsl::Operand& condition, Block directives);
  void NameStage(const Node& stage, std::string_view text, dsl::Place place);

  bool is_open() const {
    return open_blocks_ != 0 || specializations_ != 0 || current_;
  }
  // The node of `use`, if it has one, and that is no other kernel's.
  absl::StatusOr<const Node*> Check(const dsl::Operand& use) const;

  Name name;
  std::vector<dsl::Operand> parameters;
  std::vector<Step> steps;
  std::vector<RecordedSchedule> schedules;
  std::map<const Node*, Name> stage_names;  // From Stage::As.
  std::string all_names;                    // Of stages, with spaces between.

 private:
  int open_blocks_ = 0;
  int specializations_ = 0;
  std::optional<size_t> current_;  // Into `schedules`.
  std::optional<size_t> default_;
};

// The living kernel that `first` belongs to, or else one of `others`; or null.
std::shared_ptr<Recording> KernelOf(const dsl::Operand& first,
                                    std::span<const dsl::Operand> others);

Location Locate(dsl::Place place);
// The node's name where it was given, if the language could spell it.
absl::StatusOr<Name> NameOf(const Node& node);
std::string TypeName(dsl::ElementType type);

}  // namespace heddle::frontend

#endif  // HEDDLE_FRONTEND_DSL_RECORDING_H_

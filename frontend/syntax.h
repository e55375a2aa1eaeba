// The syntax tree: a file as written, with no name resolved and no type known.

#ifndef HEDDLE_FRONTEND_SYNTAX_H_
#define HEDDLE_FRONTEND_SYNTAX_H_

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "heddle/frontend/literal.h"
#include "heddle/ir/expr.h"
#include "heddle/ir/location.h"
#include "heddle/ir/type.h"

namespace heddle::frontend::syntax {

struct Expression;
struct IndexRange;

// `stem$a$(b)_c`. A kString among the splices is plain text, as `_c` is.
struct Identifier {
  std::string stem;
  std::vector<Expression> splices;
  Location location;
};

struct Operator {
  Op op = Op::kAdd;
  bool swapped = false;  // `a > b` is `b < a`.
};

// `ranges where condition`, of a loop or a reduction.
struct LoopHead {
  std::vector<IndexRange> ranges;
  std::vector<Expression> where;  // None or one.
};

struct Expression {
  enum class Kind : uint8_t {
    kLiteral,
    kString,      // The text is `name.stem`.
    kName,        // `name`
    kMember,      // `block.x`, all in `name.stem`.
    kPrefix,      // operators[0] operands[0]
    kChain,       // Operators between operands, applied from the left.
    kComparison,  // The same, but each applies to its two neighbours.
    kCall,        // name(operands)
    kIndex,       // operands[0][the other operands]
    kReduction,   // name(head: operands[0])
    kTuple,       // (operands)
    kList,        // [operands]
  };

  Kind kind = Kind::kLiteral;
  Location location;
  Literal literal;
  Identifier name;
  std::vector<Operator> operators;
  // A long sum is one node, so that the tree is only as deep as its brackets.
  std::vector<Expression> operands;
  LoopHead head;
};

struct IndexRange {
  Identifier index;
  // Begin, end and perhaps step; or none, for an index of a `domain`.
  std::vector<Expression> bounds;
  bool reverse = false;
  Location location;
};

struct TypeSpec {
  Scalar element = Scalar::kF32;
  bool is_array = false;
  std::vector<Expression> shape;
  Location location;
};

struct Statement;
using Block = std::vector<Statement>;

struct Const {
  Identifier name;
  std::optional<TypeSpec> type;
  Expression value;
};

struct Def {
  Identifier name;
  std::vector<Name> parameters;
  Expression body;
};

struct Repeat {
  IndexRange range;
  Block body;
  bool holds_def = false;  // Whether a def in it joins the scope around it.
};

struct Let {
  Identifier name;
  std::optional<Scalar> type;
  Expression value;
};

struct Temp {
  Identifier name;
  TypeSpec type;
};

struct Func {
  std::optional<Identifier> label;
  std::vector<Identifier> names;
  std::vector<Identifier> indices;
  std::vector<Scalar> types;  // None, or one for each name.
  Expression value;
};

struct Assign {
  std::optional<Identifier> label;
  std::vector<Identifier> targets;
  std::vector<Expression> indices;
  Location access;  // Of the whole left side.
  std::optional<Op> combine;
  Expression value;
};

struct For {
  LoopHead head;
  Block body;
};

struct If {
  Expression condition;
  Block then_body;
  Block else_body;
};

struct Domain {
  Expression set;  // A kString.
};

struct Assume {
  Expression condition;
};

// `name(arguments, option=value) { body }`
struct Call {
  struct Option {
    Name name;
    Expression value;
  };

  Name name;
  std::vector<Expression> arguments;
  std::vector<Option> options;
  std::optional<Block> body;
  Location location;
};

// `result = stage.call().call()`
struct Chain {
  std::optional<Identifier> result;
  std::optional<Identifier> stage;
  std::vector<Call> calls;
};

// A kernel holds any but Chain; a schedule, Const, Def, Repeat and Chain.
struct Statement {
  std::variant<Const, Def, Repeat, Let, Temp, Func, Assign, For, If, Domain,
               Assume, Chain>
      node;
  Location location;  // Up to its block, if it has one.
};

struct Parameter {
  Name name;
  bool inout = false;
  TypeSpec type;
};

struct Kernel {
  Name name;
  std::vector<Parameter> inputs;
  std::vector<Parameter> outputs;
  Block body;
};

struct Schedule {
  Name name;
  Name kernel;
  Block body;
};

struct File {
  Block declarations;  // Const and Def.
  std::vector<Kernel> kernels;
  std::vector<Schedule> schedules;
};

}  // namespace heddle::frontend::syntax

#endif  // HEDDLE_FRONTEND_SYNTAX_H_

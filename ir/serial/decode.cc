#include "heddle/ir/serial/decode.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/ir/limits.h"
#include "heddle/ir/node_check.h"
#include "heddle/ir/serial/enums.h"
#include "heddle/ir/serial/forest.h"
#include "heddle/ir/serial/ir.pb.h"
#include "heddle/ir/status_macros.h"

namespace heddle::serial {
namespace {

using Contents = std::variant<Module, Schedule, Function>;
using References = google::protobuf::RepeatedField<uint32_t>;
using K = proto::Kernel;
using S = proto::Schedule;
using F = proto::Function;

// Each location has its own copy of its path. No real one is longer.
constexpr size_t kLongestPath = 4096;

proto::Node::AttributeCase AttributeOf(Op op, Type type) {
  switch (op) {
    case Op::kConst:
      return type.is_float() ? proto::Node::kFloatBits : proto::Node::kInteger;
    case Op::kVar:
      return proto::Node::kVariable;
    case Op::kRead:
    case Op::kCall:
      return proto::Node::kSite;
    case Op::kRange:
      return proto::Node::kReverse;
    case Op::kReduce:
      return proto::Node::kReducer;
    case Op::kFoldLanes:
      return proto::Node::kFold;
    case Op::kTensorField:
      return proto::Node::kField;
    default:
      return proto::Node::ATTRIBUTE_NOT_SET;
  }
}

// After a fault it goes on with stand-ins, and the result is dropped.
class Decoder {
 public:
  explicit Decoder(const proto::File& file) : file_(file) {}

  absl::StatusOr<Contents> Run() {
    Contents contents;
    if (file_.has_module()) {
      contents = Module{GetAll(file_.module().kernels()),
                        GetAll(file_.module().schedules())};
    } else if (file_.has_schedule()) {
      contents = Get(file_.schedule());
    } else if (file_.has_function()) {
      contents = Get(file_.function());
    } else {
      Fail("it holds nothing");
    }
    if (!fault_.empty()) {
      return absl::InvalidArgumentError(fault_);
    }
    return contents;
  }

 private:
  void Fail(std::string_view complaint) {
    if (fault_.empty()) {
      fault_ = complaint;
    }
  }

  template <typename Enum>
  Enum As(decltype(Encoded(Enum())) stored) {
    const std::optional<Enum> value = Decoded<Enum>(stored);
    if (!value) {
      Fail(absl::StrCat(
          "there is no ",
          google::protobuf::GetEnumDescriptor<decltype(stored)>()->name(), " ",
          static_cast<int>(stored)));
    }
    return value.value_or(Enum());
  }

  std::optional<Op> Combine(proto::Op stored) {
    return stored == proto::OP_NONE ? std::nullopt
                                    : std::optional(As<Op>(stored));
  }

  Location Get(const proto::Location& in) {
    if (in.path() == 0) {
      return {};
    }
    if (std::cmp_greater(in.path(), file_.paths_size()) || in.line() < 1 ||
        in.column() < 0) {
      Fail("a location has no valid path, line and column");
      return {};
    }
    const std::string& path = file_.paths(static_cast<int>(in.path()) - 1);
    return Location::At(path.substr(0, kLongestPath), in.line(), in.column());
  }

  // Expressions.

  Expr Ref(uint32_t place) {
    if (place > nodes_.size()) {
      Fail(absl::StrCat("there is no node ", place, " to refer to"));
      return {};
    }
    return place == 0 ? Expr() : nodes_[place - 1];
  }

  std::vector<Expr> Refs(const References& places) {
    std::vector<Expr> exprs;
    exprs.reserve(places.size());
    for (const uint32_t place : places) {
      exprs.push_back(Ref(place));
    }
    return exprs;
  }

  std::shared_ptr<Context> GetNodes(
      const google::protobuf::RepeatedPtrField<proto::Node>& nodes) {
    auto context = std::make_shared<Context>();
    nodes_.clear();
    for (const proto::Node& node : nodes) {
      const absl::StatusOr<Expr> e = GetNode(node, *context);
      if (!e.ok()) {
        Fail(absl::StrCat("node ", nodes_.size() + 1, ": ",
                          e.status().message()));
        break;
      }
      nodes_.push_back(*e);
    }
    return context;
  }

  absl::StatusOr<Expr> GetNode(const proto::Node& in, Context& context) {
    const Op op = As<Op>(in.op());
    HEDDLE_ASSIGN_OR_RETURN(
        const Type type,
        CheckedType(As<Scalar>(in.scalar()), in.has_lanes() ? in.lanes() : 1));
    if (in.attribute_case() != AttributeOf(op, type)) {
      return absl::InvalidArgumentError("it has the wrong kind of attribute");
    }
    const std::vector<Expr> operands = Refs(in.operands());
    if (op != Op::kVar) {
      return CheckedNode(context, op, type, operands,
                         GetAttribute(in, context));
    }
    HEDDLE_RETURN_IF_ERROR(CheckNode(op, type, operands));
    const proto::Node::Variable& variable = in.variable();
    auto value = [&](int64_t bits) {
      return type.is_signed() ? Int128{bits}
                              : Int128{static_cast<uint64_t>(bits)};
    };
    const ValueRange all = ValueRange::Of(type);
    return CheckedVar(context, variable.name(), type,
                      {variable.has_min() ? value(variable.min()) : all.min,
                       variable.has_max() ? value(variable.max()) : all.max});
  }

  int64_t GetAttribute(const proto::Node& in, Context& context) {
    switch (in.attribute_case()) {
      case proto::Node::kInteger:
        return in.integer();
      case proto::Node::kFloatBits:
        return static_cast<int64_t>(in.float_bits());
      case proto::Node::kSite:
        return context.NewSite(Get(in.site()));
      case proto::Node::kReverse:
        return in.reverse() ? 1 : 0;
      case proto::Node::kReducer:
        return static_cast<int64_t>(As<Reducer>(in.reducer()));
      case proto::Node::kFold:
        return static_cast<int64_t>(As<Op>(in.fold()));
      case proto::Node::kField:
        return static_cast<int64_t>(As<TensorField>(in.field()));
      case proto::Node::kVariable:
      case proto::Node::ATTRIBUTE_NOT_SET:
        break;
    }
    return 0;
  }

  // Trees.

  template <typename Tree>
  Tree Take(Forest<Tree>& forest, uint32_t place) {
    std::optional<Tree> tree = forest.Take(place);
    if (!tree) {
      Fail(absl::StrCat("block or term ", place, " is missing, or used twice"));
      return {};
    }
    return *std::move(tree);
  }

  template <typename Statement>
  std::vector<Statement> TakeBlock(Forest<std::vector<Statement>>& forest,
                                   uint32_t place) {
    return place == 0 ? std::vector<Statement>() : Take(forest, place);
  }

  template <typename Tree, typename Table>
  void Grow(Forest<Tree>& forest, int max_depth, const Table& table) {
    forest = Forest<Tree>(max_depth);
    for (const auto& entry : table) {
      if (!forest.Add(Get(entry))) {
        Fail(absl::StrCat(
            "blocks or terms are nested deeper than the limit of ", max_depth));
      }
    }
  }

  template <typename Tree>
  void ExpectAllTaken(const Forest<Tree>& forest) {
    if (!forest.all_taken()) {
      Fail("a block or term is never used");
    }
  }

  // Kernels.

  Kernel Get(const K& in) {
    Kernel kernel = {GetNodes(in.nodes()), in.name(), Get(in.location())};
    Grow(bodies_, kMaxBlockDepth + 1, in.blocks());
    kernel.parameters = GetAll(in.parameters());
    kernel.sizes = Refs(in.sizes());
    kernel.arrays = GetAll(in.arrays());
    kernel.funcs = GetAll(in.funcs());
    kernel.assumptions = GetAll(in.assumptions());
    kernel.body = TakeBlock(bodies_, in.body());
    ExpectAllTaken(bodies_);
    return kernel;
  }

  Parameter Get(const K::Parameter& in) {
    return {Ref(in.symbol()), Get(in.location())};
  }

  Array Get(const K::Array& in) {
    return {Ref(in.symbol()),         As<Array::Role>(in.role()),
            As<Scalar>(in.element()), Refs(in.shape()),
            Refs(in.values()),        Get(in.location())};
  }

  Update Get(const K::Update& in) {
    return {Refs(in.pure()), TakeBlock(bodies_, in.body())};
  }

  Func Get(const K::Func& in) {
    return {in.label(),        Refs(in.symbols()),   Refs(in.indices()),
            Refs(in.values()), GetAll(in.updates()), Get(in.location())};
  }

  Assumption Get(const K::Assumption& in) {
    return {Ref(in.condition()), Get(in.location())};
  }

  kernel::Body Get(const K::Block& in) { return GetAll(in.statements()); }

  kernel::Statement Get(const K::Statement& statement) {
    switch (statement.kind_case()) {
      case K::Statement::kAssign: {
        const K::Assign& in = statement.assign();
        return kernel::Assign{in.label(), Refs(in.targets()), Refs(in.values()),
                              Combine(in.combine()), Get(in.location())};
      }
      case K::Statement::kLoop: {
        const K::For& in = statement.loop();
        return kernel::For{{Ref(in.index()), Ref(in.begin()), Ref(in.end()),
                            Ref(in.step()), in.reverse()},
                           TakeBlock(bodies_, in.body()),
                           Get(in.location())};
      }
      case K::Statement::kBranch: {
        const K::If& in = statement.branch();
        return kernel::If{
            Ref(in.condition()), TakeBlock(bodies_, in.then_body()),
            TakeBlock(bodies_, in.else_body()), Get(in.location())};
      }
      case K::Statement::kLet: {
        const K::Let& in = statement.let();
        return kernel::Let{Ref(in.var()), Ref(in.value()), Get(in.location())};
      }
      case K::Statement::kTemp:
        return kernel::Temp{Ref(statement.temp())};
      case K::Statement::KIND_NOT_SET:
        break;
    }
    Fail("a statement is of no kind");
    return {};
  }

  // Schedules.

  Schedule Get(const S& in) {
    Grow(terms_, kMaxDirectiveTerms + 1, in.terms());
    Grow(directives_, kMaxNesting + 1, in.blocks());
    Schedule schedule = {in.name(), in.kernel(),
                         TakeBlock(directives_, in.directives()),
                         in.stores_all(), Get(in.location())};
    ExpectAllTaken(terms_);
    ExpectAllTaken(directives_);
    return schedule;
  }

  std::vector<Term> TakeTerms(const References& places) {
    std::vector<Term> terms;
    terms.reserve(places.size());
    for (const uint32_t place : places) {
      terms.push_back(Take(terms_, place));
    }
    return terms;
  }

  Term Get(const S::Term& in) {
    Term term = {.operands = TakeTerms(in.operands()),
                 .location = Get(in.location())};
    switch (in.kind_case()) {
      case S::Term::kName:
        term.kind = Term::Kind::kName;
        term.text = in.name();
        break;
      case S::Term::kInteger:
        term.kind = Term::Kind::kInteger;
        term.value = in.integer();
        break;
      case S::Term::kText:
        term.kind = Term::Kind::kString;
        term.text = in.text();
        break;
      case S::Term::kOp:
        term.kind = Term::Kind::kOperation;
        term.op = As<Op>(in.op());
        break;
      case S::Term::KIND_NOT_SET:
        Fail("a term is of no kind");
        break;
    }
    return term;
  }

  std::vector<Directive> Get(const S::Block& in) {
    return GetAll(in.statements());
  }

  Directive Get(const S::Directive& in) {
    return {As<DirectiveKind>(in.kind()),
            {in.stage(), Get(in.stage_location())},
            {in.result(), Get(in.result_location())},
            TakeTerms(in.arguments()),
            As<Tail>(in.tail()),
            TakeBlock(directives_, in.body()),
            Get(in.location())};
  }

  // Functions.

  Function Get(const F& in) {
    Function function = {GetNodes(in.nodes()), in.name()};
    Grow(blocks_, kMaxLoweredBlockDepth, in.blocks());
    function.parameters = Refs(in.parameters());
    function.buffer_map = GetAll(in.buffer_map());
    function.sizes = Refs(in.sizes());
    function.constants = GetAll(in.constants());
    function.body = TakeBlock(blocks_, in.body());
    function.strict = in.strict();
    ExpectAllTaken(blocks_);
    return function;
  }

  Mode Get(const F::Mode& in) { return {Ref(in.extent()), Ref(in.stride())}; }

  Dimension Get(const F::Dimension& in) {
    return {Ref(in.min()), Ref(in.extent()), in.modulus(), GetAll(in.modes())};
  }

  Buffer Get(const F::Buffer& in) {
    return {Ref(in.symbol()),
            As<Scalar>(in.element()),
            GetAll(in.dimensions()),
            {in.swizzle_bits(), in.swizzle_base(), in.swizzle_shift()}};
  }

  BufferBinding Get(const F::Binding& in) {
    return {Ref(in.handle()), Get(in.buffer()), in.rank(),
            As<BufferBinding::Access>(in.access()), Get(in.location())};
  }

  ConstantBuffer Get(const F::Constant& in) {
    return {Get(in.buffer()), Refs(in.values())};
  }

  Block Get(const F::Block& in) { return GetAll(in.statements()); }

  Stmt Get(const F::Statement& statement) {
    switch (statement.kind_case()) {
      case F::Statement::kLet:
        return Let{Ref(statement.let().var()), Ref(statement.let().value())};
      case F::Statement::kStore: {
        const F::Store& in = statement.store();
        return Store{Ref(in.symbol()), Refs(in.indices()),    Ref(in.value()),
                     Ref(in.mask()),   Combine(in.combine()), in.atomic()};
      }
      case F::Statement::kLoop: {
        const F::For& in = statement.loop();
        return For{Ref(in.var()),
                   Ref(in.begin()),
                   Ref(in.end()),
                   As<LoopKind>(in.kind()),
                   in.max_extent(),
                   TakeBlock(blocks_, in.body()),
                   in.axis() == proto::AXIS_NONE ? GridAxis::kNone
                                                 : As<GridAxis>(in.axis()),
                   Get(in.location()),
                   in.atom(),
                   in.stages()};
      }
      case F::Statement::kBranch: {
        const F::If& in = statement.branch();
        return If{Ref(in.condition()), TakeBlock(blocks_, in.then_body()),
                  TakeBlock(blocks_, in.else_body())};
      }
      case F::Statement::kAllocate: {
        const F::Allocate& in = statement.allocate();
        return Allocate{Get(in.buffer()), Refs(in.factors()),
                        As<Memory>(in.memory()), Get(in.location())};
      }
      case F::Statement::kFree:
        return Free{Ref(statement.free())};
      case F::Statement::kCheck: {
        const F::Assert& in = statement.check();
        return Assert{Ref(in.condition()), in.message(), Refs(in.values()),
                      Get(in.location())};
      }
      case F::Statement::kPrefetch: {
        const F::Prefetch& in = statement.prefetch();
        return Prefetch{Ref(in.symbol()), As<Scalar>(in.element()),
                        Refs(in.indices())};
      }
      case F::Statement::KIND_NOT_SET:
        break;
    }
    Fail("a statement is of no kind");
    return {};
  }

  // Last, as its result type names the overloads above.
  template <typename Message>
  auto GetAll(const google::protobuf::RepeatedPtrField<Message>& messages)
      -> std::vector<decltype(Get(messages[0]))> {
    std::vector<decltype(Get(messages[0]))> items;
    items.reserve(messages.size());
    for (const Message& message : messages) {
      items.push_back(Get(message));
    }
    return items;
  }

  const proto::File& file_;
  std::string fault_;
  std::vector<Expr> nodes_;
  Forest<kernel::Body> bodies_{0};
  Forest<Term> terms_{0};
  Forest<std::vector<Directive>> directives_{0};
  Forest<Block> blocks_{0};
};

}  // namespace

absl::StatusOr<Contents> Decode(std::string_view payload) {
  proto::File file;
  if (!file.ParseFromString(payload)) {
    return absl::InvalidArgumentError("it is no protobuf message");
  }
  // To skip a field would change the program in silence.
  const size_t size = file.ByteSizeLong();
  file.DiscardUnknownFields();
  if (file.ByteSizeLong() != size) {
    return absl::InvalidArgumentError(
        "it has a field that its format version lacks");
  }
  return Decoder(file).Run();
}

}  // namespace heddle::serial

#include "heddle/backends/interp/program.h"

#include <cstddef>
#include <set>
#include <span>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "absl/log/absl_check.h"
#include "heddle/ir/traverse.h"

namespace heddle::interp {
namespace {

constexpr Clock kStopped = 0;

class Linker {
 public:
  Linker(const Kernel& kernel, CheckedCall& call, Program& program)
      : call_(call), program_(program) {
    for (const Parameter& parameter : kernel.parameters) {
      if (!parameter.is_array()) {
        Bind(parameter.symbol)->value = call.values.at(parameter.symbol);
      }
    }
    for (Expr size : kernel.sizes) {
      Bind(size)->value = call.values.at(size);
    }
    // Funcs may use these.
    for (const kernel::Statement& statement : kernel.body) {
      if (const auto* let = std::get_if<kernel::Let>(&statement)) {
        Bind(let->var);
      }
    }
  }

  void AddFunc(const Func& func) {
    std::vector<size_t> fields;
    size_t cell_bytes = 0;
    for (Expr value : func.values) {
      fields.push_back(cell_bytes);
      cell_bytes += value.type().bytes();
    }
    auto add_version = [&](std::span<const Expr> indices) {
      Version& version =
          program_.versions.emplace_back(indices.size(), cell_bytes);
      for (Expr index : indices) {
        version.indices.push_back(index ? Bind(index) : nullptr);
      }
      for (size_t i = 0; i < fields.size(); ++i) {
        funcs_[func.symbols[i]] = {&version, fields[i]};
      }
      return &version;
    };

    Version* latest = add_version(func.indices);
    latest->clock = StartStatement();
    latest->values = LinkAll(func.values);
    for (const Update& update : func.updates) {
      Version* previous = std::exchange(latest, add_version(update.pure));
      latest->previous = previous;
      latest->body = LinkBody(update.body);
    }
  }

  Steps LinkBody(const kernel::Body& body) {
    Steps steps;
    for (const kernel::Statement& statement : body) {
      Step& step = steps.emplace_back();
      step.clock = StartStatement();
      std::visit([&](const auto& s) { step.action = LinkStatement(s); },
                 statement);
    }
    return steps;
  }

 private:
  // A node, and the places in `scopes_` of the reduction indices that it uses.
  struct Linked {
    Node* node = nullptr;
    std::set<size_t> scopes;
  };

  // A statement, or an index of a reduction in it.
  struct Scope {
    Clock* clock;
    ExprMap<Linked> linked;  // The nodes that watch the clock.
  };

  Node* NewNode(Expr e) {
    Node& node = program_.nodes.emplace_back();
    node.clock = &kStopped;
    node.op = e.op();
    node.type = e.type();
    node.attribute = e.attribute();
    return &node;
  }

  Node* Bind(Expr variable) { return variables_[variable] = NewNode(variable); }

  Clock* OpenScope() {
    scopes_.push_back({.clock = &program_.clocks.emplace_back(1)});
    return scopes_.back().clock;
  }

  Clock* StartStatement() {
    scopes_.clear();
    return OpenScope();
  }

  AssignStep LinkStatement(const kernel::Assign& assign) {
    return {LinkAll(assign.targets), LinkAll(assign.values), assign.combine};
  }

  ForStep LinkStatement(const kernel::For& loop) {
    Linked unused;
    ForStep step = {.loop = LinkBounds(loop.range, unused)};
    step.loop.index = Bind(loop.range.index);
    step.loop.clock = scopes_.back().clock;
    step.body = LinkBody(loop.body);
    return step;
  }

  IfStep LinkStatement(const kernel::If& branch) {
    return {Link(branch.condition).node, LinkBody(branch.then_body),
            LinkBody(branch.else_body)};
  }

  LetStep LinkStatement(const kernel::Let& let) {
    Node* value = Link(let.value).node;
    const auto found = variables_.find(let.var);
    return {found != variables_.end() ? found->second : Bind(let.var), value};
  }

  TempStep LinkStatement(const kernel::Temp& temp) {
    return {&call_.arrays.at(temp.symbol)};
  }

  std::vector<Node*> LinkAll(std::span<const Expr> roots) {
    std::vector<Node*> nodes;
    nodes.reserve(roots.size());
    for (Expr root : roots) {
      nodes.push_back(Link(root).node);
    }
    return nodes;
  }

  Node* LinkOperand(Expr operand, Linked& user) {
    Linked linked = Link(operand);
    user.scopes.merge(linked.scopes);
    return linked.node;
  }

  Loop LinkBounds(const Range& range, Linked& user) {
    return {.begin = LinkOperand(range.begin, user),
            .end = LinkOperand(range.end, user),
            .step = LinkOperand(range.step, user),
            .reverse = range.reverse};
  }

  void LinkReduction(const Reduction& reduction, Linked& linked) {
    const size_t outside = scopes_.size();
    for (const Range& range : reduction.ranges) {
      Loop loop = LinkBounds(range, linked);
      loop.index = NewNode(range.index);
      loop.clock = OpenScope();
      scopes_.back().linked[range.index] = {loop.index, {scopes_.size() - 1}};
      linked.node->loops.push_back(loop);
    }
    linked.node->operands = {LinkOperand(reduction.body, linked),
                             LinkOperand(reduction.where, linked)};
    scopes_.resize(outside);
    linked.scopes.erase(linked.scopes.lower_bound(outside),
                        linked.scopes.end());
  }

  Linked Link(Expr e) {
    for (const Scope& scope : scopes_) {
      if (const auto found = scope.linked.find(e);
          found != scope.linked.end()) {
        return found->second;
      }
    }
    if (e.is_var()) {
      ABSL_CHECK(variables_.contains(e)) << e.name() << " is not bound";
      return {variables_[e]};
    }
    Node* node = NewNode(e);
    Linked linked = {node};
    if (e.is_const()) {
      node->value = Value::Of(e);
      return scopes_[0].linked[e] = linked;
    }
    std::span<const Expr> operands = e.operands();
    if (e.op() == Op::kReduce) {
      LinkReduction(Reduction::Of(e), linked);
      operands = {};
    } else if (e.op() == Op::kRead) {
      node->array = &call_.arrays.at(AccessSymbol(e));
      operands = AccessIndices(e);
    } else if (e.op() == Op::kCall) {
      std::tie(node->func, node->field) = funcs_.at(AccessSymbol(e));
      operands = AccessIndices(e);
    }
    for (Expr operand : operands) {
      node->operands.push_back(LinkOperand(operand, linked));
    }
    Scope& scope = scopes_[linked.scopes.empty() ? 0 : *linked.scopes.rbegin()];
    node->clock = scope.clock;
    return scope.linked[e] = linked;
  }

  CheckedCall& call_;
  Program& program_;
  ExprMap<Node*> variables_;  // But for the indices of reductions.
  // The latest version so far, and the field, by symbol.
  ExprMap<std::pair<Version*, size_t>> funcs_;
  std::vector<Scope> scopes_;  // Outermost first.
};

}  // namespace

Program::Program(const Kernel& kernel, CheckedCall& call) {
  Linker linker(kernel, call, *this);
  for (const Func& func : kernel.funcs) {
    linker.AddFunc(func);
  }
  body = linker.LinkBody(kernel.body);
}

}  // namespace heddle::interp

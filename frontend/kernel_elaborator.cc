#include "heddle/frontend/kernel_elaborator.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/frontend/builder.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"

namespace heddle::frontend {
namespace {

using syntax::Expression;

// Fails at the first name in a shape that is not known.
absl::Status CheckSizesBound(const Expression& e, const Scope& scope) {
  const std::string& name = e.name.stem;
  if (e.kind == Expression::Kind::kName && e.name.splices.empty() &&
      scope.Find(name, NameUse::kValue) == nullptr) {
    return Diagnostic(e.location,
                      absl::StrCat("no input binds the size `", name, "`"))
        .Suggest(name, scope.Names(NameUse::kValue))
        .Help(absl::StrCat("a size stands alone in some input's shape, or is a "
                           "scalar input such as `",
                           name, ": i64`"))
        .status();
  }
  for (const Expression& operand : e.operands) {
    HEDDLE_RETURN_IF_ERROR(CheckSizesBound(operand, scope));
  }
  return absl::OkStatus();
}

class KernelElaborator {
 public:
  KernelElaborator(Expander& expander, Evaluator& evaluator)
      : expander_(expander),
        evaluator_(evaluator),
        builder_(evaluator.builder()),
        domains_(evaluator.domains()) {}

  absl::Status Signature(const syntax::Kernel& kernel, Scope& scope) {
    for (const syntax::Parameter& input : kernel.inputs) {
      if (!input.type.is_array) {
        HEDDLE_RETURN_IF_ERROR(scope.Define(
            input.name,
            builder_.NewScalar(input.name.text, input.type.element)));
      }
    }
    for (const syntax::Parameter& input : kernel.inputs) {
      for (const Expression& size : input.type.shape) {
        HEDDLE_ASSIGN_OR_RETURN(const Name name, UnboundName(size, scope));
        if (!name.text.empty()) {
          HEDDLE_RETURN_IF_ERROR(
              scope.Define(name, builder_.NewSize(name.text)));
        }
      }
    }
    for (const syntax::Parameter& input : kernel.inputs) {
      HEDDLE_RETURN_IF_ERROR(Parameter(
          input, input.inout ? Array::Role::kInout : Array::Role::kInput,
          scope));
    }
    for (const syntax::Parameter& output : kernel.outputs) {
      HEDDLE_RETURN_IF_ERROR(Parameter(output, Array::Role::kOutput, scope));
    }
    return absl::OkStatus();
  }

  absl::Status Block(const syntax::Block& block, Scope& scope) {
    return expander_.Expand(
        block, evaluator_, scope,
        [this](const syntax::Statement& statement, Scope& where) {
          return Statement(statement, where);
        });
  }

 private:
  // The name that `e` is, if it is not yet bound; else an empty one.
  absl::StatusOr<Name> UnboundName(const Expression& e, const Scope& scope) {
    if (e.kind != Expression::Kind::kName) {
      return Name();
    }
    HEDDLE_ASSIGN_OR_RETURN(Name name, evaluator_.Spell(e.name, scope));
    return scope.Find(name.text, NameUse::kValue) == nullptr ? std::move(name)
                                                             : Name();
  }

  absl::Status Parameter(const syntax::Parameter& parameter, Array::Role role,
                         Scope& scope) {
    const Name& name = parameter.name;
    if (role == Array::Role::kInput && !parameter.type.is_array) {
      builder_.AddScalar(
          std::get<Expr>(scope.Find(name.text, NameUse::kValue)->target),
          name.location);
      return absl::OkStatus();
    }
    if (role == Array::Role::kOutput && parameter.inout) {
      return ErrorAt(name.location, "an `inout` goes among the inputs");
    }
    for (const Expression& size : parameter.type.shape) {
      HEDDLE_RETURN_IF_ERROR(CheckSizesBound(size, scope));
    }
    return DeclareArray(name, role, parameter.type, scope);
  }

  absl::Status DeclareArray(const Name& name, Array::Role role,
                            const syntax::TypeSpec& type, Scope& scope) {
    if (!type.is_array) {
      return Diagnostic(type.location,
                        absl::StrCat("`", name.text,
                                     "` is written, so it must be an array"))
          .Help(absl::StrCat("`", Type(type.element).ToString(),
                             "[]` holds one value, as `", name.text, "[]`"))
          .status();
    }
    HEDDLE_ASSIGN_OR_RETURN(const std::vector<Value> shape,
                            evaluator_.ToValues(type.shape, scope));
    HEDDLE_ASSIGN_OR_RETURN(const Expr symbol,
                            builder_.AddArray(name, role, type.element, shape));
    return scope.Define(name, symbol);
  }

  // Ends the loops and conditions that the statement begins.
  absl::Status Statement(const syntax::Statement& statement, Scope& scope) {
    const size_t blocks = builder_.depth();
    const size_t indices = domains_.depth();
    HEDDLE_RETURN_IF_ERROR(std::visit(
        [&](const auto& node) -> absl::Status {
          if constexpr (requires { Add(node, statement.location, scope); }) {
            return Add(node, statement.location, scope);
          } else {
            return absl::InternalError("a statement has no place in a kernel");
          }
        },
        statement.node));
    domains_.Close(indices);
    return builder_.EndBlocks(blocks);
  }

  absl::StatusOr<Name> Label(const std::optional<syntax::Identifier>& label,
                             const Scope& scope) {
    return label ? evaluator_.Spell(*label, scope) : Name();
  }

  absl::StatusOr<Assignment> Evaluate(const syntax::Assign& assign,
                                      const Scope& scope) {
    Assignment out = {.access = assign.access, .combine = assign.combine};
    HEDDLE_ASSIGN_OR_RETURN(out.label, Label(assign.label, scope));
    for (const syntax::Identifier& target : assign.targets) {
      HEDDLE_ASSIGN_OR_RETURN(const Name name, evaluator_.Spell(target, scope));
      HEDDLE_ASSIGN_OR_RETURN(const Expr symbol,
                              evaluator_.ToSymbol(name, scope));
      HEDDLE_RETURN_IF_ERROR(
          builder_.CheckRank(symbol, assign.indices.size(), assign.access));
      out.symbols.push_back(symbol);
    }
    Scope inner(&scope);
    for (const Expression& index : assign.indices) {
      HEDDLE_ASSIGN_OR_RETURN(const Name name, UnboundName(index, inner));
      Expr& var = out.ranging.emplace_back();
      if (!name.text.empty()) {
        var = builder_.NewIndex(name.text);
        HEDDLE_RETURN_IF_ERROR(inner.Define(name, var));
      }
    }
    HEDDLE_ASSIGN_OR_RETURN(out.indices,
                            evaluator_.ToValues(assign.indices, inner));
    HEDDLE_ASSIGN_OR_RETURN(out.values,
                            evaluator_.ToTuple(assign.value, inner));
    return out;
  }

  absl::Status Add(const syntax::Assign& assign, const Location& location,
                   Scope& scope) {
    HEDDLE_RETURN_IF_ERROR(domains_.BeginUsed(
        builder_, location, [&] { return Evaluate(assign, scope).status(); }));
    HEDDLE_ASSIGN_OR_RETURN(Assignment assignment, Evaluate(assign, scope));
    assignment.location = location;
    // The builder adds the funcs of a tuple that an update leaves out.
    const auto funcs =
        static_cast<int64_t>(builder_.TupleSize(assignment.symbols[0]));
    HEDDLE_RETURN_IF_ERROR(evaluator_.Spend(location, funcs - 1));
    return builder_.Assign(assignment);
  }

  absl::Status Add(const syntax::Func& func, const Location& location,
                   Scope& scope) {
    FuncDefinition definition = {.types = func.types, .location = location};
    HEDDLE_ASSIGN_OR_RETURN(definition.label, Label(func.label, scope));
    for (const syntax::Identifier& name : func.names) {
      HEDDLE_ASSIGN_OR_RETURN(definition.names.emplace_back(),
                              evaluator_.Spell(name, scope));
    }
    Scope inner(&scope);
    for (const syntax::Identifier& index : func.indices) {
      HEDDLE_ASSIGN_OR_RETURN(const Name name, evaluator_.Spell(index, scope));
      definition.indices.push_back(builder_.NewIndex(name.text));
      HEDDLE_RETURN_IF_ERROR(inner.Define(name, definition.indices.back()));
    }
    evaluator_.set_defining(definition.names);
    HEDDLE_ASSIGN_OR_RETURN(definition.values,
                            evaluator_.ToTuple(func.value, inner));
    evaluator_.set_defining({});
    HEDDLE_ASSIGN_OR_RETURN(const std::vector<Expr> symbols,
                            builder_.Define(definition));
    for (size_t i = 0; i < symbols.size(); ++i) {
      HEDDLE_RETURN_IF_ERROR(scope.Define(definition.names[i], symbols[i]));
    }
    return absl::OkStatus();
  }

  absl::Status Add(const syntax::For& loop, const Location& location,
                   Scope& scope) {
    HEDDLE_RETURN_IF_ERROR(domains_.BeginUsed(builder_, location, [&] {
      Scope head(&scope);
      return evaluator_.OpenHead(loop.head, head).status();
    }));
    Scope head(&scope);
    HEDDLE_ASSIGN_OR_RETURN(const Domain::Loops loops,
                            evaluator_.OpenHead(loop.head, head));
    HEDDLE_RETURN_IF_ERROR(
        builder_.BeginLoops(loops.ranges, loops.where, location));
    Scope body(&head);
    return Block(loop.body, body);
  }

  absl::Status Add(const syntax::If& branch, const Location& location,
                   Scope& scope) {
    HEDDLE_RETURN_IF_ERROR(domains_.BeginUsed(builder_, location, [&] {
      return evaluator_.ToValue(branch.condition, scope).status();
    }));
    HEDDLE_ASSIGN_OR_RETURN(const Value condition,
                            evaluator_.ToValue(branch.condition, scope));
    HEDDLE_RETURN_IF_ERROR(builder_.BeginIf(condition, location));
    Scope then_scope(&scope);
    HEDDLE_RETURN_IF_ERROR(Block(branch.then_body, then_scope));
    builder_.BeginElse();
    Scope else_scope(&scope);
    return Block(branch.else_body, else_scope);
  }

  absl::Status Add(const syntax::Let& let, const Location&, Scope& scope) {
    HEDDLE_ASSIGN_OR_RETURN(const Name name, evaluator_.Spell(let.name, scope));
    HEDDLE_ASSIGN_OR_RETURN(const Value value,
                            evaluator_.ToValue(let.value, scope));
    HEDDLE_ASSIGN_OR_RETURN(const Expr var,
                            builder_.Let(name, let.type, value));
    return scope.Define(name, var);
  }

  absl::Status Add(const syntax::Temp& temp, const Location&, Scope& scope) {
    HEDDLE_ASSIGN_OR_RETURN(const Name name,
                            evaluator_.Spell(temp.name, scope));
    return DeclareArray(name, Array::Role::kTemp, temp.type, scope);
  }

  absl::Status Add(const syntax::Domain& domain, const Location&,
                   Scope& scope) {
    return domains_.Declare({domain.set.name.stem, domain.set.location}, scope);
  }

  absl::Status Add(const syntax::Assume& assume, const Location&,
                   Scope& scope) {
    HEDDLE_ASSIGN_OR_RETURN(const Value condition,
                            evaluator_.ToValue(assume.condition, scope));
    return builder_.Assume(condition);
  }

  Expander& expander_;
  Evaluator& evaluator_;
  KernelBuilder& builder_;
  DomainLoops& domains_;
};

}  // namespace

absl::StatusOr<Kernel> ElaborateKernel(const syntax::Kernel& kernel,
                                       Expander& expander, Evaluator& evaluator,
                                       Scope& scope) {
  KernelElaborator elaborator(expander, evaluator);
  HEDDLE_RETURN_IF_ERROR(elaborator.Signature(kernel, scope));
  HEDDLE_RETURN_IF_ERROR(elaborator.Block(kernel.body, scope));
  return evaluator.builder().Finish();
}

}  // namespace heddle::frontend

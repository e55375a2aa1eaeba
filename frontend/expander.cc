#include "heddle/frontend/expander.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/frontend/limits.h"
#include "heddle/frontend/name_errors.h"
#include "heddle/frontend/parser.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"

namespace heddle::frontend {
namespace {

using syntax::Expression;

void CollectCalls(const Expression& e, std::vector<const Expression*>& calls) {
  auto collect = [&](const std::vector<Expression>& list) {
    for (const Expression& item : list) {
      CollectCalls(item, calls);
    }
  };
  if (e.kind == Expression::Kind::kCall && e.name.splices.empty()) {
    calls.push_back(&e);
  }
  collect(e.name.splices);
  collect(e.operands);
  collect(e.head.where);
  for (const syntax::IndexRange& range : e.head.ranges) {
    collect(range.bounds);
  }
}

// Searches the calls from `root` for a cycle. `on_path` has the defs seen.
absl::Status CheckNoRecursion(
    const Binding& root, const Scope& scope,
    absl::flat_hash_map<const Binding*, bool>& on_path) {
  std::vector<std::pair<const Binding*, std::vector<const Expression*>>> path;
  auto enter = [&](const Binding* def) {
    if (on_path.try_emplace(def, true).second) {
      CollectCalls(std::get<Definition>(def->target).def->body,
                   path.emplace_back(def, 0).second);
    }
  };
  for (enter(&root); !path.empty();) {
    auto& [caller, calls] = path.back();
    if (calls.empty()) {
      on_path[caller] = false;
      path.pop_back();
      continue;
    }
    const Expression& call = *calls.back();
    calls.pop_back();
    const Binding* callee = scope.Find(call.name.stem, NameUse::kCall);
    if (callee == nullptr) {
      continue;
    }
    const auto seen = on_path.find(callee);
    if (seen != on_path.end() && seen->second) {
      return Diagnostic(
                 call.location,
                 absl::StrCat("`", callee->name.text, "` calls itself",
                              callee == caller
                                  ? ""
                                  : " through `" + caller->name.text + "`",
                              ", but a def cannot recurse"))
          .Help("use a reduction, a func with an update, or `repeat`")
          .status();
    }
    // Inside a block, only earlier defs are seen, and none of them sees `root`.
    if (std::get<Definition>(root.target).horizon == Scope::kNoHorizon) {
      enter(callee);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<const Binding*> Def(const syntax::Def& def, int64_t horizon,
                                   Evaluator& evaluator, Scope& scope) {
  Scope parameters(&scope);
  for (const Name& parameter : def.parameters) {
    HEDDLE_RETURN_IF_ERROR(parameters.Define(parameter, Expr()));
  }
  HEDDLE_ASSIGN_OR_RETURN(const Name name, evaluator.Spell(def.name, scope));
  HEDDLE_RETURN_IF_ERROR(scope.Define(name, Definition{&def, &scope, horizon}));
  return scope.Find(name.text, NameUse::kCall);
}

absl::Status FillTable(const Expression& e, size_t dimension, const Name& name,
                       Evaluator& evaluator, const Scope& scope, Table& table) {
  if (dimension == table.shape.size()) {
    HEDDLE_ASSIGN_OR_RETURN(const Value value, evaluator.ToValue(e, scope));
    HEDDLE_ASSIGN_OR_RETURN(table.values.emplace_back(),
                            ToConstant(evaluator.builder().context(), value,
                                       table.element, name.text));
    return absl::OkStatus();
  }
  const bool is_list = e.kind == Expression::Kind::kList;
  if (!is_list || std::ssize(e.operands) != table.shape[dimension]) {
    return ErrorAt(
        e.location,
        absl::StrCat(
            "dimension ", dimension, " of `", name.text, "` needs a list of ",
            table.shape[dimension], ", but this ",
            is_list ? absl::StrCat("has ", e.operands.size()) : "is no list"));
  }
  for (const Expression& item : e.operands) {
    HEDDLE_RETURN_IF_ERROR(
        FillTable(item, dimension + 1, name, evaluator, scope, table));
  }
  return absl::OkStatus();
}

absl::StatusOr<Table> MakeTable(const Name& name, const syntax::TypeSpec& type,
                                const Expression& list, Evaluator& evaluator,
                                const Scope& scope) {
  if (type.shape.size() > kMaxRank) {
    return ErrorAt(
        type.location,
        absl::StrCat("more dimensions than the limit of ", kMaxRank));
  }
  Table table = {.element = type.element};
  for (const Expression& size : type.shape) {
    HEDDLE_ASSIGN_OR_RETURN(const int64_t extent,
                            evaluator.ToInteger(size, scope, "a table's size"));
    HEDDLE_RETURN_IF_ERROR(CheckExtent(extent, size.location));
    table.shape.push_back(extent);
  }
  HEDDLE_RETURN_IF_ERROR(FillTable(list, 0, name, evaluator, scope, table));
  return table;
}

}  // namespace

absl::Status Expander::DeclareFile(const syntax::Block& declarations,
                                   Evaluator& evaluator, Scope& scope) {
  std::vector<const Binding*> defs;
  // A name with a `$` has to wait for the consts that spell it.
  for (const bool early : {true, false}) {
    for (const syntax::Statement& statement : declarations) {
      const auto* def = std::get_if<syntax::Def>(&statement.node);
      if (def != nullptr && def->name.splices.empty() == early) {
        HEDDLE_ASSIGN_OR_RETURN(defs.emplace_back(),
                                Def(*def, Scope::kNoHorizon, evaluator, scope));
      } else if (def == nullptr && !early) {
        HEDDLE_RETURN_IF_ERROR(
            Const(std::get<syntax::Const>(statement.node), evaluator, scope));
      }
    }
    absl::flat_hash_map<const Binding*, bool> on_path;
    for (const Binding* def : defs) {
      HEDDLE_RETURN_IF_ERROR(CheckNoRecursion(*def, scope, on_path));
    }
  }
  return absl::OkStatus();
}

absl::Status Expander::Expand(const syntax::Block& block, Evaluator& evaluator,
                              Scope& scope, Visitor visit) {
  for (const syntax::Statement& statement : block) {
    HEDDLE_RETURN_IF_ERROR(evaluator.Spend(statement.location));
    const auto& node = statement.node;
    if (const auto* declaration = std::get_if<syntax::Const>(&node)) {
      HEDDLE_RETURN_IF_ERROR(Const(*declaration, evaluator, scope));
    } else if (const auto* def = std::get_if<syntax::Def>(&node)) {
      HEDDLE_RETURN_IF_ERROR(evaluator.SpendOnText(
          statement.location,
          statement.location.end - statement.location.begin));
      HEDDLE_ASSIGN_OR_RETURN(const Binding* binding,
                              Def(*def, scope.now(), evaluator, scope));
      absl::flat_hash_map<const Binding*, bool> on_path;
      HEDDLE_RETURN_IF_ERROR(CheckNoRecursion(*binding, scope, on_path));
    } else if (const auto* repeat = std::get_if<syntax::Repeat>(&node)) {
      HEDDLE_RETURN_IF_ERROR(Repeat(*repeat, evaluator, scope, visit));
    } else {
      HEDDLE_RETURN_IF_ERROR(visit(statement, scope));
    }
  }
  return absl::OkStatus();
}

absl::Status Expander::Const(const syntax::Const& declaration,
                             Evaluator& evaluator, Scope& scope) {
  HEDDLE_ASSIGN_OR_RETURN(const Name name,
                          evaluator.Spell(declaration.name, scope));
  const std::optional<syntax::TypeSpec>& type = declaration.type;
  if (type && type->is_array) {
    if (defines_.contains(name.text)) {
      return ErrorAt(name.location,
                     absl::StrCat("`", name.text,
                                  "` is a table, and -D sets only numbers"));
    }
    HEDDLE_ASSIGN_OR_RETURN(
        Table table,
        MakeTable(name, *type, declaration.value, evaluator, scope));
    return scope.Define(name, std::move(table));
  }
  consts_.insert(name.text);
  Constant constant;
  HEDDLE_ASSIGN_OR_RETURN(
      constant.literal,
      evaluator.ToLiteral(declaration.value, scope, "a const"));
  HEDDLE_ASSIGN_OR_RETURN(constant.literal,
                          Override(name, constant.literal, evaluator));
  if (type) {
    const Scalar element = type->element;
    constant.type = element;
    HEDDLE_ASSIGN_OR_RETURN(
        constant.literal,
        ToConstant(evaluator.builder().context(),
                   {constant.literal, declaration.value.location}, element,
                   name.text));
  }
  return scope.Define(name, constant);
}

absl::StatusOr<Literal> Expander::Override(const Name& name,
                                           const Literal& written,
                                           Evaluator& evaluator) const {
  const auto define = defines_.find(name.text);
  if (define == defines_.end()) {
    return written;
  }
  const absl::StatusOr<Expression> parsed =
      ParseLoneExpression({"-D " + name.text, define->second});
  const absl::StatusOr<Literal> literal =
      parsed.ok() ? evaluator.ToLiteral(*parsed, Scope(), "a const")
                  : parsed.status();
  if (!literal.ok()) {
    return Diagnostic({}, absl::StrCat("-D ", name.text, "=", define->second,
                                       ": the value must be a number, `true` "
                                       "or `false`"))
        .status();
  }
  // `-D GAIN=1` must not turn `GAIN / 2` into an integer division.
  return written.is_float() && literal->is_integer()
             ? Literal::Float(literal->ToDouble())
             : *literal;
}

absl::Status Expander::Repeat(const syntax::Repeat& repeat,
                              Evaluator& evaluator, Scope& scope,
                              Visitor visit) {
  const syntax::IndexRange& range = repeat.range;
  HEDDLE_ASSIGN_OR_RETURN(const Name index,
                          evaluator.Spell(range.index, scope));
  Int128 bounds[] = {0, 0, 1};
  for (size_t i = 0; i < range.bounds.size(); ++i) {
    HEDDLE_ASSIGN_OR_RETURN(
        bounds[i],
        evaluator.ToInteger(range.bounds[i], scope, "the range of `repeat`"));
  }
  const auto [begin, end, step] = bounds;
  if (step <= 0) {
    return Diagnostic(range.bounds.back().location, "a step must be positive")
        .Help("`low..high reverse` counts down")
        .status();
  }
  const Int128 count = (end - begin + step - 1) / step;
  if (count > kMaxRepeatCount) {
    return Diagnostic(range.location,
                      absl::StrCat("this `repeat` would make ",
                                   Literal::Integer(count).ToString(),
                                   " copies; the limit is ", kMaxRepeatCount))
        .Help("a `for` is not copied")
        .status();
  }
  for (Int128 n = 0; n < count; ++n) {
    HEDDLE_RETURN_IF_ERROR(evaluator.Spend(range.location));
    const Literal value =
        Literal::Integer(begin + step * (range.reverse ? count - 1 - n : n));
    Scope brief(&scope);
    Scope& copy = repeat.holds_def ? scopes_.emplace_back(&scope) : brief;
    HEDDLE_RETURN_IF_ERROR(copy.Define(index, Constant{value}));
    copy.ForwardTo(&scope);
    if (const absl::Status status = Expand(repeat.body, evaluator, copy, visit);
        !status.ok()) {
      return WithNote(status, range.location,
                      absl::StrCat("in the copy where ", index.text, " = ",
                                   value.ToString()));
    }
  }
  return absl::OkStatus();
}

absl::Status Expander::CheckDefinesUsed() const {
  const std::vector<std::string> known(consts_.begin(), consts_.end());
  for (const auto& [name, text] : defines_) {
    if (!consts_.contains(name)) {
      return Diagnostic({},
                        absl::StrCat("-D ", name, "=", text,
                                     ": the file has no const `", name, "`"))
          .Suggest(name, known)
          .Help(known.empty() ? "it has no const numbers at all"
                              : "its consts are " + absl::StrJoin(known, " "))
          .status();
    }
  }
  return absl::OkStatus();
}

}  // namespace heddle::frontend

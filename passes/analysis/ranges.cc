#include "heddle/passes/analysis/ranges.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/log/absl_check.h"
#include "heddle/passes/analysis/index_inputs.h"

namespace heddle {
namespace {

ValueRange Hull(const ValueRange& a, const ValueRange& b) {
  return {std::min(a.min, b.min), std::max(a.max, b.max)};
}

// The node for a read or a call has its type's whole range. This finds what an
// expression ranges over when tables and funcs have their own ranges, by making
// it again in a scratch context, with variables in their place.
class ValueRanges {
 public:
  ValueRange Of(Expr e) { return Shadow(e).range(); }

  // Declares the values of a variable, a table or a func.
  void Set(Expr symbol, ValueRange range) { known_[symbol] = range; }
  void Alias(Expr symbol, Expr original) {
    if (const auto found = known_.find(original); found != known_.end()) {
      Set(symbol, found->second);
    }
  }

 private:
  Expr Shadow(Expr e) {
    if (const auto found = shadows_.find(e); found != shadows_.end()) {
      return found->second;
    }
    const bool is_access = e.op() == Op::kRead || e.op() == Op::kCall;
    Expr shadow;
    if (is_access || e.is_var() || e.op() == Op::kReduce ||
        !e.type().is_integer()) {
      const auto found = known_.find(is_access ? AccessSymbol(e) : e);
      shadow = scratch_.NewVar(
          "", e.type(),
          found != known_.end() ? found->second : ValueRange::Of(e.type()));
    } else {
      std::vector<Expr> operands;
      for (Expr operand : e.operands()) {
        operands.push_back(Shadow(operand));
      }
      shadow = scratch_.Make(e.op(), e.type(), operands, e.attribute());
    }
    shadows_.emplace(e, shadow);
    return shadow;
  }

  Context scratch_;
  ExprMap<ValueRange> known_;
  ExprMap<Expr> shadows_;
};

class Copier {
 public:
  Copier(const Kernel& source, Context& context, const ExprMap<Expr>& given)
      : source_(source), context_(context), vars_(given) {
    for (const auto& [original, copy] : given) {
      if (copy.type().is_value()) {
        values_.Set(original, copy.range());
        values_.Set(copy, copy.range());
      }
    }
  }

  void CopyInto(Kernel& kernel) {
    DeclareSymbols();
    for (const Parameter& parameter : source_.parameters) {
      kernel.parameters.push_back({Copy(parameter.symbol), parameter.location});
    }
    kernel.sizes = Copy(source_.sizes);
    kernel.arrays = source_.arrays;
    for (Array& array : kernel.arrays) {
      array.symbol = Copy(array.symbol);
      array.shape = Copy(array.shape);
      array.values = Copy(array.values);
    }
    for (const Assumption& assumption : source_.assumptions) {
      kernel.assumptions.push_back(
          {Copy(assumption.condition), assumption.location});
    }
    kernel.body = Copy(source_.body);
    // Consumers first, so that every call of a func has been seen.
    kernel.funcs.resize(source_.funcs.size());
    for (size_t f = source_.funcs.size(); f-- > 0;) {
      kernel.funcs[f] = Copy(source_.funcs[f], used_[f]);
    }
  }

 private:
  // The ranges of a func's arguments, or none if it has not been called.
  using Box = std::vector<std::optional<ValueRange>>;

  Expr Declare(Expr symbol) {
    Expr& copy = vars_[symbol];
    if (!copy) {
      copy = context_.NewVar(symbol.name(), symbol.type());
    }
    values_.Alias(copy, symbol);
    return copy;
  }

  void DeclareSymbols() {
    for (const Array& array : source_.arrays) {
      if (array.role == Array::Role::kTable) {
        ValueRange range;  // A masked load gives 0.
        for (Expr value : array.values) {
          range = Hull(range, value.range());
        }
        values_.Set(array.symbol, range);
      }
      Declare(array.symbol);
    }
    for (const Func& func : source_.funcs) {
      for (size_t i = 0; i < func.symbols.size(); ++i) {
        if (func.updates.empty() && func.values[i].type().is_integer()) {
          values_.Set(func.symbols[i], values_.Of(func.values[i]));
        }
        func_of_[Declare(func.symbols[i])] = used_.size();
      }
      used_.emplace_back(func.indices.size());
    }
  }

  ValueRange RangeOf(Expr copy) {
    return copy.Has(Expr::kTouchesMemory) ? values_.Of(copy) : copy.range();
  }

  Expr Bind(Expr var, ValueRange range) {
    const Expr copy = context_.NewVar(var.name(), var.type(), range);
    values_.Set(copy, copy.range());
    return vars_[var] = copy;
  }

  Range Copy(const Range& range) {
    Range copy = {.begin = Copy(range.begin),
                  .end = Copy(range.end),
                  .step = Copy(range.step),
                  .reverse = range.reverse};
    copy.index =
        Bind(range.index, {RangeOf(copy.begin).min, RangeOf(copy.end).max - 1});
    return copy;
  }

  Expr Copy(Expr e) {
    if (e.is_var()) {
      const auto found = vars_.find(e);
      ABSL_CHECK(found != vars_.end()) << e.name() << " is not bound";
      return found->second;
    }
    if (const auto found = memo_.find(e); found != memo_.end()) {
      return found->second;
    }
    const Expr copy = e.op() == Op::kReduce ? CopyReduction(e) : CopyNode(e);
    memo_.emplace(e, copy);
    return copy;
  }

  Expr CopyReduction(Expr e) {
    Reduction reduction = Reduction::Of(e);
    for (Range& range : reduction.ranges) {
      range = Copy(range);
    }
    reduction.where = Copy(reduction.where);
    reduction.body = Copy(reduction.body);
    return reduction.ToExpr();
  }

  Expr CopyNode(Expr e) {
    std::vector<Expr> operands;
    for (Expr operand : e.operands()) {
      operands.push_back(Copy(operand));
    }
    if (e.op() != Op::kRead && e.op() != Op::kCall) {
      return context_.Make(e.op(), e.type(), operands, e.attribute());
    }
    if (e.op() == Op::kCall) {
      Box& box = used_[func_of_.at(operands[0])];
      for (size_t d = 0; d < box.size(); ++d) {
        const ValueRange range = RangeOf(operands[d + 1]);
        box[d] = Hull(box[d].value_or(range), range);
      }
    }
    const int site = context_.NewSite(e.context().site(AccessSite(e)));
    return context_.Make(e.op(), e.type(), operands, site);
  }

  template <typename T>
  std::vector<T> Copy(const std::vector<T>& items) {
    std::vector<T> copies;
    copies.reserve(items.size());
    for (const T& item : items) {
      copies.push_back(Copy(item));
    }
    return copies;
  }

  kernel::Statement Copy(const kernel::Statement& statement) {
    memo_.clear();  // Statements share no sites and no reduction variables.
    if (const auto* assign = std::get_if<kernel::Assign>(&statement)) {
      kernel::Assign copy = *assign;
      copy.targets = Copy(assign->targets);
      copy.values = Copy(assign->values);
      return copy;
    }
    if (const auto* loop = std::get_if<kernel::For>(&statement)) {
      return kernel::For{Copy(loop->range), Copy(loop->body), loop->location};
    }
    if (const auto* branch = std::get_if<kernel::If>(&statement)) {
      return kernel::If{Copy(branch->condition), Copy(branch->then_body),
                        Copy(branch->else_body), branch->location};
    }
    if (const auto* let = std::get_if<kernel::Let>(&statement)) {
      const Expr value = Copy(let->value);
      return kernel::Let{Bind(let->var, RangeOf(value)), value, let->location};
    }
    return kernel::Temp{Copy(std::get<kernel::Temp>(statement).symbol)};
  }

  // Copying an update adds its own accesses to `box`, for the earlier ones.
  Func Copy(const Func& func, const Box& box) {
    auto bind = [&](const std::vector<Expr>& vars) {
      std::vector<Expr> copies(vars.size());
      for (size_t d = 0; d < vars.size(); ++d) {
        if (vars[d]) {
          copies[d] = Bind(vars[d], box[d].value_or(ValueRange()));
        }
      }
      return copies;
    };
    Func copy = {.label = func.label,
                 .symbols = Copy(func.symbols),
                 .updates = std::vector<Update>(func.updates.size()),
                 .location = func.location};
    for (size_t u = func.updates.size(); u-- > 0;) {
      copy.updates[u].pure = bind(func.updates[u].pure);
      copy.updates[u].body = Copy(func.updates[u].body);
    }
    memo_.clear();
    copy.indices = bind(func.indices);
    copy.values = Copy(func.values);
    return copy;
  }

  const Kernel& source_;
  Context& context_;
  ExprMap<Expr> vars_;
  ExprMap<Expr> memo_;
  ValueRanges values_;
  ExprMap<size_t> func_of_;
  std::vector<Box> used_;
};

}  // namespace

Kernel WithRanges(const Kernel& kernel, std::shared_ptr<Context> context,
                  const ExprMap<Expr>& given) {
  Kernel copy = {.context = std::move(context),
                 .name = kernel.name,
                 .location = kernel.location};
  Copier(kernel, *copy.context, given).CopyInto(copy);
  return copy;
}

Kernel WithRanges(const Kernel& kernel, const ExprMap<ValueRange>& narrower) {
  const auto context = std::make_shared<Context>();
  const std::vector<Expr> wide = WideScalars(kernel);
  ExprMap<Expr> given;
  auto give = [&](Expr var) {
    ValueRange range = var.range();
    if (narrower.contains(var)) {
      range = narrower.at(var);
    } else if (std::ranges::count(wide, var) > 0) {
      range = {std::max<Int128>(range.min, -kSizeLimit), kSizeLimit - 1};
    }
    given.try_emplace(var, context->NewVar(var.name(), var.type(), range));
  };
  std::ranges::for_each(kernel.sizes, give);
  std::ranges::for_each(kernel.parameters, give, &Parameter::symbol);
  std::ranges::for_each(kernel.arrays, give, &Array::symbol);
  return WithRanges(kernel, context, given);
}

std::vector<Expr> WideScalars(const Kernel& kernel) {
  const absl::flat_hash_set<Expr> inputs = IndexInputs(kernel);
  std::vector<Expr> wide;
  for (const Parameter& parameter : kernel.parameters) {
    const Type type = parameter.symbol.type();
    if (type.is_integer() && type.bits() == 64 &&
        inputs.contains(parameter.symbol)) {
      wide.push_back(parameter.symbol);
    }
  }
  return wide;
}

}  // namespace heddle

#include "heddle/ir/kernel_verifier.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/limits.h"
#include "heddle/ir/node_check.h"
#include "heddle/ir/post_order.h"

namespace heddle {
namespace {

// The frontend adds casts and the like to what it has held to the limit.
constexpr int kDeepestExpression = kMaxExpressionDepth + 64;
constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

using Role = Array::Role;
using Vars = std::vector<Expr>;

bool IsScalar(Type type) { return type.is_value() && !type.is_vector(); }

// Time counts the statements of the kernel's body, in written order.
struct FuncUse {
  std::vector<size_t> callees;
  std::vector<Expr> reads;
  // The last kernel-level let or temp that it uses, by its place in the body.
  int64_t needs = -1;
  int64_t first_time = kNever;  // Before the top-level statement.
  int64_t last_time = 0;
};

class KernelVerifier {
 public:
  explicit KernelVerifier(const Kernel& kernel)
      : kernel_(kernel), at_(&kernel.location), uses_(kernel.funcs.size()) {}

  absl::Status Run() {
    Require(kernel_.context != nullptr, "there is no context");
    // Each step relies on those before it.
    for (const auto step :
         {&KernelVerifier::CheckSignature, &KernelVerifier::CheckShapes,
          &KernelVerifier::CheckFuncs, &KernelVerifier::CheckBody,
          &KernelVerifier::CheckLifetimes}) {
      if (status_.ok()) {
        at_ = &kernel_.location;
        (this->*step)();
      }
    }
    return status_;
  }

 private:
  // An array, or one func of a tuple.
  struct Symbol {
    Type element = Scalar::kBool;
    size_t rank = 0;
    const Array* array = nullptr;
    size_t func = 0;
  };

  // Keeps the first fault. Returns whether there is none.
  bool Require(bool holds, std::string_view complaint, Expr var = {}) {
    if (!holds && status_.ok()) {
      status_ = ErrorAt(
          *at_, absl::StrCat("malformed kernel `", kernel_.name, "`: ",
                             var && var.is_var() ? "`" + var.name() + "` " : "",
                             complaint));
    }
    return status_.ok();
  }

  bool IsOwn(Expr e) const {
    return e && &e.context() == kernel_.context.get();
  }

  // Notes the one place that binds `var`: a reduction, or else a declaration.
  bool Introduce(Expr var, Type type, Expr reduction = {}) {
    if (!Require(IsOwn(var) && var.is_var(), "only a variable can be bound") ||
        !Require(var.type() == type, "is bound with the wrong type", var)) {
      return false;
    }
    // Lowering writes names into the messages of asserts.
    Require(var.name().find("{}") == std::string::npos,
            "has a name that would read as a hole in a message", var);
    const auto [binder, is_new] = binders_.try_emplace(var, reduction);
    return Require(is_new || (reduction && binder->second == reduction),
                   "is bound in two places", var);
  }

  // Only a size has a range, since no one would keep the others in theirs.
  bool IntroduceValue(Expr var, Type type, Expr reduction = {}) {
    return Introduce(var, type, reduction) &&
           Require(IsScalar(type) && var.range().Contains(ValueRange::Of(type)),
                   "must be a scalar with its type's whole range", var);
  }

  void Enter(Expr var) {
    scope_.insert(var);
    entered_.push_back(var);
  }

  void LeaveTo(size_t size) {
    for (; entered_.size() > size; entered_.pop_back()) {
      scope_.erase(entered_.back());
    }
  }

  // The signature.

  void CheckSignature() {
    Vars declared;  // The arrays that are parameters.
    bool has_result = false;
    for (const Array& array : kernel_.arrays) {
      at_ = &array.location;
      if (!Introduce(array.symbol, Scalar::kBuffer)) {
        return;
      }
      Require(IsScalar(array.element) && array.shape.size() <= kMaxRank,
              "has no valid element type and rank", array.symbol);
      symbols_[array.symbol] = {array.element, array.shape.size(), &array};
      has_result |= array.role == Role::kOutput || array.role == Role::kInout;
      if (array.role != Role::kTemp) {
        Enter(array.symbol);
      }
      if (array.role != Role::kTemp && array.role != Role::kTable) {
        declared.push_back(array.symbol);
      }
    }
    Vars listed;
    bool in_outputs = false;
    for (const auto& [symbol, location] : kernel_.parameters) {
      at_ = &location;
      const auto found = symbols_.find(symbol);
      const bool is_output =
          found != symbols_.end() && found->second.array->role == Role::kOutput;
      Require(is_output || !in_outputs, "is an input after an output", symbol);
      in_outputs = is_output;
      if (found != symbols_.end()) {
        listed.push_back(symbol);
      } else if (IntroduceValue(symbol, symbol ? symbol.type() : kIndexType)) {
        Enter(symbol);
      }
    }
    at_ = &kernel_.location;
    Require(listed == declared,
            "its inputs and outputs are not those of its parameters, in order");
    Require(has_result, "it has no result");
  }

  void CheckShapes() {
    absl::flat_hash_set<Expr> extents;
    for (const Array& array : kernel_.arrays) {
      if (array.role == Role::kInput || array.role == Role::kInout) {
        extents.insert(array.shape.begin(), array.shape.end());
      }
    }
    for (const Expr size : kernel_.sizes) {
      if (Introduce(size, kIndexType)) {
        Require(size.range().min == 0 && size.range().max == kSizeLimit - 1,
                "lacks the range of a size", size);
        Require(extents.contains(size), "stands alone in no input's shape",
                size);
        Enter(size);
      }
    }
    for (const Array& array : kernel_.arrays) {
      at_ = &array.location;
      CheckShape(array);
    }
    for (const auto& [condition, location] : kernel_.assumptions) {
      at_ = &location;
      CheckOfParameters(condition, Scalar::kBool);
    }
  }

  bool CheckOfParameters(Expr e, Type type) {
    return Require(!e || !e.Has(Expr::kTouchesMemory | Expr::kHasReduce),
                   "a shape or an assumption has an element or a reduction") &&
           Check(e, type);
  }

  void CheckShape(const Array& array) {
    const bool is_table = array.role == Role::kTable;
    Int128 count = is_table ? 1 : 0;
    for (const Expr extent : array.shape) {
      if (!CheckOfParameters(extent, kIndexType) ||
          !Require(extent.is_const()
                       ? ValueRange{0, kSizeLimit - 1}.Contains(extent.range())
                       : !is_table,
                   "has an extent that is no valid size", array.symbol)) {
        return;
      }
      Require(
          std::ranges::none_of(
              open_, [](auto& node) { return node.first.type().is_float(); }),
          "has an extent with floats in it", array.symbol);
      count = std::min<Int128>(count * extent.range().min, kSizeLimit);
    }
    Require(count == std::ssize(array.values) &&
                std::ranges::all_of(array.values,
                                    [&](Expr value) {
                                      return IsOwn(value) && value.is_const() &&
                                             value.type() == array.element;
                                    }),
            is_table ? "needs a constant of its type for each element"
                     : "has values, but is no table",
            array.symbol);
  }

  // Expressions.

  bool Check(Expr root, Type type) {
    if (!Require(IsOwn(root),
                 "an expression is missing or of another context") ||
        !Require(root.depth() <= kDeepestExpression,
                 "an expression is deeper than the limit") ||
        !Require(
            root.type() == type && IsScalar(type) && root.op() != Op::kRange,
            "an expression has the wrong type for its place")) {
      return false;
    }
    open_.clear();
    ComputeBottomUp(root, open_, [this](Expr e) {
      return status_.ok() ? Visit(e) : Vars();
    });
    const Vars& open = open_.at(root);
    return open.empty() ? status_.ok()
                        : Require(false, "is not in scope", open[0]);
  }

  // Returns the variables in `e` that are left for a reduction to bind.
  Vars Visit(Expr e) {
    const absl::Status form =
        CheckNode(e.op(), e.type(), e.operands(), e.attribute());
    if (!Require(form.ok(), form.message()) ||
        !Require(e.op() < Op::kLoad && !e.type().is_vector(),
                 "vectors and loads belong in the loop IR")) {
      return {};
    }
    if (e.is_var()) {
      if (const auto place = places_.find(e); place != places_.end()) {
        uses_[func_].needs = std::max(uses_[func_].needs, place->second);
        return {};
      }
      return scope_.contains(e) ? Vars() : Vars{e};
    }
    if (e.op() == Op::kRead || e.op() == Op::kCall) {
      CheckAccess(e);
    }
    Vars open;
    const bool reduces = e.op() == Op::kReduce;
    Merge(e.operands().first(reduces ? 2 : e.operands().size()), open);
    if (reduces) {
      absl::flat_hash_set<Expr> indices;
      for (const Expr range : std::views::reverse(e.operands().subspan(2))) {
        const Expr index = range.operand(0);
        IntroduceValue(index, kIndexType, e);
        Require(indices.insert(index).second, "is bound in two places", index);
        std::erase(open, index);
        Merge(range.operands().subspan(1), open);
      }
    }
    return open;
  }

  void Merge(std::span<const Expr> operands, Vars& open) const {
    for (const Expr operand : operands) {
      if (const Vars& more = open_.at(operand); !more.empty()) {
        Vars both;
        std::ranges::set_union(open, more, std::back_inserter(both), ById());
        open = std::move(both);
      }
    }
  }

  void CheckAccess(Expr access) {
    const Expr var = AccessSymbol(access);
    const auto found = symbols_.find(var);
    const bool is_read = access.op() == Op::kRead;
    if (!Require(found != symbols_.end() &&
                     is_read == (found->second.array != nullptr),
                 is_read ? "is no array" : "is no earlier func", var)) {
      return;
    }
    const Symbol& symbol = found->second;
    const std::span<const Expr> indices = AccessIndices(access);
    if (!Require(
            access.type() == symbol.element && indices.size() == symbol.rank,
            "is accessed with another type or rank", var) ||
        !Require(AccessSite(access) < kernel_.context->site_count(),
                 "is accessed at no site", var)) {
      return;
    }
    if (!InFunc()) {
      if (!is_read) {
        calls_.push_back(symbol.func);
      }
    } else if (is_read) {
      uses_[func_].reads.push_back(var);
    } else if (symbol.func != func_) {
      uses_[func_].callees.push_back(symbol.func);
      uses_[func_].needs =
          std::max(uses_[func_].needs, uses_[symbol.func].needs);
    } else {
      for (size_t d = 0; d < indices.size(); ++d) {
        Require(!update_->pure[d] || indices[d] == update_->pure[d],
                "is accessed with a pure dimension out of its place", var);
      }
    }
  }

  // Funcs.

  bool InFunc() const { return func_ < kernel_.funcs.size(); }

  void CheckFuncs() {
    for (int64_t i = 0; i < std::ssize(kernel_.body); ++i) {
      if (const auto* let = std::get_if<kernel::Let>(&kernel_.body[i])) {
        places_[let->var] = i;
      } else if (const auto* temp =
                     std::get_if<kernel::Temp>(&kernel_.body[i])) {
        places_[temp->symbol] = i;
      }
    }
    for (func_ = 0; InFunc() && status_.ok(); ++func_) {
      const Func& func = kernel_.funcs[func_];
      at_ = &func.location;
      CheckDefinition(func);
      for (const Update& update : func.updates) {
        at_ = &func.location;
        CheckUpdate(update, func.indices.size());
      }
    }
    places_.clear();
  }

  void CheckDefinition(const Func& func) {
    if (!Require(!func.symbols.empty() &&
                     func.symbols.size() == func.values.size() &&
                     func.indices.size() <= kMaxRank,
                 "a func has no valid symbols, values and rank")) {
      return;
    }
    const size_t outer = entered_.size();
    for (const Expr index : func.indices) {
      IntroduceValue(index, kIndexType);
      Enter(index);
    }
    for (const Expr value : func.values) {
      Check(value, value ? value.type() : kIndexType);
    }
    LeaveTo(outer);
    for (size_t i = 0; i < func.symbols.size(); ++i) {
      if (Introduce(func.symbols[i], Scalar::kBuffer)) {
        symbols_[func.symbols[i]] = {func.values[i].type(), func.indices.size(),
                                     nullptr, func_};
        Enter(func.symbols[i]);
      }
    }
  }

  void CheckUpdate(const Update& update, size_t rank) {
    if (!Require(update.pure.size() == rank,
                 "an update differs in rank from its func")) {
      return;
    }
    for (const Expr var : update.pure) {
      if (var) {
        IntroduceValue(var, kIndexType);
      }
    }
    update_ = &update;
    const int64_t before = assignments_;
    Check(update.body);
    Require(assignments_ > before, "an update assigns nothing");
  }

  // The body, and the bodies of updates.

  void CheckBody() {
    Check(kernel_.body);
    for (const Array& array : kernel_.arrays) {
      at_ = &array.location;
      Require(array.role != Role::kTemp || started_.contains(array.symbol),
              "is a temp that no statement starts", array.symbol);
    }
  }

  void Check(const kernel::Body& body) {
    const size_t outer = entered_.size();
    for (size_t i = 0; i < body.size(); ++i) {
      if (!Require(depth_ <= kMaxBlockDepth,
                   "blocks are nested deeper than the limit")) {
        break;
      }
      if (depth_ == 0) {
        place_ = static_cast<int64_t>(i);
        place_time_ = time_;
      }
      ++time_;
      ++depth_;
      std::visit([this](const auto& s) { Check(s); }, body[i]);
      --depth_;
      NoteCalls();
    }
    LeaveTo(outer);
  }

  // A use inside a loop lasts until the outermost loop ends.
  void NoteCalls() {
    if (loops_ > 0) {
      return;
    }
    for (const size_t f : std::exchange(calls_, {})) {
      FuncUse& use = uses_[f];
      Require(use.needs < place_, "is used before a let or temp that it needs",
              kernel_.funcs[f].symbols[0]);
      use.first_time = std::min(use.first_time, place_time_);
      use.last_time = time_;
    }
  }

  void Check(const kernel::Assign& assign) {
    at_ = &assign.location;
    ++assignments_;
    const Vars& targets = assign.targets;
    const size_t count = InFunc() ? kernel_.funcs[func_].symbols.size() : 1;
    if (!Require(targets.size() == count && assign.values.size() == count,
                 "an assignment has the wrong number of targets or values")) {
      return;
    }
    // The loops and conditions of an update do not see its pure dimensions.
    const size_t outer = entered_.size();
    if (InFunc()) {
      std::ranges::for_each(update_->pure, [this](Expr var) { Enter(var); });
    }
    for (size_t i = 0; i < count; ++i) {
      if (Require(targets[i] &&
                      targets[i].op() == (InFunc() ? Op::kCall : Op::kRead),
                  "an assignment's target is no element that it may write") &&
          Check(targets[i], targets[i].type()) &&
          Check(assign.values[i], targets[i].type())) {
        CheckTarget(assign, i);
      }
    }
    LeaveTo(outer);
  }

  void CheckTarget(const kernel::Assign& assign, size_t i) {
    const Expr target = assign.targets[i];
    const Expr symbol = AccessSymbol(target);
    if (InFunc()) {
      Require(symbol == kernel_.funcs[func_].symbols[i] &&
                  std::ranges::equal(AccessIndices(target),
                                     AccessIndices(assign.targets[0])),
              "is not the point of the func that this updates", symbol);
    } else {
      const Role role = symbols_.at(symbol).array->role;
      Require(role != Role::kInput && role != Role::kTable, "is read-only",
              symbol);
      writes_[symbol].push_back(time_);
    }
    if (assign.combine) {
      const Op op = *assign.combine;
      Require(Op::kAdd <= op && op <= Op::kMax && op != Op::kMod &&
                  assign.targets.size() == 1 && !target.type().is_bool(),
              "cannot be combined in that way", symbol);
    }
  }

  void Check(const kernel::For& loop) {
    at_ = &loop.location;
    const Range& range = loop.range;
    for (const Expr e : {range.begin, range.end, range.step}) {
      Check(e, kIndexType);
    }
    const size_t outer = entered_.size();
    IntroduceValue(range.index, kIndexType);
    Enter(range.index);
    ++loops_;
    Check(loop.body);
    --loops_;
    LeaveTo(outer);
  }

  void Check(const kernel::If& branch) {
    at_ = &branch.location;
    Check(branch.condition, Scalar::kBool);
    NoteCalls();
    Check(branch.then_body);
    Check(branch.else_body);
  }

  void Check(const kernel::Let& let) {
    at_ = &let.location;
    if (Check(let.value, let.value ? let.value.type() : kIndexType) &&
        IntroduceValue(let.var, let.value.type())) {
      Enter(let.var);
    }
  }

  void Check(const kernel::Temp& temp) {
    const auto found = symbols_.find(temp.symbol);
    const Array* array =
        found == symbols_.end() ? nullptr : found->second.array;
    Require(array != nullptr && array->role == Role::kTemp && !InFunc() &&
                started_.insert(temp.symbol).second,
            "cannot be started as a temp here", temp.symbol);
    Enter(temp.symbol);
  }

  // A kernel does not say where a func was defined, so the latest place will
  // do.
  void CheckLifetimes() {
    for (size_t f = uses_.size(); f-- > 0;) {
      const FuncUse& use = uses_[f];
      for (const size_t callee : use.callees) {
        FuncUse& inner = uses_[callee];
        inner.first_time = std::min(inner.first_time, use.first_time);
        inner.last_time = std::max(inner.last_time, use.last_time);
      }
      at_ = &kernel_.funcs[f].location;
      for (const Expr array : use.reads) {
        const std::vector<int64_t>& writes = writes_[array];
        const auto next = std::ranges::upper_bound(writes, use.first_time);
        Require(next == writes.end() || *next > use.last_time,
                "is written while a func that reads it is in use", array);
      }
    }
  }

  const Kernel& kernel_;
  const Location* at_;
  absl::Status status_;

  absl::flat_hash_map<Expr, Symbol> symbols_;
  absl::flat_hash_map<Expr, Expr> binders_;
  absl::flat_hash_set<Expr> started_;  // Temps.
  absl::flat_hash_set<Expr> scope_;
  Vars entered_;
  absl::flat_hash_map<Expr, Vars> open_;  // Visit's results, for one root.

  size_t func_ = 0;  // The one being checked; past the last, the body is.
  const Update* update_ = nullptr;
  // While funcs are checked: where the kernel-level lets and temps stand.
  absl::flat_hash_map<Expr, int64_t> places_;
  std::vector<FuncUse> uses_;

  size_t depth_ = 0;
  int loops_ = 0;
  int64_t assignments_ = 0;
  int64_t time_ = 0;
  int64_t place_ = 0;  // Of the current top-level statement.
  int64_t place_time_ = 0;
  std::vector<size_t> calls_;  // Those that NoteCalls has yet to see.
  absl::flat_hash_map<Expr, std::vector<int64_t>> writes_;
};

}  // namespace

absl::Status Verify(const Kernel& kernel) {
  return KernelVerifier(kernel).Run();
}

}  // namespace heddle

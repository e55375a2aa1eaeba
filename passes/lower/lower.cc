#include "heddle/passes/lower/lower.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/dead_fills.h"
#include "heddle/passes/analysis/ranges.h"
#include "heddle/passes/analysis/safety.h"
#include "heddle/passes/autoschedule/autoschedule.h"
#include "heddle/passes/lower/grid_loops.h"
#include "heddle/passes/lower/limits.h"
#include "heddle/passes/lower/nests.h"
#include "heddle/passes/lower/regions.h"
#include "heddle/passes/lower/untested.h"
#include "heddle/passes/schedule/apply.h"
#include "heddle/passes/schedule/func_graph.h"
#include "heddle/passes/schedule/names.h"
#include "heddle/passes/schedule/placement.h"

namespace heddle {
namespace {

// After this many funcs have turned out to have no bound, those upstream of the
// next are inlined with it, so that a long chain does not take a try for each.
constexpr size_t kMaxSingleRetries = 8;

// Each compiles the kernel once more.
constexpr int kMaxSpecializations = 256;

// Counts them on from `count`.
absl::Status CheckSpecializations(std::span<const Directive> directives,
                                  int& count) {
  for (const Directive& directive : directives) {
    if (directive.kind == DirectiveKind::kSpecialize &&
        ++count > kMaxSpecializations) {
      return ErrorAt(directive.location,
                     absl::StrCat("the schedule passes the limit of ",
                                  kMaxSpecializations, " `specialize` blocks"));
    }
    HEDDLE_RETURN_IF_ERROR(CheckSpecializations(directive.body, count));
  }
  return absl::OkStatus();
}

// One kernel, with given ranges for its parameters, under one schedule.
class KernelLowering {
 public:
  KernelLowering(const Kernel& kernel, const Schedule& schedule, bool for_grid,
                 Function& function)
      : kernel_(kernel),
        schedule_(schedule),
        for_grid_(for_grid),
        function_(function) {}

  absl::StatusOr<Block> Run(bool strict, bool tests_dependences) {
    HEDDLE_ASSIGN_OR_RETURN(const Safety safety, SettleSafety(kernel_));
    dead_fills_ = DeadFills(kernel_);
    sched::Subject subject = sched::SubjectOf(kernel_, safety.checked, strict);
    subject.tests_dependences = tests_dependences;
    HEDDLE_ASSIGN_OR_RETURN(Block body,
                            Specialize(subject, schedule_.directives));
    body.insert(body.begin(), safety.conditions.begin(),
                safety.conditions.end());
    return body;
  }

 private:
  // What comes before a `specialize` serves both sides of it. Its block serves
  // where its condition holds, and what follows serves elsewhere.
  absl::StatusOr<Block> Specialize(const sched::Subject& subject,
                                   std::vector<Directive> directives) {
    const auto found = std::ranges::find(directives, DirectiveKind::kSpecialize,
                                         &Directive::kind);
    if (found == directives.end()) {
      return ApplyForTarget(subject, std::move(directives));
    }
    const Directive& special = *found;
    HEDDLE_ASSIGN_OR_RETURN(const Expr condition,
                            sched::Evaluate(kernel_, special.arguments[0]));
    if (!condition.type().is_bool()) {
      return ErrorAt(special.arguments[0].location,
                     "expected a condition, not a number");
    }
    if (!special.stage.text.empty()) {
      HEDDLE_ASSIGN_OR_RETURN(
          const auto tree,
          sched::ApplyDirectives(subject, {directives.begin(), found}));
      HEDDLE_RETURN_IF_ERROR(sched::FindStages(*tree, special.stage).status());
    }
    std::vector<Directive> inside(directives.begin(), found);
    inside.insert(inside.end(), special.body.begin(), special.body.end());
    directives.erase(found);

    If branch = {condition};
    sched::Subject narrowed = subject;
    narrowed.facts.push_back(condition);
    HEDDLE_ASSIGN_OR_RETURN(branch.then_body,
                            Specialize(narrowed, std::move(inside)));
    narrowed.facts.back() = Not(condition);
    HEDDLE_ASSIGN_OR_RETURN(branch.else_body,
                            Specialize(narrowed, std::move(directives)));
    return Block{std::move(branch)};
  }

  // On a grid, two threads would race to store what a shifted tail repeats. So
  // once the schedule is found legal as written, its tails are guarded.
  absl::StatusOr<Block> ApplyForTarget(const sched::Subject& subject,
                                       std::vector<Directive> directives) {
    HEDDLE_ASSIGN_OR_RETURN(Block body, Apply(subject, directives));
    if (!for_grid_ ||
        std::ranges::count(directives, Tail::kShift, &Directive::tail) == 0) {
      return body;
    }
    for (Directive& directive : directives) {
      directive.tail =
          directive.tail == Tail::kShift ? Tail::kGuard : directive.tail;
    }
    return Apply(subject, directives).value_or(std::move(body));
  }

  absl::StatusOr<Block> Apply(const sched::Subject& subject,
                              std::span<const Directive> directives) {
    sched::PlacementOptions options = {.stores_all = schedule_.stores_all,
                                       .location = schedule_.location};
    while (true) {
      HEDDLE_ASSIGN_OR_RETURN(const auto tree,
                              sched::ApplyDirectives(subject, directives));
      if (for_grid_) {
        lower::PrepareForGrid(*tree);
      }
      HEDDLE_ASSIGN_OR_RETURN(const sched::Placement placement,
                              sched::PlaceFuncs(*tree, options));
      lower::Regions regions(*tree, placement);
      const absl::Status solved = regions.Solve();
      const sched::Producer* unbounded = regions.unbounded();
      if (unbounded == nullptr) {
        HEDDLE_RETURN_IF_ERROR(solved);
        function_.strict = function_.strict || regions.needs_exact_floats();
        return lower::LowerNests(regions, placement, dead_fills_);
      }
      options.unbounded.insert(unbounded->id);
      if (options.unbounded.size() > kMaxSingleRetries) {
        for (const sched::Producer* input :
             sched::FuncGraph(*tree).Upstream(unbounded->Stages())) {
          options.unbounded.insert(input->id);
        }
      }
    }
  }

  const Kernel& kernel_;
  const Schedule& schedule_;
  bool for_grid_;
  Function& function_;
  std::vector<Expr> dead_fills_;
};

Buffer BufferOf(const Array& array) {
  Buffer buffer = {array.symbol, array.element};
  for (Expr extent : array.shape) {
    buffer.dimensions.push_back(
        {.min = extent.context().Index(0), .extent = extent});
  }
  return buffer;
}

// Gives `function` the parameters, sizes and tables of `kernel`, which is in
// its context.
void Declare(const Kernel& kernel, Function& function) {
  Context& context = *function.context;
  function.sizes = kernel.sizes;
  ExprMap<const Array*> arrays;
  for (const Array& array : kernel.arrays) {
    arrays[array.symbol] = &array;
    if (array.role == Array::Role::kTable) {
      Buffer buffer = BufferOf(array);
      int64_t stride = 1;
      for (auto d = buffer.dimensions.rbegin(); d != buffer.dimensions.rend();
           ++d) {
        d->modes = {{d->extent, context.Index(stride)}};
        stride *= d->extent.int_value();
      }
      function.constants.push_back({std::move(buffer), array.values});
    }
  }
  for (const Parameter& parameter : kernel.parameters) {
    if (!parameter.is_array()) {
      function.parameters.push_back(parameter.symbol);
      continue;
    }
    const Array& array = *arrays.at(parameter.symbol);
    using enum BufferBinding::Access;
    const bool input = array.role == Array::Role::kInput;
    function.parameters.push_back(
        context.NewVar(array.symbol.name(), Scalar::kHandle));
    function.buffer_map.push_back({function.parameters.back(), BufferOf(array),
                                   static_cast<int>(array.shape.size()),
                                   array.role == Array::Role::kOutput
                                       ? kWrite
                                       : (input ? kRead : kReadWrite),
                                   parameter.location});
  }
}

absl::StatusOr<Function> LowerVariants(const Kernel& kernel,
                                       const Schedule& schedule,
                                       const LowerOptions& options,
                                       bool tests_dependences) {
  Function function = {.context = std::make_shared<Context>(),
                       .name = kernel.name,
                       .strict = options.strict};
  Context& context = *function.context;
  ExprMap<Expr> given;
  auto give = [&](Expr var) {
    given.try_emplace(var, context.NewVar(var.name(), var.type(), var.range()));
  };
  std::ranges::for_each(kernel.sizes, give);
  std::ranges::for_each(kernel.parameters, give, &Parameter::symbol);
  std::ranges::for_each(kernel.arrays, give, &Array::symbol);
  const Kernel general = WithRanges(kernel, function.context, given);
  Declare(general, function);
  auto build = [&](const Kernel& variant, const Schedule& how) {
    return KernelLowering(variant, how, options.for_grid, function)
        .Run(options.strict, tests_dependences);
  };
  const std::vector<lower::Limit> limits = lower::ChooseLimits(kernel, general);
  if (limits.empty()) {
    HEDDLE_ASSIGN_OR_RETURN(function.body, build(general, schedule));
    return function;
  }

  If variants = {context.Bool(true)};
  Assert too_large = {.condition = context.Bool(false),
                      .location = kernel.location};
  for (const lower::Limit& limit : limits) {
    const Expr value = given.at(limit.var);
    const ValueRange range = limit.range();
    variants.condition =
        And(variants.condition, Le(static_cast<int64_t>(range.min), value));
    variants.condition =
        And(variants.condition, Le(value, static_cast<int64_t>(range.max)));
    given[limit.var] = context.NewVar(value.name(), value.type(), range);
    variants.then_body.emplace_back(Let{given[limit.var], value});
    absl::StrAppend(
        &too_large.message,
        too_large.message.empty() ? "the indices of a func would overflow: "
                                  : ", and ",
        "`", value.name(), "` must be below ", limit.below, " in magnitude");
  }
  HEDDLE_ASSIGN_OR_RETURN(
      Block small,
      build(WithRanges(kernel, function.context, given), schedule));
  std::ranges::move(small, std::back_inserter(variants.then_body));
  // A schedule is worth a second compilation only if ordinary calls may need
  // it.
  absl::StatusOr<Block> large = absl::UnknownError("");
  if (std::ranges::min(limits, {}, &lower::Limit::below).below <
      lower::kRoomyLimit) {
    large = build(general, schedule);
  }
  if (!large.ok()) {
    large = build(general, Schedule::Naive(kernel.name));
  }
  variants.else_body = std::move(large).value_or(Block{too_large});
  function.body = {std::move(variants)};
  return function;
}

// Takes the most ambitious proposal that lowers, and leaves it in `schedule`.
absl::StatusOr<Function> LowerProposals(const Kernel& kernel,
                                        Schedule& schedule,
                                        const LowerOptions& options) {
  using enum autoschedule::Ambition;
  const Schedule open = schedule;
  autoschedule::Options automatic = options.automatic;
  automatic.machine.has_grid = options.for_grid;
  ExprMap<ValueRange> ranges;
  for (const lower::Limit& limit :
       lower::ChooseLimits(kernel, WithRanges(kernel))) {
    ranges[limit.var] = limit.range();
  }
  const Kernel scheduled = WithRanges(kernel, ranges);
  absl::StatusOr<Function> function;
  for (const auto ambition : {kFull, kCautious, kPlain, kNone}) {
    HEDDLE_ASSIGN_OR_RETURN(schedule,
                            autoschedule::Propose(scheduled, open, automatic,
                                                  options.strict, ambition));
    function = LowerVariants(kernel, schedule, options, true);
    if (!absl::IsInvalidArgument(function.status())) {
      return function;
    }
  }
  if (!schedule.directives.empty()) {
    return function;
  }
  schedule = Schedule::Naive(kernel.name);
  return LowerVariants(kernel, schedule, options, true);
}

// Leaves in `schedule` the one that it applies.
absl::StatusOr<Function> CompleteAndLower(const Kernel& kernel,
                                          Schedule& schedule,
                                          const LowerOptions& options) {
  int specializations = 0;
  HEDDLE_RETURN_IF_ERROR(
      CheckSpecializations(schedule.directives, specializations));
  return autoschedule::HasAuto(schedule)
             ? LowerProposals(kernel, schedule, options)
             : LowerVariants(kernel, schedule, options, true);
}

}  // namespace

absl::StatusOr<Function> Lower(const Kernel& kernel, const Schedule& schedule,
                               const LowerOptions& options) {
  Schedule chosen = schedule;
  return CompleteAndLower(kernel, chosen, options);
}

absl::StatusOr<Schedule> CompleteSchedule(const Kernel& kernel,
                                          const Schedule& schedule,
                                          const LowerOptions& options) {
  Schedule chosen = schedule;
  if (autoschedule::HasAuto(schedule)) {
    HEDDLE_RETURN_IF_ERROR(CompleteAndLower(kernel, chosen, options).status());
  }
  return chosen;
}

absl::StatusOr<Function> LowerWithoutDependenceTest(
    const Kernel& kernel, const Schedule& schedule,
    const LowerOptions& options) {
  return LowerVariants(kernel, schedule, options, false);
}

}  // namespace heddle

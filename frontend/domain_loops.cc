#include "heddle/frontend/domain_loops.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/frontend/limits.h"
#include "heddle/frontend/value.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"

namespace heddle::frontend {
namespace {

// The i64 that `binding` gives a set's parameter, or no expression.
Expr ParameterValue(Context& context, const Binding* binding) {
  if (binding == nullptr) {
    return {};
  }
  Value value(Literal::Bool(false), {});
  if (const auto* constant = std::get_if<Constant>(&binding->target)) {
    value = Value(constant->literal, {});
  } else if (const auto* var = std::get_if<Expr>(&binding->target)) {
    value = Value(*var, {});
  } else if (const auto* index = std::get_if<DomainIndex>(&binding->target)) {
    return index->variable();
  }
  return ToIndex(context, value, "a parameter").value_or(Expr());
}

}  // namespace

absl::Status DomainLoops::Declare(const Name& set, Scope& scope) {
  std::string unknown;
  absl::StatusOr<Domain> parsed =
      Domain::Parse(context_, set.text, [&](std::string_view name) {
        const Expr value =
            ParameterValue(context_, scope.Find(name, NameUse::kValue));
        if (!value) {
          unknown = name;
        }
        return value;
      });
  if (!parsed.ok()) {
    Diagnostic error(set.location, parsed.status().message());
    if (const Binding* other = scope.Find(unknown, NameUse::kValue)) {
      error.Note(other->name.location,
                 absl::StrCat("`", unknown, "` has no integer value here"));
    } else if (!unknown.empty()) {
      error.Suggest(unknown, scope.Names(NameUse::kValue));
    }
    return error.status();
  }
  HEDDLE_RETURN_IF_ERROR(Spend(parsed->work(), set.location));
  const size_t rank = parsed->names().size();
  if (rank > kMaxRank) {
    return ErrorAt(set.location,
                   absl::StrCat("more indices than the limit of ", kMaxRank));
  }
  const auto domain = std::make_shared<DomainState>(DomainState{
      *std::move(parsed), set.location, scope.now(), std::vector<Expr>(rank)});
  for (size_t position = 0; position < rank; ++position) {
    const DomainIndex index = {domain, position};
    HEDDLE_RETURN_IF_ERROR(scope.Define({index.name(), set.location}, index));
  }
  any_declared_ = true;
  return absl::OkStatus();
}

absl::StatusOr<Expr> DomainLoops::Variable(const DomainIndex& index,
                                           const Location& location) {
  if (index.variable()) {
    return index.variable();
  }
  if (probed_ != nullptr) {
    if (std::ranges::count(*probed_, index) == 0) {
      probed_->push_back(index);
    }
    return context_.NewVar(index.name(), kIndexType);
  }
  return Diagnostic(location,
                    absl::StrCat("`", index.name(),
                                 "` is an index of a domain, and no loop over "
                                 "it is open here"))
      .Note(index.domain->location, "the domain is declared here")
      .Help(absl::StrCat("open one with `for ", index.name(), " { ... }`"))
      .status();
}

absl::StatusOr<std::vector<DomainIndex>> DomainLoops::Probe(
    absl::FunctionRef<absl::Status()> evaluate) {
  std::vector<DomainIndex> used;
  if (!any_declared_) {
    return used;
  }
  const size_t outside = depth();
  probed_ = &used;
  const absl::Status status = evaluate();
  probed_ = nullptr;
  Close(outside);
  HEDDLE_RETURN_IF_ERROR(status);
  std::ranges::stable_sort(used, {}, [](const DomainIndex& index) {
    return std::pair(index.domain->time, index.position);
  });
  return used;
}

absl::Status DomainLoops::BeginUsed(
    KernelBuilder& builder, const Location& location,
    absl::FunctionRef<absl::Status()> evaluate) {
  HEDDLE_ASSIGN_OR_RETURN(const std::vector<DomainIndex> used, Probe(evaluate));
  HEDDLE_ASSIGN_OR_RETURN(const Domain::Loops loops, Open(used, location));
  return builder.BeginLoops(loops.ranges, loops.where, location);
}

absl::Status DomainLoops::OpenInHead(const DomainIndex* index, const Name& name,
                                     bool reverse, Domain::Loops& head) {
  if (index == nullptr) {
    return Diagnostic(name.location,
                      absl::StrCat("`", name.text, "` has no range"))
        .Help(absl::StrCat("write `", name.text,
                           " in low..high`, or declare it in a `domain`"))
        .status();
  }
  HEDDLE_ASSIGN_OR_RETURN(const Domain::Loops loops,
                          Open({index, 1}, name.location));
  head.ranges.push_back(loops.ranges[0]);
  head.ranges.back().reverse = reverse;
  head.where = And(head.where, loops.where);
  return absl::OkStatus();
}

absl::Status DomainLoops::Spend(int64_t work, const Location& location) {
  work_ += work;
  return work_ <= kMaxDomainWork
             ? absl::OkStatus()
             : ErrorAt(location,
                       "the kernel's domains pass the limit on isl's work");
}

Expr DomainLoops::Bind(const DomainIndex& index) {
  open_.push_back({index, index.variable(), ++epochs_});
  return index.variable() = context_.NewVar(index.name(), kIndexType);
}

absl::StatusOr<Domain::Loops> DomainLoops::Open(
    std::span<const DomainIndex> indices, const Location& location) {
  Domain::Loops all = {.where = context_.Bool(true)};
  for (size_t next = 0; next < indices.size();) {
    const std::shared_ptr<DomainState>& domain = indices[next].domain;
    std::vector<Expr> wanted(domain->bound.size());
    std::vector<Expr> bound = domain->bound;
    for (; next < indices.size() && indices[next].domain == domain; ++next) {
      const Expr var = Bind(indices[next]);
      wanted[indices[next].position] = var;
      bound[indices[next].position] = Expr();
      if (probed_ != nullptr) {
        all.ranges.push_back(
            {var, context_.Index(0), context_.Index(0), context_.Index(1)});
      }
    }
    if (probed_ != nullptr) {
      continue;
    }
    const int64_t before = domain->set.work();
    const absl::StatusOr<Domain::Loops> loops =
        domain->set.LoopsFor(wanted, bound);
    HEDDLE_RETURN_IF_ERROR(Spend(domain->set.work() - before, location));
    if (!loops.ok()) {
      return Diagnostic(location, loops.status().message())
          .Note(domain->location, "the domain is declared here")
          .status();
    }
    all.ranges.insert(all.ranges.end(), loops->ranges.begin(),
                      loops->ranges.end());
    all.where = And(all.where, loops->where);
  }
  return all;
}

void DomainLoops::Close(size_t depth) {
  for (; open_.size() > depth; open_.pop_back()) {
    open_.back().index.variable() = open_.back().shadowed;
  }
}

}  // namespace heddle::frontend

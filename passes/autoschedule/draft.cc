#include "heddle/passes/autoschedule/draft.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/ir/status_macros.h"
#include "heddle/passes/schedule/apply.h"

namespace heddle::autoschedule {

Chain::Argument Chain::Text(std::string text) {
  Argument argument(std::move(text));
  argument.kind = Term::Kind::kString;
  return argument;
}

Chain::Chain(const Step& step) : stage_(step.name) {
  for (const Axis& axis : step.axes) {
    loops_.push_back(axis.name);
  }
}

Chain& Chain::Add(DirectiveKind kind,
                  std::initializer_list<Argument> arguments) {
  directives_.push_back({.kind = kind,
                         .stage = {stage_},
                         .arguments = {arguments.begin(), arguments.end()}});
  return *this;
}

Chain& Chain::AddNames(DirectiveKind kind, const Names& names) {
  Add(kind);
  for (const std::string& name : names) {
    directives_.back().arguments.push_back({.text = name});
  }
  return *this;
}

Chain& Chain::Makes(std::string result) {
  directives_.back().result = {std::move(result)};
  return *this;
}

// `x` gives `xo` and `xi`, and then `xi` gives `xm` and `xi` again.
Chain::Halves Chain::Cut(const std::string& loop) {
  const bool is_inner = std::ranges::count(inners_, loop) > 0;
  const Halves halves =
      is_inner ? Halves{Fresh(loop.substr(0, loop.rfind('i')) + "m"), loop}
               : Halves{Fresh(loop + "o"), Fresh(loop + "i")};
  inners_.push_back(halves.inner);
  const auto place = std::ranges::find(loops_, loop);
  *place = halves.inner;
  loops_.insert(place, halves.outer);
  return halves;
}

Chain::Halves Chain::Split(const std::string& loop, int64_t factor, Tail tail) {
  Halves halves = Cut(loop);
  Add(DirectiveKind::kSplit, {loop, halves.outer, halves.inner, factor});
  directives_.back().tail = tail;
  return halves;
}

std::string Chain::GpuTile(const std::string& x, int64_t width) {
  const Halves run = Cut(x);
  Add(DirectiveKind::kGpuTile, {x, run.outer, run.inner, width});
  return run.outer;
}

std::string Chain::GpuTile(const std::string& y, const std::string& x,
                           int64_t height, int64_t width) {
  const Halves rows = Cut(y);
  const Halves columns = Cut(x);
  Add(DirectiveKind::kGpuTile, {y, x, rows.outer, columns.outer, rows.inner,
                                columns.inner, height, width});
  std::iter_swap(std::ranges::find(loops_, rows.inner),
                 std::ranges::find(loops_, columns.outer));
  return columns.outer;
}

Chain& Chain::Reorder(const Names& loops) {
  Names order = loops_;
  size_t next = 0;
  for (std::string& loop : order) {
    if (std::ranges::count(loops, loop) > 0) {
      loop = loops[next++];
    }
  }
  // Only the part that moves is worth naming.
  const auto first = std::ranges::mismatch(order, loops_).in1;
  const auto last =
      std::mismatch(order.rbegin(), order.rend(), loops_.rbegin()).first.base();
  if (first < last) {
    AddNames(DirectiveKind::kReorder, {first, last});
  }
  loops_ = std::move(order);
  return *this;
}

std::string Chain::Fuse(const Names& loops, const std::string& name) {
  std::string fused = loops.front();
  for (size_t i = 1; i < loops.size(); ++i) {
    const std::string both = Fresh(name);
    Add(DirectiveKind::kFuse, {fused, loops[i], both});
    std::erase(loops_, loops[i]);
    std::ranges::replace(loops_, fused, both);
    fused = both;
  }
  return fused;
}

std::string Chain::Fresh(const std::string& name) const {
  std::string fresh = name;
  for (int n = 2; std::ranges::count(loops_, fresh) > 0 ||
                  std::ranges::count(avoided_, fresh) > 0;
       ++n) {
    fresh = absl::StrCat(name, n);
  }
  return fresh;
}

Draft::Draft(sched::Subject subject, std::vector<Directive> given,
             Location location)
    : subject_(std::move(subject)),
      directives_(std::move(given)),
      location_(std::move(location)) {}

absl::Status Draft::Start() {
  HEDDLE_ASSIGN_OR_RETURN(snapshot_,
                          sched::ApplyDirectives(subject_, directives_));
  for (const auto* named : {&snapshot_->labels, &snapshot_->ordinals}) {
    for (const auto& [name, stage] : *named) {
      names_.insert(name);
    }
  }
  for (const auto& [name, symbol] : snapshot_->symbols) {
    names_.insert(name);
  }
  return absl::OkStatus();
}

bool Draft::Try(const std::vector<Chain>& chains) {
  std::vector<Directive> more;
  for (const Chain& chain : chains) {
    for (Directive directive : chain.directives()) {
      directive.location = directive.stage.location = location_;
      more.push_back(std::move(directive));
    }
  }
  if (more.empty()) {
    return true;
  }
  if (tree_ == nullptr) {
    tree_ = sched::Replay(subject_, directives_);
  }
  if (!sched::TryDirectives(*tree_, more)) {
    tree_ = nullptr;
    return false;
  }
  std::ranges::move(more, std::back_inserter(directives_));
  snapshot_ = nullptr;
  return true;
}

std::shared_ptr<sched::LoopTree> Draft::Snapshot() {
  if (snapshot_ == nullptr) {
    snapshot_ = tree_ != nullptr ? std::exchange(tree_, nullptr)
                                 : sched::Replay(subject_, directives_);
  }
  return snapshot_;
}

std::string Draft::NewStage(const std::string& name) {
  std::string fresh = name;
  for (int n = 2; !names_.insert(fresh).second; ++n) {
    fresh = absl::StrCat(name, n);
  }
  return fresh;
}

}  // namespace heddle::autoschedule

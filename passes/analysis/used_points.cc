#include "heddle/passes/analysis/used_points.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "heddle/ir/traverse.h"
#include "heddle/passes/analysis/certainty.h"

namespace heddle {
namespace {

using Access = Accesses::Access;

// isl's costs grow with the square of this, and faster.
constexpr int kMaxPieces = 16;
constexpr int kOperationsPerStage = 1000;

void Add(const Points& more, Points& points) {
  points.is_exact = points.is_exact && more.is_exact;
  points.may.set = points.may.set.Union(more.may.set);
  points.may.is_coarse = points.may.is_coarse || more.may.is_coarse;
  if (points.is_exact) {
    points.must.set = points.may.set;
  } else if (more.must.set.IsInhabited()) {
    points.must.set = points.must.set.Union(more.must.set);
    points.must.vague |= more.must.vague;
  }
}

}  // namespace

UsedPoints::UsedPoints(Context& context, Accesses& accesses)
    : context_(context),
      accesses_(accesses),
      origin_(PointSet::Origin(
          context, [this](Expr e) { return accesses_.values().IsFixed(e); })),
      callers_(accesses.stages().size()),
      points_(accesses.stages().size()),
      done_(accesses.stages().size()) {
  for (size_t s = 0; s < callers_.size(); ++s) {
    for (const Access& access : accesses.stages()[s].accesses) {
      if (access.is_call() && access.reads) {
        callers_[accesses.Callee(s, access)].emplace_back(s, &access);
      }
    }
  }
  points_[0] = {{origin_}, {origin_}, true};
  done_[0] = true;
}

const Points& UsedPoints::Of(size_t stage) {
  std::vector<size_t> needed;
  auto need = [&](size_t s) {
    if (!done_[s]) {
      done_[s] = true;
      needed.push_back(s);
    }
  };
  need(stage);
  for (size_t next = 0; next < needed.size();) {
    const size_t s = needed[next++];
    if (accesses_.IsUpdate(s - 1)) {
      need(s - 1);
    }
    for (const Call& call : callers_[s]) {
      need(call.first);
    }
  }
  std::ranges::sort(needed);
  for (size_t s : needed) {
    origin_.Grant(kOperationsPerStage);
    points_[s] = Demanded(s);
  }
  return points_[stage];
}

Points UsedPoints::Image(size_t stage, const Points& from, Expr guard,
                         std::span<const Expr> outputs) {
  const std::vector<Expr>& indices = accesses_.stages()[stage].indices;
  Certainty certainty(accesses_, indices, from.must.vague);
  Points image = {
      .may = {from.may.set.Image(indices, guard, outputs), from.may.is_coarse}};
  std::vector<Expr> known(outputs.begin(), outputs.end());
  for (size_t d = 0; d < known.size(); ++d) {
    if (!certainty.Knows(known[d])) {
      known[d] = Expr();
      image.must.vague |= uint64_t{1} << d;
    }
  }
  image.is_exact =
      from.is_exact && image.must.vague == 0 && certainty.Knows(guard);
  image.must.set =
      image.is_exact
          ? image.may.set
          : from.must.set.Image(indices, certainty.Ensure(guard), known);
  return image;
}

PointSet UsedPoints::Everything(size_t rank, bool inhabited) {
  return origin_.Image({}, context_.Bool(inhabited), std::vector<Expr>(rank));
}

// The points that an update surely, or possibly, sets without reading them.
PointSet UsedPoints::Overwritten(size_t update, bool surely) {
  const Accesses::Stage& stage = accesses_.stages()[update];
  const PointSet& used = points_[update].may.set;
  // A pure index is the same in the point written, so it counts as known.
  Certainty certainty(accesses_, stage.indices, 0);
  PointSet all = Everything(stage.indices.size(), false);
  for (const Access& write : stage.accesses) {
    if (!write.reads && (!surely || certainty.KnowsAll(write.indices))) {
      const Expr guard = write.scope.guard;
      all = all.Union(used.Image(stage.indices,
                                 surely ? certainty.Ensure(guard) : guard,
                                 write.indices));
    }
  }
  return all;
}

PointSet UsedPoints::WrittenBefore(size_t stage, const Access& read,
                                   const Access& write) {
  // The two are in the same iteration of the scope that declares their array.
  const Accesses::Scope& home = accesses_.ScopeOf(write.symbol());
  const std::vector<Expr> given = Flatten(Op::kAnd, home.guard);
  Certainty certainty(accesses_, accesses_.stages()[stage].indices, 0);
  Expr runs = context_.Bool(certainty.KnowsAll(write.indices));
  for (Expr conjunct : Flatten(Op::kAnd, write.scope.guard)) {
    if (std::ranges::count(given, conjunct) == 0) {
      runs = And(runs, certainty.Ensure(conjunct));
    }
  }

  ExprMap<Expr> renamed;
  Expr earlier = context_.Bool(write.statement < read.statement);
  for (size_t i = write.scope.loops.size(); i-- > home.loops.size();) {
    const Expr now = write.scope.loops[i];
    if (std::ranges::count(read.scope.loops, now) > 0) {
      const Expr then = context_.NewVar(now.name(), kIndexType, now.range());
      renamed[now] = then;
      const bool reverse = accesses_.LoopOf(now)->range.reverse;
      const Expr before = reverse ? Lt(now, then) : Lt(then, now);
      earlier = Or(before, And(Eq(then, now), earlier));
    }
  }
  std::vector<Expr> point = read.scope.loops;
  for (Expr index : write.indices) {
    point.push_back(Substitute(index, renamed));
  }
  return origin_.Image({}, And(Substitute(runs, renamed), earlier), point);
}

bool UsedPoints::HasKnownWrites(size_t update) {
  const Accesses::Stage& stage = accesses_.stages()[update];
  Certainty certainty(accesses_, stage.indices, 0);
  return std::ranges::all_of(stage.accesses, [&](const Access& access) {
    return access.reads || (certainty.Knows(access.scope.guard) &&
                            certainty.KnowsAll(access.indices));
  });
}

// The points that an update may read of its own func before it has set them.
PointSet UsedPoints::NotYetWritten(size_t update, const Access& read) {
  const Accesses::Stage& stage = accesses_.stages()[update];
  std::vector<Expr> point = read.scope.loops;
  point.insert(point.end(), read.indices.begin(), read.indices.end());
  PointSet exposed =
      points_[update].may.set.Image(stage.indices, read.scope.guard, point);
  for (const Access& write : stage.accesses) {
    if (!write.reads) {
      exposed = exposed.Subtract(WrittenBefore(update, read, write));
    }
  }
  return exposed.Last(read.indices.size());
}

Points UsedPoints::Demanded(size_t stage) {
  const std::vector<Accesses::Stage>& stages = accesses_.stages();
  const size_t rank = stages[stage].indices.size();
  const bool is_updated = accesses_.IsUpdate(stage - 1);
  const bool is_overwritten = is_updated && stages[stage - 1].Overwrites();
  const PointSet none = Everything(rank, false);
  Points points =
      is_updated ? points_[stage - 1] : Points{{none}, {none}, true};
  if (is_overwritten) {
    points.may.set = points.may.set.Subtract(Overwritten(stage - 1, true));
    points.is_exact = points.is_exact && HasKnownWrites(stage - 1);
    if (points.is_exact) {
      points.must.set = points.may.set;
    }
  }
  const bool has_exact_flow = points.is_exact;
  for (const auto& [caller, call] : callers_[stage]) {
    Points read =
        Image(caller, points_[caller], call->scope.guard, call->indices);
    if (is_overwritten) {
      read.may.set = NotYetWritten(caller, *call);
      read.is_exact = read.is_exact && has_exact_flow;
      if (read.is_exact) {
        read.must.set = read.may.set;
      }
    }
    Add(read, points);
    if (std::max(points.may.set.pieces(), points.must.set.pieces()) >
        kMaxPieces) {
      Tidy(rank, points);
    }
  }
  if (is_overwritten && !points.is_exact) {
    points.must.set = points.must.set.Subtract(
        Overwritten(stage - 1, false).Forget(points.must.vague));
  }
  Tidy(rank, points);
  return points;
}

// Keeps both sets small and usable, by approximating where it has to.
void UsedPoints::Tidy(size_t rank, Points& points) {
  PointSet& may = points.may.set;
  PointSet& must = points.must.set;
  may = may.Coalesce();
  must = points.is_exact ? may : must.Forget(points.must.vague).Coalesce();
  if (!may.ok() || may.pieces() > kMaxPieces) {
    may = may.Hull();
    may = may.ok() ? may : Everything(rank);
    points.may.is_coarse = true;
    points.is_exact = false;
  }
  if (!must.ok() || must.pieces() > kMaxPieces) {
    must = must.FirstPieces(kMaxPieces / 4);
    must = must.ok() ? must : Everything(rank, false);
  }
}

}  // namespace heddle

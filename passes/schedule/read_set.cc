#include "heddle/passes/schedule/read_set.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "heddle/ir/sets/point_set.h"
#include "heddle/ir/sets/quasi_affine.h"

namespace heddle::sched {
namespace {

// A condition with more pieces would cost more than the copy that it masks.
constexpr int kMaxPieces = 64;
constexpr int kOperationsPerRead = 20'000;

// What has one value at a viewpoint, and can be evaluated there.
class Known {
 public:
  Known(const LoopTree& tree, const Stage& stage, const Viewpoint& viewpoint,
        std::span<const Expr> element)
      : tree_(tree), vars_(element.begin(), element.end()) {
    vars_.insert(tree.kernel->sizes.begin(), tree.kernel->sizes.end());
    for (const Parameter& parameter : tree.kernel->parameters) {
      vars_.insert(parameter.symbol);
    }
    for (const Loop* loop : viewpoint.loops) {
      vars_.insert(loop->var);
    }
    for (const Node* node = viewpoint.inside; node->parent != nullptr;
         node = node->parent) {
      for (const Node* earlier :
           std::span(node->parent->children).first(node->Position())) {
        if (!earlier->is_loop &&
            earlier->AsStage()->kind == Stage::Kind::kLet) {
          vars_.insert(earlier->AsStage()->symbol);
        }
      }
    }
    if (stage.producer != nullptr) {
      for (const auto& [begin, end] : stage.producer->boxes[stage.layer]) {
        vars_.insert({begin, end});
      }
    }
  }

  bool operator()(Expr root) const {
    bool known = true;
    Walk(root, [&](Expr e) {
      if (e.is_var()) {
        known = known && (e.type() == Scalar::kBuffer || vars_.contains(e));
      } else if (e.op() == Op::kRead) {
        known = known && !tree_.FindArray(AccessSymbol(e))->is_writable();
      } else if (e.op() == Op::kAdd || e.op() == Op::kSub) {
        // Two evaluations may contract differently.
        known = known && !e.type().is_float();
      } else {
        known = known && e.op() != Op::kCall && e.op() != Op::kReduce;
      }
      return known;
    });
    return known;
  }

 private:
  const LoopTree& tree_;
  absl::flat_hash_set<Expr> vars_;
};

// That `read` happens, at `element`; in loop variables.
Expr Happens(const Access& read, std::span<const Expr> element) {
  const Stage& stage = *read.stage;
  Expr all = read.condition;
  for (const Points* points : {&stage.points, &stage.terms}) {
    if (points == &stage.terms && read.in_finish) {
      break;
    }
    for (Expr bound : points->bounds) {
      all = And(all, Le(0, bound));
    }
    for (Expr guard : points->guards) {
      all = And(all, guard);
    }
  }
  for (const Index& index : stage.indices) {
    if (!index.value.is_var() && !(index.reduces && read.in_finish)) {
      all = And(all, Le(index.begin, index.var));
      all = And(all, Lt(index.var, index.end));
    }
  }
  for (size_t d = 0; d < element.size(); ++d) {
    all = And(all, Eq(element[d], read.indices[d]));
  }
  return WithoutSites(stage.InLoops(all));
}

// Whether isl follows all the arithmetic on what is not known. The dependence
// test knows a little of products and fused loops, and nothing of data.
bool IsFollowed(Expr root, const Known& known) {
  bool followed = true;
  Walk(root, [&](Expr e) {
    if (IsQuasiAffine(e)) {
      return followed;
    }
    followed = followed && (e.is_var() || e.op() == Op::kRead ||
                            e.op() == Op::kCall || known(e));
    return false;
  });
  return followed;
}

}  // namespace

ReadSet DescribeReads(const LoopTree& tree, std::span<const Access> reads,
                      const Viewpoint& viewpoint,
                      std::span<const Expr> element) {
  const Stage& stage = *reads[0].stage;
  const Known known(tree, stage, viewpoint, element);
  const PointSet origin =
      PointSet::Origin(tree.context(), [&](Expr e) { return known(e); });
  bool is_tight = known(viewpoint.inside->var);
  for (const Loop* loop : viewpoint.inside->Loops()) {
    is_tight = is_tight && known(loop->var);
  }
  PointSet all = origin.Image({}, tree.context().Bool(false), {});
  for (const Access& read : reads) {
    const Expr happens = Happens(read, element);
    is_tight = is_tight && IsFollowed(happens, known);
    origin.Grant(kOperationsPerRead);
    all = all.Union(origin.Image({}, happens, {})).Coalesce();
  }
  if (all.pieces() > kMaxPieces) {
    all = all.Hull();
    is_tight = false;
  }
  if (const Expr condition = all.ToCondition(origin)) {
    return {condition, is_tight};
  }
  return {tree.context().Bool(true)};
}

}  // namespace heddle::sched

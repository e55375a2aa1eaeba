#include "heddle/backends/cpu/access_groups.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "heddle/backends/cpu/offset_shape.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"

namespace heddle::cpu {
namespace {

using Kind = AccessGroup::Kind;
using Place = std::pair<const Stmt*, Expr>;

constexpr int64_t kMostMembers = 8;
constexpr int64_t kMostChannels = 4;
constexpr int kMostLanes = 128;
constexpr int kBlockBytes = 16;
constexpr int kLineBytes = 64;
// Bounds the time that a long block takes.
constexpr size_t kMostFamilies = 64;

// Accesses to one buffer that differ only in a constant.
struct Family {
  Expr pointer;
  Type type;
  OffsetShape shape;
  std::vector<std::pair<int64_t, Place>> accesses;  // As they are written.
  // The buffers that its offsets read. A store to one changes what they mean.
  std::vector<Expr> sources;
};

bool CouldGain(Type type, Expr offsets, Expr mask) {
  return type.is_vector() && type.lanes() <= kMostLanes && IsAllTrue(mask) &&
         !(offsets.op() == Op::kRamp && offsets.operand(1).is_const() &&
           offsets.operand(1).range().min >= -1 &&
           offsets.operand(1).range().max <= 1);
}

// How a group of `count` neighbours could cover a range, if it could.
std::optional<Kind> DenseKind(const Family& family, int64_t count) {
  const OffsetShape& shape = family.shape;
  if (count < 2 || count > kMostMembers || !shape.is_line()) {
    return std::nullopt;
  }
  if (shape.steps.empty()) {
    return shape.stride == count ? std::optional(Kind::kDense) : std::nullopt;
  }
  return count <= kMostChannels ? std::optional(Kind::kMaybeDense)
                                : std::nullopt;
}

// What to make of the first of `run` neighbouring loads, and of how many.
// `is_whole` says that no neighbour comes before them.
std::pair<Kind, int64_t> FirstGroup(const Family& family, int64_t run,
                                    bool is_whole) {
  const int64_t lanes = family.type.lanes();
  const std::optional<int64_t> stride = family.shape.constant_stride();
  if (stride == 1) {
    return {Kind::kWindow, run > 2 ? std::min(run, lanes + 1) : 0};
  }
  if (stride && -kMostMembers <= *stride && *stride <= kMostMembers) {
    return {Kind::kDense, run >= *stride ? *stride : 0};
  }
  if (is_whole && DenseKind(family, run)) {
    return {Kind::kMaybeDense, run};
  }
  const int64_t most =
      std::min({run, int64_t{kBlockBytes} / family.type.bytes(), lanes});
  return {Kind::kScattered, std::has_single_bit<uint64_t>(lanes)
                                ? std::bit_floor<uint64_t>(most)
                                : 0};
}

}  // namespace

class AccessGroups::Finder {
 public:
  Finder(AccessGroups& result, const Machine& machine,
         absl::FunctionRef<Expr(Expr)> resolve)
      : result_(result), machine_(machine), resolve_(resolve) {}

  void Visit(const Stmt& stmt) {
    const auto* let = std::get_if<Let>(&stmt);
    const auto* store = std::get_if<Store>(&stmt);
    const auto* allocate = std::get_if<Allocate>(&stmt);
    if (const Expr bound = BoundBy(stmt);
        bound && bound.type() == Scalar::kPointer) {
      own_[bound] = allocate != nullptr ? bound : BufferOf(let->value);
    }
    if (let == nullptr && store == nullptr) {
      Close(Expr());
      return;
    }
    ForEachExpr(stmt, [&](Expr root) {
      Walk(root, [&](Expr e) {
        if (e.op() == Op::kLoad) {
          NoteLoad(stmt, e);
        }
        return e.Has(Expr::kHasLoad);
      });
    });
    if (store != nullptr) {
      NoteStore(stmt, *store);
    }
  }

  // Ends the families that a store to `pointer` affects, or with none, all.
  void Close(Expr pointer) {
    std::erase_if(loads_, [&](const Family& family) {
      const bool ends = !pointer || family.pointer == pointer ||
                        std::ranges::count(family.sources, pointer) > 0;
      if (ends) {
        GroupLoads(family);
      }
      return ends;
    });
    if (!pointer) {
      CloseStores(pointer);
    }
  }

 private:
  Expr BufferOf(Expr pointer) const {
    const auto found = own_.find(pointer);
    return found != own_.end() ? found->second : resolve_(pointer);
  }

  // A load of a whole cache line's length nearly always straddles two, and then
  // costs more than the one shuffle that AVX-512 needs in its place.
  bool CouldShareWindow(Expr load) const {
    const Type type = load.type();
    return type.lanes() * type.bytes() == kLineBytes &&
           IsAllTrue(LoadMask(load)) && machine_.PermutesPairs(type.bytes());
  }

  void NoteLoad(const Stmt& stmt, Expr load) {
    const Expr pointer = BufferOf(LoadSymbol(load));
    const Expr offsets = LoadIndices(load)[0];
    CloseStores(pointer);
    if (!CouldGain(load.type(), offsets, LoadMask(load)) &&
        !CouldShareWindow(load)) {
      return;
    }
    OffsetShape shape = OffsetShape::Of(offsets);
    const int64_t constant = shape.constant;
    auto family = std::ranges::find_if(loads_, [&](const Family& other) {
      return other.pointer == pointer && other.type == load.type() &&
             other.shape.IsLike(shape);
    });
    if (family == loads_.end()) {
      if (loads_.size() == kMostFamilies) {
        Close(Expr());
      }
      family =
          loads_.insert(loads_.end(), {pointer, load.type(), std::move(shape)});
      Walk(offsets, [&](Expr e) {
        if (e.op() == Op::kLoad) {
          family->sources.push_back(BufferOf(LoadSymbol(e)));
        }
        return e.Has(Expr::kHasLoad);
      });
    }
    family->accesses.push_back({constant, {&stmt, load}});
  }

  // Only neighbours among the stores to a buffer can wait for each other.
  void NoteStore(const Stmt& stmt, const Store& store) {
    const Expr pointer = BufferOf(store.symbol);
    const Expr offsets = store.indices[0];
    Close(pointer);
    if (store.combine || offsets.Has(Expr::kHasLoad) ||
        !CouldGain(store.value.type(), offsets, store.mask)) {
      CloseStores(pointer);
      return;
    }
    const OffsetShape shape = OffsetShape::Of(offsets);
    auto family = std::ranges::find(stores_, pointer, &Family::pointer);
    if (family == stores_.end() || family->type != store.value.type() ||
        !family->shape.IsLike(shape)) {
      CloseStores(stores_.size() < kMostFamilies ? pointer : Expr());
      family =
          stores_.insert(stores_.end(), {pointer, store.value.type(), shape});
    }
    family->accesses.push_back({shape.constant, {&stmt, Expr()}});
  }

  void CloseStores(Expr pointer) {
    std::erase_if(stores_, [&](const Family& family) {
      const bool ends = !pointer || family.pointer == pointer;
      if (ends) {
        GroupStores(family);
      }
      return ends;
    });
  }

  AccessGroup& NewGroup(Kind kind, int64_t count) {
    AccessGroup& group = result_.groups_.emplace_back(AccessGroup{kind});
    group.values.resize(count);
    return group;
  }

  void GroupLoads(const Family& family) {
    std::map<Int128, std::vector<Place>> places;
    for (const auto& [constant, place] : family.accesses) {
      places[constant].push_back(place);
    }
    for (auto next = places.begin(); next != places.end();) {
      int64_t run = 1;
      while (run < kMostLanes && places.contains(next->first + run)) {
        ++run;
      }
      const auto [kind, count] =
          FirstGroup(family, run, !places.contains(next->first - 1));
      if (count < 2) {
        ++next;
        continue;
      }
      AccessGroup& group = NewGroup(kind, count);
      for (int position = 0; position < count; ++position, ++next) {
        for (const Place& place : next->second) {
          result_.members_[place] = {&group, position};
        }
      }
    }
  }

  void GroupStores(const Family& family) {
    for (std::span rest(family.accesses); !rest.empty();) {
      size_t taken = 1;
      for (size_t count = std::min<size_t>(rest.size(), kMostMembers);
           count > 1 && taken == 1; --count) {
        taken = GroupStores(family, rest.first(count)) ? count : 1;
      }
      rest = rest.subspan(taken);
    }
  }

  bool GroupStores(const Family& family,
                   std::span<const std::pair<int64_t, Place>> stores) {
    const std::optional<Kind> kind = DenseKind(family, std::ssize(stores));
    if (!kind) {
      return false;
    }
    const Int128 least =
        std::ranges::min(stores, {}, &std::pair<int64_t, Place>::first).first;
    std::vector<int> order;
    for (const auto& [constant, place] : stores) {
      const Int128 position = constant - least;
      if (position >= std::ssize(stores) ||
          std::ranges::count(order, position) > 0) {
        return false;
      }
      order.push_back(static_cast<int>(position));
    }
    AccessGroup& group = NewGroup(*kind, std::ssize(stores));
    for (size_t i = 0; i < stores.size(); ++i) {
      result_.members_[stores[i].second] = {&group, order[i]};
    }
    group.order = std::move(order);
    return true;
  }

  AccessGroups& result_;
  const Machine& machine_;
  absl::FunctionRef<Expr(Expr)> resolve_;
  ExprMap<Expr> own_;  // The block's pointers, with their buffers.
  std::vector<Family> loads_;
  std::vector<Family> stores_;
};

AccessGroups::AccessGroups(const Block& block, const Machine& machine,
                           absl::FunctionRef<Expr(Expr)> resolve) {
  Finder finder(*this, machine, resolve);
  for (const Stmt& stmt : block) {
    finder.Visit(stmt);
  }
  finder.Close(Expr());
}

}  // namespace heddle::cpu

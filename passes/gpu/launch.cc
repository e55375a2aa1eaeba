#include "heddle/passes/gpu/launch.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/log/absl_check.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/analysis/simplifier.h"
#include "heddle/passes/gpu/barriers.h"
#include "heddle/passes/gpu/block_size.h"
#include "heddle/passes/gpu/grid.h"
#include "heddle/passes/gpu/nest.h"
#include "heddle/passes/gpu/overlap.h"
#include "heddle/passes/gpu/parameters.h"
#include "heddle/passes/gpu/phases.h"
#include "heddle/passes/gpu/reach.h"
#include "heddle/passes/gpu/reduce.h"
#include "heddle/passes/gpu/registers.h"
#include "heddle/passes/gpu/storage.h"
#include "heddle/passes/gpu/tensor_memory.h"
#include "heddle/passes/gpu/threads.h"
#include "heddle/passes/gpu/tidy.h"
#include "heddle/passes/gpu/walks.h"
#include "heddle/passes/loop/simplify.h"

namespace heddle::gpu {
namespace {

// A grid is launched in parts, so that no buffer of slices exceeds this, unless
// one block's does.
constexpr int64_t kScratchBytes = int64_t{128} << 20;

void Simplify(Nest& nest) {
  Function function = {.context = nest.context, .body = std::move(nest.body)};
  Refresh(function.body, nest.thread);
  SimplifyFunction(function);
  nest.body = std::move(function.body);
}

// From loops with axes to the program of one thread, with no storage placed.
absl::Status Distribute(Nest& nest) {
  Refresh(nest.body);
  Reach reach(*nest.context, nest.body);
  ABSL_CHECK(reach.BoundAllocations(nest.body));
  MapBlocks(nest, reach);
  HEDDLE_RETURN_IF_ERROR(ChooseBlockSize(nest, reach));
  PrepareTensorMemory(nest, reach);
  NormalizeThreadLoops(nest, reach);
  Simplify(nest);
  ForEachStmt(nest.body, [&](const Stmt& stmt) {
    const auto* allocate = std::get_if<Allocate>(&stmt);
    if (allocate != nullptr && allocate->memory == Memory::kShared) {
      nest.must_be_shared.insert(allocate->buffer.symbol);
    }
  });
  PinLoneStatements(nest);
  ReduceInTrees(nest);
  HEDDLE_RETURN_IF_ERROR(PartitionAmongThreads(nest));
  SplitIntoPhases(nest);
  MakeSlotsForCopies(nest);
  return absl::OkStatus();
}

// Only one thread can reach what is private, or anything in a grid of one.
void DropNeedlessAtomics(Nest& nest) {
  const bool is_alone = nest.thread_axes() == 0 &&
                        std::ranges::none_of(nest.block, &Expr::operator bool);
  absl::flat_hash_set<Expr> own;
  ForEachStmt(nest.body, [&](Stmt& stmt) {
    if (const auto* allocate = std::get_if<Allocate>(&stmt)) {
      if (allocate->memory != Memory::kShared) {
        own.insert(allocate->buffer.symbol);
      }
    } else if (auto* store = std::get_if<Store>(&stmt)) {
      store->atomic &= !is_alone && !own.contains(store->symbol);
    }
  });
}

Expr BindOnHost(const std::string& name, Expr value, Steps& out) {
  if (value.is_const() || value.is_var()) {
    return value;
  }
  const Expr var = value.context().NewVar(name, value.type(), value.range());
  out.emplace_back(Let{var, value});
  return var;
}

// One launch, or a loop of them where the grid may be too large for one.
class Launcher {
 public:
  Launcher(Nest nest, Surroundings& surroundings, Program& program)
      : nest_(std::move(nest)),
        context_(*nest_.context),
        simplifier_(context_),
        surroundings_(surroundings),
        program_(program) {}

  absl::Status Run(Steps& out) && {
    kernel_.threads = nest_.threads;
    kernel_.thread_index = nest_.thread;
    HEDDLE_ASSIGN_OR_RETURN(scratch_, PlaceBuffers(nest_, Slot(), kernel_));
    PruneBarriers(nest_, kernel_.shared);
    DropNeedlessAtomics(nest_);
    RemovePlaced(nest_.body);
    Tidy(nest_.body);
    HEDDLE_RETURN_IF_ERROR(MeasureGrid(out));
    for (Allocate& allocate : scratch_) {
      for (int axis = 0; axis < 3; ++axis) {
        if (nest_.block[axis]) {
          allocate.factors.push_back(part_[axis]);
        }
      }
      out.emplace_back(allocate);
    }
    AddParts(out);
    for (const Allocate& allocate : scratch_) {
      out.emplace_back(Free{allocate.buffer.symbol});
    }
    return absl::OkStatus();
  }

 private:
  static std::string Named(const std::string& stem, int axis) {
    return stem + "." + "xyz"[axis];
  }

  // The block's number within its launch.
  Expr Slot() {
    Expr slot;
    for (int axis = 2; axis >= 0; --axis) {
      const Expr block = nest_.block[axis];
      const Int128 most =
          block ? std::min<Int128>(block.range().max + 1,
                                   nest_.limits.blocks_along[axis])
                : 1;
      const Expr index = kernel_.block_index[axis] =
          context_.NewVar(Named("block", axis), kIndexType, {0, most - 1});
      if (block) {
        part_[axis] =
            context_.NewVar(Named("blocks", axis), kIndexType, {0, most});
        slot = slot ? slot * part_[axis] + index : index;
      }
    }
    return slot ? slot : context_.Index(0);
  }

  // Binds the extents of the whole grid, and of its largest part.
  absl::Status MeasureGrid(Steps& out) {
    Expr room;  // In blocks.
    for (Allocate& allocate : scratch_) {
      Expr fit =
          context_.Index(kScratchBytes / Type(allocate.buffer.element).bytes());
      for (Expr& factor : allocate.factors) {
        HEDDLE_ASSIGN_OR_RETURN(factor, surroundings_.OnHost(factor, out));
        fit = fit / Max(factor, 1);
      }
      room = room ? Min(room, fit) : fit;
    }
    for (int axis = 0; axis < 3; ++axis) {
      if (!nest_.block[axis]) {
        continue;
      }
      HEDDLE_ASSIGN_OR_RETURN(const Expr extent,
                              surroundings_.OnHost(nest_.blocks[axis], out));
      whole_[axis] = BindOnHost(Named("grid", axis),
                                simplifier_.Simplify(Max(extent, 0)), out);
      Expr part = Min(whole_[axis], nest_.limits.blocks_along[axis]);
      if (room) {
        part = Min(part, Max(room, 1));
        room = room / Max(part_[axis], 1);
      }
      part = simplifier_.Simplify(part);
      is_cut_[axis] = part != whole_[axis];
      out.emplace_back(Let{part_[axis], part});
    }
    return absl::OkStatus();
  }

  void AddParts(Steps& out) {
    Launch launch = {.kernel = static_cast<int>(program_.kernels.size())};
    Steps* inner = &out;
    Block places;
    for (int axis = 2; axis >= 0; --axis) {
      Expr& count = launch.blocks[axis] =
          nest_.block[axis] ? whole_[axis] : context_.Index(1);
      Expr place = kernel_.block_index[axis];
      if (is_cut_[axis]) {
        const Expr size = Max(part_[axis], 1);
        const Expr part = context_.NewVar(Named("part", axis), kIndexType,
                                          {0, whole_[axis].range().max});
        // Rounds up, and cannot overflow.
        HostLoop loop = {part, context_.Index(0), (count - 1) / size + 1};
        const Expr first = context_.NewVar(Named("first", axis), kIndexType,
                                           nest_.block[axis].range());
        loop.body.emplace_back(Let{first, part * size});
        count = Min(size, count - first);
        place = first + place;
        inner = &std::get<HostLoop>(inner->emplace_back(std::move(loop))).body;
      }
      if (nest_.block[axis]) {
        places.emplace_back(Let{nest_.block[axis], place});
      }
    }
    kernel_.body = std::move(places);
    Append(std::move(nest_.body), kernel_.body);
    surroundings_.Supply(kernel_.body);
    FindParameters(program_.name, kernel_, *inner);
    inner->emplace_back(launch);
    program_.kernels.push_back(std::move(kernel_));
  }

  Nest nest_;
  Context& context_;
  Simplifier simplifier_;
  Surroundings& surroundings_;
  Program& program_;
  Kernel kernel_;
  std::vector<Allocate> scratch_;
  std::array<Expr, 3> whole_;
  std::array<Expr, 3> part_;
  std::array<bool, 3> is_cut_ = {};
};

}  // namespace

bool CanLaunch(Context& context, Block nest) {
  Refresh(nest);
  return Reach(context, nest).BoundAllocations(nest);
}

absl::Status AddLaunch(Block body, const Limits& limits,
                       Surroundings& surroundings, Program& program,
                       Steps& out) {
  Nest nest = {.context = program.context,
               .limits = limits,
               .strict = program.strict,
               .body = std::move(body)};
  HEDDLE_RETURN_IF_ERROR(Distribute(nest));
  if (nest.body.empty()) {
    return absl::OkStatus();
  }
  Steps* general = &out;
  // Where speed is the aim, small arguments get a kernel with no global slices.
  if (nest.thread_axes() != 0) {
    Nest small = nest;
    if (const Expr fits = AssumeSmallBuffers(small); !fits.Is(0)) {
      HostBranch branch;
      HEDDLE_ASSIGN_OR_RETURN(branch.condition, surroundings.OnHost(fits, out));
      HEDDLE_RETURN_IF_ERROR(Launcher(std::move(small), surroundings, program)
                                 .Run(branch.then_body));
      general =
          &std::get<HostBranch>(out.emplace_back(std::move(branch))).else_body;
    }
  }
  return Launcher(std::move(nest), surroundings, program).Run(*general);
}

}  // namespace heddle::gpu

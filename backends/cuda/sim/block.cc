#include "heddle/backends/cuda/sim/block.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace heddle::cuda::sim {
namespace {

using Triple = std::array<uint32_t, 3>;

// Rounds in which threads only poll, before they are taken to wait for ever.
constexpr int kMaxIdleRounds = 10'000;

int Volume(const Triple& size) {
  return static_cast<int>(size[0] * size[1] * size[2]);
}

Triple Unflatten(uint64_t index, const Triple& size) {
  return {static_cast<uint32_t>(index % size[0]),
          static_cast<uint32_t>(index / size[0] % size[1]),
          static_cast<uint32_t>(index / size[0] / size[1])};
}

std::string Text(const Triple& index) {
  return absl::StrCat("(", index[0], ", ", index[1], ", ", index[2], ")");
}

}  // namespace

Block::Block(const Program& program, const Launch& launch, GlobalMemory& memory,
             std::set<uint64_t>& watched)
    : ordering(Volume(launch.block)),
      memories(memory, watched, program, launch.dynamic_shared_bytes,
               launch.parameters),
      program_(program),
      launch_(launch),
      counters_(program.code.size()) {
  const int threads = Volume(launch.block);
  for (int thread = 0; thread < threads; ++thread) {
    thread_indices_.push_back(Unflatten(thread, launch.block));
    if (thread % kLanes == 0) {
      warps.emplace_back(*this, program, thread / kLanes,
                         kAllLanes >> std::max(thread + kLanes - threads, 0));
    }
  }
}

std::optional<Block::Failure> Block::RunGrid() {
  const Triple& grid = launch_.grid;
  const uint64_t blocks = uint64_t{grid[0]} * grid[1] * grid[2];
  for (uint64_t block = 0; block < blocks && !failure_; ++block) {
    index_ = Unflatten(block, grid);
    Run();
  }
  return failure_;
}

void Block::Run() {
  ordering.StartBlock();
  start_times_.push_back(ordering.block_start());
  memories.StartBlock(ordering.block_start());
  for (Warp& warp : warps) {
    warp.Reset();
  }
  idle_rounds_ = 0;
  for (size_t running = warps.size(); running > 0;) {
    bool has_run = false;
    has_progressed_ = false;
    for (Warp& warp : warps) {
      if (warp.live() == 0) {
        continue;
      }
      if (!warp.has_storage()) {
        Start(warp);
      }
      has_run |= warp.TakeTurn();
      if (ordering.now() > Event::kPending / 2) {
        warp.Fail(0, "the launch synchronizes more often than can be tracked");
      }
      if (failure_) {
        return;
      }
      // The next warp to start finds this storage in the host's cache.
      if (warp.live() == 0) {
        spare_storage_.push_back(warp.Detach());
        --running;
      }
    }
    idle_rounds_ = has_progressed_ ? 0 : idle_rounds_ + 1;
    if (!has_run || idle_rounds_ > kMaxIdleRounds) {
      return ReportDeadlock();
    }
  }
  Finish();
}

uint32_t Block::SpecialValue(const Program::Special& special,
                             int thread) const {
  const uint32_t bit = Bit(thread % kLanes);
  switch (special.kind) {
    using enum Program::Special::Kind;
    case kThread:
      return thread_indices_[thread][special.axis];
    case kBlockSize:
      return launch_.block[special.axis];
    case kBlock:
      return index_[special.axis];
    case kGridSize:
      return launch_.grid[special.axis];
    case kLane:
      return thread % kLanes;
    case kWarp:
      return thread / kLanes;
    case kLanesEqual:
      return bit;
    case kLanesBelow:
      return bit - 1;
    case kLanesUpTo:
      return bit | (bit - 1);
    case kLanesAbove:
      return ~(bit | (bit - 1));
    case kLanesFrom:
      return ~(bit - 1);
    case kDynamicShared:
      break;
  }
  return launch_.dynamic_shared_bytes;
}

void Block::Start(Warp& warp) {
  if (spare_storage_.empty()) {
    spare_storage_.emplace_back(
        program_.register_bytes + kLanes * program_.local_bytes, kRubbish);
  }
  warp.Attach(std::move(spare_storage_.back()));
  spare_storage_.pop_back();
  for (const Program::Special& special : program_.specials) {
    Lanes<uint32_t> values = {};
    for (const int lane : Each(warp.present())) {
      values[lane] = SpecialValue(special, warp.thread(lane));
    }
    warp.Set(special.operand, values);
  }
}

void Block::Finish() {
  for (const auto& [column, allocation] : tensor_memory.allocations()) {
    Fail(allocation.thread, allocation.at,
         "leak: the block ends with this tensor memory allocated",
         Fault::kUndefined);
  }
  // The next block may get this one's shared memory.
  Event unfinished = mbarriers.Unfinished(ordering);
  for (const auto& [thread, stores] : copies.bulk) {
    if (stores.last_read.time != 0 && !ordering.IsSeen(stores.last_read)) {
      unfinished = stores.last_read;
    }
  }
  if (unfinished.time != 0) {
    Fail(0, warps[0].at(),
         absl::StrCat("too early: the block ends with no wait for the copy at "
                      "PTX line ",
                      static_cast<uint32_t>(unfinished.line)),
         Fault::kUndefined);
  }
  for (SmallCopies& small : copies.small) {
    small.Settle(small.started(), {}, memories.shared_shadow());
  }
  copies = {};
  barriers.Reset();
  mbarriers.Reset();
  warpgroups.clear();
  tensor_memory.Reset();
}

void Block::ReportDeadlock() {
  // The likeliest cause is the path in the least state.
  int thread = -1;
  Warp::Path stuck;
  for (const Warp& warp : warps) {
    for (const Warp::Path& path : warp.paths()) {
      if (thread < 0 || path.state < stuck.state) {
        thread = warp.thread(First(path.lanes));
        stuck = path;
      }
    }
  }
  if (stuck.state == Warp::Path::kPolling) {
    return Fail(thread, stuck.stopped_at,
                "deadlock: waits for a phase of an mbarrier that never ends",
                Fault::kUndefined);
  }
  std::string absent;
  for (const Warp& warp : warps) {
    if (stuck.state == Warp::Path::kConverging &&
        warp.index() != thread / kLanes) {
      continue;
    }
    const auto name = [&](uint32_t lanes) {
      return "; thread " + Text(thread_indices_[warp.thread(First(lanes))]);
    };
    for (const Warp::Path& path : warp.paths()) {
      if (absent.empty() && path.stopped_at != stuck.stopped_at) {
        absent = absl::StrCat(name(path.lanes), " is at PTX line ",
                              program_.code[path.stopped_at].line);
      }
    }
    if (absent.empty() && warp.live() != warp.present()) {
      absent = name(warp.present() & ~warp.live()) + " has exited";
    }
  }
  Fail(thread, stuck.stopped_at,
       "divergence: waits for threads that never come" + absent,
       Fault::kUndefined);
}

int Block::NewAgent(Warp& warp) {
  if (ordering.agents() == Event::kMaxAgents) {
    warp.Fail(First(warp.active()),
              "the block has more mbarriers than can be tracked");
    return 0;
  }
  return ordering.NewAgent();
}

std::string Block::NameOf(Event event) const {
  std::string name = "an asynchronous operation";
  if (ordering.IsThread(event)) {
    name = "thread " + Text(thread_indices_[event.agent]);
  }
  if (event.time < ordering.block_start()) {
    const size_t later =
        std::upper_bound(start_times_.begin(), start_times_.end(), event.time) -
        start_times_.begin();
    name += " of block " + Text(Unflatten(later - 1, launch_.grid));
  }
  return name;
}

void Block::Fail(int thread, uint32_t at, std::string_view what, Fault fault) {
  if (!failure_) {
    const Instruction& instruction = program_.code[at];
    failure_ = {fault, absl::StrCat("block ", Text(index_), ", thread ",
                                    Text(thread_indices_[thread]),
                                    ", PTX line ", instruction.line, " (",
                                    instruction.opcode, "): ", what)};
  }
}

}  // namespace heddle::cuda::sim

#include "heddle/backends/cuda/sim_driver/tally.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

namespace heddle::cuda::sim_driver {
namespace {

thread_local std::shared_ptr<Tally> current;

int64_t Excess(const sim::Counters& counters) {
  const sim::Traffic& loads = counters.global_loads;
  const sim::Traffic& stores = counters.global_stores;
  return loads.sectors - loads.least_sectors + stores.sectors -
         stores.least_sectors;
}

}  // namespace

absl::StatusOr<Reading> Tally::Measure(
    const std::function<absl::Status()>& work) {
  const auto tally = std::make_shared<Tally>();
  std::shared_ptr<Tally> outer = std::exchange(current, tally);
  absl::Status status = work();
  current = std::move(outer);
  if (!status.ok()) {
    return status;
  }
  return tally->Read();
}

std::shared_ptr<Tally> Tally::Current() { return current; }

void Tally::Add(const std::string& kernel, const sim::Profile& profile) {
  const std::lock_guard lock(mutex_);
  ++launches_;
  total_ += profile.total;
  for (const sim::Profile::Line& line : profile.lines) {
    if (line.counters.bank_conflicts == 0 && Excess(line.counters) == 0) {
      continue;
    }
    const auto [found, is_new] =
        lines_.try_emplace({kernel, line.number}, line);
    if (!is_new) {
      found->second.counters += line.counters;
    }
  }
}

Reading Tally::Read() {
  const std::lock_guard lock(mutex_);
  Reading reading;
  int64_t conflicts_in_loops = 0;
  for (const auto& [key, line] : lines_) {
    const auto& [number, opcode, depth, counters] = line;
    conflicts_in_loops += depth > 0 ? counters.bank_conflicts : 0;
    for (const Count& count :
         {Count{"uncoalesced_transactions", Excess(counters)},
          Count{"bank_conflicts", counters.bank_conflicts}}) {
      if (count.value > 0) {
        reading.wastes.push_back({key.first, number, opcode, depth, count});
      }
    }
  }
  std::ranges::stable_sort(
      reading.wastes, std::greater(),
      [](const Waste& waste) { return waste.count.value; });
  const sim::Traffic& loads = total_.global_loads;
  const sim::Traffic& stores = total_.global_stores;
  reading.totals = {{"launches", launches_},
                    {"warp_instructions", total_.instructions},
                    {"global_requests", loads.requests + stores.requests},
                    {"global_transactions", loads.sectors + stores.sectors},
                    {"load_transactions", loads.sectors},
                    {"store_transactions", stores.sectors},
                    {"uncoalesced_transactions", Excess(total_)},
                    {"shared_requests", total_.shared_requests},
                    {"bank_conflicts", total_.bank_conflicts},
                    {"bank_conflicts_in_loops", conflicts_in_loops}};
  return reading;
}

}  // namespace heddle::cuda::sim_driver

#include "heddle/backends/interp/race_detector.h"

#include <cstddef>
#include <cstdint>

namespace heddle::interp {

Expr RaceDetector::LoopSince(int64_t time) const {
  for (const Loop& loop : loops_) {
    if (loop.start <= time && time < loop.iteration_start) {
      return loop.var;
    }
  }
  return {};
}

Expr RaceDetector::Record(History& history, const std::byte* address,
                          Touch touch) const {
  if (loops_.empty()) {
    return {};
  }
  auto& times = history[address];
  for (const Touch earlier : {Touch::kLoad, Touch::kStore, Touch::kAtomic}) {
    int64_t& time = times[static_cast<size_t>(earlier)];
    const Expr loop = LoopSince(time);
    if (loop && (earlier != touch || touch == Touch::kStore)) {
      return loop;
    }
    // An access that runs beside this one runs beside all that this one does.
    if (!loop && earlier == touch) {
      time = now_;
    }
  }
  return {};
}

}  // namespace heddle::interp

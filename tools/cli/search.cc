#include "heddle/tools/cli/search.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <utility>

namespace heddle::cli {
namespace {

constexpr int kDraws = 1000;

// Option 0 is the model's, which needs no entry.
void Take(const std::string& decision, int option, Search::Decisions& taken) {
  if (option == 0) {
    taken.erase(decision);
  } else {
    taken[decision] = option;
  }
}

}  // namespace

void Search::MoveTo(Decisions taken, const Decisions& offered) {
  best_ = std::move(taken);
  seen_.insert(best_);
  moves_.clear();
  for (const auto& [decision, count] : offered) {
    for (int option = 0; option < count; ++option) {
      moves_.emplace_back(decision, option);
    }
  }
  // What has been tried least comes first, and then the nearest options.
  pending_ = moves_;
  std::ranges::shuffle(pending_, random_);
  std::ranges::stable_sort(pending_, std::greater(), [&](const Move& move) {
    return std::pair(tries_[move], move.second > 2);
  });
}

std::optional<Search::Decisions> Search::Next() {
  while (!pending_.empty()) {
    const Move move = std::move(pending_.back());
    pending_.pop_back();
    Decisions next = best_;
    Take(move.first, move.second, next);
    if (seen_.insert(next).second) {
      ++tries_[move];
      return next;
    }
  }
  for (int draw = 0; draw < kDraws && !moves_.empty(); ++draw) {
    Decisions next = best_;
    for (int i = 0; i < 2 + draw % 3; ++i) {
      const auto& [decision, option] = moves_[random_() % moves_.size()];
      Take(decision, option, next);
    }
    if (seen_.insert(next).second) {
      return next;
    }
  }
  return std::nullopt;
}

}  // namespace heddle::cli

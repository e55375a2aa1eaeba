// The order in which `tune` tries departures from the autoscheduler's choices:
// each alone, from the best so far, and when none of those helps, several.

#ifndef HEDDLE_TOOLS_CLI_SEARCH_H_
#define HEDDLE_TOOLS_CLI_SEARCH_H_

#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace heddle::cli {

// NOLINTNEXTLINE(bugprone-random-generator-seed): a search can be repeated.
class Search {
 public:
  // From a decision to an option, or to the count of its options.
  using Decisions = std::map<std::string, int>;

  // Goes on from `taken`, under which the decisions `offered` came up.
  void MoveTo(Decisions taken, const Decisions& offered);

  // Nothing once it can find nothing new.
  std::optional<Decisions> Next();

 private:
  using Move = std::pair<std::string, int>;

  Decisions best_;
  std::vector<Move> moves_;
  std::vector<Move> pending_;  // The last goes first.
  std::map<Move, int> tries_;
  std::set<Decisions> seen_;
  std::mt19937 random_;
};

}  // namespace heddle::cli

#endif  // HEDDLE_TOOLS_CLI_SEARCH_H_

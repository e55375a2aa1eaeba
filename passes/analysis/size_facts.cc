#include "heddle/passes/analysis/size_facts.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace heddle {
namespace {

constexpr size_t kMaxFacts = 24;

}  // namespace

void SizeFacts::Add(Expr condition) {
  for (Expr fact : Flatten(Op::kAnd, condition)) {
    for (Expr var : FreeVars(fact)) {
      by_var_[var].push_back(fact);
    }
  }
}

std::vector<Expr> SizeFacts::About(std::span<const Expr> topics) const {
  std::vector<Expr> facts;
  auto add_about = [&](Expr topic) {
    for (Expr var : FreeVars(topic)) {
      const auto found = by_var_.find(var);
      if (found == by_var_.end()) {
        continue;
      }
      for (Expr fact : found->second) {
        if (facts.size() == kMaxFacts) {
          return;
        }
        if (std::ranges::find(facts, fact) == facts.end()) {
          facts.push_back(fact);
        }
      }
    }
  };
  if (!by_var_.empty()) {
    std::ranges::for_each(topics, add_about);
  }
  for (size_t next = 0; next < facts.size();) {
    add_about(facts[next++]);
  }
  return facts;
}

}  // namespace heddle

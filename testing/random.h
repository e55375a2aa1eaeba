// Random choices that a seed fixes on every platform, which the standard
// library's distributions do not promise.

#ifndef HEDDLE_TESTING_RANDOM_H_
#define HEDDLE_TESTING_RANDOM_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"

namespace heddle::test {

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t Bits() { return engine_(); }
  size_t Below(size_t count) { return Bits() % count; }
  // Both ends are included.
  int Between(int least, int most) {
    return least + static_cast<int>(Below(most - least + 1));
  }
  bool Percent(int chance) { return Between(0, 99) < chance; }

  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }
  template <typename T>
  T Pick(const std::vector<T>& choices) {
    return choices[Below(choices.size())];
  }

  // The place of one of the weights, as likely as that weight says.
  size_t Weighted(const std::vector<int>& weights) {
    int total = 0;
    for (int weight : weights) {
      total += weight;
    }
    size_t place = 0;
    for (int rest = Between(0, total - 1); rest >= weights[place]; ++place) {
      rest -= weights[place];
    }
    return place;
  }

 private:
  std::mt19937_64 engine_;
};

// Concatenates. Braces, unlike StrCat's arguments, are evaluated left to right,
// so parts may make random choices.
inline std::string Text(std::initializer_list<absl::AlphaNum> parts) {
  std::string text;
  for (const absl::AlphaNum& part : parts) {
    text += part.Piece();
  }
  return text;
}

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_RANDOM_H_

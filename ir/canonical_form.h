// IR as a sequence of numbers that holds all that counts for equality, and
// nothing else. Equality, hashing and the account of a difference all read it,
// so they cannot disagree.

#ifndef HEDDLE_IR_CANONICAL_FORM_H_
#define HEDDLE_IR_CANONICAL_FORM_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "heddle/ir/expr.h"

namespace heddle {

class CanonicalForm {
 public:
  // While it lives, what is added belongs to `field`, or to `field[index]`.
  class Inside {
   public:
    Inside(CanonicalForm& form, const char* field, int64_t index = -1);
    Inside(const Inside&) = delete;
    Inside& operator=(const Inside&) = delete;
    ~Inside();

   private:
    CanonicalForm& form_;
  };

  // Where the words reach `watched`, it notes what they stand for.
  explicit CanonicalForm(size_t watched = SIZE_MAX) : watched_(watched) {}

  void AddNumber(int64_t number);
  void AddText(std::string_view text);
  // Variables are numbered in the order met. `e` may be no expression.
  void AddExpr(Expr e);

  const std::vector<uint64_t>& words() const { return words_; }

  // What the watched word is a part of.
  struct Sighting {
    std::string path;   // As in "body[2].mask".
    std::string value;  // Of that field.
    std::string node;   // Within the value, if that is an expression.
  };
  const Sighting& sighting() const { return sighting_; }

 private:
  struct Step {
    const char* field;
    int64_t index;
  };

  uint64_t AddNode(Expr e);
  bool HasWatchedSince(size_t start) const {
    return start <= watched_ && watched_ < words_.size();
  }
  void Sight(std::string value);

  std::vector<uint64_t> words_;
  // Nodes that differ only in their sites get one number.
  absl::flat_hash_map<Expr, uint64_t> numbers_;
  absl::flat_hash_map<std::vector<uint64_t>, uint64_t> numbers_by_words_;

  size_t watched_;
  std::vector<Step> path_;
  Sighting sighting_;
};

}  // namespace heddle

#endif  // HEDDLE_IR_CANONICAL_FORM_H_

// The characters beyond ASCII, which none of our notations has but which come
// with pasted text.

#ifndef HEDDLE_IR_CHARACTER_H_
#define HEDDLE_IR_CHARACTER_H_

#include <cstdint>
#include <string_view>

namespace heddle {

struct Character {
  uint32_t value = 0;
  int bytes = 0;  // 0 if the text does not start with valid UTF-8.
};

// `text` is not empty.
Character FirstCharacter(std::string_view text);

// What to do about a character that stands for a plain one, such as "write
// `-`". Empty for any other.
std::string_view FixForLookalike(Character character);

}  // namespace heddle

#endif  // HEDDLE_IR_CHARACTER_H_

// Places in a user's source text.

#ifndef HEDDLE_IR_LOCATION_H_
#define HEDDLE_IR_LOCATION_H_

#include <memory>
#include <string>

namespace heddle {

struct Source {
  std::string path;
  std::string text;
  // If `line` is set, there is no text, and this stands for that one place.
  int line = 0;
  int column = 0;  // 0 if unknown.
};

// The bytes [begin, end) of a source, or nowhere if `source` is null.
struct Location {
  std::shared_ptr<const Source> source;
  int begin = 0;
  int end = 0;

  // A place in a file whose text is not at hand, such as a caller's C++.
  static Location At(std::string path, int line, int column = 0);

  // "file:line:column", or "" for nowhere. Columns count code points from 1.
  std::string ToString() const;
  // The source line and a caret line under it, each after a line break.
  std::string Excerpt() const;
};

// A name as the user wrote it.
struct Name {
  std::string text;
  Location location;
};

}  // namespace heddle

#endif  // HEDDLE_IR_LOCATION_H_

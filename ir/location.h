// Places in a user's source text.

#ifndef HEDDLE_IR_LOCATION_H_
#define HEDDLE_IR_LOCATION_H_

#include <memory>
#include <string>

namespace heddle {

struct Source {
  std::string path;
  std::string text;
};

// The bytes [begin, end) of a source, or nowhere if `source` is null.
struct Location {
  std::shared_ptr<const Source> source;
  int begin = 0;
  int end = 0;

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

// Turns many locations into lines and columns, in one sweep of each source.
// Location::ToString reads the source from its start each time.

#ifndef HEDDLE_IR_SERIAL_PLACES_H_
#define HEDDLE_IR_SERIAL_PLACES_H_

#include <map>

#include "absl/container/flat_hash_map.h"
#include "heddle/ir/location.h"

namespace heddle::serial {

class Places {
 public:
  struct Place {
    int line = 0;
    int column = 0;
  };

  // Add every location, then resolve, then find. Each must have a source, and
  // the sources must outlive this.
  void Add(const Location& location);
  void Resolve();
  Place Find(const Location& location) const;

 private:
  absl::flat_hash_map<const Source*, std::map<int, Place>> by_offset_;
};

}  // namespace heddle::serial

#endif  // HEDDLE_IR_SERIAL_PLACES_H_

// The hardware that a target can choose from, which is known only at run time.

#ifndef HEDDLE_RUNTIME_INVENTORY_H_
#define HEDDLE_RUNTIME_INVENTORY_H_

#include <string>
#include <vector>

namespace heddle {

struct Hardware {
  std::string variant;      // The one that chooses it.
  std::string description;  // One line, for lists.
};

// Call it beside RegisterDevice, with the same name. Returns true.
bool RegisterInventory(std::string name, std::vector<Hardware> (*list)());

// It may start a driver. Empty if the target has no inventory.
std::vector<Hardware> ListHardware(const std::string& name);

}  // namespace heddle

#endif  // HEDDLE_RUNTIME_INVENTORY_H_

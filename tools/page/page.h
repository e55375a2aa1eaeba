// One HTML file that shows what a schedule did to a kernel.

#ifndef HEDDLE_TOOLS_PAGE_PAGE_H_
#define HEDDLE_TOOLS_PAGE_PAGE_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "heddle/heddle.h"

namespace heddle::page {

// Sizes and recomputation are counted in a call with `arguments`, whose sizes
// are `sizes`. If that call fails, the page says why in their place.
absl::StatusOr<std::string> Render(
    const Kernel& kernel, const Schedule& schedule,
    const CompileOptions& options, const std::map<std::string, int64_t>& sizes,
    const absl::StatusOr<std::vector<Argument>>& arguments);

}  // namespace heddle::page

#endif  // HEDDLE_TOOLS_PAGE_PAGE_H_

// The page's fixed parts, built into the program.

#ifndef HEDDLE_TOOLS_PAGE_ASSETS_H_
#define HEDDLE_TOOLS_PAGE_ASSETS_H_

#include <string_view>

namespace heddle::page {

extern const std::string_view kMarkup;  // page.html
extern const std::string_view kStyle;   // page.css
extern const std::string_view kScript;  // page.js

}  // namespace heddle::page

#endif  // HEDDLE_TOOLS_PAGE_ASSETS_H_

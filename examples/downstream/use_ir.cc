// Builds, rewrites and prints an expression, with none of the compiler linked.

#include <iostream>
#include <string>

#include "heddle/ir/ir.h"

int main() {
  heddle::Context context;
  const heddle::Expr i = context.NewVar("i", heddle::kIndexType);
  const heddle::Expr j = context.NewVar("j", heddle::kIndexType);
  const heddle::Expr offset = heddle::Substitute(8 * i + j, j, i % 8);
  const std::string text = heddle::ToString(offset);
  std::cout << text << "\n";
  return text == "8 * i + i % 8" ? 0 : 1;
}

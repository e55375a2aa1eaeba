#include "heddle/passes/gpu/program.h"

#include <cstddef>
#include <string>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "heddle/ir/printer.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"

namespace heddle::gpu {
namespace {

using heddle::ToString;

class Printer {
 public:
  explicit Printer(const Program& program) : program_(program) {}

  std::string Text() && {
    for (const Kernel& kernel : program_.kernels) {
      Print(kernel);
    }
    Braced("host", program_.steps);
    return std::move(text_);
  }

 private:
  void Lines(const std::string& lines) {
    for (const auto line : absl::StrSplit(lines, '\n', absl::SkipEmpty())) {
      absl::StrAppend(&text_, std::string(2 * depth_, ' '), line, "\n");
    }
  }

  void Print(const Kernel& kernel) {
    const std::string parameters = absl::StrJoin(
        kernel.parameters, ", ",
        [](std::string* out, const auto& p) { out->append(p.var.name()); });
    Lines(absl::StrCat("kernel ", kernel.name, "(", parameters, ") threads ",
                       absl::StrJoin(kernel.threads, " x "), " {"));
    ++depth_;
    for (const auto& [pointer, element, offset, size] : kernel.shared) {
      Lines(absl::StrCat("shared ", pointer.name(), ": ",
                         Type(element).ToString(), "[", size, "] at ", offset));
    }
    Lines(ToString(kernel.body));
    --depth_;
    Lines("}");
  }

  void Braced(const std::string& head, const Steps& steps) {
    Lines(head + " {");
    ++depth_;
    for (const Step& step : steps) {
      std::visit([&](const auto& s) { Print(s); }, step);
    }
    --depth_;
    Lines("}");
  }

  void Print(const Stmt& stmt) { Lines(ToString(Block{stmt})); }

  void Print(const HostLoop& loop) {
    Braced(absl::StrCat("for ", loop.var.name(), " in ", ToString(loop.begin),
                        "..", ToString(loop.end)),
           loop.body);
  }

  void Print(const HostBranch& branch) {
    Braced("if " + ToString(branch.condition), branch.then_body);
    if (!branch.else_body.empty()) {
      Braced("else", branch.else_body);
    }
  }

  void Print(const ReadBack& read) {
    Lines(
        absl::StrCat("read ", read.var.name(), " from ", read.pointer.name()));
  }

  void Print(const Launch& launch) {
    const std::string blocks = absl::StrJoin(
        launch.blocks, " x ",
        [](std::string* out, Expr e) { out->append(ToString(e)); });
    Lines(absl::StrCat("launch ", program_.kernels[launch.kernel].name,
                       " blocks ", blocks));
  }

  const Program& program_;
  std::string text_;
  size_t depth_ = 0;
};

}  // namespace

std::vector<const Assert*> ChecksOf(const Kernel& kernel) {
  std::vector<const Assert*> checks;
  ForEachStmt(kernel.body, [&](const Stmt& stmt) {
    if (const auto* check = std::get_if<Assert>(&stmt)) {
      checks.push_back(check);
    }
  });
  return checks;
}

bool IsForHost(Expr e) {
  bool fits = !e.Has(Expr::kHasLoad);
  Walk(e, [&](Expr part) {
    const Type type = part.type();
    fits = fits && type.lanes() == 1 && (type.is_integer() || type.is_bool());
    return fits && part.op() != Op::kTensorField;
  });
  return fits;
}

std::string ToString(const Program& program) { return Printer(program).Text(); }

}  // namespace heddle::gpu

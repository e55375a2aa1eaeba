#include "heddle/ir/printer.h"

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/ir/expr_printer.h"
#include "heddle/ir/traverse_stmt.h"

namespace heddle {
namespace {

std::string_view LoopKeyword(LoopKind kind) {
  constexpr std::string_view kWords[] = {"for", "unrolled", "vector",
                                         "parallel"};
  return kWords[static_cast<int>(kind)];
}

std::string AssignmentOperator(const Store& store) {
  if (!store.combine) {
    return "=";
  }
  switch (*store.combine) {
    case Op::kAdd:
      return "+=";
    case Op::kMul:
      return "*=";
    default:
      return absl::StrCat(OpName(*store.combine), "=");
  }
}

class Printer {
 public:
  std::string Text(const Block& block) && {
    Print(block);
    return std::move(text_);
  }

  std::string Text(const Function& function) && {
    const std::string parameters = absl::StrJoin(
        function.parameters, ", ",
        [&](std::string* out, Expr var) { out->append(Declare(var)); });
    Line(absl::StrCat(function.strict ? "strict " : "", "function ",
                      function.name, "(", parameters, ") {"));
    ++depth_;
    for (Expr size : function.sizes) {
      Line(absl::StrCat("size ", exprs_.Bind(size)));
    }
    for (const BufferBinding& binding : function.buffer_map) {
      constexpr std::string_view kAccess[] = {"in ", "inout ", "out "};
      Describe(kAccess[static_cast<int>(binding.access)], binding.buffer,
               absl::StrCat(" of ", exprs_.Text(binding.handle)));
    }
    for (const ConstantBuffer& table : function.constants) {
      Describe("const ", table.buffer,
               absl::StrCat(" = [", exprs_.List(table.values), "]"));
    }
    Print(function.body);
    --depth_;
    Line("}");
    return std::move(text_);
  }

 private:
  void Line(std::string_view line) {
    absl::StrAppend(&text_, std::string(2 * depth_, ' '), line, "\n");
  }

  std::string Declare(Expr var) {
    return absl::StrCat(exprs_.Bind(var), ": ", var.type().ToString());
  }

  // Names the large subgraphs that `roots` share, on lines of their own.
  void Share(const std::vector<Expr>& roots) {
    for (const std::string& definition : exprs_.Share(roots)) {
      Line(definition);
    }
  }

  void Print(const Block& block) {
    const ExprPrinter::Scope scope(exprs_);
    for (const Stmt& stmt : block) {
      std::vector<Expr> roots;
      ForEachExpr(stmt, [&](Expr e) { roots.push_back(e); });
      Share(roots);
      std::visit([&](const auto& s) { Print(s); }, stmt);
    }
  }

  void Indented(const Block& block) {
    ++depth_;
    Print(block);
    --depth_;
  }

  void Print(const Let& let) {
    const std::string value = exprs_.Text(let.value);
    Line(absl::StrCat("let ", Declare(let.var), " = ", value));
  }

  void Print(const Store& store) {
    const std::string target =
        exprs_.Access(store.symbol, store.indices, store.mask);
    Line(absl::StrCat(store.atomic ? "atomic " : "", target, " ",
                      AssignmentOperator(store), " ",
                      exprs_.Text(store.value)));
  }

  void Print(const For& loop) {
    std::string range = exprs_.Text(loop.begin);
    absl::StrAppend(&range, "..", exprs_.Text(loop.end));
    std::string keyword(LoopKeyword(loop.kind));
    if (loop.kind == LoopKind::kUnrolled || loop.kind == LoopKind::kVector) {
      absl::StrAppend(&keyword, "(", loop.max_extent, ")");
    }
    const ExprPrinter::Scope scope(exprs_);
    Line(
        absl::StrCat(keyword, " ", exprs_.Bind(loop.var), " in ", range, " {"));
    Indented(loop.body);
    Line("}");
  }

  void Print(const If& branch) {
    Line(absl::StrCat("if ", exprs_.Text(branch.condition), " {"));
    Indented(branch.then_body);
    if (!branch.else_body.empty()) {
      Line("} else {");
      Indented(branch.else_body);
    }
    Line("}");
  }

  void Print(const Allocate& allocate) {
    constexpr std::string_view kMemory[] = {"heap", "stack", "register"};
    Line(absl::StrCat("allocate ", Shape(allocate.buffer), " in ",
                      kMemory[static_cast<int>(allocate.memory)], "(",
                      exprs_.List(allocate.factors), ")",
                      StorageMap(allocate.buffer)));
  }

  void Print(const Free& free) {
    Line(absl::StrCat("free ", exprs_.Text(free.symbol)));
  }

  void Print(const Assert& check) {
    std::string line = absl::StrCat("assert ", exprs_.Text(check.condition),
                                    ", \"", absl::CEscape(check.message), "\"");
    if (!check.values.empty()) {
      absl::StrAppend(&line, ", ", exprs_.List(check.values));
    }
    Line(line);
  }

  void Print(const Prefetch& prefetch) {
    Line(absl::StrCat("prefetch ",
                      exprs_.Access(prefetch.symbol, prefetch.indices, {})));
  }

  // A parameter's buffer or a table.
  void Describe(std::string_view keyword, const Buffer& buffer,
                std::string_view origin) {
    std::vector<Expr> roots;
    roots.reserve(buffer.dimensions.size());
    for (const Dimension& dimension : buffer.dimensions) {
      roots.push_back(dimension.extent);
    }
    Share(roots);
    const std::string shape = Shape(buffer);
    Line(absl::StrCat(keyword, shape, origin, StorageMap(buffer)));
  }

  // "rows: f32[y - 1 +: 3 folded 4, W]", or "rows: *f32" for a pointer.
  std::string Shape(const Buffer& buffer) {
    const std::string name = exprs_.Bind(buffer.symbol);
    const std::string element = Type(buffer.element).ToString();
    if (buffer.symbol.type() == Scalar::kPointer) {
      return absl::StrCat(name, ": *", element);
    }
    const std::string dimensions = absl::StrJoin(
        buffer.dimensions, ", ", [&](std::string* out, const Dimension& d) {
          if (!d.min.Is(0)) {
            absl::StrAppend(out, exprs_.Text(d.min), " +: ");
          }
          out->append(exprs_.Text(d.extent));
          if (d.modulus != 0) {
            absl::StrAppend(out, " folded ", d.modulus);
          }
        });
    return absl::StrCat(name, ": ", element, "[", dimensions, "]");
  }

  // A stride for each dimension, or "(extent:stride, ...)" if it has several.
  std::string StorageMap(const Buffer& buffer) {
    std::vector<std::string> parts;
    for (const Dimension& dimension : buffer.dimensions) {
      if (dimension.modes.size() == 1) {
        parts.push_back(exprs_.Text(dimension.modes[0].stride));
      } else if (!dimension.modes.empty()) {
        const std::string modes = absl::StrJoin(
            dimension.modes, ", ", [&](std::string* out, const Mode& mode) {
              absl::StrAppend(out, exprs_.Text(mode.extent), ":");
              out->append(exprs_.Text(mode.stride));
            });
        parts.push_back(absl::StrCat("(", modes, ")"));
      }
    }
    return parts.empty()
               ? ""
               : absl::StrCat(" strides [", absl::StrJoin(parts, ", "), "]");
  }

  ExprPrinter exprs_;
  std::string text_;
  size_t depth_ = 0;
};

}  // namespace

std::string ToString(Expr e) {
  ExprPrinter printer;
  const std::vector<std::string> definitions = printer.Share({&e, 1});
  return absl::StrCat(printer.Text(e), definitions.empty() ? "" : " with ",
                      absl::StrJoin(definitions, ", "));
}

std::string ToString(const Block& block) { return Printer().Text(block); }

std::string ToString(const Function& function) {
  return Printer().Text(function);
}

}  // namespace heddle

#include "heddle/ir/printer.h"

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/ir/expr_printer.h"
#include "heddle/ir/syntax.h"
#include "heddle/ir/traverse_stmt.h"

namespace heddle {
namespace {

enum class Style : uint8_t { kFragment, kBrief, kExact };

// Large bounds are mostly near a power of two: "2**48 - 1".
std::string BoundText(Int128 value) {
  constexpr int kNear = 9999;
  const char* sign = value < 0 ? "-" : "";
  const Int128 magnitude = value < 0 ? -value : value;
  for (int power = 20; power <= 64; ++power) {
    const Int128 gap = magnitude - (Int128{1} << power);
    if (-kNear <= gap && gap <= kNear) {
      const auto rest = static_cast<int>(value < 0 ? -gap : gap);
      const std::string head = absl::StrCat(sign, "2**", power);
      return rest == 0
                 ? head
                 : absl::StrCat(head, rest < 0 ? " - " : " + ", std::abs(rest));
    }
  }
  return absl::StrCat(sign, static_cast<uint64_t>(magnitude));
}

std::string Quoted(std::string_view text) {
  return absl::StrCat("\"", absl::CEscape(text), "\"");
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
  explicit Printer(Style style)
      : exact_(style == Style::kExact), exprs_(style != Style::kFragment) {}

  std::string Text(const Block& block) && {
    Print(block);
    return std::move(text_);
  }

  std::string Text(const Function& function) && {
    if (exact_) {
      ForEachStmt(function.body, [&](const Stmt& stmt) {
        exprs_.ExpectBinding(BoundBy(stmt));
      });
    }
    Line(absl::StrCat("heddle ir ", syntax::kVersion));
    const std::string parameters = absl::StrJoin(
        function.parameters, ", ", [&](std::string* out, Expr var) {
          absl::StrAppend(out, exprs_.Bind(var), ": ", var.type().ToString(),
                          Within(var, ValueRange::Of(var.type())));
        });
    Line(absl::StrCat(function.strict ? "strict " : "", "function ",
                      syntax::SpellName(function.name), "(", parameters,
                      ") {"));
    ++depth_;
    for (Expr size : function.sizes) {
      Line(absl::StrCat("size ", exprs_.Bind(size),
                        Within(size, syntax::kSizeRange)));
    }
    for (const BufferBinding& binding : function.buffer_map) {
      Print(binding);
    }
    for (const ConstantBuffer& table : function.constants) {
      const std::string shape = Describe(table.buffer);
      Line(absl::StrCat("const ", shape, " = [", exprs_.List(table.values), "]",
                        StorageMap(table.buffer, /*has_default=*/true)));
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

  // The name that a statement binds.
  std::string Bind(Expr var) {
    return absl::StrCat(exact_ && met_.contains(var) ? "same " : "",
                        exprs_.Bind(var));
  }

  // Call it after Bind. Only a variable's first binding gives its range.
  std::string Within(Expr var, const ValueRange& inferred) {
    if (!exact_ || !met_.insert(var).second ||
        (var.range().Contains(inferred) && inferred.Contains(var.range()))) {
      return "";
    }
    return absl::StrCat(" within ", BoundText(var.range().min), "..",
                        BoundText(var.range().max + 1));
  }

  std::string At(const Location& location) const {
    if (!exact_ || location.source == nullptr) {
      return "";
    }
    const std::string& path = location.source->path;
    return absl::StrCat(" at ", Quoted(path),
                        location.ToString().substr(path.size()));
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
    const std::string name = Bind(let.var);
    Line(absl::StrCat("let ", name, ": ",
                      let.var ? let.var.type().ToString() : "", " = ", value,
                      exact_ ? Within(let.var, let.value.range()) : ""));
  }

  void Print(const Store& store) {
    const Type type = store.value ? store.value.type() : kIndexType;
    const std::string target =
        exprs_.Access(store.symbol, type.scalar(), store.indices, store.mask);
    Line(absl::StrCat(store.atomic ? "atomic " : "", target, " ",
                      AssignmentOperator(store), " ",
                      exprs_.Text(store.value)));
  }

  void Print(const For& loop) {
    std::string range = exprs_.Text(loop.begin);
    absl::StrAppend(&range, "..", exprs_.Text(loop.end));
    std::string keyword(syntax::kLoopKinds[static_cast<int>(loop.kind)]);
    if (loop.kind == LoopKind::kUnrolled || loop.kind == LoopKind::kVector ||
        (exact_ && loop.max_extent != 0)) {
      absl::StrAppend(&keyword, "(", loop.max_extent, ")");
    }
    const ExprPrinter::Scope scope(exprs_);
    const std::string name = Bind(loop.var);
    if (exact_) {
      range += Within(loop.var, syntax::LoopRange(loop.begin, loop.end));
    }
    if (loop.axis != GridAxis::kNone) {
      absl::StrAppend(&range, " on ",
                      syntax::kGridAxes[static_cast<int>(loop.axis) - 1]);
    }
    if (!loop.atom.empty()) {
      absl::StrAppend(&range, " atom ", Quoted(loop.atom));
    }
    if (loop.stages != 0) {
      absl::StrAppend(&range, " stages ", loop.stages);
    }
    Line(absl::StrCat(keyword, " ", name, " in ", range, At(loop.location),
                      " {"));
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
    const Buffer& buffer = allocate.buffer;
    std::string line = "allocate " + Bind(buffer.symbol);
    met_.insert(buffer.symbol);
    absl::StrAppend(&line, Shape(buffer), " in ",
                    syntax::kMemories[static_cast<int>(allocate.memory)]);
    absl::StrAppend(&line, "(", exprs_.List(allocate.factors), ")");
    Line(absl::StrCat(line, StorageMap(buffer, /*has_default=*/true),
                      At(allocate.location)));
  }

  void Print(const Free& free) {
    Line(absl::StrCat("free ", exprs_.Text(free.symbol)));
  }

  void Print(const Assert& check) {
    std::string line = absl::StrCat("assert ", exprs_.Text(check.condition),
                                    ", ", Quoted(check.message));
    if (!check.values.empty()) {
      absl::StrAppend(&line, ", ", exprs_.List(check.values));
    }
    Line(line + At(check.location));
  }

  void Print(const Prefetch& prefetch) {
    Line(absl::StrCat("prefetch ",
                      exprs_.Access(prefetch.symbol, prefetch.element,
                                    prefetch.indices, {})));
  }

  void Print(const Barrier& barrier) {
    Line(barrier.is_global ? "barrier global" : "barrier");
  }

  void Print(const BufferBinding& binding) {
    const Buffer& buffer = binding.buffer;
    std::string line =
        absl::StrCat(syntax::kAccesses[static_cast<int>(binding.access)], " ",
                     Describe(buffer));
    if (binding.rank != std::ssize(buffer.dimensions)) {
      absl::StrAppend(&line, " rank ", binding.rank);
    }
    absl::StrAppend(&line, " of ", exprs_.Text(binding.handle));
    Line(absl::StrCat(line, StorageMap(buffer, /*has_default=*/false),
                      At(binding.location)));
  }

  // The name and the shape of a parameter's buffer or a table.
  std::string Describe(const Buffer& buffer) {
    std::vector<Expr> roots;
    for (const Dimension& dimension : buffer.dimensions) {
      roots.insert(roots.end(), {dimension.min, dimension.extent});
      for (const Mode& mode : dimension.modes) {
        roots.push_back(mode.stride);
      }
    }
    Share(roots);
    const std::string name = exprs_.Bind(buffer.symbol);
    return name + Shape(buffer);
  }

  // ": f32[y - 1 +: 3 folded 4, W]". A pointer's type starts with a star.
  std::string Shape(const Buffer& buffer) {
    exprs_.DeclareElement(buffer.symbol, buffer.element);
    const bool is_pointer =
        buffer.symbol && buffer.symbol.type() == Scalar::kPointer;
    std::string type = absl::StrCat(is_pointer ? ": *" : ": ",
                                    Type(buffer.element).ToString());
    if (is_pointer && buffer.dimensions.empty()) {
      return type;
    }
    const std::string dimensions = absl::StrJoin(
        buffer.dimensions, ", ", [&](std::string* out, const Dimension& d) {
          if (!d.min || !d.min.Is(0)) {
            absl::StrAppend(out, exprs_.Text(d.min), " +: ");
          }
          out->append(exprs_.Text(d.extent));
          if (d.modulus != 0) {
            absl::StrAppend(out, " folded ", d.modulus);
          }
        });
    return absl::StrCat(type, "[", dimensions, "]");
  }

  // For each dimension, a stride or "(extent:stride, ...)". With `has_default`,
  // saying nothing would mean row-major.
  std::string StorageMap(const Buffer& buffer, bool has_default) {
    bool says_strides = false;
    std::vector<std::string> parts;
    for (const Dimension& dimension : buffer.dimensions) {
      says_strides = says_strides || has_default || !dimension.modes.empty();
      // No access looks at the extent of the last mode.
      if (dimension.modes.size() == 1 &&
          (!exact_ || dimension.modes[0].extent == dimension.extent)) {
        parts.push_back(exprs_.Text(dimension.modes[0].stride));
      } else {
        const std::string modes = absl::StrJoin(
            dimension.modes, ", ", [&](std::string* out, const Mode& mode) {
              absl::StrAppend(out, exprs_.Text(mode.extent), ":");
              out->append(exprs_.Text(mode.stride));
            });
        parts.push_back(absl::StrCat("(", modes, ")"));
      }
    }
    std::string text;
    if (says_strides) {
      text = absl::StrCat(" strides [", absl::StrJoin(parts, ", "), "]");
    }
    const auto [bits, base, shift] = buffer.swizzle;
    if (bits != 0 || base != 0 || shift != 0) {
      absl::StrAppend(&text, " swizzle(", bits, ", ", base, ", ", shift, ")");
    }
    return text;
  }

  bool exact_;
  ExprPrinter exprs_;
  absl::flat_hash_set<Expr> met_;  // The variables that have been bound.
  std::string text_;
  size_t depth_ = 0;
};

}  // namespace

std::string ToString(Expr e) {
  ExprPrinter printer(/*for_parser=*/false);
  const std::vector<std::string> definitions = printer.Share({&e, 1});
  return absl::StrCat(printer.Text(e), definitions.empty() ? "" : " with ",
                      absl::StrJoin(definitions, ", "));
}

std::string ToString(const Block& block) {
  return Printer(Style::kFragment).Text(block);
}

std::string ToString(const Function& function) {
  return Printer(Style::kExact).Text(function);
}

std::string ToBriefString(const Function& function) {
  return Printer(Style::kBrief).Text(function);
}

}  // namespace heddle

#include "heddle/ir/schedule.h"

#include <cstddef>
#include <iterator>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "heddle/ir/syntax.h"

namespace heddle {
namespace {

std::string Quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') {
      quoted += '\\';
    }
    quoted += c;
  }
  return quoted + '"';
}

std::string List(std::span<const Term> terms) {
  std::string text;
  for (const Term& term : terms) {
    text += text.empty() ? "" : ", ";
    text += ToString(term);
  }
  return text;
}

// In parentheses if it holds together less tightly than `least`.
std::string Print(const Term& term, int least) {
  switch (term.kind) {
    case Term::Kind::kName:
      return term.text;
    case Term::Kind::kInteger:
      return std::to_string(term.value);
    case Term::Kind::kString:
      return Quote(term.text);
    case Term::Kind::kOperation:
      break;
  }
  const syntax::Operator* op = syntax::FindOperator(term.op);
  if (op == nullptr) {
    return std::string(OpName(term.op)) + "(" + List(term.operands) + ")";
  }
  const syntax::Precedence own = op->precedence;
  std::string text(op->text);
  if (op->is_prefix()) {
    text += (term.op == Op::kNot ? " " : "") + Print(term.operands[0], own);
  } else {
    // `a < b < c` would read back as a chain.
    const int left = own + (own == syntax::kComparison ? 1 : 0);
    text = Print(term.operands[0], left) + " " + text + " " +
           Print(term.operands[1], own + 1);
  }
  return own < least ? "(" + text + ")" : text;
}

struct Style {
  size_t indent = 0;
  bool chains = false;
};

std::string CallOf(const Directive& directive) {
  std::string text = std::string(DirectiveName(directive.kind)) + "(" +
                     List(directive.arguments);
  if (directive.tail != Tail::kDefault) {
    text.append(", tail=").append(TailName(directive.tail));
  }
  return text + ")";
}

void AppendBlock(std::span<const Directive> directives, Style style,
                 std::string& text);

void Append(const Directive& directive, Style style, std::string& text) {
  if (!directive.result.text.empty()) {
    text += directive.result.text + " = ";
  }
  if (!directive.stage.text.empty()) {
    text += directive.stage.text + ".";
  }
  text += CallOf(directive);
  if (directive.kind == DirectiveKind::kSpecialize) {
    AppendBlock(directive.body, style, text);
  }
}

bool MayChain(const Directive& directive) {
  return !directive.stage.text.empty() && directive.result.text.empty() &&
         directive.kind != DirectiveKind::kSpecialize;
}

void AppendBlock(std::span<const Directive> directives, Style style,
                 std::string& text) {
  constexpr size_t kColumns = 100;
  const Style inside = {style.indent + 2, style.chains};
  text += " {";
  const Directive* last = nullptr;
  for (const Directive& directive : directives) {
    if (style.chains && last != nullptr && MayChain(*last) &&
        MayChain(directive) && last->stage.text == directive.stage.text) {
      const std::string call = "." + CallOf(directive);
      if (text.size() - text.rfind('\n') + call.size() > kColumns) {
        text += '\n' + std::string(inside.indent + 2, ' ');
      }
      text += call;
    } else {
      text += '\n' + std::string(inside.indent, ' ');
      Append(directive, inside, text);
    }
    last = &directive;
  }
  text += '\n' + std::string(style.indent, ' ') + '}';
}

std::string Print(const Schedule& schedule, Style style) {
  std::string text = "schedule " + schedule.name + " for " + schedule.kernel;
  AppendBlock(schedule.directives, style, text);
  return text + "\n";
}

}  // namespace

const char* DirectiveName(DirectiveKind kind) {
  static constexpr const char* kNames[] = {"split",         "tile",
                                           "fuse",          "reorder",
                                           "skew",          "shift",
                                           "split_at",      "vectorize",
                                           "unroll",        "parallel",
                                           "bind",          "cooperate",
                                           "gpu_tile",      "compute_with",
                                           "fission",       "atomic",
                                           "prefetch",      "pipeline",
                                           "inline",        "compute_root",
                                           "compute_at",    "store_root",
                                           "store_at",      "fold_storage",
                                           "store_in",      "reorder_storage",
                                           "split_storage", "align_storage",
                                           "pad_storage",   "layout",
                                           "swizzle",       "in",
                                           "clone_in",      "cache_write",
                                           "rfactor",       "tensorize",
                                           "copy_with",     "specialize",
                                           "auto"};
  static_assert(std::size(kNames) ==
                static_cast<int>(DirectiveKind::kAuto) + 1);
  return kNames[static_cast<int>(kind)];
}

const char* TailName(Tail tail) {
  switch (tail) {
    case Tail::kGuard:
      return "guard";
    case Tail::kShift:
      return "shift";
    case Tail::kRound:
      return "round";
    default:
      return "?";
  }
}

Schedule Schedule::Naive(std::string kernel) {
  return {.name = "naive", .kernel = std::move(kernel), .stores_all = true};
}

Schedule Schedule::Auto(std::string kernel) {
  return {.name = "auto",
          .kernel = std::move(kernel),
          .directives = {{.kind = DirectiveKind::kAuto}}};
}

std::string ToString(const Term& term) { return Print(term, syntax::kLoosest); }

std::string ToString(const Directive& directive) {
  std::string text;
  Append(directive, {}, text);
  return text;
}

std::string ToString(const Schedule& schedule) { return Print(schedule, {}); }

std::string ToBriefString(const Schedule& schedule) {
  return Print(schedule, {.chains = true});
}

}  // namespace heddle

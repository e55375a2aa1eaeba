#include "heddle/ir/schedule.h"

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace heddle {
namespace {

// How tightly a piece of text holds together, loosest first.
enum Precedence : uint8_t {
  kOr,
  kAnd,
  kNot,
  kComparison,
  kSum,
  kProduct,
  kSign,
};

struct Infix {
  Op op;
  const char* text;
  Precedence precedence;
};

constexpr Infix kInfixes[] = {
    {Op::kOr, " or ", kOr},         {Op::kAnd, " and ", kAnd},
    {Op::kEq, " == ", kComparison}, {Op::kNe, " != ", kComparison},
    {Op::kLt, " < ", kComparison},  {Op::kLe, " <= ", kComparison},
    {Op::kAdd, " + ", kSum},        {Op::kSub, " - ", kSum},
    {Op::kMul, " * ", kProduct},    {Op::kDiv, " / ", kProduct},
    {Op::kMod, " % ", kProduct},
};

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
  auto group = [&](Precedence precedence, const std::string& text) {
    return precedence < least ? "(" + text + ")" : text;
  };
  if (term.op == Op::kNeg) {
    return "-" + Print(term.operands[0], kSign);
  }
  if (term.op == Op::kNot) {
    return group(kNot, "not " + Print(term.operands[0], kNot));
  }
  for (const auto& [op, text, precedence] : kInfixes) {
    if (op == term.op) {
      // `a < b < c` would read back as a chain.
      const int left = precedence + (precedence == kComparison ? 1 : 0);
      return group(precedence, Print(term.operands[0], left) + text +
                                   Print(term.operands[1], precedence + 1));
    }
  }
  return std::string(OpName(term.op)) + "(" + List(term.operands) + ")";
}

void AppendBlock(std::span<const Directive> directives, size_t indent,
                 std::string& text);

void Append(const Directive& directive, size_t indent, std::string& text) {
  static constexpr const char* kTails[] = {"", ", tail=guard", ", tail=shift",
                                           ", tail=round"};
  if (!directive.result.text.empty()) {
    text += directive.result.text + " = ";
  }
  if (!directive.stage.text.empty()) {
    text += directive.stage.text + ".";
  }
  text += DirectiveName(directive.kind);
  text += "(" + List(directive.arguments) +
          kTails[static_cast<int>(directive.tail)] + ")";
  if (directive.kind == DirectiveKind::kSpecialize) {
    AppendBlock(directive.body, indent, text);
  }
}

void AppendBlock(std::span<const Directive> directives, size_t indent,
                 std::string& text) {
  text += " {\n";
  for (const Directive& directive : directives) {
    text.append(indent + 2, ' ');
    Append(directive, indent + 2, text);
    text += '\n';
  }
  text.append(indent, ' ');
  text += '}';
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
                                           "copy_with",     "specialize"};
  static_assert(std::size(kNames) ==
                static_cast<int>(DirectiveKind::kSpecialize) + 1);
  return kNames[static_cast<int>(kind)];
}

Schedule Schedule::Naive(std::string kernel) {
  return {.name = "naive", .kernel = std::move(kernel), .stores_all = true};
}

std::string ToString(const Term& term) { return Print(term, kOr); }

std::string ToString(const Directive& directive) {
  std::string text;
  Append(directive, 0, text);
  return text;
}

std::string ToString(const Schedule& schedule) {
  std::string text = "schedule " + schedule.name + " for " + schedule.kernel;
  AppendBlock(schedule.directives, 0, text);
  return text + "\n";
}

}  // namespace heddle

#include "heddle/ir/canonical_form.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/post_order.h"
#include "heddle/ir/printer.h"

namespace heddle {
namespace {

// An expression's words are its new nodes, and then a reference to its root.
enum Tag : uint8_t { kNothing, kNode, kReference };

constexpr size_t kLongestQuotation = 400;

std::string Quote(Expr e) {
  if (e.depth() > static_cast<int>(kLongestQuotation)) {
    return absl::StrCat("`", OpName(e.op()), "(...)`");
  }
  const std::string text = ToString(e);
  return absl::StrCat("`", text.substr(0, kLongestQuotation),
                      text.size() > kLongestQuotation ? "...`" : "`");
}

std::string Decimal(Int128 value) {
  return value < 0 ? std::to_string(static_cast<int64_t>(value))
                   : std::to_string(static_cast<uint64_t>(value));
}

// With what its text leaves out.
std::string Describe(Expr e) {
  std::string text = absl::StrCat("the ", e.type().ToString(), " ", Quote(e));
  if (e.is_var() && !e.range().Contains(ValueRange::Of(e.type()))) {
    absl::StrAppend(&text, " from ", Decimal(e.range().min), " to ",
                    Decimal(e.range().max));
  } else if (e.is_const() && e.type().is_float()) {
    absl::StrAppend(&text, " with the bits 0x", absl::Hex(e.attribute()));
  }
  return text;
}

}  // namespace

CanonicalForm::Inside::Inside(CanonicalForm& form, const char* field,
                              int64_t index)
    : form_(form) {
  form_.path_.push_back({field, index});
}

CanonicalForm::Inside::~Inside() { form_.path_.pop_back(); }

void CanonicalForm::AddNumber(int64_t number) {
  words_.push_back(number);
  if (HasWatchedSince(words_.size() - 1)) {
    Sight(absl::StrCat(number));
  }
}

void CanonicalForm::AddText(std::string_view text) {
  const size_t start = words_.size();
  words_.push_back(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    if (i % 8 == 0) {
      words_.push_back(0);
    }
    words_.back() = words_.back() << 8 | static_cast<unsigned char>(text[i]);
  }
  if (HasWatchedSince(start)) {
    Sight(absl::StrCat("`", absl::Utf8SafeCHexEscape(text), "`"));
  }
}

void CanonicalForm::AddExpr(Expr e) {
  const size_t start = words_.size();
  if (e) {
    ComputeBottomUp(e, numbers_, [this](Expr node) { return AddNode(node); });
    words_.insert(words_.end(), {kReference, numbers_.at(e)});
  } else {
    words_.push_back(kNothing);
  }
  if (HasWatchedSince(start)) {
    Sight(e ? Quote(e) : "no expression");
  }
}

uint64_t CanonicalForm::AddNode(Expr e) {
  const uint64_t fresh = numbers_by_words_.size();
  std::vector<uint64_t> words = {kNode, static_cast<uint64_t>(e.op()),
                                 static_cast<uint64_t>(e.type().scalar()),
                                 static_cast<uint64_t>(e.type().lanes())};
  if (e.is_var()) {
    words.insert(words.end(), {fresh, static_cast<uint64_t>(e.range().min),
                               static_cast<uint64_t>(e.range().max)});
  } else {
    const bool has_site = e.op() == Op::kRead || e.op() == Op::kCall;
    words.push_back(has_site ? 0 : e.attribute());
    words.push_back(e.operands().size());
    for (const Expr operand : e.operands()) {
      words.push_back(numbers_.at(operand));
    }
  }
  const auto [entry, is_new] = numbers_by_words_.try_emplace(words, fresh);
  if (!is_new) {
    return entry->second;
  }
  const size_t start = words_.size();
  words_.insert(words_.end(), words.begin(), words.end());
  if (HasWatchedSince(start)) {
    sighting_.node = Describe(e);
  }
  // A schedule can name a reduction's loops.
  if (e.op() == Op::kRange) {
    const Inside inside(*this, "reduction index");
    AddText(e.operand(0).name());
  }
  return fresh;
}

void CanonicalForm::Sight(std::string value) {
  if (!sighting_.value.empty()) {
    return;  // An inner field has said it better.
  }
  sighting_.value = std::move(value);
  for (const auto& [field, index] : path_) {
    absl::StrAppend(&sighting_.path, sighting_.path.empty() ? "" : ".", field,
                    index < 0 ? "" : absl::StrCat("[", index, "]"));
  }
}

}  // namespace heddle

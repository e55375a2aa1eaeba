#include "heddle/frontend/dsl/recording.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/frontend/dsl/stage.h"
#include "heddle/frontend/lexer.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"

namespace heddle::frontend {
namespace {

using Kind = Node::Kind;

// Takes the indices that a head or a range binds out of `free`.
void RemoveBound(const Node& binder, std::vector<const Node*>& free) {
  if (binder.kind == Kind::kRange) {
    std::erase(free, binder.operands[0].node.get());
  } else if (binder.kind == Kind::kHead) {
    for (const dsl::Operand& part : binder.operands) {
      if (part.node.get() != nullptr) {
        RemoveBound(*part.node.get(), free);
      }
    }
  }
}

std::shared_ptr<Recording> KernelOf(const dsl::Operand& use) {
  const Node* node = use.node.get();
  return node == nullptr || node->symbol == nullptr
             ? nullptr
             : node->symbol->kernel.lock();
}

}  // namespace

dsl::Handle Node::Make(NodeFields fields, std::vector<dsl::Operand> operands) {
  return dsl::Handle(
      std::make_shared<Node>(std::move(fields), std::move(operands)));
}

Node::Node(NodeFields fields, std::vector<dsl::Operand> parts)
    : NodeFields(std::move(fields)), operands(std::move(parts)) {
  if (is_symbol()) {
    symbol = this;
    return;
  }
  if (kind == Kind::kVar) {
    free = {this};
  }
  const bool is_range = kind == Kind::kRange;
  opens_domain = is_range && operands.size() == 1;
  // Backwards, since a range binds its index in what follows it.
  for (const dsl::Operand& operand :
       std::views::reverse(std::span(operands).subspan(is_range ? 1 : 0))) {
    const Node* part = operand.node.get();
    if (part == nullptr) {
      continue;
    }
    RemoveBound(*part, free);
    for (const Node* var : part->free) {
      if (std::ranges::find(free, var) == free.end()) {
        free.push_back(var);
      }
    }
    opens_domain = opens_domain || part->opens_domain;
    symbol = part->symbol != nullptr ? part->symbol : symbol;
  }
}

// A chain of any length must not unwind by recursion, so this keeps alive the
// operands of each node that it lets die.
Node::~Node() {
  std::vector<std::shared_ptr<const Node>> pending;
  pending.reserve(operands.size());
  for (dsl::Operand& operand : operands) {
    pending.push_back(std::move(operand.node.node_));
  }
  while (!pending.empty()) {
    const std::shared_ptr<const Node> last = std::move(pending.back());
    pending.pop_back();
    if (last.use_count() == 1) {
      for (const dsl::Operand& operand : last->operands) {
        pending.push_back(operand.node.node_);
      }
    }
  }
}

absl::Status Node::CheckNotChained() const {
  auto orders = [](const Node* node) {
    return node != nullptr && node->kind == Kind::kOperation &&
           (node->op == Op::kLt || node->op == Op::kLe);
  };
  if (!orders(this) || !orders(operands[0].node.get()) ||
      orders(operands[1].node.get())) {
    return absl::OkStatus();
  }
  return Diagnostic(Locate(place), "C++ does not chain comparisons")
      .Help("write `a < b && b < c`, or cast `a < b` to compare it")
      .status();
}

void Recording::Fail(dsl::Place place, std::string message) {
  steps.push_back(
      {.subject = {dsl::Handle(), place}, .text = std::move(message)});
}

void Recording::Nest(Step opener, std::span<const Block> blocks) {
  steps.push_back(std::move(opener));
  ++open_blocks_;
  for (size_t i = 0; i < blocks.size(); ++i) {
    blocks[i]();
    steps.push_back(
        {i + 1 < blocks.size() ? Step::Kind::kElse : Step::Kind::kEnd});
  }
  --open_blocks_;
}

void Recording::Schedule(std::string_view schedule, dsl::Place place,
                         Block directives) {
  if (current_ || specializations_ != 0) {
    Fail(place, "a schedule cannot stand inside another");
    return;
  }
  current_ = schedules.size();
  schedules.push_back({{std::string(schedule), Locate(place)}});
  directives();
  current_.reset();
}

void Recording::Direct(RecordedDirective directive) {
  if (!current_ && !default_) {
    default_ = schedules.size();
    schedules.push_back(
        {{std::string(dsl::kDefaultSchedule), Locate(directive.place)}});
  }
  directive.depth = specializations_;
  schedules[current_.value_or(default_.value_or(0))].directives.push_back(
      std::move(directive));
}

void Recording::Specialize(const std::optional<dsl::Operand>& stage,
                           const dsl::Operand& condition, Block directives) {
  Direct({DirectiveKind::kSpecialize, condition.place, stage, {condition}});
  ++specializations_;
  directives();
  --specializations_;
}

void Recording::NameStage(const Node& stage, std::string_view text,
                          dsl::Place place) {
  if (stage.kind != Kind::kMadeStage || stage_names.contains(&stage)) {
    Fail(place, "this stage has a name already");
    return;
  }
  stage_names[&stage] = {std::string(text), Locate(place)};
  absl::StrAppend(&all_names, text, " ");
}

absl::StatusOr<const Node*> Recording::Check(const dsl::Operand& use) const {
  const Node* node = use.node.get();
  if (node == nullptr) {
    return ErrorAt(
        Locate(use.place),
        "this uses a default-constructed handle, which stands for nothing");
  }
  if (node->is_symbol() && node->kernel.lock().get() != this) {
    return Diagnostic(
               Locate(use.place),
               absl::StrCat(
                   node->name.empty() ? "this stage" : "`" + node->name + "`",
                   " belongs to another kernel than `", name.text, "`"))
        .Note(Locate(node->place), "it is declared here")
        .status();
  }
  return node;
}

std::shared_ptr<Recording> KernelOf(const dsl::Operand& first,
                                    std::span<const dsl::Operand> others) {
  std::shared_ptr<Recording> kernel = KernelOf(first);
  for (size_t i = 0; kernel == nullptr && i < others.size(); ++i) {
    kernel = KernelOf(others[i]);
  }
  return kernel;
}

Location Locate(dsl::Place place) {
  return Location::At(place.file_name(), static_cast<int>(place.line()),
                      static_cast<int>(place.column()));
}

absl::StatusOr<Name> NameOf(const Node& node) {
  Name name = {node.name, Locate(node.place)};
  HEDDLE_RETURN_IF_ERROR(CheckSpelling(name));
  return name;
}

std::string TypeName(dsl::ElementType type) {
  return Type(type.scalar).is_value() ? Type(type.scalar).ToString() : "?";
}

}  // namespace heddle::frontend

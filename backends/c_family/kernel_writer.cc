#include "heddle/backends/c_family/kernel_writer.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"

namespace heddle::c_family {

KernelWriter::KernelWriter(Unit& unit, const Block& body,
                           std::span<const Expr> thread_indices)
    : Writer(unit), of_thread_(thread_indices.begin(), thread_indices.end()) {
  ForEachStmt(body, [&](const Stmt& stmt) {
    if (const auto* barrier = std::get_if<Barrier>(&stmt)) {
      has_barrier_ = true;
      has_global_barrier_ = has_global_barrier_ || barrier->is_global;
    }
  });
}

bool KernelWriter::HoldsBarrier(const Stmt& stmt) {
  bool holds = std::holds_alternative<Barrier>(stmt);
  ForEachBlock(
      stmt, [&](const Block& block) { holds = holds || HoldsBarrier(block); });
  return holds;
}

bool KernelWriter::HoldsBarrier(std::span<const Stmt> block) {
  return std::ranges::any_of(
      block, [&](const Stmt& stmt) { return HoldsBarrier(stmt); });
}

bool KernelWriter::FollowsThread(Expr value) const {
  if (!value.type().is_value() || value.Has(Expr::kHasLoad)) {
    return false;
  }
  return std::ranges::any_of(
      FreeVars(value), [&](Expr var) { return of_thread_.contains(var); });
}

void KernelWriter::WriteStmt(const Stmt& stmt) {
  if (!has_barrier_ || can_leave_ || std::holds_alternative<Assert>(stmt)) {
    Writer::WriteStmt(stmt);
    return;
  }
  if (HoldsBarrier(stmt)) {
    ForgetTemporaries();
    Writer::WriteStmt(stmt);
    return;
  }
  if (const auto* let = std::get_if<Let>(&stmt);
      let != nullptr && FollowsThread(let->value)) {
    KeepNothingFrom(let->var);
    DefineOnUse(let->var, let->value);
    return;
  }
  can_leave_ = true;
  Writer::WriteStmt(stmt);
  can_leave_ = false;
  if (!label_.empty()) {
    Line(label_ + ":;");
    label_.clear();
  }
}

void KernelWriter::WriteContained(std::span<const Stmt> statements,
                                  std::string on_failure) {
  const bool could_leave = std::exchange(can_leave_, true);
  std::string outer_label = std::exchange(label_, "");
  on_failure_.swap(on_failure);
  Open("");
  WriteBlock(statements);
  Close();
  if (!label_.empty()) {
    Line(label_ + ":;");
  }
  on_failure_.swap(on_failure);
  label_ = std::move(outer_label);
  can_leave_ = could_leave;
}

void KernelWriter::WriteFailure(const Assert& check) {
  Line(Comment(check.message));
  WriteRecord(++checks_, check);
  if (!on_failure_.empty()) {
    Line(on_failure_);
  }
  if (can_leave_ && label_.empty()) {
    label_ = absl::StrCat("leave", ++labels_);
  }
  Line(can_leave_ ? absl::StrCat("goto ", label_, ";") : "return;");
}

}  // namespace heddle::c_family

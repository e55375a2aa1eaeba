// A pass from outside Heddle. Linking it in gives `-p` and FindPasses its name.

#include <variant>

#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/registry.h"

namespace {

void Serialize(heddle::Function& function) {
  heddle::ForEachStmt(function.body, [](heddle::Stmt& stmt) {
    auto* loop = std::get_if<heddle::For>(&stmt);
    if (loop != nullptr && loop->kind == heddle::LoopKind::kParallel) {
      loop->kind = heddle::LoopKind::kSerial;
      loop->axis = heddle::GridAxis::kNone;
    }
  });
}

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): only out of memory.
[[maybe_unused]] const bool kRegistered = heddle::RegisterPass(
    {"serialize", Serialize, "makes parallel loops serial"});

}  // namespace

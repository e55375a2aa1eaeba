#include "heddle/passes/gpu/overlap.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <variant>

#include "absl/container/flat_hash_set.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/gpu/walks.h"
#include "heddle/passes/loop/statements.h"

namespace heddle::gpu {
namespace {

using Pointers = absl::flat_hash_set<Expr>;

// More stages than any device has the memory for.
constexpr int64_t kMaxStages = 1 << 16;

// What the statements store to, and have not allocated themselves.
Pointers Written(Statements statements) {
  Pointers written;
  ForEachAccess(statements, [&](const Access& access) {
    if (access.store != nullptr) {
      written.insert(access.pointer);
    }
  });
  for (const Stmt& stmt : statements) {
    ForEachBlock(stmt, [&](const Block& inner) {
      ForEachStmt(inner, [&](const Stmt& s) { written.erase(BoundBy(s)); });
    });
  }
  return written;
}

// In elements, if it is a block's buffer of constant size.
std::optional<int64_t> SharedSize(const Allocate& allocate) {
  const std::optional<int64_t> size = ElementCount(allocate);
  return allocate.memory == Memory::kShared && size &&
                 *size < kSizeLimit / kMaxStages
             ? size
             : std::nullopt;
}

// The body of a loop, taken apart.
struct Parts {
  Block head;    // Lets and Allocates.
  Block copies;  // Phases that could run in an earlier iteration.
  Block rest;
  Pointers filled;
};

Parts TakeApart(const Block& body) {
  const Pointers changing = Written(body);
  Pointers unfilled;
  auto is_copy = [&](const Stmt& phase) {
    const Pointers written = Written(Just(phase));
    bool reads_changing = false;
    ForEachAccess(Just(phase), [&](const Access& access) {
      reads_changing |=
          access.store == nullptr && changing.contains(access.pointer);
    });
    return !written.empty() && !reads_changing &&
           !HoldsA<Barrier>(Just(phase)) &&
           std::ranges::all_of(written,
                               [&](Expr p) { return unfilled.contains(p); });
  };
  Parts parts;
  size_t next = 0;
  for (; next < body.size(); ++next) {
    const Stmt& stmt = body[next];
    const auto* let = std::get_if<Let>(&stmt);
    if (const auto* allocate = std::get_if<Allocate>(&stmt)) {
      parts.head.push_back(stmt);
      if (SharedSize(*allocate)) {
        unfilled.insert(allocate->buffer.symbol);
      }
    } else if (let != nullptr && !let->value.Has(Expr::kHasLoad)) {
      parts.head.push_back(stmt);
    } else if (is_copy(stmt)) {
      parts.copies.push_back(stmt);
      for (Expr pointer : Written(Just(stmt))) {
        unfilled.erase(pointer);
        parts.filled.insert(pointer);
      }
    } else if (!std::holds_alternative<Barrier>(stmt)) {
      break;
    }
  }
  parts.rest.assign(body.begin() + static_cast<std::ptrdiff_t>(next),
                    body.end());
  return parts;
}

// Returns false if it leaves the loop alone. If not, the slots are in `before`.
bool MakeSlots(const Nest& nest, For& loop, Block& before) {
  // A thread that fails must not leave while copies are under way. A loop with
  // no barrier is a single phase.
  if (!nest.limits.has_async_copies || loop.stages < 2 ||
      !HoldsA<Barrier>(loop.body) || HoldsA<Assert>(loop.body) ||
      (loop.end - loop.begin).may_wrap()) {
    return false;
  }
  Parts parts = TakeApart(loop.body);
  if (parts.copies.empty() || parts.rest.empty() ||
      std::ranges::any_of(Written(parts.rest),
                          [&](Expr p) { return parts.filled.contains(p); })) {
    return false;
  }
  Context& context = *nest.context;
  loop.stages = std::min(loop.stages, kMaxStages);
  const Expr slot = context.NewVar("slot", kIndexType, {0, loop.stages - 1});
  Block body = {Let{slot, (loop.var - loop.begin) % loop.stages}};
  for (Stmt& stmt : parts.head) {
    if (!parts.filled.contains(BoundBy(stmt))) {
      body.push_back(std::move(stmt));
      continue;
    }
    auto& allocate = std::get<Allocate>(before.emplace_back(std::move(stmt)));
    const int64_t bytes = Type(allocate.buffer.element).bytes();
    const int64_t size = SharedSize(allocate).value_or(0);
    const int64_t unit = nest.AlignmentFor(size * bytes) / bytes;
    const int64_t room = (size + unit - 1) / unit * unit;
    allocate.factors = {context.Index(loop.stages * room)};
    for (Block* block : {&parts.copies, &parts.rest}) {
      MapIndices(*block, allocate.buffer.symbol,
                 [&](Expr index) { return Offset(index, slot * room); });
    }
  }
  for (Block* block : {&parts.copies, &parts.rest}) {
    body.emplace_back(Barrier{});
    Append(std::move(*block), body);
  }
  loop.body = std::move(body);
  return true;
}

void Visit(const Nest& nest, Block& block, bool is_in_phase) {
  Block out;
  for (Stmt& stmt : block) {
    auto* loop = std::get_if<For>(&stmt);
    const bool is_apart =
        is_in_phase || (loop != nullptr && loop->axis != GridAxis::kNone);
    ForEachBlock(stmt, [&](Block& inner) { Visit(nest, inner, is_apart); });
    if (loop != nullptr && loop->stages != 0 &&
        (is_apart || !MakeSlots(nest, *loop, out))) {
      loop->stages = 0;
      loop->atom.clear();
    }
    out.push_back(std::move(stmt));
  }
  block = std::move(out);
}

}  // namespace

void MakeSlotsForCopies(Nest& nest) {
  Visit(nest, nest.body, /*is_in_phase=*/false);
}

}  // namespace heddle::gpu

#include "heddle/passes/gpu/footprint.h"

#include <algorithm>
#include <bit>
#include <variant>

#include "heddle/ir/traverse_stmt.h"
#include "heddle/passes/schedule/reducers.h"

namespace heddle::gpu {
namespace {

// An atomic store has its operation's bit, and these two are no combiners.
constexpr Ways kRead = Ways{1} << static_cast<int>(Op::kConst);
constexpr Ways kWrite = Ways{1} << static_cast<int>(Op::kVar);

}  // namespace

bool Conflict(Ways a, Ways b) {
  return a != 0 && b != 0 && (!std::has_single_bit(a | b) || a == kWrite);
}

void Merge(const Footprint& from, Footprint& into) {
  for (const auto& [pointer, ways] : from) {
    into[pointer] |= ways;
  }
}

bool Conflict(const Footprint& a, const Footprint& b) {
  return std::ranges::any_of(a, [&](const auto& entry) {
    const auto found = b.find(entry.first);
    return found != b.end() && Conflict(entry.second, found->second);
  });
}

Footprints::Footprints(const Block& body, bool strict) : strict_(strict) {
  ForEachStmt(body, [&](const Stmt& stmt) {
    const auto* allocate = std::get_if<Allocate>(&stmt);
    if (allocate != nullptr && allocate->memory != Memory::kShared) {
      private_.insert(allocate->buffer.symbol);
    }
  });
}

Footprint Footprints::Of(Statements statements) const {
  Footprint footprint;
  ForEachAccess(statements, [&](const Access& a) { Add(a, footprint); });
  return footprint;
}

Footprint Footprints::OfOwn(const Stmt& stmt) const {
  Footprint footprint;
  ForEachOwnAccess(stmt, [&](const Access& a) { Add(a, footprint); });
  return footprint;
}

void Footprints::Add(const Access& access, Footprint& footprint) const {
  if (IsPrivate(access.pointer)) {
    return;
  }
  Ways ways = kRead;
  if (const Store* store = access.store) {
    ways = store->atomic && store->combine &&
                   sched::Commutes(*store->combine, access.element, strict_)
               ? Ways{1} << static_cast<int>(*store->combine)
               : kWrite;
  }
  footprint[access.pointer] |= ways;
}

}  // namespace heddle::gpu

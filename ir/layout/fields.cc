#include "heddle/ir/layout/fields.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_join.h"
#include "heddle/ir/layout/algebra.h"
#include "heddle/ir/status_macros.h"

namespace heddle::layout {
namespace {

using Fields = std::vector<std::pair<std::string_view, Value>>;

Layout Threads(int64_t count) { return *Layout::Compact(Tuple(count)); }

Fields FieldsOf(const MmaAtom& atom) {
  return {{"shape_mnk", ValueOf(Tuple::Of(atom.shape))},
          {"threads", Threads(atom.threads())},
          {"A", atom.fragment(Operand::kA).layout},
          {"B", atom.fragment(Operand::kB).layout},
          {"C", atom.fragment(Operand::kC).layout}};
}

Fields FieldsOf(const TiledMma& mma) {
  const int64_t shape[] = {mma.tile(0).size(), mma.tile(1).size(),
                           mma.tile(2).size()};
  return {{"shape_mnk", ValueOf(Tuple::Of(shape))},
          {"threads", Threads(mma.threads())},
          {"A", *mma.ThreadValues(Operand::kA)},
          {"B", *mma.ThreadValues(Operand::kB)},
          {"C", *mma.ThreadValues(Operand::kC)}};
}

Fields FieldsOf(const CopyAtom& atom) {
  Fields fields = {{"threads", Threads(atom.threads())},
                   {"src", atom.source.layout},
                   {"dst", atom.destination.layout},
                   {"ref", atom.reference()}};
  if (atom.bit_addresses) {
    const Layout addresses = *Upcast(*atom.bit_addresses, atom.element_bits);
    fields.emplace_back("val_id", Coalesce(addresses));
  }
  return fields;
}

Fields FieldsOf(const TiledCopy& copy) {
  return {{"threads", Threads(copy.threads())},
          {"tiler", copy.tiler()},
          {"tv", copy.thread_values()},
          {"src", copy.ThreadValues(Side::kSource)},
          {"dst", copy.ThreadValues(Side::kDestination)}};
}

Fields FieldsOf(const BankUse& use) {
  return {{"conflicts", Coordinate(use.conflicts())},
          {"wavefronts", Coordinate(use.wavefronts)},
          {"phases", Coordinate(use.phases)},
          {"worst", Coordinate(use.worst)}};
}

Fields FieldsOf(const auto& /*other*/) { return {}; }

}  // namespace

absl::StatusOr<Value> LookUp(std::string_view name) {
  // The longest first, since "ldmatrix.x4" starts "ldmatrix.x4.trans".
  for (const size_t length : {name.size(), name.rfind('.')}) {
    const std::string_view stem = name.substr(0, length);
    const MmaAtom* mma = FindMmaAtom(stem);
    const CopyAtom* copy = FindCopyAtom(stem);
    if (mma != nullptr || copy != nullptr) {
      Value atom = mma != nullptr ? Value(*mma) : Value(*copy);
      return stem == name ? std::move(atom)
                          : FieldOf(atom, name.substr(length + 1));
    }
  }
  return absl::NotFoundError(absl::StrCat("there is no atom `", name, "`"));
}

absl::StatusOr<Value> FieldOf(const Value& value, std::string_view field) {
  std::vector<std::string_view> known;
  for (auto& [name, held] :
       std::visit([](const auto& v) { return FieldsOf(v); }, value)) {
    if (name == field) {
      return std::move(held);
    }
    known.push_back(name);
  }
  return Refusal(
      KindOf(value), " has no field `", field, "`",
      known.empty() ? "" : ": it has `" + absl::StrJoin(known, "`, `") + "`");
}

}  // namespace heddle::layout

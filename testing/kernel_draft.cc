#include "heddle/testing/kernel_draft.h"

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"

namespace heddle::test {
namespace {

using Strings = KernelDraft::Strings;

ExpressionGenerator::Options PickOptions(Random& random) {
  return {.sizes = random.Pick<Strings>(
              {{"W"}, {"H", "W"}, {"H", "W"}, {"H", "K", "W"}}),
          .strict = random.Percent(20),
          .takes_risks = random.Percent(14),
          .is_regular = random.Percent(45),
          .has_def = random.Percent(12),
          .has_const = random.Percent(12),
          .has_count = random.Percent(22),
          .has_places = random.Percent(50)};
}

}  // namespace

KernelDraft::KernelDraft(Random& random, std::set<std::string>& constructs)
    : random_(random),
      constructs_(constructs),
      terms_(random, PickOptions(random), constructs),
      usual_type_(AnyType()) {}

void KernelDraft::Line(const std::string& text) {
  body_ += Text({std::string(2 * depth_, ' '), text, "\n"});
}

void KernelDraft::Open(const std::string& head) {
  Line(head + " {");
  ++depth_;
}

void KernelDraft::Else() {
  --depth_;
  Open(terms_.Use("else", "} else"));
}

void KernelDraft::Close() {
  --depth_;
  Line("}");
}

Type KernelDraft::AnyType() {
  using enum Scalar;
  if (random_.Percent(terms_.options().strict ? 70 : 12)) {
    return terms_.options().strict
               ? random_.Pick({kF32, kF32, kF64, kF16, kBf16})
               : random_.Pick({kF32, kF32, kF64});
  }
  return random_.Percent(50)
             ? kI32
             : random_.Pick({kI8, kI16, kI64, kU8, kU16, kU32, kU64});
}

Type KernelDraft::PickType() {
  const Type type = random_.Percent(70)   ? usual_type_
                    : random_.Percent(12) ? Scalar::kBool
                                          : AnyType();
  constructs_.insert("type " + type.ToString());
  return type;
}

Strings KernelDraft::PickShape(size_t rank) {
  Strings shape;
  for (size_t d = 0; d < rank; ++d) {
    const size_t count = terms_.options().sizes.size();
    if (random_.Percent(terms_.options().is_regular ? 2 : 8) ||
        (rank == 3 && d == 0)) {
      shape.push_back(Text({random_.Pick({2, 3, 4, 8})}));
    } else if (terms_.options().is_regular || random_.Percent(75)) {
      shape.push_back(terms_.options().sizes[d + 1 == rank ? count - 1 : 0]);
    } else {
      shape.push_back(random_.Pick(terms_.options().sizes));
    }
  }
  return shape;
}

size_t KernelDraft::PickRank() {
  if (terms_.options().is_regular && random_.Percent(85)) {
    return std::min<size_t>(terms_.options().sizes.size(), 2);
  }
  return random_.Weighted({3, 37, 55, 5});
}

std::string KernelDraft::RightSide(Type type, const Scope& visible,
                                   int reduction_chance) {
  std::vector<Readable> owed;
  for (const std::string& name : std::exchange(unread, {})) {
    owed.push_back(
        *std::ranges::find(visible.readables, name, &Readable::name));
  }
  if (owed.size() <= 1 && random_.Percent(reduction_chance)) {
    return terms_.Reduction(type, visible, random_.Between(0, 1),
                            owed.empty() ? nullptr : owed.data());
  }
  std::string text =
      terms_.Value(type, visible, random_.Between(0, owed.empty() ? 2 : 1));
  for (const Readable& source : owed) {
    for (int taps = random_.Pick({1, 1, 2}); taps > 0; --taps) {
      text = terms_.Join(type, terms_.Read(source, type, visible), text);
    }
  }
  return text;
}

std::string KernelDraft::Operator(Type type, int plain_chance) {
  if (type.is_bool() || random_.Percent(plain_chance)) {
    return " = ";
  }
  const bool is_exact = !type.is_float() || terms_.options().strict;
  return terms_.Use(
      "compound assignment",
      random_.Pick({" += ", " += ", " += ", " += ", " -= ", " min= ", " max= ",
                    is_exact ? " *= " : " += "}));
}

std::string KernelDraft::Label() { return terms_.NewName("s") + ": "; }

void KernelDraft::WriteLet(Scope& visible) {
  const NamedValue let = {terms_.NewName("v"), PickType()};
  Line(terms_.Use("let", Text({"let ", let.name, " = ",
                               terms_.Value(let.type, visible, 1)})));
  visible.values.push_back(let);
}

std::string CommaList(const Strings& items) {
  return absl::StrJoin(items, ", ");
}

std::string Declaration(const Readable& array) {
  return Text({array.name, ": ", array.type.ToString(), "[",
               CommaList(array.shape), "]"});
}

std::string PureName(size_t d, size_t rank) {
  constexpr const char* kNames[] = {"x", "y", "z"};
  return kNames[rank - 1 - d];
}

std::string AddPureIndex(const Readable& target, size_t d, Scope& scope) {
  scope.indices.push_back({PureName(d, target.shape.size()), target.shape[d]});
  ++scope.long_loops;
  return scope.indices.back().name;
}

std::string Access(const std::vector<Readable>& parts, const Strings& indices) {
  Strings names;
  names.reserve(parts.size());
  for (const Readable& part : parts) {
    names.push_back(part.name);
  }
  return Text({TupleOf(names), "[", CommaList(indices), "]"});
}

std::string TupleOf(const Strings& items) {
  return items.size() == 1 ? items[0] : Text({"(", CommaList(items), ")"});
}

}  // namespace heddle::test

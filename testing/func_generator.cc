#include "heddle/testing/func_generator.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace heddle::test {
namespace {

using Strings = KernelDraft::Strings;

class FuncWriter {
 public:
  explicit FuncWriter(KernelDraft& draft) : draft_(draft) {}

  void WriteFunc() {
    // Either any point of it may be used, or only those within a shape.
    Strings shape = draft_.PickShape(draft_.PickRank());
    if (random_.Percent(options_.is_regular ? 80 : 55)) {
      shape.assign(shape.size(), "");
    }
    std::vector<Readable> parts(random_.Percent(10) ? 2 : 1);
    for (Readable& part : parts) {
      part = {terms_.NewName("f"), draft_.PickType(), shape, /*is_func=*/true};
    }
    terms_.Use(parts.size() > 1 ? "tuple" : "func");
    Scope scope = draft_.scope;
    Strings indices(shape.size());
    for (size_t d = 0; d < shape.size(); ++d) {
      indices[d] = AddPureIndex(parts[0], d, scope);
    }
    // Sometimes the last func is left for a sibling's consumer.
    const Strings left =
        random_.Percent(20) ? std::exchange(draft_.unread, {}) : Strings();
    const size_t updates =
        random_.Weighted({options_.is_regular ? 16 : 6, 3, 1});
    Strings values;
    values.reserve(parts.size());
    for (const Readable& part : parts) {
      values.push_back(updates > 0 && random_.Percent(50)
                           ? Text({part.type.ToString(), "(1)"})
                           : draft_.RightSide(part.type, scope, 18));
    }
    draft_.Line(
        Text({"func ", Access(parts, indices), " = ", TupleOf(values)}));
    for (size_t i = 0; i < updates; ++i) {
      WriteUpdate(parts);
    }
    draft_.unread.insert(draft_.unread.end(), left.begin(), left.end());
    for (const Readable& part : parts) {
      draft_.scope.readables.push_back(part);
      draft_.unread.push_back(part.name);
    }
  }

 private:
  enum class Role : uint8_t { kPure, kScanned, kScattered, kFixed };

  void WriteUpdate(const std::vector<Readable>& parts) {
    const Strings& shape = parts[0].shape;
    std::vector<Role> roles(shape.size());
    for (Role& role : roles) {
      role = static_cast<Role>(random_.Weighted({60, 20, 15, 5}));
    }
    Scope scope = draft_.scope;
    Strings heads;
    for (size_t d = 0; d < shape.size(); ++d) {
      if (roles[d] == Role::kScanned) {
        heads.push_back(terms_.LoopHead(shape[d], scope));
      }
    }
    if (random_.Percent(heads.empty() ? 80 : 10)) {
      heads.push_back(terms_.LoopHead("", scope));
    }
    const size_t outside = draft_.depth();
    if (!heads.empty()) {
      draft_.Open("for " + CommaList(heads));
    }
    if (random_.Percent(10)) {
      draft_.Open(
          terms_.Use("update under an if", "if " + terms_.Condition(scope, 0)));
    }
    WriteUpdateAssignment(parts, roles, scope);
    if (draft_.depth() > outside && random_.Percent(12)) {
      terms_.Use("updates that share a loop");
      WriteUpdateAssignment(parts, roles, scope);
    }
    while (draft_.depth() > outside) {
      draft_.Close();
    }
  }

  void WriteUpdateAssignment(const std::vector<Readable>& parts,
                             const std::vector<Role>& roles,
                             const Scope& loops) {
    const Readable& func = parts[0];
    Scope scope = loops;
    for (size_t d = 0; d < roles.size(); ++d) {
      if (roles[d] == Role::kPure) {
        AddPureIndex(func, d, scope);
      }
    }
    auto point = [&] {
      Strings indices;
      for (size_t d = 0; d < roles.size(); ++d) {
        if (roles[d] == Role::kPure) {
          indices.push_back(PureName(d, roles.size()));
        } else if (roles[d] == Role::kScanned) {
          indices.push_back(terms_.Use("scan", terms_.Index(func, d, loops)));
        } else if (roles[d] == Role::kScattered) {
          indices.push_back(
              terms_.Use("histogram", terms_.DataIndex(func.shape[d], scope)));
        } else {
          indices.emplace_back("0");
        }
      }
      return indices;
    };
    const std::string target = Access(parts, point());
    const std::string op =
        parts.size() > 1 ? " = " : draft_.Operator(func.type, 35);
    Strings values;
    for (const Readable& part : parts) {
      std::string value = draft_.RightSide(part.type, scope, 5);
      if (random_.Percent(op == " = " ? 85 : 15)) {
        const Readable old = random_.Pick(parts);
        value = terms_.Join(
            part.type, terms_.Convert(old, part.type, Access({old}, point())),
            value);
      }
      values.push_back(value);
    }
    draft_.Line(terms_.Use(
        "update", Text({draft_.Label(), target, op, TupleOf(values)})));
  }

  KernelDraft& draft_;
  Random& random_ = draft_.random();
  ExpressionGenerator& terms_ = draft_.terms();
  const ExpressionGenerator::Options& options_ = terms_.options();
};

}  // namespace

void GenerateFunc(KernelDraft& draft) { FuncWriter(draft).WriteFunc(); }

}  // namespace heddle::test

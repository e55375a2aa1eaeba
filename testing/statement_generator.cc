#include "heddle/testing/statement_generator.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"

namespace heddle::test {
namespace {

using Strings = KernelDraft::Strings;

class StatementWriter {
 public:
  explicit StatementWriter(KernelDraft& draft) : draft_(draft) {}

  void WriteStatements(bool may_be_temp) {
    const size_t kind = random_.Weighted({50, 38, 7, 5});
    Strings shape =
        draft_.PickShape(kind == 2 ? random_.Between(1, 2) : draft_.PickRank());
    if (kind == 0 && !shape.empty() && random_.Percent(20)) {
      const std::string size = random_.Pick(options_.sizes);
      shape.back() =
          terms_.Use("size expression",
                     random_.Pick({"(2 * " + size + ")", "(" + size + " - 2)",
                                   "(" + size + " / 2)"}));
    }
    Strings temps;
    std::vector<Readable> targets = {NewTarget(shape, may_be_temp, temps)};
    if (kind <= 1 && random_.Percent(30)) {
      targets.push_back(NewTarget(
          random_.Percent(70) ? shape : draft_.PickShape(draft_.PickRank()),
          may_be_temp, temps));
    }
    if (kind == 0) {
      for (const Readable& target : targets) {
        WriteAssignment(target, draft_.scope, draft_.Label(), 80);
        draft_.scope.readables.push_back(target);
      }
    } else {
      draft_.scope.readables.insert(draft_.scope.readables.end(),
                                    targets.begin(), targets.end());
    }
    if (kind == 1) {
      WriteNest(targets, draft_.scope, 0);
    } else if (kind == 2) {
      WriteDomain(targets[0]);
    } else if (kind == 3) {
      draft_.Open(terms_.Use("repeat", "repeat l in 0..2"));
      WriteAssignment(targets[0], draft_.scope,
                      terms_.NewName("s") + "_$l: ", 30);
      draft_.Close();
    }
    draft_.unread.insert(draft_.unread.end(), temps.begin(), temps.end());
  }

 private:
  Readable NewTarget(Strings shape, bool may_be_temp, Strings& temps) {
    Readable target = {terms_.NewName("b"), draft_.PickType(),
                       std::move(shape)};
    if (may_be_temp && random_.Percent(35)) {
      draft_.Line(terms_.Use("temp", "temp " + Declaration(target)));
      temps.push_back(target.name);
    } else if (random_.Percent(30)) {
      draft_.inputs.push_back(
          terms_.Use("inout", "inout " + Declaration(target)));
    } else {
      draft_.outputs.push_back(Declaration(target));
    }
    return target;
  }

  // A dimension that no loop in scope suits gets an implicit loop.
  void WriteAssignment(const Readable& target, const Scope& loops,
                       const std::string& label, int plain_chance) {
    Scope scope = loops;
    Strings indices;
    for (size_t d = 0; d < target.shape.size(); ++d) {
      const bool suited = std::ranges::count(loops.indices, target.shape[d],
                                             &LoopIndex::extent) > 0;
      indices.push_back(suited || scope.long_loops >= 3
                            ? terms_.Index(target, d, loops)
                            : AddPureIndex(target, d, scope));
    }
    const std::string op = draft_.Operator(target.type, plain_chance);
    std::string value =
        draft_.RightSide(target.type, scope, loops.indices.empty() ? 30 : 10);
    if (random_.Percent(loops.indices.empty() ? 6 : 35)) {
      terms_.Use("in-place nest");
      value = terms_.Join(target.type, terms_.Read(target, target.type, scope),
                          value);
    }
    draft_.Line(Text({label, Access({target}, indices), op, value}));
  }

  // Loops over the dimensions of the first target from `d` on, or others.
  void WriteNest(const std::vector<Readable>& targets, Scope scope, size_t d) {
    const Strings& shape = targets[0].shape;
    Strings heads;
    if (d == 0 && random_.Percent(20)) {
      heads.push_back(terms_.LoopHead("", scope));
    }
    do {
      heads.push_back(terms_.LoopHead(d < shape.size() ? shape[d] : "", scope));
      ++d;
    } while (d < shape.size() && random_.Percent(65));
    draft_.Open(Text({"for ", CommaList(heads),
                      random_.Percent(12)
                          ? terms_.Use("for with where",
                                       " where " + terms_.Condition(scope, 0))
                          : ""}));
    WriteBlock(targets, scope, d);
    draft_.Close();
  }

  void WriteBlock(const std::vector<Readable>& targets, Scope scope, size_t d) {
    if (random_.Percent(15)) {
      draft_.WriteLet(scope);
    }
    if (random_.Percent(8)) {
      const Readable temp = {terms_.NewName("t"), draft_.PickType(),
                             random_.Pick<Strings>({{}, {"3"}, {"W"}})};
      draft_.Line(terms_.Use("temp in a loop", "temp " + Declaration(temp)));
      WriteAssignment(temp, scope, draft_.Label(), 50);
      scope.readables.push_back(temp);
      draft_.unread.push_back(temp.name);
    }
    const size_t count =
        draft_.depth() > 2
            ? 1
            : std::max<size_t>(targets.size(), random_.Pick({1, 1, 2}));
    for (size_t i = 0; i < count; ++i) {
      const Readable& target = targets[i % targets.size()];
      const int inner = d < target.shape.size() ? 60 : 12;
      const bool nests = draft_.depth() < 4 && scope.long_loops < 3;
      const size_t kind =
          random_.Weighted({60, nests ? inner : 0, nests ? 12 : 0});
      if (count > 1) {
        terms_.Use(kind == 1 ? "imperfect nest" : "shared loop");
      }
      if (kind == 0) {
        WriteAssignment(target, scope, draft_.Label(), 45);
      } else if (kind == 1) {
        WriteNest({target}, scope, d);
      } else {
        draft_.Open(terms_.Use("if", "if " + terms_.Condition(scope, 1)));
        WriteAssignment(target, scope, draft_.Label(), 45);
        if (random_.Percent(50)) {
          draft_.Else();
          WriteAssignment(random_.Pick(targets), scope, draft_.Label(), 45);
        }
        draft_.Close();
      }
    }
  }

  void WriteDomain(const Readable& target) {
    Scope scope = draft_.scope;
    Strings names;
    Strings constraints;
    // The last index is for a reduction, or else for repeated updates.
    for (size_t d = 0; d <= target.shape.size(); ++d) {
      const std::string extent = d < target.shape.size()
                                     ? target.shape[d]
                                     : random_.Pick(options_.sizes);
      names.push_back(terms_.NewName("i"));
      constraints.push_back(Text({"0 <= ", names[d], " < ", extent}));
      if (d > 0 && random_.Percent(50)) {
        constraints.push_back(
            Text({names[d], random_.Pick({" <= ", " > ", " <= 2 * "}),
                  names[d - 1]}));
      } else if (random_.Percent(15)) {
        constraints.push_back(names[d] + " mod 2 = 0");
      }
      scope.indices.push_back({names[d], extent});
    }
    scope.long_loops = 3;
    draft_.Line(terms_.Use(
        "domain", Text({"domain \"{ [", CommaList(names),
                        "] : ", absl::StrJoin(constraints, " and "), " }\""})));
    const std::string last = names.back();
    names.pop_back();
    std::string value = draft_.RightSide(target.type, scope, 0);
    if (random_.Percent(50)) {
      value = Text(
          {target.type.is_bool() ? "any(" : "sum(", last, ": ", value, ")"});
    }
    draft_.Line(Text({draft_.Label(), Access({target}, names),
                      draft_.Operator(target.type, 50), value}));
  }

  KernelDraft& draft_;
  Random& random_ = draft_.random();
  ExpressionGenerator& terms_ = draft_.terms();
  const ExpressionGenerator::Options& options_ = terms_.options();
};

}  // namespace

void GenerateStatements(KernelDraft& draft, bool may_be_temp) {
  StatementWriter(draft).WriteStatements(may_be_temp);
}

}  // namespace heddle::test

#include "heddle/testing/kernel_generator.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "heddle/testing/expression_generator.h"

namespace heddle::test {
namespace {

using Strings = std::vector<std::string>;

std::string List(const Strings& items) { return absl::StrJoin(items, ", "); }

std::string Declaration(const Readable& array) {
  return Text(
      {array.name, ": ", array.type.ToString(), "[", List(array.shape), "]"});
}

// Funcs and implicit loops all use these names, so that they may be confused.
std::string PureName(size_t d, size_t rank) {
  constexpr const char* kNames[] = {"x", "y", "z"};
  return kNames[rank - 1 - d];
}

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

// A kernel is a few rounds, each of some funcs and then statements that write
// new arrays. Later rounds only read those, so any func may.
class KernelGenerator {
 public:
  KernelGenerator(Random& random, GeneratedKernel& result)
      : random_(random),
        result_(result),
        terms_(random, PickOptions(random), result.constructs),
        options_(terms_.options()) {}

  void Generate() {
    usual_type_ = AnyType();
    WriteInputs();
    PickTrials();
    if (random_.Percent(10)) {
      WriteLet(scope_);
    }
    const int rounds = random_.Pick({1, 1, 1, 2, 2, 3});
    for (int round = 1; round <= rounds; ++round) {
      const int funcs = rounds == 1 ? random_.Pick({0, 1, 1, 2, 2, 3, 4})
                                    : random_.Pick({0, 0, 1, 1, 2});
      for (int i = 0; i < funcs; ++i) {
        WriteFunc();
      }
      WriteStatements(/*may_be_temp=*/round < rounds);
    }
    result_.text =
        Text({preamble_, "kernel fuzzed(", List(inputs_), ")",
              outputs_.empty() ? "" : Text({" -> (", List(outputs_), ")"}),
              " {\n", body_, "}\n"});
  }

 private:
  void Line(const std::string& text) {
    body_ += Text({std::string(2 * depth_, ' '), text, "\n"});
  }
  void Open(const std::string& head) {
    Line(head + " {");
    ++depth_;
  }
  void Close() {
    --depth_;
    Line("}");
  }
  void Note(const char* construct) { terms_.Use(construct); }

  Type AnyType() {
    using enum Scalar;
    if (random_.Percent(options_.strict ? 70 : 12)) {
      return options_.strict ? random_.Pick({kF32, kF32, kF64, kF16, kBf16})
                             : random_.Pick({kF32, kF32, kF64});
    }
    return random_.Percent(50)
               ? kI32
               : random_.Pick({kI8, kI16, kI64, kU8, kU16, kU32, kU64});
  }

  Type PickType() {
    const Type type = random_.Percent(70)   ? usual_type_
                      : random_.Percent(12) ? Scalar::kBool
                                            : AnyType();
    result_.constructs.insert("type " + type.ToString());
    return type;
  }

  Strings PickShape(size_t rank) {
    Strings shape;
    for (size_t d = 0; d < rank; ++d) {
      const size_t count = options_.sizes.size();
      if (random_.Percent(options_.is_regular ? 2 : 8) ||
          (rank == 3 && d == 0)) {
        shape.push_back(Text({random_.Pick({2, 3, 4, 8})}));
      } else if (options_.is_regular || random_.Percent(75)) {
        shape.push_back(options_.sizes[d + 1 == rank ? count - 1 : 0]);
      } else {
        shape.push_back(random_.Pick(options_.sizes));
      }
    }
    return shape;
  }

  size_t PickRank() {
    if (options_.is_regular && random_.Percent(85)) {
      return std::min<size_t>(options_.sizes.size(), 2);
    }
    return random_.Weighted({3, 37, 55, 5});
  }

  void WriteInputs() {
    // Each size stands in the shape of one.
    for (const std::string& size : options_.sizes) {
      Readable input = {.name = terms_.NewName("a"),
                        .type = PickType(),
                        .shape = PickShape(std::max<size_t>(PickRank(), 1)),
                        .is_input = true};
      (size == "W" ? input.shape.back() : input.shape.front()) = size;
      inputs_.push_back(Declaration(input));
      scope_.readables.push_back(input);
    }
    if (options_.takes_risks && options_.has_places) {
      inputs_.push_back(Text({"at: ", random_.Pick({"i8", "u8"}), "[W]"}));
      result_.trials.values["at"] = {.least = 0, .most = 4};
    }
    if (options_.has_count) {
      inputs_.emplace_back("n: i32");
      scope_.values.push_back({"n", Scalar::kI32});
    }
    if (random_.Percent(15)) {
      scope_.values.push_back({"gain", PickType()});
      inputs_.push_back(terms_.Use(
          "scalar", "gain: " + scope_.values.back().type.ToString()));
    }
    if (options_.has_const) {
      preamble_ += Text({"const C = ", random_.Between(2, 6), "\n"});
    }
    if (options_.has_def) {
      preamble_ += "def mix(p, q) = (p + p) - q\n";
    }
    if (random_.Percent(15)) {
      preamble_ += "const TAPS: i16[4] = [3, -1, 4, 7]\n";
      scope_.readables.push_back({"TAPS", Scalar::kI16, {"4"}});
      unread_.push_back(terms_.Use("table", "TAPS"));
    }
  }

  // Empty, tiny, prime, near a multiple of the usual split factors, and long.
  void PickTrials() {
    Trials& trials = result_.trials;
    trials.seed = random_.Below(1000000);
    trials.strict = options_.strict;
    trials.faults = true;
    const std::string empty = random_.Pick(options_.sizes);
    const std::string longest =
        random_.Percent(60) ? "W" : random_.Pick(options_.sizes);
    for (const std::string& size : options_.sizes) {
      trials.sizes[size] = {
          size == empty ? 0 : random_.Between(0, 3), random_.Pick({1, 1, 2}),
          random_.Pick({3, 5, 7, 11}),
          random_.Pick({3, 4, 4, 6, 7, 8, 8, 9, 12}),
          size == longest ? random_.Pick({13, 15, 16, 17, 19, 23, 33})
                          : random_.Between(2, 5)};
    }
    if (options_.has_count) {
      trials.sizes["n"] = {0, options_.takes_risks ? -1 : 1,
                           random_.Between(0, 9), 2, random_.Between(0, 5)};
    }
    if (random_.Percent(10)) {
      WriteAssumption(trials.sizes["W"]);
    }
  }

  // All trials but the first are made to meet it.
  void WriteAssumption(std::vector<int64_t>& widths) {
    const size_t kind = random_.Below(3);
    constexpr const char* kConditions[] = {"W % 4 == 0", "W >= 3", "W <= 8"};
    Line(terms_.Use("assume", Text({"assume ", kConditions[kind]})));
    for (size_t t = 1; t < widths.size(); ++t) {
      const int64_t met[] = {(widths[t] + 3) / 4 * 4, widths[t] + 2,
                             widths[t] % 9};
      widths[t] = met[kind];
    }
  }

  // Reads what nothing has read yet, so that no part of the kernel is dead.
  std::string RightSide(Type type, const Scope& scope, int reduction_chance) {
    std::vector<Readable> owed;
    for (const std::string& name : std::exchange(unread_, {})) {
      owed.push_back(
          *std::ranges::find(scope.readables, name, &Readable::name));
    }
    if (owed.size() <= 1 && random_.Percent(reduction_chance)) {
      return terms_.Reduction(type, scope, random_.Between(0, 1),
                              owed.empty() ? nullptr : owed.data());
    }
    std::string text =
        terms_.Value(type, scope, random_.Between(0, owed.empty() ? 2 : 1));
    for (const Readable& source : owed) {
      for (int taps = random_.Pick({1, 1, 2}); taps > 0; --taps) {
        text = terms_.Join(type, terms_.Read(source, type, scope), text);
      }
    }
    return text;
  }

  std::string Operator(Type type, int plain_chance) {
    if (type.is_bool() || random_.Percent(plain_chance)) {
      return " = ";
    }
    const bool is_exact = !type.is_float() || options_.strict;
    return terms_.Use(
        "compound assignment",
        random_.Pick({" += ", " += ", " += ", " += ", " -= ", " min= ",
                      " max= ", is_exact ? " *= " : " += "}));
  }

  std::string Label() { return terms_.NewName("s") + ": "; }

  // Brings an index over dimension `d` of `target` into scope.
  static std::string AddPureIndex(const Readable& target, size_t d,
                                  Scope& scope) {
    scope.indices.push_back(
        {PureName(d, target.shape.size()), target.shape[d]});
    ++scope.long_loops;
    return scope.indices.back().name;
  }

  static std::string Access(const std::vector<Readable>& parts,
                            const Strings& indices) {
    Strings names;
    names.reserve(parts.size());
    for (const Readable& part : parts) {
      names.push_back(part.name);
    }
    return Text({Tuple(names), "[", List(indices), "]"});
  }

  static std::string Tuple(const Strings& items) {
    return items.size() == 1 ? items[0] : Text({"(", List(items), ")"});
  }

  void WriteFunc() {
    // Either any point of it may be used, or only those within a shape.
    Strings shape = PickShape(PickRank());
    if (random_.Percent(options_.is_regular ? 80 : 55)) {
      shape.assign(shape.size(), "");
    }
    std::vector<Readable> parts(random_.Percent(10) ? 2 : 1);
    for (Readable& part : parts) {
      part = {terms_.NewName("f"), PickType(), shape, /*is_func=*/true};
    }
    Note(parts.size() > 1 ? "tuple" : "func");
    Scope scope = scope_;
    Strings indices(shape.size());
    for (size_t d = 0; d < shape.size(); ++d) {
      indices[d] = AddPureIndex(parts[0], d, scope);
    }
    // Sometimes the last func is left for a sibling's consumer.
    const Strings left =
        random_.Percent(20) ? std::exchange(unread_, {}) : Strings();
    const size_t updates =
        random_.Weighted({options_.is_regular ? 16 : 6, 3, 1});
    Strings values;
    values.reserve(parts.size());
    for (const Readable& part : parts) {
      values.push_back(updates > 0 && random_.Percent(50)
                           ? Text({part.type.ToString(), "(1)"})
                           : RightSide(part.type, scope, 18));
    }
    Line(Text({"func ", Access(parts, indices), " = ", Tuple(values)}));
    for (size_t i = 0; i < updates; ++i) {
      WriteUpdate(parts);
    }
    unread_.insert(unread_.end(), left.begin(), left.end());
    for (const Readable& part : parts) {
      scope_.readables.push_back(part);
      unread_.push_back(part.name);
    }
  }

  enum class Role : uint8_t { kPure, kScanned, kScattered, kFixed };

  void WriteUpdate(const std::vector<Readable>& parts) {
    const Strings& shape = parts[0].shape;
    std::vector<Role> roles(shape.size());
    for (Role& role : roles) {
      role = static_cast<Role>(random_.Weighted({60, 20, 15, 5}));
    }
    Scope scope = scope_;
    Strings heads;
    for (size_t d = 0; d < shape.size(); ++d) {
      if (roles[d] == Role::kScanned) {
        heads.push_back(terms_.LoopHead(shape[d], scope));
      }
    }
    if (random_.Percent(heads.empty() ? 80 : 10)) {
      heads.push_back(terms_.LoopHead("", scope));
    }
    const size_t outside = depth_;
    if (!heads.empty()) {
      Open("for " + List(heads));
    }
    if (random_.Percent(10)) {
      Open(
          terms_.Use("update under an if", "if " + terms_.Condition(scope, 0)));
    }
    WriteUpdateAssignment(parts, roles, scope);
    if (depth_ > outside && random_.Percent(12)) {
      Note("updates that share a loop");
      WriteUpdateAssignment(parts, roles, scope);
    }
    while (depth_ > outside) {
      Close();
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
    const std::string op = parts.size() > 1 ? " = " : Operator(func.type, 35);
    Strings values;
    for (const Readable& part : parts) {
      std::string value = RightSide(part.type, scope, 5);
      if (random_.Percent(op == " = " ? 85 : 15)) {
        const Readable old = random_.Pick(parts);
        value = terms_.Join(
            part.type, terms_.Convert(old, part.type, Access({old}, point())),
            value);
      }
      values.push_back(value);
    }
    Line(terms_.Use("update", Text({Label(), target, op, Tuple(values)})));
  }

  Readable NewTarget(Strings shape, bool may_be_temp, Strings& temps) {
    Readable target = {terms_.NewName("b"), PickType(), std::move(shape)};
    if (may_be_temp && random_.Percent(35)) {
      Line(terms_.Use("temp", "temp " + Declaration(target)));
      temps.push_back(target.name);
    } else if (random_.Percent(30)) {
      inputs_.push_back(terms_.Use("inout", "inout " + Declaration(target)));
    } else {
      outputs_.push_back(Declaration(target));
    }
    return target;
  }

  void WriteStatements(bool may_be_temp) {
    const size_t kind = random_.Weighted({50, 38, 7, 5});
    Strings shape = PickShape(kind == 2 ? random_.Between(1, 2) : PickRank());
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
      targets.push_back(
          NewTarget(random_.Percent(70) ? shape : PickShape(PickRank()),
                    may_be_temp, temps));
    }
    if (kind == 0) {
      for (const Readable& target : targets) {
        WriteAssignment(target, scope_, Label(), 80);
        scope_.readables.push_back(target);
      }
    } else {
      scope_.readables.insert(scope_.readables.end(), targets.begin(),
                              targets.end());
    }
    if (kind == 1) {
      WriteNest(targets, scope_, 0);
    } else if (kind == 2) {
      WriteDomain(targets[0]);
    } else if (kind == 3) {
      Open(terms_.Use("repeat", "repeat l in 0..2"));
      WriteAssignment(targets[0], scope_, terms_.NewName("s") + "_$l: ", 30);
      Close();
    }
    unread_.insert(unread_.end(), temps.begin(), temps.end());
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
    const std::string op = Operator(target.type, plain_chance);
    std::string value =
        RightSide(target.type, scope, loops.indices.empty() ? 30 : 10);
    if (random_.Percent(loops.indices.empty() ? 6 : 35)) {
      Note("in-place nest");
      value = terms_.Join(target.type, terms_.Read(target, target.type, scope),
                          value);
    }
    Line(Text({label, Access({target}, indices), op, value}));
  }

  void WriteLet(Scope& scope) {
    const NamedValue let = {terms_.NewName("v"), PickType()};
    Line(terms_.Use("let", Text({"let ", let.name, " = ",
                                 terms_.Value(let.type, scope, 1)})));
    scope.values.push_back(let);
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
    Open(Text({"for ", List(heads),
               random_.Percent(12)
                   ? terms_.Use("for with where",
                                " where " + terms_.Condition(scope, 0))
                   : ""}));
    WriteBlock(targets, scope, d);
    Close();
  }

  void WriteBlock(const std::vector<Readable>& targets, Scope scope, size_t d) {
    if (random_.Percent(15)) {
      WriteLet(scope);
    }
    if (random_.Percent(8)) {
      const Readable temp = {terms_.NewName("t"), PickType(),
                             random_.Pick<Strings>({{}, {"3"}, {"W"}})};
      Line(terms_.Use("temp in a loop", "temp " + Declaration(temp)));
      WriteAssignment(temp, scope, Label(), 50);
      scope.readables.push_back(temp);
      unread_.push_back(temp.name);
    }
    const size_t count =
        depth_ > 2 ? 1
                   : std::max<size_t>(targets.size(), random_.Pick({1, 1, 2}));
    for (size_t i = 0; i < count; ++i) {
      const Readable& target = targets[i % targets.size()];
      const int inner = d < target.shape.size() ? 60 : 12;
      const bool nests = depth_ < 4 && scope.long_loops < 3;
      const size_t kind =
          random_.Weighted({60, nests ? inner : 0, nests ? 12 : 0});
      if (count > 1) {
        Note(kind == 1 ? "imperfect nest" : "shared loop");
      }
      if (kind == 0) {
        WriteAssignment(target, scope, Label(), 45);
      } else if (kind == 1) {
        WriteNest({target}, scope, d);
      } else {
        Open(terms_.Use("if", "if " + terms_.Condition(scope, 1)));
        WriteAssignment(target, scope, Label(), 45);
        if (random_.Percent(50)) {
          --depth_;
          Open(terms_.Use("else", "} else"));
          WriteAssignment(random_.Pick(targets), scope, Label(), 45);
        }
        Close();
      }
    }
  }

  void WriteDomain(const Readable& target) {
    Scope scope = scope_;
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
    Line(terms_.Use(
        "domain", Text({"domain \"{ [", List(names),
                        "] : ", absl::StrJoin(constraints, " and "), " }\""})));
    const std::string last = names.back();
    names.pop_back();
    std::string value = RightSide(target.type, scope, 0);
    if (random_.Percent(50)) {
      value = Text(
          {target.type.is_bool() ? "any(" : "sum(", last, ": ", value, ")"});
    }
    Line(Text(
        {Label(), Access({target}, names), Operator(target.type, 50), value}));
  }

  Random& random_;
  GeneratedKernel& result_;
  ExpressionGenerator terms_;
  const ExpressionGenerator::Options& options_;
  Type usual_type_ = Scalar::kI32;
  Scope scope_;  // At kernel level.
  Strings unread_;
  Strings inputs_;
  Strings outputs_;
  std::string preamble_;
  std::string body_;
  size_t depth_ = 1;
};

}  // namespace

GeneratedKernel GenerateKernel(Random& random) {
  GeneratedKernel result;
  KernelGenerator(random, result).Generate();
  return result;
}

}  // namespace heddle::test

// What the kinds of random schedule step share: writing a directive, and
// changing the model as it would.

#ifndef HEDDLE_TESTING_STEP_WRITER_H_
#define HEDDLE_TESTING_STEP_WRITER_H_

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "heddle/testing/random.h"
#include "heddle/testing/stage_model.h"

namespace heddle::test {

// Stages go by their places in the model, which stay as it grows.
class StepWriter {
 public:
  using Strings = std::vector<std::string>;

  StepWriter(StageModel& model, Random& random)
      : model_(model), random_(random) {}

 protected:
  // A loop of a stage, where a func may be computed.
  struct Site {
    size_t stage;
    size_t depth;
  };

  template <typename Writer>
  struct Kind {
    int weight;
    bool (*suits)(const ModelStage&);
    void (Writer::*propose)(size_t);
  };

  // Draws a kind, and a stage that it suits. One kind must suit every stage.
  template <typename Writer, size_t kCount>
  Strings ProposeOneOf(const Kind<Writer> (&kinds)[kCount]) {
    std::vector<int> weights;
    for (const Kind<Writer>& kind : kinds) {
      const bool suits = std::ranges::any_of(model_.stages, kind.suits);
      weights.push_back(suits ? kind.weight : 0);
    }
    const Kind<Writer>& kind = kinds[random_.Weighted(weights)];
    std::vector<size_t> suited;
    for (size_t s = 0; s < model_.stages.size(); ++s) {
      if (kind.suits(stage(s))) {
        suited.push_back(s);
      }
    }
    (static_cast<Writer*>(this)->*kind.propose)(random_.Pick(suited));
    return std::move(directives_);
  }

  ModelStage& stage(size_t s) { return model_.stages[s]; }
  std::vector<ModelLoop>& loops(size_t s) { return stage(s).loops; }
  size_t Definition(const std::string& func) {
    return std::ranges::find(model_.stages, func, &ModelStage::name) -
           model_.stages.begin();
  }
  bool IsFunc(const std::string& name) const {
    return !name.empty() && model_.buffer(name).is_func;
  }
  std::string NewName() { return Text({"u", model_.loop_count++}); }
  int Factor() { return random_.Pick({1, 2, 2, 3, 3, 4, 4, 4, 5, 7, 8, 16}); }

  std::string AnyRead(size_t s) {
    const std::set<std::string>& reads = stage(s).reads;
    return reads.empty() ? ""
                         : random_.Pick(Strings(reads.begin(), reads.end()));
  }

  ModelLoop ReductionLoop(size_t s) {
    std::vector<ModelLoop> reducing = loops(s);
    std::erase_if(reducing, [](const ModelLoop& l) { return !l.reduces; });
    return random_.Pick(reducing);
  }

  void Emit(size_t s, const char* directive,
            std::initializer_list<absl::AlphaNum> arguments) {
    Strings words;
    for (const absl::AlphaNum& argument : arguments) {
      if (!argument.Piece().empty()) {
        words.emplace_back(argument.Piece());
      }
    }
    directives_.push_back(Text(
        {stage(s).name, ".", directive, "(", absl::StrJoin(words, ", "), ")"}));
    stage(s).is_stored = true;
    stage(s).is_scheduled = true;
  }

  void EmitAt(size_t s, const char* directive, Site site) {
    Emit(s, directive,
         {stage(site.stage).name, loops(site.stage)[site.depth].name});
  }

  void EmitReorder(size_t s, const std::vector<ModelLoop>& order) {
    model_.Reorder(order);
    Strings names;
    names.reserve(order.size());
    for (const ModelLoop& loop : order) {
      names.push_back(loop.name);
    }
    Emit(s, "reorder", {absl::StrJoin(names, ", ")});
  }

  // Returns the outer and the inner half.
  std::pair<ModelLoop, ModelLoop> Halve(const ModelLoop& loop) {
    ModelLoop outer = model_.NewLoop(loop.name + "o");
    ModelLoop inner = model_.NewLoop(loop.name + "i");
    outer.reduces = inner.reduces = loop.reduces;
    outer.is_short = loop.is_short;
    inner.is_short = true;
    model_.ReplaceLoop(loop.id, {outer, inner});
    return {outer, inner};
  }

  std::pair<ModelLoop, ModelLoop> Split(size_t s, const ModelLoop& loop,
                                        int factor, const char* tail) {
    const auto [outer, inner] = Halve(loop);
    Emit(s, "split", {loop.name, outer.name, inner.name, factor, tail});
    return {outer, inner};
  }

  // Writes `name = call`, where `reader` reads the new func.
  size_t AddFunc(const std::string& call, const Strings& dimensions,
                 const std::set<std::string>& reads, size_t reader) {
    const std::string name = Text({"w", model_.stages.size()});
    directives_.push_back(Text({name, " = ", call}));
    stage(reader).reads.insert(name);
    model_.AddFunc(name, dimensions).reads = reads;
    return model_.stages.size() - 1;
  }

  // Moves the right side of `s`, and its reduction loops but for `kept`, into a
  // new func that has the other loops and then `extra` as its dimensions.
  size_t TakeOver(size_t s, const std::string& call, const Strings& extra,
                  int kept) {
    Strings dimensions;
    std::vector<ModelLoop> moved;
    for (const ModelLoop& loop : loops(s)) {
      if (!loop.reduces) {
        // The new func has the names from before any split.
        const std::string name =
            loop.name.substr(0, loop.name.find_last_not_of("oi") + 1);
        if (!name.empty() && std::ranges::count(dimensions, name) == 0) {
          dimensions.push_back(name);
        }
      } else if (loop.id != kept) {
        moved.push_back(loop);
      }
    }
    dimensions.insert(dimensions.end(), extra.begin(), extra.end());
    const std::set<std::string> reads = std::exchange(stage(s).reads, {});
    for (const ModelLoop& loop : moved) {
      model_.ReplaceLoop(loop.id, {});
    }
    const size_t func =
        AddFunc(Text({stage(s).name, ".", call}), dimensions, reads, s);
    loops(func).insert(loops(func).end(), moved.begin(), moved.end());
    stage(func).is_stored = true;
    return func;
  }

  StageModel& model_;
  Random& random_;
  Strings directives_;
};

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_STEP_WRITER_H_

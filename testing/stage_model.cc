#include "heddle/testing/stage_model.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/traverse.h"

namespace heddle::test {
namespace {

class Surveyor {
 public:
  explicit Surveyor(StageModel& model) : model_(model) {}

  void AddFunc(const Func& func) {
    const std::string& name = func.symbols[0].name();
    for (Expr symbol : func.symbols) {
      first_names_[symbol] = name;
    }
    std::vector<std::string> dimensions;
    dimensions.reserve(func.indices.size());
    for (Expr index : func.indices) {
      dimensions.push_back(index.name());
    }
    ModelStage& stage = model_.AddFunc(name, dimensions);
    AddValues(func.values, stage);
    stage.is_stored = stage.is_stored || !func.updates.empty();
    for (const Update& update : func.updates) {
      std::vector<ModelLoop> loops;
      for (Expr index : update.pure) {
        if (index) {
          loops.push_back(model_.NewLoop(index.name()));
        }
      }
      AddBody(update.body, loops);
    }
  }

  void AddBody(const kernel::Body& body, const std::vector<ModelLoop>& loops) {
    for (const kernel::Statement& statement : body) {
      if (const auto* assign = std::get_if<kernel::Assign>(&statement)) {
        AddAssign(*assign, loops);
      } else if (const auto* loop = std::get_if<kernel::For>(&statement)) {
        std::vector<ModelLoop> inner = loops;
        inner.push_back(LoopOver(loop->range));
        AddBody(loop->body, inner);
      } else if (const auto* branch = std::get_if<kernel::If>(&statement)) {
        AddBody(branch->then_body, loops);
        AddBody(branch->else_body, loops);
      }
    }
  }

 private:
  std::string NameOf(Expr access) {
    const Expr symbol = AccessSymbol(access);
    return first_names_.try_emplace(symbol, symbol.name()).first->second;
  }

  ModelLoop LoopOver(const Range& range) {
    ModelLoop loop = model_.NewLoop(range.index.name());
    loop.is_short = range.begin.is_const() && range.end.is_const();
    loops_of_indices_[range.index] = loop.id;
    return loop;
  }

  void AddAssign(const kernel::Assign& assign, std::vector<ModelLoop> loops) {
    // A loop that the target does not depend on accumulates into it.
    for (const auto& [index, id] : loops_of_indices_) {
      const auto loop = std::ranges::find(loops, id, &ModelLoop::id);
      if (loop != loops.end()) {
        loop->reduces =
            assign.combine &&
            std::ranges::count(assign.targets[0].operands(), index) == 0;
      }
    }
    const std::string target = NameOf(assign.targets[0]);
    ModelStage& stage = model_.stages.emplace_back(
        ModelStage{.name = assign.label.empty() ? target : assign.label,
                   .target = target,
                   .is_of_func = model_.buffer(target).is_func,
                   .is_stored = true,
                   .loops = std::move(loops)});
    AddValues(assign.values, stage);
  }

  void AddValues(const std::vector<Expr>& values, ModelStage& stage) {
    for (Expr value : values) {
      stage.is_stored = stage.is_stored || value.Has(Expr::kHasReduce);
      Walk(value, [&](Expr e) {
        if (e.op() == Op::kRead || e.op() == Op::kCall) {
          stage.reads.insert(NameOf(e));
        }
        return true;
      });
    }
    if (values.size() == 1 && values[0].op() == Op::kReduce) {
      for (const Range& range : Reduction::Of(values[0]).ranges) {
        stage.loops.push_back(LoopOver(range));
        stage.loops.back().reduces = true;
      }
    }
  }

  StageModel& model_;
  ExprMap<std::string> first_names_;
  ExprMap<int> loops_of_indices_;
};

}  // namespace

StageModel StageModel::Of(const Kernel& kernel) {
  StageModel model;
  for (Expr size : kernel.sizes) {
    model.sizes.push_back(size.name());
  }
  for (const Array& array : kernel.arrays) {
    ModelBuffer& buffer = model.buffers.emplace_back();
    buffer.name = array.symbol.name();
    for (size_t d = 0; d < array.shape.size(); ++d) {
      buffer.dimensions.push_back(absl::StrCat("d", d));
    }
  }
  Surveyor surveyor(model);
  for (const Func& func : kernel.funcs) {
    surveyor.AddFunc(func);
  }
  surveyor.AddBody(kernel.body, {});
  return model;
}

ModelLoop StageModel::NewLoop(std::string name) {
  return {.name = std::move(name), .id = loop_count++};
}

void StageModel::ReplaceLoop(int id, const std::vector<ModelLoop>& with) {
  for (ModelStage& stage : stages) {
    const auto found = std::ranges::find(stage.loops, id, &ModelLoop::id);
    if (found != stage.loops.end()) {
      stage.loops.insert(stage.loops.erase(found), with.begin(), with.end());
    }
  }
}

void StageModel::Reorder(const std::vector<ModelLoop>& order) {
  auto is_named = [&](const ModelLoop& loop) {
    return std::ranges::count(order, loop.id, &ModelLoop::id) > 0;
  };
  for (ModelStage& stage : stages) {
    if (std::cmp_equal(std::ranges::count_if(stage.loops, is_named),
                       order.size())) {
      auto next = order.begin();
      for (ModelLoop& loop : stage.loops) {
        if (is_named(loop)) {
          loop = *next++;
        }
      }
    }
  }
}

ModelStage& StageModel::AddFunc(const std::string& name,
                                const std::vector<std::string>& dimensions) {
  ModelStage stage = {
      .name = name, .target = name, .defines = true, .is_of_func = true};
  for (const std::string& dimension : dimensions) {
    stage.loops.push_back(NewLoop(dimension));
  }
  buffers.push_back({name, /*is_func=*/true, dimensions});
  return stages.emplace_back(std::move(stage));
}

const ModelBuffer& StageModel::buffer(const std::string& name) const {
  const auto found = std::ranges::find(buffers, name, &ModelBuffer::name);
  ABSL_CHECK(found != buffers.end()) << name;
  return *found;
}

std::vector<size_t> StageModel::ReadersOf(const std::string& name) const {
  std::vector<size_t> readers;
  for (size_t i = 0; i < stages.size(); ++i) {
    if (stages[i].target != name && stages[i].reads.contains(name)) {
      readers.push_back(i);
    }
  }
  return readers;
}

}  // namespace heddle::test

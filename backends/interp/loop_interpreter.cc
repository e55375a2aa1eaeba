#include "heddle/backends/interp/loop_interpreter.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/backends/interp/loop_evaluator.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"

namespace heddle::interp {
namespace {

// Whether the body looks at its handles, and so checks them itself.
bool IsUnpacked(const Function& function) {
  bool found = false;
  for (const Stmt& stmt : function.body) {
    ForEachExpr(stmt, [&](Expr root) {
      Walk(root, [&](Expr e) {
        found = found || e.op() == Op::kTensorField;
        return !found;
      });
    });
  }
  return found;
}

class LoopMachine {
 public:
  explicit LoopMachine(Races races) : races_(races) {}

  absl::Status Call(const Function& function,
                    std::span<const Argument> arguments) {
    if (arguments.size() != function.parameters.size()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "error: `", function.name, "` takes ", function.parameters.size(),
          " arguments, but was given ", arguments.size()));
    }
    auto binding = function.buffer_map.begin();
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Expr parameter = function.parameters[i];
      HEDDLE_RETURN_IF_ERROR(parameter.type() == Scalar::kHandle
                                 ? BindTensor(*binding++, arguments[i])
                                 : BindScalar(parameter, arguments[i]));
    }
    if (!function.sizes.empty() || !IsUnpacked(function)) {
      HEDDLE_RETURN_IF_ERROR(CheckTensors(function));
    }
    for (const ConstantBuffer& constant : function.constants) {
      HEDDLE_RETURN_IF_ERROR(BindConstant(constant));
    }
    Run(function.body);
    return evaluator_.status();
  }

 private:
  void BindBuffer(const Buffer& buffer, std::shared_ptr<const Region> region) {
    evaluator_.Bind(buffer.symbol, {.region = region, .buffer = &buffer});
    regions_.emplace_back(buffer.symbol, std::move(region));
  }

  absl::Status BindScalar(Expr parameter, const Argument& argument) {
    HEDDLE_ASSIGN_OR_RETURN(const Value value,
                            ScalarArgument(parameter, argument));
    evaluator_.Bind(parameter, {.lanes = {value}});
    return absl::OkStatus();
  }

  absl::Status BindTensor(const BufferBinding& binding,
                          const Argument& argument) {
    HEDDLE_ASSIGN_OR_RETURN(View view,
                            View::Of(binding.handle.name(), argument));
    auto region = std::make_shared<const Region>(
        std::move(view), binding.access != BufferBinding::Access::kRead);
    evaluator_.Bind(binding.handle, {.region = region});
    // A pointer is bound by the body.
    if (binding.buffer.symbol.type() == Scalar::kBuffer) {
      evaluator_.Bind(binding.buffer.symbol,
                      {.region = region, .buffer = &binding.buffer});
    }
    regions_.emplace_back(binding.handle, std::move(region));
    return absl::OkStatus();
  }

  // Does what `unpack` would have the body do.
  absl::Status CheckTensors(const Function& function) {
    for (size_t i = 0; i < function.buffer_map.size(); ++i) {
      const BufferBinding& binding = function.buffer_map[i];
      const View& view = regions_[i].second->view();
      const std::vector<Dimension>& dimensions = binding.buffer.dimensions;
      HEDDLE_RETURN_IF_ERROR(
          view.ExpectType(binding.buffer.element, dimensions.size()));
      for (size_t d = 0; d < dimensions.size(); ++d) {
        const Expr size = dimensions[d].extent;
        if (binding.access != BufferBinding::Access::kWrite &&
            std::ranges::count(function.sizes, size) > 0 &&
            !evaluator_.IsBound(size)) {
          evaluator_.Bind(size, {.lanes = {Value::Int(view.shape[d])}});
        }
      }
    }
    for (size_t i = 0; i < function.buffer_map.size(); ++i) {
      HEDDLE_RETURN_IF_ERROR(regions_[i].second->view().ExpectShape(
          Extents(function.buffer_map[i].buffer)));
    }
    return evaluator_.status();
  }

  std::vector<int64_t> Extents(const Buffer& buffer) {
    std::vector<int64_t> extents;
    extents.reserve(buffer.dimensions.size());
    for (const Dimension& dimension : buffer.dimensions) {
      extents.push_back(evaluator_.GetInt(dimension.extent));
    }
    return extents;
  }

  absl::Status BindConstant(const ConstantBuffer& constant) {
    const Buffer& buffer = constant.buffer;
    HEDDLE_ASSIGN_OR_RETURN(
        Region region,
        Region::Allocate(buffer.symbol.name(), buffer.element,
                         static_cast<int64_t>(constant.values.size())));
    auto next = constant.values.begin();
    region.view().ForEach([&](std::byte* address) {
      StoreValue(buffer.element, Value::Of(*next++), address);
    });
    region.MakeReadOnly();
    BindBuffer(buffer, std::make_shared<const Region>(std::move(region)));
    return absl::OkStatus();
  }

  void Run(const Block& block) {
    const size_t variables = evaluator_.bound_count();
    const size_t regions = regions_.size();
    for (const Stmt& stmt : block) {
      if (!evaluator_.status().ok()) {
        break;
      }
      evaluator_.Invalidate();
      std::visit([&](const auto& s) { Do(s); }, stmt);
    }
    evaluator_.Unbind(variables);
    regions_.resize(regions);
  }

  void Do(const Let& let) {
    evaluator_.Bind(let.var, evaluator_.Get(let.value));
  }

  void Do(const Store& store) {
    // All is evaluated, and stays so, before the first lane is stored.
    for (Expr index : store.indices) {
      evaluator_.Get(index);
    }
    const Datum& value = evaluator_.Get(store.value);
    const Datum& mask = evaluator_.Get(store.mask);
    const Type type = store.value.type().element();
    for (int lane = 0; lane < store.value.type().lanes(); ++lane) {
      if (!mask.lanes[lane].as_bool()) {
        continue;
      }
      std::byte* address =
          evaluator_.Address(store.symbol, type.scalar(), store.indices, lane,
                             store.atomic ? Touch::kAtomic : Touch::kStore);
      if (address == nullptr) {
        return;
      }
      Value stored = value.lanes[lane];
      if (store.combine) {
        stored = Apply(*store.combine, type, LoadValue(type, address), stored);
      }
      StoreValue(type, stored, address);
    }
  }

  void Do(const For& loop) {
    const int64_t begin = evaluator_.GetInt(loop.begin);
    const Int128 extent = Int128{evaluator_.GetInt(loop.end)} - begin;
    const bool bounded =
        loop.kind == LoopKind::kUnrolled || loop.kind == LoopKind::kVector;
    if (bounded && extent > loop.max_extent) {
      evaluator_.Breach(absl::StrCat("loop `", loop.var.name(),
                                     "` is longer than its bound of ",
                                     loop.max_extent));
    }
    const bool backwards =
        loop.kind == LoopKind::kVector || loop.kind == LoopKind::kParallel;
    const size_t variables = evaluator_.bound_count();
    const bool watches =
        races_ == Races::kReport && loop.kind == LoopKind::kParallel;
    if (watches) {
      evaluator_.races().EnterLoop(loop.var);
    }
    for (Int128 i = 0; i < extent && evaluator_.status().ok(); ++i) {
      if (watches) {
        evaluator_.races().StartIteration();
      }
      const Int128 index = begin + (backwards ? extent - 1 - i : i);
      evaluator_.Bind(loop.var,
                      {.lanes = {Value::Int(static_cast<int64_t>(index))}});
      Run(loop.body);
      evaluator_.Unbind(variables);
    }
    if (watches) {
      evaluator_.races().LeaveLoop();
    }
  }

  void Do(const If& branch) {
    Run(evaluator_.GetInt(branch.condition) != 0 ? branch.then_body
                                                 : branch.else_body);
  }

  void Do(const Allocate& allocate) {
    const std::string& name = allocate.buffer.symbol.name();
    Int128 count = 1;
    for (Expr e : allocate.factors) {
      const int64_t factor = evaluator_.GetInt(e);
      if (factor < 0) {
        evaluator_.Breach(
            absl::StrCat("`", name, "` is allocated with the factor ", factor));
        return;
      }
      count = std::min<Int128>(count * factor, kSizeLimit);
    }
    absl::StatusOr<Region> region = Region::Allocate(
        name, allocate.buffer.element, static_cast<int64_t>(count));
    if (!region.ok()) {
      evaluator_.Fail(region.status());
      return;
    }
    BindBuffer(allocate.buffer,
               std::make_shared<const Region>(*std::move(region)));
  }

  void Do(const Free& free) {
    for (auto& [symbol, region] : regions_) {
      if (symbol == free.symbol && region != nullptr) {
        region.reset();
        return;
      }
    }
    evaluator_.Breach(
        absl::StrCat("`", free.symbol.name(), "` is freed, but not allocated"));
  }

  void Do(const Assert& check) {
    if (evaluator_.GetInt(check.condition) != 0) {
      return;
    }
    std::string message = check.message;
    size_t at = 0;
    for (Expr value : check.values) {
      at = message.find("{}", at);
      if (at == std::string::npos) {
        break;
      }
      message.replace(at, 2, absl::StrCat(evaluator_.GetInt(value)));
    }
    evaluator_.Fail(ErrorAt(check.location, message));
  }

  void Do(const Prefetch& prefetch) {
    evaluator_.Get(prefetch.symbol);
    for (Expr index : prefetch.indices) {
      evaluator_.Get(index);
    }
  }

  void Do(const Barrier&) {}

  Races races_;
  LoopEvaluator evaluator_;
  // The tensors in the order of the buffer map, and then the live allocations.
  std::vector<std::pair<Expr, std::shared_ptr<const Region>>> regions_;
};

}  // namespace

absl::Status RunLoops(const Function& function,
                      std::span<const Argument> arguments, Races races) {
  return LoopMachine(races).Call(function, arguments);
}

}  // namespace heddle::interp

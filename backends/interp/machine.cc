#include "heddle/backends/interp/machine.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "heddle/backends/interp/program.h"
#include "heddle/ir/diagnostic.h"

namespace heddle::interp {
namespace {

// The running result of a reduction over terms of one type.
class Accumulator {
 public:
  Accumulator(Reducer reducer, Type type) : reducer_(reducer), type_(type) {
    if (reducer == Reducer::kProd || reducer == Reducer::kAll) {
      value_ = Convert(kIndexType, type, Value::Int(1));
    } else if (reducer == Reducer::kMax) {
      value_ = Least(type);
    } else if (reducer == Reducer::kMin) {
      value_ = Greatest(type);
    }
  }

  void Add(Value term, Value index) {
    static constexpr Op kOps[] = {Op::kAdd, Op::kMul, Op::kMax,
                                  Op::kMin, Op::kOr,  Op::kAnd};
    if (!gives_index()) {
      value_ = Apply(kOps[static_cast<int>(reducer_)], type_, value_, term);
    } else if (empty_ || Beats(term)) {
      empty_ = false;
      value_ = term;
      index_ = index;
    }
  }

  Value result() const { return gives_index() ? index_ : value_; }

 private:
  bool gives_index() const {
    return reducer_ == Reducer::kArgmax || reducer_ == Reducer::kArgmin;
  }

  bool Beats(Value term) const {
    auto holds = [&](Op op, Value a, Value b) {
      return Apply(op, type_, a, b).as_bool();
    };
    if (holds(Op::kNe, value_, value_)) {
      return false;  // The first NaN has won.
    }
    return reducer_ == Reducer::kArgmax ? !holds(Op::kLe, term, value_)
                                        : !holds(Op::kLe, value_, term);
  }

  Reducer reducer_;
  Type type_;
  bool empty_ = true;
  Value value_;
  Value index_ = Value::Int(-1);
};

// After a failure, values are meaningless, no array is written, and every loop
// and call ends at once.
class Machine {
 public:
  explicit Machine(const Context& context) : context_(context) {}

  const absl::Status& status() const { return status_; }

  // Makes `array` all zeros, with memory of our own if it has none.
  void Clear(View& array) {
    if (array.data != nullptr) {
      const size_t bytes = Type(array.element).bytes();
      array.ForEach([&](std::byte* at) { std::memset(at, 0, bytes); });
    } else if (array.end > 0) {
      array.data = static_cast<std::byte*>(std::calloc(array.end, 1));
      owned_.emplace_back(array.data, &std::free);
      if (array.data == nullptr) {
        status_.Update(absl::InvalidArgumentError(
            absl::StrCat("error: cannot allocate the ", array.end,
                         " bytes of `", array.name, "`")));
      }
    }
  }

  void Run(const Steps& steps) {
    for (const Step& step : steps) {
      if (!status_.ok()) {
        return;
      }
      ++*step.clock;
      std::visit([&](const auto& action) { Do(action); }, step.action);
    }
  }

 private:
  void Do(const AssignStep& assign) {
    absl::InlinedVector<Value, 2> values;
    for (Node* value : assign.values) {
      values.push_back(Get(value));
    }
    if (assign.combine) {
      Node* target = assign.targets[0];
      values[0] = Apply(*assign.combine, target->type, Get(target), values[0]);
    }
    const Node& first = *assign.targets[0];
    if (first.op == Op::kRead) {
      for (size_t i = 0; i < values.size(); ++i) {
        if (std::byte* address = Address(*assign.targets[i])) {
          StoreValue(assign.targets[i]->type, values[i], address);
        }
      }
      return;
    }
    const PointMap::Cell cell = first.func->points.At(Indices(first));
    for (size_t i = 0; i < values.size(); ++i) {
      const Node& target = *assign.targets[i];
      StoreValue(target.type, values[i], cell.bytes() + target.field);
    }
    cell.MarkSet();
  }

  void Do(const ForStep& step) {
    Iterate(step.loop, [&] { Run(step.body); });
  }

  void Do(const IfStep& step) {
    Run(Get(step.condition).as_bool() ? step.then_body : step.else_body);
  }

  void Do(const LetStep& let) { let.variable->value = Get(let.value); }

  void Do(const TempStep& temp) { Clear(*temp.array); }

  template <typename Body>
  void Iterate(const Loop& loop, const Body& body) {
    const Value begin = Get(loop.begin);
    const Value end = Get(loop.end);
    const Value step = Get(loop.step);
    if (end.as_int() <= begin.as_int() || step.as_int() <= 0) {
      return;
    }
    // Unsigned, since the distance may not fit an i64.
    const uint64_t last = (end.bits - begin.bits - 1) / step.bits;
    for (uint64_t i = 0; i <= last && status_.ok(); ++i) {
      const uint64_t steps = loop.reverse ? last - i : i;
      loop.index->value = {begin.bits + steps * step.bits};
      ++*loop.clock;
      body();
    }
  }

  Value Get(Node* node) {
    if (node->computed_at != *node->clock) {
      node->value = Compute(*node);
      node->computed_at = *node->clock;
    }
    return node->value;
  }

  Value Compute(const Node& node) {
    const std::vector<Node*>& operands = node.operands;
    switch (node.op) {
      case Op::kCast:
        return Convert(operands[0]->type, node.type, Get(operands[0]));
      case Op::kSelect:
        return Get(Get(operands[0]).as_bool() ? operands[1] : operands[2]);
      case Op::kAnd:
        return Value::Bool(Get(operands[0]).as_bool() &&
                           Get(operands[1]).as_bool());
      case Op::kOr:
        return Value::Bool(Get(operands[0]).as_bool() ||
                           Get(operands[1]).as_bool());
      case Op::kRead: {
        const std::byte* address = Address(node);
        return address != nullptr ? LoadValue(node.type, address) : Value{};
      }
      case Op::kCall:
        return LoadValue(node.type,
                         Demand(*node.func, Indices(node)) + node.field);
      case Op::kReduce: {
        Accumulator accumulator(static_cast<Reducer>(node.attribute),
                                operands[0]->type);
        Reduce(node, 0, accumulator);
        return accumulator.result();
      }
      default: {
        const Value a = Get(operands[0]);
        const Value b = operands.size() > 1 ? Get(operands[1]) : Value{};
        const Value c = operands.size() > 2 ? Get(operands[2]) : Value{};
        return Apply(node.op, operands[0]->type, a, b, c);
      }
    }
  }

  void Reduce(const Node& node, size_t depth, Accumulator& accumulator) {
    if (depth < node.loops.size()) {
      Iterate(node.loops[depth], [&] { Reduce(node, depth + 1, accumulator); });
    } else if (Get(node.operands[1]).as_bool()) {
      accumulator.Add(Get(node.operands[0]),
                      depth > 0 ? node.loops[0].index->value : Value{});
    }
  }

  Point Indices(const Node& access) {
    Point point;
    for (Node* index : access.operands) {
      point.push_back(Get(index).as_int());
    }
    return point;
  }

  // Null after a failure.
  std::byte* Address(const Node& read) {
    const View& array = *read.array;
    int64_t offset = 0;
    for (size_t d = 0; d < array.shape.size(); ++d) {
      const int64_t index = Get(read.operands[d]).as_int();
      if (index < 0 || index >= array.shape[d]) {
        FailOutOfBounds(read, d, index);
        return nullptr;
      }
      offset += index * array.strides[d];
    }
    return status_.ok() ? array.data + offset : nullptr;
  }

  void FailOutOfBounds(const Node& read, size_t dimension, int64_t index) {
    if (status_.ok()) {
      status_ = ErrorAt(
          context_.site(static_cast<int>(read.attribute)),
          absl::StrCat("index ", index, " is out of bounds in dimension ",
                       dimension, " of `", read.array->name, "`, which has ",
                       read.array->shape[dimension], " elements"));
    }
  }

  // The cell that holds the values of `version` at `point`. Asked from inside
  // that version's own update, it gives what has been stored so far.
  const std::byte* Demand(Version& version, const Point& point) {
    const PointMap::Cell cell = version.points.At(point);
    if (cell.is_set() || !status_.ok()) {
      return cell.bytes();
    }
    if (version.previous == nullptr) {
      Define(version, point, cell.bytes());
    } else {
      UpdateOnce(version, point);
      if (!cell.is_set()) {
        std::copy_n(Demand(*version.previous, point), version.cell_bytes,
                    cell.bytes());
      }
    }
    cell.MarkSet();
    return cell.bytes();
  }

  static void SetIndices(Version& version, const Point& point) {
    for (size_t d = 0; d < point.size(); ++d) {
      if (version.indices[d] != nullptr) {
        version.indices[d]->value = Value::Int(point[d]);
      }
    }
  }

  void Define(Version& version, const Point& point, std::byte* field) {
    SetIndices(version, point);
    ++*version.clock;
    for (Node* value : version.values) {
      StoreValue(value->type, Get(value), field);
      field += value->type.bytes();
    }
  }

  void UpdateOnce(Version& version, Point point) {
    for (size_t d = 0; d < point.size(); ++d) {
      if (version.indices[d] == nullptr) {
        point[d] = 0;
      }
    }
    const PointMap::Cell started = version.started.At(point);
    if (!started.is_set()) {
      started.MarkSet();
      SetIndices(version, point);
      Run(version.body);
    }
  }

  const Context& context_;
  absl::Status status_;
  std::vector<std::unique_ptr<void, void (*)(void*)>> owned_;
};

}  // namespace

absl::Status Execute(const Kernel& kernel, CheckedCall call) {
  Machine machine(*kernel.context);
  for (const Array& array : kernel.arrays) {
    View& view = call.arrays.at(array.symbol);
    if (array.role == Array::Role::kOutput) {
      machine.Clear(view);
    } else if (array.role == Array::Role::kTable) {
      machine.Clear(view);
      if (!machine.status().ok()) {
        return machine.status();
      }
      auto next = array.values.begin();
      view.ForEach([&](std::byte* address) {
        StoreValue(array.element, Value::Of(*next++), address);
      });
    }
  }
  const Program program(kernel, call);
  machine.Run(program.body);
  return machine.status();
}

}  // namespace heddle::interp

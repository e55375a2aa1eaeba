#include "heddle/testing/compare.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <iterator>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/backends/interp/interpreter.h"
#include "heddle/backends/interp/scalar.h"
#include "heddle/ir/status_macros.h"
#include "heddle/testing/guarded_tensor.h"
#include "heddle/testing/random.h"

namespace heddle::test {
namespace {

using interp::Value;

constexpr int64_t kDefaultSizes[] = {0, 1, 3, 8, 13, 33};

// A parameter's data does not change when other parameters are removed.
Random RandomFor(Expr parameter, uint64_t seed) {
  for (char c : parameter.name()) {
    seed = seed * 1000003 + static_cast<uint8_t>(c);
  }
  return Random(seed);
}

Value AnyValue(Type type, Random& random) {
  if (type.is_float()) {
    using Limits = std::numeric_limits<double>;
    const double special =
        random.Pick({Limits::quiet_NaN(), Limits::infinity(), 0.0, 3e38, 1e-40,
                     65504.0, 6e-8, 0x1p31, 0x1p63});
    const double size =
        random.Percent(6) ? special : random.Between(0, 1 << 24) / 54321.0;
    return interp::Convert(Scalar::kF64, type,
                           Value::Float(random.Percent(50) ? size : -size));
  }
  const uint64_t near = random.Below(2);
  const uint64_t bits = random.Pick({random.Bits(), near, near - 1,
                                     interp::Least(type).bits + near,
                                     interp::Greatest(type).bits - near});
  return interp::Convert(kIndexType, type, {bits});
}

Value Draw(const ValueChoice& choice, Type type, Random& random) {
  if (choice.any) {
    return AnyValue(type, random);
  }
  const int number = random.Between(choice.least, choice.most);
  return type.is_float()
             ? interp::Convert(
                   Scalar::kF64, type,
                   Value::Float(static_cast<double>(number) / choice.divisor))
             : interp::Convert(kIndexType, type, Value::Int(number));
}

// By default, floats are so small and round that sums are exact in any order,
// unless the order is fixed.
Value MakeValue(Expr parameter, Type type, const Trials& trials,
                Random& random) {
  ValueChoice choice = {.least = type.is_unsigned() ? 0 : -7, .most = 7};
  if (const auto given = trials.values.find(parameter.name());
      given != trials.values.end()) {
    choice = given->second;
  } else if (type.is_bool()) {
    choice = {.least = 0, .most = 1};
  } else if (parameter.type().is_integer()) {
    choice.least = 0;  // A scalar may well be a size or a bound.
  } else {
    choice.any = type.is_float() ? trials.strict : random.Percent(30);
  }
  return Draw(choice, type, random);
}

// One call's arguments.
class Call {
 public:
  absl::Status Prepare(const Kernel& kernel, const Trials& trials,
                       size_t trial) {
    const uint64_t seed = trials.seed + trial;
    for (size_t i = 0; i < kernel.sizes.size(); ++i) {
      Bind(kernel.sizes[i], trials, trial,
           kDefaultSizes[(trial + i) % std::size(kDefaultSizes)]);
    }
    arguments_.resize(kernel.parameters.size());
    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (const Parameter& p = kernel.parameters[i]; !p.is_array()) {
        arguments_[i] =
            Bind(p.symbol, trials, trial, MakeScalar(p.symbol, trials, seed));
      }
    }
    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (const Parameter& p = kernel.parameters[i]; p.is_array()) {
        HEDDLE_ASSIGN_OR_RETURN(
            arguments_[i], MakeTensor(kernel.array(p.symbol), trials, seed));
      }
    }
    return absl::OkStatus();
  }

  const std::vector<Argument>& arguments() const { return arguments_; }
  const std::deque<GuardedTensor>& tensors() const { return tensors_; }
  const std::string& name(size_t tensor) const { return names_[tensor]; }
  const std::string& description() const { return description_; }

 private:
  static Argument MakeScalar(Expr variable, const Trials& trials,
                             uint64_t seed) {
    Random random = RandomFor(variable, seed);
    const Type type = variable.type();
    const Value value = MakeValue(variable, type, trials, random);
    if (type.is_float()) {
      return value.as_float();
    }
    if (type.is_bool()) {
      return value.as_bool();
    }
    return type.is_signed() ? Argument(value.as_int()) : Argument(value.bits);
  }

  Argument Bind(Expr variable, const Trials& trials, size_t trial,
                Argument value) {
    if (const auto given = trials.sizes.find(variable.name());
        given != trials.sizes.end()) {
      value = given->second[trial % given->second.size()];
    }
    if (const auto* number = std::get_if<int64_t>(&value)) {
      absl::StrAppend(&description_, " ", variable.name(), "=", *number);
    }
    bindings_.push_back({variable, value});
    return value;
  }

  absl::StatusOr<Argument> MakeTensor(const Array& array, const Trials& trials,
                                      uint64_t seed) {
    std::vector<int64_t> shape;
    for (Expr size : array.shape) {
      HEDDLE_ASSIGN_OR_RETURN(const int64_t extent,
                              interp::EvaluateSize(size, bindings_));
      // Where it is negative, both calls must fail.
      shape.push_back(std::max<int64_t>(extent, 0));
    }
    Random random = RandomFor(array.symbol, seed);
    const GuardedTensor::Placement placement = {
        .guard_before = random.Percent(40),
        .row_padding = random.Pick({0, 0, 0, 1, 5})};
    GuardedTensor& tensor =
        tensors_.emplace_back(array.element, std::move(shape), placement);
    names_.push_back(array.symbol.name());
    if (array.role != Array::Role::kOutput) {
      for (int64_t i = 0; i < tensor.size(); ++i) {
        tensor.Set(i, MakeValue(array.symbol, array.element, trials, random));
      }
    }
    if (const auto given = trials.diagonals.find(names_.back());
        given != trials.diagonals.end()) {
      for (int64_t i = 0; i < tensor.size(); ++i) {
        const std::vector<int64_t> at = tensor.IndicesOf(i);
        if (std::ranges::adjacent_find(at, std::not_equal_to()) == at.end()) {
          tensor.Set(i, Draw(given->second, array.element, random));
        }
      }
    }
    return Argument(tensor.get());
  }

  std::vector<interp::Binding> bindings_;
  std::vector<Argument> arguments_;
  std::deque<GuardedTensor> tensors_;
  std::vector<std::string> names_;
  std::string description_;
};

// Of the finite floats.
double MeanMagnitude(const GuardedTensor& tensor) {
  double sum = 0;
  for (int64_t i = 0; Type(tensor.element()).is_float() && i < tensor.size();
       ++i) {
    const double x = tensor.Get(i).as_float();
    sum += std::isfinite(x) ? std::abs(x) : 0;
  }
  return sum / static_cast<double>(std::max<int64_t>(tensor.size(), 1));
}

// Bytes decide for integers, so that a bool must be exactly 0 or 1.
bool Same(const GuardedTensor& a, const GuardedTensor& b, int64_t place,
          double tolerance, double scale) {
  const Type type = a.element();
  if (!type.is_float()) {
    return std::equal(a.Address(place), a.Address(place) + type.bytes(),
                      b.Address(place));
  }
  const double x = a.Get(place).as_float();
  const double y = b.Get(place).as_float();
  return x == y || (std::isnan(x) && std::isnan(y)) ||
         (tolerance > 0 && std::isfinite(y) &&
          std::abs(x - y) <= tolerance * std::max(std::abs(y), scale));
}

// Returns whether values were compared.
absl::StatusOr<bool> RunTrial(const Kernel& kernel, const Runner& runner,
                              const Trials& trials, size_t trial) {
  Call expected;
  Call actual;
  HEDDLE_RETURN_IF_ERROR(expected.Prepare(kernel, trials, trial));
  HEDDLE_RETURN_IF_ERROR(actual.Prepare(kernel, trials, trial));
  auto differ = [&](const char* kind, const auto&... details) {
    return absl::InternalError(
        absl::StrCat(kind, "\nwith", actual.description(), ": ", details...));
  };

  const absl::Status reference = interp::Run(kernel, expected.arguments());
  const absl::Status status = runner(actual.arguments());
  for (const absl::Status& each : {reference, status}) {
    if (!each.ok() && !absl::IsInvalidArgument(each)) {
      return differ("internal error in a call", each.message());
    }
  }
  if (reference.ok() != status.ok()) {
    return status.ok() ? differ("missed fault", reference.message())
                       : differ("false fault", status.message());
  }
  for (size_t i = 0; i < actual.tensors().size(); ++i) {
    const GuardedTensor& got = actual.tensors()[i];
    const GuardedTensor& wanted = expected.tensors()[i];
    if (!got.SurroundingsAreIntact()) {
      return differ("stray write", "bytes near `", actual.name(i), "` changed");
    }
    const double scale = trials.tolerance > 0 ? MeanMagnitude(wanted) : 0;
    for (int64_t place = 0; status.ok() && place < got.size(); ++place) {
      if (!Same(got, wanted, place, trials.tolerance, scale)) {
        return differ("wrong answer", actual.name(i), "[",
                      absl::StrJoin(got.IndicesOf(place), ", "), "] is ",
                      ToString(got.element(), got.Get(place)), ", not ",
                      ToString(got.element(), wanted.Get(place)));
      }
    }
  }
  return status.ok();
}

}  // namespace

absl::StatusOr<int> CompareWithInterpreter(const Kernel& kernel,
                                           const Runner& runner,
                                           const Trials& trials) {
  int compared = 0;
  for (size_t trial = 0; trial < trials.count(); ++trial) {
    HEDDLE_ASSIGN_OR_RETURN(const bool ran,
                            RunTrial(kernel, runner, trials, trial));
    compared += ran ? 1 : 0;
  }
  return compared;
}

}  // namespace heddle::test

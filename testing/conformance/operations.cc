// Every operation at every type, on edge values, as scalars and as vectors. One
// kernel holds all the operations of a type, each with a row of results.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <iterator>
#include <map>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "heddle/backends/interp/interpreter.h"
#include "heddle/backends/interp/scalar.h"
#include "heddle/ir/status_macros.h"
#include "heddle/testing/conformance/batch.h"
#include "heddle/testing/conformance/operation_table.h"
#include "heddle/testing/edge_values.h"
#include "heddle/testing/guarded_tensor.h"
#include "heddle/testing/random.h"

namespace heddle::conformance {
namespace {

using interp::Value;
using test::GuardedTensor;

constexpr int kLanes = 4;
constexpr int kIntegerSamples = 200;
constexpr int kFloatSamples = 1200;

struct Operands {
  Value x;
  Value y;
  Value z;
};

// Anywhere in the type, or where the math functions are hardest to get right.
Operands SampleFloats(Type type, test::Random& random) {
  auto between = [&](double low, double high) {
    return low +
           (high - low) * std::ldexp(static_cast<double>(random.Bits()), -64);
  };
  auto rounded = [&](double x) {
    return interp::Convert(Scalar::kF64, type, Value::Float(x));
  };
  auto any = [&] {
    const uint64_t bits = random.Bits();
    return interp::LoadValue(type, reinterpret_cast<const std::byte*>(&bits));
  };
  const double exponents = type == Scalar::kF64   ? 1080
                           : type == Scalar::kF16 ? 26
                                                  : 152;
  const double x =
      rounded(random.Pick({any().as_float(), between(-4.5, 4.5),
                           between(0.5, 2), between(-0.01, 0.01),
                           between(-exponents, exponents) * std::numbers::ln2,
                           random.Between(0, 90000) * std::numbers::pi / 2}))
          .as_float();
  // The second puts a power anywhere in the type's range.
  const Value y = random.Pick(
      {any(), rounded(between(-exponents, exponents) / std::log2(std::abs(x))),
       rounded(random.Between(-9, 9)), rounded(between(-9, 9))});
  // The second leaves only the product's rounding error, which tells a fused
  // multiply and add from an unfused one.
  return {Value::Float(x), y, random.Pick({any(), rounded(-x * y.as_float())})};
}

Operands SampleIntegers(Type type, test::Random& random) {
  auto any = [&] {
    const auto bits = static_cast<int64_t>(random.Bits());
    return interp::Convert(kIndexType, type,
                           Value::Int(bits >> random.Between(0, 63)));
  };
  return {any(), any(), any()};
}

// Every pair of edge values, between samples. The last vector is not whole.
std::vector<Operands> OperandsOf(Type type) {
  const std::vector<Value> edges = test::EdgeValues(type);
  test::Random random(static_cast<uint64_t>(type.scalar()));
  std::vector<Operands> all;
  for (const Value x : edges) {
    for (const Value y : edges) {
      all.push_back({x, y, random.Pick(edges)});
    }
  }
  const size_t least =
      all.size() + (type.is_float() ? kFloatSamples : kIntegerSamples);
  while (all.size() < least || all.size() % kLanes != kLanes - 1) {
    all.push_back(type.is_float() ? SampleFloats(type, random)
                  : type.is_bool()
                      ? Operands{random.Pick(edges), random.Pick(edges),
                                 random.Pick(edges)}
                      : SampleIntegers(type, random));
  }
  return all;
}

struct Case {
  Operation operation;
  bool is_vector = false;
};

// The kernel for some cases of one operand type, and its calls.
class Sheet {
 public:
  Sheet(Type type, bool strict, std::vector<Case> cases)
      : type_(type),
        strict_(strict),
        cases_(std::move(cases)),
        operands_(OperandsOf(type)) {
    for (const Case& c : cases_) {
      rows_.push_back(row_counts_[c.operation.result]++);
    }
  }

  Findings Run(const Target& target) const {
    HEDDLE_ASSIGN_OR_RETURN(const Program program,
                            Program::Parse({"operations.hd", Text()}));
    HEDDLE_ASSIGN_OR_RETURN(const auto executable, target.Compile(program));
    Tensors wanted;
    Tensors got;
    HEDDLE_RETURN_IF_ERROR(interp::Run(program.kernel, Prepare(wanted)));
    if (const absl::Status status = executable->Call(Prepare(got));
        !status.ok()) {
      return absl::InternalError(
          absl::StrCat("the call fails\n", status.message()));
    }
    if (!std::ranges::all_of(got, &GuardedTensor::SurroundingsAreIntact)) {
      return absl::InternalError("stray write");
    }
    std::vector<absl::Status> findings;
    for (size_t i = 0; i < cases_.size(); ++i) {
      const size_t tensor =
          3 + std::distance(row_counts_.begin(),
                            row_counts_.find(cases_[i].operation.result));
      findings.push_back(
          Compare(cases_[i].operation, rows_[i], got[tensor], wanted[tensor]));
    }
    return findings;
  }

 private:
  using Tensors = std::deque<GuardedTensor>;

  // Results of one type share an array, since devices take few arguments. It is
  // an `inout`, so that an element that is not written does not become zero.
  std::string Text() const {
    std::string text = absl::StrFormat(
        "%1$skernel operations(xs: %2$s[N], ys: %2$s[N], zs: %2$s[N]",
        strict_ ? "# strict\n" : "", type_.ToString());
    for (const auto& [result, rows] : row_counts_) {
      absl::StrAppendFormat(&text, ", inout %1$ss: %1$s[%2$d, N]",
                            Type(result).ToString(), rows);
    }
    text += ") {\n";
    std::string schedule;
    for (const bool is_vector : {false, true}) {
      std::string statements;
      for (size_t i = 0; i < cases_.size(); ++i) {
        if (const auto& [operation, form] = cases_[i]; form == is_vector) {
          absl::StrAppendFormat(&statements, "    s%d: %ss[%d, i] = %s\n", i,
                                Type(operation.result).ToString(), rows_[i],
                                operation.expression);
          if (is_vector) {
            schedule = absl::StrFormat("s%d.vectorize(i, %d)", i, kLanes);
          }
        }
      }
      if (!statements.empty()) {
        absl::StrAppend(&text, "  for i in 0..N {\n",
                        "    let x = xs[i]; let y = ys[i]; let z = zs[i]\n",
                        statements, "  }\n");
      }
    }
    return absl::StrCat(text, "}\nschedule lanes for operations { ", schedule,
                        " }\n");
  }

  std::vector<Argument> Prepare(Tensors& tensors) const {
    const int64_t count = std::ssize(operands_);
    std::vector<Argument> arguments;
    auto add = [&](Scalar element, std::vector<int64_t> shape) {
      tensors.emplace_back(element, std::move(shape),
                           GuardedTensor::Placement());
      arguments.emplace_back(tensors.back().get());
    };
    for (const auto operand : {&Operands::x, &Operands::y, &Operands::z}) {
      add(type_.scalar(), {count});
      for (int64_t i = 0; i < count; ++i) {
        tensors.back().Set(i, operands_[i].*operand);
      }
    }
    for (const auto& [result, rows] : row_counts_) {
      add(result, {rows, count});
    }
    return arguments;
  }

  // In ulps for a float. What is wrong by no amount is infinitely so.
  static double Error(const Operation& operation, const GuardedTensor& got,
                      const GuardedTensor& wanted, int64_t place) {
    const Type type = operation.result;
    if (!type.is_float()) {
      // By bytes, so that a bool must be exactly 0 or 1.
      return std::equal(got.Address(place), got.Address(place) + type.bytes(),
                        wanted.Address(place))
                 ? 0
                 : HUGE_VAL;
    }
    const double x = got.Get(place).as_float();
    const double y = wanted.Get(place).as_float();
    const bool sign_counts =
        operation.ulps == 0 && !operation.zero_sign_is_free;
    return sign_counts && x == y && std::signbit(x) != std::signbit(y)
               ? HUGE_VAL
               : test::UlpError(operation.result, x, y);
  }

  absl::Status Compare(const Operation& operation, int64_t row,
                       const GuardedTensor& got,
                       const GuardedTensor& wanted) const {
    const int64_t count = std::ssize(operands_);
    int wrong = 0;
    int64_t worst = 0;
    double worst_error = 0;
    for (int64_t i = 0; i < count; ++i) {
      const double error = Error(operation, got, wanted, row * count + i);
      wrong += error > operation.ulps ? 1 : 0;
      if (error > worst_error) {
        worst = i;
        worst_error = error;
      }
    }
    if (wrong == 0) {
      return absl::OkStatus();
    }
    const auto& [x, y, z] = operands_[worst];
    const int64_t place = row * count + worst;
    return absl::InternalError(absl::StrFormat(
        "`%s` is wrong for %d of %d operands\n"
        "with x=%s y=%s z=%s, in element %d, it is %s, not %s%s",
        operation.expression, wrong, count, ToString(type_, x),
        ToString(type_, y), ToString(type_, z), worst,
        ToString(operation.result, got.Get(place)),
        ToString(operation.result, wanted.Get(place)),
        std::isfinite(worst_error)
            ? absl::StrFormat(": %.3g ulp off, where %d are allowed",
                              worst_error, operation.ulps)
            : ""));
  }

  Type type_;
  bool strict_;
  std::vector<Case> cases_;
  std::vector<Operands> operands_;
  std::vector<int64_t> rows_;  // Of each case, in the array of its result.
  std::map<Scalar, int64_t> row_counts_;
};

Batch BatchOf(Type type, bool strict,
              const std::vector<Operation>& operations) {
  Batch batch;
  std::vector<Case> cases;
  for (const Operation& operation : operations) {
    for (const bool is_vector : {false, true}) {
      cases.push_back({operation, is_vector});
      batch.cases.push_back(absl::StrCat(operation.name, "/", type.ToString(),
                                         is_vector ? "/vector" : "/scalar"));
    }
  }
  batch.run = [=](const Target& target, Chosen chosen) {
    std::vector<Case> some;
    for (const size_t i : chosen) {
      some.push_back(cases[i]);
    }
    return Sheet(type, strict, std::move(some)).Run(target);
  };
  return batch;
}

}  // namespace

std::vector<Batch> OperationBatches() {
  std::vector<Batch> batches;
  for (const Scalar type : test::ValueTypes()) {
    batches.push_back(BatchOf(type, /*strict=*/false, OperationsOn(type)));
    if (Type(type).is_float()) {
      batches.push_back(
          BatchOf(type, /*strict=*/true, StrictOperationsOn(type)));
    }
  }
  return batches;
}

}  // namespace heddle::conformance

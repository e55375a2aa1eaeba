#include "heddle/passes/loop/test_function.h"

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/backends/interp/loop_interpreter.h"
#include "heddle/ir/printer.h"
#include "heddle/ir/status_macros.h"
#include "heddle/passes/runner.h"
#include "heddle/runtime/tensor.h"

namespace heddle {
namespace {

std::string Describe(const absl::StatusOr<std::vector<int32_t>>& result) {
  return result.ok() ? absl::StrJoin(*result, " ") : result.status().ToString();
}

}  // namespace

TestFunction::TestFunction() {
  function.context = std::make_shared<Context>();
  function.name = "f";
  n = context().NewVar("N", kIndexType, {0, kSizeLimit - 1});
  function.sizes = {n};
  a = AddArray("a", {n}, BufferBinding::Access::kRead);
  m = AddArray("m", {n, n}, BufferBinding::Access::kRead);
  out = AddArray("out", {n}, BufferBinding::Access::kReadWrite);
  bins = AddArray("bins", {Index(4)}, BufferBinding::Access::kReadWrite);
  chunk_ = context().NewVar("xo", kIndexType, {0, kSizeLimit - 1});
  x = context().NewVar("x", kIndexType, {0, kSizeLimit - 1});
}

Expr TestFunction::AddArray(const char* name, const std::vector<Expr>& shape,
                            BufferBinding::Access access) {
  const Expr handle = context().NewVar(name, Scalar::kHandle);
  Buffer buffer = {NewBuffer(name), Scalar::kI32};
  for (Expr extent : shape) {
    buffer.dimensions.push_back({Index(0), extent});
  }
  function.parameters.push_back(handle);
  function.buffer_map.push_back(
      {handle, buffer, static_cast<int>(shape.size()), access});
  return buffer.symbol;
}

Expr TestFunction::Var(std::string name) const {
  return context().NewVar(std::move(name), kIndexType,
                          {-kSizeLimit, kSizeLimit});
}

Expr TestFunction::NewBuffer(std::string name) const {
  return context().NewVar(std::move(name), Scalar::kBuffer);
}

Expr TestFunction::At(Expr buffer, const std::vector<Expr>& indices,
                      Expr mask) {
  return Load(buffer, Scalar::kI32, indices,
              mask ? mask : buffer.context().Bool(true));
}

Store TestFunction::Set(Expr buffer, std::vector<Expr> indices, Expr value) {
  return {buffer, std::move(indices), Cast(Scalar::kI32, value),
          buffer.context().Bool(true)};
}

Store TestFunction::AddTo(Expr buffer, std::vector<Expr> indices, Expr value) {
  Store store = Set(buffer, std::move(indices), value);
  store.combine = Op::kAdd;
  return store;
}

Allocate TestFunction::Temp(Expr symbol, Expr size, Memory memory) const {
  return {{symbol, Scalar::kI32, {{Index(0), size, 0, {{size, Index(1)}}}}},
          {size},
          memory};
}

For TestFunction::Chunked(LoopKind kind, int lanes, Block body) const {
  const Expr first = chunk_ * lanes;
  return {chunk_,
          Index(0),
          (n + (lanes - 1)) / lanes,
          LoopKind::kSerial,
          0,
          {For{x, first, Min(first + lanes, n), kind, lanes, std::move(body)}}};
}

For TestFunction::WholeChunks(LoopKind kind, int lanes, Block body) const {
  const Expr first = chunk_ * lanes;
  return {
      chunk_,    Index(0),
      n / lanes, LoopKind::kSerial,
      0,         {For{x, first, first + lanes, kind, lanes, std::move(body)}}};
}

absl::StatusOr<std::vector<int32_t>> TestFunction::Results(const Function& f,
                                                           int64_t size) {
  const std::vector<int64_t> shapes[] = {{size}, {size, size}, {size}, {4}};
  std::vector<Tensor> tensors;
  std::vector<Argument> arguments;
  uint32_t state = 1;
  for (const std::vector<int64_t>& shape : shapes) {
    HEDDLE_ASSIGN_OR_RETURN(Tensor tensor,
                            Tensor::Create({kDLInt, 32, 1}, shape));
    for (int32_t& value : tensor.as<int32_t>()) {
      state = state * 1664525 + 1013904223;
      value = static_cast<int32_t>(state >> 28) - 3;
    }
    arguments.emplace_back(tensor.get());
    tensors.push_back(std::move(tensor));
  }
  HEDDLE_RETURN_IF_ERROR(interp::RunLoops(f, arguments));
  std::vector<int32_t> result;
  for (const Tensor& tensor : std::span(tensors).subspan(2)) {
    const std::span<int32_t> values = tensor.as<int32_t>();
    result.insert(result.end(), values.begin(), values.end());
  }
  return result;
}

absl::Status TestFunction::Apply(std::span<const Pass> passes) {
  const Function before = function;
  HEDDLE_RETURN_IF_ERROR(RunPasses(passes, function));
  for (const int64_t size : {0, 1, 2, 5, 8, 19}) {
    const absl::StatusOr<std::vector<int32_t>> expected = Results(before, size);
    const absl::StatusOr<std::vector<int32_t>> actual = Results(function, size);
    // Which of several failures is reported depends on the loops' order.
    const bool same = expected.ok()
                          ? actual == expected
                          : absl::IsInvalidArgument(expected.status()) &&
                                absl::IsInvalidArgument(actual.status());
    if (!same) {
      return absl::InternalError(absl::StrCat(
          "at N = ", size, "\n", ToString(before), "gives ", Describe(expected),
          "\n", ToString(function), "gives ", Describe(actual)));
    }
  }
  return absl::OkStatus();
}

}  // namespace heddle

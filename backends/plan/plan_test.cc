// Compiles plans, and carries them out on a fake device.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "heddle/backends/backend.h"
#include "heddle/backends/interp/scalar.h"
#include "heddle/backends/plan/compile.h"
#include "heddle/backends/plan/fake_driver.h"
#include "heddle/ir/text/parser.h"
#include "heddle/passes/registry.h"
#include "heddle/runtime/artifact.pb.h"
#include "heddle/runtime/plan/queue.h"
#include "heddle/runtime/plan/serial.h"

namespace heddle::plan {
namespace {

using Ints = std::vector<int32_t>;

constexpr DLDataType kI32 = {kDLInt, 32, 1};

// Runs all of a function on the host but its stores, each of which is a launch.
// That of a load has a check.
class FakeBackend final : public Backend {
 public:
  std::string target() const override { return "fake"; }
  Capabilities capabilities() const override { return {}; }
  absl::StatusOr<std::string> Show(const Function&, Listing) const override {
    return "";
  }

 private:
  absl::Status Emit(const Function& f, Artifact& artifact) const override {
    gpu::Program program = {f.context, f.name, f.parameters, f.buffer_map,
                            f.constants};
    program.steps = StepsOf(f.body, program);
    const std::vector<std::string> symbols(program.kernels.size());
    artifact.set_code(plan::Compile(program, "", symbols).value());
    return absl::OkStatus();
  }

  static gpu::Steps StepsOf(const Block& block, gpu::Program& program) {
    gpu::Steps steps;
    for (const Stmt& stmt : block) {
      if (const auto* let = std::get_if<Let>(&stmt)) {
        steps.push_back(
            let->value.op() == heddle::Op::kLoad
                ? gpu::Step(gpu::ReadBack{let->var, LoadSymbol(let->value)})
                : gpu::Step(*let));
      } else if (const auto* loop = std::get_if<For>(&stmt)) {
        steps.emplace_back(gpu::HostLoop{loop->var, loop->begin, loop->end,
                                         StepsOf(loop->body, program)});
      } else if (const auto* branch = std::get_if<If>(&stmt)) {
        steps.emplace_back(gpu::HostBranch{
            branch->condition, StepsOf(branch->then_body, program),
            StepsOf(branch->else_body, program)});
      } else if (const auto* check = std::get_if<Assert>(&stmt)) {
        steps.emplace_back(*check);
      } else if (const auto* allocate = std::get_if<Allocate>(&stmt)) {
        steps.emplace_back(*allocate);
      } else if (const auto* free = std::get_if<Free>(&stmt)) {
        steps.emplace_back(*free);
      } else {
        AddLaunch(std::get<Store>(stmt), program, steps);
      }
    }
    return steps;
  }

  static void AddLaunch(const Store& store, gpu::Program& program,
                        gpu::Steps& steps) {
    Context& context = *program.context;
    const Scalar element = store.value.type().scalar();
    gpu::Kernel& kernel = program.kernels.emplace_back();
    const auto pass = [&](Expr e) {
      const Expr var = context.NewVar("v", e.type());
      steps.emplace_back(Let{var, e});
      kernel.parameters.push_back({var, element});
    };
    pass(store.symbol);
    pass(store.indices[0]);
    if (store.value.op() == heddle::Op::kLoad) {
      pass(LoadSymbol(store.value));
      pass(LoadIndices(store.value)[0]);
      kernel.body.emplace_back(Assert{context.Bool(true),
                                      "element {} is negative",
                                      {kernel.parameters[1].var}});
    } else {
      pass(store.value);
    }
    const Expr one = context.Index(1);
    steps.emplace_back(gpu::Launch{static_cast<int>(program.kernels.size()) - 1,
                                   {Cast(Scalar::kI64, store.mask), one, one}});
  }
};

Function FunctionOf(const std::string& text) {
  Function function = ParseFunction({"f.ir", text}).value();
  const std::vector<std::string> names = {"unpack", "flatten"};
  for (const Pass& pass : std::vector(FindPasses(names).value())) {
    pass.function(function);
  }
  return function;
}

constexpr char kCopy[] = R"(function copy(a: handle, b: handle) {
  size H, W
  in from: i32[H, W] of a
  out to: i32[H, W] of b
  for y in 0..H { for x in 0..W { to[y, x] = from[y, x] } }
})";

// A tensor that holds its own shape and strides.
struct View {
  View(Ints& data, std::vector<int64_t> extents,
       std::vector<int64_t> steps = {}, uint64_t byte_offset = 0)
      : shape(std::move(extents)),
        strides(std::move(steps)),
        tensor{data.data(),
               {kDLCPU, 0},
               static_cast<int32_t>(shape.size()),
               kI32,
               shape.data(),
               strides.empty() ? nullptr : strides.data(),
               byte_offset} {}

  View& In(const DeviceTensor& memory) {
    tensor.data = memory.get()->data;
    tensor.device = memory.get()->device;
    return *this;
  }
  DLTensor* get() { return &tensor; }

  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  DLTensor tensor;
};

class PlanTest : public testing::Test {
 protected:
  std::unique_ptr<Executable> Load(const Function& function) {
    return queue->Load(FakeBackend().Compile(function).value()).value();
  }
  std::unique_ptr<Executable> Load(const std::string& text) {
    return Load(FunctionOf(text));
  }

  DeviceTensor Upload(const Ints& values) {
    auto tensor = queue->NewTensor(kI32, {{std::ssize(values)}}).value();
    EXPECT_TRUE(tensor.CopyFrom(std::as_bytes(std::span(values))).ok());
    return tensor;
  }
  static Ints Download(const DeviceTensor& tensor) {
    Ints values(tensor.get()->shape[0]);
    EXPECT_TRUE(tensor.CopyTo(std::as_writable_bytes(std::span(values))).ok());
    return values;
  }

  std::shared_ptr<Queue> queue =
      Queue::Create(std::make_unique<FakeDriver>(), /*pool_bytes=*/4096);
  FakeDriver& driver = static_cast<FakeDriver&>(queue->driver());
  Ints in = {1, 2, 3, 4, 5, 6};
  Ints out = Ints(6, 0);
};

TEST_F(PlanTest, ComputesAsTheInterpreterDoes) {
  using heddle::Op;
  for (int s = 0; s <= static_cast<int>(Scalar::kU64); ++s) {
    const heddle::Type type = static_cast<Scalar>(s);
    Function f = FunctionOf(absl::StrCat(
        "function f(a: ", type.ToString(), ", b: ", type.ToString(),
        ", r: handle) { out results: i64[40] of r; results[0] = 0 }"));
    const Expr a = f.parameters[0];
    const Expr b = f.parameters[1];
    std::vector<Expr> exprs;
    for (const Op op :
         type.is_bool()
             ? std::vector{Op::kAnd, Op::kOr, Op::kEq, Op::kNe}
             : std::vector{Op::kAdd, Op::kSub, Op::kMul, Op::kDiv, Op::kMod,
                           Op::kMin, Op::kMax, Op::kShl, Op::kShr, Op::kBitAnd,
                           Op::kBitOr, Op::kBitXor, Op::kEq, Op::kNe, Op::kLt,
                           Op::kLe}) {
      exprs.push_back(Binary(op, a, b));
    }
    for (const Op op : type.is_bool()
                           ? std::vector{Op::kNot}
                           : std::vector{Op::kNeg, Op::kAbs, Op::kBitNot}) {
      exprs.push_back(Unary(op, b));
    }
    for (int to = 0; to <= static_cast<int>(Scalar::kU64); ++to) {
      exprs.push_back(Cast(static_cast<Scalar>(to), b));
    }
    Store store = std::get<Store>(f.body.back());
    for (size_t i = 0; i < exprs.size(); ++i) {
      store.indices = {f.context->Index(static_cast<int64_t>(i))};
      store.value = Cast(Scalar::kI64, exprs[i]);
      f.body.emplace_back(store);
    }
    const auto function = Load(f);

    std::vector<interp::Value> edges = {interp::Least(type),
                                        interp::Greatest(type)};
    for (const int n : {0, 1, -1, 7, -7, type.bits() - 1, type.bits(), 64}) {
      edges.push_back(
          interp::Convert(Scalar::kI64, type, interp::Value::Int(n)));
    }
    const auto argument = [&](interp::Value v) {
      return type.is_signed() ? Argument(v.as_int()) : Argument(v.bits);
    };
    std::array<uint64_t, 40> results;
    int64_t size = 40;
    DLTensor r = {results.data(), {kDLCPU, 0}, 1, {kDLInt, 64, 1}, &size};
    for (const interp::Value x : edges) {
      for (const interp::Value y : edges) {
        ASSERT_EQ((*function)(argument(x), argument(y), r).message(), "");
        for (size_t i = 0; i < exprs.size(); ++i) {
          const Expr e = exprs[i];
          const interp::Value expected =
              e.is_var() || e.op() == Op::kCast
                  ? interp::Convert(type, e.type(), y)
                  : interp::Apply(e.op(), type, e.operand(0) == a ? x : y, y);
          ASSERT_EQ(results[i], expected.bits)
              << OpName(e.op()) << " on " << type.ToString() << ": "
              << x.as_int() << ", " << y.as_int();
        }
      }
    }
  }
}

TEST_F(PlanTest, LoopsAndBranchesOnWhatItReadsBack) {
  const auto f = Load(R"(function f(n: i64, b: handle) {
    out to: i32[6] of b
    const table: i32[2] = [3, 70]
    allocate count: i32[]
    count[] = table[0]
    let c = count[]
    free count
    for i in 0..6 { to[i] = 0 }
    for i in n..i64(c) + 2 {
      if i % 2 == 0 { to[i] = table[1] } else { to[i if i > 1] = i32(i * n) }
    }
  })");
  ASSERT_EQ((*f)(1, View(out, {6})).message(), "");
  EXPECT_EQ(out, (Ints{0, 0, 70, 3, 70, 0}));
  EXPECT_EQ(driver.launches, 1 + 6 + 3);  // The masked store's grid is empty.
}

TEST_F(PlanTest, TakesAnyStridesOnEitherSide) {
  const auto copy = Load(kCopy);
  struct Layout {
    std::vector<int64_t> strides;
    int64_t first;
  };
  const Layout layouts[] = {{{3, 1}, 0}, {{1, 2}, 0}, {{-3, 1}, 3},
                            {{5, 1}, 1}, {{6, 2}, 1}, {{-1, -2}, 5},
                            {{0, 1}, 2}};  // The last is only for inputs.
  Ints source(12);
  std::iota(source.begin(), source.end(), 10);
  const DeviceTensor far_source = Upload(source);
  for (const auto& [from, from_first] : layouts) {
    for (const auto& [to, to_first] : std::span(layouts).first(6)) {
      Ints expected(12, -1);
      for (int y = 0; y < 2; ++y) {
        for (int x = 0; x < 3; ++x) {
          expected[to_first + y * to[0] + x * to[1]] =
              source[from_first + y * from[0] + x * from[1]];
        }
      }
      for (int far = 0; far < 4; ++far) {
        Ints target(12, -1);
        const DeviceTensor far_target = Upload(target);
        View a(source, {2, 3}, from, 4 * from_first);
        View b(target, {2, 3}, to, 4 * to_first);
        ASSERT_EQ((*copy)(far & 1 ? a.In(far_source) : a,
                          far & 2 ? b.In(far_target) : b)
                      .message(),
                  "");
        ASSERT_EQ(far & 2 ? Download(far_target) : target, expected);
      }
    }
  }
}

TEST_F(PlanTest, MovesOnlyWhatItMust) {
  const auto fill = Load(R"(function f(a: handle, b: handle) {
    size H
    in from: i32[H, 3] of a
    inout to: i32[6] of b
    let first = from[0, 0]
    to[5] = first
  })");
  const DeviceTensor far = Upload(out);
  driver.bytes_moved = 0;
  ASSERT_EQ((*fill)(View(in, {1 << 30, 3}, {0, 1}), far).message(), "");
  EXPECT_EQ(driver.bytes_moved, 12 + 4);  // One row, and what is read back.
  EXPECT_EQ(Download(far), (Ints{0, 0, 0, 0, 0, 1}));
}

TEST_F(PlanTest, RefusesBadArgumentsBeforeItMovesAnything) {
  const auto copy = Load(kCopy);
  const DeviceTensor far = Upload(Ints(9));
  driver.bytes_moved = 0;
  const auto error = [&](View& b, View&& a) {
    return std::string((*copy)(a, b).message());
  };
  View b(out, {2, 3});
  EXPECT_EQ((*copy)(b).message(),
            "error: `copy` takes 2 arguments, but was given 1");
  EXPECT_EQ(error(b, View(in, {6})),
            "error: `a` must have rank 2, but has rank 1");
  EXPECT_EQ(error(b, View(in, {3, 2})),
            "error: `b` has size 2 in dimension 0, but must have size H = 3");
  EXPECT_EQ(error(b, View(out, {2, 3})),
            "error: `b` is written, but overlaps `a`");
  b.tensor.device = {kDLMetal, 0};
  EXPECT_EQ(error(b, View(in, {2, 3})),
            "error: `b` must be in host memory or on a device of DLPack type "
            "12, but is on a device of DLPack type 8");
  b.tensor.device = driver.device();
  EXPECT_EQ(error(b, View(in, {2, 3})), "error: `b` is not ours");
  b.In(far).tensor.byte_offset = 16;
  EXPECT_EQ(error(b, View(in, {2, 3})),
            "error: `b` spans 24 bytes from offset 16, but its buffer has only "
            "36");
  b.tensor.byte_offset = 12;
  EXPECT_EQ((*copy)(View(in, {2, 3}).In(far), b).message(),
            "error: `b` is written, but overlaps `a`");
  EXPECT_EQ(driver.bytes_moved + driver.launches, 0);
  EXPECT_EQ(out, Ints(6, 0));

  // Parts of one buffer that do not overlap, and tensors with no data.
  EXPECT_TRUE(
      (*copy)(View(in, {1, 3}).In(far), View(in, {1, 3}, {}, 12).In(far)).ok());
  Ints none;
  EXPECT_TRUE((*copy)(View(none, {0, 3}), View(none, {0, 3})).ok());
}

TEST_F(PlanTest, AFailureOnTheDeviceEndsOnlyItsCall) {
  const auto copy = Load(kCopy);
  View a(in, {2, 3});
  View b(out, {2, 3});
  in[4] = -5;
  EXPECT_EQ((*copy)(a, b),
            absl::InvalidArgumentError("error: element 4 is negative"));
  EXPECT_EQ(driver.launches, 5);
  in[4] = 5;
  driver.launch_status = absl::UnknownError("error: lost");
  EXPECT_EQ((*copy)(a, b), driver.launch_status);
  driver.launch_status = absl::OkStatus();
  EXPECT_EQ((*copy)(a, b).message(), "");
  EXPECT_EQ(out, in);
}

TEST_F(PlanTest, ReusesMemoryAndGivesItBack) {
  const auto f = Load(R"(function f(n: i64, m: i64) {
    for i in 0..3 { allocate scratch: i32[n, m]; scratch[0, 0] = 1 }
  })");
  EXPECT_TRUE((*f)(20, 20).ok());
  EXPECT_TRUE((*f)(20, 20).ok());
  EXPECT_EQ(driver.allocations, 1);
  driver.capacity = 2000;  // Too little for that block and the next.
  EXPECT_TRUE((*f)(21, 21).ok());
  EXPECT_EQ((*f)(30, 30).message(),
            "error: not enough memory for `scratch`, which needs 30 x 30 x 4 "
            "bytes");
  EXPECT_FALSE((*f)(int64_t{1} << 32, int64_t{1} << 32).ok());
  EXPECT_TRUE((*f)(5, 5).ok());
  queue->ReleaseMemory();
  EXPECT_TRUE(driver.Wait().ok());
  EXPECT_EQ(driver.bytes_in_use, 0);
}

TEST_F(PlanTest, ThreadsCallAtOnce) {
  const auto copy = Load(kCopy);
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int t = 0; t < 4; ++t) {
    threads.emplace_back([&copy, t] {
      for (int i = 0; i < 100; ++i) {
        Ints from = {t, i, 0, 1, 2, i % 3 == t ? -1 : 3};
        Ints to(6);
        const bool ok = (*copy)(View(from, {2, 3}), View(to, {2, 3})).ok();
        EXPECT_EQ(ok, from[5] > 0);
        EXPECT_TRUE(!ok || to == from);
      }
    });
  }
}

TEST_F(PlanTest, RefusesAPlanThatRefersToWhatItLacks) {
  Artifact artifact = FakeBackend().Compile(FunctionOf(kCopy)).value();
  const Plan good = Parse(artifact.code(), Signature::Of(artifact)).value();
  for (void (*spoil)(Plan&) : std::vector<void (*)(Plan&)>{
           [](Plan& p) { p.registers.pop_back(); },
           [](Plan& p) { p.kernels.clear(); },
           [](Plan& p) { p.launches.clear(); },
           [](Plan& p) { p.checks.clear(); },
           [](Plan& p) { p.kernels[0].threads[1] = 0; },
           [](Plan& p) { p.kernels[0].checks[0].values[0] = 2; },
           [](Plan& p) { p.launches[0].arguments[0] = 2; },
           [](Plan& p) { p.launches[0].arguments.pop_back(); },
           [](Plan& p) { p.instructions[0] = {.op = Op::kJump, .b = 999}; },
           [](Plan& p) { p.instructions[0] = {.op = Op::kExtent, .b = 2}; },
           [](Plan& p) { p.instructions[0] = {.op = Op::kFree}; }}) {
    Plan plan = good;
    spoil(plan);
    artifact.set_code(Serialize(plan).value());
    EXPECT_TRUE(queue->Load(artifact).status().message().starts_with(
        "error: the artifact is malformed: "));
  }
  artifact.set_code("\xFF");
  EXPECT_FALSE(queue->Load(artifact).ok());
  artifact.set_target("other:1");
  EXPECT_EQ(queue->Load(artifact).status().message(),
            "error: the artifact is for `other:1`, but the queue runs `fake` "
            "code");
}

}  // namespace
}  // namespace heddle::plan

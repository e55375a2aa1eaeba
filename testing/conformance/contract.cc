// What docs/runtime.md promises of a call: strides, copies, allocation, errors,
// concurrency and artifacts.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <latch>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "heddle/heddle.h"
#include "heddle/runtime/artifact.pb.h"
#include "heddle/runtime/artifact_file.h"
#include "heddle/testing/conformance/batch.h"
#include "heddle/testing/conformance/twin_call.h"

namespace heddle::conformance {
namespace {

using Arguments = std::vector<std::variant<View, int64_t>>;

constexpr int kThreads = 4;
constexpr int kCallsPerThread = 12;

// One kernel serves all cases. It has an input, an `inout`, an output that is
// not all written, a buffer of its own, and an index that depends on data.
constexpr char kKernel[] = R"(
kernel contract(a: i32[H, W], inout sums: i32[H, W], at: u8[N], flags: bool[N],
                gain: i8, rows: i64, columns: i64) -> (out: i32[H, W], picked: i16[N]) {
  assume gain != 13
  temp scratch: i16[rows, columns]
  scratch[r, c] = i16(r * 7 + c)
  picked[i] = scratch[at[i], 0] + i16(flags[i]) + i16(flags[i] == (at[i] > 99))
  for y in 0..H, x in 0..W {
    sums[y, x] += a[y, x] * gain
    if x != 2 { out[y, x] = sums[y, x] - a[y, x] }
  }
}
schedule tiles for contract {
  picked.gpu_tile(i, io, ii, 16)
  sums.split(x, xo, xi, 4).bind(y, block.x).vectorize(xi)
}
)";

// The positions of the kernel's parameters.
enum Position : uint8_t {
  kA,
  kSums,
  kAt,
  kFlags,
  kGain,
  kRows,
  kColumns,
  kOut,
  kPicked,
};

constexpr int64_t kHeight = 5;
constexpr int64_t kWidth = 7;

Arguments Dense(int64_t height = kHeight, int64_t width = kWidth,
                int64_t count = 37) {
  const View matrix = {Scalar::kI32, {height, width}};
  return {matrix,
          matrix,
          View{Scalar::kU8, {count}},
          View{Scalar::kBool, {count}},
          int64_t{-3},
          int64_t{256},
          int64_t{3},
          matrix,
          View{Scalar::kI16, {count}}};
}

Arguments With(Position position, std::variant<View, int64_t> value,
               Arguments arguments = Dense()) {
  arguments[position] = std::move(value);
  return arguments;
}

struct Subject {
  absl::Status Agrees(TwinCall& call) const {
    call.Run(executable);
    return call.Compare(program.kernel);
  }
  absl::Status Agrees(const Arguments& arguments) const {
    TwinCall call(arguments);
    return Agrees(call);
  }

  const Target& target;
  const Program& program;
  const Executable& executable;
};

struct Case {
  std::string name;
  std::function<absl::Status(const Subject&)> check;
};

absl::Status FailedWith(const TwinCall& call, std::string_view words) {
  const absl::Status& status = call.status();
  if (absl::IsInvalidArgument(status) &&
      absl::StrContains(status.message(), words)) {
    return absl::OkStatus();
  }
  return absl::InternalError(
      absl::StrCat("the call must fail with a message that has \"", words,
                   "\"\nit gives ", status.ToString()));
}

void AddStrides(std::vector<Case>& cases) {
  auto view = [](std::vector<int64_t> strides, int misalignment = 0,
                 int byte_offset = 0) {
    return View{Scalar::kI32,
                {kHeight, kWidth},
                std::move(strides),
                misalignment,
                byte_offset};
  };
  const std::pair<const char*, View> views[] = {
      {"dense", view({kWidth, 1})},
      {"padded_rows", view({kWidth + 4, 1})},
      {"transposed", view({1, kHeight})},
      {"every_other", view({2 * kWidth, 2})},
      {"rows_reversed", view({-kWidth - 1, 1})},
      {"all_reversed", view({-kWidth, -1})},
      {"misaligned", view({}, 1)},
      {"byte_offset", view({}, 0, 12)}};
  auto add = [&](const std::string& name, const Arguments& arguments) {
    cases.push_back({"strides/" + name,
                     [=](const Subject& s) { return s.Agrees(arguments); }});
  };
  for (const auto& [name, each] : views) {
    add(absl::StrCat(name, "/input"), With(kA, each));
    add(absl::StrCat(name, "/inout"), With(kSums, each));
    add(absl::StrCat(name, "/output"), With(kOut, each));
  }
  add("rows_repeated/input", With(kA, view({0, 1})));
  add("rows_overlapping/input", With(kA, view({2, 1})));
  add("one_element/input", With(kA, view({0, 0})));
  // The stride of a dimension of one element means nothing.
  add("one_row/output",
      With(kOut, View{Scalar::kI32, {1, kWidth}, {-(int64_t{1} << 40), 1}},
           Dense(1)));
}

void AddErrors(std::vector<Case>& cases) {
  using Spoil = void (*)(TwinCall&);
  auto add = [&](
                 const std::string& name, const Arguments& arguments,
                 const std::string& words, Spoil spoil = [](TwinCall&) {}) {
    cases.push_back({"errors/" + name, [=](const Subject& s) {
                       TwinCall call(arguments);
                       spoil(call);
                       call.Run(s.executable);
                       HEDDLE_RETURN_IF_ERROR(FailedWith(call, words));
                       HEDDLE_RETURN_IF_ERROR(call.CheckUntouched());
                       return s.Agrees(Dense());
                     }});
  };
  add("argument_count", Dense(), "arguments",
      [](TwinCall& call) { call.arguments().pop_back(); });
  add("number_for_array", With(kSums, int64_t{1}), "`sums`");
  add("scalar_too_large", With(kGain, int64_t{128}), "`gain`");
  add("element_type", With(kA, View{Scalar::kU32, {kHeight, kWidth}}), "`a`");
  add("rank", With(kOut, View{Scalar::kI32, {kHeight}}), "`out`");
  add("shape", With(kOut, View{Scalar::kI32, {kHeight, kWidth + 1}}), "`out`");
  add("negative_size", With(kColumns, int64_t{-1}), "`scratch`");
  add("assumption", With(kGain, int64_t{13}), "gain");
  add("null_data", Dense(), "`a`",
      [](TwinCall& call) { call.tensor(kA).data = nullptr; });
  add("overlap", Dense(), "overlap",
      [](TwinCall& call) { call.tensor(kOut).data = call.tensor(kA).data; });
  add("overlap_with_itself",
      With(kOut, View{Scalar::kI32, {kHeight, kWidth}, {1, 1}}), "`out`");
}

// A call that fails once it has begun, and must leave the executable usable.
Case FailsLate(std::string name, const Arguments& arguments) {
  return {std::move(name), [=](const Subject& s) {
            TwinCall call(arguments);
            call.Run(s.executable);
            HEDDLE_RETURN_IF_ERROR(FailedWith(call, "`scratch`"));
            return s.Agrees(Dense());
          }};
}

Arguments WithScratch(int64_t rows, int64_t columns) {
  return With(kRows, rows, With(kColumns, columns));
}

absl::Status SizesChange(const Subject& s) {
  for (const int64_t size : {3, 40, 1, 0, 17}) {
    HEDDLE_RETURN_IF_ERROR(
        s.Agrees(With(kColumns, size + 1, Dense(size, size + 2, 5 * size))));
  }
  return absl::OkStatus();
}

absl::Status DataChanges(const Subject& s) {
  TwinCall call(Dense());
  for (uint64_t seed = 1; seed <= 3; ++seed) {
    call.Fill(seed);
    HEDDLE_RETURN_IF_ERROR(s.Agrees(call));
    HEDDLE_RETURN_IF_ERROR(s.Agrees(call));  // On its own results.
  }
  return absl::OkStatus();
}

void RunAtOnce(const std::function<void(int thread)>& work) {
  std::latch start(kThreads);
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int t = 0; t < kThreads; ++t) {
    threads.emplace_back([&, t] {
      start.arrive_and_wait();
      work(t);
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
}

// Each call has sizes of its own. Every third fails, if `some_fail`.
absl::Status CallAtOnce(const Subject& s, bool some_fail) {
  auto fails = [&](int i) { return some_fail && i % 3 == 0; };
  std::deque<TwinCall> calls;
  for (int i = 0; i < kThreads * kCallsPerThread; ++i) {
    calls.emplace_back(With(kRows, int64_t{fails(i) ? 3 : 256 + i},
                            Dense(3 + i % 5, 9 + i, 30 + i)),
                       i);
  }
  RunAtOnce([&](int thread) {
    for (size_t i = thread; i < calls.size(); i += kThreads) {
      calls[i].Run(s.executable);
    }
  });
  for (int i = 0; i < std::ssize(calls); ++i) {
    HEDDLE_RETURN_IF_ERROR(fails(i) ? FailedWith(calls[i], "`scratch`")
                                    : calls[i].Compare(s.program.kernel));
  }
  return absl::OkStatus();
}

// From a new backend each time, which is gone before the artifact is loaded.
absl::StatusOr<std::string> CompileToBytes(const Subject& s) {
  const CompileOptions options = {.target = s.target.name};
  HEDDLE_ASSIGN_OR_RETURN(const auto backend, CreateBackend(options.target));
  HEDDLE_ASSIGN_OR_RETURN(
      Function function,
      LowerToLoops(s.program.kernel, s.program.schedule, options));
  HEDDLE_ASSIGN_OR_RETURN(function,
                          LowerForTarget(std::move(function), options));
  HEDDLE_ASSIGN_OR_RETURN(const Artifact artifact, backend->Compile(function));
  return SerializeArtifact(artifact);
}

absl::Status LoadAndCall(const Subject& s, std::string bytes) {
  HEDDLE_ASSIGN_OR_RETURN(const auto loaded, LoadSerializedArtifact(bytes));
  bytes.assign(bytes.size(), '\0');
  return Subject{s.target, s.program, *loaded}.Agrees(Dense());
}

absl::Status ArtifactLoads(const Subject& s) {
  HEDDLE_ASSIGN_OR_RETURN(std::string bytes, CompileToBytes(s));
  HEDDLE_RETURN_IF_ERROR(LoadAndCall(s, std::move(bytes)));
  return s.Agrees(Dense());  // It has outlived one with the same code.
}

absl::Status LoadAtOnce(const Subject& s) {
  HEDDLE_ASSIGN_OR_RETURN(const std::string bytes, CompileToBytes(s));
  absl::Status statuses[kThreads];
  RunAtOnce([&](int thread) { statuses[thread] = LoadAndCall(s, bytes); });
  for (const absl::Status& status : statuses) {
    HEDDLE_RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

absl::Status ArtifactIsReproducible(const Subject& s) {
  HEDDLE_ASSIGN_OR_RETURN(const std::string first, CompileToBytes(s));
  HEDDLE_ASSIGN_OR_RETURN(const std::string second, CompileToBytes(s));
  return first == second
             ? absl::OkStatus()
             : absl::InternalError("two compilations give different bytes");
}

std::vector<Case> Cases() {
  std::vector<Case> cases = {
      {"runtime/empty_tensors_without_data",
       [](const Subject& s) { return s.Agrees(Dense(0, 3, 0)); }},
      {"runtime/sizes_change", SizesChange},
      {"runtime/data_changes", DataChanges},
      {"runtime/concurrent_calls",
       [](const Subject& s) { return CallAtOnce(s, /*some_fail=*/false); }},
      {"runtime/concurrent_failures",
       [](const Subject& s) { return CallAtOnce(s, /*some_fail=*/true); }},
      {"runtime/concurrent_loads", LoadAtOnce},
      {"runtime/artifact_loads", ArtifactLoads},
      {"runtime/artifact_is_reproducible", ArtifactIsReproducible},
      FailsLate("errors/index_out_of_bounds", WithScratch(3, 3)),
      FailsLate("errors/out_of_memory", WithScratch(1 << 24, 1 << 23)),
      FailsLate("errors/size_overflows",
                WithScratch(int64_t{1} << 32, int64_t{1} << 32))};
  AddErrors(cases);
  AddStrides(cases);
  return cases;
}

}  // namespace

std::vector<Batch> ContractBatches() {
  const std::vector<Case> cases = Cases();
  Batch batch;
  for (const Case& c : cases) {
    batch.cases.push_back(c.name);
  }
  batch.run = [=](const Target& target, Chosen chosen) -> Findings {
    HEDDLE_ASSIGN_OR_RETURN(const Program program,
                            Program::Parse({"contract.hd", kKernel}));
    HEDDLE_ASSIGN_OR_RETURN(const auto executable, target.Compile(program));
    std::vector<absl::Status> findings;
    for (const size_t i : chosen) {
      // Whatever its code, no error here means "unsupported".
      const absl::Status status =
          cases[i].check({target, program, *executable});
      findings.push_back(status.ok() ? status
                                     : absl::InternalError(status.message()));
    }
    return findings;
  };
  return {batch};
}

}  // namespace heddle::conformance

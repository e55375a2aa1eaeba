#include "heddle/backends/cuda/sim/test_kernel.h"

#include <numeric>
#include <span>
#include <utility>

#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "heddle/backends/cuda/sim/machine.h"

namespace heddle::cuda::sim {
namespace {

constexpr std::string_view kStart = R"(
.visible .entry k(.param .align 64 .b8 map[128], .param .u64 memory) {
  .reg .pred %p<16>;
  .reg .b16 %h<16>;
  .reg .b32 %r<16>, %t, %shared, %slot, %bar;
  .reg .b64 %d<16>, %global, %mine, %map;
  .shared .align 8 .b8 barriers[16];
  .shared .align 1024 .b8 tile[8192];
  mov.u32 %t, %tid.x;
  ld.param.u64 %global, [memory];
  mad.wide.u32 %mine, %t, 4, %global;
  mov.u32 %shared, tile;
  mad.lo.u32 %slot, %t, 4, %shared;
  mov.u32 %bar, barriers;
  cvta.param.u64 %map, map;
)";

}  // namespace

Counters TestOutcome::Of(std::string_view opcode) const {
  Counters counters;
  for (const Profile::Line& line : profile.lines) {
    if (line.opcode.starts_with(opcode)) {
      counters += line.counters;
    }
  }
  return counters;
}

std::string TestModule(std::string_view body, const TestOptions& options) {
  return absl::StrCat(".version 8.7\n.target ", options.target,
                      "\n.address_size 64\n", options.declarations, kStart,
                      body, "\n}\n");
}

TestOutcome RunBody(std::string_view body, const TestOptions& options) {
  Machine machine;
  const absl::StatusOr<Module> module = machine.Load(TestModule(body, options));
  if (!module.ok()) {
    return {module.status()};
  }
  TestOutcome outcome{.words = std::vector<uint32_t>(options.words)};
  std::iota(outcome.words.begin(), outcome.words.end(), 0);
  const size_t size = options.words * sizeof(uint32_t);
  struct {
    TensorMap map;
    uint64_t memory;
  } parameters = {{}, machine.Allocate(size).value()};
  ABSL_CHECK_OK(machine.Write(parameters.memory, outcome.words.data(), size));
  if (std::optional<TiledTensor> tensor = options.tensor) {
    tensor->address = parameters.memory;
    parameters.map = EncodeTensorMap(*tensor).value();
  }
  absl::StatusOr<Profile> profile =
      machine.Run(*module->Find("k"),
                  {.grid = {options.blocks, 1, 1},
                   .block = {options.threads, 1, 1},
                   .parameters = std::as_bytes(std::span(&parameters, 1)),
                   .max_iterations = 100'000});
  outcome.status = profile.status();
  outcome.profile = std::move(profile).value_or(Profile());
  ABSL_CHECK_OK(machine.Read(outcome.words.data(), parameters.memory, size));
  return outcome;
}

}  // namespace heddle::cuda::sim

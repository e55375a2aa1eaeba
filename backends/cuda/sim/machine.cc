#include "heddle/backends/cuda/sim/machine.h"

#include <algorithm>
#include <cfenv>
#include <cstring>
#include <mutex>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "heddle/backends/cuda/sim/block.h"
#include "heddle/backends/cuda/sim/global_memory.h"
#include "heddle/backends/cuda/sim/link.h"
#include "heddle/backends/cuda/sim/syntax.h"

namespace heddle::cuda::sim {
namespace {

// The most that any GPU gives a block.
constexpr size_t kMaxSharedBytes = size_t{227} << 10;

absl::Status BadRange(uint64_t address, size_t size) {
  return absl::OutOfRangeError(
      absl::StrCat("the ", size, " bytes at device address 0x",
                   absl::Hex(address), " are not within an allocation"));
}

// What a module's kernels share.
class Image {
 public:
  Image(std::string_view text, std::shared_ptr<GlobalMemory> memory)
      : text_(text), memory_(std::move(memory)) {}
  Image(const Image&) = delete;
  Image& operator=(const Image&) = delete;
  ~Image() {
    const std::lock_guard lock(memory_->mutex());
    for (const uint64_t address : addresses_) {
      memory_->Free(address);
    }
  }

  std::string_view text() const { return text_; }
  std::span<const uint64_t> addresses() const { return addresses_; }

  absl::Status Place(const std::vector<Variable>& variables) {
    const std::lock_guard lock(memory_->mutex());
    for (const Variable& variable : variables) {
      uint64_t& address = addresses_.emplace_back();
      if (variable.space != Space::kGlobal && variable.space != Space::kConst) {
        continue;
      }
      const size_t size = std::max<size_t>(variable.size, 1);
      address = memory_->Allocate(size, variable.alignment);
      if (address == 0) {
        return absl::ResourceExhaustedError(
            "the module's variables do not fit in device memory");
      }
      std::byte* bytes = memory_->Find(address, size);
      std::fill_n(bytes, size, std::byte{0});
      std::copy(variable.initial.begin(), variable.initial.end(), bytes);
      for (const auto& [offset, target, addend] : variable.pointers) {
        const uint64_t pointer = addresses_[target] + addend;
        std::memcpy(bytes + offset, &pointer, sizeof(pointer));
      }
    }
    return absl::OkStatus();
  }

 private:
  std::string text_;
  std::shared_ptr<GlobalMemory> memory_;
  std::vector<uint64_t> addresses_;  // By variable.
};

// What is wrong with the launch, or nothing.
std::string Refusal(const Kernel& kernel, const Launch& launch) {
  constexpr std::array<uint32_t, 3> kMaxGrid = {0x7FFF'FFFF, 65'535, 65'535};
  constexpr std::array<uint32_t, 3> kMaxBlock = {1024, 1024, 64};
  for (int axis = 0; axis < 3; ++axis) {
    if (launch.grid[axis] - 1 >= kMaxGrid[axis] ||
        launch.block[axis] - 1 >= kMaxBlock[axis]) {
      return absl::StrCat("cannot have ", launch.grid[axis], " blocks of ",
                          launch.block[axis], " threads along axis ", axis);
    }
  }
  const uint32_t threads = launch.block[0] * launch.block[1] * launch.block[2];
  if (threads > static_cast<uint32_t>(kernel.max_threads)) {
    return absl::StrCat("takes blocks of at most ", kernel.max_threads,
                        " threads, not ", threads);
  }
  const std::array<uint32_t, 3>& required = kernel.program->required_block;
  if (required[0] != 0 && required != launch.block) {
    return "requires blocks of another shape";
  }
  if (launch.dynamic_shared_bytes >
      kMaxSharedBytes - kernel.static_shared_bytes) {
    return "cannot have over 227 KiB of shared memory";
  }
  if (launch.parameters.size() != kernel.parameter_bytes) {
    return absl::StrCat("takes ", kernel.parameter_bytes,
                        " bytes of parameters, not ", launch.parameters.size());
  }
  return "";
}

Profile ProfileOf(const Program& program,
                  const std::vector<Counters>& counters) {
  std::vector<std::pair<int, size_t>> ran;
  for (size_t at = 0; at < counters.size(); ++at) {
    if (program.code[at].line != 0 && counters[at].instructions != 0) {
      ran.emplace_back(program.code[at].line, at);
    }
  }
  std::sort(ran.begin(), ran.end());
  Profile profile;
  profile.lines.reserve(ran.size());
  for (const auto& [line, at] : ran) {
    profile.total += counters[at];
    profile.lines.push_back({line, std::string(program.code[at].opcode),
                             program.code[at].loop_depth, counters[at]});
  }
  return profile;
}

}  // namespace

const Kernel* Module::Find(std::string_view name) const {
  for (const Kernel& kernel : kernels) {
    if (kernel.name == name) {
      return &kernel;
    }
  }
  return nullptr;
}

Machine::Machine(size_t memory_bytes)
    : memory_(std::make_shared<GlobalMemory>(memory_bytes)) {}

absl::StatusOr<uint64_t> Machine::Allocate(size_t size) {
  if (size == 0) {
    return absl::InvalidArgumentError("cannot allocate no bytes");
  }
  const std::lock_guard lock(memory_->mutex());
  const uint64_t address = memory_->Allocate(size);
  if (address == 0) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the simulated device has no room for ", size, " bytes"));
  }
  return address;
}

absl::Status Machine::Free(uint64_t address) {
  const std::lock_guard lock(memory_->mutex());
  if (!memory_->Free(address)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "no allocation starts at device address 0x", absl::Hex(address)));
  }
  return absl::OkStatus();
}

std::optional<Machine::Allocation> Machine::Find(uint64_t address) const {
  const std::lock_guard lock(memory_->mutex());
  if (memory_->Find(address, 1) == nullptr) {
    return std::nullopt;
  }
  const GlobalMemory::Allocation near = memory_->Near(address);
  return Allocation{near.address, near.bytes.size()};
}

size_t Machine::allocated_bytes() const {
  const std::lock_guard lock(memory_->mutex());
  return memory_->used();
}

absl::Status Machine::Write(uint64_t to, const void* from, size_t size) {
  if (size == 0) {
    return absl::OkStatus();
  }
  const std::lock_guard lock(memory_->mutex());
  std::byte* bytes = memory_->Find(to, size);
  if (bytes == nullptr) {
    return BadRange(to, size);
  }
  std::memcpy(bytes, from, size);
  return absl::OkStatus();
}

absl::Status Machine::Read(void* to, uint64_t from, size_t size) const {
  if (size == 0) {
    return absl::OkStatus();
  }
  const std::lock_guard lock(memory_->mutex());
  const std::byte* bytes = memory_->Find(from, size);
  if (bytes == nullptr) {
    return BadRange(from, size);
  }
  std::memcpy(to, bytes, size);
  return absl::OkStatus();
}

absl::StatusOr<Module> Machine::Load(std::string_view ptx) {
  const auto image = std::make_shared<Image>(ptx, memory_);
  Syntax syntax;
  if (const std::string error = Parse(image->text(), syntax); !error.empty()) {
    return absl::InvalidArgumentError(error);
  }
  if (absl::Status status = image->Place(syntax.variables); !status.ok()) {
    return status;
  }
  Module module{syntax.architecture, syntax.is_specific};
  for (const Routine& routine : syntax.routines) {
    if (!routine.is_entry) {
      continue;
    }
    absl::StatusOr<Kernel> kernel =
        Link(syntax, routine, image->addresses(), image);
    if (!kernel.ok()) {
      return kernel.status();
    }
    module.kernels.push_back(*std::move(kernel));
  }
  return module;
}

absl::StatusOr<Profile> Machine::Run(const Kernel& kernel,
                                     const Launch& launch) {
  if (const std::string why = Refusal(kernel, launch); !why.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("kernel `", kernel.name, "` ", why));
  }
  const std::lock_guard lock(memory_->mutex());
  // The caller's thread may round otherwise, or flush subnormal numbers.
  std::fenv_t environment;
  std::fegetenv(&environment);
  std::fesetenv(FE_DFL_ENV);
  std::set<uint64_t> watched;
  std::unique_ptr<Block> block;
  std::optional<Block::Failure> failure;
  do {
    block = std::make_unique<Block>(*kernel.program, launch, *memory_, watched);
    failure = block->RunGrid();
  } while (block->memories.Rewind());
  std::fesetenv(&environment);
  if (!failure) {
    return ProfileOf(*kernel.program, block->counters());
  }
  return absl::Status(
      failure->fault == Fault::kAddress ? absl::StatusCode::kOutOfRange
      : failure->fault == Fault::kTrap  ? absl::StatusCode::kAborted
                                        : absl::StatusCode::kFailedPrecondition,
      absl::StrCat("kernel `", kernel.name, "`, ", failure->message));
}

}  // namespace heddle::cuda::sim

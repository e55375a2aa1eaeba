#include "heddle/backends/cuda/sim/link.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "heddle/backends/cuda/sim/builder.h"
#include "heddle/backends/cuda/sim/decoder.h"
#include "heddle/backends/cuda/sim/warp.h"

namespace heddle::cuda::sim {
namespace {

// The limits of every GPU.
constexpr size_t kMaxLocalBytes = size_t{512} << 10;
constexpr size_t kMaxStaticSharedBytes = size_t{48} << 10;
constexpr size_t kMaxParameterBytes = 32764;

// Appends the routine after all that it calls. Returns false for recursion.
bool Gather(Builder& builder, const Routine& routine,
            std::vector<Frame*>& frames) {
  const auto [entry, is_new] =
      builder.frames.try_emplace(routine.name, routine);
  Frame* frame = &entry->second;
  if (!is_new) {
    return std::find(frames.begin(), frames.end(), frame) != frames.end();
  }
  for (const Term& term : routine.terms) {
    if (term.kind != Term::kName) {
      continue;
    }
    for (const Routine& callee : builder.syntax().routines) {
      if (!callee.is_entry && callee.name == term.name &&
          !Gather(builder, callee, frames)) {
        return false;
      }
    }
  }
  std::vector<uint32_t>& labels = builder.program().labels;
  frame->first_label = labels.size();
  labels.resize(labels.size() + frame->flow.nodes().size());
  frame->return_address = builder.NewRegister(4);
  frame->carry = builder.NewRegister(0);
  frames.push_back(frame);
  return true;
}

void PlaceVariables(Builder& builder, const std::vector<Frame*>& frames,
                    std::span<const uint64_t> global_addresses,
                    Kernel& kernel) {
  for (const Frame* frame : frames) {
    for (const std::vector<int>* ids :
         {&frame->routine.parameters, &frame->routine.results}) {
      for (const int id : *ids) {
        builder.addresses[id] = 0;
      }
    }
    for (const Term& term : frame->routine.terms) {
      if (term.kind == Term::kVariable) {
        builder.addresses[term.id] = 0;
      }
    }
  }
  size_t shared_end = Program::kSharedStart;
  size_t dynamic_alignment = 16;
  std::vector<uint64_t*> dynamic;
  for (auto& [id, address] : builder.addresses) {
    const Variable& variable = builder.syntax().variables[id];
    const auto append = [&](size_t& end) {
      const size_t start = AlignUp(end, variable.alignment);
      end = start + variable.size;
      return start;
    };
    if (variable.space == Space::kParam) {
      address = append(kernel.parameter_bytes);
      kernel.parameters.push_back({address, variable.size});
    } else if (variable.space == Space::kLocal) {
      address = append(kernel.local_bytes);
    } else if (variable.space != Space::kShared) {
      address = global_addresses[id];
    } else if (variable.is_extern) {
      dynamic_alignment = std::max(dynamic_alignment, variable.alignment);
      dynamic.push_back(&address);
    } else {
      address = append(shared_end);
    }
  }
  Program& program = builder.program();
  program.local_bytes = kernel.local_bytes;
  kernel.static_shared_bytes = shared_end - Program::kSharedStart;
  program.dynamic_shared_start =
      dynamic.empty() ? shared_end : AlignUp(shared_end, dynamic_alignment);
  for (uint64_t* address : dynamic) {
    *address = program.dynamic_shared_start;
  }
}

std::string DecodeFrame(Builder& builder, Frame& frame) {
  Program& program = builder.program();
  Decoder decoder(builder, frame);
  const std::vector<int>& order = frame.flow.order();
  for (size_t i = 0; i < order.size(); ++i) {
    const Flow::Node& node = frame.flow.nodes()[order[i]];
    program.labels[frame.first_label + order[i]] = program.code.size();
    for (int at = node.begin; at < node.end; ++at) {
      std::string error =
          decoder.Decode(frame.routine.statements[at], order[i]);
      if (!error.empty()) {
        return error;
      }
    }
    if (node.next < 0 || (i + 1 < order.size() && order[i + 1] == node.next)) {
      continue;
    }
    const uint32_t label = frame.first_label + node.next;
    program.code.push_back(
        {.action = MakeAction([label, repeats = node.is_latch](Warp& w) {
           w.Jump(w.active(), w.program().labels[label]);
           if (repeats) {
             w.CountIteration();
           }
         }),
         .guard = builder.Constant(1, 0)});
  }
  return "";
}

}  // namespace

absl::StatusOr<Kernel> Link(const Syntax& syntax, const Routine& entry,
                            std::span<const uint64_t> addresses,
                            std::shared_ptr<const void> module) {
  auto program = std::make_shared<Program>();
  program->module = std::move(module);
  program->required_block = entry.required_block;
  Kernel kernel{.name = std::string(entry.name),
                .max_threads = entry.max_threads,
                .program = program};
  const auto refuse = [&](std::string_view why) {
    return absl::InvalidArgumentError(
        absl::StrCat("kernel `", entry.name, "` ", why));
  };

  Builder builder(syntax, *program);
  std::vector<Frame*> frames;
  if (!Gather(builder, entry, frames)) {
    return refuse("uses recursion, which the simulator does not model");
  }
  PlaceVariables(builder, frames, addresses, kernel);
  if (kernel.local_bytes > kMaxLocalBytes) {
    return refuse("needs over 512 KiB of local memory");
  }
  if (kernel.static_shared_bytes > kMaxStaticSharedBytes) {
    return refuse("needs over 48 KiB of static shared memory");
  }
  if (kernel.parameter_bytes > kMaxParameterBytes) {
    return refuse("has over 32,764 bytes of parameters");
  }
  for (Frame* frame : frames) {
    program->entry = program->code.size();
    if (const std::string error = DecodeFrame(builder, *frame);
        !error.empty()) {
      return absl::InvalidArgumentError(error);
    }
  }
  return kernel;
}

}  // namespace heddle::cuda::sim

#include "heddle/backends/cuda/sim/builder.h"

#include <algorithm>
#include <cstring>
#include <iterator>

#include "heddle/backends/cuda/sim/lanes.h"

namespace heddle::cuda::sim {
namespace {

size_t SizeOf(int bytes) {
  return bytes == 0 ? sizeof(uint32_t) : static_cast<size_t>(bytes) * kLanes;
}

// In the order of Program::Special::Kind.
constexpr std::string_view kSpecials[] = {
    "%tid",         "%ntid",        "%ctaid",       "%nctaid",
    "%laneid",      "%warpid",      "%lanemask_eq", "%lanemask_lt",
    "%lanemask_le", "%lanemask_gt", "%lanemask_ge", "%dynamic_smem_size"};

}  // namespace

Frame::Frame(const Routine& routine)
    : routine(routine),
      flow(routine),
      registers(routine.register_bytes.size()),
      mentions(routine.register_bytes.size()) {
  for (const Term& term : routine.terms) {
    if (term.kind == Term::kRegister) {
      ++mentions[term.id];
    }
  }
}

Operand Builder::NewRegister(int bytes) {
  const size_t size = SizeOf(bytes);
  const size_t offset =
      AlignUp(program_.register_bytes, std::min<size_t>(size, 16));
  program_.register_bytes = offset + size;
  return {.offset = static_cast<uint32_t>(offset),
          .id = program_.register_count++,
          .bytes = static_cast<uint8_t>(bytes)};
}

Operand Builder::Constant(uint64_t value, int bytes) {
  const auto [entry, is_new] = constants_.try_emplace({value, bytes});
  if (is_new) {
    std::vector<std::byte>& pool = program_.constants;
    const size_t offset = pool.size();
    pool.resize(offset + AlignUp(SizeOf(bytes), 16),
                value != 0 ? std::byte{0xFF} : std::byte{0});
    for (size_t lane = 0; lane < kLanes; ++lane) {
      std::memcpy(&pool[offset + lane * bytes], &value, bytes);
    }
    entry->second = {.offset = static_cast<uint32_t>(offset),
                     .bytes = static_cast<uint8_t>(bytes),
                     .is_constant = true};
  }
  return entry->second;
}

std::optional<Operand> Builder::Special(std::string_view name) {
  if (const auto known = specials_.find(name); known != specials_.end()) {
    return known->second;
  }
  const std::string_view stem = name.substr(0, name.find('.'));
  const std::string_view suffix = name.substr(stem.size());
  // Each block is a cluster of its own.
  if (stem == "%cluster_ctarank" || stem == "%cluster_ctaid") {
    return Constant(0, 4);
  }
  if (stem == "%cluster_nctarank" || stem == "%cluster_nctaid") {
    return Constant(1, 4);
  }
  const size_t kind =
      std::find(std::begin(kSpecials), std::end(kSpecials), stem) - kSpecials;
  const bool has_axis = suffix == ".x" || suffix == ".y" || suffix == ".z";
  if (kind == std::size(kSpecials) ||
      (kind < Program::Special::kLane ? !has_axis : !suffix.empty())) {
    return std::nullopt;
  }
  const Operand operand = NewRegister(4);
  program_.specials.push_back({static_cast<Program::Special::Kind>(kind),
                               has_axis ? suffix[1] - 'x' : 0, operand});
  return specials_[name] = operand;
}

}  // namespace heddle::cuda::sim

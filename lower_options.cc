#include "heddle/lower_options.h"

#include "heddle/backends/backend.h"

namespace heddle {

LowerOptions LowerOptionsFor(const CompileOptions& options) {
  LowerOptions result = {.strict = options.strict,
                         .automatic = {.sizes = options.sizes}};
  const auto backend = CreateBackend(options.target);
  if (!backend.ok()) {
    return result;
  }
  const Capabilities known = (*backend)->capabilities();
  autoschedule::Machine& machine = result.automatic.machine;
  result.for_grid = known.has_grid;
  machine.vector_bytes = known.vector_bytes;
  machine.atoms.assign(known.atoms.begin(), known.atoms.end());
  auto take = [](auto& field, auto value) {
    field = value > 0 ? value : field;
  };
  take(machine.vector_registers, known.vector_registers);
  take(machine.cores, known.has_grid ? 32 : 0);
  take(machine.cores, known.cores);
  take(machine.first_cache_bytes, known.first_cache_bytes);
  take(machine.second_cache_bytes, known.second_cache_bytes);
  take(machine.block_threads, known.block_threads);
  take(machine.shared_bytes, known.shared_bytes);
  return result;
}

}  // namespace heddle

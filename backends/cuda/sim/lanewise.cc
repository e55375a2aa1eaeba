#include "heddle/backends/cuda/sim/lanewise.h"

namespace heddle::cuda::sim {
namespace {

struct Source {
  Operand operand;
  Type type = kB64;
};

void EmitSources(Decoder& d, Operand out, std::vector<Source> in,
                 LaneFunction f) {
  d.Emit([out, in = std::move(in), f = std::move(f)](Warp& w) {
    Lanes<Values> values;
    for (size_t i = 0; i < in.size(); ++i) {
      const Lanes<uint64_t> bits = w.Read(in[i].operand);
      const Type type = in[i].type;
      for (int lane = 0; lane < kLanes; ++lane) {
        values[lane][i] = type.Extend(bits[lane]);
      }
    }
    Lanes<uint64_t> results = {};
    for (const int lane : Each(w.active())) {
      results[lane] = f(values[lane]);
    }
    w.Write(out, results);
  });
}

}  // namespace

void EmitEach(Decoder& d, Operand out, const std::vector<Operand>& in,
              LaneFunction f) {
  std::vector<Source> sources(in.size());
  for (size_t i = 0; i < in.size(); ++i) {
    sources[i].operand = in[i];
  }
  EmitSources(d, out, std::move(sources), std::move(f));
}

void EmitEach(Decoder& d, Type out, const std::vector<Type>& in,
              LaneFunction f) {
  const Operand result = d.Output(out);
  std::vector<Source> sources(in.size());
  for (size_t i = 0; i < in.size(); ++i) {
    sources[i] = {d.Input(in[i]), in[i].count == 1 ? in[i] : kB64};
  }
  EmitSources(d, result, std::move(sources), std::move(f));
}

}  // namespace heddle::cuda::sim

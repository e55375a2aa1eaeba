// Branches, calls, and the ends of threads.

#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/backends/cuda/sim/block.h"
#include "heddle/backends/cuda/sim/decoder.h"

namespace heddle::cuda::sim {
namespace {

void JumpEach(Warp& w, const Lanes<uint32_t>& targets) {
  for (uint32_t rest = w.active(); rest != 0;) {
    const uint32_t lanes = Peers(targets, rest, First(rest));
    w.Jump(lanes, targets[First(rest)]);
    rest &= ~lanes;
  }
}

void DecodeTableBranch(Decoder& d) {
  d.Require("idx");
  const Operand index = d.Input(kB32);
  d.Emit([index, labels = d.Labels()](Warp& w) {
    Lanes<uint32_t> targets = w.Get<uint32_t>(index);
    for (const int lane : Each(w.active())) {
      if (targets[lane] >= labels.size()) {
        return w.Fail(lane, absl::StrCat("has no target ", targets[lane]));
      }
      targets[lane] = w.program().labels[labels[targets[lane]]];
    }
    JumpEach(w, targets);
  });
}

void Pass(Warp& w, const std::vector<Decoder::Transfer>& transfers,
          bool is_inward) {
  for (const auto& [caller, callee, size] : transfers) {
    for (const int lane : Each(w.active())) {
      std::memmove(w.local(lane) + (is_inward ? callee : caller),
                   w.local(lane) + (is_inward ? caller : callee), size);
    }
  }
}

void DecodeCall(Decoder& d) {
  const Decoder::Call call = d.TakeCall();
  if (!call.is_defined) {
    if (call.name != "__assertfail") {
      d.Refuse(absl::StrCat("calls `", call.name,
                            "`, which the module does not define"));
    }
    return d.Emit([](Warp& w) {
      w.Fail(First(w.active()), "an assertion failed", Fault::kTrap);
    });
  }
  d.Emit([call](Warp& w) {
    Pass(w, call.arguments, /*is_inward=*/true);
    w.Deliver(call.return_address, w.active(), w.at() + 1);
    w.Jump(w.active(), w.program().labels[call.label]);
  });
  d.Emit([results = call.results](Warp& w) {
    Pass(w, results, /*is_inward=*/false);
  });
}

// These change how fast a kernel runs, and nothing that it computes.
bool DecodeHint(Decoder& d) {
  if (d.mnemonic() == "nanosleep") {
    d.Require("u32");
    d.Input(kB32);
  } else if (d.mnemonic() == "setmaxnreg") {
    d.NeedsSpecific(90, 129);
    d.TakeOne({"inc", "dec"});
    d.Check(d.Take("sync") && d.Take("aligned") && d.Take("u32"));
    const int64_t count = d.Immediate();
    d.Check(count >= 24 && count <= 256 && count % 8 == 0);
  } else if (d.mnemonic() == "griddepcontrol") {
    d.Needs(90);
    d.TakeOne({"launch_dependents", "wait"});
  } else {
    return false;
  }
  d.Emit([](Warp&) {});
  return true;
}

}  // namespace

bool DecodeControl(Decoder& d) {
  const std::string_view name = d.mnemonic();
  if (d.IsAny({"bra", "brx", "call", "ret"})) {
    d.Take("uni");
  }
  if (name == "bra") {
    d.Emit([label = d.Labels()[0]](Warp& w) {
      w.Jump(w.active(), w.program().labels[label]);
    });
  } else if (name == "brx") {
    DecodeTableBranch(d);
  } else if (name == kBranchTargets) {
    d.SkipOperands();
  } else if (name == "call") {
    DecodeCall(d);
  } else if (name == "exit" || (name == "ret" && d.InKernel())) {
    d.Emit([](Warp& w) { w.Exit(); });
  } else if (name == "ret") {
    d.Emit([address = d.ReturnAddress()](Warp& w) {
      JumpEach(w, w.Get<uint32_t>(address));
    });
  } else if (name == "trap") {
    d.Emit([](Warp& w) { w.Fail(First(w.active()), "trapped", Fault::kTrap); });
  } else {
    return DecodeHint(d);
  }
  return true;
}

}  // namespace heddle::cuda::sim

// Instructions in which the lanes of a warp exchange values.

#include <cstdint>

#include "heddle/backends/cuda/sim/decoder.h"
#include "heddle/backends/cuda/sim/warp.h"

namespace heddle::cuda::sim {
namespace {

// What a shuffle reads from a lane that takes no part.
constexpr uint32_t kUnpredictable = 0xCDCD'CDCD;

bool AreMembers(Warp& w, const Lanes<uint32_t>& members) {
  for (const int lane : Each(w.active())) {
    if ((members[lane] & Bit(lane)) == 0) {
      w.Fail(lane, "divergence: the thread is not in its own member mask");
      return false;
    }
  }
  return true;
}

// Takes the mask of members. Once they have all come, calls `f(warp, groups)`
// with the lanes that work with each.
template <typename F>
void EmitCollective(Decoder& d, F f) {
  d.Require("sync");
  d.Emit([f, mask = d.Input(kB32)](Warp& w) {
    Lanes<uint32_t> groups = w.Get<uint32_t>(mask);
    uint32_t all = 0;
    for (const int lane : Each(w.active())) {
      all |= groups[lane];
    }
    if (!AreMembers(w, groups) || !w.Converge(all)) {
      return;
    }
    for (uint32_t rest = w.active(); rest != 0;) {
      const uint32_t peers = Peers(groups, w.active(), First(rest));
      if (peers != (groups[First(rest)] & w.active())) {
        return w.Fail(First(rest),
                      "divergence: its members give different member masks");
      }
      rest &= ~peers;
    }
    for (uint32_t& group : groups) {
      group &= w.active();
    }
    f(w, groups);
  });
}

void DecodeShuffle(Decoder& d) {
  enum Mode : uint8_t { kUp, kDown, kButterfly, kIndex };
  const int mode = d.TakeOne({"up", "down", "bfly", "idx"});
  d.Require("b32");
  const auto [out, is_valid] = d.OutputPair(kB32);
  const Operand a = d.Input(kB32);
  const Operand b = d.Input(kB32);
  const Operand c = d.Input(kB32);
  EmitCollective(d, [=](Warp& w, const Lanes<uint32_t>& groups) {
    Lanes<uint32_t> results = {};
    uint32_t valid = 0;
    for (const int lane : Each(w.active())) {
      const int step = w.Get<int>(b, lane) & 31;
      const int segment = w.Get<int>(c, lane) >> 8 & 31;
      const int bound =
          (lane & segment) | (w.Get<int>(c, lane) & 31 & ~segment);
      int source = mode == kUp          ? lane - step
                   : mode == kDown      ? lane + step
                   : mode == kButterfly ? lane ^ step
                                        : (lane & segment) | (step & ~segment);
      if (mode == kUp ? source >= bound : source <= bound) {
        valid |= Bit(lane);
      } else {
        source = lane;
      }
      results[lane] = (groups[lane] & Bit(source)) != 0
                          ? w.Get<uint32_t>(a, source)
                          : kUnpredictable;
    }
    w.Set(out, results);
    w.SetMask(is_valid, valid);
  });
}

void DecodeVote(Decoder& d) {
  enum Mode : uint8_t { kAll, kAny, kUniform, kBallot };
  const int mode = d.TakeOne({"all", "any", "uni", "ballot"});
  d.Require(mode == kBallot ? "b32" : "pred");
  const Operand out = d.Output(mode == kBallot ? kB32 : kPred);
  const Operand vote = d.Input(kPred);
  EmitCollective(d, [=](Warp& w, const Lanes<uint32_t>& groups) {
    Lanes<uint32_t> ballots = {};
    uint32_t holds = 0;
    for (const int lane : Each(w.active())) {
      ballots[lane] = w.Mask(vote) & groups[lane];
      const bool all = ballots[lane] == groups[lane];
      const bool any = ballots[lane] != 0;
      if (mode == kAny ? any : all || (mode == kUniform && !any)) {
        holds |= Bit(lane);
      }
    }
    mode == kBallot ? w.Set(out, ballots) : w.SetMask(out, holds);
  });
}

void DecodeMatch(Decoder& d) {
  const bool needs_all = d.TakeOne({"any", "all"}) == 1;
  const Type type = d.TakeOne({"b32", "b64"}) == 0 ? kB32 : kB64;
  const auto [out, is_all] = d.OutputPair(kB32);
  const Operand a = d.Input(type);
  EmitCollective(d, [=](Warp& w, const Lanes<uint32_t>& groups) {
    const Lanes<uint64_t> values = w.Read(a);
    Lanes<uint32_t> results = {};
    uint32_t all = 0;
    for (const int lane : Each(w.active())) {
      const uint32_t peers = Peers(values, groups[lane], lane);
      all |= peers == groups[lane] ? Bit(lane) : 0;
      results[lane] = needs_all && peers != groups[lane] ? 0 : peers;
    }
    w.Set(out, results);
    w.SetMask(is_all, all);
  });
}

void DecodeReduce(Decoder& d) {
  enum Mode : uint8_t { kAdd, kMin, kMax, kAnd, kOr, kXor };
  d.Needs(80);
  const int mode = d.TakeOne({"add", "min", "max", "and", "or", "xor"});
  const int type = d.TakeOne({"b32", "u32", "s32"});
  d.Check((type == 0) == (mode >= kAnd));
  const uint32_t sign = type == 2 ? Bit(31) : 0;
  const Operand out = d.Output(kB32);
  const Operand a = d.Input(kB32);
  EmitCollective(d, [=](Warp& w, const Lanes<uint32_t>& groups) {
    Lanes<uint32_t> results = w.Get<uint32_t>(a);
    for (const int lane : Each(w.active())) {
      uint32_t& x = results[lane];
      for (const int other : Each(groups[lane] & ~Bit(lane))) {
        const auto y = w.Get<uint32_t>(a, other);
        const bool is_less = (x ^ sign) < (y ^ sign);
        const uint32_t answers[] = {x + y, is_less ? x : y, is_less ? y : x,
                                    x & y, x | y,           x ^ y};
        x = answers[mode];
      }
    }
    w.Set(out, results);
  });
}

void DecodeElect(Decoder& d) {
  d.Needs(90);
  const auto [out, is_elected] = d.OutputPair(kB32);
  EmitCollective(d, [=](Warp& w, const Lanes<uint32_t>& groups) {
    Lanes<uint32_t> leaders = {};
    uint32_t elected = 0;
    for (const int lane : Each(w.active())) {
      leaders[lane] = First(groups[lane]);
      elected |= Bit(First(groups[lane]));
    }
    w.Set(out, leaders);
    w.SetMask(is_elected, elected);
  });
}

}  // namespace

bool DecodeCollective(Decoder& d) {
  if (d.mnemonic() == "shfl") {
    DecodeShuffle(d);
  } else if (d.mnemonic() == "vote") {
    DecodeVote(d);
  } else if (d.mnemonic() == "match") {
    DecodeMatch(d);
  } else if (d.mnemonic() == "redux") {
    DecodeReduce(d);
  } else if (d.mnemonic() == "elect") {
    DecodeElect(d);
  } else if (d.mnemonic() == "activemask") {
    d.Require("b32");
    d.Emit([out = d.Output(kB32)](Warp& w) {
      w.Deliver(out, w.active(), w.active());
    });
  } else if (d.mnemonic() == "bar" && d.Take("warp")) {
    d.Require("sync");
    d.Emit([mask = d.Input(kB32)](Warp& w) {
      const Lanes<uint32_t> members = w.Get<uint32_t>(mask);
      if (AreMembers(w, members)) {
        w.Sync(members);
      }
    });
  } else {
    return false;
  }
  return true;
}

}  // namespace heddle::cuda::sim

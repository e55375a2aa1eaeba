#include "heddle/passes/lower/accumulator.h"

#include <span>
#include <string>
#include <vector>

#include "heddle/passes/schedule/reducers.h"

namespace heddle::lower {
namespace {

Expr Hold(Block& out, const std::string& name, Expr value) {
  const Expr var = value.context().NewVar(name, value.type());
  out.emplace_back(Let{var, value});
  return var;
}

void Put(Block& out, Expr symbol, std::span<const Expr> at, Expr value) {
  out.emplace_back(
      Store{symbol, {at.begin(), at.end()}, value, value.context().Bool(true)});
}

}  // namespace

void Combine(Block& out, Expr symbol, std::span<const Expr> indices, Op op,
             Expr value, Expr mask, Contention contention) {
  Store store = {symbol, {indices.begin(), indices.end()}, value, mask};
  if (contention == Contention::kNone) {
    store.value =
        Binary(op, Load(symbol, value.type().scalar(), indices, mask), value);
  } else {
    store.value = op == Op::kSub ? -value : value;
    store.combine = op == Op::kSub ? Op::kAdd : op;
    store.atomic = contention == Contention::kThreads;
  }
  out.emplace_back(std::move(store));
}

Accumulator::Accumulator(Context& context, const std::string& name,
                         Reducer reducer, Type term, bool reverse)
    : context_(context),
      reducer_(reducer),
      op_(sched::CombinerOf(reducer)),
      element_(!op_ && term.is_bool() ? Scalar::kU8 : term.scalar()),
      reverse_(reverse),
      value_(context.NewVar(name, Scalar::kBuffer)) {
  if (!op_) {
    index_ = context.NewVar(name + ".index", Scalar::kBuffer);
    seen_ = context.NewVar(name + ".seen", Scalar::kBuffer);
  }
}

std::vector<Buffer> Accumulator::Buffers() const {
  if (op_) {
    return {{value_, element_}};
  }
  return {{value_, element_}, {index_, Scalar::kI64}, {seen_, Scalar::kBool}};
}

void Accumulator::AllocateOne(Block& out) const {
  for (const Buffer& buffer : Buffers()) {
    out.emplace_back(Allocate{.buffer = buffer, .memory = Memory::kRegister});
  }
}

Expr Accumulator::Get(Expr symbol, Scalar element,
                      std::span<const Expr> at) const {
  return Load(symbol, element, at, context_.Bool(true));
}

void Accumulator::Start(Block& out, std::span<const Expr> at) const {
  Put(out, value_, at,
      sched::Identity(context_, op_.value_or(Op::kAdd), element_));
  if (!op_) {
    Put(out, index_, at, context_.Index(-1));
    Put(out, seen_, at, context_.Bool(false));
  }
}

void Accumulator::Contest(Block& out, std::span<const Expr> at, Expr term,
                          Expr index, Expr present) const {
  term = Hold(out, "term", Cast(element_, term));
  const Expr best = Hold(out, "best", Get(value_, element_, at));
  const Expr holder = Hold(out, "holder", Get(index_, Scalar::kI64, at));
  const Expr seen = Hold(out, "seen", Get(seen_, Scalar::kBool, at));
  Expr better = reducer_ == Reducer::kArgmax ? Lt(best, term) : Lt(term, best);
  Expr equal = Eq(term, best);
  if (term.type().is_float()) {
    const Expr is_nan = Ne(term, term);
    better = Or(better, And(is_nan, Eq(best, best)));
    equal = Or(equal, And(is_nan, Ne(best, best)));
  }
  const Expr earlier = reverse_ ? Lt(holder, index) : Lt(index, holder);
  better = Or(better, And(equal, earlier));
  const Expr wins = Hold(out, "wins", And(present, Or(Not(seen), better)));
  Put(out, value_, at, Select(wins, term, best));
  Put(out, index_, at, Select(wins, index, holder));
  Put(out, seen_, at, Or(seen, wins));
}

void Accumulator::Step(Block& out, std::span<const Expr> at, Expr term,
                       Expr index, Contention contention) const {
  if (op_) {
    Combine(out, value_, at, *op_, term, context_.Bool(true), contention);
  } else {
    Contest(out, at, term, index, context_.Bool(true));
  }
}

void Accumulator::Merge(Block& out, const Accumulator& partial,
                        std::span<const Expr> at) const {
  const Expr value = Get(partial.value_, element_, at);
  if (op_) {
    Combine(out, value_, {}, *op_, value, context_.Bool(true),
            Contention::kLanes);
  } else {
    const Expr index = Get(partial.index_, Scalar::kI64, at);
    Contest(out, {}, value, index, Get(partial.seen_, Scalar::kBool, at));
  }
}

Expr Accumulator::Result(std::span<const Expr> at) const {
  return op_ ? Get(value_, element_, at) : Get(index_, Scalar::kI64, at);
}

}  // namespace heddle::lower

// Turns one statement into an instruction.
//
// The code for an opcode takes the modifiers that it understands, then the
// operands in order, and emits a closure. A modifier or an operand left over
// makes the instruction unknown. After an error the methods return harmless
// values, and the closure never runs.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_DECODER_H_
#define HEDDLE_BACKENDS_CUDA_SIM_DECODER_H_

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heddle/backends/cuda/sim/program.h"
#include "heddle/backends/cuda/sim/syntax.h"
#include "heddle/backends/cuda/sim/type.h"

namespace heddle::cuda::sim {

class Builder;
struct Frame;

struct Address {
  Space space = Space::kGeneric;
  Operand base;
  uint64_t offset = 0;
  std::vector<Operand> coordinates;  // After a tensor map.
};

template <typename F>
std::unique_ptr<const Action> MakeAction(F function) {
  struct Closure final : Action {
    explicit Closure(F&& function) : function(std::move(function)) {}
    void Run(Warp& warp) const override { function(warp); }
    F function;
  };
  return std::unique_ptr<const Action>(new Closure(std::move(function)));
}

class Decoder {
 public:
  // Loads, stores and conversions may use registers wider than their types.
  enum Fit : uint8_t { kExact, kOrWider };

  // A function's parameter and what a call passes for it, in local memory.
  struct Transfer {
    uint64_t caller = 0;
    uint64_t callee = 0;
    size_t size = 0;
  };
  struct Call {
    std::string_view name;
    bool is_defined = false;
    uint32_t label = 0;
    Operand return_address;
    std::vector<Transfer> arguments;
    std::vector<Transfer> results;
  };

  Decoder(Builder& builder, Frame& frame) : builder_(builder), frame_(frame) {}

  // Adds the statement, of that node of the frame's flow, to the program.
  // Returns what is wrong with it, or nothing.
  std::string Decode(const Statement& statement, int node);

  std::string_view mnemonic() const { return mnemonic_; }
  bool IsAny(std::initializer_list<std::string_view> mnemonics) const;

  // Modifiers.
  bool Take(std::string_view modifier);
  // The position in the list of the one that was there, or -1.
  int TakeAny(std::initializer_list<std::string_view> modifiers);
  int TakeOne(std::initializer_list<std::string_view> modifiers);
  void Require(std::string_view modifier) { Check(Take(modifier)); }
  // What follows the prefix in a modifier that goes on with a digit.
  std::string_view TakeNumbered(std::string_view prefix);
  Type TakeType();
  Type LastType() const;
  Space TakeSpace();

  // Operands.
  bool HasOperand() const { return next_ < arguments_.size(); }
  size_t OperandsLeft() const { return arguments_.size() - next_; }
  bool NextIsVector() const;
  bool NextIsPredicate() const;
  size_t NextSize() const;
  Operand Input(Type type, Fit fit = kExact);
  Operand Output(Type type, Fit fit = kExact);
  // `d|p`. If there is no `p`, the second is a register that nothing reads.
  std::pair<Operand, Operand> OutputPair(Type type);
  // `{a, b}`, or one alone.
  std::vector<Operand> Inputs(Type type, int count, Fit fit = kExact);
  std::vector<Operand> Outputs(Type type, int count, Fit fit = kExact);
  // Bit i is set if nothing else names register i of the next operand.
  uint32_t NextUnread() const;
  int64_t Immediate();
  Address TakeAddress(Space space, int coordinates = 0);
  // Of a `bra` or a `brx`, as indices of Program::labels.
  std::vector<uint32_t> Labels();
  Call TakeCall();
  void SkipOperands() { next_ = arguments_.size(); }

  Operand Constant(uint64_t value, Type type);
  Operand Carry() const;
  Operand ReturnAddress() const;
  bool InKernel() const;

  // The module's target.
  int architecture() const;
  void Needs(int architecture);
  // For features of sm_NNa alone, with NN in that range.
  void NeedsSpecific(int least, int most);

  void Check(bool is_known);
  void Refuse(std::string_view why);

  template <typename F>
  void Emit(F function) {
    Add(MakeAction(std::move(function)));
  }
  void Add(std::unique_ptr<const Action> action);
  // Takes back the last action, for another to wrap.
  std::unique_ptr<const Action> Retract();
  void set_role(Instruction::Role role) { role_ = role; }

 private:
  std::span<const Term> Next(Argument::Form form, size_t count);
  std::span<const Term> NextVector(int count);
  const Term* Peek() const;
  Operand Register(const Term& term, bool is_written);
  Operand Source(const Term& term, Type type, Fit fit);
  Operand Destination(const Term& term, Type type, Fit fit);
  void CheckWidth(const Term& term, Operand operand, Type type, Fit fit);
  std::vector<Transfer> Transfers(std::span<const Term> terms,
                                  const std::vector<int>& parameters);

  Builder& builder_;
  Frame& frame_;
  const Statement* statement_ = nullptr;
  int node_ = 0;
  std::string_view mnemonic_;
  std::vector<std::string_view> modifiers_;
  std::span<const Argument> arguments_;
  size_t next_ = 0;
  std::vector<std::unique_ptr<const Action>> actions_;
  Instruction::Role role_ = Instruction::kOrdinary;
  std::string error_;
};

// The families of instructions. Each returns whether the opcode was its own.
bool DecodeMove(Decoder& d);
bool DecodeLoadOrStore(Decoder& d);
bool DecodeAtomic(Decoder& d);
bool DecodeFloat(Decoder& d);
bool DecodeInteger(Decoder& d);
bool DecodeBits(Decoder& d);
bool DecodeCompare(Decoder& d);
bool DecodeConvert(Decoder& d);
bool DecodeControl(Decoder& d);
bool DecodeCollective(Decoder& d);
bool DecodeBarrier(Decoder& d);
bool DecodeMbarrier(Decoder& d);
bool DecodeCopy(Decoder& d);
bool DecodeMatrix(Decoder& d);
bool DecodeWarpgroup(Decoder& d);
bool DecodeTensorMemory(Decoder& d);

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_DECODER_H_

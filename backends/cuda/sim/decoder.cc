#include "heddle/backends/cuda/sim/decoder.h"

#include <algorithm>
#include <bit>
#include <optional>

#include "absl/strings/str_cat.h"
#include "heddle/backends/cuda/sim/builder.h"
#include "heddle/backends/cuda/sim/rounding.h"
#include "heddle/backends/cuda/sim/windows.h"

namespace heddle::cuda::sim {
namespace {

// The commonest first.
constexpr bool (*kFamilies[])(Decoder&) = {
    DecodeMove,       DecodeLoadOrStore, DecodeFloat,     DecodeInteger,
    DecodeBits,       DecodeCompare,     DecodeConvert,   DecodeControl,
    DecodeCollective, DecodeBarrier,     DecodeMbarrier,  DecodeCopy,
    DecodeAtomic,     DecodeMatrix,      DecodeWarpgroup, DecodeTensorMemory,
};

constexpr std::string_view kBadOperands = "has the wrong operands";

}  // namespace

std::string Decoder::Decode(const Statement& statement, int node) {
  statement_ = &statement;
  node_ = node;
  mnemonic_ = statement.mnemonic();
  modifiers_.clear();
  for (std::string_view rest = statement.opcode.substr(mnemonic_.size());
       !rest.empty(); rest.remove_prefix(modifiers_.back().size() + 1)) {
    modifiers_.push_back(rest.substr(1, rest.find('.', 1) - 1));
  }
  arguments_ = frame_.routine.ArgumentsOf(statement);
  next_ = 0;
  role_ = Instruction::kOrdinary;

  Program& program = builder_.program();
  const Operand guard =
      statement.guard < 0
          ? Constant(1, kPred)
          : Source(frame_.routine.terms[statement.guard], kPred, kExact);
  const size_t first_mention = program.mentions.size();
  Check(std::any_of(std::begin(kFamilies), std::end(kFamilies),
                    [&](auto family) { return family(*this); }));
  if (!modifiers_.empty()) {
    error_.clear();  // Other faults may only follow from this one.
    Check(false);
  }
  if (HasOperand()) {
    Refuse(kBadOperands);
  }
  for (size_t i = 0; i < actions_.size(); ++i) {
    program.code.push_back(
        {.action = std::move(actions_[i]),
         .guard = guard,
         .role = role_,
         .line = i == 0 ? statement.line : 0,
         .loop_depth = frame_.flow.nodes()[node].loop_depth,
         .first_mention = static_cast<uint32_t>(first_mention),
         .mention_count =
             static_cast<uint32_t>(program.mentions.size() - first_mention),
         .opcode = statement.opcode});
  }
  actions_.clear();
  return error_;
}

bool Decoder::IsAny(std::initializer_list<std::string_view> mnemonics) const {
  return std::find(mnemonics.begin(), mnemonics.end(), mnemonic_) !=
         mnemonics.end();
}

bool Decoder::Take(std::string_view modifier) {
  const auto found = std::find(modifiers_.begin(), modifiers_.end(), modifier);
  if (found == modifiers_.end()) {
    return false;
  }
  modifiers_.erase(found);
  return true;
}

int Decoder::TakeAny(std::initializer_list<std::string_view> modifiers) {
  for (const std::string_view& modifier : modifiers) {
    if (Take(modifier)) {
      return static_cast<int>(&modifier - modifiers.begin());
    }
  }
  return -1;
}

int Decoder::TakeOne(std::initializer_list<std::string_view> modifiers) {
  const int position = TakeAny(modifiers);
  Check(position >= 0);
  return std::max(position, 0);
}

std::string_view Decoder::TakeNumbered(std::string_view prefix) {
  for (const std::string_view modifier : modifiers_) {
    if (modifier.starts_with(prefix) &&
        modifier.find_first_of("0123456789") == prefix.size()) {
      Take(modifier);
      return modifier.substr(prefix.size());
    }
  }
  return {};
}

Type Decoder::TakeType() {
  for (const std::string_view modifier : modifiers_) {
    if (const std::optional<Type> type = Type::Parse(modifier)) {
      Take(modifier);
      return *type;
    }
  }
  Check(false);
  return kB32;
}

Type Decoder::LastType() const {
  return modifiers_.empty() ? kB32
                            : Type::Parse(modifiers_.back()).value_or(kB32);
}

Space Decoder::TakeSpace() {
  for (const std::string_view modifier : modifiers_) {
    Space space = Space::kGeneric;
    if (modifier == "global") {
      space = Space::kGlobal;
    } else if (modifier == "shared" || modifier == "shared::cta") {
      space = Space::kShared;
    } else if (modifier == "shared::cluster") {
      Needs(90);
      space = Space::kShared;
    } else if (modifier == "local") {
      space = Space::kLocal;
    } else if (modifier == "const") {
      space = Space::kConst;
    } else if (modifier == "param" || modifier == "param::entry" ||
               modifier == "param::func") {
      space = Space::kParam;
    } else {
      continue;
    }
    Take(modifier);
    return space;
  }
  return Space::kGeneric;
}

const Term* Decoder::Peek() const {
  return NextSize() == 0 ? nullptr
                         : frame_.routine.TermsOf(arguments_[next_]).data();
}

bool Decoder::NextIsVector() const {
  return HasOperand() && arguments_[next_].form == Argument::kVector;
}

bool Decoder::NextIsPredicate() const {
  const Term* term = Peek();
  return term != nullptr && term->kind == Term::kRegister &&
         frame_.routine.register_bytes[term->id] == 0;
}

size_t Decoder::NextSize() const {
  return HasOperand() ? arguments_[next_].term_count : 0;
}

uint32_t Decoder::NextUnread() const {
  uint32_t unread = 0;
  for (size_t i = 0; i < std::min<size_t>(NextSize(), 32); ++i) {
    const Term& term = Peek()[i];
    if (term.kind != Term::kRegister || frame_.mentions[term.id] == 1) {
      unread |= uint32_t{1} << i;
    }
  }
  return unread;
}

std::span<const Term> Decoder::Next(Argument::Form form, size_t count) {
  if (!HasOperand() || arguments_[next_].form != form || NextSize() != count) {
    Refuse(kBadOperands);
    return {};
  }
  return frame_.routine.TermsOf(arguments_[next_++]);
}

std::span<const Term> Decoder::NextVector(int count) {
  return Next(
      count > 1 || NextIsVector() ? Argument::kVector : Argument::kPlain,
      count);
}

Operand Decoder::Register(const Term& term, bool is_written) {
  std::optional<Operand>& place = frame_.registers[term.id];
  if (!place) {
    place = builder_.NewRegister(frame_.routine.register_bytes[term.id]);
  }
  Operand operand = *place;
  operand.is_negated = term.is_negated;
  builder_.program().mentions.push_back({operand.id, is_written});
  return operand;
}

void Decoder::CheckWidth(const Term& term, Operand operand, Type type,
                         Fit fit) {
  if (operand.bytes != type.bytes() &&
      (fit == kExact || operand.bytes < type.bytes())) {
    Refuse(absl::StrCat("cannot use `", term.name, "`, of another size"));
  } else if (term.value != 0 || (term.is_negated && type != kPred)) {
    Refuse(kBadOperands);
  }
}

Operand Decoder::Source(const Term& term, Type type, Fit fit) {
  std::optional<Operand> operand;
  switch (term.kind) {
    case Term::kRegister:
      operand = Register(term, /*is_written=*/false);
      break;
    case Term::kName:
      operand = builder_.Special(term.name);
      break;
    case Term::kVariable:
      return Constant(builder_.addresses[term.id] + term.value, type);
    case Term::kInteger:
      if (type.is_float()) {
        const auto value = static_cast<int64_t>(term.value);
        return Constant(Encode(static_cast<double>(value), type), type);
      }
      return Constant(term.value, type);
    case Term::kFloat32:
    case Term::kFloat64: {
      const Type own = term.kind == Term::kFloat32 ? kF32 : kF64;
      return Constant(type.is_float() && type != own
                          ? Encode(ValueOf(term.value, own), type)
                          : term.value,
                      type);
    }
    case Term::kLabel:
    case Term::kSink:
      break;
  }
  if (!operand) {
    Refuse(absl::StrCat("reads the unknown `", term.name, "`"));
    return {};
  }
  CheckWidth(term, *operand, type, fit);
  return *operand;
}

Operand Decoder::Destination(const Term& term, Type type, Fit fit) {
  if (term.kind == Term::kSink) {
    return builder_.NewRegister(type.bytes());
  }
  if (term.kind != Term::kRegister) {
    Refuse(absl::StrCat("writes `", term.name, "`, which is no register"));
    return {};
  }
  const Operand operand = Register(term, /*is_written=*/true);
  CheckWidth(term, operand, type, fit);
  return operand;
}

Operand Decoder::Input(Type type, Fit fit) {
  const std::span<const Term> terms = NextVector(1);
  return terms.empty() ? Operand() : Source(terms[0], type, fit);
}

Operand Decoder::Output(Type type, Fit fit) {
  const std::span<const Term> terms = NextVector(1);
  return terms.empty() ? Operand() : Destination(terms[0], type, fit);
}

std::pair<Operand, Operand> Decoder::OutputPair(Type type) {
  if (NextSize() != 2) {
    return {Output(type), builder_.NewRegister(0)};
  }
  const std::span<const Term> terms = Next(Argument::kPlain, 2);
  if (terms.empty()) {
    return {};
  }
  return {Destination(terms[0], type, kExact),
          Destination(terms[1], kPred, kExact)};
}

std::vector<Operand> Decoder::Inputs(Type type, int count, Fit fit) {
  std::vector<Operand> operands;
  for (const Term& term : NextVector(count)) {
    operands.push_back(Source(term, type, fit));
  }
  return operands;
}

std::vector<Operand> Decoder::Outputs(Type type, int count, Fit fit) {
  std::vector<Operand> operands;
  for (const Term& term : NextVector(count)) {
    operands.push_back(Destination(term, type, fit));
  }
  return operands;
}

int64_t Decoder::Immediate() {
  const std::span<const Term> terms = Next(Argument::kPlain, 1);
  if (terms.empty() || terms[0].kind != Term::kInteger) {
    Refuse(kBadOperands);
    return 0;
  }
  return static_cast<int64_t>(terms[0].value);
}

Address Decoder::TakeAddress(Space space, int coordinates) {
  Address address{.space = space};
  const std::span<const Term> terms = Next(Argument::kAddress, 1 + coordinates);
  if (terms.empty()) {
    return address;
  }
  const Term& base = terms[0];
  address.offset = base.value;
  if (base.kind == Term::kRegister) {
    address.base = Register(base, /*is_written=*/false);
    if (address.base.bytes < 4) {
      Refuse(kBadOperands);
    }
  } else if (base.kind == Term::kVariable) {
    const Space home = builder_.syntax().variables[base.id].space;
    address.base = Constant(0, kB64);
    address.offset += builder_.addresses[base.id];
    if (space == Space::kGeneric) {
      address.offset += WindowOf(home);
    } else if (space == Space::kParam && home == Space::kLocal) {
      address.space = home;
    } else if (space != home) {
      Refuse(absl::StrCat("cannot reach `", base.name, "` in that space"));
    }
  } else if (base.kind == Term::kInteger) {
    address.base = Constant(0, kB64);
  } else {
    Refuse(absl::StrCat("reads the unknown `", base.name, "`"));
  }
  for (const Term& term : terms.subspan(1)) {
    address.coordinates.push_back(Source(term, kS32, kExact));
  }
  return address;
}

std::vector<uint32_t> Decoder::Labels() {
  Next(Argument::kPlain, 1);
  std::vector<uint32_t> labels;
  for (const int target : TargetsOf(frame_.routine, *statement_)) {
    labels.push_back(frame_.first_label + frame_.flow.Target(node_, target));
  }
  if (labels.empty()) {
    Refuse("goes to an unknown label");
    labels.push_back(0);
  }
  return labels;
}

std::vector<Decoder::Transfer> Decoder::Transfers(
    std::span<const Term> terms, const std::vector<int>& parameters) {
  const std::vector<Variable>& variables = builder_.syntax().variables;
  std::vector<Transfer> transfers;
  for (size_t i = 0; i < std::min(terms.size(), parameters.size()); ++i) {
    const size_t size = variables[parameters[i]].size;
    if (terms[i].kind == Term::kVariable &&
        variables[terms[i].id].space == Space::kLocal &&
        variables[terms[i].id].size == size) {
      transfers.push_back({builder_.addresses[terms[i].id],
                           builder_.addresses[parameters[i]], size});
    }
  }
  if (transfers.size() != std::max(terms.size(), parameters.size())) {
    Refuse("does not match its function's `.param` list");
  }
  return transfers;
}

Decoder::Call Decoder::TakeCall() {
  const auto list = [&] {
    return HasOperand() && arguments_[next_].form == Argument::kList
               ? Next(Argument::kList, NextSize())
               : std::span<const Term>();
  };
  const std::span<const Term> results = list();
  const std::span<const Term> name = Next(Argument::kPlain, 1);
  const std::span<const Term> arguments = list();
  Call call{.name = name.empty() ? "" : name[0].name};
  const auto callee = builder_.frames.find(call.name);
  if (callee != builder_.frames.end() && name[0].kind == Term::kName) {
    const Frame& frame = callee->second;
    call.is_defined = true;
    call.label = frame.first_label;
    call.return_address = frame.return_address;
    call.arguments = Transfers(arguments, frame.routine.parameters);
    call.results = Transfers(results, frame.routine.results);
  }
  return call;
}

Operand Decoder::Constant(uint64_t value, Type type) {
  return builder_.Constant(value, type.bytes());
}

Operand Decoder::Carry() const { return frame_.carry; }
Operand Decoder::ReturnAddress() const { return frame_.return_address; }
bool Decoder::InKernel() const { return frame_.routine.is_entry; }
int Decoder::architecture() const { return builder_.syntax().architecture; }

void Decoder::Needs(int least) {
  if (architecture() < least) {
    Refuse(absl::StrCat("needs the target sm_", least, " or later"));
  }
}

void Decoder::NeedsSpecific(int least, int most) {
  if (!builder_.syntax().is_specific || architecture() < least ||
      architecture() > most) {
    Refuse(absl::StrCat("needs the target sm_", least, "a"));
  }
}

void Decoder::Check(bool is_known) {
  if (!is_known) {
    Refuse("is an instruction that the simulator does not know");
  }
}

void Decoder::Refuse(std::string_view why) {
  if (error_.empty()) {
    error_ = absl::StrCat("PTX line ", statement_->line, ": `",
                          statement_->opcode, "` ", why);
  }
}

void Decoder::Add(std::unique_ptr<const Action> action) {
  actions_.push_back(std::move(action));
}

std::unique_ptr<const Action> Decoder::Retract() {
  std::unique_ptr<const Action> action = std::move(actions_.back());
  actions_.pop_back();
  return action;
}

}  // namespace heddle::cuda::sim

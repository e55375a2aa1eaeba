#include "heddle/backends/cuda/sim/syntax.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <optional>
#include <unordered_map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "heddle/backends/cuda/sim/lexer.h"

namespace heddle::cuda::sim {
namespace {

// Keeps a mistaken declaration from taking all of the host's memory.
constexpr uint64_t kMaxRegisters = 1 << 24;
constexpr uint64_t kMaxVariableBytes = uint64_t{1} << 32;

std::optional<uint64_t> ParseDigits(std::string_view text, int base) {
  uint64_t value = 0;
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(end - text.size(), end, value, base);
  if (result.ec != std::errc() || result.ptr != end) {
    return std::nullopt;
  }
  return value;
}

std::optional<Term> ParseNumber(std::string_view text) {
  Term term{.kind = Term::kInteger};
  const char prefix = text.size() > 2 && text[0] == '0' ? text[1] : '\0';
  int base = text[0] == '0' ? 8 : 10;
  if (const size_t i = std::string_view("xXfFdDbB").find(prefix); i < 8) {
    constexpr Term::Kind kKinds[] = {Term::kInteger, Term::kFloat32,
                                     Term::kFloat64, Term::kInteger};
    term.kind = kKinds[i / 2];
    base = i < 6 ? 16 : 2;
    text.remove_prefix(2);
  } else if (text.find('.') != std::string_view::npos) {
    double value = 0;
    const char* end = text.data() + text.size();
    if (std::from_chars(end - text.size(), end, value).ptr != end) {
      return std::nullopt;
    }
    return Term{.kind = Term::kFloat64,
                .value = std::bit_cast<uint64_t>(value)};
  }
  if (text.ends_with('U')) {
    text.remove_suffix(1);
  }
  const std::optional<uint64_t> value = ParseDigits(text, base);
  if (!value) {
    return std::nullopt;
  }
  term.value = *value;
  return term;
}

std::optional<Space> SpaceOf(std::string_view directive) {
  if (directive == ".global") {
    return Space::kGlobal;
  }
  if (directive == ".shared") {
    return Space::kShared;
  }
  if (directive == ".const") {
    return Space::kConst;
  }
  if (directive == ".local" || directive == ".param") {
    return Space::kLocal;
  }
  return std::nullopt;
}

// The first error stops the lexer, so every loop ends soon after.
class Parser {
 public:
  Parser(std::string_view text, Syntax& syntax)
      : lexer_(text), syntax_(syntax) {}

  std::string Module() {
    bool is_extern = false;
    while (!AtEnd()) {
      if (SkipAnnotation()) {
        continue;
      }
      const std::string_view word = lexer_.Next();
      if (word == ".version") {
        lexer_.Next();
      } else if (word == ".target") {
        Target();
      } else if (word == ".address_size") {
        Expect("64");
      } else if (word == ".entry" || word == ".func") {
        Function(word == ".entry");
      } else if (const std::optional<Space> space = SpaceOf(word)) {
        Variables(*space, is_extern);
      } else if (word != ".visible" && word != ".weak" && word != ".extern") {
        Fail("unknown directive", word);
      }
      is_extern = word == ".extern";
    }
    if (syntax_.architecture == 0) {
      Fail("expected", ".target");
    }
    return error_;
  }

 private:
  // `%r<3>` declares %r0, %r1 and %r2.
  struct Name {
    std::string_view text;
    Term::Kind kind = Term::kRegister;
    int id = 0;
    uint64_t range = 0;
  };

  bool AtEnd() const { return lexer_.token().empty(); }

  void Fail(std::string_view what, std::string_view token) {
    if (error_.empty()) {
      error_ = absl::StrCat("PTX line ", lexer_.line(), ": ", what, " `",
                            token.substr(0, 80), "`");
    }
    lexer_.Stop();
  }

  bool Accept(std::string_view token) {
    if (lexer_.token() != token) {
      return false;
    }
    lexer_.Next();
    return true;
  }

  void Expect(std::string_view token) {
    if (!Accept(token)) {
      Fail(absl::StrCat("expected `", token, "`, not"), lexer_.token());
    }
  }

  std::string_view Identifier() {
    if (AtEnd() || !Lexer::StartsName(lexer_.token()[0])) {
      Fail("expected a name, not", lexer_.token());
    }
    return lexer_.Next();
  }

  Term Number() {
    const bool is_negative = Accept("-");
    std::optional<Term> term;
    if (!AtEnd()) {
      term = ParseNumber(lexer_.token());
    }
    if (!term) {
      Fail("expected a number, not", lexer_.token());
      return {.kind = Term::kInteger};
    }
    lexer_.Next();
    if (is_negative && term->kind == Term::kInteger) {
      term->value = -term->value;
    } else if (is_negative) {
      term->value ^= uint64_t{1} << (term->kind == Term::kFloat32 ? 31 : 63);
    }
    return *term;
  }

  uint64_t Count(uint64_t most) {
    const std::string_view token = lexer_.token();
    const Term term = Number();
    if (term.kind != Term::kInteger || term.value > most) {
      Fail("cannot use the size", token);
      return 0;
    }
    return term.value;
  }

  Type TypeDirective() {
    const std::optional<Type> type =
        AtEnd() ? std::nullopt : Type::Parse(lexer_.token().substr(1));
    if (!type) {
      Fail("unknown type", lexer_.token());
    }
    lexer_.Next();
    return type.value_or(kB32);
  }

  // What only debuggers and optimizers read.
  bool SkipAnnotation() {
    const std::string_view word = lexer_.token();
    if (word == ".loc" || word == ".file") {
      lexer_.SkipLine();
      return true;
    }
    if (word != ".pragma" && word != ".section") {
      return false;
    }
    while (!AtEnd() && lexer_.Next() != (word == ".pragma" ? ";" : "}")) {
    }
    return true;
  }

  void Target() {
    const std::string_view target = lexer_.Next();
    std::string_view number = target.substr(target.starts_with("sm_") ? 3 : 0);
    syntax_.is_specific = number.ends_with('a') || number.ends_with('f');
    number.remove_suffix(syntax_.is_specific ? 1 : 0);
    const uint64_t architecture = ParseDigits(number, 10).value_or(0);
    if (architecture < 70 || architecture > 999) {
      Fail("unknown target", target);
    }
    syntax_.architecture = static_cast<int>(architecture);
    while (Accept(",")) {
      lexer_.Next();
    }
  }

  // What comes between a variable's space and its name.
  std::pair<Variable, Type> Shape(Space space) {
    Variable variable{.space = space};
    if (Accept(".align")) {
      variable.alignment = Count(1 << 16);
      if (!std::has_single_bit(variable.alignment)) {
        Fail("expected a power of two after", ".align");
      }
    }
    const size_t lanes = Accept(".v4") ? 4 : Accept(".v2") ? 2 : 1;
    const Type type = TypeDirective();
    variable.size = lanes * std::max(type.bytes(), 1);
    variable.alignment = std::max(variable.alignment, variable.size);
    // These describe what a pointer points to.
    if (Accept(".ptr")) {
      if (SpaceOf(lexer_.token())) {
        lexer_.Next();
      }
      if (Accept(".align")) {
        Number();
      }
    }
    return {variable, type};
  }

  int Declare(Variable variable, Type type) {
    const std::string_view name = Identifier();
    bool is_open = false;
    while (Accept("[")) {
      if (Accept("]")) {
        is_open = true;
      } else {
        variable.size *= Count(kMaxVariableBytes / (variable.size + 1));
        Expect("]");
      }
    }
    if (Accept("=")) {
      Initializer(variable, type);
    }
    if (is_open) {
      variable.size = variable.initial.size();
    } else if (variable.initial.size() > variable.size) {
      Fail("too many initial values for", name);
    }
    const int id = static_cast<int>(syntax_.variables.size());
    syntax_.variables.push_back(std::move(variable));
    if (depth_ == 0) {
      globals_[name] = id;
    } else {
      names_.push_back({name, Term::kVariable, id});
    }
    return id;
  }

  void Initializer(Variable& variable, Type type) {
    int depth = 0;
    do {
      while (Accept("{")) {
        ++depth;
      }
      const bool is_generic = Accept("generic");
      if (is_generic) {
        Expect("(");
      }
      Term term = Value();
      if (is_generic) {
        Expect(")");
        term.value = Offset();
      }
      const size_t offset = variable.initial.size();
      if (term.kind == Term::kVariable && type.bytes() == 8) {
        variable.pointers.push_back({offset, term.id, term.value});
      } else if (term.kind < Term::kInteger) {
        Fail("cannot initialize a variable with", term.name);
      } else if (term.kind == Term::kFloat64 && type == kF32) {
        term.value = std::bit_cast<uint32_t>(
            static_cast<float>(std::bit_cast<double>(term.value)));
      }
      const auto* bytes = reinterpret_cast<const std::byte*>(&term.value);
      variable.initial.insert(variable.initial.end(), bytes,
                              bytes + type.bytes());
      while (depth > 0 && Accept("}")) {
        --depth;
      }
    } while (depth > 0 && Accept(","));
  }

  void Variables(Space space, bool is_extern) {
    auto [variable, type] = Shape(space);
    variable.is_extern = is_extern;
    do {
      Declare(variable, type);
    } while (Accept(","));
    Expect(";");
  }

  void Registers() {
    const auto bytes = static_cast<uint8_t>(TypeDirective().bytes());
    std::vector<uint8_t>& all = routine_.register_bytes;
    do {
      Name name{Identifier(), Term::kRegister, static_cast<int>(all.size())};
      if (Accept("<")) {
        name.range = Count(kMaxRegisters - std::min(all.size(), kMaxRegisters));
        Expect(">");
      }
      all.resize(all.size() + std::max<size_t>(name.range, 1), bytes);
      names_.push_back(name);
    } while (Accept(","));
    Expect(";");
  }

  std::vector<int> Parameters(Space space) {
    std::vector<int> ids;
    if (Accept("(") && !Accept(")")) {
      do {
        Expect(".param");
        auto [variable, type] = Shape(space);
        ids.push_back(Declare(std::move(variable), type));
      } while (Accept(","));
      Expect(")");
    }
    return ids;
  }

  void Function(bool is_entry) {
    routine_ = {.is_entry = is_entry};
    depth_ = 1;
    routine_.results = Parameters(Space::kLocal);
    routine_.name = Identifier();
    routine_.parameters = Parameters(is_entry ? Space::kParam : Space::kLocal);
    while (lexer_.token().starts_with('.')) {
      Tuning();
    }
    if (!Accept(";")) {
      Expect("{");
      Scope();
      routine_.statements.push_back({.opcode = "ret", .line = lexer_.line()});
      syntax_.routines.push_back(std::move(routine_));
    }
    names_.clear();
    unresolved_.clear();
    depth_ = 0;
  }

  void Tuning() {
    if (SkipAnnotation() || Accept(".noreturn")) {
      return;
    }
    const std::string_view word = lexer_.Next();
    if (word == ".minnctapersm" || word == ".maxnreg") {
      Number();
      return;
    }
    if (word != ".maxntid" && word != ".reqntid") {
      Fail("unknown directive", word);
    }
    std::array<uint32_t, 3> block = {1, 1, 1};
    int axis = 0;
    do {
      block[axis++] = Count(1024);
    } while (axis < 3 && Accept(","));
    routine_.max_threads =
        static_cast<int>(std::min(block[0] * block[1] * block[2], 1024U));
    if (word == ".reqntid") {
      routine_.required_block = block;
    }
  }

  // What follows a `{`.
  void Scope() {
    if (++depth_ > 100) {
      Fail("too deep a nest of", "{");
    }
    const size_t outer_names = names_.size();
    const size_t outer_unresolved = unresolved_.size();
    std::unordered_map<std::string_view, int> labels;
    while (!AtEnd() && lexer_.token() != "}") {
      if (Accept("{")) {
        Scope();
      } else if (lexer_.token()[0] != '.') {
        LabelOrStatement(labels);
      } else if (Accept(".reg")) {
        Registers();
      } else if (Accept(".branchtargets")) {
        Arguments({.opcode = kBranchTargets, .line = lexer_.line()});
      } else if (const std::optional<Space> space = SpaceOf(lexer_.token())) {
        lexer_.Next();
        Variables(*space, /*is_extern=*/false);
      } else if (!SkipAnnotation()) {
        Fail("unknown directive", lexer_.token());
      }
    }
    Expect("}");
    // A label may come after its uses, anywhere in a scope around them.
    size_t kept = outer_unresolved;
    for (size_t i = kept; i < unresolved_.size(); ++i) {
      Term& term = routine_.terms[unresolved_[i]];
      if (const auto label = labels.find(term.name); label != labels.end()) {
        term.kind = Term::kLabel;
        term.id = label->second;
      } else {
        unresolved_[kept++] = unresolved_[i];
      }
    }
    unresolved_.resize(kept);
    names_.resize(outer_names);
    --depth_;
  }

  void LabelOrStatement(std::unordered_map<std::string_view, int>& labels) {
    Statement statement{.line = lexer_.line()};
    if (Accept("@")) {
      statement.guard = static_cast<int>(routine_.terms.size());
      AddTerm();
    }
    statement.opcode = Identifier();
    if (!Accept(":")) {
      Arguments(statement);
    } else if (!labels.emplace(statement.opcode, routine_.statements.size())
                    .second) {
      Fail("a second label", statement.opcode);
    }
  }

  void Arguments(Statement statement) {
    statement.first_argument = static_cast<int>(routine_.arguments.size());
    if (!Accept(";")) {
      do {
        AddArgument();
        ++statement.argument_count;
      } while (Accept(","));
      Expect(";");
    }
    routine_.statements.push_back(statement);
  }

  void AddArgument() {
    Argument argument{.first_term = static_cast<int>(routine_.terms.size())};
    if (Accept("[")) {
      argument.form = Argument::kAddress;
      AddTerm();
      if (Accept(",")) {
        Expect("{");
        AddTerms("}");
      }
      Expect("]");
    } else if (Accept("{")) {
      argument.form = Argument::kVector;
      AddTerms("}");
    } else if (Accept("(")) {
      argument.form = Argument::kList;
      if (!Accept(")")) {
        AddTerms(")");
      }
    } else {
      AddTerm();
      if (Accept("|")) {
        AddTerm();
      }
    }
    argument.term_count =
        static_cast<int>(routine_.terms.size()) - argument.first_term;
    routine_.arguments.push_back(argument);
  }

  void AddTerms(std::string_view end) {
    do {
      AddTerm();
    } while (Accept(","));
    Expect(end);
  }

  void AddTerm() {
    const Term term = Value();
    if (term.kind == Term::kName) {
      unresolved_.push_back(routine_.terms.size());
    }
    routine_.terms.push_back(term);
  }

  uint64_t Offset() {
    uint64_t offset = 0;
    while (Accept("+") || lexer_.token() == "-") {
      offset += Number().value;
    }
    return offset;
  }

  Term Value() {
    const bool is_negated = Accept("!");
    if (AtEnd() || !Lexer::StartsName(lexer_.token()[0])) {
      Term term = Number();
      term.value += Offset();
      return term;
    }
    Term term = Resolve(lexer_.Next());
    term.is_negated = is_negated;
    term.value += Offset();
    return term;
  }

  Term Resolve(std::string_view text) const {
    for (auto name = names_.rbegin(); name != names_.rend(); ++name) {
      if (name->range == 0) {
        if (name->text == text) {
          return {.kind = name->kind, .id = name->id, .name = text};
        }
      } else if (text.starts_with(name->text)) {
        const uint64_t index = ParseDigits(text.substr(name->text.size()), 10)
                                   .value_or(name->range);
        if (index < name->range) {
          return {.kind = Term::kRegister,
                  .id = name->id + static_cast<int>(index),
                  .name = text};
        }
      }
    }
    if (const auto global = globals_.find(text); global != globals_.end()) {
      return {.kind = Term::kVariable, .id = global->second, .name = text};
    }
    if (text == "WARP_SZ") {
      return {.kind = Term::kInteger, .value = 32};
    }
    return {.kind = text == "_" ? Term::kSink : Term::kName, .name = text};
  }

  Lexer lexer_;
  Syntax& syntax_;
  std::string error_;
  std::unordered_map<std::string_view, int> globals_;
  Routine routine_;
  int depth_ = 0;
  std::vector<Name> names_;         // Of the open scopes, innermost last.
  std::vector<size_t> unresolved_;  // Terms that may yet prove to be labels.
};

}  // namespace

std::string Parse(std::string_view text, Syntax& syntax) {
  return Parser(text, syntax).Module();
}

}  // namespace heddle::cuda::sim

#include "heddle/frontend/parser.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/frontend/expression_parser.h"
#include "heddle/frontend/lexer.h"
#include "heddle/frontend/token_reader.h"
#include "heddle/ir/status_macros.h"

namespace heddle::frontend {
namespace {

using syntax::Block;
using syntax::Identifier;
using syntax::Statement;

// The sort of block that a statement stands in.
enum class Place : uint8_t { kKernel, kSchedule };

// What C and NumPy call our types.
constexpr std::pair<std::string_view, std::string_view> kForeignTypes[] = {
    {"float", "f32"},     {"double", "f64"},  {"half", "f16"},
    {"int", "i32"},       {"long", "i64"},    {"float16", "f16"},
    {"bfloat16", "bf16"}, {"float32", "f32"}, {"float64", "f64"},
    {"int8", "i8"},       {"int16", "i16"},   {"int32", "i32"},
    {"int64", "i64"},     {"uint8", "u8"},    {"uint16", "u16"},
    {"uint32", "u32"},    {"uint64", "u64"}};

bool AddsDef(const Statement& statement) {
  const auto* repeat = std::get_if<syntax::Repeat>(&statement.node);
  return repeat != nullptr
             ? repeat->holds_def
             : std::holds_alternative<syntax::Def>(statement.node);
}

class Parser {
 public:
  explicit Parser(TokenReader in) : in_(std::move(in)) {}

  absl::StatusOr<syntax::File> File() {
    syntax::File file;
    while (SkipSeparators().kind != Token::Kind::kFileEnd) {
      if (in_.Accept("kernel")) {
        HEDDLE_RETURN_IF_ERROR(Kernel(file.kernels.emplace_back()));
      } else if (in_.Accept("schedule")) {
        HEDDLE_RETURN_IF_ERROR(Schedule(file.schedules.emplace_back()));
      } else if (in_.Peek().Is("const") || in_.Peek().Is("def")) {
        HEDDLE_RETURN_IF_ERROR(
            AnyStatement(Place::kKernel, file.declarations.emplace_back()));
      } else {
        return in_.Expected("`kernel`, `schedule`, `const` or `def`")
            .Suggest(
                in_.Peek().text,
                std::vector<std::string>{"kernel", "schedule", "const", "def"})
            .status();
      }
    }
    return file;
  }

 private:
  const Token& SkipSeparators() {
    while (in_.Peek().kind == Token::Kind::kLineEnd || in_.Peek().Is(";")) {
      in_.Take();
    }
    return in_.Peek();
  }

  absl::Status Kernel(syntax::Kernel& out) {
    HEDDLE_ASSIGN_OR_RETURN(out.name, in_.ExpectName("the kernel's name"));
    HEDDLE_RETURN_IF_ERROR(Parameters("before the inputs", out.inputs));
    if (in_.Accept("->")) {
      HEDDLE_RETURN_IF_ERROR(Parameters("before the outputs", out.outputs));
    }
    return Braces(Place::kKernel, out.body);
  }

  absl::Status Parameters(std::string_view purpose,
                          std::vector<syntax::Parameter>& out) {
    HEDDLE_RETURN_IF_ERROR(in_.Expect("(", purpose));
    return in_.List(")", [&]() -> absl::Status {
      syntax::Parameter& parameter = out.emplace_back();
      parameter.inout = in_.Accept("inout");
      HEDDLE_ASSIGN_OR_RETURN(parameter.name,
                              in_.ExpectName("a parameter's name"));
      HEDDLE_RETURN_IF_ERROR(in_.Expect(":", "and the parameter's type"));
      return TypeSpec(parameter.type);
    });
  }

  absl::Status Schedule(syntax::Schedule& out) {
    HEDDLE_ASSIGN_OR_RETURN(out.name, in_.ExpectName("the schedule's name"));
    HEDDLE_RETURN_IF_ERROR(in_.Expect("for", "and a kernel's name"));
    HEDDLE_ASSIGN_OR_RETURN(out.kernel, in_.ExpectName("a kernel's name"));
    return Braces(Place::kSchedule, out.body);
  }

  absl::StatusOr<Scalar> ScalarType() {
    HEDDLE_ASSIGN_OR_RETURN(const Name name, in_.ExpectName("a type"));
    if (const std::optional<Scalar> scalar = ParseScalar(name.text)) {
      return *scalar;
    }
    Diagnostic error(name.location,
                     absl::StrCat("unknown type `", name.text, "`"));
    for (const auto& [foreign, ours] : kForeignTypes) {
      if (name.text == foreign) {
        return error.Help(absl::StrCat("did you mean `", ours, "`?")).status();
      }
    }
    std::vector<std::string> types;
    for (int i = 0; i <= static_cast<int>(Scalar::kF64); ++i) {
      types.push_back(Type(static_cast<Scalar>(i)).ToString());
    }
    return error.Suggest(name.text, types)
        .Help("the types are " + absl::StrJoin(types, " "))
        .status();
  }

  absl::Status TypeSpec(syntax::TypeSpec& out) {
    const int begin = in_.Peek().begin;
    HEDDLE_ASSIGN_OR_RETURN(out.element, ScalarType());
    out.is_array = in_.Accept("[");
    if (out.is_array) {
      HEDDLE_RETURN_IF_ERROR(ParseExpressions(in_, "]", out.shape));
    }
    out.location = in_.Since(begin);
    return absl::OkStatus();
  }

  absl::Status Braces(Place place, Block& out) {
    if (!in_.Accept("{")) {
      Diagnostic error = in_.Expected("`{`");
      if (in_.Peek().Is("=")) {
        error.Help("compare with `==`");
      }
      return error.status();
    }
    return in_.Nested([&]() -> absl::Status {
      while (!SkipSeparators().Is("}")) {
        HEDDLE_RETURN_IF_ERROR(AnyStatement(place, out.emplace_back()));
      }
      in_.Take();
      return absl::OkStatus();
    });
  }

  absl::Status AnyStatement(Place place, Statement& out) {
    const int begin = in_.Peek().begin;
    if (in_.Accept("repeat")) {
      return Repeat(place, begin, out);
    }
    if (place == Place::kKernel && in_.Accept("for")) {
      auto& loop = out.node.emplace<syntax::For>();
      HEDDLE_RETURN_IF_ERROR(ParseLoopHead(in_, loop.head));
      out.location = in_.Since(begin);
      return Braces(place, loop.body);
    }
    if (place == Place::kKernel && in_.Accept("if")) {
      return If(begin, out);
    }
    if (in_.Accept("const")) {
      HEDDLE_RETURN_IF_ERROR(Const(out.node.emplace<syntax::Const>()));
    } else if (in_.Accept("def")) {
      HEDDLE_RETURN_IF_ERROR(Def(out.node.emplace<syntax::Def>()));
    } else if (place == Place::kSchedule) {
      HEDDLE_RETURN_IF_ERROR(Chain(out.node.emplace<syntax::Chain>()));
    } else {
      HEDDLE_RETURN_IF_ERROR(SimpleStatement(out));
    }
    out.location = in_.Since(begin);
    return StatementEnd();
  }

  absl::Status StatementEnd() {
    const Token& next = in_.Peek();
    if (next.kind == Token::Kind::kLineEnd ||
        next.kind == Token::Kind::kFileEnd || next.Is(";") || next.Is("}")) {
      return absl::OkStatus();
    }
    Diagnostic error = in_.Expected("the end of the statement");
    if (next.Is("if")) {
      error.Help("choose between values with `select(condition, a, b)`");
    }
    return error.status();
  }

  absl::Status Repeat(Place place, int begin, Statement& out) {
    auto& repeat = out.node.emplace<syntax::Repeat>();
    HEDDLE_RETURN_IF_ERROR(ParseIndexRange(in_, repeat.range));
    if (repeat.range.bounds.empty()) {
      return in_.Expected("`in` and a range").status();
    }
    out.location = in_.Since(begin);
    HEDDLE_RETURN_IF_ERROR(Braces(place, repeat.body));
    repeat.holds_def = std::ranges::any_of(repeat.body, AddsDef);
    return absl::OkStatus();
  }

  absl::Status If(int begin, Statement& out) {
    auto& branch = out.node.emplace<syntax::If>();
    HEDDLE_RETURN_IF_ERROR(ParseExpression(in_, branch.condition));
    out.location = in_.Since(begin);
    HEDDLE_RETURN_IF_ERROR(Braces(Place::kKernel, branch.then_body));
    if (!in_.Accept("else")) {
      return absl::OkStatus();
    }
    if (!in_.Peek().Is("if")) {
      return Braces(Place::kKernel, branch.else_body);
    }
    return in_.Nested(
        [&] { return If(in_.Take().begin, branch.else_body.emplace_back()); });
  }

  absl::Status Const(syntax::Const& out) {
    HEDDLE_RETURN_IF_ERROR(ParseIdentifier(in_, "the const's name", out.name));
    if (in_.Accept(":")) {
      HEDDLE_RETURN_IF_ERROR(TypeSpec(out.type.emplace()));
    }
    return Initializer(out.value);
  }

  absl::Status Def(syntax::Def& out) {
    HEDDLE_RETURN_IF_ERROR(ParseIdentifier(in_, "the def's name", out.name));
    HEDDLE_RETURN_IF_ERROR(in_.Expect("(", "before the def's parameters"));
    HEDDLE_RETURN_IF_ERROR(in_.List(")", [&]() -> absl::Status {
      HEDDLE_ASSIGN_OR_RETURN(out.parameters.emplace_back(),
                              in_.ExpectName("a parameter's name"));
      return absl::OkStatus();
    }));
    return Initializer(out.body);
  }

  absl::Status Initializer(syntax::Expression& out) {
    HEDDLE_RETURN_IF_ERROR(in_.Expect("=", "and a value"));
    return ParseExpression(in_, out);
  }

  // A kernel's statement that has no block.
  absl::Status SimpleStatement(Statement& out) {
    if (in_.Accept("let")) {
      auto& let = out.node.emplace<syntax::Let>();
      HEDDLE_RETURN_IF_ERROR(ParseIdentifier(in_, "a name", let.name));
      if (in_.Accept(":")) {
        HEDDLE_ASSIGN_OR_RETURN(let.type, ScalarType());
      }
      return Initializer(let.value);
    }
    if (in_.Accept("temp")) {
      auto& temp = out.node.emplace<syntax::Temp>();
      HEDDLE_RETURN_IF_ERROR(ParseIdentifier(in_, "a name", temp.name));
      HEDDLE_RETURN_IF_ERROR(in_.Expect(":", "and the temp's type"));
      return TypeSpec(temp.type);
    }
    if (in_.Accept("domain")) {
      if (in_.Peek().kind != Token::Kind::kString) {
        return in_.Expected("a set in quotes, as in \"{ [i] : 0 <= i < N }\"")
            .status();
      }
      auto& set = out.node.emplace<syntax::Domain>().set;
      HEDDLE_RETURN_IF_ERROR(ParseExpression(in_, set));
      return set.kind == syntax::Expression::Kind::kString
                 ? absl::OkStatus()
                 : ErrorAt(set.location, "a domain is one string");
    }
    if (in_.Accept("assume")) {
      return ParseExpression(in_, out.node.emplace<syntax::Assume>().condition);
    }
    return Stage(out);
  }

  // An assignment or a func's definition, perhaps with a label.
  absl::Status Stage(Statement& out) {
    std::optional<Identifier> label;
    std::vector<Identifier> names;
    int begin = in_.Peek().begin;
    if (!in_.Peek().Is("func")) {
      HEDDLE_RETURN_IF_ERROR(Names("a statement", names));
    }
    if (names.size() == 1 && in_.Accept(":")) {
      label = std::move(names[0]);
      names.clear();
      begin = in_.Peek().begin;
      if (!in_.Peek().Is("func")) {
        HEDDLE_RETURN_IF_ERROR(
            Names("an assignment or `func` after the label", names));
      }
    }
    if (names.empty() && in_.Accept("func")) {
      auto& func = out.node.emplace<syntax::Func>();
      func.label = std::move(label);
      return Func(func);
    }
    auto& assign = out.node.emplace<syntax::Assign>();
    assign.label = std::move(label);
    assign.targets = std::move(names);
    return Assign(begin, assign);
  }

  // `name` or `(name, ...)`.
  absl::Status Names(std::string_view what, std::vector<Identifier>& out) {
    const Token& first = in_.Peek();
    if (first.kind == Token::Kind::kName) {
      return ParseIdentifier(in_, what, out.emplace_back());
    }
    if (first.Is("(") && !in_.Peek(1).Is(")")) {
      in_.Take();
      return in_.List(")", [&] {
        return ParseIdentifier(in_, "a func's name", out.emplace_back());
      });
    }
    Diagnostic error = in_.Expected(what);
    if (first.Is("+") || first.Is("-") || first.Is("*") || first.Is("/") ||
        first.Is("and") || first.Is("or")) {
      error.Help("to continue a statement, end its line with the operator");
    }
    return error.status();
  }

  absl::Status Func(syntax::Func& out) {
    HEDDLE_RETURN_IF_ERROR(Names("the func's name", out.names));
    HEDDLE_RETURN_IF_ERROR(in_.Expect("[", "before the func's indices"));
    HEDDLE_RETURN_IF_ERROR(in_.List("]", [&] {
      return ParseIdentifier(in_, "an index name", out.indices.emplace_back());
    }));
    if (in_.Accept(":")) {
      HEDDLE_RETURN_IF_ERROR(FuncTypes(out.names.size(), out.types));
    }
    return Initializer(out.value);
  }

  absl::Status FuncTypes(size_t count, std::vector<Scalar>& out) {
    const int begin = in_.Peek().begin;
    if (!in_.Accept("(")) {
      HEDDLE_ASSIGN_OR_RETURN(const Scalar type, ScalarType());
      out.assign(count, type);
      return absl::OkStatus();
    }
    HEDDLE_RETURN_IF_ERROR(in_.List(")", [&]() -> absl::Status {
      HEDDLE_ASSIGN_OR_RETURN(out.emplace_back(), ScalarType());
      return absl::OkStatus();
    }));
    return out.size() == count ? absl::OkStatus()
                               : ErrorAt(in_.Since(begin),
                                         "there must be a type for each name");
  }

  absl::Status Assign(int begin, syntax::Assign& out) {
    if (!in_.Accept("[")) {
      return NoAssignment(out.targets[0]);
    }
    HEDDLE_RETURN_IF_ERROR(ParseExpressions(in_, "]", out.indices));
    out.access = in_.Since(begin);
    static constexpr std::pair<std::string_view, Op> kCombiners[] = {
        {"+=", Op::kAdd}, {"-=", Op::kSub},  {"*=", Op::kMul},
        {"/=", Op::kDiv}, {"min", Op::kMin}, {"max", Op::kMax}};
    const Token& token = in_.Peek();
    for (const auto& [spelling, op] : kCombiners) {
      if (token.text == spelling) {
        out.combine = op;
      }
    }
    if (!out.combine && !token.Is("=")) {
      Diagnostic error =
          in_.Expected("`=`, `+=`, `-=`, `*=`, `/=`, `min=` or `max=`");
      if (token.Is("[")) {
        error.Help("all indices go in one pair of brackets, as in `a[i, j]`");
      }
      return error.status();
    }
    return in_.Take().kind == Token::Kind::kName
               ? Initializer(out.value)
               : ParseExpression(in_, out.value);
  }

  // Explains a statement that starts with a name but goes on with no `[`.
  absl::Status NoAssignment(const Identifier& name) {
    const Token& next = in_.Peek();
    if (next.Is("=") || next.Is("+=") || next.Is("-=") || next.Is("*=") ||
        next.Is("/=")) {
      return Diagnostic(name.location,
                        absl::StrCat("`", name.stem,
                                     "` has no indices, and only elements can "
                                     "be assigned"))
          .Help(absl::StrCat("write `", name.stem, "[i]`, or `", name.stem,
                             "[]` for rank 0; `let` names a value that never "
                             "changes"))
          .status();
    }
    Diagnostic error =
        in_.Expected(absl::StrCat("`[` after `", name.stem, "`"));
    if (next.Is(".")) {
      return error.Help("directives belong in a `schedule`").status();
    }
    return error
        .Suggest(name.stem,
                 std::vector<std::string>{"func", "temp", "let", "for", "if",
                                          "const", "def", "repeat", "domain",
                                          "assume"})
        .status();
  }

  absl::Status Chain(syntax::Chain& out) {
    if (in_.Peek().kind != Token::Kind::kName || !in_.Peek(1).Is("(")) {
      HEDDLE_RETURN_IF_ERROR(
          ParseIdentifier(in_, "a stage's name", out.stage.emplace()));
      if (in_.Accept("=")) {
        out.result.swap(out.stage);
        HEDDLE_RETURN_IF_ERROR(
            ParseIdentifier(in_, "a stage's name", out.stage.emplace()));
      }
      HEDDLE_RETURN_IF_ERROR(in_.Expect(".", "and a directive"));
    }
    do {
      HEDDLE_RETURN_IF_ERROR(Call(out.calls.emplace_back()));
    } while (in_.Accept("."));
    return absl::OkStatus();
  }

  absl::Status Call(syntax::Call& out) {
    if (in_.Peek().kind != Token::Kind::kName &&
        in_.Peek().kind != Token::Kind::kKeyword) {
      return in_.Expected("a directive").status();
    }
    const Token& name = in_.Take();
    out.name = {std::string(name.text), in_.Where(name)};
    HEDDLE_RETURN_IF_ERROR(in_.Expect("(", "after the directive's name"));
    HEDDLE_RETURN_IF_ERROR(in_.List(")", [&]() -> absl::Status {
      if (!in_.Peek(1).Is("=")) {
        return ParseExpression(in_, out.arguments.emplace_back());
      }
      syntax::Call::Option& option = out.options.emplace_back();
      HEDDLE_ASSIGN_OR_RETURN(option.name, in_.ExpectName("an option's name"));
      return Initializer(option.value);
    }));
    out.location = in_.Since(name.begin);
    return in_.Peek().Is("{") ? Braces(Place::kSchedule, out.body.emplace())
                              : absl::OkStatus();
  }

  TokenReader in_;
};

absl::StatusOr<TokenReader> Open(Source source) {
  const auto shared = std::make_shared<const Source>(std::move(source));
  HEDDLE_ASSIGN_OR_RETURN(std::vector<Token> tokens, Lex(shared));
  return TokenReader(shared, std::move(tokens));
}

}  // namespace

absl::StatusOr<syntax::File> ParseFile(Source source) {
  HEDDLE_ASSIGN_OR_RETURN(TokenReader in, Open(std::move(source)));
  return Parser(std::move(in)).File();
}

absl::StatusOr<syntax::Expression> ParseLoneExpression(Source source) {
  HEDDLE_ASSIGN_OR_RETURN(TokenReader in, Open(std::move(source)));
  syntax::Expression expression;
  HEDDLE_RETURN_IF_ERROR(ParseExpression(in, expression));
  if (in.Peek().kind != Token::Kind::kFileEnd) {
    return in.Expected("nothing more").status();
  }
  return expression;
}

}  // namespace heddle::frontend

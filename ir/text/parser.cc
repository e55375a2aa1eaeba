#include "heddle/ir/text/parser.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/limits.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/syntax.h"
#include "heddle/ir/text/buffer_parser.h"
#include "heddle/ir/text/expr_parser.h"
#include "heddle/ir/text/scope.h"
#include "heddle/ir/text/statement_parser.h"
#include "heddle/ir/text/token_reader.h"
#include "heddle/ir/traverse_stmt.h"
#include "heddle/ir/verifier.h"

namespace heddle {
namespace text {
namespace {

using Kind = Token::Kind;

// After `unpack`, a parameter's shape uses variables that the body binds. So
// the declarations are read twice: before the body for their names, and after
// it for the rest.
class FunctionParser {
 public:
  explicit FunctionParser(std::shared_ptr<const Source> source)
      : tokens_(std::move(source)),
        exprs_(tokens_, scope_, *function_.context),
        buffers_(tokens_, exprs_, *function_.context),
        statements_(tokens_, scope_, exprs_, *function_.context) {}

  absl::StatusOr<Function> Parse() && {
    HEDDLE_RETURN_IF_ERROR(ReadVersion());
    HEDDLE_RETURN_IF_ERROR(ReadSignature());
    HEDDLE_RETURN_IF_ERROR(ReadDeclaredNames());
    HEDDLE_ASSIGN_OR_RETURN(function_.body, statements_.ReadBody());
    tokens_.SkipLineEnds();
    if (tokens_.Peek().kind != Kind::kEnd) {
      return tokens_.Unexpected(
          "the end of the file, which holds one function");
    }
    for (const Declaration& declaration : declarations_) {
      HEDDLE_RETURN_IF_ERROR(Finish(declaration));
      HEDDLE_RETURN_IF_ERROR(statements_.ExpectLineEnd());
    }
    SortBufferMap();
    if (const std::optional<Fault> fault = FindFault(function_)) {
      return ErrorAt(Locate(*fault), fault->message);
    }
    return std::move(function_);
  }

 private:
  // A line that has been read in part.
  struct Declaration {
    size_t rest = 0;  // The position of what is left.
    Location location;
    Expr symbol;  // Unset in the definition of a shared expression.
    StorageType type = {};
    std::optional<int> access;  // Unset in a table.
  };

  absl::Status ReadVersion() {
    tokens_.SkipLineEnds();
    if (!tokens_.Accept("heddle")) {
      return absl::OkStatus();
    }
    HEDDLE_RETURN_IF_ERROR(tokens_.Expect("ir"));
    const Location location = tokens_.Here();
    HEDDLE_ASSIGN_OR_RETURN(
        const int64_t version,
        tokens_.ReadInteger(1, std::numeric_limits<int64_t>::max()));
    if (version > syntax::kVersion) {
      return Diagnostic(location,
                        absl::StrCat("this text has format version ", version,
                                     ", and this Heddle reads up to version ",
                                     syntax::kVersion))
          .Help("use a newer Heddle, or write the file again from its source")
          .status();
    }
    tokens_.SkipLineEnds();
    return absl::OkStatus();
  }

  absl::Status ReadSignature() {
    function_.strict = tokens_.Accept("strict");
    HEDDLE_RETURN_IF_ERROR(tokens_.Expect("function"));
    HEDDLE_ASSIGN_OR_RETURN(const VariableName name, tokens_.ReadName());
    function_.name = name.label;
    name_location_ = name.location;
    HEDDLE_RETURN_IF_ERROR(tokens_.Expect("("));
    HEDDLE_RETURN_IF_ERROR(
        tokens_.ReadList(")", [&] { return ReadParameter(); }));
    tokens_.SkipLineEnds();
    return tokens_.Expect("{");
  }

  absl::Status ReadParameter() {
    HEDDLE_ASSIGN_OR_RETURN(const VariableName name, tokens_.ReadName());
    HEDDLE_RETURN_IF_ERROR(tokens_.Expect(":"));
    HEDDLE_ASSIGN_OR_RETURN(const Type type, tokens_.ReadType());
    if (tokens_.Is("[")) {
      return Diagnostic(tokens_.Here(), "an array's parameter is a `handle`")
          .Help("tie a buffer to it in the body, as in `in a.1: f32[N] of a`")
          .status();
    }
    HEDDLE_ASSIGN_OR_RETURN(
        function_.parameters.emplace_back(),
        statements_.NewVariable(name, type, ValueRange::Of(type)));
    return absl::OkStatus();
  }

  void SkipLine() {
    while (tokens_.Peek().kind < Kind::kLineEnd && !tokens_.Is("}")) {
      tokens_.Next();
    }
  }

  // Stops at the first statement, or at the shared expressions that it uses.
  absl::Status ReadDeclaredNames() {
    while (true) {
      const size_t start = tokens_.position();
      const size_t count = declarations_.size();
      for (tokens_.SkipLineEnds(); tokens_.Peek().kind == Kind::kShared;
           tokens_.SkipLineEnds()) {
        declarations_.push_back({.rest = tokens_.position()});
        SkipLine();
      }
      const bool is_store = tokens_.Is("[", 1);
      const std::optional<int> access =
          is_store ? std::nullopt : tokens_.AcceptOneOf(syntax::kAccesses);
      if (access || (!is_store && tokens_.Accept("const"))) {
        HEDDLE_RETURN_IF_ERROR(ReadBufferName(access));
      } else if (!is_store && tokens_.Accept("size")) {
        HEDDLE_RETURN_IF_ERROR(ReadSizes());
      } else {
        declarations_.resize(count);
        tokens_.Seek(start);
        return absl::OkStatus();
      }
    }
  }

  absl::Status ReadSizes() {
    do {
      HEDDLE_ASSIGN_OR_RETURN(const VariableName name, tokens_.ReadName());
      HEDDLE_ASSIGN_OR_RETURN(
          function_.sizes.emplace_back(),
          statements_.NewVariable(name, kIndexType, syntax::kSizeRange));
    } while (tokens_.Accept(","));
    return statements_.ExpectLineEnd();
  }

  absl::Status ReadBufferName(std::optional<int> access) {
    HEDDLE_ASSIGN_OR_RETURN(const VariableName name, tokens_.ReadName());
    HEDDLE_ASSIGN_OR_RETURN(const StorageType type, buffers_.ReadType());
    const Expr symbol = function_.context->NewVar(name.label, type.symbol);
    HEDDLE_RETURN_IF_ERROR(scope_.Add(name, symbol));
    scope_.SetElement(symbol, type.element);
    if (access && type.symbol == Scalar::kPointer) {
      scope_.Await(name);
    }
    declarations_.push_back(
        {tokens_.position(), name.location, symbol, type, access});
    SkipLine();
    return absl::OkStatus();
  }

  absl::Status Finish(const Declaration& declaration) {
    tokens_.Seek(declaration.rest);
    if (!declaration.symbol) {
      return exprs_.ReadDefinition();
    }
    Buffer buffer = {declaration.symbol, declaration.type.element};
    HEDDLE_ASSIGN_OR_RETURN(buffer.dimensions,
                            buffers_.ReadShape(declaration.type));
    if (!declaration.access) {
      return Finish(
          function_.constants.emplace_back(ConstantBuffer{std::move(buffer)}));
    }
    return Finish(function_.buffer_map.emplace_back(BufferBinding{
        .buffer = std::move(buffer),
        .access = static_cast<BufferBinding::Access>(*declaration.access)}));
  }

  absl::Status Finish(BufferBinding& binding) {
    auto rank = static_cast<int64_t>(binding.buffer.dimensions.size());
    if (tokens_.Accept("rank")) {
      HEDDLE_ASSIGN_OR_RETURN(rank, tokens_.ReadInteger(0, kMaxRank));
    }
    binding.rank = static_cast<int>(rank);
    HEDDLE_RETURN_IF_ERROR(tokens_.Expect("of"));
    HEDDLE_ASSIGN_OR_RETURN(binding.handle, exprs_.ReadScalar(Scalar::kHandle));
    HEDDLE_RETURN_IF_ERROR(buffers_.ReadStorageMap(binding.buffer).status());
    HEDDLE_ASSIGN_OR_RETURN(binding.location, statements_.ReadOrigin());
    return absl::OkStatus();
  }

  absl::Status Finish(ConstantBuffer& table) {
    HEDDLE_RETURN_IF_ERROR(tokens_.Expect("="));
    HEDDLE_RETURN_IF_ERROR(tokens_.Expect("["));
    HEDDLE_ASSIGN_OR_RETURN(table.values,
                            exprs_.ReadScalars(table.buffer.element, "]"));
    HEDDLE_ASSIGN_OR_RETURN(const bool has_strides,
                            buffers_.ReadStorageMap(table.buffer));
    return has_strides ? absl::OkStatus()
                       : buffers_.MakeRowMajor(table.buffer).status();
  }

  // Into the order of the parameters, which is the order that they were made
  // in.
  void SortBufferMap() {
    std::ranges::stable_sort(function_.buffer_map, ById(),
                             &BufferBinding::handle);
  }

  Location Locate(const Fault& fault) const {
    Location location = name_location_;
    for (const Declaration& declaration : declarations_) {
      if (fault.subject && declaration.symbol == fault.subject) {
        location = declaration.location;
      }
    }
    size_t index = 0;
    ForEachStmt(function_.body, [&](const Stmt& stmt) {
      if (&stmt == fault.statement) {
        location = statements_.locations()[index];
      }
      ++index;
    });
    return location;
  }

  Function function_ = {.context = std::make_shared<Context>()};
  TokenReader tokens_;
  Scope scope_;
  ExprParser exprs_;
  BufferParser buffers_;
  StatementParser statements_;
  Location name_location_;
  std::vector<Declaration> declarations_;
};

}  // namespace
}  // namespace text

bool IsFunctionText(std::string_view text) {
  const std::string_view word = text::FirstToken(text).text;
  return word == "heddle" || word == "function" || word == "strict";
}

absl::StatusOr<Function> ParseFunction(Source source) {
  // Locations are ints.
  if (source.text.size() > size_t{std::numeric_limits<int>::max()}) {
    return ErrorAt({}, source.path + " is larger than 2 GiB");
  }
  return text::FunctionParser(std::make_shared<const Source>(std::move(source)))
      .Parse();
}

}  // namespace heddle

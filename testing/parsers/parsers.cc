#include "heddle/testing/parsers/parsers.h"

#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "absl/log/absl_check.h"
#include "heddle/envelope/envelope.h"
#include "heddle/frontend/format.h"
#include "heddle/frontend/parse.h"
#include "heddle/ir/layout/expression.h"
#include "heddle/ir/printer.h"
#include "heddle/ir/serial/serial.h"
#include "heddle/ir/text/parser.h"
#include "heddle/tools/arrays/npy.h"

namespace heddle::test {
namespace {

bool IsAccepted(const absl::Status& status) {
  ABSL_CHECK(!absl::IsInternal(status)) << status;
  return status.ok();
}

bool AcceptsSource(std::string_view bytes) {
  const Source source = {"fuzzed.hd", std::string(bytes)};
  const absl::StatusOr<std::string> tidy = Format(source);
  if (!IsAccepted(tidy.status())) {
    return false;
  }
  ABSL_CHECK_EQ(Format({source.path, *tidy}).value(), *tidy);
  const absl::StatusOr<Module> module = Parse(source);
  if (!IsAccepted(module.status())) {
    return false;
  }
  ABSL_CHECK_OK(DeserializeModule(Serialize(*module).value()).status());
  return true;
}

bool AcceptsIrText(std::string_view bytes) {
  const auto function = ParseFunction({"fuzzed.ir", std::string(bytes)});
  if (!IsAccepted(function.status())) {
    return false;
  }
  ABSL_CHECK_OK(ParseFunction({"again.ir", ToString(*function)}).status());
  return true;
}

// The bytes are the payload, so that the checksum stops no mutant.
bool AcceptsIrBinary(std::string_view bytes) {
  const absl::StatusOr<FileContents> contents = Deserialize(
      envelope::Seal(envelope::Format::kIr, kIrFormatVersion, bytes).value());
  if (!IsAccepted(contents.status())) {
    return false;
  }
  std::visit(
      [](const auto& ir) {
        ABSL_CHECK_OK(Deserialize(Serialize(ir).value()).status());
      },
      *contents);
  return true;
}

bool AcceptsLayout(std::string_view bytes) {
  const absl::StatusOr<layout::Value> value = layout::Evaluate(bytes);
  if (!IsAccepted(value.status())) {
    return false;
  }
  IsAccepted(layout::Evaluate(ToString(*value)).status());
  return true;
}

bool AcceptsNpy(std::string_view bytes) {
  const absl::StatusOr<Tensor> tensor = arrays::DecodeNpy(bytes);
  if (!IsAccepted(tensor.status())) {
    return false;
  }
  ABSL_CHECK_OK(arrays::DecodeNpy(arrays::EncodeNpy(*tensor).value()).status());
  return true;
}

}  // namespace

std::span<const Parser> Parsers() {
  static constexpr Parser kParsers[] = {{"source", AcceptsSource},
                                        {"ir_text", AcceptsIrText},
                                        {"ir_binary", AcceptsIrBinary},
                                        {"layout", AcceptsLayout},
                                        {"npy", AcceptsNpy}};
  return kParsers;
}

}  // namespace heddle::test

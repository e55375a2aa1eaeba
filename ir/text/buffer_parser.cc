#include "heddle/ir/text/buffer_parser.h"

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"

namespace heddle::text {

absl::StatusOr<StorageType> BufferParser::ReadType() {
  HEDDLE_RETURN_IF_ERROR(tokens_.Expect(":"));
  const bool is_pointer = tokens_.Accept("*");
  const Location location = tokens_.Here();
  HEDDLE_ASSIGN_OR_RETURN(const Type element, tokens_.ReadType());
  if (!element.is_value() || element.is_vector()) {
    return ErrorAt(location, "a buffer's elements are numbers or bools");
  }
  return StorageType{is_pointer ? Scalar::kPointer : Scalar::kBuffer,
                     element.scalar()};
}

absl::StatusOr<std::vector<Dimension>> BufferParser::ReadShape(
    const StorageType& type) {
  std::vector<Dimension> shape;
  if (type.symbol == Scalar::kBuffer || tokens_.Is("[")) {
    HEDDLE_RETURN_IF_ERROR(tokens_.Expect("["));
    HEDDLE_RETURN_IF_ERROR(tokens_.ReadList(
        "]", [&] { return ReadDimension(shape.emplace_back()); }));
  }
  return shape;
}

absl::Status BufferParser::ReadDimension(Dimension& dimension) {
  dimension.min = context_.Index(0);
  HEDDLE_ASSIGN_OR_RETURN(dimension.extent, exprs_.ReadScalar(Scalar::kI64));
  if (tokens_.Accept("+:")) {
    dimension.min = dimension.extent;
    HEDDLE_ASSIGN_OR_RETURN(dimension.extent, exprs_.ReadScalar(Scalar::kI64));
  }
  if (tokens_.Accept("folded")) {
    HEDDLE_ASSIGN_OR_RETURN(
        dimension.modulus,
        tokens_.ReadInteger(1, std::numeric_limits<int64_t>::max()));
  }
  return absl::OkStatus();
}

bool BufferParser::AtModes() const {
  if (!tokens_.Is("(")) {
    return false;
  }
  int depth = 1;
  for (size_t i = 1; depth > 0 && tokens_.Peek(i).kind < Token::Kind::kEnd;
       ++i) {
    if (depth == 1 && tokens_.Is(":", i)) {
      return true;
    }
    depth += tokens_.Is("(", i) || tokens_.Is("[", i) ? 1 : 0;
    depth -= tokens_.Is(")", i) || tokens_.Is("]", i) ? 1 : 0;
  }
  return tokens_.Is(")", 1);
}

absl::Status BufferParser::ReadModes(Dimension& dimension) {
  if (!AtModes()) {
    HEDDLE_ASSIGN_OR_RETURN(const Expr stride, exprs_.ReadScalar(Scalar::kI64));
    dimension.modes = {{dimension.extent, stride}};
    return absl::OkStatus();
  }
  tokens_.Next();
  return tokens_.ReadList(")", [&]() -> absl::Status {
    Mode& mode = dimension.modes.emplace_back();
    HEDDLE_ASSIGN_OR_RETURN(mode.extent, exprs_.ReadScalar(Scalar::kI64));
    HEDDLE_RETURN_IF_ERROR(tokens_.Expect(":"));
    HEDDLE_ASSIGN_OR_RETURN(mode.stride, exprs_.ReadScalar(Scalar::kI64));
    return absl::OkStatus();
  });
}

absl::StatusOr<bool> BufferParser::ReadStorageMap(Buffer& buffer) {
  const size_t start = tokens_.position();
  const bool has_strides = tokens_.Accept("strides");
  if (has_strides) {
    const size_t rank = buffer.dimensions.size();
    size_t count = 0;
    Dimension spare;
    HEDDLE_RETURN_IF_ERROR(tokens_.Expect("["));
    HEDDLE_RETURN_IF_ERROR(tokens_.ReadList("]", [&] {
      ++count;
      return ReadModes(count <= rank ? buffer.dimensions[count - 1] : spare);
    }));
    if (count != rank) {
      return ErrorAt(tokens_.Since(start),
                     absl::StrCat("these strides are for rank ", count,
                                  ", but the buffer has rank ", rank));
    }
  }
  if (tokens_.Accept("swizzle")) {
    OffsetSwizzle& swizzle = buffer.swizzle;
    const char* before = "(";
    for (int* field : {&swizzle.bits, &swizzle.base, &swizzle.shift}) {
      HEDDLE_RETURN_IF_ERROR(tokens_.Expect(before));
      HEDDLE_ASSIGN_OR_RETURN(const int64_t value,
                              tokens_.ReadInteger(-64, 64));
      *field = static_cast<int>(value);
      before = ",";
    }
    HEDDLE_RETURN_IF_ERROR(tokens_.Expect(")"));
  }
  return has_strides;
}

absl::StatusOr<std::vector<Expr>> BufferParser::MakeRowMajor(Buffer& buffer) {
  std::vector<Expr> factors(buffer.dimensions.size());
  Expr stride = context_.Index(1);
  for (size_t d = factors.size(); d-- > 0;) {
    Dimension& dimension = buffer.dimensions[d];
    dimension.modes = {{dimension.extent, stride}};
    factors[d] = dimension.modulus != 0 ? context_.Index(dimension.modulus)
                                        : dimension.extent;
    HEDDLE_ASSIGN_OR_RETURN(const Expr product,
                            NodeAt(tokens_.Here(), context_, Op::kMul,
                                   kIndexType, {factors[d], stride}));
    if (stride.Is(1)) {
      stride = factors[d];
    } else if (product.range().min == product.range().max) {
      stride = context_.Index(static_cast<int64_t>(product.range().min));
    } else {
      stride = product;
    }
  }
  return factors;
}

}  // namespace heddle::text

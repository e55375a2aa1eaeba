#include "heddle/tools/arrays/npy.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/type.h"
#include "heddle/tools/arrays/elements.h"

namespace heddle::arrays {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kMaxRank = 64;  // NumPy's own limit.

struct Header {
  std::string_view descr;
  bool fortran_order = false;
  std::vector<int64_t> shape;
};

absl::Status Damaged() {
  return absl::InvalidArgumentError("its .npy header is damaged");
}

// Reads the Python dictionary that describes the array.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  absl::StatusOr<Header> Parse() {
    Header header;
    int keys_seen = 0;
    if (!Take("{")) {
      return Damaged();
    }
    while (!Take("}")) {
      HEDDLE_ASSIGN_OR_RETURN(const std::string_view key, String());
      if (!Take(":")) {
        return Damaged();
      }
      if (key == "descr") {
        if (Take("[")) {
          return absl::InvalidArgumentError(
              "it holds a structured array; save each field as an array of "
              "its own");
        }
        HEDDLE_ASSIGN_OR_RETURN(header.descr, String());
        keys_seen |= 1;
      } else if (key == "fortran_order") {
        header.fortran_order = Take("True");
        keys_seen |= header.fortran_order || Take("False") ? 2 : 0;
      } else if (key == "shape") {
        HEDDLE_ASSIGN_OR_RETURN(header.shape, Shape());
        keys_seen |= 4;
      }
      Take(",");
    }
    if (keys_seen != 7) {
      return Damaged();
    }
    return header;
  }

 private:
  bool Take(std::string_view token) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, token);
  }

  absl::StatusOr<std::string_view> String() {
    for (const std::string_view quote : {"'", "\""}) {
      if (!Take(quote)) {
        continue;
      }
      if (const size_t end = rest_.find(quote); end != std::string_view::npos) {
        const std::string_view text = rest_.substr(0, end);
        rest_.remove_prefix(end + 1);
        return text;
      }
    }
    return Damaged();
  }

  absl::StatusOr<std::vector<int64_t>> Shape() {
    std::vector<int64_t> shape;
    if (!Take("(")) {
      return Damaged();
    }
    while (!Take(")")) {
      int64_t extent = 0;
      const char* const begin = rest_.data();
      const auto [end, fault] =
          std::from_chars(begin, begin + rest_.size(), extent);
      if (fault != std::errc() || extent < 0 || shape.size() == kMaxRank) {
        return Damaged();
      }
      shape.push_back(extent);
      rest_.remove_prefix(end - begin);
      Take("L");  // Python 2 wrote its long integers so.
      Take(",");
    }
    return shape;
  }

  std::string_view rest_;
};

// NumPy's code for a type, without the byte order: "f4".
std::string TypeCode(Type type) {
  std::string_view kind = "f";
  if (type.is_bool()) {
    kind = "b";
  } else if (type.is_integer()) {
    kind = type.is_signed() ? "i" : "u";
  }
  return absl::StrCat(kind, type.bytes());
}

absl::StatusOr<Type> TypeOf(std::string_view descr) {
  const std::string_view code =
      descr.substr(std::min(descr.find_first_not_of("<>|="), descr.size()));
  for (uint8_t i = 0; Type(static_cast<Scalar>(i)).is_value(); ++i) {
    const Type type = static_cast<Scalar>(i);
    if (type != Scalar::kBf16 && TypeCode(type) == code) {
      return type;
    }
  }
  std::string_view what = "values";
  if (code.starts_with('O')) {
    what = "Python objects";
  } else if (code.starts_with('c')) {
    what = "complex numbers";
  } else if (code.starts_with('U') || code.starts_with('S')) {
    what = "strings";
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "it holds ", what, " of the type '",
      absl::CHexEscape(descr.substr(0, 32)),
      "'; Heddle reads bools, integers, and floats of up to 64 bits"));
}

// Checked before anything is allocated, since a header can claim any shape.
absl::Status CheckLength(const Header& header, Type type, size_t length) {
  if (std::ranges::count(header.shape, 0) > 0) {
    return absl::OkStatus();
  }
  uint64_t needed = type.bytes();
  for (const int64_t extent : header.shape) {
    if (__builtin_mul_overflow(needed, extent, &needed)) {
      return absl::InvalidArgumentError(
          absl::StrCat("its header claims the impossibly large array ",
                       Describe(type, header.shape)));
    }
  }
  if (needed > length) {
    return absl::InvalidArgumentError(
        absl::StrCat("it is truncated: ", Describe(type, header.shape),
                     " takes ", needed, " bytes, and it has ", length));
  }
  return absl::OkStatus();
}

// Walks the tensor in row-major order, and `data` in column-major order.
void CopyTransposed(std::string_view data, int64_t width,
                    const Tensor& tensor) {
  const std::span<const int64_t> shape = tensor.shape();
  std::vector<int64_t> strides;
  int64_t stride = width;
  for (const int64_t extent : shape) {
    strides.push_back(stride);
    stride *= extent;
  }
  std::vector<int64_t> index(shape.size());
  const std::span<std::byte> bytes = tensor.bytes();
  int64_t from = 0;
  for (size_t to = 0; to < bytes.size(); to += width) {
    std::memcpy(&bytes[to], &data[from], width);
    for (size_t d = shape.size(); d-- > 0;) {
      from += strides[d];
      if (++index[d] < shape[d]) {
        break;
      }
      from -= strides[d] * shape[d];
      index[d] = 0;
    }
  }
}

}  // namespace

bool IsNpy(std::string_view file) { return file.starts_with(kMagic); }

absl::StatusOr<Tensor> DecodeNpy(std::string_view file) {
  absl::Status truncated =
      absl::InvalidArgumentError("it is truncated inside its .npy header");
  if (!absl::ConsumePrefix(&file, kMagic)) {
    return Damaged();
  }
  if (file.size() < 6) {
    return truncated;
  }
  const int version = static_cast<unsigned char>(file[0]);
  if (version < 1 || version > 3) {
    return absl::InvalidArgumentError(absl::StrCat(
        "it has .npy version ", version, "; Heddle reads versions 1 to 3"));
  }
  const size_t length_bytes = version == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, file.data() + 2, length_bytes);
  file.remove_prefix(2 + length_bytes);
  if (file.size() < length) {
    return truncated;
  }
  HEDDLE_ASSIGN_OR_RETURN(const Header header,
                          HeaderParser(file.substr(0, length)).Parse());
  file.remove_prefix(length);

  HEDDLE_ASSIGN_OR_RETURN(const Type type, TypeOf(header.descr));
  HEDDLE_RETURN_IF_ERROR(CheckLength(header, type, file.size()));
  HEDDLE_ASSIGN_OR_RETURN(Tensor tensor, NewTensor(type, header.shape));
  const std::span<std::byte> bytes = tensor.bytes();
  if (bytes.empty()) {
    return tensor;
  }
  const int width = type.bytes();
  if (header.fortran_order) {
    CopyTransposed(file, width, tensor);
  } else {
    std::memcpy(bytes.data(), file.data(), bytes.size());
  }
  if (header.descr.starts_with('>')) {
    for (size_t i = 0; i < bytes.size(); i += width) {
      std::ranges::reverse(bytes.subspan(i, width));
    }
  }
  if (type.is_bool()) {
    // Kernels rely on 0 or 1, and NumPy lets other bytes through.
    for (uint8_t& value : tensor.as<uint8_t>()) {
      value = value != 0 ? 1 : 0;
    }
  }
  return tensor;
}

absl::StatusOr<std::string> EncodeNpy(const Tensor& tensor) {
  const Type type = ElementType(tensor);
  if (type == Scalar::kBf16) {
    HEDDLE_ASSIGN_OR_RETURN(const Tensor wide,
                            ConvertFloats(tensor, Scalar::kF32));
    return EncodeNpy(wide);
  }
  if (tensor.shape().size() > kMaxRank) {
    return absl::InvalidArgumentError(
        absl::StrCat("NumPy takes at most ", kMaxRank, " dimensions"));
  }
  std::string header =
      absl::StrCat("{'descr': '", type.bytes() == 1 ? "|" : "<", TypeCode(type),
                   "', 'fortran_order': False, 'shape': (",
                   absl::StrJoin(tensor.shape(), ", "),
                   tensor.shape().size() == 1 ? "," : "", "), }");
  // The data starts at a multiple of 64 bytes, after a line break.
  header.append(63 - (kMagic.size() + 4 + header.size()) % 64, ' ');
  header += '\n';

  std::string file(kMagic);
  file += {1, 0, static_cast<char>(header.size() & 0xFF),
           static_cast<char>(header.size() >> 8)};
  file += header;
  file.append(static_cast<const char*>(tensor.get()->data),
              tensor.bytes().size());
  return file;
}

}  // namespace heddle::arrays

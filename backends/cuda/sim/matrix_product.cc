#include "heddle/backends/cuda/sim/matrix_product.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string_view>

#include "heddle/backends/cuda/sim/lanes.h"
#include "heddle/backends/cuda/sim/rounding.h"
#include "heddle/backends/cuda/sim/warp.h"

namespace heddle::cuda::sim {
namespace {

// Every fragment is made of strips of eight rows. Each row belongs to four
// neighbouring lanes, which hold its elements in order.
constexpr size_t kRows = 8;
constexpr size_t kQuad = 4;

// One register's elements, lane after lane.
using Elements = std::array<double, kLanes * kQuad>;

size_t PerRegister(Type type) { return std::max(32 / type.bits, 1); }

Elements ElementsOf(const Warp& warp, Operand operand, Type type) {
  if (type == kF64) {
    Elements elements;
    std::ranges::copy(warp.Get<double>(operand), elements.begin());
    return elements;
  }
  const Lanes<uint32_t> words = warp.Get<uint32_t>(operand);
  Elements elements;
  Unpack(words.data(), sizeof(words), type, elements.data());
  return elements;
}

// Where lane 0 has its i-th element of D. A lane has pairs of neighbours: first
// in each strip, then eight columns on.
size_t PlaceInD(const Product& product, size_t i) {
  const size_t strips = product.m / kRows;
  return i / 2 % strips * kRows * product.n + i / 2 / strips * 8 + i % 2;
}

size_t LaneInD(const Product& product, size_t lane) {
  return lane / kQuad * product.n + lane % kQuad * 2;
}

uint32_t IntegerWord(double value, bool saturates) {
  using Limits = std::numeric_limits<int32_t>;
  const auto exact = static_cast<int64_t>(value);
  return static_cast<uint32_t>(
      saturates ? std::clamp<int64_t>(exact, Limits::min(), Limits::max())
                : exact);
}

uint32_t FloatWord(double value) {
  return std::isnan(value) ? Encode(value, kF32)
                           : std::bit_cast<uint32_t>(static_cast<float>(value));
}

template <typename T, typename F>
void UnpackAs(const void* from, size_t bytes, double* to, F value_of) {
  for (size_t i = 0; i < bytes / sizeof(T); ++i) {
    T element;
    std::memcpy(&element, static_cast<const char*>(from) + i * sizeof(T),
                sizeof(T));
    to[i] = value_of(element);
  }
}

// Takes a number, and the letter after it if one is due.
int TakeSize(std::string_view& text, std::string_view next) {
  int size = 0;
  const char* end =
      std::from_chars(text.data(), text.data() + text.size(), size).ptr;
  text.remove_prefix(end - text.data());
  if (!text.starts_with(next) || size < 0 || size > 256) {
    return 0;
  }
  text.remove_prefix(next.size());
  return size;
}

}  // namespace

void Unpack(const void* from, int bytes, Type type, double* to) {
  const auto same = [](auto value) { return value; };
  if (type == kF16) {
    UnpackAs<uint16_t>(from, bytes, to,
                       [](uint16_t bits) { return ValueOf(bits, kF16); });
  } else if (type == kBF16) {
    UnpackAs<uint16_t>(from, bytes, to,
                       [](uint16_t bits) { return ValueOf(bits, kBF16); });
  } else if (type == kTF32) {
    UnpackAs<uint32_t>(from, bytes, to,
                       [](uint32_t bits) { return ValueOf(bits, kTF32); });
  } else if (type == kF32) {
    UnpackAs<float>(from, bytes, to, same);
  } else if (type == kS32) {
    UnpackAs<int32_t>(from, bytes, to, same);
  } else if (type.is_signed()) {
    UnpackAs<int8_t>(from, bytes, to, same);
  } else {
    UnpackAs<uint8_t>(from, bytes, to, same);
  }
}

Product Product::Take(Decoder& d) {
  Product product;
  std::string_view shape = d.TakeNumbered("m");
  product.m = TakeSize(shape, "n");
  product.n = TakeSize(shape, "k");
  product.k = TakeSize(shape, "");
  d.Check(shape.empty());
  const Type sum = product.d_type = d.TakeType();
  const Type a = product.a_type = d.TakeType();
  const Type b = product.b_type = d.TakeType();
  const auto is_byte = [](Type type) {
    return type == Type{Type::kSigned, 8} || type == Type{Type::kUnsigned, 8};
  };
  if (is_byte(a)) {
    d.Check(is_byte(b) && sum == kS32);
    product.saturates = d.Take("satfinite");
  } else if (a == kF64 || (a == kF16 && sum == kF16)) {
    d.Check(b == a && sum == a);
  } else {
    d.Check((a == kF16 || a == kBF16 || a == kTF32) && b == a && sum == kF32);
  }
  return product;
}

Type Product::RegisterFor(Type element) {
  return element == kF32 || element == kF64 ? element : kB32;
}

int Product::Registers(Type element, int rows, int columns) {
  return rows * columns / kLanes / static_cast<int>(PerRegister(element));
}

void Product::ReadA(const Warp& warp, std::span<const Operand> from,
                    double* to) const {
  const size_t strips = m / kRows;
  const size_t width = kQuad * PerRegister(a_type);
  for (size_t i = 0; i < from.size(); ++i) {
    const Elements elements = ElementsOf(warp, from[i], a_type);
    double* corner = to + i % strips * kRows * k + i / strips * width;
    for (size_t row = 0; row < kRows; ++row) {
      std::copy_n(&elements[row * width], width, corner + row * k);
    }
  }
}

// As A, transposed.
void Product::ReadB(const Warp& warp, std::span<const Operand> from,
                    double* to) const {
  const size_t height = kQuad * PerRegister(b_type);
  for (size_t i = 0; i < from.size(); ++i) {
    const Elements elements = ElementsOf(warp, from[i], b_type);
    for (size_t row = 0; row < height; ++row) {
      for (size_t column = 0; column < kRows; ++column) {
        to[(i * height + row) * n + column] = elements[column * height + row];
      }
    }
  }
}

void Product::ReadD(const Warp& warp, std::span<const Operand> from,
                    double* to) const {
  const size_t packed = PerRegister(d_type);
  for (size_t i = 0; i < from.size(); ++i) {
    const Elements elements = ElementsOf(warp, from[i], d_type);
    for (size_t part = 0; part < packed; ++part) {
      double* first = to + PlaceInD(*this, i * packed + part);
      for (size_t lane = 0; lane < kLanes; ++lane) {
        first[LaneInD(*this, lane)] = elements[lane * packed + part];
      }
    }
  }
}

void Product::WriteD(Warp& warp, const double* from,
                     std::span<const Operand> to) const {
  for (size_t i = 0; i < to.size(); ++i) {
    const double* first = from + PlaceInD(*this, i * PerRegister(d_type));
    const auto write = [&](auto encode) {
      Lanes<decltype(encode(first))> values;
      for (size_t lane = 0; lane < kLanes; ++lane) {
        values[lane] = encode(first + LaneInD(*this, lane));
      }
      warp.Set(to[i], values);
    };
    if (d_type == kF32) {
      write([](const double* at) { return FloatWord(*at); });
    } else if (d_type == kS32) {
      write([&](const double* at) { return IntegerWord(*at, saturates); });
    } else if (d_type == kF64) {
      write([](const double* at) { return *at; });
    } else {
      write([](const double* at) {
        return static_cast<uint32_t>(Encode(at[0], kF16) | Encode(at[1], kF16)
                                                               << 16);
      });
    }
  }
}

void Product::Accumulate(const double* a, const double* b, double* d) const {
  const auto run = [&, width = static_cast<size_t>(n),
                    depth = static_cast<size_t>(k)](auto multiply_add) {
    for (size_t row = 0; row < static_cast<size_t>(m); ++row) {
      for (size_t column = 0; column < width; column += 8) {
        std::array<double, 8> sums;
        std::memcpy(&sums, d + row * width + column, sizeof(sums));
        for (size_t i = 0; i < depth; ++i) {
#pragma GCC unroll 8
          for (size_t j = 0; j < 8; ++j) {
            sums[j] = multiply_add(a[row * depth + i],
                                   b[i * width + column + j], sums[j]);
          }
        }
        std::memcpy(d + row * width + column, &sums, sizeof(sums));
      }
    }
  };
  if (d_type == kF64) {
    run([](double x, double y, double sum) { return std::fma(x, y, sum); });
  } else {
    run([](double x, double y, double sum) { return x * y + sum; });
  }
}

}  // namespace heddle::cuda::sim

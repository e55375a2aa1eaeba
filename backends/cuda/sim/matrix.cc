// mma, ldmatrix and stmatrix.

#include "heddle/backends/cuda/sim/matrix.h"

#include <array>
#include <bit>
#include <cstring>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/backends/cuda/sim/block.h"
#include "heddle/backends/cuda/sim/matrix_product.h"
#include "heddle/backends/cuda/sim/windows.h"

namespace heddle::cuda::sim {
namespace {

bool IsMmaShape(const Product& p) {
  if (p.n != 8 || (p.m != 8 && p.m != 16)) {
    return false;
  }
  if (p.a_type == kF64) {
    return p.k == 4 || (p.m == 16 && (p.k == 8 || p.k == 16));
  }
  const int row_bytes = p.k * p.a_type.bytes();
  return p.m == 16 ? row_bytes == 16 || row_bytes == 32
                   : p.a_type.is_integer() && row_bytes == 16;
}

void DecodeMma(Decoder& d) {
  d.Require("row");
  d.Require("col");
  const Product p = Product::Take(d);
  d.Check(IsMmaShape(p) && d.TakeType() == p.d_type);
  d.Needs(p.a_type == kF64 && p.m == 16 ? 90 : 80);
  const auto inputs = [&](Type type, int rows, int columns) {
    return d.Inputs(Product::RegisterFor(type),
                    Product::Registers(type, rows, columns));
  };
  const std::vector<Operand> results = d.Outputs(
      Product::RegisterFor(p.d_type), Product::Registers(p.d_type, p.m, p.n));
  const std::vector<Operand> a = inputs(p.a_type, p.m, p.k);
  const std::vector<Operand> b = inputs(p.b_type, p.k, p.n);
  const std::vector<Operand> c = inputs(p.d_type, p.m, p.n);
  d.Emit([=](Warp& w) {
    if (!w.Align()) {
      return;
    }
    std::array<double, size_t{16} * 32> left;
    std::array<double, size_t{32} * 8> right;
    std::array<double, size_t{16} * 8> sums;
    p.ReadA(w, a, left.data());
    p.ReadB(w, b, right.data());
    p.ReadD(w, c, sums.data());
    p.Accumulate(left.data(), right.data(), sums.data());
    p.WriteD(w, sums.data(), results);
  });
}

// An 8 by 8 matrix of 16-bit elements, as one register holds it.
struct Square {
  using Row = std::array<uint16_t, 8>;

  void Transpose() {
    for (size_t i = 0; i < rows.size(); ++i) {
      for (size_t j = 0; j < i; ++j) {
        std::swap(rows[i][j], rows[j][i]);
      }
    }
  }

  std::array<Row, 8> rows;
};

// Lane 8i + j gives the address of row j of matrix i.
void DecodeMatrixMove(Decoder& d, bool is_store) {
  d.Needs(is_store ? 90 : 75);
  d.Require("m8n8");
  d.Require("b16");
  const int count = 1 << d.TakeOne({"x1", "x2", "x4"});
  const bool transposes = d.Take("trans");
  std::vector<Operand> registers;
  if (!is_store) {
    registers = d.Outputs(kB32, count);
  }
  const Address address = TakeSharedAddress(d);
  if (is_store) {
    registers = d.Inputs(kB32, count);
  }
  const Request request = {.space = address.space,
                           .use = is_store ? Use::kWrite : Use::kRead,
                           .size = sizeof(Square::Row),
                           .lanes = kAllLanes >> (kLanes - 8 * count)};
  d.Emit([=](Warp& w) {
    Lanes<std::byte*> rows;
    if (!w.Align() || !ReachShared(w, request, AddressesOf(w, address), rows)) {
      return;
    }
    size_t lane = 0;
    for (const Operand operand : registers) {
      Square square;
      if (is_store) {
        square = std::bit_cast<Square>(w.Get<uint32_t>(operand));
      } else {
        for (Square::Row& row : square.rows) {
          std::memcpy(&row, rows[lane++], sizeof(row));
        }
      }
      if (transposes) {
        square.Transpose();
      }
      if (is_store) {
        for (const Square::Row& row : square.rows) {
          std::memcpy(rows[lane++], &row, sizeof(row));
        }
      } else {
        w.Set(operand, std::bit_cast<Lanes<uint32_t>>(square));
      }
    }
  });
}

}  // namespace

std::optional<uint64_t> Uniform(Warp& warp, const Lanes<uint64_t>& values,
                                std::string_view what) {
  const uint32_t others = ~Peers(values, kAllLanes, 0);
  if (others != 0) {
    warp.Fail(First(others),
              absl::StrCat("divergence: all threads of the warp must give the "
                           "same ",
                           what));
    return std::nullopt;
  }
  return values[0];
}

Address TakeSharedAddress(Decoder& d) {
  const Space space = d.TakeSpace();
  d.Check(space == Space::kShared || space == Space::kGeneric);
  return d.TakeAddress(space);
}

bool ReachShared(Warp& warp, const Request& request,
                 const Lanes<uint64_t>& addresses, Lanes<std::byte*>& bytes) {
  for (const int lane :
       Each(request.space == Space::kGeneric ? request.lanes : 0)) {
    if (SpaceAt(addresses[lane]) != Space::kShared) {
      warp.Fail(
          lane,
          absl::StrCat("bad address: ",
                       Describe(request.use, request.space, addresses[lane]),
                       ", which is not in shared memory"),
          Fault::kAddress);
      return false;
    }
  }
  return warp.block().memories.Reach(warp, request, addresses, bytes);
}

bool DecodeMatrix(Decoder& d) {
  const std::string_view name = d.mnemonic();
  if (name != "mma" && name != "ldmatrix" && name != "stmatrix") {
    return false;
  }
  d.Require("sync");
  d.Require("aligned");
  if (name == "mma") {
    DecodeMma(d);
  } else {
    DecodeMatrixMove(d, /*is_store=*/name == "stmatrix");
  }
  return true;
}

}  // namespace heddle::cuda::sim

#include "heddle/ir/layout/layout.h"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace heddle::layout {
namespace {

using ::testing::HasSubstr;
using Row = std::vector<std::string>;

std::vector<Row> Rows(const std::string& name) {
  std::ifstream file("ir/layout/testdata/" + name);
  std::vector<Row> rows;
  for (std::string line; std::getline(file, line);) {
    if (!line.empty() && line[0] != '#') {
      rows.push_back(absl::StrSplit(line, '\t'));
    }
  }
  EXPECT_GT(rows.size(), 50) << name;
  return rows;
}

// What the tables have: the answer, or `!` and the reason.
std::string Outcome(std::string_view expression) {
  const absl::StatusOr<Value> value = Evaluate(expression);
  return value.ok() ? ToString(*value)
                    : absl::StrCat("!", value.status().message());
}

template <typename T>
T Get(const std::string& expression) {
  return std::get<T>(Evaluate(expression).value());
}

Layout Parsed(const std::string& text) { return ParseLayout(text).value(); }

TEST(ExpressionTest, SpellsEachAnswerAsCuteDoes) {
  for (const char* name : {"cute_answers.tsv", "cute_atoms.tsv"}) {
    for (const Row& row : Rows(name)) {
      if (row[1] == "refused") {
        EXPECT_FALSE(Evaluate(row[0]).ok()) << row[0];
      } else {
        EXPECT_EQ(Outcome(row[0]), row[1]) << row[0];
      }
    }
  }
}

TEST(ExpressionTest, AnswersOrRefuses) {
  for (const Row& row : Rows("expressions.tsv")) {
    const std::string outcome = Outcome(row[0]);
    if (row[1][0] == '!') {
      EXPECT_EQ(outcome[0], '!') << row[0];
      EXPECT_THAT(outcome, HasSubstr(row[1].substr(1))) << row[0];
    } else {
      EXPECT_EQ(outcome, row[1]) << row[0];
    }
  }
}

TEST(ExpressionTest, ReadsBackWhatItPrints) {
  for (const char* text :
       {"make_tmem_copy(tmem_store.32dp32b4x, (128,160):(65536,1))",
        "make_tiled_mma(wgmma.m64n96k16.bf16.f32, 2)", "ldmatrix.x2.trans"}) {
    const std::string printed = Outcome(text);
    EXPECT_EQ(Outcome(printed), printed);
  }
}

TEST(ExpressionTest, HasLimits) {
  EXPECT_THAT(Outcome(std::string(5000, '(')), HasSubstr("nested more than"));
  EXPECT_THAT(Outcome(std::string(50000, '1')), HasSubstr("longer than"));
  EXPECT_THAT(Outcome({"4:1\0", 4}), HasSubstr("the byte 0x00"));
  EXPECT_THAT(Outcome("\xE2\x88"), HasSubstr("the byte 0xE2"));
  EXPECT_FALSE(ParseLayout(std::string(5000, '(')).ok());
  std::string wide = "(1";
  for (int i = 0; i < 512; ++i) {
    wide += ",1";
  }
  EXPECT_THAT(Outcome("blocked_product(" + wide + "), 1)"),
              HasSubstr("more than 1024 leaves"));
}

TEST(SwizzleTest, IsItsOwnInverseWithinBlocksAndRuns) {
  for (int bits = 0; bits <= 3; ++bits) {
    for (const int shift : {-4, -bits, bits, 4}) {
      const Swizzle swizzle = Swizzle::Make(bits, 2, shift).value();
      for (int64_t offset = 0; offset < 1024; ++offset) {
        const int64_t moved = swizzle(offset);
        ASSERT_EQ(swizzle(moved), offset);
        ASSERT_EQ(moved, swizzle(offset / 4 * 4) + offset % 4);
        ASSERT_LT(moved, swizzle.Room(offset + 1).value());
      }
    }
  }
}

TEST(TensorMemoryTest, CoversEachElementOnceAtEveryWidth) {
  for (int64_t n = 1; n <= 512; ++n) {
    const Layout data = Parsed(absl::StrCat("(128,", n, "):(65536,1)"));
    const TiledCopy copy =
        TiledCopy::ForTensorMemory(*FindCopyAtom("tmem_load.32dp32b1x"), data)
            .value();
    // Thread t has lane t in its registers, and its warp names 32 lanes.
    const Layout registers = copy.Partition(Side::kDestination, data).value();
    const Layout memory = copy.Partition(Side::kSource, data).value();
    ASSERT_EQ(Coalesce(registers), Coalesce(data)) << n;
    ASSERT_EQ(ToString(memory),
              absl::StrCat("((32,4),(32,1),1,", n,
                           "):((0,2097152),(65536,0),0,", n > 1 ? 1 : 0, ")"));
    std::vector<char> visits(128 * n);
    for (int64_t i = 0; i < registers.size(); ++i) {
      const int64_t address = registers(i);
      ASSERT_EQ(visits.at(address / 65536 * n + address % 65536)++, 0) << n;
    }
    ASSERT_EQ(registers.size(), 128 * n);
  }
}

// Runs the instructions as the atom describes them, on two layouts of a shape.
void ExpectCopies(const TiledCopy& copy, const Layout& from, const Layout& to) {
  const CopyAtom& atom = copy.atom();
  const Layout source = copy.Partition(Side::kSource, from).value();
  const Layout destination = copy.Partition(Side::kDestination, to).value();
  // By group of threads, instruction, and element of the atom's tile.
  std::map<std::tuple<int64_t, int64_t, int64_t>, int64_t> in_flight;
  std::map<int64_t, int64_t> written;
  for (const Side side : {Side::kSource, Side::kDestination}) {
    const Layout& own = atom.end(side).layout;
    const int64_t length = own.size() / atom.threads();
    const Layout& parts = side == Side::kSource ? source : destination;
    for (int64_t i = 0, threads = copy.threads(), group = atom.threads();
         i < parts.size(); ++i) {
      const int64_t thread = i % threads;
      const int64_t value = i / threads;
      const std::tuple key(thread / group, value / length,
                           own(thread % group + group * (value % length)));
      if (side == Side::kSource) {
        ASSERT_EQ(in_flight.emplace(key, parts(i)).first->second, parts(i));
      } else {
        written[parts(i)] = in_flight.at(key);
      }
    }
  }
  ASSERT_EQ(written.size(), to.size());
  for (int64_t i = 0; i < to.size(); ++i) {
    ASSERT_EQ(written.at(to(i)), from(i));
  }
}

TEST(TiledCopyTest, TakesEachElementToItsCoordinate) {
  const std::string mma = "make_tiled_mma(mma.m16n8k16.f16.f32,(2,2),<32,32>)";
  for (const std::string& text : std::vector<std::string>{
           "make_tiled_copy(cp_async.b128, (32,2):(2,1), (2,4):(4,1))",
           "make_tiled_copy_A(ldmatrix.x4, " + mma + ")",
           "make_tiled_copy_B(ldmatrix.x4.trans, " + mma + ")",
           "make_tiled_copy_B(ldmatrix.x1, " + mma + ")",
           "make_tiled_copy_C(stmatrix.x2, " + mma + ")",
           "make_cotiled_copy(copy.b64, (16,2):(2,1), (128,32):(32,1))",
           "make_tmem_copy(tmem_load.32dp32b2x, (128,32):(65536,1))",
           "make_tmem_copy(tmem_store.32dp32b2x, (128,32):(65536,1))"}) {
    SCOPED_TRACE(text);
    ExpectCopies(Get<TiledCopy>(text), Parsed("(128,32):(40,1)"),
                 Parsed("(128,(8,4)):(8,(1,1024))"));
  }
}

TEST(TiledMmaTest, MakesEachProductOnce) {
  constexpr int64_t kM = 64;
  constexpr int64_t kN = 32;
  constexpr int64_t kK = 32;
  for (const char* text :
       {"make_tiled_mma(mma.m16n8k16.f16.f32, (2,2):(2,1))",
        "make_tiled_mma(mma.m16n8k8.tf32.f32, (1,2,2), <_,(2,4,4):(1,8,2)>)",
        "make_tiled_mma(mma.m16n8k32.s8.s32, 4)",
        "make_tiled_mma(wgmma.m64n16k16.f16.f32, (1,2))"}) {
    SCOPED_TRACE(text);
    const auto mma = Get<TiledMma>(text);
    const MmaAtom& atom = mma.atom();
    auto partition = [&](Operand operand, int64_t rows, int64_t columns) {
      return mma
          .Partition(operand, *Layout::Compact(Tuple::Of({{rows, columns}})))
          .value();
    };
    const Layout a = partition(Operand::kA, kM, kK);
    const Layout b = partition(Operand::kB, kN, kK);
    const Layout c = partition(Operand::kC, kM, kN);
    // The elements of one instruction's operand, by their index in the atom.
    auto gather = [&](Operand operand, const Layout& parts, int64_t group,
                      int64_t row, int64_t column) {
      const Layout& own = atom.fragment(operand).layout;
      const int64_t threads = atom.threads();
      const int64_t stride = mma.threads();
      const int64_t first =
          group * threads +
          stride * parts.mode(1).size() * (row + parts.mode(2).size() * column);
      std::vector<int64_t> elements(own.cosize());
      for (int64_t i = 0; i < own.size(); ++i) {
        elements[own(i)] = parts(first + i % threads + i / threads * stride);
      }
      return elements;
    };
    const auto [m, n, k] = atom.shape;
    const Layout steps =
        *Layout::Compact(Tuple::Of({{mma.groups().size(), c.mode(2).size(),
                                     c.mode(3).size(), a.mode(3).size()}}));
    std::vector<int> products(kM * kN * kK);
    for (int64_t step = 0; step < steps.size(); ++step) {
      const Tuple at = *CoordinateOf(steps, step);
      auto of = [&](int i) { return at.leaves()[i].value; };
      const auto in_a = gather(Operand::kA, a, of(0), of(1), of(3));
      const auto in_b = gather(Operand::kB, b, of(0), of(2), of(3));
      const auto in_c = gather(Operand::kC, c, of(0), of(1), of(2));
      for (int64_t i = 0; i < m * n * k; ++i) {
        const int64_t left = in_a[i % m + i / (m * n) * m];
        const int64_t right = in_b[i / m];
        const int64_t sum = in_c[i % (m * n)];
        ASSERT_TRUE(left / kM == right / kN &&
                    sum == left % kM + right % kN * kM);
        ++products[sum + left / kM * kM * kN];
      }
    }
    EXPECT_EQ(std::ranges::count(products, 1), products.size());
  }
}

TEST(AtomsTest, CoverTheirTiles) {
  std::set<std::string> names;
  for (const MmaAtom& atom : MmaAtoms()) {
    EXPECT_TRUE(names.insert(atom.name).second) << atom.name;
    for (const Operand operand : {Operand::kA, Operand::kB, Operand::kC}) {
      const Layout held = Filter(atom.fragment(operand).layout);
      const auto [row, column] = AxesOf(operand);
      EXPECT_TRUE(IsPermutation(held)) << atom.name;
      EXPECT_EQ(held.size(), atom.shape[row] * atom.shape[column]) << atom.name;
    }
  }
  for (const CopyAtom& atom : CopyAtoms()) {
    EXPECT_TRUE(names.insert(atom.name).second) << atom.name;
    const Layout read = Filter(atom.source.layout);
    const Layout written = Filter(atom.destination.layout);
    EXPECT_TRUE(IsPermutation(read) && IsPermutation(written)) << atom.name;
    EXPECT_EQ(read.size(), written.size()) << atom.name;
  }
}

}  // namespace
}  // namespace heddle::layout

// Runs kernels whose layouts are NVIDIA's and not ours, so that a layout that
// the simulator and the CUDA writer both got wrong would show.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <random>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/backends/cuda/nvrtc.h"
#include "heddle/backends/cuda/sim/machine.h"

namespace heddle::cuda::sim {
namespace {

// Whole numbers that a type holds, and whose sums its accumulators hold.
struct Range {
  int least = -4;
  int most = 4;
};
constexpr Range kS8 = {-128, 127};
constexpr Range kU8 = {0, 255};

struct Case {
  std::string function;  // Of atoms.cu or tiled.cu.
  std::string opcode;    // Must be part of one that runs.
  uint32_t threads = 32;
  // A block's part of C. A copy has one block.
  uint32_t rows = 0;
  uint32_t columns = 0;
  Range a;
  Range b;
  float sign = 1;
  bool is_copy = false;
};

// As in atoms.cu.
struct Problem {
  uint64_t a;
  uint64_t b;
  uint64_t c;
  uint32_t n;
  uint32_t k;
};

std::string ReadSource(const std::string& name) {
  std::ostringstream text;
  text << std::ifstream("backends/cuda/sim/cute/" + name).rdbuf();
  return text.str();
}

// NOLINTNEXTLINE(bugprone-random-generator-seed): runs must repeat.
class CuteTest : public testing::Test {
 protected:
  // Compiles them together, since CuTe's headers take seconds.
  void Check(const std::string& architecture, const std::vector<Case>& cases) {
    std::string source = ReadSource("atoms.cu") + ReadSource("tiled.cu");
    for (size_t i = 0; i < cases.size(); ++i) {
      absl::StrAppend(&source, "extern \"C\" __global__ void k", i,
                      "(Problem p) { ", cases[i].function, "(p); }\n");
    }
    const std::string cuda = HEDDLE_CUDA_INCLUDE;
    const absl::StatusOr<Compiled> compiled =
        CompileSource(source, {.architecture = architecture,
                               .more = {"--device-as-default-execution-space",
                                        "-I" HEDDLE_CUTLASS_INCLUDE,
                                        "-I" + cuda, "-I" + cuda + "/cccl"}});
    ASSERT_TRUE(compiled.ok()) << compiled.status();
    const absl::StatusOr<Module> module = machine_.Load(compiled->ptx);
    ASSERT_TRUE(module.ok()) << module.status();
    for (size_t i = 0; i < cases.size(); ++i) {
      SCOPED_TRACE(cases[i].function);
      Check(*module->Find(absl::StrCat("k", i)), cases[i]);
    }
  }

 private:
  void Check(const Kernel& kernel, const Case& test) {
    const uint32_t blocks = test.is_copy ? 1 : 2;
    const size_t m = size_t{blocks} * test.rows;
    const size_t n = size_t{blocks} * test.columns;
    const size_t k = test.is_copy ? n : 256;
    const std::vector<float> a = Random(m * k, test.a);
    const std::vector<float> b = Random(n * k, test.b);
    std::vector<float> c = Random(m * n, {});
    std::vector<float> expected = test.is_copy ? a : c;
    for (size_t i = 0; i < (test.is_copy ? 0 : m * n); ++i) {
      for (size_t j = 0; j < k; ++j) {
        expected[i] += test.sign * a[i / n * k + j] * b[i % n * k + j];
      }
    }
    const Problem problem = {Upload(a), Upload(b), Upload(c),
                             static_cast<uint32_t>(n),
                             static_cast<uint32_t>(k)};
    const absl::StatusOr<Profile> profile = machine_.Run(
        kernel, {.grid = {blocks, blocks, 1},
                 .block = {test.threads, 1, 1},
                 .dynamic_shared_bytes = size_t{96} << 10,
                 .parameters = std::as_bytes(std::span(&problem, 1))});
    ASSERT_TRUE(profile.ok()) << profile.status();
    ASSERT_TRUE(machine_.Read(c.data(), problem.c, c.size() * 4).ok());
    EXPECT_EQ(c, expected);
    EXPECT_THAT(profile->lines,
                testing::Contains(testing::Field(
                    &Profile::Line::opcode, testing::HasSubstr(test.opcode))));
    // CuTe's swizzles exist to make this so.
    for (const Profile::Line& line : profile->lines) {
      if (absl::StartsWith(line.opcode, "ldmatrix")) {
        EXPECT_EQ(line.counters.bank_conflicts, 0) << line.opcode;
      }
    }
  }

  std::vector<float> Random(size_t count, Range range) {
    std::uniform_int_distribution<int> pick(range.least, range.most);
    std::vector<float> values(count);
    std::ranges::generate(values,
                          [&] { return static_cast<float>(pick(random_)); });
    return values;
  }

  uint64_t Upload(const std::vector<float>& values) {
    const uint64_t address = machine_.Allocate(values.size() * 4).value();
    EXPECT_TRUE(machine_.Write(address, values.data(), values.size() * 4).ok());
    return address;
  }

  Machine machine_;
  std::mt19937 random_;
};

Case Mma(const std::string& atom, uint32_t rows, Range a = {}, Range b = {}) {
  return {"Mma<" + atom + ">", "mma.sync", 32, rows, 8, a, b};
}

Case Copy(const std::string& function, const std::string& opcode,
          uint32_t threads, uint32_t rows, uint32_t columns) {
  return {.function = function,
          .opcode = opcode,
          .threads = threads,
          .rows = rows,
          .columns = columns,
          .a = {0, 65535},
          .is_copy = true};
}

// Of one, two and four matrices, plain and transposed.
void AddMoves(const std::string& family, const std::string& name,
              const std::string& opcode, std::vector<Case>& cases) {
  for (const uint32_t count : {1, 2, 4}) {
    for (const std::string& atom :
         {absl::StrCat("_U32x", count, "_", name, "_N"),
          absl::StrCat("_U16x", 2 * count, "_", name, "_T")}) {
      cases.push_back(Copy(absl::StrCat("MoveMatrices<", family, atom, ">"),
                           opcode, 32, 8 * count, 8));
    }
  }
}

// `atom` follows the shape's N, and a layout is as "MN_SW64".
Case Wgmma(uint32_t n, const std::string& atom, const std::string& layout_a,
           const std::string& layout_b, Range a = {}, Range b = {}) {
  return {absl::StrCat("Wgmma<SM90_64x", n, atom, ", GMMA::Layout_", layout_a,
                       "_Atom, GMMA::Layout_", layout_b, "_Atom>"),
          "wgmma.mma_async",
          128,
          64,
          n,
          a,
          b};
}

TEST_F(CuteTest, MmaAndLdmatrixAtoms) {
  std::vector<Case> cases = {
      Mma("SM80_16x8x8_F16F16F16F16_TN", 16),
      Mma("SM80_16x8x16_F16F16F16F16_TN", 16),
      Mma("SM80_16x8x8_F32F16F16F32_TN", 16, kS8, kS8),
      Mma("SM80_16x8x16_F32F16F16F32_TN", 16, kS8, kS8),
      Mma("SM80_16x8x8_F32BF16BF16F32_TN", 16, kS8, kS8),
      Mma("SM80_16x8x16_F32BF16BF16F32_TN", 16, kS8, kS8),
      Mma("SM80_16x8x4_F32TF32TF32F32_TN", 16, kS8, kS8),
      Mma("SM80_16x8x8_F32TF32TF32F32_TN", 16, kS8, kS8),
      Mma("SM80_8x8x4_F64F64F64F64_TN", 8, kS8, kS8),
      Mma("SM80_8x8x16_S32S8S8S32_TN", 8, kS8, kS8),
      Mma("SM80_16x8x16_S32S8U8S32_TN", 16, kS8, kU8),
      Mma("SM80_16x8x32_S32S8S8S32_TN", 16, kS8, kS8),
      Mma("SM80_16x8x32_S32U8S8S32_TN_SATURATE", 16, kU8, kS8),
      Mma("SM80_16x8x32_S32U8U8S32_TN", 16, kU8, kU8)};
  AddMoves("SM75", "LDSM", "ldmatrix", cases);
  Check("sm_80", cases);
}

TEST_F(CuteTest, WgmmaAndStmatrixAtoms) {
  const auto majors = [](const std::string& a, const std::string& b,
                         const std::string& more = "") {
    return absl::StrCat("<GMMA::Major::", a, ", GMMA::Major::", b, more, ">");
  };
  const std::string kk = majors("K", "K");
  std::vector<Case> cases = {
      Wgmma(8, "x16_F16F16F16_SS" + kk, "K_SW128", "K_SW128"),
      Wgmma(64, "x16_F16F16F16_RS" + majors("K", "MN"), "K_SW128", "MN_SW64"),
      Wgmma(256, "x16_F32BF16BF16_SS" + majors("MN", "MN"), "MN_SW128",
            "MN_SW128", kS8, kS8),
      Wgmma(96, "x16_F32BF16BF16_RS" + kk, "K_SW128", "K_SW64", kS8, kS8),
      Wgmma(32, "x8_F32TF32TF32_SS_TN<>", "K_SW128", "K_INTER", kS8, kS8),
      Wgmma(32, "x8_F32TF32TF32_RS_TN<>", "K_SW128", "K_SW32", kS8, kS8),
      Wgmma(32, "x32_S32S8U8_SS_TN", "K_SW64", "K_SW128", kS8, kU8),
      Wgmma(32, "x32_S32S8S8_RS_TN", "K_SW128", "K_INTER", kS8, kS8),
      Wgmma(8, "x16_F32F16F16_SS" + majors("K", "K", ", GMMA::ScaleIn::Neg"),
            "K_SW128", "K_SW128")};
  cases.back().sign = -1;
  for (const char* swizzle : {"INTER", "SW32", "SW64", "SW128"}) {
    const std::string k = absl::StrCat("K_", swizzle);
    const std::string mn = absl::StrCat("MN_", swizzle);
    cases.push_back(Wgmma(64, "x16_F32F16F16_SS" + majors("K", "MN"), k, mn));
    cases.push_back(Wgmma(64, "x16_F32F16F16_SS" + majors("MN", "K"), mn, k));
  }
  for (const int k : {4, 8, 16}) {
    cases.push_back(
        Mma(absl::StrCat("SM90_16x8x", k, "_F64F64F64F64_TN"), 16, kS8, kS8));
  }
  AddMoves("SM90", "STSM", "stmatrix", cases);
  Check("sm_90a", cases);
}

TEST_F(CuteTest, TensorMemory) {
  const auto atoms = [](int stored, int loaded) {
    return absl::StrCat("<SM100_TMEM_STORE_32dp32b", stored,
                        "x, SM100_TMEM_LOAD_32dp32b", loaded, "x>");
  };
  std::vector<Case> cases = {
      Copy("TiledTmem" + atoms(8, 32), "tcgen05.ld", 256, 128, 64)};
  for (int count = 1; count <= 128; count *= 2) {
    cases.push_back(
        Copy("Tmem" + atoms(count, 128 / count), "tcgen05.ld", 128, 128, 128));
  }
  Check("sm_100a", cases);
}

TEST_F(CuteTest, TiledMmaFedByLdmatrix) {
  Check("sm_80", {{"TiledMma<SM80_16x8x16_F32BF16BF16F32_TN>", "trans", 128, 32,
                   32, kS8, kS8}});
}

TEST_F(CuteTest, TiledWgmmaOfTwoWarpgroupsAndTwoStages) {
  Check("sm_90a", {{"TiledWgmma<SM90_64x64x16_F32BF16BF16_SS<GMMA::Major::K, "
                    "GMMA::Major::MN>, GMMA::Layout_K_SW128_Atom, "
                    "GMMA::Layout_MN_SW128_Atom, 2>",
                    "wgmma.mma_async", 256, 128, 64, kS8, kS8}});
}

}  // namespace
}  // namespace heddle::cuda::sim

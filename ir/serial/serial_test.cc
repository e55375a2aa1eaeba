// Hand-made IR: edge values, what counts for equality, and what is refused.

#include "heddle/ir/serial/serial.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_replace.h"
#include "heddle/envelope/envelope.h"
#include "heddle/frontend/parse.h"
#include "heddle/ir/equality.h"
#include "heddle/ir/kernel_verifier.h"
#include "heddle/ir/limits.h"
#include "heddle/ir/node_check.h"
#include "heddle/ir/schedule_verifier.h"
#include "heddle/ir/verifier.h"

namespace heddle {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr char kSource[] = R"(
kernel k(a: f32[N], s: f32) -> (b: f32[N]) {
  temp t: f32[N]
  let c = s * 2.0
  t[i] = a[i]
  func f[x] = sum(r in 0..3: t[x] * c)
  func h[y, z] = 0.0
  for j in 0..2 { bump: h[y, j] += h[y, 0] }
  b[i] = f[i] + h[i, 0]
  last: b[i] += 1.0
}
schedule fast for k { last.split(i, io, ii, 4).split_at(io, N / 2) }
)";

Module Parsed(const std::string& from = "", const std::string& to = "") {
  return Parse({"k.hd", absl::StrReplaceAll(kSource, {{from, to}})}).value();
}

std::string Bytes(const auto& ir) { return Serialize(ir).value(); }

std::string Refusal(std::string_view bytes) {
  const absl::Status status = Deserialize(bytes, "f.pb").status();
  EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
  return std::string(status.message());
}

Function Copy(const Function& function) {
  const Function copy = DeserializeFunction(Bytes(function)).value();
  EXPECT_EQ(FirstDifference(function, copy), "");
  EXPECT_EQ(StructuralHash(function), StructuralHash(copy));
  EXPECT_EQ(Bytes(function), Bytes(copy));
  return copy;
}

class FunctionTest : public ::testing::Test {
 protected:
  void Bind(Expr value) {
    f.body.push_back(Let{c.NewVar("v", value.type()), value});
  }

  Function f = {std::make_shared<Context>(), "f"};
  Context& c = *f.context;
  Expr n = f.parameters.emplace_back(c.NewVar("n", kIndexType));
};

TEST_F(FunctionTest, KeepsEveryBitOfConstants) {
  const uint64_t floats[] = {0x7FF8000000000000,
                             0xFFF8000000000123,
                             0x7FF0000000000001,
                             0xFFF0000000000000,
                             0x8000000000000000,
                             0,
                             1,
                             0x3FB999999999999A};
  for (const Scalar type :
       {Scalar::kF16, Scalar::kBf16, Scalar::kF32, Scalar::kF64}) {
    for (const uint64_t bits : floats) {
      Bind(c.Float(type, std::bit_cast<double>(bits)));
    }
  }
  for (const Scalar type :
       {Scalar::kBool, Scalar::kI8, Scalar::kU32, Scalar::kI64, Scalar::kU64}) {
    for (const int64_t value :
         {INT64_MIN, int64_t{-1}, int64_t{0}, INT64_MAX}) {
      Bind(c.Int(type, value));
    }
  }
  const Function copy = Copy(f);
  for (size_t i = 0; i < f.body.size(); ++i) {
    EXPECT_EQ(std::get<Let>(copy.body[i]).value.attribute(),
              std::get<Let>(f.body[i]).value.attribute());
  }
}

TEST_F(FunctionTest, KeepsIdentitiesRangesAndAnyBytes) {
  const std::string name("\xFF\0 \n", 4);
  const Int128 top = std::numeric_limits<uint64_t>::max();
  const Expr first = c.NewVar(name, Scalar::kU64, {top - 5, top - 1});
  const Expr second = c.NewVar(name, Scalar::kU64, first.range());
  const Expr value = c.Int(Scalar::kU64, -2);
  f.name = name;
  f.body = {Let{first, value}, Let{second, value},
            Assert{Lt(second, first), name, {}, Location::At(name, 7, 9)}};
  const Function copy = Copy(f);
  const auto& check = std::get<Assert>(copy.body[2]);
  const Expr var = check.condition.operand(0);
  EXPECT_EQ(var, std::get<Let>(copy.body[1]).var);
  EXPECT_EQ(var.name(), name);
  EXPECT_TRUE(var.range().min == top - 5 && var.range().max == top - 1);
  EXPECT_EQ(check.location.ToString(), name + ":7:9");

  std::get<Assert>(f.body[2]).condition = Lt(first, second);
  EXPECT_THAT(FirstDifference(f, copy), StartsWith("body[2].condition: "));
}

TEST_F(FunctionTest, KeepsPlacesButNoText) {
  const auto source = std::make_shared<const Source>(
      Source{"p.hd", "\xEF\xBB\xBFsecret\r\n\n \xC3\xA9\xE2\x82\xAC x"});
  for (int at = 20; at >= 3; --at) {
    f.body.push_back(Assert{Lt(n, at), "", {}, {source, at, at}});
  }
  f.body.push_back(Assert{Lt(n, 0), ""});
  const Function copy = Copy(f);
  for (size_t i = 0; i < f.body.size(); ++i) {
    EXPECT_EQ(std::get<Assert>(copy.body[i]).location.ToString(),
              std::get<Assert>(f.body[i]).location.ToString());
  }
  EXPECT_EQ(Bytes(f).find("secret"), std::string::npos);
}

TEST_F(FunctionTest, GoesToTheLimitsOfDepth) {
  Expr e = n;  // As a tree, it would have 2^100000 leaves.
  while (e.depth() < kMaxLoweredExpressionDepth) {
    e = e + e;
  }
  Bind(e);
  auto nest = [&] {
    If branch = {Lt(n, 0), std::move(f.body)};
    f.body.clear();
    f.body.emplace_back(std::move(branch));
  };
  for (int depth = 1; depth < kMaxLoweredBlockDepth; ++depth) {
    nest();
  }
  const std::string bytes = Bytes(f);
  EXPECT_TRUE(StructurallyEqual(f, DeserializeFunction(bytes).value()));
  nest();
  EXPECT_THAT(Serialize(f).status().message(), HasSubstr("nested deeper"));
  EXPECT_THAT(CheckedNode(c, Op::kNeg, kIndexType, {{e}}).status().message(),
              HasSubstr("nested deeper"));
}

TEST_F(FunctionTest, VerifierHoldsCodeSizeAndStorageToLimits) {
  auto loop = [&](LoopKind kind, int64_t extent, Block body) {
    return For{c.NewVar("i", kIndexType),
               c.Index(0),
               n,
               kind,
               extent,
               std::move(body)};
  };
  auto swizzled = [&](OffsetSwizzle swizzle) {
    return Allocate{
        {c.NewVar("t", Scalar::kBuffer), Scalar::kF32, {}, swizzle}};
  };
  const LoopKind unrolled = LoopKind::kUnrolled;
  const std::pair<Stmt, const char*> cases[] = {
      {loop(LoopKind::kVector, kMaxLoopLanes + 1, {}), "more lanes"},
      {loop(unrolled, INT64_MAX, {}), "unrolling would add"},
      {loop(unrolled, 9999, {loop(unrolled, 9999, {})}), "unrolling would add"},
      {swizzled({3, 3, 0}), "swizzle"},
      {swizzled({3, 3, INT32_MIN}), "swizzle"},
      {Let{n + 1, n}, "only a variable"},
      {Free{}, "missing"},
  };
  for (const auto& [stmt, complaint] : cases) {
    f.body = {stmt};
    EXPECT_THAT(Verify(f).message(), HasSubstr(complaint));
  }
  f.body = {};
  f.parameters.push_back(c.NewVar("a", Scalar::kHandle));
  EXPECT_THAT(Verify(f).message(), HasSubstr("tie each handle"));
}

TEST_F(FunctionTest, NodesAreCheckedBeforeTheyAreMade) {
  auto fault = [&](Op op, Type type, const std::vector<Expr>& operands,
                   int64_t attribute = 0) {
    return std::string(
        CheckedNode(c, op, type, operands, attribute).status().message());
  };
  EXPECT_EQ(fault(Op::kAdd, kIndexType, {n, n}), "");
  EXPECT_EQ(
      fault(Op::kAdd, kIndexType, {n, c.Bool(true)}),
      "`add` takes two numbers of one type, but this is i64 of (i64, bool)");
  EXPECT_THAT(fault(Op::kSelect, kIndexType, {}), HasSubstr("takes a bool"));
  EXPECT_THAT(fault(Op::kNeg, kIndexType, {n}, 1), HasSubstr("attribute"));
  EXPECT_THAT(fault(Op::kConst, Scalar::kU8, {}, 256), HasSubstr("fits"));
  EXPECT_THAT(fault(Op::kConst, Scalar::kF32, {}, std::bit_cast<int64_t>(0.1)),
              HasSubstr("not exact"));
  EXPECT_FALSE(CheckedType(Scalar::kF32, 65536 + 4).ok());
  EXPECT_FALSE(CheckedVar(c, "x", Scalar::kI8, {0, 128}).ok());
  EXPECT_FALSE(CheckedVar(c, "x", Scalar::kI8, {1, 0}).ok());
}

TEST_F(FunctionTest, HashIsTheSameEverywhere) {
  Bind(n + 1);
  const uint64_t hash = StructuralHash(f);
  EXPECT_EQ(hash, 2747382565668368782U);
  std::get<Let>(f.body[0]).var = c.NewVar("another", kIndexType);
  EXPECT_EQ(StructuralHash(f), hash);
  std::get<Let>(f.body[0]).var = c.NewVar("v", kIndexType, {0, 9});
  EXPECT_NE(StructuralHash(f), hash);
}

TEST(EqualityTest, SaysWhereKernelsDiffer) {
  const Kernel kernel = Parsed().kernels[0];
  const struct {
    const char* from;
    const char* to;
    const char* difference;
  } cases[] = {
      {"  temp", "\n\n# Locations do not count.\ntemp", "^$"},
      {" c", " the_name_of_a_let", "^$"},
      {"+= 1.0", "+= -0.0",
       "values.0.: `1.0` against `-0.0`\n  first at the f32"},
      {"+= 1.0", "*= 1.0", "combine: `add` against `mul`"},
      {"t[i] = a[i]", "t[q] = a[q]", "^body.2..index: `i` against `q`"},
      {"r in", "q in", "reduction index: `r` against `q`"},
      {"bump", "other", "^funcs.1..updates.0..body.0..body.0..label"},
      {"N", "M", "^sizes.0.: `N` against `M`"},
      {"1.0\n", "1.0; b[0] = s\n", "^body.5.: `absent` against `present`"},
  };
  for (const auto& [from, to, difference] : cases) {
    const Kernel other = Parsed(from, to).kernels[0];
    const std::string found = FirstDifference(kernel, other);
    EXPECT_THAT(found, ContainsRegex(difference));
    EXPECT_EQ(StructurallyEqual(kernel, other), found.empty());
    EXPECT_EQ(StructuralHash(kernel) == StructuralHash(other), found.empty());
  }
  EXPECT_EQ(
      FirstDifference(Parsed().schedules[0], Parsed("/ 2", "/ 3").schedules[0]),
      "directives[1].arguments[1].operands[1]: 2 against 3");
}

TEST(EqualityTest, OneSiteEqualsTwo) {
  const Kernel two = Parsed("= a[i]", "= a[i] * a[i]").kernels[0];
  Kernel one = two;
  Expr& value =
      std::get<kernel::Assign>(std::get<kernel::For>(one.body[2]).body[0])
          .values[0];
  ASSERT_NE(value.operand(0), value.operand(1));
  value = value.operand(0) * value.operand(0);
  EXPECT_EQ(FirstDifference(one, two), "");
}

TEST(VerifierTest, KnowsWhatAKernelPromises) {
  auto update = [](Kernel& k) -> Update& { return k.funcs[1].updates[0]; };
  const std::pair<std::function<void(Kernel&)>, const char*> cases[] = {
      {[](Kernel& k) { k.arrays[1].role = Array::Role::kInput; }, "no result"},
      {[](Kernel& k) { k.sizes.clear(); }, "`N` is not in scope"},
      {[](Kernel& k) { k.body.erase(k.body.begin()); }, "`t` is not in scope"},
      {[](Kernel& k) { k.body.push_back(k.body[2]); }, "bound in two places"},
      {[](Kernel& k) { std::swap(k.body[1], k.body[3]); }, "before a let"},
      {[](Kernel& k) {
         std::get<kernel::For>(k.body[3]).body.push_back(k.body[2]);
         k.body.erase(k.body.begin() + 2);
       },
       "`t` is written while a func"},
      {[&](Kernel& k) { std::swap(update(k).pure[0], update(k).pure[1]); },
       "pure dimension out of its place"},
      {[&](Kernel& k) { update(k).body.clear(); }, "assigns nothing"},
      {[](Kernel& k) { k.funcs.pop_back(); }, "`h` is no earlier func"},
  };
  for (const auto& [damage, complaint] : cases) {
    Kernel kernel = Parsed().kernels[0];
    ASSERT_TRUE(Verify(kernel).ok());
    damage(kernel);
    EXPECT_THAT(Verify(kernel).message(), HasSubstr(complaint));
  }
}

TEST(VerifierTest, KnowsTheFormsOfDirectives) {
  const std::pair<void (*)(Directive&), const char*> cases[] = {
      {[](Directive& d) { d.arguments.pop_back(); }, "does not take 1 arg"},
      {[](Directive& d) { d.arguments[1].operands.pop_back(); }, "argument 2"},
      {[](Directive& d) { d.arguments[1].op = Op::kShl; }, "argument 2"},
      {[](Directive& d) { d.kind = DirectiveKind::kBind; }, "argument 2"},
      {[](Directive& d) { d.stage = {}; }, "needs a stage"},
      {[](Directive& d) { d.result = d.stage; }, "makes no stage"},
      {[](Directive& d) { d.tail = Tail::kRound; }, "no option"},
      {[](Directive& d) { d.body.emplace_back(); }, "takes no block"},
  };
  for (const auto& [damage, complaint] : cases) {
    Schedule schedule = Parsed().schedules[0];
    damage(schedule.directives[1]);
    EXPECT_THAT(Verify(schedule).message(),
                AllOf(StartsWith("k.hd:12:"), HasSubstr(complaint)));
  }
}

TEST(FileTest, RefusesEveryTruncationAndEveryFlippedBit) {
  std::string bytes = Bytes(Parsed());
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_EQ(IsSerialized(bytes.substr(0, size)), size >= 2);
    EXPECT_THAT(Refusal(bytes.substr(0, size)),
                StartsWith("f.pb: error: the file is truncated"));
  }
  EXPECT_THAT(Refusal(bytes + '\0'), HasSubstr("is corrupt"));
  for (size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    auto flip = [&] {
      bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ 1 << bit % 8);
    };
    flip();
    const bool in_payload = bit / 8 >= envelope::kHeaderBytes;
    EXPECT_THAT(Refusal(bytes),
                HasSubstr(in_payload ? "checksum" : "the file"));
    flip();
  }
}

TEST(FileTest, SaysWhatItIsInstead) {
  using envelope::Format;
  auto seal = [](Format format, uint32_t version, std::string_view payload) {
    return envelope::Seal(format, version, payload).value();
  };
  const std::string newer = seal(Format::kIr, kIrFormatVersion + 1, "junk");
  EXPECT_THAT(Refusal(newer), HasSubstr("newer"));
  EXPECT_THAT(Refusal(newer.substr(0, 16)), HasSubstr("newer"));
  EXPECT_THAT(Refusal(seal(Format::kArtifact, 1, "")),
              HasSubstr("holds a compiled artifact"));
  EXPECT_THAT(Refusal(seal(Format::kIr, 1, "")), HasSubstr("holds nothing"));
  EXPECT_THAT(Refusal(seal(Format::kIr, 1, "\xFF")), HasSubstr("no protobuf"));
  EXPECT_THAT(Refusal(seal(Format::kIr, 1, "\x78\x01")), HasSubstr("a field"));
  EXPECT_THAT(Refusal(kSource), HasSubstr("is not IR"));
  EXPECT_FALSE(IsSerialized(kSource));
  EXPECT_EQ(DeserializeFunction(Bytes(Parsed())).status().message(),
            "error: the file holds kernels, not loop IR");
  EXPECT_EQ(DeserializeModule(Bytes(Schedule::Naive("k"))).status().message(),
            "error: the file holds a schedule, not kernels");
}

}  // namespace
}  // namespace heddle

// The bounds query: exact answers, and that what lies outside one never counts.

#include "heddle/passes/query/bounds_query.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <span>
#include <sstream>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/backends/interp/interpreter.h"
#include "heddle/backends/interp/scalar.h"
#include "heddle/frontend/parse.h"
#include "heddle/testing/compare.h"
#include "heddle/testing/kernel_generator.h"

namespace heddle::test {
namespace {

std::string Answer(const std::string& text, const BoundsQuery& query) {
  const absl::StatusOr<Module> module = Parse({"t.hd", text});
  const auto bounds =
      module.ok() ? InputBounds(module->kernels[0], query) : module.status();
  if (!bounds.ok()) {
    return std::string(bounds.status().message());
  }
  std::string answer;
  for (const auto& [name, box] : *bounds) {
    if (box) {
      absl::StrAppend(&answer, answer.empty() ? "" : " ", name);
      for (const auto& [begin, end] : *box) {
        absl::StrAppend(&answer, " ", begin, ":", end);
      }
    }
  }
  return answer;
}

TEST(BoundsQueryTest, ExactAnswers) {
  struct Case {
    const char* body;
    const char* expected;
    IndexSpan wanted = {10, 20};
  };
  const Case cases[] = {
      {"out[x] = 1", ""},
      {"out[x] = a[x]", "", {5, 5}},
      {"out[x] = g[] * a[99 - x]", "a 80:90 g"},
      {"out[x] = sum(d in -2..4: repeat_edge(a)[x + d])", "a 8:23"},
      {"out[x] = sum(d in -2..4: repeat_edge(a)[x + d])", "a 0:8", {0, 5}},
      {"out[x] = sum(d in -3..1: mirror(a)[x + d])", "a 0:4", {0, 2}},
      {"out[x] = wrap(a)[x + 85]", "a 1:5", {16, 20}},
      {"out[x] = pad(a, g[])[x - 15] + pad(b, 0)[x + 90, 0]", "a 0:5 g"},
      {"out[x] = sum(k in x - 2..x + 1 where k != 8: a[k])", "a 9:20"},
      {"out[x] = sum(k in 1..12 step 4: b[x, k])", "b 10:20 1:10"},
      {"out[x] = select(x < 15, a[x], b[x, 0])", "a 10:15 b 15:20 0:1"},
      {"if N > 200 { out[x] = a[x] } else { out[x] = g[] }", "g"},
      // Resampling.
      {"out[x] = a[x / 4] + repeat_edge(b)[2 * x + 1, x & 31]",
       "a 2:5 b 21:40 10:20"},
      {"out[x] = repeat_edge(a)[i32(floor((f32(x) + 0.5) * half))]", "a 5:10"},
      {"out[x] = repeat_edge(a)[i32(f32(x) * unknown)]", "a 0:100"},
      {"for x in 0..N / 2 { out[2 * x + 1] = a[x] }", "a 5:10"},
      {"for y in 0..10, x in 0..10 { out[10 * y + x] = b[y, x] }",
       "b 1:2 0:10"},
      {"func at[x] = x / 2; out[x] = a[at[x + 2]]", "a 6:11"},
      {"const T: i32[3] = [7, 9, 50]; out[x] = a[T[x % 2]]", "a 7:10"},
      // Data decides.
      {"out[x] = b[x, i32(a[x])]", "a 10:20 b 10:20 0:100"},
      {"out[x] = b[0, i32(clamp(a[x], 0, 1) * 8)]", "a 10:20 b 0:1 0:9"},
      {"for x in 0..N { out[i32(a[x])] += 1 }", "a 0:100"},
      {"for x in 0..N, k in 0..i32(a[x]) { if g[] > 0 { out[x] += 1 } }",
       "a 10:20 g"},
      // Updates.
      {"func f[x] = a[x]; for x in 1..N { f[x] += f[x - 1] }; out[x] = f[x]",
       "a 0:20"},
      {"func f[x] = a[x]; for x in 0..N - 1 reverse { f[x] += f[x + 1] "
       "}\nout[x] = f[x]",
       "a 10:100"},
      {"func h[y, v] = 0; for x in 0..N { h[y, u8(b[y, x])] += 1 }\nout[y] = "
       "h[y, 3]",
       "b 10:20 0:100"},
      {"func f[x] = a[x]; f[x] = b[x, 1]; out[x] = f[x]", "b 10:20 1:2"},
      {"func (p, q)[x] = (a[x], g[]); out[x] = p[x]", "a 10:20"},
      // Statements.
      {"temp t: f32[N]; t[x] = a[x]; out[x] = pad(t, 0)[x + 1]; t[x] = g[]",
       "a 11:21"},
      {"out[x] = a[x]; for x in 0..15 { out[x] = b[x, 0] }",
       "a 15:20 b 10:15 0:1"},
      {"let v = g[]; let unused = a[0]; func f[x] = v; out[x] = f[x]", "g"},
      {"for y in 0..N { let v = a[y]; temp t: f32[N]; t[x] = b[y, x] * "
       "v\nout[y] = t[3] }",
       "a 10:20 b 10:20 3:4"},
      {"domain \"{ [i, j] : 0 <= j <= i < N }\"; out[i] += b[i, j]",
       "b 10:20 0:20"},
      {"out[x] = a[x]; for x in 0..N - 1 { out[x] = out[x + 1] }", "a 11:21"},
      {"temp t: f32[N]; out[x] = a[x]\n"
       "for n in 0..7 { t[x] = pad(out, 0)[x - 1] + pad(out, 0)[x + 1]; out[x] "
       "= t[x] }",
       "a 3:27"},
  };
  for (const auto& [body, expected, wanted] : cases) {
    EXPECT_EQ(Answer(absl::StrCat("kernel k(a: f32[N], b: f32[N, N], g: f32[], "
                                  "half: f32, unknown: f32) -> (out: f32[N]) {",
                                  body, "}"),
                     {.values = {{"N", 100}, {"half", 0.5}},
                      .outputs = {{"out", {wanted}}}}),
              expected)
        << body;
  }
}

TEST(BoundsQueryTest, LongScansAndLongPipelines) {
  const BoundsQuery query = {.shapes = {{"a", {int64_t{1} << 40}}},
                             .outputs = {{"a", {{1 << 30, (1 << 30) + 1}}}}};
  EXPECT_EQ(
      Answer("kernel k(inout a: f32[N]) { for x in 1..N { a[x] += a[x - 1] } }",
             query),
      "a 0:1073741825");
  EXPECT_EQ(Answer(R"(
    kernel k(b: f32[N], inout a: f32[N]) {
      func f0[x] = repeat_edge(b)[x]
      repeat s in 1..1001 { func f$s[x] = f$(s - 1)[x - 1] + f$(s - 1)[x] }
      a[x] = f1000[x]
    })",
                   query),
            "b 1073740824:1073741825");
}

TEST(BoundsQueryTest, BadQuestions) {
  const std::pair<BoundsQuery, const char*> cases[] = {
      {{}, "`N` needs a value"},
      {{.values = {{"N", 4}}}, "`n` needs a value"},
      {{.values = {{"M", 4}}}, "no size or scalar `M`"},
      {{.values = {{"N", -4}}}, "`N` cannot be -4"},
      {{.values = {{"n", 128}}}, "`n` cannot be 128"},
      {{.values = {{"n", 1.0}}}, "`n` is i8, but is given a float"},
      {{.values = {{"N", 7}}}, "assumption does not hold"},
      {{.values = {{"N", 4}, {"n", 5}}}, "cannot have the shape [-1]"},
      {{.shapes = {{"a", {4}}}}, "`a` has rank 2, not 1"},
      {{.shapes = {{"a", {4, 5}}}}, "must have the shape [4, 4]"},
      {{.shapes = {{"out", {4}}}}, "no input array `out`"},
      {{{{"N", 4}, {"n", 1}}, {}, {{"a", {}}}}, "no output `a`"},
      {{{{"N", 4}, {"n", 1}}, {}, {{"out", {{0, 4}}}}}, "0:4 is no part"},
      {{{{"N", 4}, {"n", 1}}, {}, {{"out", {{2, 1}}}}}, "2:1 is no part"},
  };
  for (const auto& [query, message] : cases) {
    EXPECT_THAT(Answer("kernel k(a: u8[N, N], n: i8) -> (out: u8[N - n]) { "
                       "assume N != 7 }",
                       query),
                testing::HasSubstr(message));
  }
}

// A dense copy of an argument.
struct Copy {
  Copy(const Array& array, const DLTensor& from)
      : array(&array), tensor(from), shape(from.shape, from.shape + from.ndim) {
    for (const int64_t extent : shape) {
      size *= extent;
    }
    bytes.resize(size * width() + 1);
    for (int64_t place = 0; place < size; ++place) {
      int64_t offset = from.strides == nullptr ? place : 0;
      for (size_t d = 0; from.strides != nullptr && d < shape.size(); ++d) {
        offset += Index(place, d) * from.strides[d];
      }
      std::memcpy(At(place),
                  static_cast<std::byte*>(from.data) + from.byte_offset +
                      offset * width(),
                  width());
    }
  }

  int64_t width() const { return Type(array->element).bytes(); }
  std::byte* At(int64_t place) { return &bytes[place * width()]; }
  int64_t Index(int64_t place, size_t d) const {
    for (size_t inner = d + 1; inner < shape.size(); ++inner) {
      place /= shape[inner];
    }
    return place % shape[d];
  }
  bool In(const std::optional<IndexBox>& box, int64_t place) const {
    bool inside = box.has_value();
    for (size_t d = 0; box && d < shape.size(); ++d) {
      inside = inside && (*box)[d].begin <= Index(place, d) &&
               Index(place, d) < (*box)[d].end;
    }
    return inside;
  }

  const Array* array;
  DLTensor tensor;
  std::vector<int64_t> shape;
  int64_t size = 1;
  std::vector<std::byte> bytes;
};

bool RunOn(const Kernel& kernel, std::vector<Argument> arguments,
           std::map<size_t, Copy>& copies) {
  for (auto& [position, copy] : copies) {
    copy.tensor.data = copy.bytes.data();
    copy.tensor.strides = nullptr;
    copy.tensor.byte_offset = 0;
    arguments[position] = &copy.tensor;
  }
  return interp::Run(kernel, arguments).ok();
}

// Asks about a random box, changes every element outside the answer, and
// compares. Returns how many it has changed.
int64_t TryABox(const Kernel& kernel, std::span<const Argument> arguments,
                Random& random) {
  BoundsQuery query;
  std::map<size_t, Copy> plain;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Expr symbol = kernel.parameters[i].symbol;
    std::visit(
        [&]<typename T>(T value) {
          if constexpr (std::is_pointer_v<T>) {
            plain.try_emplace(i, kernel.array(symbol), *value);
          } else {
            query.values[symbol.name()] = value;
          }
        },
        arguments[i]);
  }
  for (const auto& [position, copy] : plain) {
    const std::string& name = copy.array->symbol.name();
    if (copy.array->role != Array::Role::kOutput) {
      query.shapes[name] = copy.shape;
    }
    if (copy.array->role != Array::Role::kInput &&
        (query.outputs.empty() || random.Percent(30))) {
      IndexBox& box = query.outputs[name];
      for (const int64_t extent : copy.shape) {
        const auto begin =
            static_cast<int64_t>(random.Below(std::max<int64_t>(extent, 1)));
        box.push_back({begin, std::min(extent, begin + random.Between(1, 3))});
      }
    }
  }
  std::map<size_t, Copy> changed = plain;
  if (!RunOn(kernel, {arguments.begin(), arguments.end()}, plain)) {
    return 0;
  }
  const auto bounds = InputBounds(kernel, query);
  if (!bounds.ok()) {
    ADD_FAILURE() << bounds.status();
    return 0;
  }
  int64_t count = 0;
  for (auto& [position, copy] : changed) {
    const auto box = bounds->find(copy.array->symbol.name());
    for (int64_t place = 0; box != bounds->end() && place < copy.size;
         ++place) {
      if (!copy.In(box->second, place)) {
        const Type type = copy.array->element;
        const interp::Value value = interp::Value::Int(random.Between(0, 7));
        interp::StoreValue(type, interp::Convert(kIndexType, type, value),
                           copy.At(place));
        ++count;
      }
    }
  }
  if (!RunOn(kernel, {arguments.begin(), arguments.end()}, changed)) {
    return 0;
  }
  for (auto& [position, copy] : changed) {
    const auto box = query.outputs.find(copy.array->symbol.name());
    for (int64_t place = 0; box != query.outputs.end() && place < copy.size;
         ++place) {
      if (copy.In(box->second, place) &&
          std::memcmp(copy.At(place), plain.at(position).At(place),
                      copy.width()) != 0) {
        ADD_FAILURE() << "element " << place << " of " << box->first
                      << " changed";
        return 0;
      }
    }
  }
  return count;
}

// Returns the number of boxes that left something out.
int TryBoxes(const std::string& text, const Trials& trials, Random& random) {
  const absl::StatusOr<Module> module = Parse({"t.hd", text});
  if (!module.ok()) {
    return 0;
  }
  SCOPED_TRACE(trials.ToString() + text);
  const Kernel& kernel = module->kernels[0];
  int telling = 0;
  const auto compared = CompareWithInterpreter(
      kernel,
      [&](std::span<const Argument> arguments) {
        for (int box = 0; box < 3; ++box) {
          telling += TryABox(kernel, arguments, random) > 0 ? 1 : 0;
        }
        return interp::Run(kernel, arguments);
      },
      trials);
  EXPECT_TRUE(compared.ok()) << compared.status();
  return telling;
}

TEST(BoundsQueryTest, HoldsForRandomKernels) {
  int telling = 0;
  for (int seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const GeneratedKernel kernel = GenerateKernel(random);
    telling += TryBoxes(kernel.text, kernel.trials, random);
  }
  EXPECT_GT(telling, 1000);
}

TEST(BoundsQueryTest, HoldsForTheCases) {
  int telling = 0;
  for (const auto& file :
       std::filesystem::directory_iterator("testing/cases")) {
    std::stringstream text;
    text << std::ifstream(file.path()).rdbuf();
    const absl::StatusOr<Trials> trials = Trials::Parse(text.str());
    ASSERT_TRUE(trials.ok()) << trials.status();
    Random random(0);
    telling += TryBoxes(text.str(), *trials, random);
  }
  EXPECT_GT(telling, 200);
}

}  // namespace
}  // namespace heddle::test

// Each faulty program is refused at the place marked `@`, in the right words.

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "heddle/frontend/parse.h"

namespace heddle {
namespace {

struct Case {
  std::string_view text;
  std::string_view words;
};

void ExpectErrors(std::string_view before, std::span<const Case> cases,
                  std::string_view after) {
  for (const auto& [middle, words] : cases) {
    SCOPED_TRACE(middle);
    Source source = {"t.hd", absl::StrCat(before, middle, after)};
    const size_t mark = source.text.find('@');
    ASSERT_NE(mark, std::string::npos);
    source.text.erase(mark, 1);
    const Location place = {std::make_shared<Source>(source),
                            static_cast<int>(mark)};
    const std::string message(Parse(source).status().message());
    EXPECT_TRUE(message.starts_with(place.ToString() + ": error: ") &&
                absl::StrContains(message, words))
        << "wanted " << place.ToString() << " and " << words << ", got\n"
        << message;
  }
}

constexpr std::string_view kSignature =
    "kernel k(a: f32[N], bytes: u8[N], ints: i32[N], words: u32[N], h: f16, "
    "alpha: f32, inout u: f32[N]) -> (out: f32[N], narrow: u8[N], flag: "
    "bool[]) "
    "{\n";

void ExpectStatementErrors(std::span<const Case> cases) {
  ExpectErrors(kSignature, cases, "\n}\n");
}

TEST(ErrorsTest, Text) {
  using std::string_view_literals::operator""sv;
  constexpr Case kCases[] = {
      {"@", "has no kernel"},
      {"@# only a comment\n", "has no kernel"},
      {"@\xFF\xFEk\0e\0"sv, "UTF-16"},
      {"@k\0e\0r\0"sv, "UTF-16"},
      {"kernel @\0"sv, "NUL"},
      {"# caf@\xE9\n", "0xe9 is not valid UTF-8"},
      {"# @\xC0\x80", "not valid UTF-8"},
      {"# @\xED\xA0\x80", "not valid UTF-8"},
      {"# @\xE2\x80", "not valid UTF-8"},
      {"kernel gr@\xC3\xB6sse", "names are ASCII"},
      {"domain @\xE2\x80\x9C", "write a plain `\"`"},
      {"const A = 1 @\xE2\x88\x92 2", "U+2212"},
      {"kernel k() { domain \"{ [i] : i < 4 @\xE2\x88\x92 1 }\" }",
       "write `-`"},
      {"schedule s for k { f.layout(\"4:1@\xE2\x80\x9D) }", "a plain `\"`"},
      {"const@\xC2\xA0N", "no-break space"},
      {"const A = @\x1B", "U+001B"},
      {"\xEF\xBB\xBF@kernal k() {}", "did you mean `kernel`"},
      {"const A = 1\r\n\tconst B = @C\r\nkernel k() {}", "unknown name"},
      {"const A = @\"abc\nconst B = \"", "never closed"},
      {"kernel k() @{\n", "never closed"},
      {"kernel k() {\n a[i] = @(1 + 2\n}", "never closed"},
      {"const A = 1@)", "has no `(`"},
      {"const A = @1.0f", "no suffix"},
      {"const A = @0x", "not a number"},
      {"const A = @1e999", "beyond the range"},
      {"const A = @1000000000000000000000000000000000000000", "126 bits"},
      {"const A =@", "found the end of the file"},
      {"@// note\n", "a comment starts with `#`"},
  };
  ExpectErrors("", kCases, "");
}

TEST(ErrorsTest, Signatures) {
  constexpr Case kCases[] = {
      {"(a: @float[N]) -> (b: f32[N])", "did you mean `f32`"},
      {"(@in: f32[N]) -> (b: f32[N])", "reserved word `in`"},
      {"(a: f32[2 * @N]) -> (b: f32[N])", "no input binds the size `N`"},
      {"(a: f32[ROWS]) -> (b: f32[@ROW])", "did you mean `ROWS`"},
      {"(a: f32[N]) -> (@a: f32[N])", "defined twice"},
      {"(a: f32[N], @a: f32) -> (b: f32[N])", "defined twice"},
      {"(a: f32[N], @N: f32[3]) -> (b: f32[N])", "defined twice"},
      {"(a: f32[N]) -> (b: @f32)", "`f32[]` holds one value"},
      {"(inout a: @f32)", "must be an array"},
      {"(a: f32[N]) -> (inout @b: f32[N])", "among the inputs"},
      {"(s: f32) -> (b: f32[@s])", "must be an integer"},
      {"(s: f32) -> (b: f32[@i64(s)])", "integers alone"},
      {"(a: i32[N]) -> (b: f32[@a[0]])", "only constants, sizes and scalar"},
      {"() -> (b: f32[@2 - 3])", "at least 0"},
      {"() -> (b: f32[@1 << 48])", "below 2^48"},
      {"() -> (@b: u8[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,"
       "1,1,1,1,1])",
       "the limit is 32"},
  };
  ExpectErrors("kernel k", kCases, " {}");
}

TEST(ErrorsTest, Files) {
  constexpr Case kCases[] = {
      {"kernel @none(a: f32[N]) {}", "has no result"},
      {"kernel @k() -> (b: f32[]) {}", "defined twice"},
      {"schedule s for @kk {}", "did you mean `k`"},
      {"schedule @auto for k {}", "already"},
      {"schedule @naive for k {}", "already"},
      {"schedule s for k {}\nschedule @s for k {}", "defined twice"},
      {"def f(x) = @f(x)", "cannot recurse"},
      {"def f(x) = g(x)\ndef g(x) = 1 + @f(x)", "through `g`"},
      {"def f(x, @x) = x", "defined twice"},
      {"const A = @B\nconst B = 1", "unknown name `B`"},
      {"const A = @1 << 200", "126 bits"},
      {"const A: u8 = @256", "does not fit u8"},
      {"const A = @[1, 2]", "value of a table"},
      {"const T: i8[3] = @[1, 2]", "needs a list of 3"},
      {"const T: i8[1, 2] = [@1]", "is no list"},
      {"const T: i8[2] = [1, @0.5]", "float literal"},
  };
  ExpectErrors("kernel k() -> (b: f32[]) {}\n", kCases, "");
}

TEST(ErrorsTest, Syntax) {
  constexpr Case kCases[] = {
      {"out[i] = a[i] +@", "expected an expression"},
      {"out[i] = a[i]\n @+ 1", "end its line with the operator"},
      {"out[i] = a[i] @** 2", "pow(x, y)"},
      {"flag[] = true @&& false", "write `and`"},
      {"flag[] = @!true", "`not`"},
      {"out[i] = a[i]@[0]", "one pair of brackets"},
      {"out[@:] = 1", "no slices"},
      {"out[i] = 1 @if true else 2", "select"},
      {"out[i] = 1 @out[i] = 2", "end of the statement"},
      {"out[i] @%= 2", "`max=`"},
      {"@out = 1", "has no indices"},
      {"fucn @f[i] = 1", "did you mean `func`"},
      {"out@.vectorize(i)", "belong in a `schedule`"},
      {"for i in N @{}", "`0..N`"},
      {"if alpha @= 1 {}", "compare with `==`"},
      {"name: @for i in 0..N {}", "after the label"},
      {"let @step = 1", "reserved word"},
      {"domain @{}", "in quotes"},
      {"out[i] = @a.size", "no members"},
  };
  ExpectStatementErrors(kCases);
}

TEST(ErrorsTest, Names) {
  constexpr Case kCases[] = {
      {"out[i] = @alhpa", "did you mean `alpha`"},
      {"out[i] += a[@j]", "`sum(j in 0..N: ...)`"},
      {"out[i] = @sqr(a[i])", "did you mean `sqrt`"},
      {"out[i] = @a(i)", "take brackets"},
      {"out[i] = @sum(a[i])", "needs an index"},
      {"out[i] = @summ(j in 0..N: a[j])", "did you mean `sum`"},
      {"out[i] = @exp", "is a function"},
      {"out[i] = @a", "needs indices"},
      {"out[i] = @alpha[i]", "this is an f32"},
      {"out[i] = @a[i, i]", "has 1 dimension, but is given 2"},
      {"out[i] = @clamp(a[i], 0)", "takes 3 arguments"},
      {"out[i] = sum(@j: a[j])", "has no range"},
      {"let v = 1; let @v = 2", "defined twice"},
      {"for i in 0..N, @i in 0..N {}", "defined twice"},
      {"for i in 0..N { let v = 1 }\nout[0] = @v", "unknown name"},
      {"repeat l in 0..2 { let @v = l }", "where l = 1"},
      {"repeat l in 0..@N {}", "at compile time"},
      {"repeat l in 0..2 step @0 {}", "must be positive"},
      {"repeat l in 0..2 { let v$(@l - 1) = 1 }", "negative"},
      {"def f(x) = x + @i\nout[i] = f(1)", "in this call of `f`"},
      {"def f(x) = x + @late\nlet late = 1\nout[i] = f(1)", "unknown name"},
      {"def f(x) = @f(x)", "cannot recurse"},
      {"def f(x) = x\nout[i] = @f(1, 2)", "takes 1 argument,"},
      {"one: out[i] = 1\n@one: out[i] = 2", "used twice"},
      {"repeat l in 0..2 { @one: out[l] = 1 }", "`name$l`"},
      {"func f[i] = 1\n@f: out[i] = f[i]", "name of another stage"},
      {"@u: out[i] = 1\nu[i] = 2", "name of another stage"},
  };
  ExpectStatementErrors(kCases);
}

TEST(ErrorsTest, Types) {
  constexpr Case kCases[] = {
      {"out[i] = @words[i] + ints[i]", "`i64(...)` holds both"},
      {"out[i] = @h + bf16(1)", "`f32(...)` holds both"},
      {"out[i] = @words[i] << ints[i]", "cannot mix"},
      {"narrow[i] = @256 - bytes[i]", "256 does not fit u8"},
      {"narrow[i] = bytes[i] + @-1", "-1 does not fit u8"},
      {"narrow[i] = select(a[i] > 0, 1, @300)", "300 does not fit u8"},
      {"narrow[i] = pad(bytes, @-1)[i]", "-1 does not fit u8"},
      {"out[i] = h * @70000", "does not fit f16"},
      {"out[i] = @1e39", "does not fit f32"},
      {"let v = @1 << 31", "does not fit i32"},
      {"narrow[i] = @ints[i]", "saturate_u8"},
      {"narrow[i] += @ints[i]", "cannot assign an i32"},
      {"narrow[i] = @2.0", "float literal"},
      {"out[i] = @f64(1)", "cannot assign an f64"},
      {"flag[] = @bytes[0]", "`bool(...)`"},
      {"@flag[] += true", "no arithmetic"},
      {"out[i] = @flag[] + flag[]", "no arithmetic"},
      {"out[i] = @-flag[]", "no arithmetic"},
      {"out[0] = sum(i in 0..N: @a[i] > 0)", "no arithmetic"},
      {"flag[] = any(i in 0..N: @a[i])", "must be a bool"},
      {"if @1 {}", "must be a bool"},
      {"flag[] = flag[] and @ints[0]", "must be a bool"},
      {"out[i] = @a[i] ^ 2", "pow(x, y)"},
      {"out[i] = a[@alpha]", "an index must be an integer"},
      {"out[i] = a[@flag[]]", "an index must be an integer"},
      {"out[i] = a[@1 << 63]", "does not fit i64"},
      {"for i in 0..@2.5 {}", "a bound must be an integer"},
      {"for i in 0..N step @-1 {}", "`low..high reverse`"},
      {"out[0] = @argmax(i in 0..N, j in 0..N: a[i])", "exactly one index"},
      {"out[i] = @(1, 2) + 1", "tuple"},
  };
  ExpectStatementErrors(kCases);
}

TEST(ErrorsTest, Statements) {
  constexpr Case kCases[] = {
      {"@a[i] = 1", "`inout a: ...`"},
      {"const T: i8[1] = [1]\n@T[0] = 2", "is a const"},
      {"@(out, u)[i] = (1, 2)", "defined together"},
      {"for i in 0..N { temp t: f32[@i] }", "depends on `i`"},
      {"let n = ints[0]\ntemp t: f32[@n + 1]", "depends on `n`"},
      {"assume @a[0] > 0", "only constants"},
      {"if true { assume @N > 0 }", "kernel level"},
      {"assume @3 % 2 == 0", "always false"},
      {"domain @\"{ [i] : 0 <= i < M }\"", "M"},
      {"domain @\"{ [N] : 0 <= N < 4 }\"", "defined twice"},
      {"domain \"{ [i] : 0 <= i }\"\n@out[i] = 1", "declared here"},
      {"domain \"{ [i] : 0 <= i < N }\"\nlet v = a[@i]", "`for i { ... }`"},
  };
  ExpectStatementErrors(kCases);
}

TEST(ErrorsTest, Funcs) {
  constexpr Case kCases[] = {
      {"func g[i] = @g[i - 1]", "its own definition"},
      {"func g[i, @i] = 1", "defined twice"},
      {"if true { func @g[i] = 1 }", "kernel level"},
      {"out[i] = @repeat_edge(f)[i]", "has no border"},
      {"out[i] = @wrap(mirror(a))[i]", "a border already"},
      {"@func (g, s)[i] = 1", "2 names"},
      {"func g[i] = 0\ng[i] += @a[i]", "`func g[...]: f32 = ...`"},
      {"func (g, s)[i] = (1, 2)\n@(g, g)[i] = (1, 2)", "assigned twice"},
      {"f[i] += @f[i - 1]", "pure dimension"},
      {"for j in 0..N { let v = @f[j]; f[i] += v }", "pure dimension"},
      {"for j in 0..N { f[i] += 1; @f[j] += 1 }", "same pure dimensions"},
      {"out[i] = f[i]\n@f[i] += 1", "after it is used"},
      {"func g[i] = f[i]\n@f[i] += 1", "after it is used"},
      {"for j in 0..N { f[j] += 1; out[j] = @f[j] }", "that updates it"},
      {"func g[i] = 0.0\nfor j in 0..N { f[j] += 1; g[j] += @f[j] }",
       "that updates it"},
      {"for j in 0..N { f[j] += @out[j]; out[j] = 1 }", "changes in the same"},
      {"for j in 0..N { temp t: f32[]; f[j] += @t[] }", "changes in the same"},
      {"@u[i] = f[i]", "and its last use"},
      {"@u[i] = 0\nout[i] = f[i]", "and its last use"},
      {"for j in 0..N { out[j] = f[j]; @u[j] = 0 }", "and its last use"},
      {"@u[i] = 0\nfunc g[i] = f[i]\nlet v = g[0]", "through `g`"},
      {"f[i] += out[i]\n@out[0] = 1\nflag[] = f[0] > 0", "and its last use"},
  };
  ExpectErrors(absl::StrCat(kSignature, "func f[i] = u[i]\n"), kCases, "\n}");
}

TEST(ErrorsTest, Schedules) {
  constexpr Case kCases[] = {
      {"out.@vectorise(i)", "did you mean `vectorize`"},
      {"out.@split(i, io, 8)", "`split(i, io, ii, n)`"},
      {"out.@reorder()", "does not take 0"},
      {"out.split(i, @8, io, ii)", "expected a name"},
      {"out.vectorize(i, @width)", "is no const"},
      {"out.vectorize(i, @N)", "at compile time"},
      {"out.vectorize(i, @2.5)", "must be an integer"},
      {"out.vectorize(i, @1 << 70)", "fits i64"},
      {"out.unroll(i, 2, tail=@gaurd)", "did you mean `guard`"},
      {"out.unroll(i, 2, tail=guard, @tail=shift)", "twice"},
      {"out.fission(i, @tail=guard)", "has no option"},
      {"out.bind(i, @block.w)", "unknown axis"},
      {"out.store_in(@registers)", "did you mean `register`"},
      {"out.layout(@x)", "expected a string"},
      {"@w = out.compute_root()", "make no stage"},
      {"@compute_root()", "needs a stage"},
      {"@specialize(N > 1)", "needs a block"},
      {"out.@inline() {}", "only `specialize`"},
      {"out.split_at(i, @a[0])", "takes only integers"},
      {"out@[i] = 1", "and a directive"},
  };
  ExpectErrors(absl::StrCat(kSignature, "}\nschedule s for k {\n"), kCases,
               "\n}");
}

std::string Times(std::string_view text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) {
    result += text;
  }
  return result;
}

// Defs d1 to d`count`, each with `body`, in which `#` is the def before.
std::string DefChain(int count, std::string_view body) {
  std::string text = "def d0(x) = x + 1\n";
  for (int i = 1; i <= count; ++i) {
    absl::StrAppend(&text, "def d", i, "(x) = ");
    for (const char c : body) {
      text += c == '#' ? absl::StrCat("d", i - 1) : std::string(1, c);
    }
    text += "\n";
  }
  return absl::StrCat(text, "out[i] = d", count, "(alpha)");
}

TEST(ErrorsTest, Limits) {
  constexpr int kMany = 20000;
  const std::string kCases[][2] = {
      {"out[i] = " + Times("(", kMany) + "1" + Times(")", kMany), "256 levels"},
      {"out[i] = " + Times("-", kMany) + "1", "256 levels"},
      {"out[i] = " + Times("+", kMany) + "1", "256 levels"},
      {"flag[] = " + Times("not ", kMany) + "true", "256 levels"},
      {"out[i] = " + Times("a[", kMany) + "1" + Times("]", kMany),
       "256 levels"},
      {"let " + Times("v$(", kMany) + "1" + Times(")", kMany), "256 levels"},
      {Times("if true {", kMany) + Times("}", kMany), "256 levels"},
      {Times("if true {} else ", kMany) + "{}", "256 levels"},
      {Times("for i in 0..N, j in 0..N {", 200) + Times("}", 200), "of 320"},
      {"out[i] = alpha" + Times(" + alpha", kMany), "limit of 6000"},
      {"flag[] = alpha" + Times(" < alpha", kMany), "limit of 6000"},
      {"out[i] = max(alpha" + Times(", alpha", kMany) + ")", "limit of 6000"},
      {"repeat l in 0..1 << 60 {}", "the limit is 100000"},
      {"repeat l in 0..99999 { repeat m in 0..99999 {} }", "2000000 terms"},
      {DefChain(60, "#(x) + #(x)"), "2000000 terms"},
      {"let " + Times("v", 256) + " = 1", "limit of 255"},
      {"let v" + Times("$(1000)", 64) + " = 1", "limit of 255"},
      {"func (" + Times("f, ", 257) + ")[i] = 0", "limit of 256"},
      {"repeat l in 0..99999 { def f$l() = " + Times("0", kMany) + " }",
       "2000000 terms"},
      {"}\nschedule s for k { repeat l in 0..99999 { out.layout(\"" +
           Times("0", kMany) + "\") }",
       "2000000 terms"},
      {"domain \"{ [j] : 0 <= j < " + Times("7", 41) + " }\"", "40 digits"},
      {"repeat l in 0..30001 { out[0] = l }", "limit of 30000"},
      {"repeat l in 0..1025 { assume N > l }", "limit of 1024"},
      {"repeat l in 0..257 { func f$l[i] = 0 }\n"
       "for j in 0..N { repeat l in 0..257 { f$l[i] += 1 } }",
       "limit of 256"},
      {"repeat l in 0..99999 { if true { domain \"{ [j] : 0 <= j < N }\" } }",
       "isl's work"},
      {"const T: i8[1] = [" + Times("1,", 1 << 20) + "]", "limit of 2097152"},
      {DefChain(2000, "#(x)"), "768 levels"},
      {DefChain(2000, "sum(j in 0..#(x): 1)"), "768 levels"},
      {"}\nschedule s for k { out.split_at(i, N" + Times(" + N", kMany) + ")",
       "limit of 1000"},
  };
  for (const auto& [body, words] : kCases) {
    const absl::Status status =
        Parse({"t.hd", absl::StrCat(kSignature, body, "\n}")}).status();
    EXPECT_TRUE(absl::StrContains(status.message(), words))
        << body.substr(0, 60) << "\n"
        << status;
  }
}

TEST(ErrorsTest, Defines) {
  const Source source = {"t.hd",
                         "const TILE = 4\nconst T: i8[1] = [1]\n"
                         "kernel k() -> (b: i8[TILE]) {}"};
  const std::string kCases[][3] = {{"TIEL", "8", "did you mean `TILE`"},
                                   {"TILE", "many", "must be a number"},
                                   {"TILE", "", "must be a number"},
                                   {"TILE", "1.5", "must be an integer"},
                                   {"T", "1", "is a table"}};
  for (const auto& [name, value, words] : kCases) {
    const absl::Status status = Parse(source, {{{name, value}}}).status();
    EXPECT_TRUE(absl::StrContains(status.message(), words)) << status;
  }
}

}  // namespace
}  // namespace heddle

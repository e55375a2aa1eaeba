// Runs the built command, as a user would.

#include <sys/wait.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/runtime/sanitizers.h"
#include "heddle/tools/arrays/elements.h"
#include "heddle/tools/arrays/files.h"
#include "heddle/tools/arrays/picture.h"
#include "heddle/tools/cli/verify.h"

namespace heddle::cli {
namespace {

namespace fs = std::filesystem;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr const char* kKernels = R"(const BASE = 1
kernel count(n: i32) -> (a: f32[n], b: i32[n]) {
  a[i] = BASE + i
  b[i] = i32(i)
}
kernel add(x: f32[N], y: f32[N]) -> (z: f32[N]) { z[i] = x[i] + y[i] }
kernel pick(x: f32[N], at: i64) -> (z: f32[]) { z[] = x[at] }
kernel bump(inout x: f32[N]) { x[i] += 1 }
kernel echo(u: u64, i: i8, f: f32, b: bool)
    -> (ou: u64[], oi: i8[], of: f32[], ob: bool[]) {
  ou[] = u; oi[] = i; of[] = f; ob[] = b
}
kernel sevens(x: u8[N]) -> (z: u8[N]) {
  assume N % 7 == 0
  z[i] = x[i]
}
kernel same(x: f32[3, H, W]) -> (z: f32[3, H, W]) { z[c, v, u] = x[c, v, u] }
schedule wide for add { z.vectorize(i, 8) }
)";

struct Result {
  int status;
  std::string out;
  std::string err;
};

// Each test works in a folder of its own, with k.hd and examples/.
class CliTest : public ::testing::Test {
 protected:
  void SetUp() override {
    folder_ = fs::path(::testing::TempDir()) /
              ::testing::UnitTest::GetInstance()->current_test_info()->name();
    fs::create_directories(folder_);
    fs::create_symlink(fs::absolute("tools/heddle"), folder_ / "heddle");
    fs::create_directory_symlink(fs::absolute("examples"),
                                 folder_ / "examples");
    Write("k.hd", kKernels);
    ASSERT_EQ(
        Heddle("run k.hd -k count n=3 -t interp -o a=a.npy -o b=b.npy").status,
        0);
  }

  void Write(const std::string& name, const std::string& text) const {
    std::ofstream(folder_ / name) << text;
  }
  std::string Read(const std::string& name) const {
    return arrays::ReadFile(folder_ / name, 1 << 24).value();
  }
  std::set<fs::path> Files() const {
    return {fs::directory_iterator(folder_), fs::directory_iterator()};
  }

  // `words` is shell text.
  Result Heddle(const std::string& words) const {
    setenv("FOLDER", folder_.c_str(), 1);
    const std::string line = "cd \"$FOLDER\" && { " + limits_ + "./heddle " +
                             words + "; } >stdout 2>stderr";
    // NOLINTNEXTLINE(bugprone-command-processor): the cases use pipes.
    const int status = std::system(line.c_str());
    return {WEXITSTATUS(status), Read("stdout"), Read("stderr")};
  }

  // The stdout of a command that must succeed.
  std::string Output(const std::string& words) const {
    const Result result = Heddle(words);
    EXPECT_EQ(result.status, 0) << words << "\n" << result.err;
    return result.out;
  }

  struct Failure {
    std::string words;
    std::string message;
  };

  void ExpectFailures(int status, const std::vector<Failure>& failures) const {
    const std::set<fs::path> before = Files();
    for (const auto& [words, message] : failures) {
      const Result result = Heddle(words);
      EXPECT_EQ(result.status, status) << words;
      EXPECT_THAT(result.err, HasSubstr("error: ")) << words;
      EXPECT_THAT(result.err, HasSubstr(message)) << words;
      EXPECT_EQ(Files(), before) << words;
    }
  }

  fs::path folder_;
  std::string limits_;  // Shell text to go before each command.
};

TEST_F(CliTest, TheChosenScheduleCanBePasted) {
  const std::string show = "show examples/blur.hd --stage schedule";
  const std::string chosen = Output(show);
  EXPECT_THAT(chosen, HasSubstr("parallel"));
  EXPECT_THAT(Output(show + " --size H=8,W=8"),
              testing::Not(HasSubstr("parallel")));
  Write("mine.hd", Read("examples/blur.hd") + chosen);
  EXPECT_EQ(Output("show mine.hd -s chosen"), Output("show mine.hd"));
  ExpectFailures(1, {{show + " --size N=8", "no size `N`"}});
}

TEST_F(CliTest, TunePrintsAScheduleWhenTimeIsUpOrOnInterrupt) {
  const std::string tune = "tune examples/blur.hd --verify --seconds ";
  // The first tick of the bar shows that the handler is in place.
  const std::string interrupt =
      "1000 2>bar & until grep -qs % bar; do sleep 0.1; done; kill -INT $!; "
      "wait $!";
  for (const std::string& rest : {std::string("0.5"), interrupt}) {
    const std::string best = Output(tune + rest);
    Write("mine.hd", Read("examples/blur.hd") + best);
    const char* name = best.starts_with("schedule chosen") ? "chosen" : "tuned";
    EXPECT_EQ(Heddle(absl::StrCat("run mine.hd --verify -s ", name)).status, 0)
        << best;
  }
  ExpectFailures(1, {{"tune k.hd -k pick at=999", "`x`"}});
  ExpectFailures(
      2, {{tune + "0", "above 0"}, {tune + "1 -t interp", "nothing of speed"}});
}

TEST_F(CliTest, FmtChangesAllFilesOrNone) {
  const std::string untidy = "const N=3 # Three.";
  const std::string tidy = "const N = 3  # Three.\n";
  Write("one.hd", untidy);
  Write("two.hd", "const = ");
  EXPECT_EQ(Output("fmt - <one.hd"), tidy);
  ExpectFailures(1, {{"fmt -w one.hd two.hd", "two.hd:1:"},
                     {"fmt --check one.hd", "not formatted: one.hd"},
                     {"show k.hd -k add --html k.hd", "would replace"}});
  EXPECT_EQ(Read("one.hd"), untidy);
  EXPECT_EQ(Output("fmt -w one.hd") + Output("fmt --check one.hd"), "");
  EXPECT_EQ(Read("one.hd"), tidy);
}

TEST_F(CliTest, EveryCommandHasHelp) {
  for (const std::string name :
       {"run", "check", "show", "opt", "bench", "tune", "fmt", "targets"}) {
    EXPECT_THAT(Output("--help"), HasSubstr(name));
    EXPECT_THAT(Output(name + " --help"), StartsWith("usage: heddle " + name));
  }
}

TEST_F(CliTest, AWrongCommandLineExitsWithTwo) {
  ExpectFailures(2, {{"", "usage"},
                     {"rnu k.hd", "did you mean `run`"},
                     {"run", "FILE"},
                     {"run k.hd --verfy", "did you mean `--verify`"},
                     {"run k.hd -size N=1", "did you mean `--size`"},
                     {"run k.hd --size N=-1", "N=-1"},
                     {"run k.hd -s", "needs"},
                     {"run k.hd --strict=no", "takes no value"},
                     {"run k.hd a.npy", "NAME=a.npy"},
                     {"run k.hd x=1 x=2", "twice"},
                     {"run k.hd -t tpu", "unknown target"},
                     {"check k.hd --json", "does not take"}});
}

TEST_F(CliTest, AUsersFaultExitsWithOneAndWritesNothing) {
  Write("syntax.hd", "kernel k(a: f32[N]) -> (b: f32[N]) {\n  b[i] = *\n}");
  Write("cut.npy", Read("a.npy").substr(0, 130));
  Write("kept.npy", "kept");
  Output("run k.hd -k count n=2 -t interp -o a=two.npy");
  const std::string add = "run k.hd -t interp -k add -o z=z.npy ";
  const std::string count = "run k.hd -t interp -k count -o a=kept.npy ";
  ExpectFailures(
      1, {{"run missing.hd -t interp", "missing.hd: No such file"},
          {"run syntax.hd -t interp -o b=z.npy", "syntax.hd:2:10: error:"},
          {"run k.hd -t interp", "-k"},
          {"run k.hd -k cuont -t interp", "did you mean `count`"},
          {add + "-s wdie", "did you mean `wide`"},
          {add + "x=missing.npy", "`x` from missing.npy: No such file"},
          {add + "x=cut.npy", "truncated"},
          {add + "x=k.hd", "not a .npy, PNG or JPEG"},
          {add + "x=b.npy", "`x` is f32[N], but b.npy holds i32[3]"},
          {add + "x=a.npy y=two.npy", "N = 3 comes from `x`"},
          {add + "x=a.npy --size N=4", "contradicts `x`"},
          {add + "x=examples/test_card.png", "is a picture"},
          {add + "N=4", "--size N=4"},
          {add + "--size n=4", "did you mean `N`"},
          {add + "--size N=200000000000000", "not enough memory"},
          {count + "n=0x80000000", "`n` is i32"},
          {count + "n=1.5", "not an integer"},
          {count + "n=-1", "`a`"},
          {count + "-o c=c.npy", "no output `c`"},
          {count + "-o b=b.txt", "must end in"},
          {count + "-o b=b.png", "a picture is"},
          {count + "-o b=nowhere/b.npy", "folder does not exist"},
          {count + "-o b=./kept.npy", "goes there too"},
          {count + "-o b=/dev/full", "No space"},
          {"run k.hd -t interp -k echo f=1e39", "outside its range"},
          {"run k.hd -t interp -k pick x=a.npy at=3 -o z=kept.npy", "`x`"}});
  EXPECT_EQ(Read("kept.npy"), "kept");
}

TEST_F(CliTest, AFileFromAnyEditorGivesTheSameResult) {
  const auto untidy = [](const std::string& text) {
    return "\xEF\xBB\xBF" + absl::StrReplaceAll(absl::StripSuffix(text, "\n"),
                                                {{"\n", "\r\n"}, {"  ", "\t"}});
  };
  const std::string count = " -k count n=3";
  Write("untidy.hd", untidy(kKernels));
  Write("untidy.ir", untidy(Output("opt k.hd -k count")));
  for (const char* file : {"untidy.hd", "untidy.ir"}) {
    EXPECT_EQ(Output(absl::StrCat("run ", file, count)),
              Output("run k.hd" + count));
  }
  EXPECT_EQ(Output("fmt untidy.hd"), Output("fmt k.hd"));
  Write("lines", untidy("  4:1\n8:2\n"));
  EXPECT_EQ(Output("layout - <lines"), "4:1\n8:2\n");
  Write("known", untidy("# None.\n"));
  Output("conform --filter math/exp/f16 --known-failures known");
}

TEST_F(CliTest, PathsMayHaveSpacesAccentsAndDashes) {
  const std::string stem = "déjà vu/Zoë’s – 1";
  const auto path = [&](const char* end) { return "'" + stem + end + "'"; };
  fs::create_directory(folder_ / "déjà vu");
  Write(stem + ".hd", kKernels);
  Write("“a”.npy", Read("a.npy"));
  const std::string add = path(".hd") + " -k add ";
  Output("run " + add + "x=“a”.npy y=a.npy -o " + path(".npy"));
  EXPECT_EQ(Output("run " + add + "y=a.npy x=" + path(".npy")),
            "z: f32[3] = [3, 6, 9]\n");
  Output("check " + add);
  Output("bench " + add + "--runs 1");
  Output("tune " + add + "--seconds 0.1");
  Output("fmt -w " + path(".hd"));
  Output("compile " + add + "-o " + path(""));
  Output("opt " + add + "-o " + path(".pb"));
  Output("show " + add + "--html " + path(".html"));
  Output("layout 4:1 --svg " + path(".svg"));
  Output("conform --filter math/exp/f16 --junit " + path(".xml"));
  for (const char* end : {"/libadd.a", ".pb", ".html", ".svg", ".xml"}) {
    EXPECT_NE(Read(stem + end), "") << end;
  }
}

TEST_F(CliTest, PastedPunctuationIsNamedWithItsFix) {
  const std::string minus = "typographic minus `−`\nhelp: type a plain `-`";
  const std::string dash = "typographic dash `–`\nhelp: type a plain `-`";
  const std::string quote = "typographic quote `“`\nhelp: type a plain `\"`";
  const std::string echo = "run k.hd -k echo ";
  ExpectFailures(2, {{echo + "i=−1", minus},
                     {echo + "f=1e−3", minus},
                     {echo + "-D BASE=−1", minus},
                     {echo + "-–verify", dash},
                     {echo + "-t cuda–sim", dash},
                     {echo + "-o ou=“u.npy”", quote},
                     {"run –k echo k.hd", dash},
                     {"run “k.hd”", quote},
                     {"run k.hd -k “echo”", quote},
                     {"compile k.hd -k add -o “lib”", quote},
                     {"fmt –w k.hd", dash},
                     {"layout 4:−1", minus},
                     {"layout “4:1 o 4:1”", quote},
                     {"–help", dash}});
  Write("minus.hd", "const A = −1");
  ExpectFailures(1, {{"check minus.hd", "help: write `-`"}});
}

TEST_F(CliTest, AnArrayOfAnotherKindIsNamedWithItsFix) {
  Write("wide.hd", "kernel k() -> (a: f64[3]) { a[i] = 1 }");
  Output("run wide.hd -t interp -o wide.npy");
  ExpectFailures(1, {{"run k.hd -k bump x=wide.npy", "wide.npy holds f64[3]"},
                     {"run k.hd -k bump x=wide.npy", "astype(\"float32\")"}});
  const Result gray = Heddle("run examples/blur.hd img=examples/test_card.png");
  EXPECT_EQ(gray.status, 0);
  EXPECT_THAT(
      gray.err,
      ContainsRegex(R"(`img`.*colour to gray.*declare u16\[H, W, 3\])"));
}

TEST_F(CliTest, AFullDiskDamagesNoFile) {
  const std::vector<std::string> kept = {"z.npy",  "add.h", "libadd.a", "f.ir",
                                         "k.html", "l.svg", "c.xml"};
  for (const std::string& name : kept) {
    Write(name, "kept");
  }
  const std::string untidy = "const N=3 # " + std::string(2000, '.');
  Write("untidy.hd", untidy);
  const std::string full = "File too large";
  limits_ = "ulimit -f 1; ";
  ExpectFailures(1, {{"run k.hd -k add --size N=1000 -o z.npy", full},
                     {"compile k.hd -k add -o .", full},
                     {"compile k.hd -k add -o new/folder", full},
                     {"opt examples/blur.hd -p standard -o f.ir", full},
                     {"show k.hd -k add --html k.html", full},
                     {"layout '(8,8)' --svg l.svg", full},
                     {"fmt -w untidy.hd", full},
                     {"conform --filter bits/xor --junit c.xml", full},
                     {"show k.hd -k add >/dev/full", "No space"}});
  for (const std::string& name : kept) {
    EXPECT_EQ(Read(name), "kept") << name;
  }
  EXPECT_EQ(Read("untidy.hd"), untidy);

  fs::create_directory(folder_ / "cache");
  limits_ += "HEDDLE_KERNEL_CACHE=\"$PWD/cache\" ";
  EXPECT_EQ(Output("run k.hd -k bump x=a.npy"), "x: f32[3] = [2, 3, 4]\n");
  EXPECT_TRUE(fs::is_empty(folder_ / "cache"));
}

TEST_F(CliTest, TooLittleMemoryDamagesNoFile) {
  Write("z.npy", "kept");
  ExpectFailures(
      1,
      {{"run k.hd -k same -o z.npy --size H=140737488355327,W=140737488355327",
        "too large"}});
  // Sanitizers map more than any such limit.
#ifndef HEDDLE_SANITIZED
  limits_ = "ulimit -v 3000000; ";
  for (const std::string command : {"run", "bench", "tune"}) {
    ExpectFailures(1, {{command + " k.hd -k add -o z.npy --size N=1000000000",
                        "not enough memory"}});
  }
#endif
  EXPECT_EQ(Read("z.npy"), "kept");
}

TEST_F(CliTest, ScalarsAreExact) {
  EXPECT_EQ(Output("run k.hd -t interp -k echo u=0xFFFFFFFFFFFFFFFF i=-128 "
                   "f=-inf b=false"),
            "ou: u64[] = 18446744073709551615\noi: i8[] = -128\n"
            "of: f32[] = -inf\nob: bool[] = false\n");
}

TEST_F(CliTest, ArraysGoThroughFilesAndPipes) {
  Output("run k.hd -t interp -k bump x=a.npy -o x=a.npy");
  EXPECT_EQ(Output("run k.hd -t interp -kcount n=3 -DBASE=10 -o a=- | ./heddle "
                   "run k.hd --target=interp -k add x=a.npy y=/dev/stdin"),
            "z: f32[3] = [12, 14, 16]\n");
}

TEST_F(CliTest, MadeUpInputsFollowTheSeedAndTheAssumptions) {
  const std::string add = "run k.hd -t interp -k add x=a.npy";
  EXPECT_THAT(Heddle(add).err, HasSubstr("made up y: f32[3]"));
  EXPECT_EQ(Output(add), Output(add + " --seed 0"));
  EXPECT_NE(Output(add), Output(add + " --seed 1"));
  EXPECT_THAT(Output("run k.hd -t interp -k sevens"), StartsWith("z: u8[126]"));
}

TEST_F(CliTest, APictureSurvivesAPlanarFloatKernel) {
  Output("run k.hd -t interp -k same x=examples/test_card.png -o z.png");
  EXPECT_TRUE(std::ranges::equal(
      arrays::DecodePng(Read("z.png"))->samples.bytes(),
      arrays::DecodePng(Read("examples/test_card.png"))->samples.bytes()));
}

TEST_F(CliTest, BenchRestoresInouts) {
  EXPECT_THAT(Output("bench k.hd -t interp -k bump x=a.npy --runs 3 --json "
                     "--verify -o x=x.npy"),
              ContainsRegex(R"(^\{"compile_s": [-e.0-9]+, "median_s": )"
                            R"([-e.0-9]+, "min_s": [-e.0-9]+\})"));
  EXPECT_EQ(Output("run k.hd -t interp -k pick x=x.npy at=0"),
            "z: f32[] = 2\n");
}

TEST_F(CliTest, CompileWritesAnArtifactWhereThereAreNoLibraries) {
  const std::string add = "compile k.hd -k add -t opencl:generic ";
  ExpectFailures(1, {{add + "-o out --emit library", "not to a library"}});
  EXPECT_THAT(Heddle(add + "-o out").err, HasSubstr("out/add.pb is an"));
  Output(add + "-o add.pb --emit artifact");
  EXPECT_EQ(Read("out/add.pb"), Read("add.pb"));
}

TEST_F(CliTest, CheckReportsEveryRefusal) {
  EXPECT_EQ(Output("check k.hd -s wide"), "add: ok under wide\n");
  Write("bad.hd",
        "kernel k(a: f32[N]) -> (b: f32[N]) { b[i] = a[i] }\n"
        "schedule one for k { b.parallel(j) }\n"
        "schedule two for k { c.parallel(i) }\n");
  Write("past.hd", "kernel k(a: f32[N]) -> (b: f32[]) { b[] = a[N] }");
  ExpectFailures(1, {{"check bad.hd", "bad.hd:2:"},
                     {"check bad.hd", "bad.hd:3:"},
                     {"check past.hd -t interp", "past.hd:1:"}});
}

TEST_F(CliTest, EveryStageShows) {
  const std::string show = "show k.hd -k add -s wide --stage ";
  std::set<std::string> texts;
  for (const char* stage : {"loops", "unpack", "lowered", "code", "asm"}) {
    texts.insert(Output(show + stage));
  }
  EXPECT_EQ(texts.size(), 5U);
  EXPECT_EQ(Output(show + "asm | true"), "");
  ExpectFailures(2, {{show + "lowerd", "did you mean `lowered`"}});
  EXPECT_THAT(Output("targets"), ContainsRegex("cpu +runs here"));
}

TEST_F(CliTest, IrOfEveryStageIsAFileLikeItsSource) {
  const std::string source = "examples/blur.hd -s cpu";
  const std::string data = " img=examples/test_card.png";
  const std::string answer = Output("run " + source + data + " -o - | cksum");
  for (const std::string stage :
       {"loops", "partition", "unpack", "flatten", "lowered"}) {
    const std::string text =
        Output(absl::StrCat("show ", source, " --stage ", stage));
    Write("f.ir", text);
    Output("opt f.ir -o f.pb");
    EXPECT_EQ(Output("opt f.ir"), text);
    EXPECT_EQ(Output("opt f.pb"), text);
    EXPECT_EQ(Output("run f.ir" + data + " -o - | cksum"), answer) << stage;
    EXPECT_THAT(Output("run f.pb --size H=5,W=37 --verify"),
                ContainsRegex("u16.5, 37.*exactly"));
  }
  EXPECT_EQ(Output("show f.pb --stage lowered"), Read("f.ir"));
  EXPECT_EQ(Output("check f.ir -k blur"), "blur: ok\n");
  EXPECT_THAT(Output("bench f.ir --runs 1"), StartsWith("blur -t cpu: "));
  // Made-up sizes respect what the function asserts.
  Output("opt k.hd -k sevens -p standard -o sevens.ir");
  EXPECT_THAT(Output("run sevens.ir -t interp"), HasSubstr("u8[126]"));
  Write("cut.pb", Read("f.pb").substr(0, 99));
  Write("cut.ir", Read("f.ir").substr(0, 300));
  ExpectFailures(1, {{"run sevens.ir --size N=8", "N % 7 == 0"},
                     {"run f.ir -s cpu", "leave out -s"},
                     {"run f.ir -k other", "holds the function `blur`"},
                     {"run f.ir -D N=1", "no `const`"},
                     {"opt cut.pb -o out.ir", "cut.pb"},
                     {"opt cut.ir -o out.ir", "cut.ir:"}});
}

TEST_F(CliTest, OptRunsThePassesThatItIsGiven) {
  const std::string add = "k.hd -k add -s wide ";
  EXPECT_EQ(Output("opt " + add + "-p standard,merge_updates,prefetch_ahead"),
            Output("show " + add + "--stage lowered"));
  const Result result = Heddle(
      "opt " + add + "-p unpack,flatten -p unpack --dump-after flatten --time");
  EXPECT_THAT(result.err, StartsWith("# after flatten\n" + result.out));
  EXPECT_THAT(result.err, ContainsRegex("unpack +[0-9.]+ ms\ntotal"));
  EXPECT_THAT(Output("opt --list-passes"), ContainsRegex("\nflatten +turns"));
  EXPECT_THAT(Output("run " + add + "-p unpack,simplify -t interp --verify"),
              HasSubstr("verified"));
  ExpectFailures(1,
                 {{"opt " + add + "-p flatten -o f.ir", "run `unpack` first"},
                  {"check " + add + "-p flatten", "run `unpack` first"},
                  {"opt " + add + "-o ./k.hd", "it is the input"},
                  {"opt " + add + "-o no/f.ir", "cannot write no/f.ir"}});
  ExpectFailures(2, {{"opt k.hd -p flaten", "did you mean `flatten`"},
                     {"opt k.hd -p unpack,", "names of passes"},
                     {"opt " + add + "--dump-after unpack", "does not run"}});
}

TEST_F(CliTest, IrThatStraysIsTheUsersFault) {
  Write("stray.ir", R"(function f(a: handle) {
    out b: i32[2] of a
    b[1 << 44] = 1
  })");
  ExpectFailures(1, {{"run stray.ir -t interp", "strays from dimension 0"}});
}

TEST_F(CliTest, ReadmeCommandFiltersThePicture) {
  Output(
      "run examples/unsharp.hd -s cpu img=examples/test_card.png sigma=1.5 "
      "amount=1 -o out=sharp.png");
  EXPECT_EQ(arrays::Describe(arrays::DecodePng(Read("sharp.png"))->samples),
            "u8[120, 160, 3]");
  EXPECT_NE(Read("sharp.png"), Read("examples/test_card.png"));
}

TEST_F(CliTest, ExamplesMatchTheInterpreter) {
  Write("matrix.hd",
        "kernel k() -> (a: f32[67, 67]) {\n"
        "  a[i, j] = select(i == j, 9.0, 1 / f32(2 + i + j))\n"
        "}");
  Output("run matrix.hd -t interp -o matrix.npy");
  const std::string picture = " --size H=67,W=43";
  for (const std::string& example : std::vector<std::string>{
           "attention.hd --size N=31,M=67,D=13,E=19",
           "bilateral_grid.hd" + picture, "blur.hd" + picture,
           "blocked_lu.hd -D BLOCK=16 a=matrix.npy", "cholesky.hd a=matrix.npy",
           "jacobi_time_tiled.hd steps=12" + picture,
           "conv_layer.hd --size N=2,H=11,W=9,CI=5,CO=19",
           "harris.hd" + picture, "hist_equalize.hd" + picture,
           "iir_blur.hd --size C=3" + picture, "jacobi2d.hd" + picture,
           "local_laplacian.hd" + picture, "matmul.hd --size M=139,N=19,K=17",
           "softmax.hd --size R=37,C=67", "spmv.hd", "unsharp.hd" + picture}) {
    EXPECT_THAT(Output("run -s cpu --verify examples/" + example),
                HasSubstr("verified"));
  }
}

TEST_F(CliTest, ExamplesHaveOnlyLegalSchedules) {
  for (const fs::path& file : fs::directory_iterator("examples")) {
    if (file.extension() == ".hd") {
      EXPECT_THAT(Output("check " + file.string()), HasSubstr("ok under"));
    }
  }
}

TEST_F(CliTest, EvaluatesAndDrawsLayouts) {
  EXPECT_EQ(Output("layout 'left_inverse((128,160):(65536,1))'"),
            "(65536,128):(128,1)\n");
  EXPECT_EQ(Output("layout '(2,2):(9,1)' --table"),
            "(2,2):(9,1)\n  |  0  1\n--+------\n0 |  0  1\n1 |  9 10\n");
  EXPECT_THAT(Output("layout '(2,2):(0,2)' --table --tile '(2,2)'"),
              HasSubstr("0 | T0+V0 T0+V1\n1 |     .     .\n"));
  Output("layout 'Sw<1,0,1> o (2,2):(2,1)' --svg swizzle.svg");
  EXPECT_THAT(Read("swizzle.svg"), HasSubstr(">Sw&lt;1,0,1&gt; o 0 o "));
  EXPECT_EQ(Output("layout 'Sw<1,0,1> o (2,2):(2,1)' --svg -"),
            Read("swizzle.svg"));
  Output("layout ldmatrix.x4.trans --svg atom.svg");
  EXPECT_THAT(Read("atom.svg"), HasSubstr(">T31<"));
  EXPECT_THAT(Output("layout --list"), HasSubstr("tcgen05.ld"));

  Write("lines",
        "size(4:2) # Four.\r\n\n# A comment.\r  coalesc(4:2)\n(2,3):(1,2)(5)");
  const Result lines = Heddle("layout - <lines");
  EXPECT_EQ(lines.status, 1);
  EXPECT_EQ(lines.out, "4\nrefused\n5\n");
  EXPECT_THAT(lines.err, StartsWith("<stdin>:4:3: error: "));
  EXPECT_THAT(lines.err, HasSubstr("did you mean `coalesce`?"));

  ExpectFailures(1, {{"layout 'size(composition((5,3):(3,1),8:3))'",
                      "<expression>:1:6: error: cannot compose"},
                     {"layout '(512,512):(1,512)' --svg big.svg", "the limit"},
                     {"layout 4:1 --svg no/such.svg", "no/such.svg"},
                     {"layout '(4,4):(1,4)' --table --tile 8", "outside"},
                     {"layout 'size(4:1)' --table", "cannot draw a number"}});
  ExpectFailures(2, {{"layout", "needs an EXPRESSION"},
                     {"layout 4:1 4:1", "unexpected argument"},
                     {"layout - --svg all.svg", "one expression"}});
}

TEST(DifferenceTest, SaysWhereAndAllowsOnlyTheTolerance) {
  const std::vector<int64_t> shape = {2, 2};
  const Tensor want = arrays::NewTensor(Scalar::kF32, shape).value();
  const Tensor got = arrays::NewTensor(Scalar::kF32, shape).value();
  want.as<float>()[2] = 8;
  got.as<float>()[2] = 9;
  EXPECT_EQ(Difference(got, want, {.relative = 0.2}), "");
  EXPECT_EQ(Difference(got, want, {.relative = 0.1}),
            "in 1 of 4 elements; at [1, 0] it is 9, not 8");
}

TEST_F(CliTest, ConformRunsListsAndReports) {
  EXPECT_EQ(Output("conform --list --filter 'math/exp/f16,bits/?or/u8/v*'"),
            "bits/xor/u8/vector\nmath/exp/f16/scalar\nmath/exp/f16/vector\n");
  EXPECT_THAT(Output("conform --filter math/exp/f16 --junit out.xml"),
              ContainsRegex("\nmath +2 +2 +0 +0 +0 "));
  EXPECT_THAT(Read("out.xml"), HasSubstr("name=\"math/exp/f16/vector\""));

  Write("known", "# None is left.\nmath/exp: it was inexact\n");
  const Result stale =
      Heddle("conform --filter math/exp/f16 --known-failures known");
  EXPECT_EQ(stale.status, 1);
  EXPECT_THAT(stale.out, HasSubstr("unexpected pass"));

  ExpectFailures(1, {{"conform --known-failures k.hd", "`PATTERN: REASON`"},
                     {"conform --known-failures none", "`none`"},
                     {"conform --junit no/such.xml", "no/such.xml"}});
  ExpectFailures(2, {{"conform -t cpv", "did you mean `cpu`"},
                     {"conform -t interp", "the reference"},
                     {"conform --filter barrier", "did you mean `barriers`"},
                     {"conform --hang-seconds 0", "from 1"}});
}

TEST_F(CliTest, ProfilesEachStage) {
  Write("two.hd", R"(kernel two(x: f32[N]) -> (z: f32[N]) {
  func slow[i] = sum(k in 0..300: x[i] * f32(k))
  z[i] = slow[i] + 1
})");
  const Result result =
      Heddle("bench two.hd -s naive --size N=4096 --profile --json");
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out,
              ContainsRegex(R"("name": "slow", "time_s": [^,]*[1-9][^,]*, )"
                            R"("flop": 2457600, "peak_bytes": 163[0-9][0-9])"));
  EXPECT_THAT(result.out, HasSubstr(R"("flop": 4096, "peak_bytes": 0)"));
  EXPECT_THAT(result.out, HasSubstr("limit_gb_per_s"));
  for (const std::string target : {"interp", "cuda-sim"}) {
    const Result refused = Heddle("bench two.hd --profile -t " + target);
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.err, HasSubstr("profile"));
  }
}

TEST_F(CliTest, KeepsWhatItRunsAndNotWhatItTimes) {
  const fs::path cache = folder_ / "kept";
  setenv("HEDDLE_KERNEL_CACHE", cache.c_str(), 1);
  EXPECT_EQ(Heddle("bench k.hd -k add --runs 1").status, 0);
  EXPECT_FALSE(fs::exists(cache));
  const Result first = Heddle("run k.hd -k add");
  EXPECT_FALSE(fs::is_empty(cache));
  EXPECT_EQ(Heddle("run k.hd -k add").out, first.out);
  unsetenv("HEDDLE_KERNEL_CACHE");
}

}  // namespace
}  // namespace heddle::cli

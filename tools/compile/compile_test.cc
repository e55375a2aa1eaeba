// Builds and runs programs on what `heddle compile` writes, with the system's
// compilers and under QEMU. A test is skipped if its tools are not installed.

#include <sys/wait.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/backends/c_texts.h"
#include "heddle/backends/interp/interpreter.h"
#include "heddle/library.h"
#include "heddle/runtime/core/core.h"
#include "heddle/testing/compare.h"
#include "heddle/tools/arrays/files.h"

namespace heddle {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

constexpr const char* kLinkFlags = " -Wl,--fatal-warnings ";
constexpr const char* kLibraries =
    " libscale.a liblookup.a libecho.a libtask.a -lpthread -lm ";

#define SKIP_WITHOUT(tools)                              \
  if (Shell(absl::StrCat("hash ", tools)).status != 0) { \
    GTEST_SKIP() << "not installed: one of " << (tools); \
  }

// Each test works in a folder of its own.
class CompileTest : public ::testing::TestWithParam<const char*> {
 protected:
  struct Result {
    int status;
    std::string text;  // Of stdout and stderr.
  };

  void SetUp() override {
    const auto* test = ::testing::UnitTest::GetInstance()->current_test_info();
    folder_ = fs::path(::testing::TempDir()) / test->name();
    fs::create_directories(folder_);
    fs::create_symlink(fs::absolute("tools/heddle"), folder_ / "heddle");
    for (const char* name : {"caller.c", "kernels.hd"}) {
      fs::copy(fs::path("tools/compile") / name, folder_);
    }
    setenv("FOLDER", folder_.c_str(), 1);
  }

  void Write(const std::string& name, std::string_view bytes) const {
    std::ofstream(folder_ / name) << bytes;
  }
  std::string Read(const std::string& name) const {
    return arrays::ReadFile(folder_ / name, 1 << 28).value();
  }

  Result Shell(const std::string& script) const {
    Write("script", script);
    const char* line = "cd \"$FOLDER\" && bash -e script >log 2>&1";
    // NOLINTNEXTLINE(bugprone-command-processor): users work from a shell.
    const int status = std::system(line);
    return {WEXITSTATUS(status), Read("log")};
  }

  void ExpectQuiet(const std::string& script) const {
    const Result result = Shell(script);
    EXPECT_EQ(result.status, 0) << script;
    EXPECT_EQ(result.text, "") << script;
  }

  void CompileKernels(const std::string& target) const {
    ExpectQuiet(absl::StrCat("k() { ./heddle compile kernels.hd -o . -t ",
                             target,
                             R"( -k "$@"; }
        k scale -s rows -D BIAS=7; k lookup -s stored
        k free --name echo; k task -s wide)"));
  }

  absl::Status CompareOnArm(const Kernel& kernel, const Schedule& schedule,
                            test::Trials trials) const;
  absl::Status CallOnArm(const Kernel& kernel,
                         std::span<const Argument> arguments) const;

  fs::path folder_;
  bool is_approximate_ = false;
};

TEST_P(CompileTest, LinksIntoProgramsAndSharedLibraries) {
  const std::string cc = GetParam();
  SKIP_WITHOUT(cc.substr(0, cc.find(' ')));
  CompileKernels("cpu:multi");
  ExpectQuiet(absl::StrCat(
      cc, " -Wall -Wextra -pedantic -Werror -c caller.c\n", "link='",
      cc.substr(0, cc.find(' ')), kLinkFlags, "'\n", "$link caller.o",
      kLibraries, "&& ./a.out\n",
      // Every copy of the runtime is linked, and still only one is used.
      "$link caller.o -Wl,--whole-archive lib*.a -Wl,--no-whole-archive "
      "-lpthread -lm && ./a.out\n",
      "for k in scale lookup echo task; do\n"
      "  $link -shared -Wl,-z,text,-z,defs,-u,$k lib$k.a -lpthread -lm -o "
      "$k.so\n"
      "done\n"
      "$link caller.o ./*.so -lpthread && ./a.out"));
}

INSTANTIATE_TEST_SUITE_P(Compilers, CompileTest,
                         ::testing::Values("cc -std=c99", "clang -std=c11",
                                           "c++ -x c++ -std=c++11"));

TEST_F(CompileTest, NeedsNoSupportLibraryOnAnyTarget) {
  SKIP_WITHOUT("cc");
  for (const char* target : {"cpu", "cpu:x86-64", "cpu:x86-64-v2",
                             "cpu:x86-64-v3", "cpu:x86-64-v4"}) {
    CompileKernels(target);
    ExpectQuiet(absl::StrCat("cc -nodefaultlibs caller.c", kLibraries, "-lc"));
  }
}

TEST_F(CompileTest, HeadersGoWithDlpackInEitherOrderWhateverThePath) {
  SKIP_WITHOUT("cc c++");
  Write("real.h", c_texts::kDlpack);
  Write("a.c", "#include \"real.h\"\n#include \"scale.h\"\n");
  Write("b.c",
        "#define x !\n#include \"scale.h\"\n#include \"scale.h\"\n"
        "#undef x\n#include \"real.h\"\nDLManagedTensorVersioned whole;\n"
        "int (*function)(DLTensor*, float, DLTensor*) = scale;\n");
  ExpectQuiet(absl::StrCat(R"(file=$'*/ "%s\n??/\\'
      mkdir -p "${file%/*}"; cp kernels.hd "$file"
      ./heddle compile "$file" -k scale -o .
      flags='-fsyntax-only -Wall -Wextra -pedantic -Werror'
      cc $flags a.c b.c; c++ $flags -x c++ a.c b.c
      mkdir dlpack; cp real.h dlpack/dlpack.h; cc $flags -I. a.c b.c)"));
  EXPECT_THAT(Read("scale.h"), HasSubstr("//   input   x: f32[H, W]\n"
                                         "//   scalar  factor: f32\n"
                                         "//   output  y: f32[H, W]\n"));
}

TEST_F(CompileTest, ThreadsOutliveAnUnloadedLibrary) {
  SKIP_WITHOUT("cc");
  CompileKernels("cpu");
  Write("host.c", R"(#include <dlfcn.h>
      #include <unistd.h>
      int main(void) {
        for (int i = 0; i < 3; ++i) {
          void* plugin = dlopen("./plugin.so", RTLD_NOW);
          if (((int (*)(void))dlsym(plugin, "run"))() || dlclose(plugin)) return 1;
          usleep(10000);
        }
      })");
  ExpectQuiet(absl::StrCat("cc -shared -fPIC -Dmain=run caller.c", kLibraries,
                           "-o plugin.so; cc host.c -ldl; ./a.out"));
}

TEST_F(CompileTest, GivesTheSameBytesAgainAndFromIr) {
  ExpectQuiet(R"(k() { ./heddle compile "$@" -t cpu:multi; }
      k kernels.hd -k scale -s rows -o first/deep
      k kernels.hd -k scale -s rows -o second
      diff -r first/deep second
      k kernels.hd -k scale -s rows --emit ir -o ir.pb
      k kernels.hd -k scale -s rows --emit kernel -o kernel.pb
      k kernels.hd -k scale --emit artifact -o artifact.pb; test -s artifact.pb)");
}

TEST_F(CompileTest, RefusesAndLeavesNothing) {
  const struct {
    const char* words;
    int status;
    const char* message;
  } cases[] = {
      {"-k free -o new", 1, "`free`: the C library has that name\nhelp:"},
      {"-k scale -o new --name exp", 2, "the C library"},
      {"-k scale -o new --name size_t", 2, "the C library"},
      {"-k scale -o new --name features", 2, "the C library"},
      {"-k scale -o new --name main", 2, "C or C++ reserves"},
      {"-k scale -o new --name class", 2, "C or C++ reserves"},
      {"-k scale -o new --name heddle_fail", 2, "Heddle's runtime"},
      {"-k scale -o new --name DLTensor", 2, "DLPack"},
      {"-k scale -o new --name ../x", 2, "not an identifier"},
      {"-k scale -o new/a --name $(printf 'x%.0s' {1..252})", 1, "too long"},
      {"-k scale", 2, "-o"},
      {"-k scale -o new -t interp", 2, "has no code"},
      {"-k scale -o new -t cpu:aarch64,x86-64", 2, "unknown target"},
      {"-k scale -o new --emit libary", 2, "did you mean `library`"},
      {"-k scale -o new --emit ir --name f", 2, "--name"},
      {"-k scale -o new -s none", 1, "no schedule"},
      {"-k scale -o caller.c", 1, "cannot write"},
      {"-k scale -o kernels.hd --emit ir", 1, "is the input"},
  };
  for (const auto& [words, status, message] : cases) {
    const Result result =
        Shell(absl::StrCat("./heddle compile kernels.hd ", words));
    EXPECT_EQ(result.status, status) << words;
    EXPECT_THAT(result.text, HasSubstr(message)) << words;
    EXPECT_EQ(Shell("ls -A | xargs").text,
              "caller.c heddle kernels.hd log script\n");
  }
}

TEST_F(CompileTest, RunsTheBestVersionThatTheProcessorCan) {
  SKIP_WITHOUT("cc qemu-x86_64");
  // QEMU logs the functions that it translates.
  const std::string run = absl::StrCat("cc caller.c", kLibraries, R"(
      for cpu in qemu64 Nehalem Haswell,-xsave Haswell; do
        qemu-x86_64 -cpu $cpu -d in_asm -D trace a.out 2>/dev/null | head -1
        sed -n 's/^IN: scale\.\(x86.*\)\.task$/\1/p' trace | sort -u
      done)");
  CompileKernels("cpu:multi");
  EXPECT_EQ(Shell(run).text, "x86-64\nx86-64-v2\nx86-64-v2\nx86-64-v3\n");
  CompileKernels("cpu:x86-64-v2,x86-64-v4");
  EXPECT_THAT(Shell(run).text,
              ::testing::MatchesRegex(
                  ".* this processor lacks: .*sse4.2.*\n(x86-64-v2\n){3}"));
}

TEST_F(CompileTest, RunsOnArm) {
  SKIP_WITHOUT("aarch64-linux-gnu-gcc qemu-aarch64");
  CompileKernels("cpu:aarch64");
  ExpectQuiet(absl::StrCat("cc=aarch64-linux-gnu-gcc\n",
                           "$cc -nodefaultlibs caller.c", kLibraries, "-lc\n",
                           "$cc -static", kLinkFlags, "caller.c", kLibraries,
                           "&& qemu-aarch64 a.out"));
}

// Reads a memory image, in which pointers are offsets. It starts with a word
// for each argument. Writes it back after the call, which follows this text.
constexpr std::string_view kDriver = R"(#include <stdio.h>
#include "under_test.h"
static union { char bytes[1 << 26]; int64_t whole[1]; double real[1]; } image;
static DLTensor* Array(int i) {
  DLTensor* t = (DLTensor*)(image.bytes + image.whole[i]);
  t->data = image.bytes + (size_t)t->data;
  t->shape = (int64_t*)(t + 1);
  t->strides = t->strides ? t->shape + t->ndim : NULL;
  return t;
}
static int Call(void);
int main(void) {
  const size_t size = fread(image.bytes, 1, sizeof image.bytes, stdin);
  const int code = Call();
  fputs(heddle_last_error(), stderr);
  fwrite(image.bytes, 1, size, stdout);
  return code;
}
static int Call(void) { return under_test)";

// Whether all floats agree to 1 in 10,000 of the largest that is wanted.
bool AreClose(const char* got, std::span<const float> wanted) {
  float scale = 0;
  for (const float value : wanted) {
    scale = std::isfinite(value) ? std::max(scale, std::abs(value)) : scale;
  }
  return std::ranges::all_of(wanted, [&](const float& value) {
    float other = 0;
    std::memcpy(&other, got + 4 * (&value - wanted.data()), 4);
    return other == value || std::abs(other - value) <= scale * 1e-4F ||
           (std::isnan(other) && std::isnan(value));
  });
}

absl::Status CompileTest::CallOnArm(const Kernel& kernel,
                                    std::span<const Argument> arguments) const {
  std::string image(8 * arguments.size(), '\0');
  const auto append = [&](const void* data, size_t bytes) {
    const size_t offset = image.size();
    image.append(static_cast<const char*>(data), bytes);
    image.resize((image.size() + 7) / 8 * 8);
    return offset;
  };
  struct Copy {
    void* home;
    size_t offset;
    size_t bytes;
    bool is_f32;
  };
  std::vector<Copy> copies;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto* tensor = std::get_if<DLTensor*>(&arguments[i]);
    if (tensor == nullptr) {
      std::visit(
          [&](auto value) {
            if constexpr (!std::is_pointer_v<decltype(value)>) {
              std::memcpy(&image[8 * i], &value, sizeof value);
            }
          },
          arguments[i]);
      continue;
    }
    DLTensor moved = **tensor;
    int64_t length = 1;
    for (int d = 0; d < moved.ndim && length > 0; ++d) {
      length =
          moved.shape[d] == 0
              ? 0
              : length + (moved.shape[d] - 1) * heddle_tensor_stride(&moved, d);
    }
    const size_t bytes = length * moved.dtype.bits / 8;
    char* home = static_cast<char*>(moved.data) + moved.byte_offset;
    copies.push_back({home, append(home, bytes), bytes,
                      moved.dtype.code == kDLFloat && moved.dtype.bits == 32});
    std::memcpy(static_cast<void*>(&moved.data), &copies.back().offset, 8);
    moved.byte_offset = 0;
    const size_t offset = append(&moved, sizeof moved);
    append(moved.shape, moved.ndim * sizeof(int64_t));
    append(moved.strides, moved.strides ? moved.ndim * sizeof(int64_t) : 0);
    std::memcpy(&image[8 * i], &offset, 8);
  }
  Write("before", image);
  const Result result = Shell("qemu-aarch64 a.out <before >after");
  if (result.status > 100) {
    return absl::InternalError(kernel.name + " crashed: " + result.text);
  }
  image = Read("after");
  // Floats that are close to the interpreter's count as the same.
  const bool has_reference =
      is_approximate_ && interp::Run(kernel, arguments).ok();
  for (const auto& [home, offset, bytes, is_f32] : copies) {
    if (!has_reference || !is_f32 ||
        !AreClose(&image[offset], {static_cast<float*>(home), bytes / 4})) {
      std::memcpy(home, &image[offset], bytes);
    }
  }
  return result.status == 0 ? absl::OkStatus()
                            : absl::InvalidArgumentError(result.text);
}

absl::Status CompileTest::CompareOnArm(const Kernel& kernel,
                                       const Schedule& schedule,
                                       test::Trials trials) const {
  trials.strict |=
      is_approximate_ && Check(kernel, schedule, {.strict = true}).ok();
  const absl::StatusOr<Library> library = CompileLibrary(
      kernel, schedule, {.target = "cpu:aarch64", .strict = trials.strict},
      "under_test");
  if (!library.ok()) {
    // Which schedules must be refused is the same on every target.
    return Check(kernel, schedule, {.strict = trials.strict}).ok()
               ? library.status()
               : absl::OkStatus();
  }
  Write("under_test.h", library->header);
  Write("under_test.a", library->archive);
  bool is_built = false;
  const auto run = [&](std::span<const Argument> arguments) {
    std::vector<std::string> words;
    for (const Argument& argument : arguments) {
      const size_t i = words.size();
      words.push_back(std::holds_alternative<DLTensor*>(argument)
                          ? absl::StrCat("Array(", i, ")")
                      : std::holds_alternative<double>(argument)
                          ? absl::StrCat("image.real[", i, "]")
                          : absl::StrCat("image.whole[", i, "]"));
    }
    if (!std::exchange(is_built, true)) {
      Write("driver.c",
            absl::StrCat(kDriver, "(", absl::StrJoin(words, ", "), "); }\n"));
      ExpectQuiet(
          "aarch64-linux-gnu-gcc -static driver.c under_test.a -lpthread -lm");
    }
    return CallOnArm(kernel, arguments);
  };
  return test::CompareWithInterpreter(kernel, run, trials).status();
}

// With HEDDLE_ALL_CASES set, it takes every case and example, and minutes.
TEST_F(CompileTest, GivesTheInterpretersAnswersOnArm) {
  SKIP_WITHOUT("aarch64-linux-gnu-gcc qemu-aarch64");
  std::set<fs::path> files;
  for (const char* name : {"half_floats", "histogram_rfactor", "int_division",
                           "nan_min_max", "saturating_casts", "shifts"}) {
    files.insert(absl::StrCat("testing/cases/", name, ".hd"));
  }
  if (std::getenv("HEDDLE_ALL_CASES") != nullptr) {
    files.insert(fs::directory_iterator("testing/cases"), {});
    files.insert(fs::directory_iterator("examples"), {});
  }
  for (const fs::path& file : files) {
    if (file.extension() != ".hd" ||
        file.filename().string().starts_with("reject_")) {
      continue;
    }
    // Cases are written to be exact, and examples are not.
    is_approximate_ = file.parent_path() == "examples";
    const std::string text = arrays::ReadFile(file, 1 << 20).value();
    const test::Trials trials = test::Trials::Parse(text).value();
    const Module module = Parse({file, text}).value();
    for (const Kernel& kernel : module.kernels) {
      for (const std::string& name : ScheduleNames(module, kernel)) {
        if (name != "auto") {
          EXPECT_EQ(
              CompareOnArm(kernel, *FindSchedule(module, kernel, name), trials),
              absl::OkStatus())
              << file << ", " << name;
        }
      }
    }
  }
}

}  // namespace
}  // namespace heddle

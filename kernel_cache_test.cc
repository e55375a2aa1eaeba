#include "heddle/kernel_cache.h"

#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include "gtest/gtest.h"

namespace heddle {
namespace {

namespace fs = std::filesystem;

constexpr char kSource[] = R"(const STEP = 1
kernel add(x: f32[N]) -> (y: f32[N]) { y[i] = x[i] + STEP }
schedule wide for add { y.vectorize(i, 8) }
)";

class KernelCacheTest : public ::testing::Test {
 protected:
  // What the kernel makes of a zero.
  float Run(const std::string& step = "1", const char* schedule = "wide",
            const CompileOptions& options = {}, const char* path = "add.hd") {
    const Module module = Parse({path, kSource}, {{{"STEP", step}}}).value();
    const Kernel& kernel = module.kernels[0];
    const auto add = KernelCache(folder_).Compile(
        kernel, FindSchedule(module, kernel, schedule).value(), options);
    float x = 0;
    float y = -1;
    int64_t size = 1;
    const DLTensor input = {&x, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &size};
    const DLTensor output = {&y, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &size};
    EXPECT_TRUE(add.ok() && (**add)(input, output).ok()) << add.status();
    return y;
  }

  std::map<fs::path, fs::file_time_type> Files() const {
    std::map<fs::path, fs::file_time_type> files;
    for (const auto& entry : fs::directory_iterator(folder_)) {
      files[entry.path()] = entry.last_write_time();
    }
    return files;
  }

  fs::path folder_ =
      fs::path(::testing::TempDir()) /
      ::testing::UnitTest::GetInstance()->current_test_info()->name();
};

TEST_F(KernelCacheTest, LoadsWhatItHasKept) {
  EXPECT_EQ(Run(), 1);
  ASSERT_EQ(Files().size(), 1);
  fs::last_write_time(Files().begin()->first,
                      Files().begin()->second - std::chrono::hours(1));
  const auto before = Files();
  EXPECT_EQ(Run(), 1);
  EXPECT_EQ(Files(), before);
}

TEST_F(KernelCacheTest, TellsApartAllThatChangesTheCode) {
  EXPECT_EQ(Run(), 1);
  EXPECT_EQ(Run("2"), 2);
  EXPECT_EQ(Run("1", "naive"), 1);
  EXPECT_EQ(Run("1", "wide", {.strict = true}), 1);
  EXPECT_EQ(Run("1", "wide", {.target = "cpu:x86-64"}), 1);
  EXPECT_EQ(Run("1", "wide", {}, "other.hd"), 1);
  EXPECT_EQ(Files().size(), 6);
}

TEST_F(KernelCacheTest, KeepsNothingThatItCannotKey) {
  fs::create_directories(folder_);
  EXPECT_EQ(Run("1", "wide", {.target = "interp"}), 1);
  EXPECT_EQ(Run("1", "wide", {.passes = FindPasses({"simplify"}).value()}), 1);
  EXPECT_TRUE(Files().empty());
}

TEST_F(KernelCacheTest, ReplacesADamagedFile) {
  Run();
  const fs::path file = Files().begin()->first;
  const auto size = fs::file_size(file);
  fs::resize_file(file, size - 9);
  EXPECT_EQ(Run(), 1);
  EXPECT_EQ(fs::file_size(file), size);
}

TEST_F(KernelCacheTest, WorksWithoutAFolderThatItCanWrite) {
  std::ofstream(folder_) << "a file";
  EXPECT_EQ(Run(), 1);
}

TEST_F(KernelCacheTest, RemovesOnlyItsOwnOldFiles) {
  fs::create_directories(folder_);
  const auto old = fs::file_time_type::clock::now() - std::chrono::hours(1);
  for (int i = 0; i <= 2000; ++i) {
    const fs::path file =
        folder_ /
        (i == 0 ? "weights.bin" : "0123abcd-" + std::to_string(i) + ".bin");
    std::ofstream(file) << i;
    fs::last_write_time(file, old + std::chrono::seconds(i));
  }
  Run();
  EXPECT_EQ(Files().size(), 1001);
  EXPECT_TRUE(fs::exists(folder_ / "weights.bin"));
  EXPECT_FALSE(fs::exists(folder_ / "0123abcd-1.bin"));
  EXPECT_TRUE(fs::exists(folder_ / "0123abcd-2000.bin"));
}

TEST_F(KernelCacheTest, ServesSeveralProcessesAtOnce) {
  constexpr int kProcesses = 4;
  for (int i = 0; i < kProcesses; ++i) {
    if (fork() == 0) {
      _exit(Run("1") == 1 && Run("2") == 2 && Run("1") == 1 ? 0 : 1);
    }
  }
  for (int i = 0, status = 0; i < kProcesses; ++i) {
    wait(&status);
    EXPECT_EQ(status, 0);
  }
  EXPECT_EQ(Files().size(), 2);
}

}  // namespace
}  // namespace heddle

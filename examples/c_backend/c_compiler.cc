#include "c_compiler.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/ir/status_macros.h"

namespace c_backend {
namespace {

std::string Setting(const char* variable, const char* otherwise) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

absl::Status Unavailable(std::string_view what, int error) {
  return absl::UnavailableError(
      absl::StrCat("error: cannot ", what, ": ", std::strerror(error)));
}

std::string ReadFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

// One run of the compiler, in a new folder that only this user can enter.
class Job {
 public:
  Job() = default;
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() {
    if (!folder_.empty()) {
      for (const std::string& path : {input(), output(), log()}) {
        unlink(path.c_str());
      }
      rmdir(folder_.c_str());
    }
  }

  std::string output() const { return folder_ + "/kernel.out"; }

  absl::Status Compile(std::string_view source,
                       std::vector<std::string> flags) {
    const std::string parent = Setting("TMPDIR", "/tmp");
    // A relative path might read as a flag.
    std::string folder = absl::StrCat(parent.starts_with('/') ? "" : "./",
                                      parent, "/heddle-XXXXXX");
    if (mkdtemp(folder.data()) == nullptr) {
      const int error = errno;
      return Unavailable("make a folder in " + parent, error);
    }
    folder_ = folder;
    if (!(std::ofstream(input()) << source << std::flush)) {
      const int error = errno;
      return Unavailable("write " + input(), error);
    }
    flags.insert(flags.begin(), {Setting("CC", "cc"), "-std=c11", "-fPIC",
                                 "-fno-math-errno", input(), "-o", output()});
    return Run(flags);
  }

 private:
  std::string input() const { return folder_ + "/kernel.c"; }
  std::string log() const { return folder_ + "/log"; }

  absl::Status Run(std::vector<std::string>& command) const {
    std::vector<char*> words;
    words.reserve(command.size() + 1);
    for (std::string& word : command) {
      words.push_back(word.data());
    }
    words.push_back(nullptr);
    const std::string log_path = log();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log_path.c_str(),
                                     O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    pid_t child = 0;
    int error = posix_spawnp(&child, words[0], &actions, nullptr, words.data(),
                             environ);
    posix_spawn_file_actions_destroy(&actions);
    int status = 0;
    while (error == 0 && waitpid(child, &status, 0) < 0) {
      error = errno == EINTR ? 0 : errno;
    }
    if (error != 0) {
      return Unavailable("run the C compiler `" + command[0] + "`", error);
    }
    return status == 0
               ? absl::OkStatus()
               : absl::InternalError(absl::StrCat(
                     "`", command[0], "` failed:\n", ReadFile(log_path)));
  }

  std::string folder_;
};

}  // namespace

absl::Status FindCompiler() {
  static const auto* const found = new absl::Status(
      Job().Compile("#include <stdatomic.h>\n", {"-fsyntax-only"}));
  return absl::IsInternal(*found)
             ? absl::UnavailableError("error: `" + Setting("CC", "cc") +
                                      "` does not compile C11 with atomics")
             : *found;
}

absl::StatusOr<std::string> CompileToAssembly(std::string_view source,
                                              const std::string& optimization) {
  Job job;
  HEDDLE_RETURN_IF_ERROR(job.Compile(source, {optimization, "-S"}));
  return ReadFile(job.output());
}

absl::StatusOr<std::shared_ptr<void>> CompileAndLoad(
    std::string_view source, const std::string& optimization) {
  Job job;
  HEDDLE_RETURN_IF_ERROR(job.Compile(source, {optimization, "-shared", "-lm"}));
  void* library = dlopen(job.output().c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    return absl::UnavailableError(
        absl::StrCat("error: cannot load the kernel: ", dlerror()));
  }
  return std::shared_ptr<void>(library, dlclose);
}

}  // namespace c_backend

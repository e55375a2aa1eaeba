#include "heddle/backends/opencl/source/source.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/backends/c_family/kernel_writer.h"
#include "heddle/backends/c_family/operations.h"
#include "heddle/backends/opencl/source/dialect.h"
#include "heddle/backends/opencl/source/pocl.h"
#include "heddle/ir/traverse_stmt.h"

namespace heddle::opencl {
namespace {

using SharedBuffer = gpu::Kernel::SharedBuffer;

// C lets a compiler take it that such accesses are to different bytes.
bool IsReusedAsAnotherType(const SharedBuffer& buffer,
                           const std::vector<SharedBuffer>& all) {
  auto end = [](const SharedBuffer& of) {
    return of.offset + of.size * Type(of.element).bytes();
  };
  return std::ranges::any_of(all, [&](const SharedBuffer& other) {
    return other.element != buffer.element && other.offset < end(buffer) &&
           buffer.offset < end(other);
  });
}

// Counts those that will still be loops once they are unrolled.
int CountInnermostLoops(const Block& block);

int CountInnermostLoops(const For& loop) {
  return std::max(CountInnermostLoops(loop.body),
                  loop.kind == LoopKind::kUnrolled ? 0 : 1);
}

int CountInnermostLoops(const Block& block) {
  int count = 0;
  for (const Stmt& stmt : block) {
    if (const auto* loop = std::get_if<For>(&stmt)) {
      count += CountInnermostLoops(*loop);
    } else {
      ForEachBlock(stmt, [&](const Block& inner) {
        count += CountInnermostLoops(inner);
      });
    }
  }
  return count;
}

class KernelText final : public c_family::KernelWriter {
 public:
  KernelText(c_family::Unit& unit, const gpu::Kernel& kernel,
             const std::string& symbol)
      : KernelWriter(unit, kernel.body, kernel.thread_index),
        is_alone_(kernel.threads == decltype(kernel.threads){1, 1, 1}),
        threads_(kernel.threads[0]),
        open_loops_(threads_ == 1 ? 0 : kPoclOpenLoops) {
    for (const gpu::Kernel::Parameter& parameter : kernel.parameters) {
      AddParameter(parameter);
    }
    if (!gpu::ChecksOf(kernel).empty()) {
      failure_ = NewName("failure");
      AddPointer({"__global long*", failure_}, /*is_opaque=*/false);
    }
    Line(absl::StrCat("__kernel __attribute__((reqd_work_group_size(",
                      absl::StrJoin(kernel.threads, ", "), ")))"));
    Open(absl::StrCat("void ", symbol, "(",
                      arguments_.empty() ? "void" : "\n    ",
                      absl::StrJoin(arguments_, ",\n    "), ")"));
    for (const std::string& line : offsets_) {
      Line(line);
    }
    for (const auto& [var, bits] : packed_) {
      DefineFromStorage(var, {bits});
    }
    WriteShared(kernel);
    WriteIndices(kernel);
    bool shares_counters = false;
    ForEachStmt(kernel.body, [&](const Stmt& stmt) {
      const auto* loop = std::get_if<For>(&stmt);
      shares_counters |= loop != nullptr && SharesCounter(*loop);
    });
    if (shares_counters) {
      Line(absl::StrCat("heddle_counters(", kPoclCounters, ");"));
    }
    WriteBody(kernel.body);
    Close();
    for (const std::string& macro : macros_) {
      Line("#undef " + macro);
    }
  }

  bool uses_pocl_macros() const { return has_barrier() || hides_loops_; }

 private:
  void AddPointer(const c_family::Declaration& pointer, bool is_opaque) {
    const std::string offset = NewName(pointer.name + ".offset");
    arguments_.push_back(absl::StrCat(pointer.ToString(), ", long ", offset));
    offsets_.push_back(absl::StrCat(pointer.name, " += ", offset,
                                    is_opaque ? " + heddle_zero;" : ";"));
  }

  void AddParameter(const gpu::Kernel::Parameter& parameter) {
    const Expr var = parameter.var;
    if (var.type() == Scalar::kPointer) {
      unit().SetElement(var, parameter.element);
      c_family::Declaration pointer =
          Declare(var, parameter.is_written ? "__global " : "__global const ");
      // With `restrict`, a compiler takes it that barriers change nothing.
      if (!parameter.is_written || !has_global_barrier()) {
        pointer.type += " restrict";
      }
      AddPointer(pointer, parameter.is_written && has_barrier());
      return;
    }
    const Type stored = c_family::StorageOf(var.type().scalar());
    if (stored == var.type() && !c_family::IsSmallIndex(var)) {
      arguments_.push_back(Declare(var).ToString());
      return;
    }
    packed_.emplace_back(var, NewName(var.name() + ".bits"));
    arguments_.push_back(
        absl::StrCat(unit().TypeName(stored), " ", packed_.back().second));
  }

  void WriteShared(const gpu::Kernel& kernel) {
    if (kernel.shared.empty()) {
      return;
    }
    // Whole words, for narrow atomic stores; and C has no empty arrays.
    const int64_t bytes =
        std::max<int64_t>((kernel.shared_bytes + 3) / 4, 1) * 4;
    const std::string memory = NewName("shared.memory");
    Line(absl::StrCat("__local uchar ", memory, "[", bytes,
                      "] __attribute__((aligned(16)));"));
    for (const SharedBuffer& buffer : kernel.shared) {
      unit().SetElement(buffer.pointer, buffer.element);
      auto [type, name] = Declare(buffer.pointer, "__local ");
      if (IsReusedAsAnotherType(buffer, kernel.shared)) {
        const std::string element = NewName(name + ".element");
        Line(absl::StrCat("typedef ",
                          unit().TypeName(c_family::StorageOf(buffer.element)),
                          " __attribute__((may_alias)) ", element, ";"));
        type = absl::StrCat("__local ", element, "*");
      }
      Line(absl::StrCat(type, " ", name, " = (", type, ")(", memory, " + ",
                        buffer.offset,
                        has_barrier() ? ") + heddle_zero;" : ");"));
    }
  }

  // A thread's index is a macro, for the reason that kernel_writer.h gives.
  void WriteIndices(const gpu::Kernel& kernel) {
    const std::vector<Expr> used = FreeVars(kernel.body);
    for (size_t axis = 0; axis < kernel.block_index.size(); ++axis) {
      if (std::ranges::count(used, kernel.block_index[axis]) > 0) {
        DefineFromStorage(kernel.block_index[axis],
                          {absl::StrCat("get_group_id(", axis, ")")});
      }
    }
    for (size_t axis = 0; axis < kernel.thread_index.size(); ++axis) {
      if (std::ranges::count(used, kernel.thread_index[axis]) > 0) {
        const auto [type, name] = Declare(kernel.thread_index[axis]);
        Line(absl::StrCat("#define ", name, " ((", type, ")get_local_id(", axis,
                          "))"));
        macros_.push_back(name);
      }
    }
  }

  // Whether all of a block's threads run it in step, with equal counters.
  bool SharesCounter(const For& loop) {
    return !is_alone_ && has_barrier() && loop.begin.is_const() &&
           HoldsBarrier(loop.body);
  }

  // For these two, see pocl.h.
  void WriteLoop(const For& loop) override {
    if (in_nest_ || (!is_alone_ && HoldsBarrier(loop.body))) {
      KernelWriter::WriteLoop(loop);
      return;
    }
    const int count = CountInnermostLoops(loop);
    const bool hides = count > open_loops_;
    if (hides) {
      hides_loops_ = true;
      Open(absl::StrCat("if (heddle_each_thread(", threads_, "))"));
    } else {
      open_loops_ -= count;
    }
    in_nest_ = true;
    KernelWriter::WriteLoop(loop);
    in_nest_ = false;
    if (hides) {
      Close();
    }
  }

  void WriteIteration(const For& loop) override {
    if (level_ == kPoclCounters || !SharesCounter(loop)) {
      KernelWriter::WriteIteration(loop);
      return;
    }
    const c_family::Code counter = Print(loop.var);
    const std::string arguments =
        absl::StrCat("(", level_++, ", ", counter.text, ")");
    Line(absl::StrCat("heddle_begin", arguments, ";"));
    Line(absl::StrCat("#define ", counter.text, " ((",
                      unit().TypeName(counter.type), ")heddle_counter",
                      arguments, ")"));
    KeepNothingFrom(loop.var);
    KernelWriter::WriteIteration(loop);
    Line("#undef " + counter.text);
    Line("heddle_end();");
    --level_;
  }

  void WriteRecord(int number, const Assert& check) override {
    const std::string claim =
        absl::StrCat("atomic_cmpxchg((volatile __global int*)", failure_,
                     ", 0, ", number, ")");
    if (check.values.empty()) {
      Line(claim + ";");
      return;
    }
    Open(absl::StrCat("if (", claim, " == 0)"));
    for (size_t i = 0; i < check.values.size(); ++i) {
      Line(absl::StrCat(failure_, "[", i + 1,
                        "] = ", Print(check.values[i]).text, ";"));
    }
    Close();
  }

  void WriteBarrier(const Barrier& barrier) override {
    if (is_alone_) {
      return;
    }
    Line(absl::StrCat("barrier(CLK_LOCAL_MEM_FENCE",
                      barrier.is_global ? " | CLK_GLOBAL_MEM_FENCE" : "",
                      ");"));
  }

  std::vector<std::string> arguments_;
  std::vector<std::string> offsets_;  // The lines that apply them.
  // The scalars that are passed as another type, and those arguments' names.
  std::vector<std::pair<Expr, std::string>> packed_;
  std::vector<std::string> macros_;
  std::string failure_;

  bool is_alone_;         // A block has one thread.
  int64_t threads_;       // Along x.
  int open_loops_;        // How many more PoCL may see.
  bool in_nest_ = false;  // Of loops without a barrier.
  bool hides_loops_ = false;
  int level_ = 0;  // How many counters are shared here.
};

}  // namespace

absl::StatusOr<Source> WriteSource(const gpu::Program& program) {
  OpenClC dialect;
  c_family::Unit unit(dialect);
  c_family::Names names;
  Source source;
  bool has_macros = false;
  for (const gpu::Kernel& kernel : program.kernels) {
    // The number keeps it from being any of the library's functions.
    source.symbols.push_back(
        names.New(absl::StrCat("k", source.symbols.size(), ".", kernel.name)));
    const KernelText writer(unit, kernel, source.symbols.back());
    if (writer.uses_pocl_macros() && !std::exchange(has_macros, true)) {
      unit.Append(kPoclMacros);
    }
    unit.Append(writer.text());
  }
  source.text = unit.Text(program.strict);
  source.extensions.assign(dialect.extensions().begin(),
                           dialect.extensions().end());
  return source;
}

}  // namespace heddle::opencl

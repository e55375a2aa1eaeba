#include "heddle/backends/cuda/source/kernel_text.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/backends/c_family/lanes.h"
#include "heddle/backends/c_family/operations.h"
#include "heddle/backends/c_family/scalarize.h"
#include "heddle/backends/cuda/source/limits.h"
#include "heddle/backends/cuda/source/unrolling.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/status_macros.h"
#include "heddle/ir/traverse_stmt.h"

namespace heddle::cuda {
namespace {

constexpr int64_t kRegisterBytes = 1024;  // All of a thread's.

int64_t RoundUp(int64_t n, int64_t multiple) {
  return (n + multiple - 1) / multiple * multiple;
}

// Whether a failure of either is reported alike.
bool AreAlike(const Assert& a, const Assert& b) {
  return a.message == b.message && a.values.size() == b.values.size() &&
         a.location.source == b.location.source &&
         a.location.begin == b.location.begin;
}

}  // namespace

KernelText::KernelText(c_family::Unit& unit, CudaCpp& dialect,
                       gpu::Program& program, gpu::Kernel& kernel,
                       Architecture architecture, std::string symbol)
    : KernelWriter(unit, kernel.body, /*thread_indices=*/{}),
      dialect_(dialect),
      program_(program),
      kernel_(kernel),
      architecture_(architecture),
      alignment_(program, kernel),
      warps_(kernel, kWarpSize),
      checks_(gpu::ChecksOf(kernel)),
      entry_{std::move(symbol), RoundUp(kernel.shared_bytes, 4)} {
  NewName(kAligned);
  for (const std::string_view alias : kTypeAliases) {
    NewName(alias);
  }
  NoteNarrowAtomics(kernel.body);
}

void KernelText::Extend(std::unique_ptr<Extension> extension) {
  if (extension != nullptr) {
    extensions_.push_back(std::move(extension));
  }
}

absl::StatusOr<Entry> KernelText::Write(
    std::span<const ConstantBuffer> tables) && {
  Open("");
  DeclareParameters();
  DeclareShared();
  DeclareIndices();
  for (const ConstantBuffer& table : tables) {
    WriteTable(table);
  }
  for (const auto& extension : extensions_) {
    extension->WriteStart();
  }
  WriteBlock(kernel_.body);
  for (size_t i = extensions_.size(); i-- > 0;) {
    extensions_[i]->WriteEnd();
  }
  Close();
  HEDDLE_RETURN_IF_ERROR(status_);
  if (const int64_t limit = LimitsOf(architecture_).shared_bytes;
      entry_.shared_bytes > limit) {
    return Diagnostic(
               {},
               absl::StrCat("`", kernel_.name, "` needs ", entry_.shared_bytes,
                            " bytes of shared memory, but the device "
                            "has ",
                            limit))
        .Note({}, absl::StrCat("its buffers take ", kernel_.shared_bytes,
                               ", and its special instructions the rest"))
        .Help("use smaller tiles")
        .status();
  }
  unit().Append(Assemble());
  return std::move(entry_);
}

int64_t KernelText::thread_count() const {
  return kernel_.threads[0] * kernel_.threads[1] * kernel_.threads[2];
}

Expr KernelText::ThreadRank() const {
  Expr rank;
  for (int axis = 2; axis >= 0; --axis) {
    if (const Expr index = kernel_.thread_index[axis];
        kernel_.threads[axis] > 1) {
      rank = rank ? rank * kernel_.threads[axis] + index : index;
    }
  }
  return rank ? rank : context().Index(0);
}

bool KernelText::IsShared(Expr pointer) const {
  return std::ranges::count(kernel_.shared, pointer,
                            &gpu::Kernel::SharedBuffer::pointer) != 0;
}

bool KernelText::IsGlobal(Expr pointer) const {
  return std::ranges::count(kernel_.parameters, pointer,
                            &gpu::Kernel::Parameter::var) != 0;
}

std::string KernelText::AddArgument(std::string_view type,
                                    std::string_view label,
                                    std::string_view inner_type) {
  arguments_.push_back(
      {std::string(type), NewName(label), std::string(inner_type)});
  return arguments_.back().name;
}

int64_t KernelText::ReserveShared(int64_t bytes, int64_t alignment) {
  dialect_.AlignSharedMemory(std::max(alignment, kWidestWord));
  const int64_t offset = RoundUp(entry_.shared_bytes, alignment);
  entry_.shared_bytes = RoundUp(offset + bytes, 4);
  return offset;
}

Expr KernelText::DeclareLanes(Expr pointer, Type type) {
  Block allocation;
  const Expr array = c_family::NewArray(context(), pointer.name() + ".lanes",
                                        type, allocation);
  WriteBlock(allocation);
  return array;
}

void KernelText::DeclareParameters() {
  const std::vector<Argument> added = std::exchange(arguments_, {});
  for (const auto& [var, element, is_written] : kernel_.parameters) {
    if (var.type() == Scalar::kPointer) {
      unit().SetElement(var, element);
      const auto [type, name] = Declare(var, is_written ? "" : "const ");
      // With it, a compiler takes it that barriers change nothing.
      const bool is_restricted = !is_written || !has_global_barrier();
      arguments_.push_back(
          {is_restricted ? type + " __restrict__" : type, name});
      continue;
    }
    const Type stored = c_family::StorageOf(var.type().scalar());
    if (stored == var.type() && !c_family::IsSmallIndex(var)) {
      const auto [type, name] = Declare(var);
      arguments_.push_back({type, name});
    } else {
      DefineFromStorage(
          var, {AddArgument(unit().TypeName(stored), var.name() + ".bits")});
    }
  }
  if (!checks_.empty()) {
    failure_ = AddArgument("i64*", "failure");
  }
  arguments_.insert(arguments_.end(), added.begin(), added.end());
}

void KernelText::DeclareShared() {
  for (const gpu::Kernel::SharedBuffer& buffer : kernel_.shared) {
    dialect_.AlignSharedMemory(kWidestWord);
    unit().SetElement(buffer.pointer, buffer.element);
    const auto [type, name] = Declare(buffer.pointer);
    Line(absl::StrCat(type, " const ", name, " = (", type, ")(", kSharedMemory,
                      " + ", buffer.offset, ");"));
    // Its bytes are updated in pairs, so the other one must hold something.
    if (IsWordwise(buffer.pointer)) {
      Line(
          absl::StrCat("for (int heddle_i = (threadIdx.z * blockDim.y + "
                       "threadIdx.y) * blockDim.x + threadIdx.x; heddle_i < ",
                       (buffer.size * Type(buffer.element).bytes() + 1) / 2,
                       "; heddle_i += ", thread_count(), ") ((u16*)", name,
                       ")[heddle_i] = 0;"));
      Line("__syncthreads();");
    }
  }
}

void KernelText::DeclareIndices() {
  const std::vector<Expr> used = FreeVars(kernel_.body);
  constexpr std::string_view kAxes[] = {"x", "y", "z"};
  for (int axis = 0; axis < 3; ++axis) {
    if (std::ranges::count(used, kernel_.block_index[axis]) > 0) {
      DefineFromStorage(kernel_.block_index[axis],
                        {absl::StrCat("blockIdx.", kAxes[axis])});
    }
  }
  for (int axis = 0; axis < 3; ++axis) {
    if (kernel_.threads[axis] > 1 ||
        std::ranges::count(used, kernel_.thread_index[axis]) > 0) {
      DefineFromStorage(kernel_.thread_index[axis],
                        {absl::StrCat("threadIdx.", kAxes[axis])});
    }
  }
}

std::string KernelText::AlignmentTest() const {
  std::vector<std::string> tests = conditions_;
  for (size_t i = 0; i < kernel_.parameters.size(); ++i) {
    const Expr var = kernel_.parameters[i].var;
    if (const auto found = alignment_.assumptions().find(var);
        found != alignment_.assumptions().end()) {
      tests.push_back(
          absl::StrCat(var.type() == Scalar::kPointer ? "(u64)" : "",
                       arguments_[i].name, " % ", found->second, " == 0"));
    }
  }
  return absl::StrJoin(tests, " &&\n      ");
}

std::string KernelText::Assemble() {
  std::string outer;
  std::string inner;
  std::vector<std::string_view> names;
  for (const auto& [type, name, inner_type] : arguments_) {
    const std::string_view start = names.empty() ? "\n    " : ",\n    ";
    absl::StrAppend(&outer, start, type, " ", name);
    absl::StrAppend(&inner, start, inner_type.empty() ? type : inner_type, " ",
                    name);
    names.push_back(name);
  }
  const std::string head =
      absl::StrCat("extern \"C\" __global__ void __launch_bounds__(",
                   thread_count(), ") ", entry_.symbol, "(", outer, ") ");
  if (alignment_.assumptions().empty() && conditions_.empty()) {
    return head + text();
  }
  const std::string body = "heddle_" + entry_.symbol;
  const std::string call = absl::StrCat(">(", absl::StrJoin(names, ", "), ");");
  return absl::StrCat("template <bool ", kAligned, ">\n",
                      dialect_.style().before_helper, "void ", body, "(", inner,
                      ") ", text(), "\n", head, "{\n  if (", AlignmentTest(),
                      ") {\n    ", body, "<true", call, "\n  } else {\n    ",
                      body, "<false", call, "\n  }\n}\n");
}

void KernelText::WriteAfter(const Extension& self, const Stmt& stmt) {
  const auto found =
      std::ranges::find(extensions_, &self, &std::unique_ptr<Extension>::get);
  ABSL_CHECK(found != extensions_.end());
  const Stmt* const outer = std::exchange(passed_on_, &stmt);
  const size_t outer_next =
      std::exchange(next_extension_, found - extensions_.begin() + 1);
  WriteBlock({&stmt, 1});
  passed_on_ = outer;
  next_extension_ = outer_next;
}

size_t KernelText::WriteRun(std::span<const Stmt> rest) {
  for (size_t i = rest.data() == passed_on_ ? next_extension_ : 0;
       i < extensions_.size(); ++i) {
    if (const size_t taken = extensions_[i]->TakeRun(rest); taken > 0) {
      return taken;
    }
  }
  const auto* store = std::get_if<Store>(&rest.front());
  if (store == nullptr || !store->value.type().is_vector()) {
    return 0;
  }
  WritePlainStore(*store);
  return 1;
}

void KernelText::WritePlainStore(const Store& store) {
  if (store.value.type().is_vector()) {
    WriteBlock(c_family::Scalarize({store}, nullptr).body);
  } else {
    WriteAfter(*extensions_.back(), store);
  }
}

void KernelText::WriteLoop(const For& loop) {
  for (size_t i = &loop == std::get_if<For>(passed_on_) ? next_extension_ : 0;
       i < extensions_.size(); ++i) {
    if (extensions_[i]->TakeLoop(loop)) {
      return;
    }
  }
  WritePlainLoop(loop);
}

void KernelText::WritePlainLoop(const For& loop) {
  const int64_t copies = CopiesToUnroll(loop, small_arrays_);
  if (copies == 0 || !c_family::IsSmallIndex(loop.begin + copies) ||
      !c_family::IsSmallIndex(loop.begin)) {
    KernelWriter::WriteLoop(loop);
    return;
  }
  // A tail's loop gets a constant end too, and a guard.
  const Expr end = context().Index(loop.begin.int_value() + copies);
  if (end != loop.end) {
    EvaluateOnce(loop.end);
  }
  Line(dialect_.style().unroll);
  OpenLoop(loop.var, Scalar::kI32, Print(loop.begin), Print(end));
  if (end != loop.end) {
    Open(absl::StrCat("if (", Print(Lt(loop.var, loop.end)).text, ")"));
  }
  WriteBlock(loop.body);
  if (end != loop.end) {
    Close();
  }
  Close();
}

void KernelText::WriteAllocate(const Allocate& allocate) {
  if (c_family::MostBytes(allocate) <= kRegisterBytes) {
    small_arrays_.insert(allocate.buffer.symbol);
  }
  KernelWriter::WriteAllocate(allocate);
}

void KernelText::WriteBarrier(const Barrier& barrier) {
  for (const auto& extension : extensions_) {
    extension->WriteBeforeBarrier(barrier);
  }
  Line("__syncthreads();");
}

// An extension may write a check twice, so they are not numbered as written.
void KernelText::WriteRecord(int /*number*/, const Assert& check) {
  const auto found = std::ranges::find_if(
      checks_, [&](const Assert* own) { return AreAlike(*own, check); });
  ABSL_CHECK(found != checks_.end());
  const std::string claim = absl::StrCat("atomicCAS((int*)", failure_, ", 0, ",
                                         found - checks_.begin() + 1, ")");
  if (check.values.empty()) {
    Line(claim + ";");
    return;
  }
  Open(absl::StrCat("if (", claim, " == 0)"));
  for (size_t i = 0; i < check.values.size(); ++i) {
    Line(absl::StrCat(failure_, "[", i + 1, "] = ", Print(check.values[i]).text,
                      ";"));
  }
  Close();
}

}  // namespace heddle::cuda

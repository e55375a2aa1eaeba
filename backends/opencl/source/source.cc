#include "heddle/backends/opencl/source/source.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/backends/c_family/kernel_writer.h"
#include "heddle/backends/c_family/operations.h"
#include "heddle/backends/opencl/source/vectors.h"

namespace heddle::opencl {
namespace {

// Rather than keep a value across a barrier, PoCL 7.1 may compute it again,
// loads included, from memory that has changed. It does not repeat a volatile
// read, so one goes into each address that a kernel with barriers writes.
constexpr std::string_view kOpaqueZero = R"(#ifdef POCL_DEVICE_ADDRESS_BITS
__constant volatile int heddle_zero = 0;  // Keeps loads before their barriers.
#else
#define heddle_zero 0
#endif
)";

class OpenClC final : public c_family::Dialect {
 public:
  const std::set<std::string>& extensions() const { return extensions_; }

  Style style() const override {
    return {.u64_suffix = "ul",
            .before_table = "",
            .table_qualifiers = "__constant ",
            .unroll = "#pragma unroll",
            .least_atomic_bytes = 4};
  }

  const c_family::Vectors* vectors() const override { return &OpenClVectors(); }

  std::string Preamble(bool strict) override {
    std::string text;
    for (const std::string& extension : extensions_) {
      absl::StrAppend(&text, "#pragma OPENCL EXTENSION ", extension,
                      " : enable\n");
    }
    return absl::StrCat(text, "#pragma OPENCL FP_CONTRACT ",
                        strict ? "OFF" : "ON", "\n");
  }

  std::string TypeName(Type type) override {
    // In the order of Scalar.
    constexpr std::string_view kNames[] = {
        "bool", "char",  "short", "int", "long",  "uchar",  "ushort",
        "uint", "ulong", "",      "",    "float", "double",
    };
    if (type.scalar() == Scalar::kF64) {
      extensions_.insert("cl_khr_fp64");
    }
    const std::string_view name = kNames[static_cast<int>(type.scalar())];
    return type.is_vector()
               ? absl::StrCat(type.is_bool() ? "int" : name, type.lanes())
               : std::string(name);
  }

  std::string Builtin(std::string_view name, Type type) override {
    if (name == "bits" || name == "from_bits") {
      return "as_" +
             TypeName(name == "bits" ? c_family::UnsignedOf(type) : type);
    }
    if (name == "compare_exchange" || name.starts_with("atomic_")) {
      return Atomic(name == "compare_exchange" ? "atomic_cmpxchg" : name, type);
    }
    // These are overloaded, and C's scalars do not have exact types.
    const bool is_own =
        name == "min" || name == "max"
            ? type.is_vector() && type.is_integer()
            : name == "rsqrt" || !Dialect::Builtin(name, type).empty();
    return std::string(is_own ? name : "");
  }

 private:
  std::string Atomic(std::string_view name, Type type) {
    if (type.bits() == 32 && name != "atomic_mul") {
      return std::string(name);
    }
    if (type.bits() == 64 &&
        (name == "atomic_add" || name == "atomic_cmpxchg")) {
      extensions_.insert("cl_khr_int64_base_atomics");
      return absl::StrCat("atom", name.substr(name.find('_')));
    }
    return "";
  }

  std::set<std::string> extensions_;
};

class KernelText final : public c_family::KernelWriter {
 public:
  using KernelWriter::has_barrier;

  KernelText(c_family::Unit& unit, const gpu::Kernel& kernel,
             const std::string& symbol)
      : KernelWriter(unit, kernel.body, kernel.thread_index) {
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
    WriteBody(kernel.body);
    Close();
    for (const std::string& macro : macros_) {
      Line("#undef " + macro);
    }
  }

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
    for (const gpu::Kernel::SharedBuffer& buffer : kernel.shared) {
      unit().SetElement(buffer.pointer, buffer.element);
      const c_family::Declaration pointer = Declare(buffer.pointer, "__local ");
      Line(absl::StrCat(pointer.ToString(), " = (", pointer.type, ")(", memory,
                        " + ", buffer.offset,
                        has_barrier() ? ") + heddle_zero;" : ");"));
    }
  }

  // A thread's index is a macro, for the reason that kernel_writer.h gives.
  void WriteIndices(const gpu::Kernel& kernel) {
    const std::vector<Expr> used = c_family::Captures(kernel.body);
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
};

}  // namespace

absl::StatusOr<Source> WriteSource(const gpu::Program& program) {
  OpenClC dialect;
  c_family::Unit unit(dialect);
  c_family::Names names;
  Source source;
  bool has_zero = false;
  for (const gpu::Kernel& kernel : program.kernels) {
    // The number keeps it from being any of the library's functions.
    source.symbols.push_back(
        names.New(absl::StrCat("k", source.symbols.size(), ".", kernel.name)));
    const KernelText writer(unit, kernel, source.symbols.back());
    if (writer.has_barrier() && !std::exchange(has_zero, true)) {
      unit.Append(kOpaqueZero);
    }
    unit.Append(writer.text());
  }
  source.text = unit.Text(program.strict);
  source.extensions.assign(dialect.extensions().begin(),
                           dialect.extensions().end());
  return source;
}

}  // namespace heddle::opencl

#include "c_source.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "heddle/backends/c_family/writer.h"
#include "heddle/ir/traverse_stmt.h"

namespace c_backend {
namespace {

using absl::StrCat;
using heddle::Expr;
using heddle::c_family::Declaration;
using heddle::c_family::Quote;

// Runtime, and the types of heddle/runtime/core/core.h that it needs.
constexpr std::string_view kRuntime = R"(struct HeddleCall;
struct HeddleAllocations { struct HeddleBlock* newest; };
typedef int32_t (*heddle_task)(struct HeddleCall*, const void*, int64_t, int64_t);
struct {
  void (*fail)(struct HeddleCall*, const char*, const char*, const int64_t*, int64_t);
  int32_t (*parallel_for)(struct HeddleCall*, heddle_task, const void*, int64_t, int64_t);
  void* (*allocate)(struct HeddleCall*, struct HeddleAllocations*, const char*, const int64_t*, int64_t);
  void (*free)(struct HeddleAllocations*, void*);
  void (*free_all)(struct HeddleAllocations*);
} heddle_runtime;
)";

// A function's arrays go to the heap beyond this, all but the smallest.
constexpr int64_t kMostStackBytes = int64_t{128} << 10;
constexpr int64_t kSmallBytes = 256;

// Writes one C function: the kernel, or the body of a parallel loop. Either
// returns 0, or 1 if the call has failed.
class FunctionWriter final : public heddle::c_family::Writer {
 public:
  // `tasks` counts the file's parallel loops.
  FunctionWriter(heddle::c_family::Unit& unit, int& tasks)
      : Writer(unit), tasks_(tasks) {}

  void WriteKernel(const heddle::Function& function) {
    Open(StrCat("int32_t ", kKernelSymbol, "(struct HeddleCall* ", call_,
                ", const uint64_t* heddle_slots)"));
    for (size_t i = 0; i < function.parameters.size(); ++i) {
      const Expr parameter = function.parameters[i];
      const std::string stored = unit().TypeName(
          heddle::c_family::StorageOf(parameter.type().scalar()));
      DefineFromStorage(parameter,
                        {StrCat("((union { uint64_t slot; ", stored,
                                " value; }){heddle_slots[", i, "]}).value")});
    }
    for (const heddle::BufferBinding& binding : function.buffer_map) {
      unit().SetElement(binding.buffer.symbol, binding.buffer.element);
    }
    for (const heddle::ConstantBuffer& table : function.constants) {
      WriteTable(table);
    }
    Finish(function.body);
  }

 private:
  void Finish(const heddle::Block& body) {
    Line(StrCat("struct HeddleAllocations ", live_, " = {NULL};"));
    WriteBody(body);
    Line("return 0;");
    Close();
    unit().Append(text());
  }

  std::string GiveUp() const {
    return StrCat("return heddle_runtime.free_all(&", live_, "), 1;");
  }

  // Two arguments: an array, and its length.
  static std::string Indices(const std::vector<std::string>& values) {
    return values.empty() ? "NULL, 0"
                          : StrCat("(int64_t[]){", absl::StrJoin(values, ", "),
                                   "}, ", values.size());
  }

  std::vector<std::string> PrintAll(const std::vector<Expr>& values) {
    std::vector<std::string> texts;
    texts.reserve(values.size());
    for (Expr value : values) {
      texts.push_back(Print(value).text);
    }
    return texts;
  }

  void WriteFailure(const heddle::Assert& check) override {
    Line(StrCat("heddle_runtime.fail(", call_, ", ",
                Quote(check.location.ToString()), ", ", Quote(check.message),
                ", ", Indices(PrintAll(check.values)), ");"));
    Line(GiveUp());
  }

  void WriteAllocate(const heddle::Allocate& allocate) override {
    const int64_t bytes = heddle::c_family::MostBytes(allocate);
    if (allocate.memory != heddle::Memory::kHeap &&
        (bytes <= kSmallBytes || stack_bytes_ + bytes <= kMostStackBytes)) {
      stack_bytes_ += bytes;
      Writer::WriteAllocate(allocate);
      return;
    }
    const heddle::Buffer& buffer = allocate.buffer;
    std::vector<std::string> factors = PrintAll(allocate.factors);
    factors.push_back(StrCat(heddle::Type(buffer.element).bytes()));
    const Declaration array = Declare(buffer.symbol);
    Line(StrCat(array.ToString(), " = heddle_runtime.allocate(", call_, ", &",
                live_, ", ", Quote(buffer.symbol.name()), ", ",
                Indices(factors), ");"));
    Line(StrCat("if (!", array.name, ") ", GiveUp()));
    on_heap_.insert(&allocate);
  }

  void WriteFree(const heddle::Allocate& allocate) override {
    if (on_heap_.contains(&allocate)) {
      Line(StrCat("heddle_runtime.free(&", live_, ", ",
                  Print(allocate.buffer.symbol).text, ");"));
    }
  }

  // A parallel loop becomes a function of its own, for the runtime's threads.
  // What it uses from here reaches it in a structure.
  void WriteLoop(const heddle::For& loop) override {
    if (loop.kind != heddle::LoopKind::kParallel) {
      Writer::WriteLoop(loop);
      return;
    }
    const std::string name = StrCat("heddle_task", ++tasks_);
    std::vector<Expr> captures = heddle::FreeVars(loop.body);
    std::erase(captures, loop.var);
    FunctionWriter(unit(), tasks_).WriteTask(name, loop, captures);

    const std::string begin = Print(loop.begin).text;
    const std::string end = Print(loop.end).text;
    std::string values = "0";
    for (Expr var : captures) {
      const bool is_pointer = !var.type().is_value();
      absl::StrAppend(&values, is_pointer ? ", (void*)" : ", ",
                      Print(var).text);
    }
    Open(StrCat("if (heddle_runtime.parallel_for(", call_, ", ", name,
                ", &(struct ", name, "){", values, "}, ", begin, ", ", end,
                "))"));
    Line(GiveUp());
    Close();
  }

  void WriteTask(const std::string& name, const heddle::For& loop,
                 const std::vector<Expr>& captures) {
    heddle::Context& context = loop.var.context();
    const Expr begin = context.NewVar("begin", heddle::kIndexType);
    const Expr end = context.NewVar("end", heddle::kIndexType);
    const std::string from = Declare(begin).ToString();
    const std::string to = Declare(end).ToString();
    Open(StrCat("static int32_t ", name, "(struct HeddleCall* ", call_,
                ", const void* heddle_closure, ", from, ", ", to, ")"));
    Line(StrCat("const struct ", name, "* heddle_outer = heddle_closure;"));
    std::string fields = "  char heddle_never_empty;\n";
    for (Expr var : captures) {
      const Declaration field = Declare(var);
      absl::StrAppend(&fields, "  ", field.ToString(), ";\n");
      Line(StrCat(field.ToString(), " = heddle_outer->", field.name, ";"));
    }
    unit().Append(StrCat("struct ", name, " {\n", fields, "};\n"));
    Finish({heddle::For{
        .var = loop.var, .begin = begin, .end = end, .body = loop.body}});
  }

  int& tasks_;
  const std::string call_ = NewName("call");
  const std::string live_ = NewName("live");
  int64_t stack_bytes_ = 0;
  absl::flat_hash_set<const heddle::Allocate*> on_heap_;
};

}  // namespace

std::string WriteC(const heddle::Function& function) {
  heddle::c_family::Dialect c11;
  heddle::c_family::Unit unit(c11);
  unit.Append(kRuntime);
  int tasks = 0;
  FunctionWriter(unit, tasks).WriteKernel(function);
  return unit.Text(function.strict);
}

}  // namespace c_backend

#include "heddle/backends/c_family/writer.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "heddle/backends/c_family/atomics.h"
#include "heddle/backends/c_family/operations.h"
#include "heddle/backends/c_family/scalarize.h"
#include "heddle/ir/traverse_stmt.h"

namespace heddle::c_family {
namespace {

// Spare lanes may read elements that nothing has written. That is harmless
// unless the compiler sees it, as it can for an array that might be registers.
constexpr int64_t kMostZeroedBytes = 1024;
constexpr size_t kTableLine = 72;

// The operator for `old op= value`, if C's means what the node does.
std::string_view CompoundOperator(Expr e) {
  const Type type = e.type();
  const bool is_plain =
      type.is_float() ? !IsHalf(type) : type.is_unsigned() && type.bits() >= 32;
  if (!is_plain) {
    return "";
  }
  return e.op() == Op::kAdd ? "+=" : e.op() == Op::kMul ? "*=" : "";
}

}  // namespace

int64_t MostBytes(const Allocate& allocate) {
  Int128 bytes = Type(allocate.buffer.element).bytes();
  for (Expr factor : allocate.factors) {
    bytes = std::clamp<Int128>(bytes * factor.range().max, 0, kSizeLimit);
  }
  return static_cast<int64_t>(bytes);
}

void Writer::WriteTable(const ConstantBuffer& table) {
  const Buffer& buffer = table.buffer;
  const std::string_view qualifiers = unit().dialect().style().table_qualifiers;
  unit().SetElement(buffer.symbol, buffer.element);
  std::string line =
      absl::StrCat(unit().dialect().style().before_table, qualifiers,
                   unit().TypeName(StorageOf(buffer.element)), " ",
                   Declare(buffer.symbol, qualifiers).name, "[] = {");
  for (const Expr& value : table.values) {
    if (&value != table.values.data()) {
      line += ',';
      if (line.size() > kTableLine) {
        Line(line);
        line = "   ";
      }
      line += ' ';
    }
    line += StoredLiteral(unit(), value);
  }
  // C has no empty arrays.
  Line(absl::StrCat(line, table.values.empty() ? "0" : "", "};"));
}

bool Writer::NoteNarrowAtomics(const Block& body) {
  bool has_any = false;
  ForEachStmt(body, [&](const Stmt& stmt) {
    const auto* store = std::get_if<Store>(&stmt);
    if (store != nullptr && store->atomic &&
        store->value.type().bytes() <
            unit().dialect().style().least_atomic_bytes) {
      SetWordwise(store->symbol);
      has_any = true;
    }
  });
  return has_any;
}

void Writer::WriteBody(const Block& body) {
  const Scalarized scalarized = Scalarize(
      body, NoteNarrowAtomics(body) ? nullptr : unit().dialect().vectors());
  for (const ConstantBuffer& table : scalarized.tables) {
    WriteTable(table);
  }
  WriteBlock(scalarized.body);
}

void Writer::WriteBlock(std::span<const Stmt> block) {
  NoteRepeats(block);
  std::vector<const Allocate*> live;
  while (!block.empty()) {
    BeginStatement();
    const Stmt& stmt = block.front();
    const size_t taken = WriteRun(block);
    block = block.subspan(std::max<size_t>(taken, 1));
    if (taken > 0) {
      continue;
    }
    if (const auto* free = std::get_if<Free>(&stmt)) {
      const auto found = std::ranges::find(
          live, free->symbol, [](auto* made) { return made->buffer.symbol; });
      ABSL_CHECK(found != live.end());
      WriteFree(**found);
      live.erase(found);
      continue;
    }
    WriteStmt(stmt);
    if (const auto* allocate = std::get_if<Allocate>(&stmt)) {
      live.push_back(allocate);
    }
  }
  for (; !live.empty(); live.pop_back()) {
    WriteFree(*live.back());
  }
}

// A Prefetch is dropped: C may not even form an address outside an array.
void Writer::WriteStmt(const Stmt& stmt) {
  if (const auto* let = std::get_if<Let>(&stmt)) {
    Define(let->var, let->value);
  } else if (const auto* store = std::get_if<Store>(&stmt)) {
    WriteStore(*store);
  } else if (const auto* loop = std::get_if<For>(&stmt)) {
    WriteLoop(*loop);
  } else if (const auto* branch = std::get_if<If>(&stmt)) {
    WriteBranch(*branch);
  } else if (const auto* allocate = std::get_if<Allocate>(&stmt)) {
    unit().SetElement(allocate->buffer.symbol, allocate->buffer.element);
    WriteAllocate(*allocate);
  } else if (const auto* check = std::get_if<Assert>(&stmt)) {
    WriteAssert(*check);
  } else if (const auto* barrier = std::get_if<Barrier>(&stmt)) {
    WriteBarrier(*barrier);
  }
}

void Writer::WriteLoop(const For& loop) {
  EvaluateOnce(loop.end);
  const Code end = Print(loop.end);
  const Code begin = Print(loop.begin);
  const std::string_view unroll = unit().dialect().style().unroll;
  if (loop.kind == LoopKind::kUnrolled && !unroll.empty()) {
    Line(unroll);
  }
  // The counter also holds a start beyond the end, and one more than the last.
  const bool is_small =
      IsSmallIndex(loop.begin) && IsSmallIndex(loop.var) &&
      loop.var.range().max < std::numeric_limits<int32_t>::max();
  OpenLoop(loop.var, is_small ? Scalar::kI32 : Scalar::kI64, begin, end);
  WriteIteration(loop);
  Close();
}

void Writer::WriteAllocate(const Allocate& allocate) {
  const Expr symbol = allocate.buffer.symbol;
  const int64_t bytes = MostBytes(allocate);
  const int64_t count = bytes / Type(allocate.buffer.element).bytes();
  if (count <= 1) {
    DefineCell(symbol);
    return;
  }
  Line(absl::StrCat(unit().TypeName(StorageOf(allocate.buffer.element)), " ",
                    Declare(symbol).name, "[", count, "]",
                    bytes <= kMostZeroedBytes ? " = {0};" : ";"));
}

void Writer::WriteBranch(const If& branch) {
  const bool is_scope = branch.condition.Is(1) && branch.else_body.empty();
  Open(is_scope ? "" : absl::StrCat("if (", Print(branch.condition).text, ")"));
  WriteBlock(branch.then_body);
  if (!branch.else_body.empty()) {
    Close("else");
    WriteBlock(branch.else_body);
  }
  Close();
}

void Writer::WriteAssert(const Assert& check) {
  Open(absl::StrCat(
      "if (", Prefix("!", Print(check.condition), Scalar::kBool).text, ")"));
  WriteFailure(check);
  Close();
}

void Writer::WriteStore(const Store& store) {
  if (IsAllTrue(store.mask)) {
    const bool is_plain = !store.combine && !store.value.type().is_vector();
    if (!is_plain || !InitializeCell(store.symbol, store.value)) {
      Line(Assignment(store) + ";");
    }
    return;
  }
  const std::string mask = Print(store.mask).text;
  Line(absl::StrCat("if (", mask, ") ", Assignment(store), ";"));
}

std::string Writer::Assignment(const Store& store) {
  const Type type = store.value.type();
  const Scalar element = type.scalar();
  const Expr index = store.indices[0];
  if (type.is_vector()) {
    const Code value = Print(store.value);
    return unit().dialect().vectors()->Store(
        value, Address(store.symbol, element, index));
  }
  if (store.combine && store.atomic) {
    const Code arguments[] = {Address(store.symbol, element, index),
                              Print(store.value)};
    return Call(AtomicFunction(unit(), index.context(), *store.combine, element,
                               QualifiersOf(store.symbol)),
                arguments, type)
        .text;
  }
  const Expr old =
      Load(store.symbol, element, store.indices, index.context().Bool(true));
  const Expr value =
      store.combine ? Binary(*store.combine, old, store.value) : store.value;
  if (IsWordwise(store.symbol)) {
    EvaluateOnce(index);
    const Code arguments[] = {Address(store.symbol, element, index),
                              SpellStored(value)};
    return Call(WordwiseWrite(unit(), element, QualifiersOf(store.symbol)),
                arguments, type)
        .text;
  }
  std::string_view op = CompoundOperator(value);
  Code stored;
  if (!op.empty() && value.operand(0) == old) {
    stored = Print(value.operand(1));
  } else {
    if (store.combine) {
      EvaluateOnce(index);
    }
    op = "=";
    stored = SpellStored(value);
  }
  return absl::StrCat(Element(store.symbol, element, index).text, " ", op, " ",
                      stored.text);
}

}  // namespace heddle::c_family

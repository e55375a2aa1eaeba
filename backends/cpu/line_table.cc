#include "heddle/backends/cpu/line_table.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "llvm/DebugInfo/DWARF/DWARFContext.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Object/ObjectFile.h"

namespace heddle::cpu {
namespace {

void AddSubprogram(llvm::Function& function) {
  llvm::Module& module = *function.getParent();
  const auto units = module.debug_compile_units();
  llvm::DICompileUnit* unit = units.empty() ? nullptr : *units.begin();
  llvm::DIBuilder debug(module, /*AllowUnresolved=*/true, unit);
  if (unit == nullptr) {
    unit = debug.createCompileUnit(
        llvm::dwarf::DW_LANG_C, debug.createFile("kernel", ""), "heddle",
        /*isOptimized=*/true, "", 0, "", llvm::DICompileUnit::LineTablesOnly);
  }
  function.setSubprogram(debug.createFunction(
      unit, function.getName(), "", unit->getFile(), 0,
      debug.createSubroutineType(debug.getOrCreateTypeArray({})), 0,
      llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition));
  debug.finalize();
}

}  // namespace

void LineTable::Mark(llvm::IRBuilderBase& builder, const Stmt& stmt) {
  llvm::Function& function = *builder.GetInsertBlock()->getParent();
  if (function.getSubprogram() == nullptr) {
    AddSubprogram(function);
  }
  statements_.push_back(&stmt);
  builder.SetCurrentDebugLocation(llvm::DILocation::get(
      builder.getContext(), statements_.size(), 0, function.getSubprogram()));
}

std::vector<CodeRange> LineTable::Ranges(std::string_view object,
                                         uintptr_t entry) const {
  const auto file = llvm::cantFail(llvm::object::ObjectFile::createObjectFile(
      llvm::MemoryBufferRef(object, "kernel")));
  const auto dwarf = llvm::DWARFContext::create(*file);
  std::vector<CodeRange> ranges;
  for (const auto& unit : dwarf->compile_units()) {
    const auto& rows = dwarf->getLineTableForUnit(unit.get())->Rows;
    const Stmt* statement = nullptr;
    for (size_t i = 0; i + 1 < rows.size(); ++i) {
      // Spills and merged instructions have no line, and go with the last one.
      statement = rows[i].Line > 0 ? statements_[rows[i].Line - 1] : statement;
      if (statement != nullptr && !rows[i].EndSequence) {
        // The kernel is the first function of the only section of code.
        ranges.push_back({entry + rows[i].Address.Address,
                          entry + rows[i + 1].Address.Address, statement});
      }
    }
  }
  std::ranges::stable_sort(ranges, {}, &CodeRange::end);
  return ranges;
}

}  // namespace heddle::cpu

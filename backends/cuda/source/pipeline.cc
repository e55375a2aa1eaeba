#include "heddle/backends/cuda/source/pipeline.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "heddle/backends/cuda/source/bulk.h"
#include "heddle/backends/cuda/source/instructions.h"
#include "heddle/backends/cuda/source/shared_tiles.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/traverse_stmt.h"

namespace heddle::cuda {
namespace {

using Statements = std::span<const Stmt>;

constexpr int64_t kBarrierBytes = 8;

bool IsLet(const Stmt& stmt) { return std::holds_alternative<Let>(stmt); }

// A pipelined loop's body, as gpu::Kernel describes it.
struct Parts {
  explicit Parts(const For& loop) : slot(std::get<Let>(loop.body[0]).var) {
    auto is_barrier = [](const Stmt& stmt) {
      return std::holds_alternative<Barrier>(stmt);
    };
    const auto first = std::ranges::find_if(loop.body, is_barrier);
    const auto second = std::find_if(first + 1, loop.body.end(), is_barrier);
    head = {loop.body.begin() + 1, first};
    copies = {first + 1, second};
    rest = {second + 1, loop.body.end()};
  }

  Expr slot;
  Statements head;
  Statements copies;
  Statements rest;
};

class Pipeliner final : public Extension {
 public:
  Pipeliner(KernelText& text, MatrixInstructions& matrices)
      : text_(text), matrices_(matrices) {
    const layout::CopyAtom& bulk = *layout::FindCopyAtom(layout::kBulkCopy);
    ForEachStmt(text.kernel().body, [&](const Stmt& stmt) {
      const auto* loop = std::get_if<For>(&stmt);
      if (loop != nullptr && loop->stages != 0 && loop->atom == bulk.name &&
          text.architecture().Has(bulk.architecture)) {
        PlanBulkCopies(*loop);
      }
    });
  }

  bool TakeLoop(const For& loop) override {
    if (loop.stages == 0) {
      return false;
    }
    text_.Open("");
    Write(loop);
    text_.Close();
    return true;
  }

  size_t TakeRun(Statements rest) override {
    const auto* store = std::get_if<Store>(&rest.front());
    return is_ahead_ && store != nullptr && WriteAsync(*store) ? 1 : 0;
  }

 private:
  struct Bulk {
    std::vector<BulkCopy> copies;
    std::vector<std::string> maps;
    int64_t barriers = 0;  // Where they are in shared memory.
  };

  // A box's address must be aligned, and a map sees only to that of its row.
  bool RelyOnAlignedBoxes(const BulkCopy& copy) {
    const Expr array = text_.kernel().parameters[copy.map.pointer].var;
    return std::ranges::all_of(copy.boxes, [&](const BulkCopy::Box& box) {
      return text_.alignment().RelyOn(array, copy.element, box.coordinates[0],
                                      kWidestWord) != Aligned::kNo;
    });
  }

  void PlanBulkCopies(const For& loop) {
    absl::StatusOr<std::vector<BulkCopy>> copies =
        ReadBulkCopies(Parts(loop).copies, Definitions(text_.kernel().body),
                       text_.kernel(), text_.program());
    if (!copies.ok()) {
      text_.Refuse(ErrorAt(loop.location, copies.status().message()));
      return;
    }
    for (const BulkCopy& copy : *copies) {
      if (!RelyOnAlignedBoxes(copy)) {
        text_.Refuse(ErrorAt(
            loop.location,
            absl::StrCat("cannot copy `", copy.buffer.name(),
                         "` in bulk: its box may not start at a multiple of "
                         "16 bytes along the array's rows\nhelp: "
                         "`cp_async.b128` takes any start")));
        return;
      }
    }
    if (bulks_.empty()) {
      text_.AlsoAssume(text_.AddArgument("int", "has_maps"));
    }
    text_.dialect().AlignSharedMemory(kSwizzlePeriod);
    Bulk& bulk = bulks_[&loop];
    bulk.copies = *std::move(copies);
    bulk.barriers =
        text_.ReserveShared(loop.stages * kBarrierBytes, kBarrierBytes);
    for (const BulkCopy& copy : bulk.copies) {
      text_.entry().maps.push_back(copy.map);
      bulk.maps.push_back(text_.AddArgument(
          "const __grid_constant__ heddle_tensor_map",
          copy.buffer.name() + ".map", "const heddle_tensor_map&"));
    }
  }

  // The names in the text of one loop.
  struct Names {
    std::string copy;
    std::string barriers;
    std::string is_first;  // Of the threads.
  };

  void Write(const For& loop) {
    const Parts parts(loop);
    const auto found = bulks_.find(&loop);
    const Bulk* bulk = found == bulks_.end() ? nullptr : &found->second;
    DefineAsyncCopy(text_.dialect());
    Names names = {text_.NewName("copy")};
    if (bulk != nullptr) {
      names.barriers = text_.NewName("filled");
      names.is_first = text_.Print(Eq(text_.ThreadRank(), 0)).text;
      text_.Line(absl::Substitute("u64* const $0 = (u64*)($1 + $2);",
                                  names.barriers, kSharedMemory,
                                  bulk->barriers));
    }
    WriteCopyFunction(loop, parts, bulk, names);
    text_.BeginStatement();
    text_.EvaluateOnce(loop.end);
    const c_family::Code begin = text_.Print(loop.begin);
    const c_family::Code end = text_.Print(loop.end);
    const std::string count = text_.Print(loop.end - loop.begin).text;
    const int64_t ahead = loop.stages - 1;

    // Whatever had these bytes before is done with them.
    if (bulk != nullptr) {
      DefineProxyFence(text_.dialect());
      text_.Line(absl::Substitute("if ($0 && $1) heddle_mbarrier_init($2, $3);",
                                  kAligned, names.is_first, names.barriers,
                                  loop.stages));
      // The arrays may be ones that this block has written.
      text_.Line("heddle_full_proxy_fence();");
    }
    text_.Line("__syncthreads();");
    const std::string stage = text_.NewName("stage");
    text_.Open(
        absl::Substitute("for (int $0 = 0; $0 < $1; ++$0)", stage, ahead));
    text_.Line(absl::Substitute("if ($0 < ($1)) $2(($3) + $0, $0);", stage,
                                count, names.copy, begin.text));
    WriteCommit(bulk);
    text_.Close();

    const std::string slot = text_.Declare(parts.slot).name;
    const std::string last = text_.NewName("last_slot");
    const std::string parity = text_.NewName("parity");
    text_.Line(absl::Substitute("int $0 = 0, $1 = $2$3;", slot, last, ahead,
                                bulk != nullptr ? ", " + parity + " = 0" : ""));
    text_.OpenLoop(loop.var, Scalar::kI64, begin, end);
    auto refill = [&] {
      text_.Line(absl::Substitute("if (($0) - $1 > $2) $3($1 + $2, $4);",
                                  end.text, text_.Print(loop.var).text, ahead,
                                  names.copy, last));
      WriteCommit(bulk);
    };
    if (bulk != nullptr) {
      text_.Open(absl::StrCat("if constexpr (", kAligned, ")"));
      text_.Line(absl::Substitute("heddle_mbarrier_wait($0 + $1, $2);",
                                  names.barriers, slot, parity));
      text_.Close("else");
    }
    text_.Line(absl::StrCat("heddle_copy_wait<", ahead - 1, ">();"));
    matrices_.WriteBeforeBarrier({});
    text_.Line("__syncthreads();");
    if (bulk != nullptr) {
      text_.Close();
    } else {
      refill();
    }
    // Sums that the loop's body has not made can be waited for after it.
    const bool stays_busy =
        bulk != nullptr && std::ranges::all_of(parts.head, IsLet) &&
        matrices_.GroupLength(parts.rest) == parts.rest.size() &&
        matrices_.HasFixedSums(parts.rest);
    text_.WriteBlock(parts.head);
    if (stays_busy) {
      matrices_.StartGroup(parts.rest);
      text_.Line("heddle_wgmma_wait<1>();");
    } else {
      text_.WriteBlock(parts.rest);
      // A barrier alone does not keep the refill from overtaking plain loads.
      if (bulk != nullptr) {
        text_.Line(absl::StrCat("if constexpr (", kAligned,
                                ") heddle_proxy_fence();"));
      }
    }
    if (bulk != nullptr) {
      text_.Line("__syncthreads();");
      refill();
    }
    text_.Line(absl::Substitute("$0 = $1;", last, slot));
    text_.Line(absl::Substitute("$0 = $0 == $1 ? 0 : $0 + 1;", slot, ahead));
    if (bulk != nullptr) {
      text_.Line(absl::Substitute("$0 ^= $1 == 0;", parity, slot));
    }
    text_.Close();
    if (stays_busy) {
      matrices_.FinishGroup(parts.rest);
    }
    if (bulk != nullptr) {
      text_.Line(absl::Substitute("if ($0 && $1) heddle_mbarrier_end($2, $3);",
                                  kAligned, names.is_first, names.barriers,
                                  loop.stages));
    }
  }

  void WriteCommit(const Bulk* bulk) {
    text_.Line(absl::StrCat(
        bulk != nullptr ? absl::StrCat("if constexpr (!", kAligned, ") ") : "",
        "heddle_copy_commit();"));
  }

  void WriteCopyFunction(const For& loop, const Parts& parts, const Bulk* bulk,
                         const Names& names) {
    const std::string var = text_.Declare(loop.var).ToString();
    const c_family::Declaration slot = text_.Declare(parts.slot);
    text_.Open(absl::Substitute("auto $0 = [&]($1, $2)", names.copy, var,
                                slot.ToString()));
    for (const Stmt& stmt : parts.head) {
      if (IsLet(stmt)) {
        text_.WriteBlock({&stmt, 1});
      }
    }
    if (bulk != nullptr) {
      text_.Open(absl::StrCat("if constexpr (", kAligned, ")"));
      text_.Open(absl::StrCat("if (", names.is_first, ")"));
      WriteBulk(*bulk, absl::StrCat(names.barriers, " + ", slot.name));
      text_.Close();
      text_.Close("else");
    }
    is_ahead_ = true;
    text_.WriteBlock(parts.copies);
    is_ahead_ = false;
    if (bulk != nullptr) {
      text_.Close();
    }
    text_.CloseWith(";");
  }

  void WriteBulk(const Bulk& bulk, const std::string& barrier) {
    int64_t bytes = 0;
    for (const BulkCopy& copy : bulk.copies) {
      bytes += copy.bytes;
    }
    text_.Line(
        absl::Substitute("heddle_mbarrier_expect($0, $1);", barrier, bytes));
    for (size_t i = 0; i < bulk.copies.size(); ++i) {
      const BulkCopy& copy = bulk.copies[i];
      for (const auto& [index, coordinates] : copy.boxes) {
        text_.BeginStatement();
        std::string call = absl::Substitute(
            "$0($1, $2, $3",
            DefineBulkCopy(text_.dialect(),
                           static_cast<int>(coordinates.size())),
            text_.Address(copy.buffer, copy.element, index).text, bulk.maps[i],
            barrier);
        for (Expr coordinate : coordinates) {
          absl::StrAppend(&call, ", ", text_.Print(coordinate).text);
        }
        text_.Line(call + ");");
      }
    }
  }

  // Returns false unless the store only moves whole words to shared memory.
  bool WriteAsync(const Store& store) {
    const Expr load = store.value;
    if (load.op() != Op::kLoad || store.combine || !IsAllTrue(store.mask) ||
        !IsAllTrue(LoadMask(load)) || !text_.IsShared(store.symbol) ||
        !text_.IsGlobal(LoadSymbol(load)) || text_.IsWordwise(store.symbol)) {
      return false;
    }
    const Type type = load.type();
    const std::pair<Expr, Expr> sides[] = {
        {store.symbol, store.indices[0]},
        {LoadSymbol(load), LoadIndices(load)[0]}};
    if (type.is_vector() && !std::ranges::all_of(sides, [](const auto& side) {
          return side.second.op() == Op::kRamp && side.second.operand(1).Is(1);
        })) {
      return false;
    }
    // The widest word that both sides have at least so surely.
    auto widest = [&](Aligned surely) {
      int64_t bytes = type.is_vector() ? kWidestWord : type.bytes();
      while (bytes > type.bytes() &&
             std::ranges::any_of(sides, [&](const auto& side) {
               return text_.alignment().Check(side.first, type.scalar(),
                                              side.second, bytes) < surely;
             })) {
        bytes /= 2;
      }
      return bytes;
    };
    const int64_t hoped = widest(Aligned::kIfAssumed);
    const int64_t sure = widest(Aligned::kAlways);
    if (hoped < kNarrowestWord) {
      return false;
    }
    text_.BeginStatement();
    std::vector<std::string> addresses;
    for (const auto& [pointer, index] : sides) {
      if (hoped > sure) {
        text_.alignment().RelyOn(pointer, type.scalar(), index, hoped);
      }
      addresses.push_back(text_.Address(pointer, type.scalar(), index).text);
    }
    text_.Line(absl::Substitute(
        "heddle_copy_async<$0, $1>($2, $3);",
        hoped > sure ? absl::StrCat(kAligned, " ? ", hoped, " : ", sure)
                     : absl::StrCat(sure),
        type.lanes(), addresses[0], addresses[1]));
    return true;
  }

  KernelText& text_;
  MatrixInstructions& matrices_;
  absl::flat_hash_map<const For*, Bulk> bulks_;
  bool is_ahead_ = false;  // While the copies are written.
};

}  // namespace

std::unique_ptr<Extension> Pipelines(KernelText& text,
                                     MatrixInstructions& matrices) {
  return std::make_unique<Pipeliner>(text, matrices);
}

}  // namespace heddle::cuda

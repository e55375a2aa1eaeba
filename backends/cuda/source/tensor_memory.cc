#include "heddle/backends/cuda/source/tensor_memory.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/backends/c_family/scalarize.h"
#include "heddle/backends/cuda/source/predication.h"
#include "heddle/backends/cuda/source/row.h"
#include "heddle/backends/cuda/source/tcgen05.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/layout/atoms.h"
#include "heddle/ir/traverse.h"
#include "heddle/ir/traverse_stmt.h"

namespace heddle::cuda {
namespace {

constexpr int64_t kLeastColumns = 32;
constexpr int64_t kMostColumns = 512;
constexpr int64_t kLaneStride = layout::kTensorLaneBits / 32;

const Allocate* AsTensor(const Stmt& stmt) {
  const auto* allocate = std::get_if<Allocate>(&stmt);
  return allocate != nullptr && allocate->memory == Memory::kTensor ? allocate
                                                                    : nullptr;
}

int64_t SizeOf(const Allocate& allocate) {
  return c_family::MostBytes(allocate) / Type(allocate.buffer.element).bytes();
}

int64_t ColumnsOf(const Allocate& allocate) {
  return SizeOf(allocate) * cuda::ColumnsOf(allocate.buffer.element);
}

class TensorWriter final : public Predicator {
 public:
  explicit TensorWriter(KernelText& text) : Predicator(text) {
    std::vector<const Allocate*> live;
    Place(text.kernel().body, 0, live);
  }

  bool is_needed() const { return !places_.empty(); }

  void WriteStart() override {
    const int64_t groups =
        (text().thread_count() + kWarpGroupSize - 1) / kWarpGroupSize;
    if (!CheckLimits(groups)) {
      return;
    }
    columns_ = static_cast<int64_t>(std::bit_ceil(
        static_cast<uint64_t>(std::max(width_ * groups, kLeastColumns))));
    start_ = context().NewVar("tmem.start", Scalar::kU32);
    text().DefineFromStorage(start_, {AllocateColumns(text(), columns_)});
    const Expr rank = text().ThreadRank();
    Expr offset = rank % kWarpGroupSize / kWarpSize * (kWarpSize * kLaneStride);
    if (groups > 1) {
      offset = offset + rank / kWarpGroupSize * width_;
    }
    own_ = context().NewVar("tmem", Scalar::kU32);
    text().Define(own_, start_ + Cast(Scalar::kU32, offset));
    Clear();
    can_return_ = !gpu::ChecksOf(text().kernel()).empty();
    if (can_return_) {
      text().Open("[&]");  // So that a failure returns to where it is freed.
    }
  }

  void WriteEnd() override {
    if (can_return_) {
      text().CloseWith("();");
    }
    if (start_) {
      WriteFreeColumns(text(), text().Print(start_).text, columns_);
    }
  }

  size_t TakeRun(std::span<const Stmt> rest) override {
    if (!start_) {
      return rest.size();  // It is refused.
    }
    const Allocate* allocate = AsTensor(rest.front());
    if (allocate == nullptr) {
      return Predicator::TakeRun(rest);
    }
    const Expr pointer = allocate->buffer.symbol;
    text().Line(c_family::Comment(absl::StrCat(
        pointer.name(), " has ", ColumnsOf(*allocate),
        " columns of tensor memory, from ", places_.at(pointer).first)));
    return 1;
  }

 private:
  struct Columns {
    const Allocate* allocate = nullptr;
    int64_t first = 0;  // Among a thread's columns.
  };

  // A store by part of a warp reads what the other lanes hold, to put it back.
  void Clear() {
    const std::string zeros = text().NewName("zeros");
    text().Line(absl::StrCat("float ", zeros, "[", kLeastColumns, "] = {};"));
    for (int64_t first = 0; first < width_; first += kLeastColumns) {
      const auto count =
          static_cast<int>(std::min(kLeastColumns, width_ - first));
      WriteColumnMove(text(), Direction::kStore, Type(Scalar::kF32, count),
                      zeros,
                      absl::StrCat(text().Print(own_).text, " + ", first));
    }
  }

  // Buffers whose scopes are apart take the same columns.
  void Place(const Block& block, int64_t next,
             std::vector<const Allocate*>& live) {
    const size_t outer = live.size();
    for (const Stmt& stmt : block) {
      if (const Allocate* allocate = AsTensor(stmt)) {
        places_[allocate->buffer.symbol] = {allocate, next};
        live.push_back(allocate);
        next += ColumnsOf(*allocate);
        if (next > width_ || widest_.empty()) {
          width_ = next;
          widest_ = live;
        }
      }
      ForEachBlock(stmt, [&](const Block& inner) { Place(inner, next, live); });
    }
    live.resize(outer);
  }

  static Diagnostic Cannot(const Allocate& allocate, const std::string& why) {
    return {allocate.location,
            absl::StrCat("cannot keep `", allocate.buffer.symbol.name(),
                         "` in tensor memory: ", why)};
  }

  bool CheckLimits(int64_t groups) {
    const Allocate& last = *widest_.back();
    if (!text().warps().has_whole_groups()) {
      text().Refuse(
          Cannot(last, absl::StrCat("only whole warps reach it, and a "
                                    "block has ",
                                    text().thread_count(), " threads"))
              .Help("bind loops whose extents multiply to a multiple "
                    "of 32")
              .status());
      return false;
    }
    if (width_ * groups <= kMostColumns) {
      return true;
    }
    Diagnostic diagnostic = Cannot(
        last, absl::StrCat("that takes ", width_ * groups,
                           " columns, but the device has ", kMostColumns));
    for (const Allocate* allocate : widest_) {
      diagnostic.Note(
          allocate->location,
          absl::StrCat("a thread's part of `", allocate->buffer.symbol.name(),
                       "` takes ", ColumnsOf(*allocate)));
    }
    if (groups > 1) {
      diagnostic.Note({}, absl::StrCat("there are 128 lanes, so ", groups,
                                       " threads share each"));
    }
    text().Refuse(diagnostic
                      .Help("bind the loop over its rows to threads, and use "
                            "narrower tiles")
                      .status());
    return false;
  }

  bool IsCollective(Expr pointer) const override {
    return places_.contains(pointer);
  }

  // Whether all of `dense` is in the buffer. Lanes that are masked need not be.
  Expr Fits(Expr pointer, Expr dense, Expr mask) const {
    const int lanes = dense.type().lanes();
    const Expr first = lanes == 1 ? dense : dense.operand(0);
    const int64_t last = SizeOf(*places_.at(pointer).allocate) - lanes;
    Expr fits = context().Bool(true);
    if (!IsAllTrue(mask) && first.range().min < 0) {
      fits = Le(0, first);
    }
    if (!IsAllTrue(mask) && first.range().max > last) {
      fits = And(fits, Le(first, last));
    }
    return fits;
  }

  void Move(Direction direction, Expr pointer, Expr dense, Expr array) {
    const auto& [allocate, column] = places_.at(pointer);
    const Type type(allocate->buffer.element, dense.type().lanes());
    Expr offset = type.is_vector() ? dense.operand(0) : dense;
    offset = cuda::ColumnsOf(type.scalar()) == 1 ? offset : offset * 2;
    offset = column == 0 ? offset : offset + column;
    text().BeginStatement();
    const std::string address =
        text()
            .Print(offset.Is(0) ? own_ : own_ + Cast(Scalar::kU32, offset))
            .text;
    WriteColumnMove(text(), direction, type, text().Print(array).text, address);
  }

  // Whether every thread uses the same columns. If not, it is refused.
  bool CheckColumns(Expr pointer, Expr index) {
    if (text().warps().IsUniform(index)) {
      return true;
    }
    text().Refuse(
        Cannot(*places_.at(pointer).allocate,
               "a warp's threads must use the same column at once, and here "
               "that may differ by thread")
            .Help("index its columns by loops that are not bound to threads, "
                  "or use `store_in(shared)`")
            .status());
    return false;
  }

  // WriteStore has seen to it that a vector is a Row, all in the buffer.
  Expr StageLoads(Expr root) override {
    return Rewrite(root, [&](Expr e) {
      if (e.op() != Op::kLoad || !IsCollective(LoadSymbol(e))) {
        return e.Has(Expr::kHasLoad) ? Expr() : e;
      }
      const Expr pointer = LoadSymbol(e);
      const auto [dense, order] = RowOf(LoadIndices(e)[0]);
      const Expr mask = StageLoads(LoadMask(e));
      const Expr array = text().DeclareLanes(pointer, e.type());
      if (CheckColumns(pointer, dense)) {
        const Expr fits = e.type().is_vector() ? context().Bool(true)
                                               : Fits(pointer, dense, mask);
        OpenIf(fits);
        Move(Direction::kLoad, pointer, dense, array);
        CloseIf(fits);
      }
      return Load(array, e.type().scalar(), {&order, 1}, mask);
    });
  }

  // Whether the vector `store` can move its columns as wholes; none if never.
  Expr MovesWhole(const Store& store) {
    Expr whole = context().Bool(true);
    auto add = [&](Expr pointer, Expr index, Expr mask) {
      if (whole && IsCollective(pointer) && index.type().is_vector()) {
        const Expr dense = RowOf(index).dense;
        whole = dense && text().warps().IsUniform(dense)
                    ? And(whole, Fits(pointer, dense, mask))
                    : Expr();
      }
    };
    add(store.symbol, store.indices[0], store.mask);
    for (const Expr root : {store.indices[0], store.value, store.mask}) {
      Walk(root, [&](Expr e) {
        if (e.op() == Op::kLoad) {
          add(LoadSymbol(e), LoadIndices(e)[0], LoadMask(e));
        }
        return e.Has(Expr::kHasLoad);
      });
    }
    return whole;
  }

  void WriteStore(const Store& store, Expr active) override {
    const Expr whole = MovesWhole(store);
    if (whole) {
      text().Open(whole.Is(1)
                      ? ""
                      : absl::StrCat("if (", text().Print(whole).text, ")"));
      WriteWhole(store, active);
      if (whole.Is(1)) {
        text().Close();
        return;
      }
      text().Close("else");
    } else {
      text().Open("");
    }
    const Block lanes = c_family::Scalarize({store}, nullptr).body;
    text().warps().Learn(lanes);
    Write(lanes, active);
    text().Close();
  }

  void WriteWhole(Store store, Expr active) {
    const Expr pointer = store.symbol;
    const auto [dense, order] = RowOf(store.indices[0]);
    if (IsCollective(pointer) && !CheckColumns(pointer, dense)) {
      return;
    }
    store.indices[0] = StageLoads(store.indices[0]);
    store.mask = StageLoads(store.mask);
    store.value = StageLoads(store.value);
    if (!IsCollective(pointer)) {
      WriteGuarded({{store}}, active);
      return;
    }
    const Expr fits = dense.type().is_vector()
                          ? context().Bool(true)
                          : Fits(pointer, dense, store.mask);
    OpenIf(fits);
    store.symbol = text().DeclareLanes(pointer, store.value.type());
    store.indices[0] = order;
    // The instruction has no mask, so what must stay is read and put back.
    if (store.combine || !IsAllTrue(store.mask)) {
      Move(Direction::kLoad, pointer, dense, store.symbol);
    } else if (!active.Is(1)) {
      text().Open(absl::StrCat("if (!", Vote("all", active), ")"));
      Move(Direction::kLoad, pointer, dense, store.symbol);
      text().Close();
    }
    WriteGuarded({{store}}, active);
    Move(Direction::kStore, pointer, dense, store.symbol);
    CloseIf(fits);
  }

  void OpenIf(Expr condition) {
    if (!condition.Is(1)) {
      text().Open(absl::StrCat("if (", text().Print(condition).text, ")"));
    }
  }

  void CloseIf(Expr condition) {
    if (!condition.Is(1)) {
      text().Close();
    }
  }

  ExprMap<Columns> places_;
  int64_t width_ = 0;  // The most columns that a thread has at once.
  std::vector<const Allocate*> widest_;  // The buffers that have them.
  int64_t columns_ = 0;                  // Allocated.
  Expr start_;                           // The address of those.
  Expr own_;                             // Of this warp's part.
  bool can_return_ = false;
};

}  // namespace

std::unique_ptr<Extension> TensorMemory(KernelText& text) {
  auto writer = std::make_unique<TensorWriter>(text);
  return writer->is_needed() ? std::move(writer) : nullptr;
}

}  // namespace heddle::cuda

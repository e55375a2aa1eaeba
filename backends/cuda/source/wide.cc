#include "heddle/backends/cuda/source/wide.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "absl/strings/str_cat.h"
#include "heddle/backends/c_family/lanes.h"
#include "heddle/backends/cuda/source/row.h"
#include "heddle/ir/traverse.h"

namespace heddle::cuda {
namespace {

// More would not be in registers, and take long to compile.
constexpr int kMostLanes = 256;

constexpr std::string_view kMoves =
    R"(// kCount elements, which move as aligned words of kBytes.
template <int kBytes, typename T> struct heddle_word { using type = T; };
template <typename T> struct heddle_word<4, T> { using type = u32; };
template <typename T> struct heddle_word<8, T> { using type = uint2; };
template <typename T> struct heddle_word<16, T> { using type = uint4; };
template <int kBytes, int kCount, typename T> union heddle_lanes {
  using Word = typename heddle_word<kBytes, T>::type;
  static constexpr int kWords = kCount * sizeof(T) / kBytes;
  Word words[kWords];
  T elements[kCount];
};

template <int kBytes, int kCount, typename T>
static __device__ __forceinline__ void heddle_load(T* lanes, const T* from) {
  using Both = heddle_lanes<kBytes, kCount, T>;
  Both both;
  #pragma unroll
  for (int i = 0; i < Both::kWords; ++i) both.words[i] = ((const typename Both::Word*)from)[i];
  #pragma unroll
  for (int i = 0; i < kCount; ++i) lanes[i] = both.elements[i];
}

// NVRTC would take a plain store apart, to share a piece with another branch.
static __device__ __forceinline__ void heddle_put(uint2* to, uint2 word) {
  asm volatile("st.global.v2.b32 [%0], {%1, %2};" :: "l"(__cvta_generic_to_global(to)), "r"(word.x), "r"(word.y) : "memory");
}
static __device__ __forceinline__ void heddle_put(uint4* to, uint4 word) {
  asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};"
               :: "l"(__cvta_generic_to_global(to)), "r"(word.x), "r"(word.y), "r"(word.z), "r"(word.w) : "memory");
}
template <int kBytes, int kCount, bool kIsGlobal = false, typename T>
static __device__ __forceinline__ void heddle_store(T* to, const T* lanes) {
  using Both = heddle_lanes<kBytes, kCount, T>;
  Both both;
  #pragma unroll
  for (int i = 0; i < kCount; ++i) both.elements[i] = lanes[i];
  #pragma unroll
  for (int i = 0; i < Both::kWords; ++i) {
    if constexpr (kIsGlobal && kBytes > 4 && kBytes > sizeof(T)) {
      heddle_put((typename Both::Word*)to + i, both.words[i]);
    } else {
      ((typename Both::Word*)to)[i] = both.words[i];
    }
  }
}
)";

// An access that can be wide.
struct Move {
  Expr pointer;
  Scalar element;
  Expr dense;  // These two are its Row's.
  Expr order;
  Expr is_whole;  // Whether all lanes are active.
  int64_t bytes;  // Of a word, if the assumptions hold.
};

class Widener final : public Extension {
 public:
  explicit Widener(KernelText& text) : text_(text), context_(text.context()) {}

  size_t TakeRun(std::span<const Stmt> rest) override {
    const auto* store = std::get_if<Store>(&rest.front());
    if (store == nullptr || !store->value.type().is_vector() ||
        !HasMove(*store)) {
      return 0;
    }
    text_.Open("");
    Write(*store);
    text_.Close();
    return 1;
  }

 private:
  std::optional<Move> MoveOf(Expr pointer, Scalar element, Expr index,
                             Expr mask) {
    const int lanes = index.type().lanes();
    if (index.op() != Op::kRamp || lanes > kMostLanes ||
        text_.IsWordwise(pointer)) {
      return std::nullopt;
    }
    const auto [dense, order] = RowOf(index);
    if (!dense) {
      return std::nullopt;
    }
    Move move = {pointer, element, dense, order,
                 c_family::FoldAtEnds(Op::kAnd, mask)};
    for (move.bytes = kWidestWord;
         move.is_whole && move.bytes >= kNarrowestWord &&
         move.bytes > Type(element).bytes();
         move.bytes /= 2) {
      if (text_.alignment().Check(pointer, element, move.dense, move.bytes) !=
          Aligned::kNo) {
        return move;
      }
    }
    return std::nullopt;
  }

  std::optional<Move> MoveOf(Expr e) {
    return e.op() == Op::kLoad ? MoveOf(LoadSymbol(e), e.type().scalar(),
                                        LoadIndices(e)[0], LoadMask(e))
                               : std::nullopt;
  }

  std::optional<Move> MoveOf(const Store& store) {
    return store.atomic ? std::nullopt
                        : MoveOf(store.symbol, store.value.type().scalar(),
                                 store.indices[0], store.mask);
  }

  bool HasMove(const Store& store) {
    bool has_move = MoveOf(store).has_value();
    for (const Expr root : {store.indices[0], store.value, store.mask}) {
      Walk(root, [&](Expr e) {
        has_move = has_move || MoveOf(e);
        return !has_move && e.Has(Expr::kHasLoad);
      });
    }
    return has_move;
  }

  void Write(Store store) {
    // A tail's length is needed by each move, twice.
    for (const Expr root : {store.value, store.mask}) {
      Walk(root, [&](Expr e) {
        if (e.op() == Op::kBroadcast && e.type().is_integer() &&
            !e.Has(Expr::kHasLoad)) {
          text_.EvaluateOnce(e.operand(0));
        }
        return e.type().is_vector();
      });
    }
    ExprMap<Expr> staged;
    store.indices[0] = StageLoads(store.indices[0], staged);
    store.mask = StageLoads(store.mask, staged);
    const Type type = store.value.type();
    const std::optional<Move> move = MoveOf(store);
    if (move && store.combine) {
      store.value =
          Binary(*store.combine,
                 Load(store.symbol, type.scalar(), store.indices, store.mask),
                 store.value);
      store.combine.reset();
    }
    const bool is_copy = MoveOf(store.value).has_value();
    store.value = StageLoads(store.value, staged);
    if (!move) {
      text_.WritePlainStore(store);
      return;
    }
    if (!is_copy || LoadIndices(store.value)[0] != move->order) {
      const Expr array = text_.DeclareLanes(store.symbol, type);
      text_.WritePlainStore({array, {move->order}, store.value, All(type)});
      store.value = c_family::LoadAt(array, type.scalar(), move->order);
    }
    WriteMove(*move, LoadSymbol(store.value), store);
  }

  // Writes the wide loads in `root`, and has it read their arrays instead.
  Expr StageLoads(Expr root, ExprMap<Expr>& staged) {
    auto replace = [&](Expr e) {
      if (!e.Has(Expr::kHasLoad)) {
        return e;
      }
      const std::optional<Move> move = MoveOf(e);
      if (!move) {
        return Expr();
      }
      const Expr array = text_.DeclareLanes(move->pointer, e.type());
      WriteMove(*move, array, {array, {move->order}, e, All(e.type())});
      return c_family::LoadAt(array, move->element, move->order);
    };
    return Rewrite(root, replace, staged);
  }

  // `plain` does the same, a lane at a time.
  void WriteMove(const Move& move, Expr array, const Store& plain) {
    text_.dialect().AddToPreamble(kMoves);
    text_.BeginStatement();
    if (!move.is_whole.Is(1)) {
      text_.Open(absl::StrCat("if (", text_.Print(move.is_whole).text, ")"));
    }
    const std::string memory =
        text_.Address(move.pointer, move.element, move.dense).text;
    const std::string lanes = text_.Print(array).text;
    const bool is_load = plain.symbol == array;
    text_.Line(absl::StrCat(
        is_load ? "heddle_load<" : "heddle_store<", WordBytes(move), ", ",
        move.dense.type().lanes(),
        !is_load && text_.IsGlobal(move.pointer) ? ", true" : "", ">(",
        is_load ? lanes : memory, ", ", is_load ? memory : lanes, ");"));
    if (move.is_whole.Is(1)) {
      return;
    }
    if (is_load || plain.mask.op() != Op::kBroadcast) {
      text_.Close("else");
      text_.WritePlainStore(plain);
    }
    text_.Close();
  }

  std::string WordBytes(const Move& move) {
    Alignment& alignment = text_.alignment();
    if (alignment.RelyOn(move.pointer, move.element, move.dense, move.bytes) ==
        Aligned::kAlways) {
      return absl::StrCat(move.bytes);
    }
    int64_t sure = move.bytes / 2;
    while (sure >= kNarrowestWord &&
           alignment.Check(move.pointer, move.element, move.dense, sure) !=
               Aligned::kAlways) {
      sure /= 2;
    }
    const int64_t element = Type(move.element).bytes();
    return absl::StrCat(
        kAligned, " ? ", move.bytes, " : ",
        sure >= kNarrowestWord && sure > element ? sure : element);
  }

  Expr All(Type type) { return c_family::AllLanes(context_, type.lanes()); }

  KernelText& text_;
  Context& context_;
};

}  // namespace

std::unique_ptr<Extension> WideAccesses(KernelText& text) {
  return std::make_unique<Widener>(text);
}

}  // namespace heddle::cuda

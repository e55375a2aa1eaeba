#include "heddle/backends/cuda/source/shuffle.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <variant>

#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"

namespace heddle::cuda {
namespace {

class Shuffler final : public Extension {
 public:
  explicit Shuffler(KernelText& text) : text_(text), context_(text.context()) {}

  size_t TakeRun(std::span<const Stmt> rest) override {
    if (!gpu::IsButterfly(rest.front())) {
      return 0;
    }
    const For& loop = std::get<For>(rest.front());
    ABSL_CHECK(loop.begin.is_const() && loop.end.is_const() &&
               int64_t{1} << loop.end.int_value() <= kWarpSize &&
               loop.body.size() == 1);
    const std::string members =
        Members(loop, text_.warps().IsConverged(rest.front()));
    text_.Line(text_.dialect().style().unroll);
    text_.OpenLoop(loop.var, Scalar::kI32, text_.Print(loop.begin),
                   text_.Print(loop.end));
    WriteStep(loop, members);
    text_.Close();
    return 1;
  }

 private:
  // The mask of the lanes that shuffle together: all that the warp has, or if
  // some may be elsewhere, a thread's partners.
  std::string Members(const For& loop, bool is_converged) {
    const int64_t varying = (int64_t{1} << loop.end.int_value()) -
                            (int64_t{1} << loop.begin.int_value());
    const int64_t same = is_converged ? 0 : kWarpSize - 1 - varying;
    uint32_t lanes = 0;
    for (int lane = 0; lane < kWarpSize; ++lane) {
      lanes |= (lane & same) == 0 ? uint32_t{1} << lane : 0;
    }
    std::string mask = absl::StrCat("0x", absl::Hex(lanes), "u");
    const int64_t spare = text_.thread_count() % kWarpSize;
    if (same == 0 && spare == 0) {
      return mask;
    }
    const Expr rank = text_.ThreadRank();
    if (same != 0) {
      absl::StrAppend(&mask, " << (",
                      text_.Print(Operand::Apply(Op::kBitAnd, rank, same)).text,
                      ")");
    }
    if (spare != 0) {
      mask = absl::StrCat(
          same != 0 ? "(" + mask + ") & " : "", "(",
          text_.Print(Lt(rank, text_.thread_count() - spare)).text,
          " ? ~0u : 0x", absl::Hex((uint32_t{1} << spare) - 1), "u)");
    }
    const Expr members = context_.NewVar("members", Scalar::kU32);
    text_.DefineFromStorage(members, {mask});
    return text_.Print(members).text;
  }

  void WriteStep(const For& loop, const std::string& members) {
    Store store = std::get<Store>(loop.body[0]);
    Expr distance = Binary(Op::kShl, context_.Index(1), loop.var);
    if (text_.thread_count() % (int64_t{1} << loop.end.int_value()) != 0) {
      store.mask = context_.NewVar("has.partner", Scalar::kBool);
      text_.Define(store.mask,
                   Lt(Binary(Op::kBitXor, text_.ThreadRank(), distance),
                      text_.thread_count()));
      distance = Select(store.mask, distance, context_.Index(0));
    }
    const std::string own = text_.SpellStored(store.value).text;
    store.value = context_.NewVar("other", store.value.type());
    text_.DefineFromStorage(
        store.value, {absl::StrCat("__shfl_xor_sync(", members, ", ", own, ", ",
                                   text_.Print(distance).text, ")")});
    text_.WritePlainStore(store);
  }

  KernelText& text_;
  Context& context_;
};

}  // namespace

std::unique_ptr<Extension> Shuffles(KernelText& text) {
  return std::make_unique<Shuffler>(text);
}

}  // namespace heddle::cuda

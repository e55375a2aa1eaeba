#include "heddle/tools/cli/interface.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "heddle/ir/diagnostic.h"
#include "heddle/ir/traverse.h"

namespace heddle::cli {
namespace {

// Follows the start of the body, where only the arguments are known.
class Prologue {
 public:
  Prologue(const Function& function, Kernel& kernel) : kernel_(kernel) {
    for (const Expr var : function.sizes) {
      known_[var] = var;
    }
    for (const Expr var : function.parameters) {
      if (var.type().is_value()) {
        known_[var] = var;
      }
    }
    // Once unpacked, a size is a Let of the extent that it is declared as.
    for (const BufferBinding& binding : function.buffer_map) {
      for (int d = 0; d < std::ssize(binding.buffer.dimensions); ++d) {
        declared_[ReadTensor(binding.handle, TensorField::kExtent, d)] =
            binding.buffer.dimensions[d].extent;
      }
    }
    Follow(function.body, function.context->Bool(false));
  }

  // `e` over the sizes and the scalars, if it depends on nothing else.
  Expr OverArguments(Expr e) const {
    bool is_plain = true;
    Walk(e, [&](Expr part) {
      is_plain = is_plain && part.op() <= Op::kFma &&
                 (!part.is_var() || known_.contains(part));
      return is_plain;
    });
    return is_plain ? Substitute(e, known_) : Expr();
  }

 private:
  // `skipped` holds where the block does not run.
  void Follow(const Block& block, Expr skipped) {
    for (const Stmt& stmt : block) {
      if (const auto* let = std::get_if<Let>(&stmt)) {
        Learn(*let);
      } else if (const auto* check = std::get_if<Assert>(&stmt)) {
        if (const Expr condition = OverArguments(check->condition)) {
          kernel_.assumptions.push_back(
              {Or(skipped, condition), check->location});
        }
      } else if (const auto* branch = std::get_if<If>(&stmt)) {
        if (const Expr condition = OverArguments(branch->condition)) {
          const ExprMap<Expr> outside = known_;
          Follow(branch->then_body, Or(skipped, Not(condition)));
          known_ = outside;
        }
      }
    }
  }

  void Learn(const Let& let) {
    if (const auto found = declared_.find(let.value);
        found != declared_.end() && found->second == let.var) {
      known_[let.var] = let.var;
      kernel_.sizes.push_back(let.var);
      declared_.erase(found);
    } else if (const Expr value = OverArguments(let.value)) {
      known_[let.var] = value;
    }
  }

  Kernel& kernel_;
  ExprMap<Expr> known_;
  ExprMap<Expr> declared_;
};

Array::Role RoleOf(BufferBinding::Access access) {
  if (access == BufferBinding::Access::kRead) {
    return Array::Role::kInput;
  }
  return access == BufferBinding::Access::kWrite ? Array::Role::kOutput
                                                 : Array::Role::kInout;
}

}  // namespace

absl::StatusOr<Kernel> InterfaceOf(const Function& function) {
  Kernel kernel = {.context = function.context,
                   .name = function.name,
                   .sizes = function.sizes};
  const Prologue prologue(function, kernel);
  auto next = function.buffer_map.begin();
  for (const Expr parameter : function.parameters) {
    if (parameter.type() != Scalar::kHandle) {
      kernel.parameters.push_back({parameter});
      continue;
    }
    const BufferBinding& binding = *next++;
    Array array = {
        .symbol = function.context->NewVar(parameter.name(), Scalar::kBuffer),
        .role = RoleOf(binding.access),
        .element = binding.buffer.element,
        .location = binding.location};
    for (const Dimension& dimension : binding.buffer.dimensions) {
      if (const Expr extent = prologue.OverArguments(dimension.extent)) {
        array.shape.push_back(extent);
      }
    }
    if (std::ssize(array.shape) != binding.rank) {
      return Diagnostic(binding.location,
                        absl::StrCat("the shape of `", parameter.name(),
                                     "` does not follow from the arguments"))
          .Help("declare it over sizes and scalars, as in `*f32[N, 3]`")
          .status();
    }
    kernel.parameters.push_back({array.symbol, binding.location});
    kernel.arrays.push_back(std::move(array));
  }
  return kernel;
}

}  // namespace heddle::cli

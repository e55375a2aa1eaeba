#include "heddle/passes/loop/unpack.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "heddle/ir/printer.h"

namespace heddle {
namespace {

// As TensorField::kDtype packs it, with DLPack's type codes.
int64_t Dtype(Type type) {
  int code = 2;
  if (type.is_integer()) {
    code = type.is_signed() ? 0 : 1;
  } else if (type.is_bool()) {
    code = 6;
  } else if (type == Scalar::kBf16) {
    code = 4;
  }
  return code | type.bits() << 8 | 1 << 16;
}

class Unpacker {
 public:
  explicit Unpacker(Function& function)
      : function_(function),
        context_(*function.context),
        unbound_(function.sizes.begin(), function.sizes.end()) {}

  Block Prologue() && {
    // An extent may use a size that a later parameter binds.
    for (const BufferBinding& binding : function_.buffer_map) {
      CheckKind(binding);
      if (binding.access != BufferBinding::Access::kWrite) {
        BindSizes(binding);
      }
    }
    ABSL_CHECK(unbound_.empty()) << "no input binds a size";
    for (BufferBinding& binding : function_.buffer_map) {
      CheckExtents(binding);
      BindStorage(binding);
    }
    return std::move(prologue_);
  }

 private:
  void Require(const BufferBinding& binding, Expr condition,
               std::string_view complaint, std::vector<Expr> values) {
    prologue_.push_back(Assert{
        condition, absl::StrCat("`", binding.handle.name(), "` ", complaint),
        std::move(values), binding.location});
  }

  void CheckKind(const BufferBinding& binding) {
    const Expr rank = ReadTensor(binding.handle, TensorField::kRank);
    Require(binding, Eq(rank, binding.rank),
            absl::StrCat("has rank {}, but must have rank ", binding.rank),
            {rank});
    const Type element = binding.buffer.element;
    const Expr dtype = ReadTensor(binding.handle, TensorField::kDtype);
    const int64_t expected = Dtype(element);
    Require(binding, Eq(dtype, expected),
            absl::StrCat("has the DLPack type (code {}, bits {}, lanes {}), "
                         "but must have the type ",
                         element.ToString(), " (code ", expected % 256,
                         ", bits ", element.bits(), ", lanes 1)"),
            {dtype % 256, dtype / 256 % 256, dtype / 65536});
  }

  // A size's range is a promise, so it is checked before it is bound.
  void BindSizes(const BufferBinding& binding) {
    for (int d = 0; d < binding.rank; ++d) {
      const Expr given = ReadTensor(binding.handle, TensorField::kExtent, d);
      if (const Expr size = binding.buffer.dimensions[d].extent;
          unbound_.erase(size) != 0) {
        RequireSize(binding, d, given);
        prologue_.push_back(Let{size, given});
        binders_.insert(given);
      }
    }
  }

  void RequireSize(const BufferBinding& binding, int d, Expr given) {
    const Expr not_negative = Le(0, given);
    Require(binding, And(not_negative, Lt(given, kSizeLimit)),
            absl::StrCat("has size {} in dimension ", d,
                         ", but a size must be at least 0 and below 2^48"),
            {given});
  }

  void CheckExtents(const BufferBinding& binding) {
    for (int d = 0; d < binding.rank; ++d) {
      const Expr given = ReadTensor(binding.handle, TensorField::kExtent, d);
      if (binders_.contains(given)) {
        continue;
      }
      const Expr expected = binding.buffer.dimensions[d].extent;
      std::string text = ToString(expected);
      std::vector<Expr> values;
      if (!expected.is_const()) {
        text += " = {}";
        values.push_back(expected);
      }
      if (expected.range().min < 0) {
        Require(binding, Le(0, expected),
                absl::StrCat("would have size ", text, " in dimension ", d,
                             ", which is below 0"),
                values);
      }
      values.insert(values.begin(), given);
      Require(binding, Eq(given, expected),
              absl::StrCat("has size {} in dimension ", d,
                           ", but must have size ", text),
              std::move(values));
      if (expected.range().max >= kSizeLimit) {
        RequireSize(binding, d, given);
      }
    }
  }

  // Strides keep the whole range of an i64: that of an axis with one element
  // can be anything. Offsets are sums of products, which are right even so.
  void BindStorage(BufferBinding& binding) {
    if (binding.buffer.symbol.type() == Scalar::kPointer) {
      return;
    }
    const std::string& name = binding.buffer.symbol.name();
    for (int d = 0; d < binding.rank; ++d) {
      Dimension& dimension = binding.buffer.dimensions[d];
      if (!dimension.modes.empty()) {
        continue;
      }
      Expr stride = context_.Index(1);
      if (d + 1 < binding.rank) {
        stride = context_.NewVar(absl::StrCat(name, ".stride", d), kIndexType);
        prologue_.push_back(
            Let{stride, ReadTensor(binding.handle, TensorField::kStride, d)});
      }
      dimension.modes = {{dimension.extent, stride}};
    }
    prologue_.push_back(Let{context_.NewVar(name, Scalar::kPointer),
                            ReadTensor(binding.handle, TensorField::kData)});
  }

  Function& function_;
  Context& context_;
  absl::flat_hash_set<Expr> unbound_;
  absl::flat_hash_set<Expr> binders_;  // The extents that bound a size.
  Block prologue_;
};

}  // namespace

bool IsUnpacked(const Function& function) {
  absl::flat_hash_set<Expr> bound;  // The handles whose data has a name.
  for (const Stmt& stmt : function.body) {
    const auto* let = std::get_if<Let>(&stmt);
    if (let != nullptr && let->var.type() == Scalar::kPointer &&
        let->value.op() == Op::kTensorField) {
      bound.insert(let->value.operand(0));
    }
  }
  return function.sizes.empty() &&
         std::ranges::all_of(function.buffer_map, [&](const BufferBinding& b) {
           return b.buffer.symbol.type() == Scalar::kPointer ||
                  (bound.contains(b.handle) &&
                   std::ranges::none_of(
                       b.buffer.dimensions,
                       [](const Dimension& d) { return d.modes.empty(); }));
         });
}

void UnpackHandles(Function& function) {
  if (IsUnpacked(function)) {
    return;
  }
  Block prologue = Unpacker(function).Prologue();
  function.body.insert(function.body.begin(),
                       std::make_move_iterator(prologue.begin()),
                       std::make_move_iterator(prologue.end()));
  function.sizes.clear();
}

}  // namespace heddle

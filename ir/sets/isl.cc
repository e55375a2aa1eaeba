#include "heddle/ir/sets/isl.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/log/absl_check.h"
#include "isl/options.h"

namespace heddle::sets {
namespace {

// A callback for isl's foreach functions, which fills a vector of `Owner`.
template <typename Owner, typename T>
isl_stat Append(T* object, void* owners) {
  static_cast<std::vector<Owner>*>(owners)->emplace_back(object);
  return object == nullptr ? isl_stat_error : isl_stat_ok;
}

}  // namespace

IslContext::IslContext() : context_(isl_ctx_alloc(), isl_ctx_free) {
  ABSL_CHECK(context_ != nullptr);
  isl_options_set_on_error(get(), ISL_ON_ERROR_CONTINUE);
}

isl_ctx* IslContext::Budget(int operations) const {
  isl_ctx_reset_error(get());
  isl_ctx_reset_operations(get());
  isl_ctx_set_max_operations(get(), operations);
  return get();
}

bool IslContext::out_of_budget() const {
  // The last error may be a consequence of the first, so ask for more work.
  return !Val(isl_val_zero(get()));
}

int IslContext::Spent() const {
  // isl does not tell, except by refusing work once it is past a limit.
  int limit = 16;
  for (isl_ctx_set_max_operations(get(), limit);
       out_of_budget() && limit < INT32_MAX / 2;
       isl_ctx_set_max_operations(get(), limit)) {
    limit += limit / 2;
  }
  return limit;
}

int OperationWeight(size_t variables) {
  // Measured: 0.5 us for an operation with 10 variables, and 2 to 13 with 40.
  const int count = static_cast<int>(std::min<size_t>(variables, 1000));
  return 1 + count * count / 144;
}

Val MakeVal(isl_ctx* context, Int128 value) {
  const Int128 magnitude = Magnitude(value);
  const uint64_t chunks[] = {static_cast<uint64_t>(magnitude),
                             static_cast<uint64_t>(magnitude >> 64)};
  isl_val* result =
      isl_val_int_from_chunks(context, 2, sizeof(uint64_t), chunks);
  return Val(value < 0 ? isl_val_neg(result) : result);
}

std::optional<Int128> ToInteger(const Val& value) {
  uint64_t chunks[2] = {};
  if (isl_val_is_int(value.get()) != isl_bool_true ||
      isl_val_n_abs_num_chunks(value.get(), sizeof(uint64_t)) > 2 ||
      isl_val_get_abs_num_chunks(value.get(), sizeof(uint64_t), chunks) < 0 ||
      chunks[1] >> 62 != 0) {
    return std::nullopt;
  }
  const Int128 magnitude = Int128{chunks[1]} << 64 | chunks[0];
  return isl_val_sgn(value.get()) < 0 ? -magnitude : magnitude;
}

std::optional<std::vector<BasicSet>> PiecesOf(const Set& set) {
  std::vector<BasicSet> pieces;
  if (isl_set_foreach_basic_set(set.get(), Append<BasicSet>, &pieces) < 0) {
    return std::nullopt;
  }
  return pieces;
}

std::optional<std::vector<Constraint>> ConstraintsOf(const BasicSet& piece) {
  std::vector<Constraint> constraints;
  if (isl_basic_set_foreach_constraint(piece.get(), Append<Constraint>,
                                       &constraints) < 0) {
    return std::nullopt;
  }
  return constraints;
}

}  // namespace heddle::sets

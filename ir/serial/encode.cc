#include "heddle/ir/serial/encode.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "heddle/ir/post_order.h"
#include "heddle/ir/serial/enums.h"
#include "heddle/ir/serial/ir.pb.h"
#include "heddle/ir/serial/places.h"

namespace heddle::serial {
namespace {

template <typename T>
using Repeated = google::protobuf::RepeatedPtrField<T>;
using References = google::protobuf::RepeatedField<uint32_t>;

// Structs are taken apart by structured bindings, so that a new field does not
// compile until it is here.
//
// Locations get their lines only once all are known, so Finish fills them in.
class Encoder {
 public:
  std::optional<std::string> Finish() {
    places_.Resolve();
    absl::flat_hash_map<std::string, uint32_t> paths;
    for (const auto& [location, out] : locations_) {
      const std::string& path = location->source->path;
      const auto [entry, is_new] = paths.try_emplace(path, paths.size() + 1);
      if (is_new) {
        file_.add_paths(path);
      }
      const Places::Place place = places_.Find(*location);
      out->set_path(entry->second);
      out->set_line(place.line);
      out->set_column(place.column);
    }
    if (file_.ByteSizeLong() > std::numeric_limits<int32_t>::max()) {
      return std::nullopt;
    }
    // The schema has no maps, so the bytes are always the same.
    return file_.SerializeAsString();
  }

  void Put(const Module& module) {
    const auto& [kernels, schedules] = module;
    proto::Module& out = *file_.mutable_module();
    for (const Kernel& kernel : kernels) {
      PutWithNodes(kernel, *out.add_kernels());
    }
    PutAll(schedules, out.mutable_schedules());
  }
  void Put(const Schedule& schedule) {
    Put(schedule, file_.mutable_schedule());
  }
  void Put(const Function& function) {
    PutWithNodes(function, *file_.mutable_function());
  }

 private:
  // Expressions.

  // The first run only finds the nodes.
  template <typename Ir, typename Message>
  void PutWithNodes(const Ir& ir, Message& out) {
    const size_t locations = locations_.size();
    nodes_.clear();
    Put(ir, &out);
    out.Clear();
    locations_.resize(locations);

    std::vector<Expr> sorted;
    sorted.reserve(nodes_.size());
    for (const auto& [e, place] : nodes_) {
      sorted.push_back(e);
    }
    std::ranges::sort(sorted, ById());
    for (const Expr e : sorted) {
      PutNode(e, *out.add_nodes());
      nodes_[e] = out.nodes_size();
    }
    Put(ir, &out);
  }

  uint32_t Ref(Expr e) {
    if (!e) {
      return 0;
    }
    ComputeBottomUp(e, nodes_, [](Expr) { return 0; });
    return nodes_.at(e);
  }

  template <typename Exprs>
  void Refs(const Exprs& exprs, References* out) {
    for (const Expr e : exprs) {
      out->Add(Ref(e));
    }
  }

  void PutNode(Expr e, proto::Node& out) {
    const Type type = e.type();
    out.set_op(Encoded(e.op()));
    out.set_scalar(Encoded(type.scalar()));
    if (type.is_vector()) {
      out.set_lanes(type.lanes());
    }
    Refs(e.operands(), out.mutable_operands());
    switch (e.op()) {
      case Op::kConst:
        if (type.is_float()) {
          out.set_float_bits(e.attribute());
        } else {
          out.set_integer(e.attribute());
        }
        break;
      case Op::kVar:
        PutVariable(e, *out.mutable_variable());
        break;
      case Op::kRead:
      case Op::kCall:
        Put(e.context().site(AccessSite(e)), out.mutable_site());
        break;
      case Op::kRange:
        out.set_reverse(e.attribute() != 0);
        break;
      case Op::kReduce:
        out.set_reducer(Encoded(static_cast<Reducer>(e.attribute())));
        break;
      case Op::kFoldLanes:
        out.set_fold(Encoded(static_cast<Op>(e.attribute())));
        break;
      case Op::kTensorField:
        out.set_field(Encoded(static_cast<TensorField>(e.attribute())));
        break;
      default:  // CheckNode lets no other have an attribute.
        break;
    }
  }

  static void PutVariable(Expr var, proto::Node::Variable& out) {
    const ValueRange all = ValueRange::Of(var.type());
    out.set_name(var.name());
    if (var.range().min != all.min) {
      out.set_min(static_cast<int64_t>(var.range().min));
    }
    if (var.range().max != all.max) {
      out.set_max(static_cast<int64_t>(var.range().max));
    }
  }

  // Parts that all three share.

  void Put(const Location& location, proto::Location* out) {
    if (location.source != nullptr) {
      places_.Add(location);
      locations_.emplace_back(&location, out);
    }
  }

  template <typename Message>
  void Locate(const Location& location, Message* out) {
    if (location.source != nullptr) {
      Put(location, out->mutable_location());
    }
  }

  template <typename T, typename Message>
  void PutAll(const std::vector<T>& items, Repeated<Message>* out) {
    for (const T& item : items) {
      Put(item, out->Add());
    }
  }

  // Returns its place in `blocks`, which is after those inside it.
  template <typename Statement, typename Message>
  uint32_t PutBlock(const std::vector<Statement>& block,
                    Repeated<Message>* blocks) {
    if (block.empty()) {
      return 0;
    }
    auto out = std::make_unique<Message>();
    PutAll(block, out->mutable_statements());
    blocks->AddAllocated(out.release());
    return blocks->size();
  }

  static proto::Op Combine(std::optional<Op> op) {
    return op ? Encoded(*op) : proto::OP_NONE;
  }

  // Kernels.

  using K = proto::Kernel;

  void Put(const Kernel& kernel, K* out) {
    const auto& [context, name, location, parameters, sizes, arrays, funcs,
                 assumptions, body] = kernel;
    kernel_blocks_ = out->mutable_blocks();
    out->set_name(name);
    Locate(location, out);
    PutAll(parameters, out->mutable_parameters());
    Refs(sizes, out->mutable_sizes());
    PutAll(arrays, out->mutable_arrays());
    PutAll(funcs, out->mutable_funcs());
    PutAll(assumptions, out->mutable_assumptions());
    out->set_body(PutBlock(body, kernel_blocks_));
  }

  void Put(const Parameter& parameter, K::Parameter* out) {
    const auto& [symbol, location] = parameter;
    out->set_symbol(Ref(symbol));
    Locate(location, out);
  }

  void Put(const Array& array, K::Array* out) {
    const auto& [symbol, role, element, shape, values, location] = array;
    out->set_symbol(Ref(symbol));
    out->set_role(Encoded(role));
    out->set_element(Encoded(element));
    Refs(shape, out->mutable_shape());
    Refs(values, out->mutable_values());
    Locate(location, out);
  }

  void Put(const Func& func, K::Func* out) {
    const auto& [label, symbols, indices, values, updates, location] = func;
    out->set_label(label);
    Refs(symbols, out->mutable_symbols());
    Refs(indices, out->mutable_indices());
    Refs(values, out->mutable_values());
    PutAll(updates, out->mutable_updates());
    Locate(location, out);
  }

  void Put(const Update& update, K::Update* out) {
    const auto& [pure, body] = update;
    Refs(pure, out->mutable_pure());
    out->set_body(PutBlock(body, kernel_blocks_));
  }

  void Put(const Assumption& assumption, K::Assumption* out) {
    const auto& [condition, location] = assumption;
    out->set_condition(Ref(condition));
    Locate(location, out);
  }

  void Put(const kernel::Statement& statement, K::Statement* out) {
    std::visit([&](const auto& kind) { PutKind(kind, *out); }, statement);
  }

  void PutKind(const kernel::Assign& assign, K::Statement& statement) {
    const auto& [label, targets, values, combine, location] = assign;
    K::Assign* out = statement.mutable_assign();
    out->set_label(label);
    Refs(targets, out->mutable_targets());
    Refs(values, out->mutable_values());
    out->set_combine(Combine(combine));
    Locate(location, out);
  }

  void PutKind(const kernel::For& loop, K::Statement& statement) {
    const auto& [range, body, location] = loop;
    const auto& [index, begin, end, step, reverse] = range;
    K::For* out = statement.mutable_loop();
    out->set_index(Ref(index));
    out->set_begin(Ref(begin));
    out->set_end(Ref(end));
    out->set_step(Ref(step));
    out->set_reverse(reverse);
    out->set_body(PutBlock(body, kernel_blocks_));
    Locate(location, out);
  }

  void PutKind(const kernel::If& branch, K::Statement& statement) {
    const auto& [condition, then_body, else_body, location] = branch;
    K::If* out = statement.mutable_branch();
    out->set_condition(Ref(condition));
    out->set_then_body(PutBlock(then_body, kernel_blocks_));
    out->set_else_body(PutBlock(else_body, kernel_blocks_));
    Locate(location, out);
  }

  void PutKind(const kernel::Let& let, K::Statement& statement) {
    const auto& [var, value, location] = let;
    K::Let* out = statement.mutable_let();
    out->set_var(Ref(var));
    out->set_value(Ref(value));
    Locate(location, out);
  }

  void PutKind(const kernel::Temp& temp, K::Statement& statement) {
    const auto& [symbol] = temp;
    statement.set_temp(Ref(symbol));
  }

  // Schedules.

  using S = proto::Schedule;

  void Put(const Schedule& schedule, S* out) {
    const auto& [name, kernel, directives, stores_all, location] = schedule;
    schedule_ = out;
    out->set_name(name);
    out->set_kernel(kernel);
    out->set_directives(PutBlock(directives, out->mutable_blocks()));
    out->set_stores_all(stores_all);
    Locate(location, out);
  }

  void Put(const Directive& directive, S::Directive* out) {
    const auto& [kind, stage, result, arguments, tail, body, location] =
        directive;
    out->set_kind(Encoded(kind));
    out->set_stage(stage.text);
    if (stage.location.source != nullptr) {
      Put(stage.location, out->mutable_stage_location());
    }
    out->set_result(result.text);
    if (result.location.source != nullptr) {
      Put(result.location, out->mutable_result_location());
    }
    for (const Term& argument : arguments) {
      out->add_arguments(PutTerm(argument));
    }
    out->set_tail(Encoded(tail));
    out->set_body(PutBlock(body, schedule_->mutable_blocks()));
    Locate(location, out);
  }

  // Returns its place in the table, which is after its operands'.
  uint32_t PutTerm(const Term& term) {
    const auto& [kind, text, value, op, operands, location] = term;
    References places;
    for (const Term& operand : operands) {
      places.Add(PutTerm(operand));
    }
    S::Term* out = schedule_->add_terms();
    *out->mutable_operands() = std::move(places);
    switch (kind) {
      case Term::Kind::kName:
        out->set_name(text);
        break;
      case Term::Kind::kInteger:
        out->set_integer(value);
        break;
      case Term::Kind::kString:
        out->set_text(text);
        break;
      case Term::Kind::kOperation:
        out->set_op(Encoded(op));
        break;
    }
    Locate(location, out);
    return schedule_->terms_size();
  }

  // Functions.

  using F = proto::Function;

  void Put(const Function& function, F* out) {
    const auto& [context, name, parameters, buffer_map, sizes, constants, body,
                 strict] = function;
    function_blocks_ = out->mutable_blocks();
    out->set_name(name);
    Refs(parameters, out->mutable_parameters());
    PutAll(buffer_map, out->mutable_buffer_map());
    Refs(sizes, out->mutable_sizes());
    PutAll(constants, out->mutable_constants());
    out->set_body(PutBlock(body, function_blocks_));
    out->set_strict(strict);
  }

  void Put(const Mode& mode, F::Mode* out) {
    const auto& [extent, stride] = mode;
    out->set_extent(Ref(extent));
    out->set_stride(Ref(stride));
  }

  void Put(const Dimension& dimension, F::Dimension* out) {
    const auto& [min, extent, modulus, modes] = dimension;
    out->set_min(Ref(min));
    out->set_extent(Ref(extent));
    out->set_modulus(modulus);
    PutAll(modes, out->mutable_modes());
  }

  void Put(const Buffer& buffer, F::Buffer* out) {
    const auto& [symbol, element, dimensions, swizzle] = buffer;
    const auto& [bits, base, shift] = swizzle;
    out->set_symbol(Ref(symbol));
    out->set_element(Encoded(element));
    PutAll(dimensions, out->mutable_dimensions());
    out->set_swizzle_bits(bits);
    out->set_swizzle_base(base);
    out->set_swizzle_shift(shift);
  }

  void Put(const BufferBinding& binding, F::Binding* out) {
    const auto& [handle, buffer, rank, access, location] = binding;
    out->set_handle(Ref(handle));
    Put(buffer, out->mutable_buffer());
    out->set_rank(rank);
    out->set_access(Encoded(access));
    Locate(location, out);
  }

  void Put(const ConstantBuffer& constant, F::Constant* out) {
    const auto& [buffer, values] = constant;
    Put(buffer, out->mutable_buffer());
    Refs(values, out->mutable_values());
  }

  void Put(const Stmt& stmt, F::Statement* out) {
    std::visit([&](const auto& kind) { PutKind(kind, *out); }, stmt);
  }

  void PutKind(const Let& let, F::Statement& statement) {
    const auto& [var, value] = let;
    F::Let* out = statement.mutable_let();
    out->set_var(Ref(var));
    out->set_value(Ref(value));
  }

  void PutKind(const Store& store, F::Statement& statement) {
    const auto& [symbol, indices, value, mask, combine, atomic] = store;
    F::Store* out = statement.mutable_store();
    out->set_symbol(Ref(symbol));
    Refs(indices, out->mutable_indices());
    out->set_value(Ref(value));
    out->set_mask(Ref(mask));
    out->set_combine(Combine(combine));
    out->set_atomic(atomic);
  }

  void PutKind(const For& loop, F::Statement& statement) {
    const auto& [var, begin, end, kind, max_extent, body, axis, location, atom,
                 stages] = loop;
    F::For* out = statement.mutable_loop();
    out->set_var(Ref(var));
    out->set_begin(Ref(begin));
    out->set_end(Ref(end));
    out->set_kind(Encoded(kind));
    out->set_max_extent(max_extent);
    out->set_axis(Encoded(axis));
    out->set_atom(atom);
    out->set_stages(stages);
    Locate(location, out);
    out->set_body(PutBlock(body, function_blocks_));
  }

  void PutKind(const If& branch, F::Statement& statement) {
    const auto& [condition, then_body, else_body] = branch;
    F::If* out = statement.mutable_branch();
    out->set_condition(Ref(condition));
    out->set_then_body(PutBlock(then_body, function_blocks_));
    out->set_else_body(PutBlock(else_body, function_blocks_));
  }

  void PutKind(const Allocate& allocate, F::Statement& statement) {
    const auto& [buffer, factors, memory, location] = allocate;
    F::Allocate* out = statement.mutable_allocate();
    Put(buffer, out->mutable_buffer());
    Refs(factors, out->mutable_factors());
    out->set_memory(Encoded(memory));
    Locate(location, out);
  }

  void PutKind(const Free& free, F::Statement& statement) {
    const auto& [symbol] = free;
    statement.set_free(Ref(symbol));
  }

  void PutKind(const Assert& check, F::Statement& statement) {
    const auto& [condition, message, values, location] = check;
    F::Assert* out = statement.mutable_check();
    out->set_condition(Ref(condition));
    out->set_message(message);
    Refs(values, out->mutable_values());
    Locate(location, out);
  }

  void PutKind(const Prefetch& prefetch, F::Statement& statement) {
    const auto& [symbol, element, indices] = prefetch;
    F::Prefetch* out = statement.mutable_prefetch();
    out->set_symbol(Ref(symbol));
    out->set_element(Encoded(element));
    Refs(indices, out->mutable_indices());
  }

  // No verified function has one.
  void PutKind(const Barrier&, F::Statement&) {}

  proto::File file_;
  absl::flat_hash_map<Expr, uint32_t> nodes_;  // Their places.
  Places places_;
  std::vector<std::pair<const Location*, proto::Location*>> locations_;
  Repeated<K::Block>* kernel_blocks_ = nullptr;
  Repeated<F::Block>* function_blocks_ = nullptr;
  S* schedule_ = nullptr;
};

template <typename Ir>
std::optional<std::string> EncodeAny(const Ir& ir) {
  Encoder encoder;
  encoder.Put(ir);
  return encoder.Finish();
}

}  // namespace

std::optional<std::string> Encode(const Module& module) {
  return EncodeAny(module);
}

std::optional<std::string> Encode(const Schedule& schedule) {
  return EncodeAny(schedule);
}

std::optional<std::string> Encode(const Function& function) {
  return EncodeAny(function);
}

}  // namespace heddle::serial

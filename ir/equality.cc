#include "heddle/ir/equality.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "heddle/ir/canonical_form.h"

namespace heddle {
namespace {

// Says what counts in each part of the IR. Structs are taken apart by
// structured bindings, so that a new field does not compile until it is here.
class Describer {
 public:
  explicit Describer(CanonicalForm& form) : form_(form) {}

  void Add(const Kernel& kernel) {
    const auto& [context, name, location, parameters, sizes, arrays, funcs,
                 assumptions, body] = kernel;
    Field("name", name);
    Field("parameters", parameters);
    Named("sizes", sizes);
    Field("arrays", arrays);
    Field("funcs", funcs);
    Field("assumptions", assumptions);
    Field("body", body);
  }

  void Add(const Schedule& schedule) {
    const auto& [name, kernel, directives, stores_all, location] = schedule;
    Field("name", name);
    Field("kernel", kernel);
    Field("stores_all", stores_all);
    Field("directives", directives);
  }

  void Add(const Function& function) {
    const auto& [context, name, parameters, buffer_map, sizes, constants, body,
                 strict] = function;
    Field("name", name);
    Field("strict", strict);
    Named("parameters", parameters);
    Named("sizes", sizes);
    Field("buffer_map", buffer_map);
    Field("constants", constants);
    Field("body", body);
  }

 private:
  // A variable whose name counts.
  struct Visible {
    Expr var;
  };

  template <typename T>
  void Field(const char* field, const T& value, int64_t index = -1) {
    const CanonicalForm::Inside inside(form_, field, index);
    Add(value);
  }

  // Elements come before the length, as they say more about a difference.
  template <typename T>
  void Field(const char* field, const std::vector<T>& values) {
    for (int64_t i = 0; i <= std::ssize(values); ++i) {
      const bool is_present = i < std::ssize(values);
      Field(field, std::string_view(is_present ? "present" : "absent"), i);
      if (is_present) {
        Field(field, values[i], i);
      }
    }
  }

  void Named(const char* field, const std::vector<Expr>& vars) {
    std::vector<Visible> visible;
    visible.reserve(vars.size());
    for (const Expr var : vars) {
      visible.push_back({var});
    }
    Field(field, visible);
  }

  template <typename T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  void Add(T number) {
    form_.AddNumber(static_cast<int64_t>(number));
  }
  void Add(std::string_view text) { form_.AddText(text); }
  void Add(Scalar scalar) { form_.AddText(Type(scalar).ToString()); }
  void Add(std::optional<Op> op) { form_.AddText(op ? OpName(*op) : "none"); }
  void Add(Expr e) { form_.AddExpr(e); }
  void Add(Visible visible) {
    if (visible.var && visible.var.is_var()) {
      form_.AddText(visible.var.name());
    }
    form_.AddExpr(visible.var);
  }

  template <typename... Kinds, size_t kCount>
  void AddOneOf(const std::variant<Kinds...>& statement,
                const std::string_view (&names)[kCount]) {
    static_assert(sizeof...(Kinds) == kCount);
    form_.AddText(names[statement.index()]);
    std::visit([&](const auto& kind) { Add(kind); }, statement);
  }

  // Kernels.

  void Add(const Parameter& parameter) {
    const auto& [symbol, location] = parameter;
    Add(Visible{symbol});
  }

  void Add(const Array& array) {
    const auto& [symbol, role, element, shape, values, location] = array;
    Field("symbol", Visible{symbol});
    Field("role", role);
    Field("element", element);
    Field("shape", shape);
    Field("values", values);
  }

  void Add(const Func& func) {
    const auto& [label, symbols, indices, values, updates, location] = func;
    Named("symbols", symbols);
    Field("label", label);
    Named("indices", indices);
    Field("values", values);
    Field("updates", updates);
  }

  void Add(const Update& update) {
    const auto& [pure, body] = update;
    Named("pure", pure);
    Field("body", body);
  }

  void Add(const Assumption& assumption) {
    const auto& [condition, location] = assumption;
    Add(condition);
  }

  void Add(const kernel::Statement& statement) {
    AddOneOf(statement, {"assign", "for", "if", "let", "temp"});
  }

  void Add(const kernel::Assign& assign) {
    const auto& [label, targets, values, combine, location] = assign;
    Field("label", label);
    Field("targets", targets);
    Field("combine", combine);
    Field("values", values);
  }

  void Add(const kernel::For& loop) {
    const auto& [range, body, location] = loop;
    const auto& [index, begin, end, step, reverse] = range;
    Field("index", Visible{index});
    Field("begin", begin);
    Field("end", end);
    Field("step", step);
    Field("reverse", reverse);
    Field("body", body);
  }

  void Add(const kernel::If& branch) {
    const auto& [condition, then_body, else_body, location] = branch;
    Field("condition", condition);
    Field("then_body", then_body);
    Field("else_body", else_body);
  }

  void Add(const kernel::Let& let) {
    const auto& [var, value, location] = let;
    Add(Let{var, value});
  }

  void Add(const kernel::Temp& temp) {
    const auto& [symbol] = temp;
    Add(symbol);
  }

  // Schedules.

  void Add(const Directive& directive) {
    const auto& [kind, stage, result, arguments, tail, body, location] =
        directive;
    form_.AddText(DirectiveName(kind));
    Field("stage", stage.text);
    Field("result", result.text);
    Field("arguments", arguments);
    Field("tail", tail);
    Field("body", body);
  }

  void Add(const Term& term) {
    const auto& [kind, text, value, op, operands, location] = term;
    Field("kind", kind);
    if (kind == Term::Kind::kInteger) {
      Add(value);
    } else if (kind == Term::Kind::kOperation) {
      form_.AddText(OpName(op));
      Field("operands", operands);
    } else {
      Add(text);
    }
  }

  // Functions.

  void Add(const Mode& mode) {
    const auto& [extent, stride] = mode;
    Field("extent", extent);
    Field("stride", stride);
  }

  void Add(const Dimension& dimension) {
    const auto& [min, extent, modulus, modes] = dimension;
    Field("min", min);
    Field("extent", extent);
    Field("modulus", modulus);
    Field("modes", modes);
  }

  void Add(const Buffer& buffer) {
    const auto& [symbol, element, dimensions, swizzle] = buffer;
    const auto& [bits, base, shift] = swizzle;
    Field("symbol", symbol);
    Field("element", element);
    Field("dimensions", dimensions);
    Field("swizzle.bits", bits);
    if (bits != 0) {
      Field("swizzle.base", base);
      Field("swizzle.shift", shift);
    }
  }

  void Add(const BufferBinding& binding) {
    const auto& [handle, buffer, rank, access, location] = binding;
    Field("handle", handle);
    Field("rank", rank);
    Field("access", access);
    Field("buffer", buffer);
  }

  void Add(const ConstantBuffer& constant) {
    const auto& [buffer, values] = constant;
    Field("buffer", buffer);
    Field("values", values);
  }

  void Add(const Stmt& stmt) {
    AddOneOf(stmt, {"let", "store", "for", "if", "allocate", "free", "assert",
                    "prefetch", "barrier"});
  }

  void Add(const Let& let) {
    const auto& [var, value] = let;
    Field("value", value);
    Field("var", var);
  }

  void Add(const Store& store) {
    const auto& [symbol, indices, value, mask, combine, atomic] = store;
    Field("symbol", symbol);
    Field("indices", indices);
    Field("value", value);
    Field("mask", mask);
    Field("combine", combine);
    Field("atomic", atomic);
  }

  void Add(const For& loop) {
    const auto& [var, begin, end, kind, max_extent, body, axis, location, atom,
                 stages] = loop;
    Field("kind", kind);
    Field("axis", axis);
    Field("atom", atom);
    Field("stages", stages);
    Field("begin", begin);
    Field("end", end);
    Field("var", var);
    // It means nothing on other loops.
    if (kind == LoopKind::kUnrolled || kind == LoopKind::kVector) {
      Field("max_extent", max_extent);
    }
    Field("body", body);
  }

  void Add(const If& branch) {
    const auto& [condition, then_body, else_body] = branch;
    Field("condition", condition);
    Field("then_body", then_body);
    Field("else_body", else_body);
  }

  void Add(const Allocate& allocate) {
    const auto& [buffer, factors, memory, location] = allocate;
    Add(Visible{buffer.symbol});
    Field("buffer", buffer);
    Field("factors", factors);
    Field("memory", memory);
  }

  void Add(const Free& free) {
    const auto& [symbol] = free;
    Add(symbol);
  }

  void Add(const Assert& check) {
    const auto& [condition, message, values, location] = check;
    Field("condition", condition);
    Field("message", message);
    Field("values", values);
  }

  void Add(const Prefetch& prefetch) {
    const auto& [symbol, element, indices] = prefetch;
    Field("symbol", symbol);
    Field("element", element);
    Field("indices", indices);
  }

  void Add(const Barrier& barrier) { Field("is_global", barrier.is_global); }

  CanonicalForm& form_;
};

template <typename T>
CanonicalForm FormOf(const T& ir, size_t watched = SIZE_MAX) {
  CanonicalForm form(watched);
  Describer(form).Add(ir);
  return form;
}

template <typename T>
std::string Difference(const T& a, const T& b) {
  const std::vector<uint64_t> a_words = FormOf(a).words();
  const std::vector<uint64_t> b_words = FormOf(b).words();
  if (a_words == b_words) {
    return "";
  }
  const size_t at =
      std::ranges::mismatch(a_words, b_words).in1 - a_words.begin();
  const CanonicalForm::Sighting left = FormOf(a, at).sighting();
  const CanonicalForm::Sighting right = FormOf(b, at).sighting();
  std::string text =
      absl::StrCat(left.path, ": ", left.value, " against ", right.value);
  if (left.node != right.node) {
    auto or_old = [](const std::string& node) {
      return node.empty() ? "something that came before" : node;
    };
    absl::StrAppend(&text, "\n  first at ", or_old(left.node), " against ",
                    or_old(right.node));
  } else if (left.value == right.value) {
    absl::StrAppend(&text, "\n  which use different variables of one name");
  }
  return text;
}

// Each step is SplitMix64's finalizer. absl::Hash differs from run to run.
uint64_t Hash(const CanonicalForm& form) {
  uint64_t hash = 0;
  for (const uint64_t word : form.words()) {
    hash = (hash ^ word) + 0x9E3779B97F4A7C15;
    hash = (hash ^ hash >> 30) * 0xBF58476D1CE4E5B9;
    hash = (hash ^ hash >> 27) * 0x94D049BB133111EB;
    hash ^= hash >> 31;
  }
  return hash;
}

}  // namespace

bool StructurallyEqual(const Kernel& a, const Kernel& b) {
  return FormOf(a).words() == FormOf(b).words();
}
bool StructurallyEqual(const Schedule& a, const Schedule& b) {
  return FormOf(a).words() == FormOf(b).words();
}
bool StructurallyEqual(const Function& a, const Function& b) {
  return FormOf(a).words() == FormOf(b).words();
}

std::string FirstDifference(const Kernel& a, const Kernel& b) {
  return Difference(a, b);
}
std::string FirstDifference(const Schedule& a, const Schedule& b) {
  return Difference(a, b);
}
std::string FirstDifference(const Function& a, const Function& b) {
  return Difference(a, b);
}

uint64_t StructuralHash(const Kernel& kernel) { return Hash(FormOf(kernel)); }
uint64_t StructuralHash(const Schedule& schedule) {
  return Hash(FormOf(schedule));
}
uint64_t StructuralHash(const Function& function) {
  return Hash(FormOf(function));
}

}  // namespace heddle

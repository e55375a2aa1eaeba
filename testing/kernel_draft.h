// A random kernel while it is written: its text so far, what is in scope, and
// the choices that its funcs and its statements share.

#ifndef HEDDLE_TESTING_KERNEL_DRAFT_H_
#define HEDDLE_TESTING_KERNEL_DRAFT_H_

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "heddle/ir/type.h"
#include "heddle/testing/expression_generator.h"
#include "heddle/testing/random.h"

namespace heddle::test {

class KernelDraft {
 public:
  using Strings = std::vector<std::string>;

  // Names each construct that it uses in `constructs`.
  KernelDraft(Random& random, std::set<std::string>& constructs);

  Random& random() const { return random_; }
  ExpressionGenerator& terms() { return terms_; }
  const std::string& body() const { return body_; }
  // The open blocks, with the kernel's own.
  size_t depth() const { return depth_; }

  void Line(const std::string& text);
  void Open(const std::string& head);
  void Else();
  void Close();
  // Adds the value to `visible`.
  void WriteLet(Scope& visible);

  Type PickType();
  Strings PickShape(size_t rank);
  size_t PickRank();

  // The parts of an assignment. Chances are in percent.
  std::string Label();
  std::string Operator(Type type, int plain_chance);
  // Reads all of `unread`, so that no part of the kernel is dead.
  std::string RightSide(Type type, const Scope& visible, int reduction_chance);

  Scope scope;  // At kernel level.
  Strings unread;
  Strings inputs;  // As declared.
  Strings outputs;

 private:
  Type AnyType();

  Random& random_;
  std::set<std::string>& constructs_;
  ExpressionGenerator terms_;
  Type usual_type_;
  std::string body_;
  size_t depth_ = 1;
};

std::string CommaList(const std::vector<std::string>& items);
// In brackets, unless there is only one.
std::string TupleOf(const std::vector<std::string>& items);
std::string Declaration(const Readable& array);
std::string Access(const std::vector<Readable>& parts,
                   const std::vector<std::string>& indices);

// Funcs and implicit loops all use these names, so that they may be confused.
std::string PureName(size_t d, size_t rank);
// Brings an index over dimension `d` of `target` into scope, and names it.
std::string AddPureIndex(const Readable& target, size_t d, Scope& scope);

}  // namespace heddle::test

#endif  // HEDDLE_TESTING_KERNEL_DRAFT_H_

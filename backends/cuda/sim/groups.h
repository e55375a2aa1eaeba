// What `commit_group` and `wait_group` keep track of.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_GROUPS_H_
#define HEDDLE_BACKENDS_CUDA_SIM_GROUPS_H_

#include <cstddef>
#include <cstdint>
#include <vector>

namespace heddle::cuda::sim {

// Groups of asynchronous operations, which complete in order. Each ends at a
// mark, such as a time or a count of operations.
class Groups {
 public:
  void Commit(uint64_t mark) { marks_.push_back(mark); }

  // The mark of the last group that is complete when at most that many are
  // pending, or zero.
  uint64_t Wait(size_t pending) const {
    return marks_.size() > pending ? marks_[marks_.size() - 1 - pending] : 0;
  }

 private:
  std::vector<uint64_t> marks_;
};

}  // namespace heddle::cuda::sim

#endif  // HEDDLE_BACKENDS_CUDA_SIM_GROUPS_H_

#include "heddle/backends/cpu/permute.h"

#include <cstddef>
#include <utility>

#include "llvm/Analysis/VectorUtils.h"

namespace heddle::cpu {

Value* Slice(Builder& b, Value* vector, int first, int count, int stride) {
  if (count == 1) {
    return b.Lane(vector, first);
  }
  return count == b.Lanes(vector)
             ? vector
             : b.CreateShuffleVector(
                   vector, llvm::createStrideMask(first, stride, count));
}

Value* Concatenate(Builder& b, llvm::ArrayRef<Value*> vectors) {
  if (vectors.size() == 1) {
    return vectors[0];
  }
  const size_t half = (vectors.size() + 1) / 2;
  Value* low = Concatenate(b, vectors.take_front(half));
  Value* high = Concatenate(b, vectors.drop_front(half));
  const int lanes = b.Lanes(low);
  const int more = b.Lanes(high);
  if (more < lanes) {
    high = more == 1 ? b.Splat(high, lanes)
                     : b.CreateShuffleVector(high, llvm::createSequentialMask(
                                                       0, more, lanes - more));
  }
  return b.CreateShuffleVector(low, high,
                               llvm::createSequentialMask(0, lanes + more, 0));
}

Value* Interleave(Builder& b, llvm::ArrayRef<Value*> vectors) {
  if (vectors.size() == 1) {
    return vectors[0];
  }
  // LLVM's backends look for just this form.
  return b.CreateShuffleVector(
      llvm::concatenateVectors(b, vectors),
      llvm::createInterleaveMask(b.Lanes(vectors[0]), vectors.size()));
}

Values Deinterleave(Builder& b, Value* vector, int count) {
  Values parts;
  for (int i = 0; i < count; ++i) {
    parts.push_back(Slice(b, vector, i, b.Lanes(vector) / count, count));
  }
  return parts;
}

Values DeinterleaveBlocks(Builder& b, Values vectors, int block) {
  const int lanes = b.Lanes(vectors[0]);
  for (size_t rounds = vectors.size(); rounds > 1; rounds /= 2) {
    Values next;
    for (int parity = 0; parity < 2; ++parity) {
      llvm::SmallVector<int> sources;
      for (int lane = 0; lane < lanes; ++lane) {
        const int place = 2 * (lane % block) + parity;
        sources.push_back(place / block * lanes + lane / block * block +
                          place % block);
      }
      for (size_t i = 0; i < vectors.size(); i += 2) {
        next.push_back(
            b.CreateShuffleVector(vectors[i], vectors[i + 1], sources));
      }
    }
    vectors = std::move(next);
  }
  return vectors;
}

}  // namespace heddle::cpu

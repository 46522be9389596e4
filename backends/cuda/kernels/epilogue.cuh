// The general end of a product, one element at a time.
#pragma once

#include "backends/cuda/kernels/gelu.cuh"

namespace pinna::cuda {

// Where a column past `out` lies in the cache.
PINNA_INLINE int64_t cache_index(const Epilogue& epilogue, CachePlace place, int col) {
  const unsigned cache_col = col - epilogue.out_cols;
  return epilogue.cache.index(cache_col / head_size, place) + cache_col % head_size;
}

// One element of the result. Its parts are apart so that a kernel can fetch each before it has the sum.
class Outcome {
 public:
  // Reads only what Plan::early has cleared.
  PINNA_INLINE Outcome(const Epilogue& epilogue, int row, int col) : epilogue_(epilogue), row_(row), col_(col) {
    if (epilogue.bias.data != nullptr) bias_ = load(epilogue.bias, 0, col);
    if (col >= epilogue.out_cols) place_ = *epilogue.places[row];
  }

  PINNA_INLINE void fetch_residual() {
    if (epilogue_.residual.data == nullptr) return;
    residual_ = load(epilogue_.residual, row_ < epilogue_.residual_rows ? row_ : row_ % epilogue_.residual_rows, col_);
  }

  PINNA_INLINE void finish(float sum) const {
    float value[] = {sum + bias_};
    activate(epilogue_.form, value);
    if (col_ < epilogue_.out_cols) {
      store(epilogue_.out, row_, col_, value[0] + residual_);
    } else if (place_.slot != no_slot) {
      store(epilogue_.cache.data, epilogue_.cache.type, cache_index(epilogue_, place_, col_), value[0]);
    }
  }

 private:
  const Epilogue& epilogue_;
  int row_;
  int col_;
  float bias_ = 0;
  float residual_ = 0;
  CachePlace place_{};
};

}  // namespace pinna::cuda

// The general end of a product, one element at a time.
#pragma once

#include "backends/cuda/kernels/gelu.cuh"

namespace pinna::cuda {

// Where a column past `out` lies in the cache.
PINNA_INLINE int64_t cache_index(const Epilogue& epilogue, KvSlot place, int col) {
  const unsigned cache_col = col - epilogue.out_cols;
  return epilogue.cache.index(cache_col / head_size, place) + cache_col % head_size;
}

// One element of the result. Its parts are apart so that a kernel can have all but the sum at hand beforehand.
class Outcome {
 public:
  // Reads only what Plan::early has cleared. Nothing is written unless it is `wanted`.
  PINNA_INLINE Outcome(const Epilogue& epilogue, int row, int col, bool wanted) {
    if (!wanted) return;
    if (epilogue.bias.data != nullptr) bias_ = load(epilogue.bias, 0, col);
    if (epilogue.residual.data != nullptr) residual_ = address_of(epilogue.residual, row % epilogue.residual_rows, col);
    if (col < epilogue.out_cols) {
      target_ = address_of(epilogue.out, row, col);
      type_ = epilogue.out.type;
    } else if (const KvSlot place = *epilogue.slot_mapping[row]; place.slot != no_slot) {
      type_ = epilogue.cache.type;
      target_ = address_of({epilogue.cache.data, 1, type_}, cache_index(epilogue, place, col), 0);
    }
  }

  PINNA_INLINE bool is_wanted() const { return target_ != nullptr; }

  PINNA_INLINE float fetch_residual(const Epilogue& epilogue) const {
    return residual_ != nullptr ? load(residual_, epilogue.residual.type, 0) : 0;
  }

  PINNA_INLINE void finish(Form form, float sum, float residual) const {
    float value[] = {sum + bias_};
    activate(form, value);
    store(target_, type_, 0, value[0] + residual);
  }

 private:
  char* target_ = nullptr;
  const char* residual_ = nullptr;
  Element type_ = Element::f32;
  float bias_ = 0;
};

}  // namespace pinna::cuda

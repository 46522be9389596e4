// The general GEMM epilogue, which handles any type, activation and destination, one element at a time.
#pragma once

#include "backends/cuda/kernels/activation.cuh"

namespace pinna::cuda {

// Returns the index in the KV cache of an output column from `out_cols` on.
PINNA_INLINE int64_t cache_index(const Epilogue& epilogue, KvSlot location, int col) {
  const unsigned cache_col = col - epilogue.out_cols;
  return epilogue.cache.index(cache_col / head_size, location) + cache_col % head_size;
}

// One element of a GEMM's output. Its steps are separate so that a kernel can look up the bias and the destination, and
// load the residual, while it still waits for the accumulator.
class OutputElement {
 public:
  // Reads the bias and the slot mapping, so a kernel that calls this before pdl_wait() must have both passed to
  // Plan::read_before_wait. If `wanted` is false, or the row's KV slot is idle, is_wanted() is false.
  PINNA_INLINE OutputElement(const Epilogue& epilogue, int row, int col, bool wanted) {
    if (!wanted) return;
    if (epilogue.bias.data != nullptr) bias_ = load(epilogue.bias, 0, col);
    if (epilogue.residual.data != nullptr) residual_ = address_of(epilogue.residual, row % epilogue.residual_rows, col);
    if (col < epilogue.out_cols) {
      target_ = address_of(epilogue.out, row, col);
      type_ = epilogue.out.type;
    } else if (const KvSlot location = *epilogue.slot_mapping[row]; location.slot != no_slot) {
      type_ = epilogue.cache.type;
      target_ = address_of({epilogue.cache.data, 1, type_}, cache_index(epilogue, location, col), 0);
    }
  }

  PINNA_INLINE bool is_wanted() const { return target_ != nullptr; }

  PINNA_INLINE float fetch_residual(const Epilogue& epilogue) const {
    return residual_ != nullptr ? load(residual_, epilogue.residual.type, 0) : 0;
  }

  PINNA_INLINE void finish(KernelActivation activation, float accumulator, float residual) const {
    float value[] = {accumulator + bias_};
    activate(activation, value);
    store(target_, type_, 0, value[0] + residual);
  }

 private:
  char* target_ = nullptr;
  const char* residual_ = nullptr;
  Element type_ = Element::f32;
  float bias_ = 0;
};

}  // namespace pinna::cuda

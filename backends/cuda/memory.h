// Buffers, weights and caches on the GPU, and the views of them that kernels take.
#pragma once

#include "backends/cuda/gpu.h"
#include "backends/cuda/kernels/arguments.h"
#include "compute/tensor.h"

namespace pinna::cuda {

inline constexpr int64_t vector_bytes = 16;  // the widest access

// It comes from the pool and goes back in the stream's order, as a plain free would wait for the whole GPU.
class GpuBuffer : public Buffer {
 public:
  GpuBuffer(const Gpu& gpu, int64_t size);
  ~GpuBuffer() override;

  CUdeviceptr address() const { return address_; }

 private:
  const Gpu& gpu_;
  CUdeviceptr address_ = 0;
};

// Row-major. Outside `exact` the values are f16 in rows that are padded to `depth_step`, unless they are int8.
class GpuWeights : public Weights {
 public:
  using Weights::Weights;

  int64_t padded_cols() const;

  std::shared_ptr<Buffer> buffer;
  WeightsView view{};
};

// f32 in `exact`, otherwise f16.
class GpuCache : public KvCache {
 public:
  GpuCache(const Gpu& gpu, const KvCacheShape& its_shape);

  CacheView from_layer(int64_t layer) const;

 private:
  DType type_;
  GpuBuffer buffer_;
};

inline const GpuWeights& on_gpu(const Weights& weights) { return static_cast<const GpuWeights&>(weights); }
inline const GpuCache& on_gpu(const KvCache& cache) { return static_cast<const GpuCache&>(cache); }

// Kernels count rows and columns in 32 bits, with room to round them up. Fails as `limit` for more.
int32_t narrow(int64_t count);

CUdeviceptr address_of(const Tensor& tensor);
// Null for a tensor that was left out.
void* pointer_to(const Tensor& tensor);
View view_of(const Tensor& tensor);
// Whether each row starts on 16 bytes.
bool is_aligned(const Tensor& tensor);

template <class Record>
Table<Record> table_of(const Tensor& tensor) {
  return {static_cast<int32_t*>(pointer_to(tensor)), tensor.stride};
}

}  // namespace pinna::cuda

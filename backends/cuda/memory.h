// Buffers, weights and KV caches on the GPU, and the views of them that kernels take.
#pragma once

#include "backends/cuda/gpu.h"
#include "backends/cuda/kernels/arguments.h"
#include "compute/tensor.h"

namespace pinna::cuda {

inline constexpr int64_t vector_bytes = 16;  // the widest load or store of one thread

// Device memory from the GPU's pool. It is allocated and freed in stream order, because cuMemFree would wait for the
// whole GPU.
class GpuBuffer : public Buffer {
 public:
  GpuBuffer(const Gpu& gpu, int64_t size);
  ~GpuBuffer() override;

  CUdeviceptr address() const { return address_; }

 private:
  const Gpu& gpu_;
  CUdeviceptr address_ = 0;
};

// A row-major weight matrix. Weights for the int8 GEMM are rotated and quantised by rows. Otherwise int8 weights stay
// as they are, `exact` keeps any stored type, and the rest become f16, in rows that are zero-padded to a multiple of
// `tile_k`.
class GpuWeights : public Weights {
 public:
  using Weights::Weights;

  bool is_exact() const { return shape.precision == Precision::exact; }
  int64_t padded_cols() const;

  std::shared_ptr<Buffer> buffer;
  WeightsView view{};
  Tensor row_scales;  // Only the weights of the int8 GEMM have these.
};

// A KV cache, which is f32 in `exact` and f16 otherwise. KvCacheView describes its layout.
class GpuKvCache : public KvCache {
 public:
  GpuKvCache(const Gpu& gpu, const KvCacheShape& its_shape);

  KvCacheView from_layer(int64_t layer) const;

 private:
  DType type_;
  GpuBuffer buffer_;
};

inline const GpuWeights& on_gpu(const Weights& weights) { return static_cast<const GpuWeights&>(weights); }
inline const GpuKvCache& on_gpu(const KvCache& cache) { return static_cast<const GpuKvCache&>(cache); }

// Converts a size to the 32 bits in which kernels count rows and columns. Fails as `limit` if it leaves no room to
// round up to a tile.
int32_t narrow(int64_t count);

CUdeviceptr address_of(const Tensor& tensor);
// Returns null for an optional tensor that was left out.
void* pointer_to(const Tensor& tensor);
View view_of(const Tensor& tensor);
// Returns whether every row's address is a multiple of 16 bytes.
bool is_aligned(const Tensor& tensor);
inline bool is_aligned_halves(const Tensor& tensor) { return tensor.type == DType::f16 && is_aligned(tensor); }

template <class Record>
Table<Record> table_of(const Tensor& tensor) {
  return {static_cast<int32_t*>(pointer_to(tensor)), tensor.stride};
}

}  // namespace pinna::cuda

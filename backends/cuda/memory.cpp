#include "backends/cuda/memory.h"

#include <bit>

#include "core/error.h"
#include "core/host_matrix.h"
#include "core/integers.h"

namespace pinna::cuda {
namespace {

static_assert(head_size == KvCacheShape::head_size && quant_block_size == quantised_block);

constexpr int64_t max_count = INT32_MAX - (1 << 20);

Element element_of(DType type) {
  if (type == DType::f16) return Element::f16;
  return type == DType::bf16 ? Element::bf16 : Element::f32;
}

int64_t layer_elements(const KvCacheShape& shape) { return 2 * shape.width() * narrow(shape.slots * shape.positions); }

}  // namespace

GpuBuffer::GpuBuffer(const Gpu& gpu, int64_t size) : Buffer(size), gpu_(gpu) {
  // An unaligned vector load reads the aligned vectors around it (see fetch_vector), which can reach past the last
  // element.
  const size_t padded = static_cast<size_t>(size) + 2 * vector_bytes;
  gpu.driver.check(gpu.driver.cuMemAllocFromPoolAsync(&address_, padded, gpu.pool(), gpu.stream()),
                   concat("allocate ", size, " bytes").c_str());
}

GpuBuffer::~GpuBuffer() {
  const Gpu::Scope scope(gpu_);
  gpu_.driver.cuMemFreeAsync(address_, gpu_.stream());
}

int64_t GpuWeights::padded_cols() const { return round_up(shape.cols, tile_k); }

GpuKvCache::GpuKvCache(const Gpu& gpu, const KvCacheShape& its_shape)
    : KvCache(its_shape),
      type_(shape.precision == Precision::exact ? DType::f32 : DType::f16),
      buffer_(gpu, shape.layers * layer_elements(shape) * size_of(type_)) {}

KvCacheView GpuKvCache::from_layer(int64_t layer) const {
  return {std::bit_cast<char*>(buffer_.address()) + layer * layer_elements(shape) * size_of(type_), element_of(type_),
          narrow(shape.heads), narrow(shape.slots), narrow(shape.positions)};
}

int32_t narrow(int64_t count) {
  if (count > max_count)
    fail(ErrorCode::limit, "a size of ", count, " is past the CUDA back end's limit of ", max_count);
  return static_cast<int32_t>(count);
}

CUdeviceptr address_of(const Tensor& tensor) {
  return tensor.buffer ? static_cast<const GpuBuffer&>(*tensor.buffer).address() + tensor.offset : 0;
}

void* pointer_to(const Tensor& tensor) { return std::bit_cast<void*>(address_of(tensor)); }

// A tensor of one row gets a stride of 0, so that a kernel can broadcast it to every row.
View view_of(const Tensor& tensor) {
  return {pointer_to(tensor), tensor.rows > 1 ? tensor.stride : 0, element_of(tensor.type)};
}

bool is_aligned(const Tensor& tensor) {
  return tensor.offset % vector_bytes == 0 &&
         (tensor.rows <= 1 || tensor.stride * size_of(tensor.type) % vector_bytes == 0);
}

}  // namespace pinna::cuda

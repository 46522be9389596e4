#include "backends/cuda/tensor_map.h"

#include <array>
#include <bit>

#include "compute/tensor.h"

namespace pinna::cuda {

TensorMap make_tensor_map(const Gpu& gpu, const View& view, const TensorMapShape& shape, const TmaBox& box) {
  const bool is_f32 = view.type == Element::f32;
  const int64_t element_bytes = size_of(is_f32 ? DType::f32 : DType::f16);
  // A view of a single row has a stride of 0, which a tensor map cannot have. Rows may overlap, though.
  const cuuint64_t row_bytes = (view.stride > 0 ? view.stride : shape.cols) * element_bytes;
  const std::array sizes{static_cast<cuuint64_t>(shape.cols), static_cast<cuuint64_t>(shape.rows),
                         static_cast<cuuint64_t>(shape.sequences)};
  const std::array strides{row_bytes, shape.rows * row_bytes};
  const std::array box_sizes{static_cast<cuuint32_t>(box.row_bytes / element_bytes), static_cast<cuuint32_t>(box.rows),
                             1U};
  const std::array element_strides{1U, 1U, 1U};
  const CUtensorMapDataType type = is_f32 ? CU_TENSOR_MAP_DATA_TYPE_FLOAT32 : CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
  const CUtensorMapSwizzle swizzle =
      box.row_bytes == tile_row_bytes ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_NONE;
  CUtensorMap map{};
  const CUresult result = gpu.driver.cuTensorMapEncodeTiled(
      &map, type, sizes.size(), view.data, sizes.data(), strides.data(), box_sizes.data(), element_strides.data(),
      CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  gpu.driver.check(result, "describe a tensor");
  return std::bit_cast<TensorMap>(map);
}

}  // namespace pinna::cuda

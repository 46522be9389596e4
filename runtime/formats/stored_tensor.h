// Where a tensor's values lie in a model file, and how they are encoded.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "core/host_matrix.h"
#include "formats/refusal.h"
#include "platform/file.h"

namespace pinna {

// The types that begin with q are ggml's quantised blocks.
enum class StoredType { f64, f32, f16, bf16, q4_0, q4_1, q5_0, q5_1, q8_0, q2_k, q3_k, q4_k, q5_k, q6_k };

struct StoredTensor {
  std::shared_ptr<const File> file;
  int64_t offset = 0;  // of the first value, in bytes
  StoredType type = StoredType::f32;
  std::vector<int64_t> shape;  // outermost dimension first
  // The distance in values between neighbours along each dimension. Empty means row-major without gaps.
  std::vector<int64_t> strides;

  // The length of the range of the file that holds the values, including any gaps that the strides leave.
  int64_t stored_bytes() const;

  // The format of the matrix that `read` returns. Quantised types give int8, and f64 gives f32.
  WeightFormat format() const;

  // Reads the values as a matrix with a row for each index of the outermost dimension; a vector gives one row. Fails as
  // `cancelled` soon after a stop is requested.
  HostMatrix read(const std::stop_token& stop = {}) const;
};

using TensorIndex = std::map<std::string, StoredTensor, std::less<>>;

inline constexpr int64_t max_tensors = 16384;
inline constexpr int64_t max_tensor_values = int64_t{1} << 32;

// Adds a tensor that a file declares, after checking that its shape is valid and that it lies within the file. The
// caller must have checked that any strides stay within the file.
const StoredTensor& add_tensor(TensorIndex& index, const std::string& name, StoredTensor tensor);

// Whether two tensors have the same type, shape and values.
bool same_values(const StoredTensor& first, const StoredTensor& second);

// Formats a shape for a message, as in "[384, 80, 3]".
std::string shape_text(std::span<const int64_t> shape);

}  // namespace pinna

// Where a tensor's values lie in a model file, and how they are encoded.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "core/error.h"
#include "core/host_matrix.h"
#include "platform/file.h"

namespace pinna {

// The q types are ggml's blocks of 32 values.
enum class StoredType { f32, f16, bf16, q4_0, q4_1, q5_0, q5_1, q8_0 };

struct StoredTensor {
  std::shared_ptr<const File> file;
  int64_t offset = 0;
  StoredType type = StoredType::f32;
  std::vector<int64_t> shape;  // outermost first

  int64_t stored_bytes() const;
  WeightFormat format() const;

  // The outermost dimension gives the rows, except that a vector is one row. Blocks become int8 without loss.
  // Fails as `cancelled` soon after a stop.
  HostMatrix read(const std::stop_token& stop = {}) const;
};

using TensorIndex = std::map<std::string, StoredTensor, std::less<>>;

inline constexpr int64_t max_tensors = 16384;
inline constexpr int64_t max_tensor_values = int64_t{1} << 32;

// Adds a tensor that a file declares, once it is known to be of a sound shape and to lie within the file.
const StoredTensor& add_tensor(TensorIndex& index, const std::string& name, StoredTensor tensor);

// Such as "[384, 80, 3]".
std::string shape_text(std::span<const int64_t> shape);

// Refuses a file that should have been `expected`, and says what it is instead if that is a common mistake.
[[noreturn]] void refuse_foreign(const File& file, std::string_view expected);

template <class... Parts>
[[noreturn]] void refuse(const File& file, const Parts&... cause) {
  fail(ErrorCode::model_format, file.name(), ": ", cause...);
}

}  // namespace pinna

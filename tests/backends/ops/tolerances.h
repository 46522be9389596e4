// How far each kernel set's results may be from the reference. The figures are in tolerances.cpp.
#pragma once

#include <string>
#include <vector>

#include "compute/backend.h"
#include "compute/ops.h"

namespace pinna::test {

struct ToleranceTable {
  struct Row {
    // Names from `kernel_set_name`, separated by spaces. The row with `other_kernel_sets` serves those without a row.
    std::string kernel_sets;
    Precision precision;
    std::vector<double> tolerances;  // There is one for each column.
  };

  const char* title;
  std::vector<std::string> columns;
  std::vector<Row> rows;

  double tolerance(const std::string& kernel_set, Precision precision, const std::string& column) const;
};

inline constexpr const char* other_kernel_sets = "*";

// Returns a name such as "cpu/avx2". A Vulkan set's name includes the driver, whose compiler decides the rounding.
std::string kernel_set_name(const DeviceInfo& device, const std::string& kernels);

// Bounds the error of each result of an op, as a share of the magnitude of the terms that make up the result.
const ToleranceTable& op_tolerances();
// Returns the column of `op_tolerances` that applies to an op.
const char* tolerance_column(const Op& op);

// These bound a whole model's differences from `exact` on the CPU.
const ToleranceTable& speech_tolerances();
const ToleranceTable& wide_model_tolerances();

// Returns the error that storing a value of this size may add. Vulkan lets a device round to f16 towards zero, and any
// GPU may flush subnormal f32 values to zero.
inline double storage_error(DType type, double size) {
  if (type == DType::f16) return 0x1p-10 * size + 0x1p-24;
  if (type == DType::i32) return 0;
  return (type == DType::bf16 ? 0x1p-8 * size : 0) + 0x1p-120;
}

}  // namespace pinna::test

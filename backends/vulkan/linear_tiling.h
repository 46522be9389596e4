// Which variant of the product runs, and with what tiles.
#pragma once

#include "backends/vulkan/recorder.h"

namespace pinna::vulkan {

enum class LinearVariant { few_rows, plain, matrices };

// The constants of linear.glsl.
struct LinearTiling {
  LinearVariant variant = LinearVariant::plain;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  int64_t part_rows = 0;
  int64_t part_columns = 0;
  int64_t threads = 0;
};

// In `exact`, the order of a result's sum depends on the weights alone, and not on `rows`.
LinearTiling choose_tiling(const Recorder& recorder, const WeightsShape& weights, int64_t rows);

}  // namespace pinna::vulkan

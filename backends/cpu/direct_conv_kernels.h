// The interface to the SIMD kernels of the direct convolution, which direct_conv.cpp describes.
#pragma once

#include "backends/cpu/kernels.h"

namespace pinna::cpu {

// Up to MR adjacent output positions, and all their channels. A step is one group of channels under one tap.
struct DirectConvPanel {
  const PackedLane* slots;      // The slots of each step start at this address plus the step's offset.
  const int64_t* step_offsets;  // packed lanes
  int64_t steps;
  int64_t rows;
  const PackedLane* weights;  // [micro-panel][step][k-row][column]
  const float* scales;        // There is one for each column, as there is in `bias`.
  const float* bias;
  int64_t columns;  // This is a multiple of NR.
  float* c;         // Rows are `columns` apart. The kernel may write all MR rows.
};

// The kernels of one number format. A slot holds one group of channels of one input position: their values in order,
// and in an integer format then their scale and the zero-point compensation. A slot of zero bits stands for zeros.
struct DirectConvKernels {
  int64_t group_channels;
  int64_t values_per_lane;
  int64_t slot_lanes;
  int64_t mr;
  int64_t nr;
  // In an integer format, a column's largest weight is scaled to this, and each packed lane is XORed with the mask.
  float largest_integer;
  PackedLane zero_points;

  // Packs up to `group_channels` channels of `count` positions, which are `stride` elements apart, into adjacent slots.
  void (*pack)(FloatPointer x, int64_t stride, int64_t count, int64_t channels, PackedLane* slots);
  void (*multiply)(const DirectConvPanel& panel);
};

}  // namespace pinna::cpu

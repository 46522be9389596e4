// The arguments of the kernels for convolutions, for statistics over time, and for moving and selecting data.
//
// In a column kernel, a thread keeps to one pack of columns (see pack.cuh). threadIdx.x counts packs, and threadIdx.y
// counts rows.
#pragma once

#include "backends/cuda/kernels/arguments.h"

namespace pinna::cuda {

// ---- Convolutions

// Tap t of output i reads input i * stride + t * dilation - padding.
struct WindowAxis {
  Divisor outputs;
  int32_t inputs;
  int32_t stride;
  int32_t dilation;
  int32_t padding;
};

// Says which rows of x each output row of a convolution reads.
struct ConvWindows {
  WindowAxis time;
  WindowAxis frequency;
  Divisor frequency_taps;
  int32_t taps;
  int32_t out_rows;
  FrameCounts lengths;
  int32_t first_frame;  // It is subtracted from each length.
};

struct Im2colArguments {
  static constexpr int max_block_threads = 256;

  View x;
  ConvWindows windows;
  Divisor channels;
  View out;
  int32_t out_cols;
  Divisor row_blocks;  // the blocks that share the columns of a row
};

// The groups of a convolution lie side by side in x, the bias, the residual and the output, and each has its weights.
struct ConvArguments {
  static constexpr int max_groups = 32;
  static constexpr int warps = 8;
  static constexpr int warp_rows = 64;
  // A warp consumes this many values of K with one 16-byte load in each lane.
  static constexpr int k_chunk = 32;
  // There is a kernel for each multiple of 16 output columns in this range.
  static constexpr int min_cols = 32;
  static constexpr int max_cols = 64;

  View x;  // aligned f16
  ConvWindows windows;
  Divisor channels;  // in one group; a multiple of 8
  const void* weights[max_groups];
  int32_t cols;  // in one group; a multiple of 8
  int32_t padded_k;
  int32_t split_k;  // the values of K that one warp takes
  View bias;
  KernelActivation activation;
  View residual;
  Divisor residual_rows;
  View out;
};

struct DepthwiseArguments {
  static constexpr int max_block_threads = 256;
  // A narrow block has many rows, which share their weights and most of their inputs.
  static constexpr int max_block_packs = 16;

  View x;
  ConvWindows windows;
  const float* weights;
  View bias;
  KernelActivation activation;
  View out;
  int32_t channels;
  Divisor row_blocks;
};

// A block takes a run of `own_frames` output frames of one sequence, in two channels for each thread.
struct GatedConvArguments {
  static constexpr int threads = 128;
  static constexpr int own_frames = 8;
  static constexpr int max_taps = 9;

  View x;
  FrameCounts lengths;
  const float* weights;
  View bias;
  KernelActivation activation;
  View out;
  int32_t channels;
  int32_t taps;
  int32_t padding;  // before a sequence
  int32_t frames;
  int32_t out_frames;
  Divisor runs;  // in one sequence
};

// A DepthwiseConv with its source. A block takes `block_rows` output rows, in up to `block_channels` channels.
struct StemConvArguments {
  static constexpr int block_rows = 32;
  static constexpr int block_channels = 256;
  static constexpr int max_taps = 9;
  static constexpr int threads = block_rows * max_taps;

  View source_x;  // f32
  ConvWindows source_windows;
  View source_weights;  // f16, with rows that are padded with zeros
  const float* source_bias;
  ConvWindows windows;
  const float* weights;
  const float* bias;
  View out;
  int32_t channels;
};

// ---- Statistics over time

// A block takes a range of columns in one chunk of a sequence's frames.
struct ChunkGrid {
  static constexpr int block_rows = 16;
  static constexpr int max_block_packs = 16;
  static constexpr int batch_rows = 8;  // the rows that a thread loads at a time

  int32_t frames;
  int32_t cols;
  FrameCounts lengths;
  Divisor row_blocks;
  Divisor chunks;  // in one sequence
};

struct MomentsArguments {
  static constexpr int max_block_threads = ChunkGrid::block_rows * ChunkGrid::max_block_packs;
  // The order of summation must not depend on the padding, so the size of a chunk is fixed.
  static constexpr int chunk_frames = 4 * ChunkGrid::block_rows * ChunkGrid::batch_rows;
  static constexpr int partial_floats = 3;

  View x;
  ChunkGrid grid;
  // The moments of each chunk, as [sequence, column, chunk]. If this is null, a chunk's moments are the final ones.
  float* partials;
  int32_t group_cols;
  int64_t groups;  // in all sequences together
  float correction;
  float epsilon;
  View mean;  // f32 [sequences, groups of one sequence]
  View deviation;
};

struct GroupNormArguments {
  static constexpr int max_block_threads = MomentsArguments::max_block_threads;
  static constexpr int chunk_frames = ChunkGrid::block_rows * ChunkGrid::batch_rows;

  View x;
  ChunkGrid grid;
  Divisor group_cols;
  View mean;
  View deviation;
  NormView norm;
  KernelActivation activation;
  View out;
};

// ---- Moving and selecting

struct TransposeArguments {
  static constexpr int tile = 64;
  static constexpr int threads = 256;

  View x;
  View out;
  int32_t rows;  // of one matrix of x
  int32_t cols;
  Divisor row_tiles;
  Divisor col_tiles;
};

struct GatherArguments {
  static constexpr int max_block_threads = 256;

  View x;
  Table<int32_t> indices;
  bool picks_rows;
  int32_t choices;  // the rows or the columns of x
  View out;
  int32_t out_rows;
  int32_t out_cols;
  Divisor row_blocks;
};

struct TopKArguments {
  static constexpr int cols_per_thread = 8;

  View x;
  int64_t rows;
  int32_t cols;
  int32_t k;
  View values;
  Table<int32_t> indices;
};

}  // namespace pinna::cuda

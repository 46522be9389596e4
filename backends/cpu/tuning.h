// The CPU back end's tuning table, with one entry for each kernel set. Register blocking (MR and NR) and prefetch
// distances inside the SIMD kernels must be known at compile time, so they are constants in simd/ instead.
#pragma once

#include <cstdint>

#include "compute/tensor.h"

namespace pinna::cpu {

// The defaults suit every kernel set whose entry does not override them.
struct Tuning {
  // ---- Approximate sustained rates, from which a program is cut into time slices

  double core_f32_flops = 0;  // One core's f32 GEMM rate, in FLOP/s.
  double core_bytes_per_second = 12e9;
  double memory_bytes_per_second = 60e9;  // All cores together read no faster than this.
  double op_overhead_seconds = 2e-6;

  // ---- GEMM cache blocking

  // A tile has at most this many rows (BLIS's MC). The value and its half must be multiples of every microkernel's MR.
  int64_t gemm_tile_rows = 192;
  // A tile has at most this many columns (BLIS's NC). The value must be a multiple of the KV cache's head size.
  int64_t gemm_tile_columns = 256;
  // A tile is narrowed until its part of packed B fits in this many bytes, so that B stays in the L2 cache.
  int64_t gemm_tile_b_bytes = 192 << 10;
  // Tiles shrink until each thread has this many, so that the last tile does not leave the other threads idle for long.
  int64_t gemm_tiles_per_thread = 4;
  // When M is at most MR, B streams from memory. Tiles then stay larger, because the prefetcher needs time to ramp up.
  int64_t streaming_tiles_per_thread = 2;
  // A GEMM is tall if M is at least this many times N.
  int64_t tall_gemm_ratio = 4;
  // A tile of a tall GEMM has this many rows. The value must be a multiple of every microkernel's MR.
  int64_t tall_gemm_tile_rows = 96;

  // ---- The choice of kernel

  // From this many rows on, packing quantised weights for one GEMM is faster than a GEMV on the unpacked weights.
  int64_t min_rows_to_pack_quantised = 24;
  // Weights with no longer a K are multiplied in f32. The other formats would pad K, and gain less than quantising
  // costs.
  int64_t max_short_k = 32;
  // A convolution is direct if it has no more input channels than this, in f32,
  int64_t max_f32_direct_inputs = 2;
  // or, outside `exact`, if it has at least this many inputs and at most this many outputs.
  int64_t min_integer_direct_inputs = 16;
  int64_t max_integer_direct_outputs = 64;

  // ---- Direct convolution

  // A tile has about this many output positions. The value must be a multiple of every microkernel's MR.
  int64_t direct_tile_positions = 768;
  // A convolution whose tiles would need more packed input than this is left to the GEMM.
  int64_t max_direct_tile_bytes = 1 << 20;

  // ---- Attention

  // Q K^T runs in no lower precision than this, even if the program asks for one.
  Precision lowest_qk_precision = Precision::fast;
  // A tile has this many queries. The value must be a multiple of every microkernel's MR.
  int64_t attention_tile_queries = 96;
  // Rows of Q, K and V are prefetched this many rows ahead.
  int64_t attention_prefetch_rows = 12;
  // Short sequences share their stages, as long as their packed keys and values fit in this many bytes.
  int64_t attention_group_bytes = 1 << 20;

  // ---- Row ops

  // A tile holds enough elements to be worth handing to another thread, and grows with the tensor so that long
  // sequential reads reach the memory's bandwidth.
  int64_t min_row_tile_elements = 1 << 13;
  int64_t max_row_tile_elements = 1 << 18;
  int64_t row_tiles_per_thread = 8;
  // An output of this many bytes or more would not stay in the CPU caches, so it is written with non-temporal stores.
  int64_t min_non_temporal_bytes = 64 << 20;
};

namespace tuning {

inline constexpr Tuning baseline{.core_f32_flops = 15e9};
inline constexpr Tuning avx2{.core_f32_flops = 70e9};
inline constexpr Tuning avx_vnni{.core_f32_flops = 70e9};
// Without VNNI, an int16 accumulator sums twice as many int8 products as on AVX2. The operands must be scaled down to
// match, which leaves too few bits for attention scores.
inline constexpr Tuning avx512{.core_f32_flops = 120e9, .lowest_qk_precision = Precision::balanced};
inline constexpr Tuning avx512_vnni{.core_f32_flops = 120e9};
// In Q K^T the GEMM's K is only the head size, so scaling the int8 accumulators would cost more than a whole bf16 GEMM.
inline constexpr Tuning amx{.core_f32_flops = 120e9, .lowest_qk_precision = Precision::balanced};
inline constexpr Tuning neon{.core_f32_flops = 30e9};
inline constexpr Tuning neon_dot{.core_f32_flops = 30e9};

}  // namespace tuning
}  // namespace pinna::cpu

// The GEMV kernels, on a KV cache and on quantised weights. Each keeps the f32 accumulators of up to five or six rows
// in registers, and widens B to f32 as it loads it, so those rows share one read of B. Both are bound by reading B.
#include "backends/cpu/simd/gemv.h"

#include "backends/cpu/simd/vector.h"
#include "core/host_matrix.h"

namespace pinna::cpu::PINNA_INSTRUCTION_SET {
namespace {

PINNA_INLINE F32 widen(const float* from) { return load<F32>(from); }
PINNA_INLINE F32 widen(const uint16_t* from) { return load_f16(from); }
PINNA_INLINE F32 widen(const int8_t* from) { return to_float(load_int8(from)); }

// ---- GEMV on a KV cache

constexpr int max_kv_gemv_rows = 6;

// Returns how many vectors of columns one pass over B covers, such that the accumulators of `rows` rows and their
// operands fit in registers.
constexpr int vectors_per_pass(int rows) {
  int vectors = 2;
  if (4 * (rows + 1) < registers) vectors = 4;
  if (rows == 1) vectors = 8;
  return vectors * lanes < kv_chunk ? vectors : kv_chunk / lanes;
}

// Adds the outer product of one column of A and one k-row of B to the accumulators.
template <int rows, int vectors, class Element>
PINNA_INLINE void accumulate_k_row(F32 (&accumulators)[rows][vectors], const Element* k_row, const float* a,
                                   int64_t a_stride) {
  // Several rows can need several passes over a KV chunk, and the hardware prefetcher would run ahead only during the
  // first pass. So each pass prefetches its own columns of the next chunk.
  constexpr int64_t chunk_elements_per_stream = kv_head_size / memory_streams * kv_chunk;
  if constexpr (rows > 1) __builtin_prefetch(k_row + chunk_elements_per_stream);
  // The shorter of the two dimensions varies fastest, because its operands have to stay in registers.
  PINNA_UNROLL
  for (int step = 0; step < rows * vectors; ++step) {
    const int row = rows < vectors ? step % rows : step / vectors;
    const int i = rows < vectors ? step / rows : step % vectors;
    accumulators[row][i] = multiply_add(splat(a[row * a_stride]), widen(k_row + i * lanes), accumulators[row][i]);
  }
}

// Makes one pass over B, which updates `rows` rows and `vectors` vectors of columns in C.
template <int rows, int vectors, class Element>
void kv_gemv_pass(const KvGemv& gemv, int64_t first_row, int64_t first_column) {
  const float* a = gemv.a + first_row * gemv.a_stride;
  float* c = gemv.c + first_row * kv_chunk + first_column;
  F32 accumulators[rows][vectors];
  PINNA_UNROLL
  for (int row = 0; row < rows; ++row) {
    PINNA_UNROLL
    for (int i = 0; i < vectors; ++i) accumulators[row][i] = load<F32>(c + row * kv_chunk + i * lanes);
  }
  // Each round takes one k-row from every stream.
  const auto accumulate = [&](int64_t round, int64_t stream) {
    const Element* k_row = static_cast<const Element*>(gemv.b_streams[stream]) + round * kv_chunk + first_column;
    accumulate_k_row(accumulators, k_row, a + round * memory_streams + stream, gemv.a_stride);
  };
  const int64_t rounds = gemv.k / memory_streams;
  for (int64_t round = 0; round < rounds; ++round) {
    PINNA_UNROLL
    for (int stream = 0; stream < memory_streams; ++stream) accumulate(round, stream);
  }
  for (int64_t stream = 0; stream < gemv.k % memory_streams; ++stream) accumulate(rounds, stream);
  PINNA_UNROLL
  for (int row = 0; row < rows; ++row) {
    PINNA_UNROLL
    for (int i = 0; i < vectors; ++i) store(c + row * kv_chunk + i * lanes, accumulators[row][i]);
  }
}

template <class Element>
[[gnu::flatten]] void kv_gemv(const KvGemv& gemv) {
  for (int64_t row = 0; row < gemv.rows; row += max_kv_gemv_rows) {
    with_constant<max_kv_gemv_rows>(gemv.rows - row, [&](auto rows) {
      constexpr int vectors = vectors_per_pass(rows);
      for (int64_t column = 0; column < kv_chunk; column += vectors * lanes) {
        kv_gemv_pass<rows, vectors, Element>(gemv, row, column);
      }
    });
  }
}

// ---- GEMV on quantised weights

constexpr int max_quantised_gemv_rows = 5;

// Dequantises one row, and calls body(first, i, values) with vector i of the quantisation block that starts at `first`.
template <class Body>
PINNA_INLINE void for_each_dequantised(const QuantisedMatrix& matrix, int64_t row, Body body) {
  constexpr int prefetch_bytes_ahead = 2048;
  const int8_t* values = matrix.values + row * matrix.k;
  int64_t block = row * matrix.k / quantised_block;
  for (int64_t first = 0; first < matrix.k; first += quantised_block, ++block) {
    __builtin_prefetch(values + first + prefetch_bytes_ahead);
    const F32 scale = splat(widen_f16(matrix.scales[block]));
    const F32 minimum = splat(matrix.minimums != nullptr ? widen_f16(matrix.minimums[block]) : 0);
    PINNA_UNROLL
    for (int i = 0; i < quantised_block / lanes; ++i) {
      body(first, i, multiply_add(widen(values + first + i * lanes), scale, minimum));
    }
  }
}

// Computes one column of C. Each row alternates between two accumulators, which hides the latency of the multiply-add.
template <int rows>
void dot_quantised(const float* a, const QuantisedMatrix& b, int64_t column, float* c, int64_t c_stride) {
  F32 accumulators[rows][2] = {};
  for_each_dequantised(b, column, [&](int64_t first, int i, F32 values) {
    PINNA_UNROLL
    for (int row = 0; row < rows; ++row) {
      F32& accumulator = accumulators[row][i % 2];
      accumulator = multiply_add(load<F32>(a + row * b.k + first + i * lanes), values, accumulator);
    }
  });
  PINNA_UNROLL
  for (int row = 0; row < rows; ++row) c[row * c_stride] = sum_of(accumulators[row][0] + accumulators[row][1]);
}

}  // namespace

void gemv_kv_cache(const KvGemv& gemv) {
  switch (gemv.b_type) {
    case KvType::f32: return kv_gemv<float>(gemv);
    case KvType::f16: return kv_gemv<uint16_t>(gemv);
    case KvType::int8: return kv_gemv<int8_t>(gemv);
  }
}

void dequantise_row(const QuantisedMatrix& matrix, int64_t row, float* out) {
  for_each_dequantised(matrix, row, [&](int64_t first, int i, F32 values) { store(out + first + i * lanes, values); });
}

void gemv_quantised(const float* a, int64_t rows, const QuantisedMatrix& b, int64_t first_column, int64_t columns,
                    float* c, int64_t c_stride) {
  for (int64_t row = 0; row < rows; row += max_quantised_gemv_rows) {
    with_constant<max_quantised_gemv_rows>(rows - row, [&](auto count) {
      for (int64_t i = 0; i < columns; ++i) {
        dot_quantised<count>(a + row * b.k, b, first_column + i, c + row * c_stride + i, c_stride);
      }
    });
  }
}

}  // namespace pinna::cpu::PINNA_INSTRUCTION_SET

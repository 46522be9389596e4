// The kernels that work along a row. Each streams its operands once, and is bound by memory; where a row is needed
// twice, the second pass finds it in the cache. The two small products at the end are for a few rows at a time, and are
// bound by reading their 8-bit or 16-bit operand, which they widen in registers.
#include "backends/cpu/simd/functions.h"
#include "backends/cpu/simd/spans.h"
#include "core/host_matrix.h"

namespace pinna::cpu::PINNA_INSTRUCTION_SET {
namespace {

// ---- Element by element

[[gnu::flatten]] void scale(Values x, float factor, Values out, int64_t count) {
  for_each_place_in(out, count, [&](auto at) { at.write(out, at.read(x) * factor); });
}

[[gnu::flatten]] void activate_row(Values x, Values bias, Activation activation, Values residual, Values out,
                                   int64_t count) {
  // A residual may cancel the result's leading digits, and leave its error.
  const Accuracy needed = residual.data != nullptr ? Accuracy::single : accuracy_for(out);
  with_form(activation, needed, [&]<Activation form, Accuracy accuracy> {
    for_each_place_in(out, count, [&](auto at) {
      const Floats value = at.stream(x);
      const Floats result = activate<form, accuracy>(bias.data != nullptr ? value + at.read(bias) : value);
      at.write(out, residual.data != nullptr ? result + at.read(residual) : result);
    });
  });
}

[[gnu::flatten]] void geglu(Values gate, Values up, Activation activation, Values out, int64_t count) {
  with_form(activation, accuracy_for(out), [&]<Activation form, Accuracy accuracy> {
    if constexpr (form != Activation::none) {
      for_each_place_in(out, count, [&](auto at) {
        const Floats activated = activate<form, accuracy>(at.stream(gate));
        at.write(out, activated * at.stream(up));
      });
    }
  });
}

[[gnu::flatten]] void geglu_backward(Values gate, Values up, Values d_out, Activation activation, Values d_gate,
                                     Values d_up, int64_t count) {
  // The slope is a sum whose terms may cancel, so it needs them in full.
  with_form(activation, Accuracy::single, [&]<Activation form, Accuracy accuracy> {
    if constexpr (form != Activation::none && form != Activation::gelu_ggml && accuracy == Accuracy::single) {
      for_each_place_in(d_gate, count, [&](auto at) {
        const auto [value, slope] = differentiate<form>(at.stream(gate));
        const Floats gradient = at.stream(d_out);
        at.write(d_gate, gradient * at.stream(up) * slope);
        at.write(d_up, gradient * value);
      });
    }
  });
}

// ---- Reductions

[[gnu::flatten]] NormStatistics normalise(Values x, Values residual, const NormParameters& norm, Values sum, Values out,
                                          float* scratch, int64_t count) {
  const Values row = floats(scratch);
  const float share = 1 / static_cast<float>(count);
  const float total = sum_over(count, [&](auto at) {
    const Floats value = residual.data != nullptr ? at.stream(x) + at.stream(residual) : at.stream(x);
    if (sum.data != nullptr) at.write(sum, value);
    at.write(row, value);
    return value;
  });
  // The deviations from the rounded mean also tell by how much it is off, which matters where it dwarfs them.
  const float rough_mean = total * share;
  Floats squares = 0;
  const float error = share * sum_over(count, [&](auto at) {
                        const Floats deviation = at.inside(at.read(row) - rough_mean, 0);
                        squares = multiply_add(deviation, deviation, squares);
                        return deviation;
                      });
  const float inverse_deviation =
      1 / __builtin_sqrtf(larger(0.0F, sum_of(squares) * share - error * error) + norm.epsilon);
  const Values weight = norm.weight;
  const Values bias = norm.bias;
  for_each_place_in(out, count, [&](auto at) {
    const Floats scaled = (at.read(row) - rough_mean - error) * inverse_deviation * at.read(weight);
    at.write(out, scaled + at.read(bias));
  });
  return {rough_mean + error, inverse_deviation};
}

[[gnu::flatten]] float maximum(Values x, int64_t count) {
  I32 unordered{};
  const float top = largest_over(count, [&](auto at) {
    const Floats values = at.read(x);
    values.to([&](int, F32 vector) { unordered |= vector != vector; });  // NOLINT(misc-redundant-expression)
    return values;
  });
  return any(unordered) ? __builtin_nanf("") : top;
}

[[gnu::flatten]] float exponentiate(Values x, float factor, float top, float* out, int64_t count) {
  return sum_over(count, [&](auto at) {
    // The next row of a dense tensor arrives meanwhile.
    Whole{at.first + count}.prefetch(x);
    const Floats term = exp2((at.read(x) - top) * (factor * log2_e));
    if (out != nullptr) at.write(floats(out), term);
    return term;
  });
}

// ---- Logits

void ban(float* logits, const uint32_t* mask, int64_t count) {
  for (int64_t first = 0; first < count; first += 32) {
    for (uint32_t bits = mask[first / 32]; bits != 0; bits &= bits - 1) {
      const int64_t id = first + __builtin_ctz(bits);
      if (id < count) logits[id] = -infinity;
    }
  }
}

int64_t find_at_least(const float* values, int64_t first, int64_t count, float threshold) {
  while (first + lanes <= count && !any(load<F32>(values + first) >= threshold)) first += lanes;
  while (first < count && !(values[first] >= threshold)) ++first;
  return first;
}

// ---- Caches

float quantise_head(const float* values, int8_t* out) {
  const float step = peak_of(values, square_side) / 127;
  const F32 inverse = splat(step > 0 ? 1 / step : 0);
  for (int64_t first = 0; first < square_side; first += lanes) {
    const U32 rounded = as<U32>(multiply_add(load<F32>(values + first), inverse, splat(rounder)));
    for (int lane = 0; lane < lanes; ++lane) out[first + lane] = static_cast<int8_t>(rounded[lane]);
  }
  return step;
}

PINNA_INLINE F32 widen(const float* from) { return load<F32>(from); }
PINNA_INLINE F32 widen(const uint16_t* from) { return load_f16(from); }
PINNA_INLINE F32 widen(const int8_t* from) { return to_float(load_int8(from)); }

// The sums of a few rows and a few vectors' columns stay in registers while the lines go by.
constexpr int most_weighted_rows = 6;

template <int rows, int line_vectors, class Element>
PINNA_INLINE void add_weighted_line(F32 (&sums)[rows][line_vectors], const Element* line, const float* weights,
                                    int64_t weights_stride) {
  // Several rows take several passes over a square, and the hardware would fetch the next one during the first alone.
  if constexpr (rows > 1) __builtin_prefetch(line + square_side / memory_streams * square_side);
  // The inner loop is the shorter one, since its operands have to stay in registers.
  PINNA_UNROLL
  for (int step = 0; step < rows * line_vectors; ++step) {
    const int row = rows < line_vectors ? step % rows : step / line_vectors;
    const int i = rows < line_vectors ? step / rows : step % line_vectors;
    sums[row][i] = multiply_add(splat(weights[row * weights_stride]), widen(line + i * lanes), sums[row][i]);
  }
}

template <int rows, int line_vectors, class Element>
void add_weighted_piece(const WeightedLines& sum, int64_t first_row, int64_t first_column) {
  const float* weights = sum.weights + first_row * sum.weights_stride;
  float* out = sum.out + first_row * square_side + first_column;
  F32 sums[rows][line_vectors];
  PINNA_UNROLL
  for (int row = 0; row < rows; ++row) {
    PINNA_UNROLL
    for (int i = 0; i < line_vectors; ++i) sums[row][i] = load<F32>(out + row * square_side + i * lanes);
  }
  const auto add_line = [&](int64_t round, int64_t stream) {
    add_weighted_line(sums, static_cast<const Element*>(sum.lines[stream]) + round * square_side + first_column,
                      weights + round * memory_streams + stream, sum.weights_stride);
  };
  const int64_t rounds = sum.count / memory_streams;
  for (int64_t round = 0; round < rounds; ++round) {
    PINNA_UNROLL
    for (int stream = 0; stream < memory_streams; ++stream) add_line(round, stream);
  }
  for (int64_t stream = 0; stream < sum.count % memory_streams; ++stream) add_line(rounds, stream);
  PINNA_UNROLL
  for (int row = 0; row < rows; ++row) {
    PINNA_UNROLL
    for (int i = 0; i < line_vectors; ++i) store(out + row * square_side + i * lanes, sums[row][i]);
  }
}

template <class Element>
[[gnu::flatten]] void add_weighted(const WeightedLines& sum) {
  for (int64_t row = 0; row < sum.rows; row += most_weighted_rows) {
    with_constant<most_weighted_rows>(sum.rows - row, [&](auto rows) {
      constexpr int fitting = rows == 1 ? 8 : (4 * (rows + 1) < registers ? 4 : 2);
      constexpr int line_vectors = fitting * lanes < square_side ? fitting : square_side / lanes;
      for (int64_t column = 0; column < square_side; column += line_vectors * lanes) {
        add_weighted_piece<rows, line_vectors, Element>(sum, row, column);
      }
    });
  }
}

void add_weighted_lines(const WeightedLines& sum) {
  switch (sum.element) {
    case CacheElement::f32: return add_weighted<float>(sum);
    case CacheElement::f16: return add_weighted<uint16_t>(sum);
    case CacheElement::int8: return add_weighted<int8_t>(sum);
  }
}

// ---- Matrices that came quantised

// Calls body(index, values) for each vector of a row.
template <class Body>
PINNA_INLINE void for_each_dequantised(const QuantisedRows& matrix, int64_t row, Body body) {
  constexpr int prefetch_distance = 2048;
  const int8_t* values = matrix.values + row * matrix.depth;
  int64_t block = row * matrix.depth / quantised_block;
  for (int64_t first = 0; first < matrix.depth; first += quantised_block, ++block) {
    __builtin_prefetch(values + first + prefetch_distance);
    const F32 step = splat(widen_f16(matrix.scales[block]));
    const F32 minimum = splat(matrix.minimums != nullptr ? widen_f16(matrix.minimums[block]) : 0);
    PINNA_UNROLL
    for (int i = 0; i < quantised_block / lanes; ++i) {
      body(first, i, multiply_add(widen(values + first + i * lanes), step, minimum));
    }
  }
}

void dequantise(const QuantisedRows& matrix, int64_t row, float* out) {
  for_each_dequantised(matrix, row, [&](int64_t first, int i, F32 values) { store(out + first + i * lanes, values); });
}

template <int rows>
void dot_quantised(const float* left, const QuantisedRows& matrix, int64_t column, float* out, int64_t out_stride) {
  F32 sums[rows][2] = {};
  for_each_dequantised(matrix, column, [&](int64_t first, int i, F32 values) {
    PINNA_UNROLL
    for (int row = 0; row < rows; ++row) {
      F32& sum = sums[row][i % 2];
      sum = multiply_add(load<F32>(left + row * matrix.depth + first + i * lanes), values, sum);
    }
  });
  PINNA_UNROLL
  for (int row = 0; row < rows; ++row) out[row * out_stride] = sum_of(sums[row][0] + sums[row][1]);
}

void multiply_quantised(const float* left, int64_t rows, const QuantisedRows& matrix, int64_t first, int64_t columns,
                        float* out, int64_t out_stride) {
  constexpr int most_rows = 5;
  for (int64_t row = 0; row < rows; row += most_rows) {
    with_constant<most_rows>(rows - row, [&](auto count) {
      for (int64_t i = 0; i < columns; ++i) {
        dot_quantised<count>(left + row * matrix.depth, matrix, first + i, out + row * out_stride + i, out_stride);
      }
    });
  }
}

}  // namespace

extern constexpr RowKernels row_kernels{
    .scale = scale,
    .activate = activate_row,
    .geglu = geglu,
    .geglu_backward = geglu_backward,
    .normalise = normalise,
    .maximum = maximum,
    .exponentiate = exponentiate,
    .ban = ban,
    .find_at_least = find_at_least,
    .quantise_head = quantise_head,
    .add_weighted_lines = add_weighted_lines,
    .dequantise = dequantise,
    .multiply_quantised = multiply_quantised,
};

}  // namespace pinna::cpu::PINNA_INSTRUCTION_SET

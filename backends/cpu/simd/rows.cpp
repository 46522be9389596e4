// The kernels that process one row at a time, four vectors to a step. Each reads its operands from memory once and is
// bound by memory bandwidth; a second pass over the same row finds it in the CPU caches.
#include "backends/cpu/simd/functions.h"
#include "backends/cpu/simd/gemv.h"
#include "backends/cpu/simd/row_loops.h"

namespace pinna::cpu::PINNA_INSTRUCTION_SET {
namespace {

// ---- Elementwise kernels

[[gnu::flatten]] void scale(FloatPointer x, float factor, FloatPointer out, int64_t count) {
  for_each_output_quad(out, count, [&](auto at) { at.write(out, at.read(x) * factor); });
}

[[gnu::flatten]] void multiply(FloatPointer x, FloatPointer y, float factor, FloatPointer out, int64_t count) {
  for_each_output_quad(out, count, [&](auto at) { at.write(out, at.read_and_prefetch(x) * at.read(y) * factor); });
}

[[gnu::flatten]] void centre_and_scale(FloatPointer x, const float* mean, const float* weight, float* out,
                                       int64_t count) {
  for_each_quad(count, [&](auto at) {
    at.write(floats(out), (at.read_and_prefetch(x) - at.read(floats(mean))) * at.read(floats(weight)));
  });
}

[[gnu::flatten]] void activate_row(FloatPointer x, FloatPointer bias, Activation selected, FloatPointer residual,
                                   FloatPointer out, int64_t count) {
  // Adding a residual can cancel the activation's leading digits and expose its error, so that needs full accuracy.
  const Accuracy needed = residual.data != nullptr ? Accuracy::single : accuracy_for(out);
  with_activation(selected, needed, [&]<Activation activation, Accuracy accuracy> {
    for_each_output_quad(out, count, [&](auto at) {
      const Quad value = at.read_and_prefetch(x);
      const Quad result = activate<activation, accuracy>(bias.data != nullptr ? value + at.read(bias) : value);
      at.write(out, residual.data != nullptr ? result + at.read(residual) : result);
    });
  });
}

[[gnu::flatten]] void glu(FloatPointer gate, FloatPointer up, Activation selected, FloatPointer out, int64_t count) {
  with_activation(selected, accuracy_for(out), [&]<Activation activation, Accuracy accuracy> {
    if constexpr (activation != Activation::none) {
      for_each_output_quad(out, count, [&](auto at) {
        const Quad activated = activate<activation, accuracy>(at.read_and_prefetch(gate));
        at.write(out, activated * at.read_and_prefetch(up));
      });
    }
  });
}

[[gnu::flatten]] void glu_backward(FloatPointer gate, FloatPointer up, FloatPointer d_out, Activation selected,
                                   FloatPointer d_gate, FloatPointer d_up, int64_t count) {
  // The derivative is a sum of terms that can cancel, so it always needs full accuracy.
  with_activation(selected, Accuracy::single, [&]<Activation activation, Accuracy accuracy> {
    if constexpr (activation != Activation::none && activation != Activation::gelu_ggml &&
                  accuracy == Accuracy::single) {
      for_each_output_quad(d_gate, count, [&](auto at) {
        const auto [value, derivative] = differentiate<activation>(at.read_and_prefetch(gate));
        const Quad gradient = at.read_and_prefetch(d_out);
        at.write(d_gate, gradient * at.read_and_prefetch(up) * derivative);
        at.write(d_up, gradient * value);
      });
    }
  });
}

// ---- Convolutions

[[gnu::flatten]] void copy_window(const ConvWindow& window, float* row, int64_t channels) {
  // Taps that are adjacent in the input and in the row are copied as one run.
  int64_t run = channels;
  int64_t positions = window.positions;
  int64_t frames = window.frames;
  if (positions == 1 || window.position_stride == channels) {
    run *= positions;
    positions = 1;
    if (window.frame_stride == run && window.positions == window.taps_per_frame) {
      run *= frames;
      frames = 1;
    }
  }
  for (int64_t frame = 0; frame < frames; ++frame) {
    for (int64_t position = 0; position < positions; ++position) {
      const FloatPointer from = advanced(window.x, frame * window.frame_stride + position * window.position_stride);
      const FloatPointer to = floats(row + (window.first_tap + frame * window.taps_per_frame + position) * channels);
      for_each_quad(run, [&](auto at) { at.write(to, at.read(from)); });
    }
  }
}

[[gnu::flatten]] void convolve_depthwise(const ConvWindow& window, const float* weights, float* out, int64_t channels) {
  for_each_quad(channels, [&](auto at) {
    Quad sum = 0;
    for (int64_t frame = 0; frame < window.frames; ++frame) {
      FloatPointer x = advanced(window.x, frame * window.frame_stride);
      const float* tap = weights + (window.first_tap + frame * window.taps_per_frame) * channels;
      for (int64_t position = 0; position < window.positions; ++position, tap += channels) {
        sum = multiply_add(at.read(x), at.read(floats(tap)), sum);
        x = advanced(x, window.position_stride);
      }
    }
    at.write(floats(out), sum);
  });
}

// ---- Reductions

[[gnu::flatten]] NormStatistics layer_norm(FloatPointer x, FloatPointer residual, const NormParameters& norm,
                                           FloatPointer sum, FloatPointer out, float* scratch, int64_t count) {
  const FloatPointer row = floats(scratch);
  const float inverse_count = 1 / static_cast<float>(count);
  const float total = sum_over(count, [&](auto at) {
    const Quad value =
        residual.data != nullptr ? at.read_and_prefetch(x) + at.read_and_prefetch(residual) : at.read_and_prefetch(x);
    if (sum.data != nullptr) at.write(sum, value);
    at.write(row, value);
    return value;
  });
  // This is the corrected two-pass algorithm. The mean of the deviations measures the first mean's rounding error,
  // which matters when the mean is much larger than the standard deviation.
  const float first_mean = total * inverse_count;
  Quad squares = 0;
  const float mean_error = inverse_count * sum_over(count, [&](auto at) {
                             const Quad deviation = at.mask_tail(at.read(row) - first_mean, 0);
                             squares = multiply_add(deviation, deviation, squares);
                             return deviation;
                           });
  const float inverse_deviation =
      1 / __builtin_sqrtf(larger(0.0F, sum_of(squares) * inverse_count - mean_error * mean_error) + norm.epsilon);
  const FloatPointer weight = norm.weight;
  const FloatPointer bias = norm.bias;
  for_each_output_quad(out, count, [&](auto at) {
    const Quad scaled = (at.read(row) - first_mean - mean_error) * inverse_deviation * at.read(weight);
    at.write(out, scaled + at.read(bias));
  });
  return {first_mean + mean_error, inverse_deviation};
}

// This uses the corrected two-pass algorithm too.
[[gnu::flatten]] void column_moments(FloatPointer x, int64_t rows, int64_t stride, float* mean, float* squares,
                                     int64_t count) {
  const float inverse_rows = 1 / static_cast<float>(rows);
  for_each_quad(count, [&](auto at) {
    Quad total = 0;
    for (int64_t row = 0; row < rows; ++row) {
      FullQuad{at.first + Quad::size}.prefetch(advanced(x, row * stride));
      total = total + at.read(advanced(x, row * stride));
    }
    const Quad first_mean = total * inverse_rows;
    Quad deviations = 0;
    Quad sum_of_squares = 0;
    for (int64_t row = 0; row < rows; ++row) {
      const Quad deviation = at.read(advanced(x, row * stride)) - first_mean;
      deviations = deviations + deviation;
      sum_of_squares = multiply_add(deviation, deviation, sum_of_squares);
    }
    const Quad mean_error = deviations * inverse_rows;
    at.write(floats(mean), first_mean + mean_error);
    at.write(floats(squares), larger(0, sum_of_squares - deviations * mean_error));
  });
}

[[gnu::flatten]] float maximum(FloatPointer x, int64_t count) {
  I32 is_nan{};
  const float max = largest_over(count, [&](auto at) {
    const Quad values = at.read(x);
    values.to([&](int, F32 vector) { is_nan |= vector != vector; });  // NOLINT(misc-redundant-expression)
    return values;
  });
  return any(is_nan) ? __builtin_nanf("") : max;
}

[[gnu::flatten]] float sum_exp(FloatPointer x, float factor, float max, float* out, int64_t count) {
  return sum_over(count, [&](auto at) {
    // In a dense tensor this prefetches the next row, whose loads then overlap this row's exponentials.
    FullQuad{at.first + count}.prefetch(x);
    const Quad term = exp2((at.read(x) - max) * (factor * log2_e));
    if (out != nullptr) at.write(floats(out), term);
    return term;
  });
}

[[gnu::flatten]] void log_softmax(FloatPointer x, float factor, float max, float log_sum, FloatPointer out,
                                  int64_t count) {
  for_each_output_quad(out, count, [&](auto at) { at.write(out, (at.read(x) - max) * factor - log_sum); });
}

// ---- Logits

void suppress(float* logits, const uint32_t* mask, int64_t count) {
  constexpr int mask_bits = 32;
  for (int64_t first = 0; first < count; first += mask_bits) {
    for (uint32_t bits = mask[first / mask_bits]; bits != 0; bits &= bits - 1) {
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

// ---- KV cache

float quantise_head(const float* values, int8_t* out) {
  const float head_scale = absmax_of(values, kv_head_size) / INT8_MAX;
  const F32 inverse = splat(head_scale > 0 ? 1 / head_scale : 0);
  for (int64_t first = 0; first < kv_head_size; first += lanes) {
    const U32 rounded = as<U32>(multiply_add(load<F32>(values + first), inverse, splat(rounding_magic)));
    for (int lane = 0; lane < lanes; ++lane) out[first + lane] = static_cast<int8_t>(rounded[lane]);
  }
  return head_scale;
}

}  // namespace

extern constexpr RowKernels row_kernels{
    .scale = scale,
    .activate = activate_row,
    .multiply = multiply,
    .centre_and_scale = centre_and_scale,
    .glu = glu,
    .glu_backward = glu_backward,
    .layer_norm = layer_norm,
    .copy_window = copy_window,
    .convolve_depthwise = convolve_depthwise,
    .column_moments = column_moments,
    .maximum = maximum,
    .sum_exp = sum_exp,
    .log_softmax = log_softmax,
    .suppress = suppress,
    .find_at_least = find_at_least,
    .quantise_head = quantise_head,
    .gemv_kv_cache = gemv_kv_cache,
    .dequantise_row = dequantise_row,
    .gemv_quantised = gemv_quantised,
};

}  // namespace pinna::cpu::PINNA_INSTRUCTION_SET

// The kernels of the direct convolution. The microkernel has the GEMM's register blocking, but its MR rows are adjacent
// slots, at another offset for each step. Each slot has its own scale, so in an integer format the accumulators are
// scaled and added to C after every step. The microkernel is bound by arithmetic.
#include "backends/cpu/direct_conv_kernels.h"
#include "backends/cpu/simd/arithmetic.h"

namespace pinna::cpu::PINNA_INSTRUCTION_SET {
namespace {

// Calls Kernel::multiply_rows<rows>(panel, column) for each micro-panel. Only even row counts are instantiated.
template <class Kernel>
void multiply(const DirectConvPanel& panel) {
  with_constant<Kernel::mr / 2>((panel.rows + 1) / 2, [&](auto pairs) {
    for (int64_t column = 0; column < panel.columns; column += nr)
      Kernel::template multiply_rows<2 * pairs>(panel, column);
  });
}

// This format is for inputs of very few channels. A slot is one f32.
struct SingleChannel {
  static constexpr int mr = mr_of<F32Arithmetic>;

  static void pack(FloatPointer x, int64_t stride, int64_t count, int64_t /*channels*/, PackedLane* slots) {
    for (int64_t i = 0; i < count; ++i) {
      const void* value = advanced(x, i * stride).data;
      if (x.type == DType::f32) {
        slots[i] = load<PackedLane>(value);
      } else {
        const auto half = load<uint16_t>(value);
        slots[i] = x.type == DType::f16 ? as<PackedLane>(widen_f16(half)) : PackedLane{half} << 16;
      }
    }
  }

  template <int rows>
  [[gnu::flatten, gnu::noinline]] static void multiply_rows(const DirectConvPanel& shared, int64_t column) {
    const DirectConvPanel panel = shared;  // No store can change a copy, so its fields stay in registers.
    F32 accumulators[rows][nr_vectors];
    for_each_accumulator<rows>([&](int row, int vector) { accumulators[row][vector] = F32{}; });
    const PackedLane* b = panel.weights + column * panel.steps;
    for (int64_t step = 0; step < panel.steps; ++step, b += nr) {
      const PackedLane* a = panel.slots + panel.step_offsets[step];
      const KRow k_row{load<U32>(b), load<U32>(b + lanes)};
      PINNA_UNROLL
      for (int row = 0; row < rows; ++row) F32Arithmetic::add(accumulators[row], U32{} + a[row], k_row);
    }
    for_each_accumulator<rows>([&](int row, int vector) {
      const int64_t first = column + vector * lanes;
      store(panel.c + row * panel.columns + first, accumulators[row][vector] + load<F32>(panel.bias + first));
    });
  }

  static constexpr DirectConvKernels kernels() {
    return {.group_channels = 1,
            .values_per_lane = 1,
            .slot_lanes = 1,
            .mr = mr,
            .nr = nr,
            .pack = pack,
            .multiply = multiply<SingleChannel>};
  }
};

// Stores the low 8 or 16 bits of each lane. GCC would convert straight to bytes one lane at a time.
template <int bits>
PINNA_INLINE void store_low_bits(void* to, U32 values) {
  using Bytes [[gnu::vector_size(lanes)]] = uint8_t;
  using Halves [[gnu::vector_size(2 * lanes)]] = uint16_t;
  const Halves halves = __builtin_convertvector(values, Halves);
  if constexpr (bits == 16) return store(to, halves);
#if defined(__AVX512F__)
  store(to, as<Bytes>(_mm512_cvtepi32_epi8(as<__m512i>(values))));
#else
  store(to, __builtin_convertvector(halves, Bytes));
#endif
}

template <class Arithmetic>
struct IntegerGroups {
  static constexpr int mr = mr_of<Arithmetic>;
  static constexpr int group_channels = 32;
  static constexpr int values_per_lane = Arithmetic::Format::values_per_lane;
  static constexpr int k_rows = group_channels / values_per_lane;
  static constexpr int slot_lanes = k_rows + 2;
  // 32 products of 13-bit magnitudes fit in an int32 accumulator.
  static constexpr float largest_integer = values_per_lane == 4 ? INT8_MAX : 8191;
  static constexpr PackedLane zero_points = [] {
    if constexpr (values_per_lane == 4) return Arithmetic::Format::b_zero_points;
    return PackedLane{0};
  }();

  // Reads a group's channels into `values`, and pads them with zeros.
  PINNA_INLINE static void read_group(FloatPointer x, int64_t channels, float* values) {
    PINNA_UNROLL
    for (int first = 0; first < group_channels; first += Quad::size) {
      const int64_t left = channels - first;
      Quad part = 0;
      if (Quad::size <= group_channels && left >= Quad::size) {
        part = FullQuad{first}.read(x);
      } else if (left > 0) {
        part = PartialQuad{first, static_cast<int32_t>(left)}.read(x);
      }
      FullQuad{first}.write(floats(values), part);
    }
  }

  [[gnu::flatten]] static void pack(FloatPointer x, int64_t stride, int64_t count, int64_t channels,
                                    PackedLane* slots) {
    for (int64_t position = 0; position < count; ++position, slots += slot_lanes) {
      float values[group_channels + Quad::size];
      read_group(advanced(x, position * stride), channels, values);
      const float absmax = absmax_of(values, group_channels);
      const F32 factor = splat(largest_integer * inverse_of(absmax));
      U32 sum{};
      PINNA_UNROLL
      for (int first = 0; first < group_channels; first += lanes) {
        const U32 rounded = as<U32>(multiply_add(load<F32>(values + first), factor, splat(rounding_magic)));
        store_low_bits<32 / values_per_lane>(slots + first / values_per_lane, rounded);
        sum += rounded - as<uint32_t>(rounding_magic);
      }
      slots[k_rows] = as<PackedLane>(absmax * (1 / largest_integer));
      if constexpr (zero_points != 0) slots[k_rows + 1] = -lane_sums(sum)[0] * (zero_points & UINT8_MAX);
    }
  }

  template <int rows>
  [[gnu::flatten, gnu::noinline]] static void multiply_rows(const DirectConvPanel& shared, int64_t column) {
    const DirectConvPanel panel = shared;
    F32 sums[rows][nr_vectors];
    for_each_accumulator<rows>([&](int row, int vector) { sums[row][vector] = F32{}; });
    const PackedLane* b = panel.weights + column * panel.steps * k_rows;
    for (int64_t step = 0; step < panel.steps; ++step) {
      const PackedLane* a = panel.slots + panel.step_offsets[step];
      typename Arithmetic::Accumulator accumulators[rows][nr_vectors];
      for_each_accumulator<rows>([&](int row, int vector) {
        accumulators[row][vector] = Arithmetic::start(a + row * slot_lanes + k_rows + 1);
      });
      PINNA_UNROLL
      for (int k = 0; k < k_rows; ++k, b += nr) {
        const KRow k_row{load<U32>(b), load<U32>(b + lanes)};
        PINNA_UNROLL
        for (int row = 0; row < rows; ++row) Arithmetic::add(accumulators[row], U32{} + a[row * slot_lanes + k], k_row);
      }
      for_each_accumulator<rows>([&](int row, int vector) {
        const F32 scale = splat(as<float>(a[row * slot_lanes + k_rows]));
        sums[row][vector] = multiply_add(Arithmetic::total(accumulators[row][vector]), scale, sums[row][vector]);
      });
    }
    for_each_accumulator<rows>([&](int row, int vector) {
      const int64_t first = column + vector * lanes;
      store(panel.c + row * panel.columns + first,
            multiply_add(sums[row][vector], load<F32>(panel.scales + first), load<F32>(panel.bias + first)));
    });
  }

  static constexpr DirectConvKernels kernels() {
    return {group_channels, values_per_lane,        slot_lanes, mr, nr, largest_integer, zero_points,
            pack,           multiply<IntegerGroups>};
  }
};

}  // namespace

// Only an instruction set with an int8 dot product into int32 gains from 8 bits.
#if defined(PINNA_VNNI) || defined(__ARM_FEATURE_DOTPROD)
extern constexpr DirectConvKernels int8_conv = IntegerGroups<Int8Arithmetic>::kernels();
#endif
extern constexpr DirectConvKernels int16_conv = IntegerGroups<Int16Arithmetic>::kernels();
extern constexpr DirectConvKernels f32_conv = SingleChannel::kernels();

}  // namespace pinna::cpu::PINNA_INSTRUCTION_SET

// One test case: a few ops on seeded random tensors in host memory. Each tensor is surrounded by poison, a NaN bit
// pattern, which also fills the gaps between its rows. A kernel that reads out of bounds therefore gives NaN.
#pragma once

#include <initializer_list>
#include <optional>

#include "backends/ops/host_memory.h"

namespace pinna::test {

inline constexpr std::initializer_list<DType> float_types = {DType::f32, DType::f16, DType::bf16};
inline constexpr std::initializer_list<Activation> gelu_forms = {Activation::gelu_erf, Activation::gelu_tanh,
                                                                 Activation::gelu_quick, Activation::gelu_ggml};
inline constexpr std::initializer_list<Activation> other_activations = {Activation::relu, Activation::silu,
                                                                        Activation::sigmoid, Activation::tanh};

inline constexpr int32_t text_positions = 448;
inline constexpr int32_t audio_positions = 1500;

// The formats in which a model file can store a weight matrix.
enum class Storage { f32, f16, bf16, int8, int8_with_minimums };
inline constexpr std::initializer_list<Storage> all_storages = {Storage::f32, Storage::f16, Storage::bf16,
                                                                Storage::int8, Storage::int8_with_minimums};

struct Layout {
  int64_t shift = 0;  // The tensor starts this many elements after an aligned address.
  int64_t gap = 0;    // This many unused elements follow each row.
};

struct Contents {
  // A random tensor's rows repeat with a period, so that the reference computes each distinct row only once. The
  // periods are prime, so that a kernel that is off by a whole tile does not land on an equal row.
  static constexpr int64_t usual_period = 37;
  static constexpr int64_t long_period = 499;

  double spread = 1;  // Values are uniform between mean - spread and mean + spread.
  double mean = 0;
  int64_t period = usual_period;
};

class Case {
 public:
  explicit Case(uint64_t seed) : state_(seed) {}

  // ---- Seeded choices.
  double uniform(double least, double most);
  int32_t between(int64_t least, int64_t most);  // Both bounds are included.
  bool one_in(int64_t count) { return between(1, count) == 1; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  // Returns a random layout. Half of the layouts are unaligned, and half have gaps between rows.
  Layout any_layout() { return {.shift = pick({0, 0, 1, 3}), .gap = pick({0, 0, 1, 8})}; }
  // Returns `none`, a form of GELU or another activation.
  Activation any_activation() {
    return one_in(3) ? Activation::none : pick(one_in(3) ? gelu_forms : other_activations);
  }

  // ---- Operands.
  static Tensor poisoned(DType type, int64_t rows, int64_t cols, Layout layout = {});
  Tensor random(DType type, int64_t rows, int64_t cols, Contents contents = {}, Layout layout = {});
  // Each returns a tensor of a random float type and layout.
  Tensor any_input(int64_t rows, int64_t cols, Contents contents = {});
  Tensor any_output(int64_t rows, int64_t cols);
  Norm norm(int64_t cols, DType type = DType::f32, Layout layout = {});
  // Returns random weights, scaled so that a Linear's results are about as large as its inputs.
  std::shared_ptr<Weights> weights(int64_t rows, int64_t cols, WeightUse use, Storage storage = Storage::f16);
  // Returns an i32 tensor that is some columns of a wider table, as a model's slot mappings are.
  static Tensor table(int64_t rows, int64_t cols) { return poisoned(DType::i32, rows, cols, {.shift = 2, .gap = 21}); }
  static Tensor slot_mapping(const std::vector<KvSlot>& values);
  // Returns an i32 tensor with one of the values in each row.
  Tensor counts(const std::vector<int32_t>& values);
  // Returns a length for each sequence. Some are 0 or `frames`, and some lie outside that range.
  Tensor any_lengths(int64_t batches, int64_t frames);
  // Fills the frames past each sequence's length with NaN. A frame has `width` rows.
  static void poison_padding(const Tensor& x, const Tensor& lengths, int64_t width = 1);

  // As in Whisper, a self-attention cache, which has `text_positions`, stays `balanced` when the run is `fast`.
  static std::shared_ptr<KvCache> cache(int64_t layers, int64_t slots, int64_t positions, int64_t heads);
  // Adds an op that fills `lengths[slot]` positions of every layer, and the next few with NaN.
  std::shared_ptr<KvCache> filled_cache(int64_t layers, int64_t heads, int64_t positions,
                                        const std::vector<int32_t>& lengths);
  // Adds an op that writes row i of `x`, with its columns picked and signed at random, to the cache at `at[i]`.
  void fill(const std::shared_ptr<KvCache>& cache, const Tensor& x, const std::vector<KvSlot>& at);

  void add(Op op) { ops.push_back(std::move(op)); }

  std::vector<Op> ops;
  // A huge case has one op, whose rows are repeated this many times on the device. Only the last copy is checked.
  int64_t repeats = 1;
  // The compiled ops run this many times before the results are read back.
  int runs = 1;
  // The case runs in this precision and in the stricter ones.
  Precision loosest = Precision::fast;
  // In `exact`, the two outputs of each pair must have identical bits.
  std::vector<std::pair<Tensor, Tensor>> same_bits;

 private:
  uint64_t state_;
};

}  // namespace pinna::test

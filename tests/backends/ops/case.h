// One test: a few ops on seeded tensors in host memory. Every tensor has poison before it, after it and in its gaps.
#pragma once

#include <initializer_list>
#include <optional>

#include "backends/ops/host_memory.h"

namespace pinna::test {

inline constexpr std::initializer_list<DType> float_types = {DType::f32, DType::f16, DType::bf16};
inline constexpr std::initializer_list<Activation> gelu_forms = {Activation::gelu_erf, Activation::gelu_tanh,
                                                                 Activation::gelu_quick, Activation::gelu_ggml};

inline constexpr int32_t text_positions = 448;
inline constexpr int32_t audio_positions = 1500;

// How a matrix lies in a file.
enum class Storage { f32, f16, bf16, int8, int8_with_minimums };
inline constexpr std::initializer_list<Storage> all_storages = {Storage::f32, Storage::f16, Storage::bf16,
                                                                Storage::int8, Storage::int8_with_minimums};

struct Layout {
  int64_t shift = 0;  // elements from an aligned address to the first
  int64_t gap = 0;    // elements from the end of a row to the start of the next
};

struct Contents {
  // Rows repeat so that the reference stays cheap. A prime, so that no tiling confuses a row with its copy.
  static constexpr int64_t usual_period = 37;
  static constexpr int64_t long_period = 499;

  double spread = 1;  // values are uniform in mean +- spread
  double mean = 0;
  int64_t period = usual_period;
};

class Case {
 public:
  explicit Case(uint64_t seed) : state_(seed) {}

  // ---- Seeded choices.
  double uniform(double least, double most);
  int32_t between(int64_t least, int64_t most);  // both included
  bool one_in(int64_t count) { return between(1, count) == 1; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  // Half of them are unaligned, and half have gaps.
  Layout any_layout() { return {.shift = pick({0, 0, 1, 3}), .gap = pick({0, 0, 1, 8})}; }

  // ---- Operands.
  static Tensor poisoned(DType type, int64_t rows, int64_t cols, Layout layout = {});
  Tensor random(DType type, int64_t rows, int64_t cols, Contents contents = {}, Layout layout = {});
  Norm norm(int64_t cols, DType type = DType::f32, Layout layout = {});
  // Scaled so that a product is about as large as its input.
  std::shared_ptr<Weights> weights(int64_t rows, int64_t cols, WeightUse use, Storage storage = Storage::f16);
  // As columns of a wider table, which is how the model keeps them.
  static Tensor table(int64_t rows, int64_t cols) { return poisoned(DType::i32, rows, cols, {.shift = 2, .gap = 21}); }
  static Tensor slot_mapping(const std::vector<KvSlot>& values);

  // As in the model, `fast` leaves a cache of the text's length at `balanced`.
  static std::shared_ptr<KvCache> cache(int64_t layers, int64_t slots, int64_t positions, int64_t heads);
  // Adds an op that fills `lengths[slot]` positions of every layer, and the next few with NaN.
  std::shared_ptr<KvCache> filled_cache(int64_t layers, int64_t heads, int64_t positions,
                                        const std::vector<int32_t>& lengths);
  // Adds an op that writes the same random combination of `x`'s columns to each of the places.
  void fill(const std::shared_ptr<KvCache>& cache, const Tensor& x, const std::vector<KvSlot>& at);

  void add(Op op) { ops.push_back(std::move(op)); }

  std::vector<Op> ops;
  // Of the rows of the case's one op, which only the device holds. The last repeat is the one that is checked.
  int64_t repeats = 1;
  int runs = 1;                                      // of the one executable, before anything is read back
  Precision loosest = Precision::fast;               // the case runs in the precisions up to this one
  std::vector<std::pair<Tensor, Tensor>> same_bits;  // outputs that `exact` must make identical

 private:
  uint64_t state_;
};

}  // namespace pinna::test

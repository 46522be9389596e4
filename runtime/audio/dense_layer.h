// A small f32 GEMM with a bias, for the VAD and the resampler, which run outside any back end.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace pinna {

// A view of a matrix whose rows lie `stride` floats apart.
template <class Float>
struct Rows {
  Float* data;
  int64_t stride;

  Float* operator[](int64_t row) const { return data + row * stride; }
};

class DenseLayer {
 public:
  // `weights` is [outputs, inputs]. There is a bias for each output, and their number is a multiple of 16.
  DenseLayer(std::span<const float> weights, std::vector<float> bias);

  int64_t inputs() const { return inputs_; }
  int64_t outputs() const { return std::ssize(bias_); }

  // Each row of `in` holds `width` inputs from `first_input` on; the others count as zeros. A row's bits do not depend
  // on how many rows there are.
  void apply(Rows<const float> in, int64_t first_input, int64_t width, Rows<float> out, int64_t rows) const;

 private:
  // One k-row of the packed weights: those of one input for 16 neighbouring outputs. It is aligned because a load
  // that straddles two cache lines takes twice as long.
  struct alignas(64) KRow {
    float weights[16];
  };

  int64_t inputs_;
  std::vector<float> bias_;
  std::vector<KRow> packed_;  // [outputs / 16, inputs]
};

}  // namespace pinna

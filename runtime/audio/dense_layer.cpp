// The GEMM works on tiles of 6 rows by 16 outputs, whose packed weights stay in L1, so it is bound by multiply-adds.
// Rows that are left over, and so each LSTM step, run as a GEMV of 64 outputs at a time, which is bound by L2.
#include "audio/dense_layer.h"

#include "audio/lanes.h"

namespace pinna {
namespace {

constexpr int panel_vectors = 2;
constexpr int64_t panel_width = panel_vectors * lane_count;
constexpr int tile_rows = 6;
constexpr int single_row_panels = 4;

struct Product {
  Rows<const float> in;
  int64_t width;
  Rows<const float> panels;
  const float* bias;
  Rows<float> out;

  template <int rows, int panel_count>
  void tile(int64_t first_row, int64_t first_panel) const {
    constexpr int vectors = panel_count * panel_vectors;
    const int64_t first_output = first_panel * panel_width;
    Lanes accumulators[rows][vectors];
    each<rows, vectors>(
        [&](int row, int v) { accumulators[row][v] = load_lanes(bias + first_output + v * lane_count); });
    for (int64_t k = 0; k < width; ++k) {
      each<rows, vectors>([&](int row, int v) {
        const float* weights = panels[first_panel + v / panel_vectors] + k * panel_width;
        accumulators[row][v] += load_lanes(weights + v % panel_vectors * lane_count) * in[first_row + row][k];
      });
    }
    each<rows, vectors>([&](int row, int v) {
      store_lanes(out[first_row + row] + first_output + v * lane_count, accumulators[row][v]);
    });
  }

  // The loop is unrolled so that the accumulators stay in registers.
  template <int rows, int vectors, class Visit>
  static void each(const Visit& visit) {
#pragma GCC unroll 16
    for (int index = 0; index < rows * vectors; ++index) visit(index / vectors, index % vectors);
  }
};

}  // namespace

DenseLayer::DenseLayer(std::span<const float> weights, std::vector<float> bias)
    : inputs_(std::ssize(weights) / std::ssize(bias)), bias_(std::move(bias)), packed_(weights.size() / panel_width) {
  for (int64_t output = 0; output < outputs(); ++output) {
    KRow* panel = &packed_[output / panel_width * inputs_];
    for (int64_t input = 0; input < inputs_; ++input) {
      panel[input].weights[output % panel_width] = weights[output * inputs_ + input];
    }
  }
}

void DenseLayer::apply(Rows<const float> in, int64_t first_input, int64_t width, Rows<float> out, int64_t rows) const {
  const Rows<const float> panels{reinterpret_cast<const float*>(&packed_[first_input]), inputs_ * panel_width};
  const Product product{in, width, panels, bias_.data(), out};
  const int64_t panel_count = outputs() / panel_width;
  const int64_t tiled_rows = rows - rows % tile_rows;
  run_vectorised([=] {
    for (int64_t panel = 0; panel < panel_count; ++panel) {
      for (int64_t row = 0; row < tiled_rows; row += tile_rows) product.tile<tile_rows, 1>(row, panel);
    }
    for (int64_t row = tiled_rows; row < rows; ++row) {
      int64_t panel = 0;
      for (; panel + single_row_panels <= panel_count; panel += single_row_panels) {
        product.tile<1, single_row_panels>(row, panel);
      }
      for (; panel < panel_count; ++panel) product.tile<1, 1>(row, panel);
    }
  });
}

}  // namespace pinna

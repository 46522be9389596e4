// Linear and Conv1d. One stage gathers, normalises and encodes the input's rows; the next multiplies tiles of strips
// by panels. A tile's panels stay in the second cache level while its strips go by, and each strip's result gets its
// bias, activation and residual while it is still in the first. Many rows are bound by arithmetic. A few rows are one
// strip, and are bound by reading the weights once.
#include "backends/cpu/cache.h"
#include "backends/cpu/weights.h"

namespace pinna::cpu {
namespace {

// Tiles are whole heads wide, which is also whole panels.
constexpr int64_t column_step = KvCacheShape::head_size;
constexpr int64_t most_tile_columns = 256;
constexpr int64_t tile_panel_bytes = 192 << 10;
// A whole number of any format's strips.
constexpr int64_t most_tile_rows = 192;
// From here on, a matrix that stayed quantised is worth encoding for the occasion.
constexpr int64_t rows_worth_encoding = 24;

// Writes a row of the left operand.
using Gather = std::function<void(int64_t row, float* values)>;
// Takes the sums of a row, for `count` columns from `column` on, and may overwrite them.
using Finish = std::function<void(int64_t row, int64_t column, float* sums, int64_t count)>;

struct Tiling {
  int64_t rows;
  int64_t columns;
  int64_t strip_rows;
  int64_t tile_rows;
  int64_t tile_columns;
};

Tiling choose_tiling(const Plan& plan, const Product& product, int64_t rows, int64_t columns) {
  const int64_t step_bytes = column_step * product.column_bytes();
  Tiling tiling{rows, columns, product.strip_rows(), most_tile_rows,
                std::clamp(tile_panel_bytes / step_bytes * column_step, column_step, most_tile_columns)};
  // Enough that the last tile keeps the other threads waiting only briefly. A single strip streams its tile from
  // memory, which takes a while to reach full speed.
  const int64_t tiles_per_thread = rows <= product.strip_rows() ? 2 : 4;
  const auto too_few = [&] {
    return ceil_div(rows, tiling.tile_rows) * ceil_div(columns, tiling.tile_columns) < tiles_per_thread * plan.threads;
  };
  if (too_few()) tiling.tile_rows /= 2;
  while (too_few() && tiling.tile_columns > column_step) tiling.tile_columns -= column_step;
  return tiling;
}

// Adds the stage that calls multiply(first row, rows, first column, columns, sums, scratch) for each strip of each
// tile.
template <class Multiply>
void add_tiles(Plan& plan, const Tiling& tiling, Multiply multiply, const Finish& finish) {
  const auto sums = plan.own<float>(tiling.strip_rows * tiling.tile_columns);
  const int64_t row_tiles = ceil_div(tiling.rows, tiling.tile_rows);
  const int64_t tiles = row_tiles * ceil_div(tiling.columns, tiling.tile_columns);
  plan.add_stage(tiles, 1, [=](int64_t tile, int64_t, const Scratch& scratch) {
    const int64_t column = tile / row_tiles * tiling.tile_columns;
    const int64_t columns = std::min(tiling.tile_columns, tiling.columns - column);
    const int64_t first_row = tile % row_tiles * tiling.tile_rows;
    const int64_t end_row = std::min(first_row + tiling.tile_rows, tiling.rows);
    for (int64_t row = first_row; row < end_row; row += tiling.strip_rows) {
      const int64_t rows = std::min(tiling.strip_rows, end_row - row);
      multiply(row, rows, column, columns, scratch[sums], scratch);
      for (int64_t i = 0; i < rows; ++i) finish(row + i, column, scratch[sums] + i * tiling.tile_columns, columns);
    }
  });
}

void add_encoded_product(Plan& plan, const PackedWeights& weights, const Tiling& tiling, const Gather& gather,
                         const Finish& finish) {
  const Product& product = weights.product;
  const auto encoded = weights.panels() != nullptr ? Shared<Word>() : weights.encode_for_now(plan);
  const auto left = plan.shared<Word>(product.left_words(tiling.rows));
  const auto values = plan.own<float>(product.depth());
  plan.for_each_row(tiling.rows, product.depth(), [=, &product](int64_t row, const Scratch& scratch) {
    gather(row, scratch[values]);
    product.encode_left(scratch[values], scratch[left], row);
  });
  const auto multiply = [=, &weights, &product](int64_t row, int64_t rows, int64_t column, int64_t columns, float* sums,
                                                const Scratch& scratch) {
    Word* right = weights.panels() != nullptr ? weights.panels() : scratch[encoded];
    product.multiply(scratch[left] + product.left_words(row), rows, right, column, columns, sums, tiling.tile_columns);
  };
  add_tiles(plan, tiling, multiply, finish);
}

void add_quantised_product(Plan& plan, const QuantisedRows& matrix, const Tiling& tiling, const Gather& gather,
                           const Finish& finish) {
  const auto left = plan.shared<float>(tiling.rows * matrix.depth);
  plan.for_each_row(tiling.rows, matrix.depth,
                    [=](int64_t row, const Scratch& scratch) { gather(row, scratch[left] + row * matrix.depth); });
  const auto multiply = [=, &kernels = plan.row_kernels](int64_t row, int64_t rows, int64_t column, int64_t columns,
                                                         float* sums, const Scratch& scratch) {
    kernels.multiply_quantised(scratch[left] + row * matrix.depth, rows, matrix, column, columns, sums,
                               tiling.tile_columns);
  };
  add_tiles(plan, tiling, multiply, finish);
}

void add_product(Plan& plan, const Weights& any_weights, int64_t rows, const Gather& gather, const Finish& finish) {
  const auto& weights = static_cast<const PackedWeights&>(any_weights);
  const Tiling tiling = choose_tiling(plan, weights.product, rows, weights.shape.rows);
  // The two ways sum in different orders, so in `exact` the number of rows may not choose between them.
  const bool many_rows = weights.shape.precision == Precision::exact ? weights.shape.use == WeightUse::many_rows
                                                                     : rows >= rows_worth_encoding;
  if (weights.panels() != nullptr || many_rows) return add_encoded_product(plan, weights, tiling, gather, finish);
  add_quantised_product(plan, weights.quantised(), tiling, gather, finish);
}

// `sums` are whole heads, from `column` of the weights' rows on.
void write_to_cache(const RowKernels& kernels, const Linear& op, int64_t row, int64_t column, float* sums,
                    int64_t count) {
  const KvSlot place = *row_of<KvSlot>(op.to_cache.slot_mapping, row);
  if (place.slot == no_slot) return;
  const auto& cache = static_cast<const PlaneCache&>(*op.to_cache.cache);
  if (op.bias) {
    kernels.activate(values_at(sums), values_at(op.bias, 0, column), Activation::none, {}, values_at(sums), count);
  }
  const int64_t first_plane = 2 * op.to_cache.first_layer * cache.shape.heads + (column - op.out.cols) / square_side;
  for (int64_t head = 0; head < count / square_side; ++head) {
    cache.write(kernels, place, first_plane + head, sums + head * square_side);
  }
}

}  // namespace

void add_op(Plan& plan, const Linear& op) {
  const RowKernels& kernels = plan.row_kernels;
  const auto gather = [&op, &kernels](int64_t row, float* values) {
    if (!op.norm) return kernels.scale(values_at(op.x, row), 1, values_at(values), op.x.cols);
    const NormParameters norm{values_at(op.norm.weight, 0), values_at(op.norm.bias, 0), op.norm.epsilon};
    kernels.normalise(values_at(op.x, row), {}, norm, {}, values_at(values), values, op.x.cols);
  };
  const auto finish = [&op, &kernels](int64_t row, int64_t column, float* sums, int64_t count) {
    const int64_t to_out = std::clamp<int64_t>(op.out.cols - column, 0, count);
    if (to_out > 0) {
      kernels.activate(values_at(sums), values_at(op.bias, 0, column), op.activation,
                       values_at(op.residual, row, column), values_at(op.out, row, column), to_out);
    }
    if (to_out < count) write_to_cache(kernels, op, row, column + to_out, sums + to_out, count - to_out);
  };
  add_product(plan, *op.weights, op.x.rows, gather, finish);
}

void add_op(Plan& plan, const Conv1d& op) {
  const RowKernels& kernels = plan.row_kernels;
  const int64_t frames = op.x.rows / op.batches;
  const int64_t out_frames = op.out.rows / op.batches;
  const auto gather = [=, &op, &kernels](int64_t row, float* values) {
    for (int64_t tap = 0; tap < op.kernel; ++tap, values += op.x.cols) {
      const int64_t frame = row % out_frames * op.stride - op.padding + tap;
      if (frame >= 0 && frame < frames) {
        kernels.scale(values_at(op.x, row / out_frames * frames + frame), 1, values_at(values), op.x.cols);
      } else {
        std::fill_n(values, op.x.cols, 0.0F);
      }
    }
  };
  const auto finish = [=, &op, &kernels](int64_t row, int64_t column, float* sums, int64_t count) {
    kernels.activate(values_at(sums), values_at(op.bias, 0, column), op.activation,
                     values_at(op.residual, row % out_frames, column), values_at(op.out, row, column), count);
  };
  add_product(plan, *op.weights, op.out.rows, gather, finish);
}

}  // namespace pinna::cpu

// Moments and GroupNorm. One stage takes each column's mean and squared deviations over chunks of frames, which stay in
// the CPU caches for their second pass. The next merges the chunks in f64. Chunks have a fixed size, so the result
// depends neither on the threads nor on the padding. Both ops are bound by memory bandwidth.
#include <cmath>

#include "backends/cpu/plan.h"

namespace pinna::cpu {
namespace {

constexpr int64_t chunk_frames = 128;
constexpr int64_t merged_columns = 64;  // One item of the merging stage covers this many columns.

struct ColumnMoments {
  double mean = 0;
  double squares = 0;  // The sum of the squared deviations from the mean.
};

// The moments of each column of each sequence. The constructor adds the stages that compute them.
class SequenceMoments {
 public:
  SequenceMoments(Plan& plan, const Tensor& x, int64_t batches, const Tensor& lengths)
      : kernels_(plan.row_kernels),
        x_(x),
        lengths_(lengths),
        frames_(x.rows / batches),
        chunks_(ceil_div(frames_, chunk_frames)),
        chunk_means_(plan.shared_array<float>(batches * chunks_ * x.cols)),
        chunk_squares_(plan.shared_array<float>(batches * chunks_ * x.cols)),
        merged_(plan.shared_array<ColumnMoments>(batches * x.cols)) {
    plan.for_each_row(batches * chunks_, std::min(chunk_frames, frames_) * x.cols,
                      [*this](int64_t chunk, const Scratch& scratch) { measure(chunk, scratch); });
    const int64_t blocks = ceil_div(x.cols, merged_columns);
    plan.for_each_row(batches * blocks, chunks_ * merged_columns,
                      [*this, blocks](int64_t item, const Scratch& scratch) {
                        merge(item / blocks, item % blocks * merged_columns, scratch);
                      });
  }

  int64_t length(int64_t batch) const { return length_of(lengths_, batch, frames_); }
  ColumnMoments* of(int64_t batch, const Scratch& scratch) const { return scratch[merged_] + batch * x_.cols; }

 private:
  void measure(int64_t chunk, const Scratch& scratch) const {
    const int64_t batch = chunk / chunks_;
    const int64_t first = chunk % chunks_ * chunk_frames;
    const int64_t rows = std::min(chunk_frames, length(batch) - first);
    if (rows <= 0) return;
    kernels_.column_moments(floats_at(x_, batch * frames_ + first), rows, x_.stride,
                            scratch[chunk_means_] + chunk * x_.cols, scratch[chunk_squares_] + chunk * x_.cols,
                            x_.cols);
  }

  // Adds one chunk after another, with the pairwise update of Chan, Golub and LeVeque.
  void merge(int64_t batch, int64_t first_column, const Scratch& scratch) const {
    const int64_t columns = std::min(merged_columns, x_.cols - first_column);
    const int64_t frames = length(batch);
    ColumnMoments* total = of(batch, scratch) + first_column;
    std::fill_n(total, columns, ColumnMoments{});
    for (int64_t done = 0; done < frames; done += chunk_frames) {
      const int64_t rows = std::min(chunk_frames, frames - done);
      const double share = static_cast<double>(rows) / static_cast<double>(done + rows);
      const int64_t offset = (batch * chunks_ + done / chunk_frames) * x_.cols + first_column;
      for (int64_t i = 0; i < columns; ++i) {
        const double distance = scratch[chunk_means_][offset + i] - total[i].mean;
        total[i].mean += distance * share;
        total[i].squares +=
            scratch[chunk_squares_][offset + i] + distance * distance * share * static_cast<double>(done);
      }
    }
  }

  const RowKernels& kernels_;
  const Tensor& x_;
  const Tensor& lengths_;
  int64_t frames_;
  int64_t chunks_;  // Each sequence has this many chunks.
  SharedArray<float> chunk_means_;
  SharedArray<float> chunk_squares_;
  SharedArray<ColumnMoments> merged_;
};

NormStatistics group_statistics(const ColumnMoments* columns, int64_t count, int64_t frames, float epsilon) {
  double mean = 0;
  for (int64_t i = 0; i < count; ++i) mean += columns[i].mean / static_cast<double>(count);
  double variance = 0;
  for (int64_t i = 0; i < count; ++i) {
    const double distance = columns[i].mean - mean;
    variance += columns[i].squares / static_cast<double>(std::max<int64_t>(frames, 1)) + distance * distance;
  }
  return {static_cast<float>(mean), static_cast<float>(1 / std::sqrt(variance / static_cast<double>(count) + epsilon))};
}

}  // namespace

void add_op(Plan& plan, const Moments& op) {
  const SequenceMoments moments(plan, op.x, op.batches, op.lengths);
  plan.for_each_row(op.batches, op.x.cols, [moments, &op](int64_t batch, const Scratch& scratch) {
    const ColumnMoments* columns = moments.of(batch, scratch);
    const double share = 1 / static_cast<double>(std::max<int64_t>(moments.length(batch) - op.correction, 1));
    auto* mean = row_of<float>(op.mean, batch);
    auto* deviation = row_of<float>(op.deviation, batch);
    for (int64_t i = 0; i < op.mean.cols; ++i) mean[i] = static_cast<float>(columns[i].mean);
    for (int64_t i = 0; i < op.deviation.cols; ++i) {
      deviation[i] = static_cast<float>(std::sqrt(columns[i].squares * share + op.epsilon));
    }
  });
}

void add_op(Plan& plan, const GroupNorm& op) {
  const RowKernels& kernels = plan.row_kernels;
  const int64_t cols = op.x.cols;
  const SequenceMoments moments(plan, op.x, op.batches, op.lengths);
  // Each sequence gets a mean and a factor for each column, so that the last stage need not know of groups.
  const auto means = plan.shared_array<float>(op.batches * cols);
  const auto factors = plan.shared_array<float>(op.batches * cols);
  plan.for_each_row(op.batches, cols, [=, &op, &kernels](int64_t batch, const Scratch& scratch) {
    const int64_t size = cols / op.groups;
    float* factor = scratch[factors] + batch * cols;
    for (int64_t first = 0; first < cols; first += size) {
      const NormStatistics group =
          group_statistics(moments.of(batch, scratch) + first, size, moments.length(batch), op.norm.epsilon);
      std::fill_n(scratch[means] + batch * cols + first, size, group.mean);
      std::fill_n(factor + first, size, group.inverse_deviation);
    }
    kernels.multiply(floats_at(factor), floats_at(op.norm.weight, 0), 1, floats_at(factor), cols);
  });

  const auto scaled = plan.thread_array<float>(cols);
  const int64_t frames = op.x.rows / op.batches;
  plan.for_each_row(op.x.rows, cols, [=, &op, &plan, &kernels](int64_t row, const Scratch& scratch) {
    const int64_t batch = row / frames;
    if (row % frames >= moments.length(batch)) return fill_zeros(op.out, row, 0, cols);
    kernels.centre_and_scale(floats_at(op.x, row), scratch[means] + batch * cols, scratch[factors] + batch * cols,
                             scratch[scaled], cols);
    kernels.activate(floats_at(scratch[scaled]), floats_at(op.norm.bias, 0), op.activation, {},
                     plan.output_at(op.out, op.x, row), cols);
  });
}

}  // namespace pinna::cpu

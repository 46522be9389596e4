// The direct convolution. im2col packs each input once for every tap, which costs more than the arithmetic if a layer
// has few outputs or a very short K. Here a tile packs each of its inputs once, into a slot, and each tap reads the
// same slots at another offset.
//
// The microkernel's rows run along a line: along frequency in two dimensions, and along time in one. They must read
// adjacent slots, so a line with a stride is split into that many phases. A tile is a few lines in two dimensions, and
// part of the only line in one. Its slots are indexed [input line][group of channels][phase][position].
#include "backends/cpu/direct_conv.h"

#include "backends/cpu/weights.h"
#include "compute/cost.h"

namespace pinna::cpu {
namespace {

// The microkernel rounds its rows up to an even number, and so may read this many slots too many.
constexpr int64_t spare_slots = 1;

struct TiledAxis {
  ConvAxis taps;
  int64_t inputs = 1;
  int64_t outputs = 1;
  int64_t tile_outputs = 1;

  int64_t tiles() const { return ceil_div(outputs, tile_outputs); }
  int64_t first_input(int64_t output) const { return output * taps.stride - taps.padding_before; }
  int64_t inputs_of(int64_t count) const { return (count - 1) * taps.stride + taps.span(); }
};

struct Geometry {
  bool lines_are_frames = false;
  TiledAxis across;  // This axis goes from line to line.
  TiledAxis along;

  int64_t phase_slots() const { return along.tile_outputs + (along.taps.span() - 1) / along.taps.stride + spare_slots; }
};

Geometry geometry_of(const Plan& plan, const Conv& op, int64_t mr) {
  const ConvShape& shape = op.shape;
  TiledAxis time{shape.time, shape.frames_of(op.x), shape.out_frames_of(op.out)};
  const int64_t width = shape.out_width();
  const int64_t positions = std::min(plan.tuning.direct_tile_positions,
                                     ceil_div(op.out.rows, plan.tuning.gemm_tiles_per_thread * plan.threads));
  if (shape.width == 1 && width == 1 && shape.frequency.kernel == 1 && shape.frequency.padding_before == 0) {
    time.tile_outputs = std::min(round_up(positions, mr), time.outputs);
    return {.along = time};
  }
  time.tile_outputs = std::min(ceil_div(positions, width), time.outputs);
  return {.lines_are_frames = true, .across = time, .along = {shape.frequency, shape.width, width, width}};
}

const DirectConvKernels* choose_kernels(const Plan& plan, const Conv& op) {
  const Tuning& tuned = plan.tuning;
  const WeightsShape& weights = op.weights->shape;
  // The int8 kernels do not rotate their operands, and so lose more than the GEMM's do.
  const Precision precision = weights.use == WeightUse::many_rows_precise
                                  ? std::min(weights.precision, Precision::balanced)
                                  : weights.precision;
  if (op.x.cols <= tuned.max_f32_direct_inputs) return plan.kernels.direct_conv.front();
  const bool narrow = op.x.cols >= tuned.min_integer_direct_inputs && op.out.cols <= tuned.max_integer_direct_outputs;
  return narrow && precision != Precision::exact ? plan.kernels.direct_conv.at(static_cast<size_t>(precision))
                                                 : nullptr;
}

class DirectConv {
 public:
  DirectConv(Plan& plan, const Conv& op, const DirectConvKernels& kernels, const Geometry& geometry)
      : op_(op),
        kernels_(kernels),
        row_kernels_(plan.row_kernels),
        weights_(static_cast<const PackedWeights&>(*op.weights).for_direct_conv(plan, kernels, op.x.cols)),
        lines_are_frames_(geometry.lines_are_frames),
        across_(geometry.across),
        along_(geometry.along),
        groups_(ceil_div(op.x.cols, kernels.group_channels)),
        columns_(round_up(op.out.cols, kernels.nr)),
        phase_lanes_(geometry.phase_slots() * kernels.slot_lanes),
        line_lanes_(groups_ * along_.taps.stride * phase_lanes_),
        slots_(plan.thread_array<PackedLane>(across_.inputs_of(across_.tile_outputs) * line_lanes_)),
        bias_(plan.thread_array<float>(columns_)),
        accumulators_(plan.thread_array<float>(kernels.mr * columns_)) {
    const int64_t stride = along_.taps.stride;
    for (int64_t tap = 0; tap < op.shape.taps(); ++tap) {
      const int64_t line = tap / along_.taps.kernel * across_.taps.dilation;
      const int64_t distance = tap % along_.taps.kernel * along_.taps.dilation;
      if (std::ranges::find(phases_, distance % stride) == phases_.end()) phases_.push_back(distance % stride);
      for (int64_t group = 0; group < groups_; ++group) {
        step_offsets_.push_back(line * line_lanes_ + (group * stride + distance % stride) * phase_lanes_ +
                                distance / stride * kernels.slot_lanes);
      }
    }
  }

  int64_t tiles() const { return op_.shape.batches * across_.tiles() * along_.tiles(); }

  void compute(int64_t index, const Scratch& scratch) const {
    const Tile tile = tile_at(index);
    std::fill_n(scratch[bias_], columns_, 0.0F);
    if (op_.bias) row_kernels_.scale(floats_at(op_.bias, 0), 1, floats_at(scratch[bias_]), op_.bias.cols);
    // Each input line is packed just before its first use, and so is still in the L1 cache then.
    for (int64_t line = 0, packed = 0; line < tile.lines; ++line) {
      for (; packed < across_.inputs_of(line + 1); ++packed)
        pack_line(tile, packed, scratch[slots_] + packed * line_lanes_);
      const int64_t first_row =
          (tile.batch * across_.outputs + tile.first_line + line) * along_.outputs + tile.first_position;
      for (int64_t position = 0; position < tile.positions; position += kernels_.mr) {
        const DirectConvPanel panel{
            .slots = scratch[slots_] + line * across_.taps.stride * line_lanes_ + position * kernels_.slot_lanes,
            .step_offsets = step_offsets_.data(),
            .steps = std::ssize(step_offsets_),
            .rows = std::min(kernels_.mr, tile.positions - position),
            .weights = weights_.packed(),
            .scales = weights_.scales(),
            .bias = scratch[bias_],
            .columns = columns_,
            .c = scratch[accumulators_]};
        kernels_.multiply(panel);
        finish(panel, first_row + position);
      }
    }
  }

 private:
  struct Tile {
    int64_t batch;
    int64_t first_line;
    int64_t lines;
    int64_t first_position;
    int64_t positions;
    // Inputs from these on read as zeros.
    int64_t input_lines;
    int64_t input_positions;
  };

  Tile tile_at(int64_t index) const {
    const int64_t batch = index / along_.tiles() / across_.tiles();
    const int64_t line = index / along_.tiles() % across_.tiles() * across_.tile_outputs;
    const int64_t position = index % along_.tiles() * along_.tile_outputs;
    const int64_t length = length_of(op_.shape.lengths, batch, (lines_are_frames_ ? across_ : along_).inputs);
    return {batch,
            line,
            std::min(across_.tile_outputs, across_.outputs - line),
            position,
            std::min(along_.tile_outputs, along_.outputs - position),
            lines_are_frames_ ? length : 1,
            lines_are_frames_ ? along_.inputs : length};
  }

  void pack_line(const Tile& tile, int64_t line_in_tile, PackedLane* line_slots) const {
    const int64_t line = across_.first_input(tile.first_line) + line_in_tile;
    const int64_t inputs = line >= 0 && line < tile.input_lines ? tile.input_positions : 0;
    const int64_t stride = along_.taps.stride;
    const int64_t slot_lanes = kernels_.slot_lanes;
    const int64_t count = tile.positions + (along_.taps.span() - 1) / stride + spare_slots;
    for (const int64_t phase : phases_) {
      // Slot i holds input start + i * stride, which is real from slot `first` up to slot `end`.
      const int64_t start = along_.first_input(tile.first_position) + phase;
      const int64_t end = std::min(ceil_div(std::max<int64_t>(inputs - start, 0), stride), count);
      const int64_t first = std::min(ceil_div(std::max<int64_t>(-start, 0), stride), end);
      const int64_t row = (tile.batch * across_.inputs + line) * along_.inputs + start + first * stride;
      for (int64_t group = 0; group < groups_; ++group) {
        PackedLane* slots = line_slots + (group * stride + phase) * phase_lanes_;
        std::fill_n(slots, first * slot_lanes, 0);
        std::fill(slots + end * slot_lanes, slots + count * slot_lanes, 0);
        if (first == end) continue;
        const int64_t channel = group * kernels_.group_channels;
        kernels_.pack(floats_at(op_.x, row, channel), stride * op_.x.stride, end - first,
                      std::min(kernels_.group_channels, op_.x.cols - channel), slots + first * slot_lanes);
      }
    }
  }

  // Applies the activation and the residual. Where the panel's rows are adjacent in every tensor, they are one run.
  void finish(const DirectConvPanel& panel, int64_t first_row) const {
    const bool one_run = columns_ == op_.out.cols && op_.out.dense() && op_.residual.dense();
    const int64_t step = one_run ? panel.rows : 1;
    const int64_t residual_row = op_.residual ? first_row % op_.residual.rows : 0;
    for (int64_t i = 0; i < panel.rows; i += step) {
      row_kernels_.activate(floats_at(panel.c + i * columns_), {}, op_.activation,
                            floats_at(op_.residual, residual_row + i), floats_at(op_.out, first_row + i),
                            step * op_.out.cols);
    }
  }

  const Conv& op_;
  const DirectConvKernels& kernels_;
  const RowKernels& row_kernels_;
  const DirectConvWeights& weights_;
  bool lines_are_frames_;
  TiledAxis across_;
  TiledAxis along_;
  int64_t groups_;
  int64_t columns_;
  int64_t phase_lanes_;
  int64_t line_lanes_;
  ThreadArray<PackedLane> slots_;
  ThreadArray<float> bias_;
  ThreadArray<float> accumulators_;
  std::vector<int64_t> phases_;  // Only these phases lie under a tap.
  std::vector<int64_t> step_offsets_;
};

}  // namespace

bool add_direct_conv(Plan& plan, const Conv& op) {
  const DirectConvKernels* kernels = choose_kernels(plan, op);
  if (kernels == nullptr) return false;
  const Geometry geometry = geometry_of(plan, op, kernels->mr);
  // The limit is tested on a tile of the usual size. The choice must depend neither on the number of frames nor on the
  // threads, or the bits of a result would.
  Geometry usual = geometry;
  (usual.lines_are_frames ? usual.across : usual.along).tile_outputs =
      ceil_div(plan.tuning.direct_tile_positions, op.shape.out_width());
  const double tile_bytes =
      product_of(usual.across.inputs_of(usual.across.tile_outputs), ceil_div(op.x.cols, kernels->group_channels),
                 usual.along.taps.stride, usual.phase_slots(), kernels->slot_lanes, sizeof(PackedLane));
  if (tile_bytes > static_cast<double>(plan.tuning.max_direct_tile_bytes)) return false;

  const auto conv = std::make_shared<const DirectConv>(plan, op, *kernels, geometry);
  plan.add_stage(conv->tiles(), 1,
                 [conv](int64_t tile, int64_t, const Scratch& scratch) { conv->compute(tile, scratch); });
  return true;
}

}  // namespace pinna::cpu

#include "compute/checks.h"

#include <algorithm>
#include <cmath>

#include "compute/cost.h"
#include "compute/operands.h"
#include "compute/transducer_state.h"
#include "core/error.h"
#include "core/integers.h"

namespace pinna {
namespace {

// This limit is above any real kernel size, stride or padding, and two such counts multiply within 64 bits.
constexpr int64_t max_count = INT32_MAX;

template <class... Parts>
void require(bool holds, const Parts&... parts) {
  if (!holds) fail(ErrorCode::invalid_argument, parts...);
}

void require_range(const std::string& name, int64_t value, int64_t least, int64_t most = max_count) {
  require(value >= least && value <= most, name, " is ", value, ", but must be from ", least, " to ", most);
}

// A required operand, with checks that can be chained. A check that fails names the operand, its type and its shape.
class Checked {
 public:
  Checked(const char* name, const Tensor& tensor) : name_(name), tensor_(tensor) {
    require(static_cast<bool>(tensor), name, " is missing");
  }

  std::string text() const { return concat(name_, " is ", describe(tensor_)); }

  const Checked& must(bool holds, const std::string& demand) const {
    if (!holds) fail(ErrorCode::invalid_argument, text(), ", but must ", demand);
    return *this;
  }
  const Checked& floats() const { return must(tensor_.type != DType::i32, "hold floats"); }
  const Checked& type(DType wanted) const { return must(tensor_.type == wanted, concat("be ", name_of(wanted))); }
  const Checked& dense() const { return must(tensor_.dense(), "be dense"); }
  const Checked& sequences(int64_t batches) const {
    return must(tensor_.rows % batches == 0, concat("hold ", batches, " sequences of equal length"));
  }

  // `reason` describes the operands that decide this shape, for the error message.
  const Checked& shape(int64_t rows, int64_t cols, const std::string& reason) const {
    return must(tensor_.rows == rows && tensor_.cols == cols, concat("be [", rows, ", ", cols, "] since ", reason));
  }
  const Checked& shape_of(const Checked& other) const {
    return shape(other.tensor_.rows, other.tensor_.cols, other.text());
  }
  const Checked& rows_of(const Checked& other) const { return shape(other.tensor_.rows, tensor_.cols, other.text()); }
  const Checked& one_row_of(const Checked& other) const { return shape(1, other.tensor_.cols, other.text()); }
  // Requires one f32 value for each row of `other`, such as that row's mean.
  const Checked& statistic_of(const Checked& other) const {
    return type(DType::f32).dense().shape(other.tensor_.rows, 1, other.text());
  }

  // Requires an i32 table in which each row holds from `least` to `most` structs of the type Record.
  template <class Record>
  const Checked& records(int64_t least = 1, int64_t most = 1) const {
    const int64_t count = tensor_.cols / words_of<Record>;
    return type(DType::i32)
        .must(tensor_.cols % words_of<Record> == 0 && count >= least && count <= most,
              concat("have from ", least, " to ", most, " records of ", words_of<Record>, " columns in a row"));
  }

 private:
  const char* name_;
  const Tensor& tensor_;
};

Checked floats(const char* name, const Tensor& tensor) { return Checked(name, tensor).floats(); }
Checked dense_floats(const char* name, const Tensor& tensor) { return floats(name, tensor).dense(); }

std::string describe_weights(const std::shared_ptr<Weights>& weights) {
  require(weights != nullptr, "the weights are missing");
  return concat("the weights are [", weights->shape.rows, ", ", weights->shape.cols, "]");
}

std::string describe_cache(const std::shared_ptr<KvCache>& cache) {
  require(cache != nullptr, "the cache is missing");
  return concat("the cache is [", cache->shape.positions, ", ", cache->shape.width(), "]");
}

void check_slot_mapping(const Tensor& slot_mapping, const Checked& rows) {
  Checked("slot_mapping", slot_mapping).records<KvSlot>().rows_of(rows);
}

// Checks the number of sequences, and an optional tensor with a count for each of them.
void check_batches(int64_t batches, const Tensor& counts, const char* name = "lengths") {
  require_range("batches", batches, 1);
  if (counts) Checked(name, counts).type(DType::i32).shape(batches, 1, concat("batches is ", batches));
}

void check_epsilon(float epsilon) {
  require(epsilon >= 0 && std::isfinite(epsilon), "epsilon must be finite and not negative");
}

void check_norm(const Norm& norm, const Checked& x) {
  floats("norm_weight", norm.weight).one_row_of(x);
  floats("norm_bias", norm.bias).one_row_of(x);
  check_epsilon(norm.epsilon);
}

// ---- Matrix multiplications and attention

void check_cache_write(const Linear& op, const Checked& x) {
  const KvCacheShape& cache = op.to_cache.cache->shape;
  const int64_t columns = op.weights->shape.rows - op.out.cols;
  require(op.activation == Activation::none && !op.residual, "a cache write takes no activation and no residual");
  check_slot_mapping(op.to_cache.slot_mapping, x);
  if (op.out) floats("out", op.out).rows_of(x).must(op.out.cols % KvCacheShape::head_size == 0, "be whole heads wide");
  require(columns > 0 && columns % (2 * cache.width()) == 0, describe_weights(op.weights), " and out takes ",
          op.out.cols, " columns, which does not leave whole keys and values: ", describe_cache(op.to_cache.cache));
  require_range("first_layer", op.to_cache.first_layer, 0, cache.layers - columns / (2 * cache.width()));
}

void check_shapes(const Linear& op) {
  const std::string weights = describe_weights(op.weights);
  const Checked x = floats("x", op.x).shape(op.x.rows, op.weights->shape.cols, weights);
  const int64_t outputs = op.weights->shape.rows;
  require(op.k_splits == 1, "only lowering splits K");
  if (op.norm || op.norm.bias) {
    check_norm(op.norm, x);
    Checked("norm_weight", op.norm.weight).type(DType::f32);
    Checked("norm_bias", op.norm.bias).type(DType::f32);
  }
  if (op.bias) floats("bias", op.bias).shape(1, outputs, weights);
  if (op.to_cache.cache) return check_cache_write(op, x);
  require(!op.to_cache.slot_mapping, "there is a slot mapping, but no cache");
  const Checked out = floats("out", op.out).shape(op.x.rows, outputs, concat(x.text(), " and ", weights));
  if (op.residual) floats("residual", op.residual).shape_of(out);
}

void check_axis(const ConvAxis& axis, const std::string& prefix) {
  require_range(prefix + "kernel", axis.kernel, 1);
  require_range(prefix + "stride", axis.stride, 1);
  require_range(prefix + "dilation", axis.dilation, 1);
  require_range(prefix + "padding", axis.padding_before, 0);
  require_range(prefix + "padding", axis.padding_after, 0);
}

Checked check_conv_input(const ConvShape& shape, const Tensor& x) {
  check_axis(shape.time, "");
  check_axis(shape.frequency, "frequency_");
  require_range("width", shape.width, 1);
  require(shape.out_width() > 0, "a width of ", shape.width, " does not fill a kernel of ", shape.frequency.span());
  check_batches(shape.batches, shape.lengths);
  return floats("x", x)
      .sequences(shape.batches)
      .must(x.rows / shape.batches % shape.width == 0, concat("hold whole frames of ", shape.width, " rows"));
}

// Checks the result of a Conv or a DepthwiseConv, whose `weights` give it this many channels.
template <class Convolution>
Checked check_conv_output(const Convolution& op, const Checked& x, int64_t channels, const std::string& weights) {
  const ConvShape& shape = op.shape;
  const int64_t frames = shape.time.outputs(shape.frames_of(op.x));
  x.must(frames > 0 || op.x.rows == 0, concat("fill a kernel of ", shape.time.span()));
  require(product_of(shape.batches, frames, shape.out_width()) < 0x1p62, "the result would have too many rows");
  if (op.bias) floats("bias", op.bias).shape(1, channels, weights);
  return floats("out", op.out)
      .shape(shape.batches * frames * shape.out_width(), channels, x.text() + " and " + weights);
}

void check_shapes(const Conv& op) {
  const std::string weights = describe_weights(op.weights);
  const WeightsShape& matrix = op.weights->shape;
  const Checked x = check_conv_input(op.shape, op.x);
  const int64_t taps = op.shape.taps();
  x.must(matrix.cols % taps == 0 && op.x.cols == matrix.cols / taps,
         concat("have a column for each input: ", weights, " for a kernel of ", taps));
  const Checked out = check_conv_output(op, x, matrix.rows, weights);
  if (!op.residual) return;
  const int64_t rows = op.residual.rows == op.out.rows ? op.out.rows : op.out.rows / op.shape.batches;
  floats("residual", op.residual).shape(rows, matrix.rows, out.text());
}

void check_shapes(const Im2col& op) {
  const Checked x = check_conv_input(op.shape, op.x);
  const int64_t width = op.shape.out_width();
  require_range("first_frame", op.first_frame, 0);
  floats("out", op.out)
      .sequences(op.shape.batches)
      .must(op.out.rows / op.shape.batches % width == 0, concat("hold whole frames of ", width, " rows"))
      .must(op.out.cols / op.shape.taps() >= op.x.cols,
            concat("have room for ", op.shape.taps(), " taps since ", x.text()));
}

void check_shapes(const DepthwiseConv& op) {
  const Checked x = check_conv_input(op.shape, op.x);
  const Checked weights = Checked("weights", op.weights).type(DType::f32).dense();
  x.must(!op.gated || op.x.cols % 2 == 0, "have an even number of columns to be gated");
  const int64_t channels = op.gated ? op.x.cols / 2 : op.x.cols;
  weights.shape(op.shape.taps(), channels, concat(x.text(), " and the kernel has ", op.shape.taps(), " taps"));
  check_conv_output(op, x, channels, weights.text());
  if (!op.source) return;
  require(!op.source->residual && !op.source->out, "the source takes no residual and no out");
  check_shapes(op.source_into_x());
}

// Checks what an Attention adds to its scores, and what limits the keys that a query sees.
void check_score_terms(const Attention& op, const Checked& q, const Checked& k) {
  const int64_t queries = op.q.rows / op.batches;
  const int64_t keys = op.k.rows / op.batches;
  k.must(keys >= queries || !(op.causal || op.positions || op.window),
         "have no fewer rows than q in causal attention, or with positions or a window: " + q.text());
  if (op.bias) {
    const int64_t rows = op.bias.rows == queries ? queries : op.heads * queries;
    floats("bias", op.bias).shape(rows, keys, q.text() + " and " + k.text());
  }
  if (op.positions) Checked("positions", op.positions).type(op.q.type).shape(2 * keys - 1, op.q.cols, k.text());
  if (op.position_bias) {
    Checked("position_bias", op.position_bias).type(DType::f32).one_row_of(q);
    require(static_cast<bool>(op.positions), "there is a position_bias, but no positions");
  }
  if (!op.window) return;
  require_range("window_before", op.window->before, 0);
  require_range("window_after", op.window->after, 0);
  require_range("window_chunk", op.window->chunk, 1);
}

void check_shapes(const Attention& op) {
  require_range("heads", op.heads, 1);
  check_batches(op.batches, op.lengths);
  check_batches(op.batches, op.first_keys, "first_keys");
  require(std::isfinite(op.scale), "the scale must be finite");
  const Checked q = floats("q", op.q).sequences(op.batches);
  q.must(op.q.cols % (op.heads * Attention::head_multiple) == 0 && op.q.cols / op.heads <= Attention::max_head_size,
         concat("be ", op.heads, " heads of a multiple of ", Attention::head_multiple, " columns, up to ",
                Attention::max_head_size));
  const Checked k = floats("k", op.k).shape(op.k.rows, op.q.cols, q.text()).sequences(op.batches);
  k.must(op.k.type == op.q.type, "have the type of q: " + q.text());
  k.must(op.k.rows > 0 || op.q.rows == 0, "have a row since " + q.text());
  floats("v", op.v).shape_of(k).must(op.v.type == op.k.type, "have the type of k: " + k.text());
  check_score_terms(op, q, k);
  floats("out", op.out).shape_of(q);
}

template <class CacheReader>
Checked check_cache_read(const CacheReader& op) {
  const std::string cache = describe_cache(op.cache);
  const Checked q = floats("q", op.q).shape(op.q.rows, op.cache->shape.width(), cache);
  require_range("layer", op.layer, 0, op.cache->shape.layers - 1);
  require(std::isfinite(op.scale), "the scale must be finite");
  check_slot_mapping(op.slot_mapping, q);
  return q;
}

void check_shapes(const CachedAttention& op) {
  const Checked q = check_cache_read(op);
  require_range("group", op.group, 1, op.beam_indirection ? 1 : max_count);
  q.must(op.q.rows % op.group == 0, concat("be whole groups of ", op.group, " rows"));
  if (op.beam_indirection) {
    Checked("beam_indirection", op.beam_indirection)
        .type(DType::i32)
        .shape(op.q.rows, op.cache->shape.positions, q.text() + " and " + describe_cache(op.cache));
  }
  floats("out", op.out).shape_of(q);
}

void check_shapes(const AttentionScores& op) {
  const Checked q = check_cache_read(op);
  require_range("head", op.head, 0, op.cache->shape.heads - 1);
  Checked("out", op.out)
      .type(DType::f32)
      .rows_of(q)
      .must(op.out.cols <= op.cache->shape.positions, "have a column a position at most: " + describe_cache(op.cache));
}

// ---- Decoding

void check_shapes(const Embed& op) {
  const std::string table = describe_weights(op.table);
  if (op.table->shape.use != WeightUse::few_rows)
    fail(ErrorCode::invalid_argument, table, " must be packed for few rows");
  const int64_t width = op.table->shape.cols;
  const Checked tokens = Checked("tokens", op.tokens).records<int32_t>();
  check_slot_mapping(op.slot_mapping, tokens);
  Checked("positions", op.positions).type(DType::f32).shape(op.positions.rows, width, table);
  Checked("out", op.out).type(DType::f32).shape(op.tokens.rows, width, tokens.text() + " and " + table);
}

// The suppression masks must have a bit for each of the `vocabulary` tokens.
void check_rules(const Rules& rules, int64_t vocabulary) {
  const int64_t columns = words_of<Phase> + ceil_div(vocabulary, 32);
  Checked("phases", rules.phases)
      .type(DType::i32)
      .must(rules.phases.rows > 0 && rules.phases.cols >= columns, concat("be at least [1, ", columns, "]"));
  Checked("nodes", rules.nodes).records<Node>().dense();
  Checked("edges", rules.edges).records<Edge>().dense();
  require_range("the first timestamp token", rules.first_timestamp(), 0);
}

void check_shapes(const ProcessLogits& op) {
  const Checked logits = Checked("logits", op.logits).type(DType::f32);
  Checked("rows", op.rows).records<DecodeRow>().rows_of(logits);
  check_rules(op.rules, op.logits.cols);
  Checked("candidates", op.candidates).records<Candidate>(1, max_beams + 1).rows_of(logits);
}

template <class Chooser>
Checked check_choosing(const Chooser& op, int64_t least_candidates, int64_t most_candidates) {
  const Checked rows = Checked("rows", op.rows).records<DecodeRow>();
  Checked("candidates", op.candidates).records<Candidate>(least_candidates, most_candidates).rows_of(rows);
  check_rules(op.rules, 0);
  Checked("choices", op.choices).records<Choice>(1, max_count).rows_of(rows);
  return rows;
}

void check_shapes(const AppendToken& op) { check_choosing(op, 1, max_beams + 1); }

void check_shapes(const BeamSelect& op) {
  require_range("beams", op.beams, 1, max_beams);
  const Checked rows = check_choosing(op, op.beams + 1, op.beams + 1);
  rows.must(op.rows.rows % op.beams == 0, concat("be whole groups of ", op.beams, " rows"));
  Checked("beam_indirection", op.beam_indirection).type(DType::i32).rows_of(rows);
}

void check_shapes(const LstmCell& op) {
  const Checked cell = Checked("cell", op.cell).type(DType::f32);
  Checked("hidden", op.hidden).type(DType::f32).shape_of(cell);
  Checked("gates", op.gates).type(DType::f32).shape(op.cell.rows, 4 * op.cell.cols, cell.text());
  Checked("active", op.active).type(DType::i32).shape(op.cell.rows, 1, cell.text());
}

void check_shapes(const TransducerStep& op) {
  const Checked logits = Checked("logits", op.logits).type(DType::f32);
  if (op.durations) Checked("durations", op.durations).type(DType::i32).must(op.durations.rows == 1, "be one row");
  Checked("nodes", op.nodes).records<Node>().dense();
  Checked("edges", op.edges).records<Edge>().dense();
  require_range("the blank", op.blank, 0, op.logits.cols - op.durations.cols - 1);
  require_range("max_symbols", op.max_symbols, 1);
  Checked("rows", op.rows).records<TransducerRow>().rows_of(logits);
  Checked("emissions", op.emissions).records<Emission>(1, max_count).rows_of(logits);
}

void check_shapes(const GatherLogprobs& op) {
  const Checked logits = Checked("logits", op.logits).type(DType::f32);
  const Checked ids = Checked("ids", op.ids).type(DType::i32).rows_of(logits);
  Checked("out", op.out).type(DType::f32).shape_of(ids);
}

// ---- Moving data

void check_shapes(const Copy& op) {
  const Checked x("x", op.x);
  const Checked out = op.x.type == DType::i32 ? Checked("out", op.out).type(DType::i32) : floats("out", op.out);
  out.rows_of(x).must(op.out.cols >= op.x.cols, "have no fewer columns than x: " + x.text());
}

void check_shapes(const Transpose& op) {
  check_batches(op.batches, {});
  const Checked x = floats("x", op.x).must(op.x.rows > 0, "have a row").sequences(op.batches);
  floats("out", op.out).shape(op.batches * op.x.cols, op.x.rows / op.batches, x.text());
}

void check_shapes(const Gather& op) {
  const Checked x = floats("x", op.x);
  const Checked indices = Checked("indices", op.indices).type(DType::i32);
  if (op.axis == Axis::columns) {
    floats("out", op.out).shape_of(indices.rows_of(x));
    return;
  }
  indices.must(op.indices.cols == 1, "have one column");
  floats("out", op.out).shape(op.indices.rows, op.x.cols, x.text() + " and " + indices.text());
}

// ---- Statistics over time

void check_shapes(const Moments& op) {
  check_batches(op.batches, op.lengths);
  require_range("correction", op.correction, 0, 1);
  check_epsilon(op.epsilon);
  const Checked x = floats("x", op.x).must(op.x.rows > 0, "have a row").sequences(op.batches);
  const Checked mean = Checked("mean", op.mean)
                           .type(DType::f32)
                           .shape(op.batches, op.x.cols, concat(x.text(), " and batches is ", op.batches));
  if (op.deviation) Checked("deviation", op.deviation).type(DType::f32).shape_of(mean);
}

void check_shapes(const GroupNorm& op) {
  check_batches(op.batches, op.lengths);
  require_range("groups", op.groups, 1);
  const Checked x = floats("x", op.x).sequences(op.batches);
  x.must(op.x.cols % op.groups == 0, concat("divide into ", op.groups, " groups of columns"));
  check_norm(op.norm, x);
  floats("out", op.out).shape_of(x);
}

// ---- Elementwise ops

void check_broadcast(const Tensor& y, const Tensor& x, const Checked& checked_x) {
  const bool divides = y.rows == x.rows || (y.rows > 0 && x.rows % y.rows == 0);
  floats("y", y).shape(divides ? y.rows : x.rows, x.cols, checked_x.text());
}

void check_shapes(const Add& op) {
  const Checked x = floats("x", op.x);
  check_broadcast(op.y, op.x, x);
  floats("out", op.out).shape_of(x);
}

void check_shapes(const Multiply& op) {
  const Checked x = floats("x", op.x);
  if (op.y) check_broadcast(op.y, op.x, x);
  require(std::isfinite(op.scale), "the scale must be finite");
  floats("out", op.out).shape_of(x);
}

void check_shapes(const Activate& op) {
  const Checked x = floats("x", op.x);
  if (op.weight) floats("weight", op.weight).one_row_of(x);
  if (op.bias) floats("bias", op.bias).one_row_of(x);
  floats("out", op.out).shape_of(x);
}

Checked check_gated(const Tensor& gated, Activation form, const char* half_name, const Tensor& half) {
  const Checked x = floats("x", gated).must(gated.cols % 2 == 0, "be a gate half and an up half");
  require(form != Activation::none, "the gate's activation is missing");
  floats(half_name, half).shape(gated.rows, gated.cols / 2, x.text());
  return x;
}

void check_shapes(const Glu& op) { check_gated(op.x, op.form, "out", op.out); }

void check_shapes(const GluBackward& op) {
  dense_floats("out", op.d_x).shape_of(check_gated(op.x, op.form, "d_out", op.d_out).dense());
  dense_floats("d_out", op.d_out);
  require(op.form != Activation::gelu_ggml, "the ggml form of GELU has no derivative");
}

// ---- Norms and reductions along a row

void check_shapes(const LayerNorm& op) {
  const Checked x = dense_floats("x", op.x);
  check_norm(op.norm, x);
  if (op.residual) dense_floats("residual", op.residual).shape_of(x);
  if (op.sum) dense_floats("sum", op.sum).shape_of(x);
  dense_floats("out", op.out).shape_of(x);
  if (op.mean) Checked("mean", op.mean).statistic_of(x);
  if (op.inverse_deviation) Checked("inverse_deviation", op.inverse_deviation).statistic_of(x);
}

void check_shapes(const ResidualNorm& /*op*/) { require(false, "only lowering records this op"); }

void check_shapes(const Softmax& op) {
  dense_floats("out", op.out).shape_of(dense_floats("x", op.x));
  require(op.scale > 0 && std::isfinite(op.scale), "the scale must be finite and above 0");
}

void check_shapes(const RowMax& op) { Checked("out", op.out).statistic_of(dense_floats("x", op.x)); }

void check_shapes(const LogSumExp& op) {
  const Checked x = dense_floats("x", op.x);
  if (op.max) Checked("max", op.max).statistic_of(x);
  Checked("out", op.out).statistic_of(x);
}

void check_shapes(const TopK& op) {
  const Checked x = floats("x", op.x);
  const int64_t most = std::min(op.x.cols, TopK::max_k);
  const Checked indices = Checked("indices", op.indices).type(DType::i32).rows_of(x);
  indices.must(op.indices.cols <= most, concat("have at most ", most, " columns"));
  if (op.values) Checked("values", op.values).type(DType::f32).shape_of(indices);
}

// ---- Memory

void check_view(const Operand& operand, std::span<const int64_t> scratch_bytes) {
  const Tensor& tensor = operand.tensor;
  const Checked view(operand.name, tensor);
  view.must(tensor.rows >= 0 && tensor.cols > 0, "have a column, and no negative size");
  view.must(tensor.buffer || tensor.scratch < std::ssize(scratch_bytes), "be scratch of this program");
  view.must(tensor.offset >= 0 && tensor.offset % size_of(tensor.type) == 0, "start on an element");
  if (tensor.rows == 0) return;
  view.must(tensor.rows == 1 || tensor.stride >= tensor.cols, "have rows that do not overlap");
  const int64_t bytes = tensor.buffer ? tensor.buffer->bytes : scratch_bytes[tensor.scratch];
  const int64_t spare = (bytes - tensor.offset) / size_of(tensor.type) - tensor.cols;
  view.must(spare >= 0 && (tensor.rows == 1 || spare / tensor.stride >= tensor.rows - 1),
            concat("fit in its ", bytes, " bytes"));
}

bool may_overwrite(const Operand& output, const Tensor& input) {
  if (std::ranges::find(output.may_overwrite, &input) == output.may_overwrite.end()) return false;
  if (output.aliasing == Aliasing::same_view) return same_view(input, output.tensor);
  return input.offset == output.tensor.offset && input.type == output.tensor.type && input.dense() &&
         output.tensor.dense();
}

void check_aliasing(const std::vector<Operand>& operands) {
  for (const Operand& output : operands) {
    if (!output.written) continue;
    for (const Operand& other : operands) {
      if (other.written && &other >= &output) continue;  // Each pair of outputs is compared once.
      if (!overlap(other.tensor, output.tensor) || may_overwrite(output, other.tensor)) continue;
      fail(ErrorCode::invalid_argument, output.name, " (", describe(output.tensor), ") overlaps ", other.name, " (",
           describe(other.tensor), ")");
    }
  }
}

}  // namespace

void check(const Op& op, std::span<const int64_t> scratch_bytes) {
  try {
    const std::vector<Operand> operands = operands_of(op);
    for (const Operand& operand : operands) check_view(operand, scratch_bytes);
    std::visit([](const auto& kind) { check_shapes(kind); }, op);
    check_aliasing(operands);
  } catch (const Error& error) {
    fail(error.code(), name_of(op), ": ", error.what());
  }
}

}  // namespace pinna

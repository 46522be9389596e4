// The ops that every back end implements. An op's optional fields say what is fused into it, such as a norm, a bias or
// a residual. op_traits.cpp declares each op's operands, aliasing and cost.
//
// Unless a comment says otherwise, each tensor may be f32, f16 or bf16 whatever the others are, arithmetic is f32, and
// rows may be strided. An output may share memory with an input only where its comment says so.
//
// A row is a time step and a column is a channel. An op with `batches` takes that many sequences of one padded length,
// which lie end to end. Its optional `lengths` is an i32 [batches, 1] tensor, whose values are clamped to between 0 and
// the padded length. The frames from a sequence's length on are padding. They may hold anything, even NaN, and never
// reach the result of a real frame. Results at padding frames are unspecified unless a comment says otherwise. In
// `exact`, the bits of a real frame's result depend neither on the amount of padding nor on the rest of the batch.
#pragma once

#include <optional>
#include <variant>

#include "compute/decode_state.h"
#include "compute/tensor.h"

namespace pinna {

// Every activation keeps a NaN, and every one but `none` and tanh gives 0 for minus infinity.
enum class Activation {
  none,
  gelu_erf,    // 0.5 x (1 + erf(x / sqrt 2))
  gelu_tanh,   // 0.5 x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3)))
  gelu_quick,  // x sigmoid(1.702 x)
  gelu_ggml,   // gelu_tanh with input and output rounded to f16, as in ggml; 0 for x <= -10 and x for x >= 10
  relu,        // max(x, 0)
  silu,        // x sigmoid(x)
  sigmoid,     // 1 / (1 + exp(-x))
  tanh,
};

// The parameters of layer normalisation: norm(x) = (x - mean) / sqrt(variance + epsilon) * weight + bias, for each row.
struct Norm {
  Tensor weight;  // [1, cols]
  Tensor bias;    // [1, cols]
  float epsilon = 1e-5F;

  explicit operator bool() const { return static_cast<bool>(weight); }
};

// ---- Matrix multiplications and attention. Linear and Conv compute in the precision that their weights were packed
// for, and attention computes in the precision of the program.

// The two kernels that a device may have for a matrix multiplication. A GEMM reuses each weight for many rows and is
// bound by arithmetic. A GEMV takes a few rows, reads each weight once and is bound by memory bandwidth.
enum class Matmul { gemm, gemv };

// Makes a Linear store its result columns beyond the width of `out` in a KV cache. Those columns hold the keys and then
// the values of `first_layer`, and likewise of the following layers.
struct KvCacheWrite {
  std::shared_ptr<KvCache> cache;
  int64_t first_layer = 0;
  Tensor slot_mapping;  // One KvSlot for each row. An idle row writes nothing to the cache.
};

// out = activation(norm(x) weights^T + bias) + residual
struct Linear {
  Tensor x;   // [rows, in]
  Norm norm;  // Optional. Its weight and bias are f32.
  std::shared_ptr<Weights> weights;
  Tensor bias;  // Optional, [1, weights' rows].
  Activation activation = Activation::none;
  Tensor residual;               // Optional. `out` may be the same view.
  Tensor out;                    // With `to_cache`, `out` is a whole number of heads wide, or is left out.
  KvCacheWrite to_cache;         // Optional. It cannot be combined with an activation or a residual.
  Matmul matmul = Matmul::gemm;  // Lowering chooses the kernel, whatever was recorded here.
  // Only lowering sets this. Above 1, `out` is f32 [rows, k_splits * weights' rows], and holds side by side the sums
  // over that many equal parts of K. There is then nothing else to fuse.
  int64_t k_splits = 1;

  int64_t result_cols() const { return k_splits * weights->shape.rows; }
};

// How a convolution's kernel moves along one axis. Tap t of output i reads input i * stride + t * dilation -
// padding_before, and an input outside the axis is zero.
struct ConvAxis {
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t padding_before = 0;
  int64_t padding_after = 0;

  // Returns how many inputs lie from a window's first tap to its last.
  constexpr int64_t span() const { return (kernel - 1) * dilation + 1; }
  // Returns how many outputs this many inputs give, which is 0 if they do not fill one window.
  constexpr int64_t outputs(int64_t inputs) const {
    const int64_t spare = inputs + padding_before + padding_after - span();
    return inputs == 0 || spare < 0 ? 0 : spare / stride + 1;
  }
};

// The geometry of a convolution in one or two dimensions. Channels come last, and each position has a row: the input is
// [batches * frames * width, channels], and the output is [batches * output frames * out_width(), channels]. A window's
// taps are numbered by time and then by frequency, so tap (t, f) is number t * frequency.kernel + f.
struct ConvShape {
  ConvAxis time;
  ConvAxis frequency;
  int64_t width = 1;  // The input has this many positions along frequency. A convolution in one dimension has 1.
  int64_t batches = 1;
  // Optional. It counts input frames, and those past a sequence's length read as zeros. Every output frame is computed.
  Tensor lengths;

  int64_t taps() const { return time.kernel * frequency.kernel; }
  bool is_one_dimensional() const { return width == 1 && frequency.padding_before + frequency.padding_after == 0; }
  int64_t out_width() const { return frequency.outputs(width); }
  // Each returns the frames in one sequence of an input or an output.
  int64_t frames_of(const Tensor& x) const { return x.rows / batches / width; }
  int64_t out_frames_of(const Tensor& out) const { return out.rows / batches / out_width(); }
};

// out = activation(convolution(x) + bias) + residual. grouped_conv.h records a convolution that has groups.
struct Conv {
  Tensor x;                          // [batches * frames * width, in]
  std::shared_ptr<Weights> weights;  // [out, taps * in]
  ConvShape shape;
  Tensor bias;  // Optional.
  Activation activation = Activation::none;
  // Optional. It has out's shape, and `out` may then be the same view. Or it has the rows of one output sequence, and
  // is added to every sequence.
  Tensor residual;
  Tensor out;
  Matmul matmul = Matmul::gemm;  // Lowering chooses the kernel, whatever was recorded here.
};

// Copies each input window of a convolution into one row, so that a Linear can compute the convolution. A row gets the
// channels of each tap in turn, and then zeros in any further columns. `out` alone decides the number of output frames,
// so time.padding_after is not used, and x may have no rows.
struct Im2col {
  Tensor x;  // [batches * frames * width, in]
  ConvShape shape;
  Tensor out;  // [batches * output frames * out_width, at least taps * in]
  // Where x starts in its sequence, once lowering has cut that into pieces. It is subtracted from each of the lengths.
  int64_t first_frame = 0;
};

// out = activation(convolution(x) + bias), where each channel is convolved with a kernel of its own.
struct DepthwiseConv {
  Tensor x;        // [batches * frames * width, channels]
  Tensor weights;  // f32 [taps, channels], dense
  ConvShape shape;
  Tensor bias;  // Optional.
  Activation activation = Activation::none;
  Tensor out;
  // If set, x has twice the channels, and first passes through a Glu with a sigmoid, which may round to x's type.
  bool gated = false;
  // Optional. This Conv computes x first, and has no residual and no `out` of its own. A device may keep x in registers
  // instead, so x holds anything afterwards.
  std::optional<Conv> source;

  Conv source_into_x() const {
    Conv conv = source.value();
    conv.out = x;
    return conv;
  }
};

// Limits attention to nearby keys. Positions are counted in chunks, and a query at position p sees key j if
// p / chunk - before <= j / chunk <= p / chunk + after. Each field is at most INT32_MAX.
struct AttentionWindow {
  int64_t before = 0;
  int64_t after = 0;
  int64_t chunk = 1;
};

// out = softmax(scale q k^T + bias) v for each head, over `batches` sequences. A head's size is a multiple of 8, up to
// 128. Query i stands at position p = i + keys - queries, so `causal`, `positions` and `window` need at least as many
// keys as queries. A key is seen only if every limit allows it. A query that sees no key, or whose scores are all minus
// infinity, gives zeros.
struct Attention {
  static constexpr int64_t head_multiple = 8;
  static constexpr int64_t max_head_size = 128;

  Tensor q;  // [batches * queries, heads * size]
  Tensor k;  // [batches * keys, heads * size], of q's type
  Tensor v;  // The values have the shape and type of `k`.
  int64_t heads = 1;
  int64_t batches = 1;
  float scale = 1;
  bool causal = false;  // If set, a query sees only the keys up to its own position.
  Tensor lengths;       // Optional. It counts keys, and those past a sequence's length are padding.
  // Optional, i32 [batches, 1], clamped like `lengths`. The keys before it are padding too, as in a streaming cache
  // that is not yet full.
  Tensor first_keys;
  // Optional, [heads * queries, keys], or [queries, keys] for all heads. It serves every sequence, and may hold minus
  // infinity.
  Tensor bias;
  // Optional, [2 * keys - 1, heads * size], of q's type. These are Transformer-XL's relative positions, which add
  // scale (q_i + position_bias) . positions[keys - 1 - (p - j)] to the score of query i and key j.
  Tensor positions;
  // Optional, f32 [1, heads * size]. A model folds Transformer-XL's u into q's bias, and passes v - u here.
  Tensor position_bias;
  std::optional<AttentionWindow> window;
  Tensor out;
};

// Attention over a KV cache. Each row attends to its slot, from position 0 up to and including its KvSlot's position.
// An idle row's result is zeros.
struct CachedAttention {
  Tensor q;  // [rows, cache's width]
  std::shared_ptr<KvCache> cache;
  int64_t layer = 0;
  Tensor slot_mapping;  // One KvSlot for each row.
  // Each run of `group` rows has the same slot, so a kernel can read its keys and values once for all of them. Examples
  // are the beams of one window and the tokens of one prompt. The rows' positions may be in any order. Some rows of a
  // group may be idle, but its first row is idle only if all are.
  int64_t group = 1;
  // Optional, i32 [rows, cache's positions]. It names the slot to read at each position, so that beam search need not
  // copy the cache when it reorders beams. `group` must then be 1.
  Tensor beam_indirection;
  float scale = 1;
  Tensor out;
};

// out = scale q k^T for one head of a KV cache, without the softmax. Columns past a row's position are zeros, and so
// are idle rows.
struct AttentionScores {
  Tensor q;  // [rows, cache's width]
  std::shared_ptr<KvCache> cache;
  int64_t layer = 0;
  int64_t head = 0;
  Tensor slot_mapping;
  float scale = 1;
  Tensor out;  // f32 [rows, at most the cache's positions]
};

// ---- Decoding. Logits are f32. ProcessLogits, AppendToken and BeamSelect write nothing for an idle row.

// out = table[token] + positions[p], where p is the position in the row's KvSlot. An idle row's result is zeros.
struct Embed {
  Tensor tokens;  // i32 [rows, 1]
  Tensor slot_mapping;
  std::shared_ptr<Weights> table;
  Tensor positions;  // f32 [positions, width]
  Tensor out;        // f32
};

// Whisper's rule for timestamp tokens, which are all tokens from `first_token` on. ProcessLogits applies two steps:
//  - Timestamps below a row's last_timestamp + min_advance, or above its max_timestamp, are suppressed.
//  - If the remaining timestamps together are likelier than the best other token, all other tokens are suppressed.
struct TimestampRule {
  int32_t first_token = 0;
};

// The decoding rules as data, so that a device can apply them without the host. decode_state.h defines the records.
struct Rules {
  Tensor phases;  // Each row holds a Phase and its suppression mask.
  Tensor nodes;   // Each row holds a Node. The tensor is dense.
  Tensor edges;   // Each row holds an Edge. The tensor is dense.
  // Without this rule no token is a timestamp, and the fields of DecodeRow and Phase about timestamps have no effect.
  std::optional<TimestampRule> timestamps;
  int32_t end_token = 0;

  // Returns the first timestamp token for the kernels. Without the rule, it is above every token.
  int32_t first_timestamp() const { return timestamps ? timestamps->first_token : INT32_MAX; }
};

// Applies the rules to each row's logits, and writes the top-k tokens as candidates, best first.
//  1. The tokens in the suppression mask of the row's phase are suppressed.
//  2. The TimestampRule, if there is one, suppresses further tokens.
//  3. The log-probabilities are the log-softmax over the tokens that remain.
//  4. At temperature 0, tokens rank by logit + bias. Above 0 they rank by (logit + bias) / temperature - log(-log(u)),
//     where u is the token's uniform_draw. This is the Gumbel-max trick, which makes the first candidate a sample.
//     Ties go to the lower token. A token whose rank is minus infinity or NaN is never a candidate.
struct ProcessLogits {
  Tensor logits;  // [rows, vocabulary]. The op may overwrite the logits.
  Tensor rows;    // Each row holds a DecodeRow.
  Rules rules;
  Tensor candidates;  // Each row holds from 1 to max_beams + 1 Candidates.
};

// One step of greedy search or sampling, in which each row takes its first candidate. The row writes choices[step],
// increments its step and adds logprob + bias to its score. It then becomes idle if the token is the end token or
// `no_token`, or if it has reached its last position. Otherwise the token becomes the row's input at the next position,
// and updates the row's phase, last_timestamp and node.
struct AppendToken {
  Tensor candidates;
  Tensor rows;
  Rules rules;
  Tensor choices;  // Each row holds more Choices than any row's `step`.
};

// One step of beam search in each group of `beams` rows. A group's rows are all idle, or all at one position and step.
//
// A candidate's total is its row's score + logprob + bias, added in that order in f32. The op scans a group's
// candidates from the highest total down until it has kept `beams` of them, and skips totals of minus infinity. Ties go
// to the lower row, and then to the earlier candidate.
//  - An end token is not kept. It is recorded in its row's Choice, and decrements endings_left in the whole group.
//  - The j-th kept token makes row j a copy of the token's parent row, advanced as by AppendToken and with the total as
//    its score. Row j keeps its own self-attention slot and seed, and takes the parent's beam indirection up to the
//    position that has just run.
//  - If too few tokens are kept, the other rows continue row 0 with the end token, at a logprob and score of minus
//    infinity. They take the phase, last_timestamp and node that row 0 had before the step.
// Every row writes choices[step] and increments its step. The group then becomes idle if endings_left is 0 or less, if
// no token was kept, or if the group has reached its last position.
struct BeamSelect {
  Tensor candidates;  // Each row holds beams + 1 Candidates.
  Tensor rows;
  int64_t beams = 1;
  Rules rules;
  Tensor beam_indirection;  // i32 [rows, positions]
  Tensor choices;
};

// out[row, i] = log_softmax(logits[row])[ids[row, i]]
struct GatherLogprobs {
  Tensor logits;
  Tensor ids;  // i32
  Tensor out;  // f32
};

// ---- Transducers. transducer_state.h defines the records.

// One step of an LSTM layer, after the Linear that computes its gates. With the gates i, f, g and o in that order,
// cell = sigmoid(f) cell + sigmoid(i) tanh(g), and then hidden = sigmoid(o) tanh(cell). All values are f32.
struct LstmCell {
  Tensor gates;   // [rows, 4 * width]
  Tensor active;  // i32 [rows, 1]. A row with 0 keeps its cell and its hidden state, whatever its gates hold.
  Tensor cell;    // [rows, width]
  Tensor hidden;  // [rows, width]
};

// One step of greedy decoding for an RNN-T, or for a token-and-duration transducer (TDT). A row whose frame has reached
// its end_frame is idle: its `emitted` becomes 0, and nothing else is written. Each other row does the following.
//  1. It takes the token with the highest logit, and likewise the duration. Ties go to the lower column, and a NaN is
//     never the highest. If no logit is above minus infinity, it takes the blank, or the first duration.
//  2. If that token is not the blank and the row has a node, the token competes with those that have an edge from the
//     node or from its fallback. They rank by logit + bias, and ties go to the lower token. So biasing changes which
//     token is emitted, but never whether one is. Every node has a fallback, and no edge has the blank.
//  3. It advances as take_transducer_token says, with the token's log-softmax over the tokens' logits.
//     That is NaN if any of them is.
struct TransducerStep {
  Tensor logits;     // f32 [rows, tokens + durations]
  Tensor durations;  // Optional, i32 [1, durations]. These count frames. Without them, every duration is 0.
  Tensor nodes;      // These two are as in Rules.
  Tensor edges;
  int32_t blank = 0;
  int32_t max_symbols = 1;  // After this many tokens at one frame, the row moves on.
  Tensor rows;              // Each row holds a TransducerRow.
  Tensor emissions;         // Each row holds more Emissions than any row's `emission_count`.
};

// ---- Moving data

// out = x, converted to out's type. `out` may have more columns than x, and those are filled with zeros. An i32 tensor
// can be copied to another. Copies between views concatenate and slice.
struct Copy {
  Tensor x;
  Tensor out;
};

// Transposes each of `batches` matrices.
struct Transpose {
  Tensor x;  // [batches * r, c]
  int64_t batches = 1;
  Tensor out;  // [batches * c, r]
};

enum class Axis { rows, columns };

// Picks rows or columns by index. An index that is out of range gives zeros.
//  - rows: `indices` is [n, 1], and out[i] = x[indices[i]].
//  - columns: `indices` is [x's rows, n], and out[r, j] = x[r, indices[r, j]].
struct Gather {
  Tensor x;
  Tensor indices;  // i32
  Axis axis = Axis::rows;
  Tensor out;
};

// ---- Statistics over time. The variance is never E[x^2] - mean^2 of the raw values, which a large mean would ruin.

// The mean and deviation of each column over a sequence's n real frames. With no frames the mean is 0.
// deviation = sqrt(sum((x - mean)^2) / max(n - correction, 1) + epsilon)
struct Moments {
  Tensor x;  // [batches * frames, cols], with at least one frame
  int64_t batches = 1;
  Tensor lengths;          // Optional.
  int64_t correction = 0;  // It is 0, or 1 for the unbiased estimate.
  float epsilon = 0;
  Tensor mean;       // f32 [batches, cols]
  Tensor deviation;  // Optional, f32 [batches, cols].
};

// out = activation(norm(x)), where the statistics are those of a sequence's real frames in each group of consecutive
// columns. Padding frames become zeros.
struct GroupNorm {
  Tensor x;  // [batches * frames, cols]
  int64_t groups = 1;
  int64_t batches = 1;
  Tensor lengths;  // Optional.
  Norm norm;
  Activation activation = Activation::none;
  Tensor out;  // `out` may be the same view as x.
};

// ---- Elementwise ops. `out` may be the same view as an input that is not a weight or a bias.
//
// In Add and Multiply, y's rows divide x's rows, and each row of y serves x.rows / y.rows consecutive rows of x. So y
// may be one row (a bias), a row for each sequence (squeeze-and-excitation), or as large as x (a residual).

// out = activation(x + y)
struct Add {
  Tensor x;
  Tensor y;
  Activation activation = Activation::none;
  Tensor out;
};

// out = x * y * scale
struct Multiply {
  Tensor x;
  Tensor y;  // Optional.
  float scale = 1;
  Tensor out;
};

// out = form(x * weight + bias). With both parameters this is a folded batch norm and its activation.
struct Activate {
  Tensor x;
  Tensor weight;  // Optional, [1, cols].
  Tensor bias;    // Optional, [1, cols].
  Activation form = Activation::none;
  Tensor out;
};

// A gated linear unit: out = form(gate) * up, where a row of x is a gate half and then an up half. The form cannot be
// `none`.
struct Glu {
  Tensor x;
  Activation form = Activation::gelu_erf;
  // `out` may start where x does, if it has x's type and both are dense. The result is then compacted in place.
  Tensor out;
};

// The gradient of Glu: d_x = [d_out * up * form'(gate), d_out * form(gate)]. The form cannot be gelu_ggml, and ReLU's
// slope at 0 is 0. The tensors are dense.
struct GluBackward {
  Tensor x;
  Tensor d_out;
  Activation form = Activation::gelu_erf;
  Tensor d_x;  // `d_x` may be the same view as x.
};

// ---- Norms and reductions along a row. Their tensors are dense, except in TopK. In LayerNorm and Softmax, `out` may
// be the same view as an input that is not a norm's parameter.

// out = norm(x + residual). The statistics are those of the f32 sum, before it is rounded to `sum`'s type.
struct LayerNorm {
  Tensor x;
  Tensor residual;  // Optional.
  Norm norm;
  Tensor sum;  // Optional. It receives x + residual, and may be the same view as either.
  Tensor out;
  Tensor mean;               // Optional, f32 [rows, 1].
  Tensor inverse_deviation;  // Optional, f32 [rows, 1].
  // Whether `out` need only be as precise as f16, which allows a faster kernel. Lowering sets this for a GEMM's input.
  bool approximate = false;
};

// The step from one residual block to the next, which only lowering records (fusion.h):
//   x = x_norm(x + bias + the sum of the partials), and then out = out_norm(x)
// Every tensor's rows are aligned to four elements, and all but `out` are f32.
struct ResidualNorm {
  static constexpr int64_t max_splits = 8;

  Tensor x;
  Tensor partials;  // Optional, the result of a Linear with 2, 4 or 8 k_splits.
  Tensor bias;      // Optional, and only with `partials`.
  Norm x_norm;      // Optional.
  Norm out_norm;    // Optional, together with `out`.
  Tensor out;       // f16
};

// out = softmax(scale x) along each row. A row of minus infinity gives zeros; a NaN makes its whole row NaN.
struct Softmax {
  Tensor x;
  float scale = 1;   // The scale must be above 0.
  bool log = false;  // If set, the result is the log-softmax, and a row of minus infinity gives minus infinity.
  Tensor out;
};

// out = the maximum of each row, which is NaN if the row holds a NaN.
struct RowMax {
  Tensor x;
  Tensor out;  // f32 [rows, 1]
};

// out = log(sum(exp(x))) of each row. A row of minus infinity gives minus infinity, and a row with a NaN gives NaN.
struct LogSumExp {
  Tensor x;
  Tensor max;  // Optional, f32 [rows, 1]. A caller that knows each row's maximum may pass it to save a pass.
  Tensor out;  // f32 [rows, 1]
};

// The k largest values of each row and their columns, best first. Ties go to the lower column, 0 ties with -0, and NaN
// ranks above everything, as in PyTorch.
struct TopK {
  static constexpr int64_t max_k = 64;

  Tensor x;
  Tensor values;   // Optional, f32 [rows, k].
  Tensor indices;  // i32 [rows, k], where k is at most x's columns and at most `max_k`
};

using Op = std::variant<Linear, Conv, Im2col, DepthwiseConv, Attention, CachedAttention, AttentionScores, Embed,
                        ProcessLogits, AppendToken, BeamSelect, GatherLogprobs, LstmCell, TransducerStep, Copy,
                        Transpose, Gather, Moments, GroupNorm, Add, Multiply, Activate, Glu, GluBackward, LayerNorm,
                        ResidualNorm, Softmax, RowMax, LogSumExp, TopK>;

}  // namespace pinna

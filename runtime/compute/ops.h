// The ops that every back end implements. An op's optional fields say what is fused into it, such as a norm, a bias or
// a residual. op_traits.cpp declares each op's operands, aliasing and cost.
//
// Unless a comment says otherwise, each tensor may be f32, f16 or bf16 whatever the others are, arithmetic is f32, and
// rows may be strided. An output may share memory with an input only where its comment says so.
#pragma once

#include <optional>
#include <variant>

#include "compute/decode_state.h"
#include "compute/tensor.h"

namespace pinna {

enum class Activation {
  none,
  gelu_erf,    // 0.5 x (1 + erf(x / sqrt 2))
  gelu_tanh,   // 0.5 x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3)))
  gelu_quick,  // x sigmoid(1.702 x)
  gelu_ggml,   // gelu_tanh with input and output rounded to f16, as in ggml; 0 for x <= -10 and x for x >= 10
};

// The parameters of layer normalisation: norm(x) = (x - mean) / sqrt(variance + epsilon) * weight + bias, for each row.
struct Norm {
  Tensor weight;  // [1, cols]
  Tensor bias;    // [1, cols]
  float epsilon = 1e-5F;

  explicit operator bool() const { return static_cast<bool>(weight); }
};

// ---- Matrix multiplications and attention. Linear and Conv1d compute in the precision that their weights were packed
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
};

// out = activation(convolution(x) + bias) + residual, over `batches` sequences of equal length that lie end to end.
struct Conv1d {
  Tensor x;                          // [batches * frames, in], dense
  std::shared_ptr<Weights> weights;  // [out, kernel * in]
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t padding = 0;  // This many frames of zeros are added at both ends of each sequence.
  int64_t batches = 1;
  Tensor bias;  // Optional.
  Activation activation = Activation::none;
  Tensor residual;  // Optional, [frames of one output sequence, out]. The same residual is added to every sequence.
  Tensor out;
  Matmul matmul = Matmul::gemm;  // Lowering chooses the kernel, whatever was recorded here.
};

// Copies each input window of a convolution into one row, so that a Linear can compute the convolution. Row i of a
// sequence gets the `kernel` frames from i * stride - padding on, and then zeros in any further columns. Frames that
// lie outside the sequence are zeros too.
struct Im2col {
  Tensor x;  // [batches * frames, in]
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t batches = 1;
  Tensor out;  // [batches * output frames, at least kernel * in]
};

// out = x, converted to out's type. `out` may have more columns than x, and those are filled with zeros.
struct Copy {
  Tensor x;
  Tensor out;
};

// out = softmax(scale q k^T) v for each head, over `batches` sequences of equal length. Heads are 32, 64 or 128 wide.
struct Attention {
  Tensor q;  // [batches * queries, heads * size]
  Tensor k;  // [batches * keys, heads * size], of q's type
  Tensor v;  // The values have the shape and type of `k`.
  int64_t heads = 1;
  int64_t batches = 1;
  float scale = 1;
  // If set, query i sees only the keys up to i + keys - queries, and there must be at least as many keys as queries.
  bool causal = false;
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

// ---- Row ops: elementwise ops, norms and reductions along a row. Their tensors are dense. Except in RowMax and
// LogSumExp, `out` may be the same view as an input that is not a bias or a norm's parameter.

// out = x + y, where y has x's shape (a residual) or is one row (a bias).
struct Add {
  Tensor x;
  Tensor y;
  Tensor out;
};

// out = form(x + bias). GELU of minus infinity is 0.
struct Gelu {
  Tensor x;
  Tensor bias;  // Optional.
  Activation form = Activation::gelu_erf;
  Tensor out;
};

// out = form(gate) * up, where a row of x is a gate half and then an up half.
struct Geglu {
  Tensor x;
  Activation form = Activation::gelu_erf;
  Tensor out;  // `out` may start where x does, if it has x's type. The result is then compacted in place.
};

// The gradient of Geglu: d_x = [d_out * up * form'(gate), d_out * form(gate)]. The form cannot be gelu_ggml.
struct GegluBackward {
  Tensor x;
  Tensor d_out;
  Activation form = Activation::gelu_erf;
  Tensor d_x;  // `d_x` may be the same view as x.
};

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

// out = softmax(scale x) along each row. A row of minus infinity gives zeros; a NaN makes its whole row NaN.
struct Softmax {
  Tensor x;
  float scale = 1;  // The scale must be above 0.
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

using Op = std::variant<Linear, Conv1d, Im2col, Copy, Attention, CachedAttention, AttentionScores, Embed, ProcessLogits,
                        AppendToken, BeamSelect, GatherLogprobs, Add, Gelu, Geglu, GegluBackward, LayerNorm, Softmax,
                        RowMax, LogSumExp>;

}  // namespace pinna

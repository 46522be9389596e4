// The ops that every back end implements. Fusion is written in an op's fields.
//
// Unless a field says otherwise, a tensor may be f32, f16 or bf16 whatever the others are, arithmetic is f32, and
// rows may be strided. An output may be the very same view as an input only where its comment says so.
#pragma once

#include <variant>

#include "compute/decode_state.h"
#include "compute/tensor.h"

namespace pinna {

enum class Activation {
  none,
  gelu_erf,    // 0.5 x (1 + erf(x / sqrt 2))
  gelu_tanh,   // 0.5 x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3)))
  gelu_quick,  // x sigmoid(1.702 x)
  gelu_ggml,   // the tanh form with input and output rounded to f16, 0 at x <= -10 and x at x >= 10
};

// Layer normalisation's parameters: the mean, then the variance about it.
struct Norm {
  Tensor weight;  // [1, cols]
  Tensor bias;    // [1, cols]
  float epsilon = 1e-5F;

  explicit operator bool() const { return static_cast<bool>(weight); }
};

// ---- Products. Linear and Conv1d compute in the precision of their weights, attention in that of the program.

// Sends a Linear's columns past those of `out` to a cache: keys then values, for one layer after another.
struct KvCacheWrite {
  std::shared_ptr<KvCache> cache;
  int64_t first_layer = 0;
  Tensor slot_mapping;  // a KvSlot for each row; an idle row writes nothing
};

// out = activation(norm(x) weights^T + bias) + residual
struct Linear {
  Tensor x;   // [rows, in]
  Norm norm;  // optional; f32
  std::shared_ptr<Weights> weights;
  Tensor bias;  // optional, [1, weights' rows]
  Activation activation = Activation::none;
  Tensor residual;        // optional; may be `out`
  Tensor out;             // left out if every column goes to the cache; else, with a cache, whole heads wide
  KvCacheWrite to_cache;  // optional; not with an activation or a residual
};

// out = activation(convolution + bias) + residual, over `batches` sequences of equal length that lie end to end.
struct Conv1d {
  Tensor x;                          // [batches * frames, in], dense
  std::shared_ptr<Weights> weights;  // [out, kernel * in]
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t padding = 0;  // zero frames at both ends of each sequence
  int64_t batches = 1;
  Tensor bias;  // optional
  Activation activation = Activation::none;
  Tensor residual;  // optional, [frames of one output sequence, out]: the same for each
  Tensor out;
};

// softmax(scale q k^T) v for each head, over `batches` sequences of equal length. Heads are 32, 64 or 128 wide.
struct Attention {
  Tensor q;  // [batches * queries, heads * size]
  Tensor k;  // [batches * keys, heads * size], of q's type
  Tensor v;  // as k
  int64_t heads = 1;
  int64_t batches = 1;
  float scale = 1;
  bool causal = false;  // query i sees the keys up to i + keys - queries; there are no fewer keys than queries
  Tensor out;
};

// Attention of each row over positions 0 to place.position of its slot. An idle row gives zeros.
struct CachedAttention {
  Tensor q;  // [rows, cache's width]
  std::shared_ptr<KvCache> cache;
  int64_t layer = 0;
  Tensor slot_mapping;  // a KvSlot for each row
  // So many neighbouring rows share their slot, and so their reads: the beams of a window, the tokens of a prompt.
  // Their positions are in any order. Some may be idle, but the first only if all are.
  int64_t group = 1;
  Tensor beam_indirection;  // optional, i32 [rows, cache's positions]: the slot to read at each position. `group` is
                            // then 1
  float scale = 1;
  Tensor out;
};

// One head's scale q k^T, before the softmax. Columns past a row's position, and idle rows, are zeros.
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

// out = table[token] + positions[place.position]. An idle row gives zeros.
struct Embed {
  Tensor tokens;  // i32 [rows, 1]
  Tensor slot_mapping;
  std::shared_ptr<Weights> table;
  Tensor positions;  // f32 [positions, width]
  Tensor out;        // f32
};

struct Rules {
  Tensor phases;  // a Phase and its ban mask in each row
  Tensor nodes;   // a Node in each row, dense
  Tensor edges;   // an Edge in each row, dense
  int32_t first_timestamp = 0;
  int32_t end_token = 0;
};

// The best tokens that the rules allow each row, best first:
//  1. Ban the ids of the phase's mask, and the rising ids below last_timestamp + min_advance or above max_timestamp.
//  2. If the rising ids that are left are together likelier than the best other id, ban every other id.
//  3. Log-probabilities are the log-softmax of what is left.
//  4. Rank by logit + bonus or, above temperature 0, by (logit + bonus) / temperature - log(-log(uniform_draw(seed,
//     text.position, id))), which makes the first candidate a sample. Ties go to the lower id. An id that ranks as
//     minus infinity or NaN is no candidate.
struct ProcessLogits {
  Tensor logits;  // [rows, vocabulary]; the op may overwrite them
  Tensor rows;    // a DecodeRow in each row
  Rules rules;
  Tensor candidates;  // 1 to max_beams + 1 Candidates in each row
};

// Each row takes its first candidate: it writes choices[step], counts the step and adds logprob + bonus to its score.
// At the end token, at `no_token` or at its last position it then goes idle. Otherwise it advances: the token becomes
// its input at the next position, and moves its phase, last_timestamp and node.
struct AppendToken {
  Tensor candidates;
  Tensor rows;
  Rules rules;
  Tensor choices;  // Choices in each row, more than any row's `step`
};

// One step of beam search in each group of `beams` rows, which are all idle or all at the same position and step.
// The group's candidates are scanned by score + logprob + bonus (in that order, in f32), highest first, ties to the
// lower row and then the earlier candidate, until `beams` are kept; totals of minus infinity are never met.
//  - An end token is noted in its own row's Choice, and counts endings_left down in every row of the group.
//  - The j-th other token makes row j a copy of its parent advanced as by AppendToken, with the total as its score. Row
//  j
//    keeps its own text.slot and seed, and takes the parent's ancestry up to the position that was just run.
//  - Rows that are left over continue row 0 with the end token, and a logprob and score of minus infinity; their
//    phase, last_timestamp and node are row 0's from before the step.
// Every row writes choices[step] and counts the step. The group then goes idle if endings_left is 0 or less, if no
// token was kept, or if it ran its last position.
struct BeamSelect {
  Tensor candidates;  // beams + 1 in each row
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

// ---- Row ops. Their tensors are dense. But for a reduction, `out` may be an input of its own shape and type.

// out = x + y, where y has x's shape (a residual) or is one row (a bias).
struct Add {
  Tensor x;
  Tensor y;
  Tensor out;
};

// out = form(x + bias). GELU of minus infinity is 0.
struct Gelu {
  Tensor x;
  Tensor bias;  // optional
  Activation form = Activation::gelu_erf;
  Tensor out;
};

// out = form(gate) * up, where a row of x is a gate half and then an up half.
struct Geglu {
  Tensor x;
  Activation form = Activation::gelu_erf;
  Tensor out;  // may start where x does, in x's type: the result is then compacted in place
};

// d_x = [d_out * up * form'(gate), d_out * form(gate)], for the three smooth forms.
struct GegluBackward {
  Tensor x;
  Tensor d_out;
  Activation form = Activation::gelu_erf;
  Tensor d_x;  // may be x
};

// out = norm(x + residual). The statistics are those of the f32 sum, before it is rounded to `sum`'s type.
struct LayerNorm {
  Tensor x;
  Tensor residual;  // optional
  Norm norm;
  Tensor sum;  // optional: x + residual; may be either of them
  Tensor out;
  Tensor mean;               // optional, f32 [rows, 1]
  Tensor inverse_deviation;  // optional, f32 [rows, 1]
};

// out = softmax(scale x) along each row. A row of minus infinity gives zeros; a NaN makes its whole row NaN.
struct Softmax {
  Tensor x;
  float scale = 1;  // above 0
  Tensor out;
};

// A NaN reaches the result.
struct RowMax {
  Tensor x;
  Tensor out;  // f32 [rows, 1]
};

// A row of minus infinity gives minus infinity; a NaN reaches the result.
struct LogSumExp {
  Tensor x;
  Tensor max;  // optional, f32 [rows, 1]: each row's maximum, where it is known already
  Tensor out;  // f32 [rows, 1]
};

using Op =
    std::variant<Linear, Conv1d, Attention, CachedAttention, AttentionScores, Embed, ProcessLogits, AppendToken,
                 BeamSelect, GatherLogprobs, Add, Gelu, Geglu, GegluBackward, LayerNorm, Softmax, RowMax, LogSumExp>;

}  // namespace pinna

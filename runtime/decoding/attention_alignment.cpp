// Every inner loop runs along the keys, so that it vectorises.
#include "decoding/attention_alignment.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <span>

#include "audio/lanes.h"
#include "platform/parallel_for.h"

namespace pinna {
namespace {

constexpr int median_width = 7;
constexpr int median_reach = median_width / 2;

// Combines a row's values in several independent chains, since the compiler may not reorder a single one to vectorise
// it.
template <class Combine>
float reduce(const float* values, int count, float neutral, Combine combine) {
  constexpr int chains = 32;
  std::array<float, chains> partial;
  partial.fill(neutral);
  int first = 0;
  for (; first + chains <= count; first += chains) {
    for (int i = 0; i < chains; ++i) partial[i] = combine(partial[i], values[first + i]);
  }
  const float whole_groups = std::accumulate(partial.begin(), partial.end(), neutral, combine);
  return std::accumulate(values + first, values + count, whole_groups, combine);
}

float* row_of(const AlignmentScores& scores, int64_t head, int64_t row) {
  return scores.values + head * scores.head_stride + row * scores.row_stride;
}

void softmax(float* row, int keys) {
  const float peak = reduce(row, keys, row[0], [](float one, float other) { return one > other ? one : other; });
  for (int key = 0; key < keys; ++key) row[key] = exp_of(row[key] - peak);
  const float scale = 1 / reduce(row, keys, 0, std::plus<float>());
  for (int key = 0; key < keys; ++key) row[key] *= scale;
}

// Turns each key's weights into z-scores over the rows. It uses doubles, as the squares of small weights underflow a
// float.
void standardise(const AlignmentScores& scores, int64_t head) {
  const int rows = scores.rows;
  const int keys = scores.keys;
  std::vector<double> means(keys);
  std::vector<double> scales(keys);
  const auto each_weight = [&](auto visit) {
    for (int row = 0; row < rows; ++row) {
      float* weights = row_of(scores, head, row);
      for (int key = 0; key < keys; ++key) visit(weights[key], key);
    }
  };
  each_weight([&](float weight, int key) { means[key] += weight; });
  for (double& mean : means) mean /= rows;
  each_weight([&](float weight, int key) { scales[key] += (weight - means[key]) * (weight - means[key]); });
  for (double& scale : scales) scale = scale > 0 ? std::sqrt(rows / scale) : 0;
  each_weight([&](float& weight, int key) { weight = static_cast<float>((weight - means[key]) * scales[key]); });
}

// Returns the median of seven values, by a selection network of thirteen compare-exchanges.
float median(const float* window) {
  float a = window[0], b = window[1], c = window[2], d = window[3], e = window[4], f = window[5], g = window[6];
  const auto order = [](float& low, float& high) {
    const float least = high < low ? high : low;
    high = low > high ? low : high;
    low = least;
  };
  order(a, f);
  order(a, d);
  order(b, g);
  order(c, e);
  order(a, b);
  order(d, f);
  order(c, g);
  order(c, d);
  order(d, g);
  order(e, f);
  order(b, e);
  order(b, d);
  order(d, e);
  return d;
}

// Applies a median filter with mirrored ends. A row too short to mirror stays as it is.
void smooth(float* row, int keys, std::vector<float>& padded) {
  if (keys <= median_reach) return;
  padded.resize(keys + 2 * median_reach);
  std::copy_n(row, keys, padded.begin() + median_reach);
  std::reverse_copy(row + 1, row + 1 + median_reach, padded.begin());
  std::reverse_copy(row + keys - 1 - median_reach, row + keys - 1, padded.end() - median_reach);
  for (int key = 0; key < keys; ++key) row[key] = median(&padded[key]);
}

void turn_scores_into_weights(const AlignmentScores& scores, int64_t head, int tokens) {
  for (int row = 0; row < scores.rows; ++row) softmax(row_of(scores, head, row), scores.keys);
  standardise(scores, head);
  std::vector<float> padded;
  for (int token = 0; token < tokens; ++token)
    smooth(row_of(scores, head, scores.leading_rows + token), scores.keys, padded);
}

// Returns [token][key] costs, which are low where the token is likely to be spoken at the key.
std::vector<float> alignment_costs(const AlignmentScores& weights, int tokens) {
  const int keys = weights.keys;
  std::vector<float> costs(tokens * keys);
  for (int token = 0; token < tokens; ++token) {
    float* sums = &costs[token * keys];
    for (int head = 0; head < weights.heads; ++head) {
      std::transform(sums, sums + keys, row_of(weights, head, weights.leading_rows + token), sums, std::plus());
    }
    for (int key = 0; key < keys; ++key) sums[key] /= -static_cast<float>(weights.heads);
  }
  return costs;
}

enum class Step : uint8_t { both, token, key };

// Runs the DTW, and returns for each cell the last step of the cheapest path to it. Ties go as in openai/whisper.
std::vector<Step> cheapest_steps(std::span<const float> costs, int tokens, int keys) {
  constexpr float unreachable = std::numeric_limits<float>::infinity();
  std::vector<Step> steps(costs.size());
  // This holds the path costs of the previous token, each until the current token's overwrites it.
  std::vector<float> totals(keys, unreachable);
  for (int token = 0; token < tokens; ++token) {
    float diagonal = token == 0 ? 0 : unreachable;
    float left = unreachable;
    for (int key = 0; key < keys; ++key) {
      const float above = totals[key];
      const bool by_both = diagonal < above && diagonal < left;
      const bool by_token = above < diagonal && above < left;
      steps[token * keys + key] = by_both ? Step::both : by_token ? Step::token : Step::key;
      totals[key] = left = costs[token * keys + key] + (by_both ? diagonal : by_token ? above : left);
      diagonal = above;
    }
  }
  return steps;
}

}  // namespace

std::vector<int64_t> align_tokens(const AlignmentScores& scores, int64_t key_ms, ThreadPool& helpers,
                                  size_t max_threads) {
  // A row attends to the token that it predicts: the row before the text to the first token, and the last text
  // token's row to the end.
  const int tokens = scores.rows - scores.leading_rows - 1;
  std::vector<int64_t> starts_ms(tokens);
  if (scores.keys == 0) return starts_ms;
  parallel_for(helpers, scores.heads, max_threads,
               [&](size_t head) { run_vectorised([&] { turn_scores_into_weights(scores, head, tokens); }); });
  std::vector<float> costs;
  run_vectorised([&] { costs = alignment_costs(scores, tokens); });
  const std::vector<Step> steps = cheapest_steps(costs, tokens, scores.keys);
  for (int token = tokens - 1, key = scores.keys - 1; token >= 0 && key >= 0;) {
    starts_ms[token] = key * key_ms;
    const Step step = steps[token * scores.keys + key];
    if (step != Step::key) --token;
    if (step != Step::token) --key;
  }
  return starts_ms;
}

}  // namespace pinna

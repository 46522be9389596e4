#include "pipelines/speakers/cluster.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace pinna {
namespace {

// The embedding of this much speech is half noise.
constexpr double half_noise_seconds = 1;
// Unrelated voices have about this cosine if both come over a telephone line, and about 0 otherwise.
constexpr float narrowband_cosine = 0.25F;

}  // namespace

// The loop keeps separate sums, because the compiler will not reorder a single one to vectorise it.
float dot(std::span<const float> first, std::span<const float> second) {
  constexpr size_t ways = 16;
  std::array<float, ways> sums{};
  size_t index = 0;
  for (; index + ways <= first.size(); index += ways) {
    for (size_t way = 0; way < ways; ++way) sums[way] += first[index + way] * second[index + way];
  }
  for (; index < first.size(); ++index) sums[0] += first[index] * second[index];
  return std::reduce(sums.begin(), sums.end());
}

void Cluster::add(const WindowEmbeddings& window, double seconds) {
  seconds_ += seconds;
  if (window.is_narrowband) narrowband_seconds_ += seconds;
  own_products_ += seconds * seconds;
  own_signal_ += seconds * seconds * seconds / (seconds + half_noise_seconds);
  add_to_sum(window.whole, seconds);
}

void Cluster::add(const Cluster& other) {
  seconds_ += other.seconds_;
  narrowband_seconds_ += other.narrowband_seconds_;
  own_products_ += other.own_products_;
  own_signal_ += other.own_signal_;
  add_to_sum(other.sum_, 1);
}

float Cluster::similarity(const Cluster& other) const {
  const float cosine = score(other.sum_) * other.scale_;
  return is_narrowband() && other.is_narrowband() ? (cosine - narrowband_cosine) / (1 - narrowband_cosine) : cosine;
}

void Cluster::add_to_sum(std::span<const float> values, double weight) {
  sum_.resize(values.size());
  const auto factor = static_cast<float>(weight);
  for (size_t index = 0; index < values.size(); ++index) sum_[index] += factor * values[index];
  scale_ = static_cast<float>(1 / std::sqrt(std::max(dot(sum_, sum_) - own_products_, 0.0) + own_signal_));
}

}  // namespace pinna

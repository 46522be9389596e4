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
// Windows of one voice are seldom more alike than this. If a cluster's are, they hold the same words, as in a recording
// that repeats itself, and their noise has not cancelled.
constexpr double highest_cohesion = 0.65;
constexpr double repetitive_cohesion = 0.8;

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

bool Cluster::is_repetitive() const {
  return dot(sum_, sum_) - own_products_ > repetitive_cohesion * (seconds_ * seconds_ - own_products_) &&
         seconds_ * seconds_ > 2 * own_products_;
}

float Cluster::similarity(const Cluster& other) const {
  const float cosine = score(other.sum_) * other.scale_;
  return is_narrowband() && other.is_narrowband() ? (cosine - narrowband_cosine) / (1 - narrowband_cosine) : cosine;
}

void Cluster::add_to_sum(std::span<const float> values, double weight) {
  sum_.resize(values.size());
  const auto factor = static_cast<float>(weight);
  for (size_t index = 0; index < values.size(); ++index) sum_[index] += factor * values[index];
  const double cohesion =
      is_narrowband() ? std::lerp(highest_cohesion, 1.0, double{narrowband_cosine}) : highest_cohesion;
  const double most_shared = cohesion * std::max(seconds_ * seconds_ - own_products_, 0.0);
  const double shared = std::min(std::max(dot(sum_, sum_) - own_products_, 0.0), most_shared);
  scale_ = static_cast<float>(1 / std::sqrt(shared + own_signal_));
}

}  // namespace pinna

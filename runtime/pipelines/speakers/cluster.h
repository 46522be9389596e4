// A cluster is the speech that is taken to be one speaker's, summed up in its centroid.
#pragma once

#include "models/speaker_encoder.h"

namespace pinna {

float dot(std::span<const float> first, std::span<const float> second);

// An embedding is its voice's direction plus noise, and the noise lowers its cosine with any other. That would make one
// threshold wrong for either short or long speech, and for either a studio or a telephone. A cluster's scale therefore
// leaves the noise out: it is estimated from the products of different embeddings, in which the noise cancels. Two
// clusters of one voice then have a similarity near 1, however much speech they hold.
class Cluster {
 public:
  Cluster() = default;
  Cluster(const WindowEmbeddings& window, double seconds) { add(window, seconds); }

  void add(const WindowEmbeddings& window, double seconds);
  void add(const Cluster& other);

  double seconds() const { return seconds_; }
  // Returns whether the windows are so alike that they may all be one sound, such as a jingle.
  bool is_repetitive() const;

  // Returns the cosine of an embedding with the cluster's voice.
  float score(std::span<const float> embedding) const { return dot(sum_, embedding) * scale_; }
  // Returns the cosine of two clusters' voices, less what a telephone line adds to it. It is an estimate, and may be a
  // little above 1.
  float similarity(const Cluster& other) const;

 private:
  bool is_narrowband() const { return 2 * narrowband_seconds_ > seconds_; }
  void add_to_sum(std::span<const float> values, double weight);

  std::vector<float> sum_;  // Each embedding is weighted by its seconds.
  double seconds_ = 0;
  double narrowband_seconds_ = 0;
  // These sum the embeddings' products with themselves: all of them, and the share that is not expected to be noise.
  double own_products_ = 0;
  double own_signal_ = 0;
  float scale_ = 0;
};

}  // namespace pinna

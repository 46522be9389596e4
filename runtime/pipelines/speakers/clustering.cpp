#include "pipelines/speakers/clustering.h"

#include <cmath>

#include "core/cancel.h"
#include "pipelines/speakers/viterbi.h"

namespace pinna {
namespace {

// The first clusters are merged only if they are at least this similar, and there are at most this many of them.
constexpr float first_similarity = 0.85F;
constexpr size_t max_found_speakers = 64;
constexpr int max_rounds = 40;
// Shorter windows are too noisy to help in finding the speakers.
constexpr size_t least_parts = 3;
// A window counts for a speaker only if this share of its parts do. The others may hold a change of speaker, and would
// make two voices look alike.
constexpr double least_agreement = 0.7;
// A cluster that is this similar to a blend of two much larger ones is those two speakers talking at once.
constexpr float blend_similarity = 0.7F;
// These are the costs of a change of speaker, in the unit of a part's score.
constexpr float change_within_speech = 0.15F;
constexpr float change_at_pause = 0.03F;

// Two voices in one room can reach 0.6. A voice that goes on for minutes varies more than in a few
// sentences, and the two clusters' similarity is then also known better.
float same_voice_similarity(double seconds) {
  return static_cast<float>(std::lerp(0.72, 0.66, std::clamp((seconds - 10) / 50, 0.0, 1.0)));
}

// A longer recording has more coughs and laughs to make a cluster of. This gives 2.5 s of 20 s, and 9 s of an hour.
double least_speaker_seconds(double all_seconds) { return 2.5 * std::pow(all_seconds / 20, 0.25); }

struct CountRange {
  size_t least = 1;
  size_t most = max_found_speakers;
};

// Returns the two clusters that have the highest `rating`, with the lower index first.
template <class Rating>
std::pair<size_t, size_t> best_pair(size_t count, Rating rating) {
  std::pair<size_t, size_t> best{0, 1};
  double highest = rating(0, 1);
  for (size_t second = 2; second < count; ++second) {
    for (size_t first = 0; first < second; ++first) {
      if (const double own = rating(first, second); own > highest) {
        highest = own;
        best = {first, second};
      }
    }
  }
  return best;
}

// Merges clusters while two are more similar than `threshold` asks for the seconds of the shorter. If too many are left
// then, it goes on by Ward's criterion, which merges outliers before it merges two speakers who say much.
void merge_clusters(std::vector<Cluster>& clusters, float (*threshold)(double), CountRange count) {
  const size_t stride = clusters.size();
  std::vector<float> margins(stride * stride);
  std::vector<float> losses(stride * stride);
  const auto compare = [&](size_t first, size_t second) {
    const float similarity = clusters[first].similarity(clusters[second]);
    const double one = clusters[first].seconds();
    const double other = clusters[second].seconds();
    const size_t index = std::max(first, second) * stride + std::min(first, second);
    margins[index] = similarity - threshold(std::min(one, other));
    losses[index] = static_cast<float>((1 - similarity) * one * other / (one + other));
  };
  for (size_t second = 1; second < stride; ++second) {
    for (size_t first = 0; first < second; ++first) compare(first, second);
  }

  while (clusters.size() > count.least) {
    auto [kept, merged] = best_pair(clusters.size(), [&](size_t a, size_t b) { return margins[b * stride + a]; });
    if (!(margins[merged * stride + kept] >= 0)) {
      if (clusters.size() <= count.most) return;
      std::tie(kept, merged) = best_pair(clusters.size(), [&](size_t a, size_t b) { return -losses[b * stride + a]; });
    }
    clusters[kept].add(clusters[merged]);
    std::swap(clusters[merged], clusters.back());
    clusters.pop_back();
    for (size_t other = 0; other < clusters.size(); ++other) {
      if (other != kept) compare(other, kept);
      if (other != merged && merged < clusters.size()) compare(other, merged);
    }
  }
}

// Merging is quadratic, so it is done in groups of a fixed size, whose results are grouped again.
std::vector<Cluster> first_clusters(std::span<const SpeechWindow* const> windows, CountRange count,
                                    const std::stop_token& stop) {
  count.most = std::max(count.most, max_found_speakers);
  const auto group_size = static_cast<int64_t>(2 * count.most);
  std::vector<Cluster> clusters;
  clusters.reserve(windows.size());
  for (const SpeechWindow* window : windows) clusters.emplace_back(window->embeddings, window->seconds());
  for (bool is_one_group = false; !is_one_group;) {
    is_one_group = std::ssize(clusters) <= group_size;
    std::vector<Cluster> fewer;
    for (int64_t from = 0; from < std::ssize(clusters); from += group_size) {
      check_cancelled(stop);
      std::vector<Cluster> group(clusters.begin() + from,
                                 clusters.begin() + std::min<int64_t>(from + group_size, std::ssize(clusters)));
      merge_clusters(group, [](double) { return first_similarity; }, count);
      std::ranges::move(group, std::back_inserter(fewer));
    }
    clusters = std::move(fewer);
  }
  return clusters;
}

size_t nearest(std::span<const Cluster> clusters, std::span<const float> embedding) {
  size_t best = 0;
  float highest = -INFINITY;
  for (size_t index = 0; index < clusters.size(); ++index) {
    if (const float score = clusters[index].score(embedding); score > highest) {
      highest = score;
      best = index;
    }
  }
  return best;
}

// One round of k-means. A cluster that gets no window is dropped, unless it is needed to make up the count.
void reassign(std::vector<Cluster>& clusters, std::span<const SpeechWindow* const> windows, size_t least,
              const std::stop_token& stop) {
  std::vector<Cluster> next(clusters.size());
  for (const SpeechWindow* window : windows) {
    check_cancelled(stop);
    const std::vector<Embedding>& parts = window->embeddings.parts;
    const size_t best = nearest(clusters, window->embeddings.whole);
    const auto agreeing =
        std::ranges::count_if(parts, [&](const Embedding& part) { return nearest(clusters, part) == best; });
    if (agreeing >= least_agreement * parts.size()) next[best].add(window->embeddings, window->seconds());
  }
  for (size_t index = clusters.size(); index-- > 0;) {
    if (next[index].seconds() > 0) {
      clusters[index] = std::move(next[index]);
    } else if (clusters.size() > least) {
      clusters.erase(clusters.begin() + index);
    }
  }
}

// The clusters must be sorted, the longest first.
bool is_blend(const Cluster& cluster, std::span<const Cluster> clusters) {
  for (size_t second = 1; second < clusters.size() && clusters[second].seconds() > 2 * cluster.seconds(); ++second) {
    for (const Cluster& first : clusters.first(second)) {
      const float p = cluster.similarity(first);
      const float q = cluster.similarity(clusters[second]);
      const float r = first.similarity(clusters[second]);
      // The cluster is projected on the plane of the two, and must lie between them there.
      const bool is_between = p > r * q && q > r * p;
      if (is_between && p * p + q * q - 2 * p * q * r > blend_similarity * blend_similarity * (1 - r * r)) return true;
    }
  }
  return false;
}

// Returns whether a cluster was dropped. Only the shortest go, since the rest may be fragments of a real speaker, and
// grow when the windows are reassigned.
bool drop_brief_clusters(std::vector<Cluster>& clusters, double least_seconds, size_t least) {
  if (clusters.size() <= least) return false;
  std::ranges::stable_sort(clusters, std::greater(), &Cluster::seconds);
  const size_t brief =
      std::ranges::count_if(clusters, [&](const Cluster& own) { return own.seconds() < least_seconds; });
  if (brief == 0) return false;
  constexpr size_t dropped_one_in = 4;
  clusters.resize(std::max(clusters.size() - std::max<size_t>(brief / dropped_one_in, 1), least));
  return true;
}

// A short sound that recurs through a long recording adds up to more than a brief speaker says.
bool is_recurring_sound(const Cluster& cluster, double all_seconds) {
  constexpr double largest_share = 0.02;
  return cluster.seconds() < largest_share * all_seconds && cluster.is_repetitive();
}

void drop_false_speakers(std::vector<Cluster>& clusters, double all_seconds, size_t least) {
  std::ranges::stable_sort(clusters, std::greater(), &Cluster::seconds);
  for (size_t index = clusters.size(); index-- > 0 && clusters.size() > least;) {
    if (is_blend(clusters[index], clusters) || is_recurring_sound(clusters[index], all_seconds)) {
      clusters.erase(clusters.begin() + index);
    }
  }
}

std::vector<const SpeechWindow*> telling_windows(std::span<const SpeechWindow> windows, size_t least) {
  std::vector<const SpeechWindow*> chosen;
  for (size_t parts = least_parts; parts > 0 && chosen.size() < least; --parts) {
    chosen.clear();
    for (const SpeechWindow& window : windows) {
      if (window.embeddings.parts.size() >= parts) chosen.push_back(&window);
    }
  }
  return chosen;
}

}  // namespace

std::vector<Cluster> find_speakers(std::span<const SpeechWindow> windows, int count, const std::stop_token& stop) {
  CountRange range;
  if (count > 0) range.least = range.most = count;
  const std::vector<const SpeechWindow*> telling = telling_windows(windows, range.least);
  double seconds = 0;
  for (const SpeechWindow* window : telling) seconds += window->seconds();

  std::vector<Cluster> clusters = first_clusters(telling, range, stop);
  for (int round = 1; round <= max_rounds; ++round) {
    const size_t before = clusters.size();
    const bool dropped = drop_brief_clusters(clusters, least_speaker_seconds(seconds), range.least);
    reassign(clusters, telling, range.least, stop);
    if (dropped && round < max_rounds) continue;
    merge_clusters(clusters, same_voice_similarity, {.least = range.least, .most = SIZE_MAX});
    drop_false_speakers(clusters, seconds, range.least);
    merge_clusters(clusters, same_voice_similarity, range);
    if (clusters.size() == before) break;
  }
  return clusters;
}

std::vector<SpeakerRange> assign_speech(std::span<const SpeechWindow> windows, std::span<const Cluster> speakers) {
  if (windows.empty()) return {};
  Viterbi viterbi(speakers.size());
  std::vector<float> scores(speakers.size());
  std::vector<SpeakerRange> ranges;
  for (const SpeechWindow& window : windows) {
    for (int64_t index = 0; index < std::ssize(window.embeddings.parts); ++index) {
      const Embedding& part = window.embeddings.parts[index];
      std::ranges::transform(speakers, scores.begin(), [&](const Cluster& speaker) { return speaker.score(part); });
      const FrameRange frames = window.part(index);
      viterbi.step(scores, !ranges.empty() && ranges.back().to == frames.from ? change_within_speech : change_at_pause);
      ranges.push_back({frames});
    }
  }
  const std::vector<int> path = viterbi.best_path();
  for (size_t index = 0; index < path.size(); ++index) ranges[index].speaker = path[index];
  return ranges;
}

}  // namespace pinna

// Finds the speakers among embedded windows of speech, in time that is linear in the number of windows.
//
// Agglomerative clustering first gives too many clusters. Rounds of k-means then move the windows among them, and
// between the rounds, clusters that are too small are dropped and those of one voice are merged.
#pragma once

#include <stop_token>

#include "pipelines/speakers/cluster.h"
#include "pipelines/speakers/speech_windows.h"

namespace pinna {

// With a `count` of 0, the number of speakers is found. There are fewer than `count` only if the speech is too short.
std::vector<Cluster> find_speakers(std::span<const SpeechWindow> windows, int count, const std::stop_token& stop);

// Some speech, and the index of its speaker.
struct SpeakerRange : FrameRange {
  int speaker = 0;
};

// Gives each part of each window to one of the speakers, of which there must be one if there are windows.
std::vector<SpeakerRange> assign_speech(std::span<const SpeechWindow> windows, std::span<const Cluster> speakers);

}  // namespace pinna

#include "pipelines/speakers/enrolled_voices.h"

#include <algorithm>

#include "core/error.h"

namespace pinna {

std::vector<Cluster> enrolled_clusters(std::span<const Voice> voices, int width) {
  constexpr double usual_clip_seconds = 6;
  std::vector<Cluster> clusters;
  for (const Voice& voice : voices) {
    if (std::ssize(voice.embedding) != width) {
      fail(ErrorCode::invalid_argument, "the embedding of ", voice.name, " has ", voice.embedding.size(),
           " values, but those of this speaker model have ", width);
    }
    clusters.emplace_back(WindowEmbeddings{voice.embedding}, usual_clip_seconds);
  }
  return clusters;
}

std::vector<std::string> name_speakers(std::span<const Cluster> speakers, std::span<const Voice> voices,
                                       std::span<const Cluster> enrolled) {
  struct Match {
    float similarity;
    size_t speaker;
    size_t voice;
  };
  std::vector<Match> matches;
  for (size_t speaker = 0; speaker < speakers.size(); ++speaker) {
    for (size_t voice = 0; voice < voices.size(); ++voice) {
      const float similarity = speakers[speaker].similarity(enrolled[voice]);
      if (similarity >= enrolled_similarity) matches.push_back({similarity, speaker, voice});
    }
  }
  std::ranges::stable_sort(matches, std::greater(), &Match::similarity);
  std::vector<std::string> names(speakers.size());
  for (const Match& match : matches) {
    const std::string& name = voices[match.voice].name;
    if (names[match.speaker].empty() && std::ranges::count(names, name) == 0) names[match.speaker] = name;
  }
  return names;
}

}  // namespace pinna

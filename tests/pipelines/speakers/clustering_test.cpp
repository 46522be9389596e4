#include "pipelines/speakers/clustering.h"

#include <doctest/doctest.h>

#include <random>

#include "pipelines/speakers/enrolled_voices.h"
#include "pipelines/speakers/live_speakers.h"

namespace pinna {
namespace {

constexpr int width = 64;
constexpr int64_t part_frames = WindowEmbeddings::part_frames;
constexpr int64_t max_parts = WindowEmbeddings::max_parts;

// Makes windows whose embeddings are their voices plus about as much noise as a real encoder's have.
class Conversation {
 public:
  // Each voice is an axis. The last axis is what a telephone line adds to all of them.
  Embedding voice(int speaker, float noise, float line = 0) {
    Embedding values(width);
    for (float& value : values) value = noise * normal_(random_) / std::sqrt(static_cast<float>(width));
    values[speaker] += 1;
    values.back() += line;
    normalise(values);
    return values;
  }

  // Adds a window, with a speaker for each part.
  void add(const std::vector<int>& speakers, float line = 0) {
    const int64_t from = windows.empty() ? 0 : windows.back().frames.to;
    const FrameRange frames{from, from + std::ssize(speakers) * part_frames};
    WindowEmbeddings embeddings{.whole = Embedding(width), .is_narrowband = line > 0};
    for (const int speaker : speakers) {
      const Embedding& part = embeddings.parts.emplace_back(voice(speaker, 1.8F * std::hypot(1.0F, line), line));
      std::ranges::transform(part, embeddings.whole, embeddings.whole.begin(), std::plus());
      truth.push_back(speaker);
    }
    normalise(embeddings.whole);
    windows.push_back({frames, frames, std::move(embeddings)});
  }

  void take_turns(int speakers, int turns, float line = 0) {
    for (int window = 0; window < 2 * turns; ++window) add(std::vector(max_parts, window / 2 % speakers), line);
  }

  // Returns the share of the parts that are given to the speaker who has most of their voice's parts.
  double accuracy(std::span<const Cluster> speakers) const {
    std::map<int, std::vector<int>> counts;
    const std::vector<SpeakerRange> ranges = assign_speech(windows, speakers);
    for (size_t part = 0; part < truth.size(); ++part) {
      ++counts.try_emplace(truth[part], speakers.size()).first->second[ranges.at(part).speaker];
    }
    double right = 0;
    for (const auto& [speaker, given] : counts) right += std::ranges::max(given);
    return right / static_cast<double>(truth.size());
  }

  std::vector<SpeechWindow> windows;
  std::vector<int> truth;

 private:
  std::mt19937 random_{1};
  std::normal_distribution<float> normal_;
};

// Notes the windows that it is given by their first feature, which the test sets to the frame's number.
struct RecordingEncoder final : SpeakerEncoder {
  Embedding embed_clip(std::span<const float> /*clip*/, const JobContext& /*job_context*/) override { return {}; }

  std::vector<WindowEmbeddings> embed_windows(std::span<const std::vector<float>> windows,
                                              const JobContext& /*job_context*/) override {
    std::vector<WindowEmbeddings> results;
    for (const std::vector<float>& window : windows) results.push_back({{window.front(), window.back()}});
    return results;
  }
};

TEST_CASE("the number of speakers is found, also in more windows than one group holds") {
  for (const auto& [speakers, turns] : {std::pair(1, 30), {2, 8}, {8, 24}, {12, 200}}) {
    Conversation talk;
    talk.take_turns(speakers, turns);
    const std::vector<Cluster> found = find_speakers(talk.windows, 0, {});
    CHECK(found.size() == speakers);
    CHECK(talk.accuracy(found) > 0.97);
  }
}

TEST_CASE("speech that is repeated many times splits no speaker, and a recurring sound is none") {
  Conversation talk;
  talk.take_turns(4, 32);
  talk.add(std::vector(max_parts, 9));
  std::vector<SpeechWindow> repeated;
  for (int time = 0; time < 20; ++time) repeated.insert(repeated.end(), talk.windows.begin(), talk.windows.end());
  CHECK(find_speakers(repeated, 0, {}).size() == 4);
}

TEST_CASE("a change inside a window is placed, and makes no third speaker") {
  Conversation talk;
  for (int round = 0; round < 6; ++round) {
    talk.add({0, 0, 0, 0, 0, 0});
    talk.add({0, 0, 0, 1, 1, 1});
    talk.add({1, 1, 1, 1, 1, 1});
    talk.add({1, 1, 1, 0, 0, 0});
  }
  const std::vector<Cluster> found = find_speakers(talk.windows, 0, {});
  CHECK(found.size() == 2);
  CHECK(talk.accuracy(found) > 0.93);
}

TEST_CASE("what a telephone line adds does not join two voices") {
  Conversation talk;
  talk.take_turns(2, 12, 1.7F);
  CHECK(find_speakers(talk.windows, 0, {}).size() == 2);
}

TEST_CASE("a given count is kept, and an outlier is merged before a speaker is") {
  Conversation talk;
  talk.take_turns(2, 12);
  for (int window = 0; window < 3; ++window) talk.add(std::vector(max_parts, 5));
  for (const int count : {1, 2, 5}) CHECK(find_speakers(talk.windows, count, {}).size() == count);
  CHECK(std::ranges::min(find_speakers(talk.windows, 2, {}), {}, &Cluster::seconds).seconds() > 12);
  CHECK(find_speakers(std::span(talk.windows).first(1), 3, {}).size() == 1);
  CHECK(find_speakers({}, 2, {}).empty());
}

TEST_CASE("a name goes to the speaker who is most like its voice, and to no stranger") {
  Conversation talk;
  const auto speaker = [&](int index, float noise) { return Cluster({talk.voice(index, noise)}, 5); };
  const std::vector<Voice> voices{{"Ada", talk.voice(0, 0.4F)}, {"Absent", talk.voice(7, 0.4F)}};
  const std::vector<Cluster> speakers{speaker(0, 1), speaker(1, 0.4F), speaker(0, 0.3F)};
  CHECK(name_speakers(speakers, voices, enrolled_clusters(voices, width)) == std::vector<std::string>{"", "", "Ada"});
  CHECK_THROWS_AS(enrolled_clusters(voices, width + 1), Error);
}

TEST_CASE("a stream's speakers keep their labels, up to the most that there may be") {
  Conversation talk;
  KnownSpeakers known({.voices = {{"Ada", talk.voice(1, 0.4F)}}, .count = 3}, width);
  std::string labels;
  for (const int speaker : {0, 1, 0, 2, 1, 2, 0}) labels += known.identify({{talk.voice(speaker, 0.6F)}, 3}) + " ";
  CHECK(labels == "0 Ada 0 1 Ada 1 0 ");
  CHECK(known.identify({{talk.voice(9, 0.6F)}, 3}) != "2");

  KnownSpeakers open({}, width);
  CHECK(open.identify({{talk.voice(0, 0.6F)}, 3}) == "0");
  CHECK(open.identify({{talk.voice(1, 2)}, 0.3}) == "0");
}

TEST_CASE("windows cover all speech once, wherever the chunks end") {
  constexpr int64_t chunk_frames = 500;
  AudioChunk all{{0, 3000}, 1};
  for (int64_t frame = 0; frame < all.to; ++frame) all.features.push_back(static_cast<float>(frame));
  for (const FrameRange region : {FrameRange{0, 7}, {100, 345}, {480, 2011}, {2990, 3000}}) all.add_speech({region});
  all.ends_in_pause = true;
  RecordingEncoder encoder;
  WindowEmbedder embedder(encoder, {});
  for (int64_t from = 0; from < all.to;) from = embedder.add(all.part({from, std::min(from + chunk_frames, all.to)}));

  int64_t covered = 0;
  int64_t last_end = 0;
  for (const SpeechWindow& window : embedder.finish()) {
    CHECK(window.speech.from >= std::exchange(last_end, window.speech.to));
    CHECK(window.frames.length() % part_frames == 0);
    CHECK(window.frames.length() <= max_parts * part_frames);
    CHECK(window.embeddings.whole == Embedding{all.features[window.frames.from], all.features[window.frames.to - 1]});
    covered += all.speech_frames(window.speech);
  }
  CHECK(covered == all.speech_frames());
}

}  // namespace
}  // namespace pinna

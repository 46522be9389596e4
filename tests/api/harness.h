// An engine with whisper-tiny on the CPU, and a record of what each of its jobs has reported.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "pinna/pinna.hpp"

namespace pinna::test {

using Samples = std::vector<float>;

struct HeardWord {
  std::string text;
  int64_t from_ms = 0;
  int64_t to_ms = 0;
  float probability = 0;

  bool operator==(const HeardWord&) const = default;
};

struct HeardSegment {
  std::string text;
  int64_t from_ms = 0;
  int64_t to_ms = 0;
  float mean_logprob = 0;
  float no_speech_probability = 0;
  std::vector<int32_t> tokens;
  std::vector<HeardWord> words;

  bool operator==(const HeardSegment&) const = default;
};

struct Outcome {
  pinna_event_type ending = 0;  // 0 until the final event
  pinna_status status = PINNA_OK;
  std::string message;
  int64_t end_ms = 0;
  bool no_speech = false;
  std::string language;
  float language_probability = 0;
  std::vector<HeardSegment> segments;
  std::vector<std::pair<int64_t, int64_t>> speech;  // a stream's utterances too
  std::vector<int> commands;
  std::string warnings;
  size_t frames = 0;

  // In lower case, with single spaces and no punctuation.
  std::string plain_text() const;
};

class Harness {
 public:
  explicit Harness(pinna_precision precision = PINNA_PRECISION_BALANCED, const EngineOptions& options = {});

  pinna_job start(const Samples& samples, const TranscribeOptions& options);
  Outcome transcribe(const Samples& samples, const TranscribeOptions& options) {
    return finish(start(samples, options));
  }

  // Takes the next event. Fails the test if it comes after its job's final one.
  const pinna_event& step();
  const Outcome& finish(pinna_job job);
  bool ended(pinna_job job) { return outcomes_[job].ending != 0; }

  Engine engine;
  LoadingModel tiny;

 private:
  std::map<pinna_job, Outcome> outcomes_;
};

// English, greedy: the quickest.
TranscribeOptions greedy();

Samples read_speech(const std::string& path);
Samples silence(double seconds);
Samples joined(const std::vector<Samples>& parts);
int occurrences(const std::string& text, const std::string& phrase);

// "He might even have been made amiable himself", and the words of it that tiny is sure of.
Samples sentence();
inline const std::string sentence_start = "he might even have been made";

}  // namespace pinna::test

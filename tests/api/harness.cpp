#include "api/harness.h"

#include <doctest/doctest.h>
#include <sndfile.hh>

#include <cctype>

#include "support/test_data.h"

namespace pinna::test {
namespace {

HeardSegment heard(const pinna_event& event) {
  HeardSegment segment{event.text, event.from_ms, event.to_ms, event.mean_logprob, event.no_speech_probability};
  for (const pinna_token& token : tokens(event)) segment.tokens.push_back(token.id);
  for (const pinna_word& word : words(event)) {
    segment.words.push_back({word.text, word.from_ms, word.to_ms, word.probability});
  }
  return segment;
}

}  // namespace

std::string Outcome::plain_text() const {
  std::string plain;
  for (const HeardSegment& segment : segments) {
    for (const unsigned char byte : segment.text) {
      if (std::isalnum(byte) != 0 || (byte == ' ' && !plain.empty())) plain += static_cast<char>(std::tolower(byte));
    }
  }
  return plain;
}

Harness::Harness(pinna_precision precision, const EngineOptions& options) : engine(options) {
  const std::string path = tiny_model();
  ModelOptions model;
  model.path = path.c_str();
  model.backend = PINNA_BACKEND_CPU;
  model.precision = precision;
  tiny = engine.load_model(model);
}

pinna_job Harness::start(const Samples& samples, const TranscribeOptions& options) {
  return engine.transcribe(tiny.model, audio_samples(samples.data(), std::ssize(samples), 16000), options);
}

const pinna_event& Harness::step() {
  constexpr int32_t patience_ms = 300000;
  const pinna_event* event = engine.wait(patience_ms);
  REQUIRE(event != nullptr);
  Outcome& outcome = outcomes_[event->job];
  CHECK(outcome.ending == 0);
  if (event->type == PINNA_EVENT_SEGMENT) outcome.segments.push_back(heard(*event));
  if (event->type == PINNA_EVENT_SPEECH || event->type == PINNA_EVENT_SPEECH_ENDED) {
    outcome.speech.emplace_back(event->from_ms, event->to_ms);
  }
  if (event->type == PINNA_EVENT_COMMAND) outcome.commands.push_back(event->command);
  if (event->type == PINNA_EVENT_WARNING) outcome.warnings += event->text;
  if (event->type == PINNA_EVENT_LANGUAGE) {
    outcome.language = event->text;
    outcome.language_probability = event->probability;
  }
  outcome.frames += event->frames.count;
  if (is_final(*event)) {
    outcome.ending = event->type;
    outcome.status = event->status;
    outcome.message = event->text;
    outcome.end_ms = event->to_ms;
    outcome.no_speech = event->no_speech != 0;
  }
  return *event;
}

const Outcome& Harness::finish(pinna_job job) {
  while (!ended(job)) step();
  return outcomes_[job];
}

TranscribeOptions greedy() {
  TranscribeOptions options;
  options.language = "en";
  options.beam_size = 1;
  return options;
}

Samples read_speech(const std::string& path) {
  SndfileHandle file(path);
  Samples samples(file.frames());
  REQUIRE_MESSAGE(file.read(samples.data(), file.frames()) > 0, path);
  return samples;
}

Samples silence(double seconds) { return Samples(static_cast<size_t>(seconds * 16000)); }

Samples joined(const std::vector<Samples>& parts) {
  Samples all;
  for (const Samples& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

int occurrences(const std::string& text, const std::string& phrase) {
  int count = 0;
  for (size_t at = text.find(phrase); at != std::string::npos; at = text.find(phrase, at + 1)) ++count;
  return count;
}

Samples sentence() { return read_speech(book_sentence("0930")); }

}  // namespace pinna::test

// A small app that embeds whisper-tiny on the CPU, for tests of what Pinna does to its host process.
#pragma once

#include <doctest/doctest.h>

#include <fstream>
#include <string>
#include <vector>

#include "pinna/pinna.hpp"
#include "support/test_data.h"

namespace pinna::test {

struct JobResult {
  pinna_status status = PINNA_ERROR_INTERNAL;
  std::string text;  // This is the text of the segments, or the cause of the failure.

  bool operator==(const JobResult&) const = default;
};

// Returns "go forward ten meters" at 16 kHz.
inline std::vector<float> spoken_command() {
  std::ifstream file(speech_file("goforward.raw"), std::ios::binary);
  std::vector<float> samples;
  for (int16_t sample = 0; file.read(reinterpret_cast<char*>(&sample), sizeof sample);) {
    samples.push_back(static_cast<float>(sample) / 32768);
  }
  return samples;
}

inline api::TranscribeOptions greedy_english() {
  api::TranscribeOptions options;
  options.language = "en";
  options.beam_size = 1;
  return options;
}

// Gives the CPU back end two threads, so that it has a worker besides the job's own thread.
inline api::EngineOptions with_worker(api::EngineOptions options) {
  options.threads = 2;
  return options;
}

class HostApp {
 public:
  explicit HostApp(const api::EngineOptions& options = {}) : engine(with_worker(options)) {
    const std::string path = tiny_model();
    api::ModelOptions model;
    model.path = path.c_str();
    model.backend = PINNA_BACKEND_CPU;
    tiny = engine.load_model(model);
  }

  // Takes events until the job's final one. The status is INTERNAL if that event does not come.
  JobResult finish(pinna_job job) {
    constexpr int32_t patience_ms = 120'000;
    JobResult result;
    while (const pinna_event* event = engine.wait(patience_ms)) {
      if (event->job != job) continue;
      if (event->type == PINNA_EVENT_SEGMENT || event->type == PINNA_EVENT_FAILED) result.text += event->text;
      if (is_final(*event)) return {event->status, result.text};
    }
    return result;
  }

  pinna_job start(const std::vector<float>& samples, const api::TranscribeOptions& options = greedy_english()) {
    return engine.transcribe(tiny.model, audio_samples(samples.data(), std::ssize(samples), 16000), options);
  }

  api::Engine engine;
  api::LoadingModel tiny;
};

}  // namespace pinna::test

// A model at the service of one live stream or list of commands: it hears a phrase at a time.
#pragma once

#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "audio/speech_rate.h"
#include "text/transcript.h"

namespace pinna {

struct Phrase {
  static constexpr int64_t max_samples = samples_from_ms(30000);

  std::span<const float> samples;  // at `speech_rate`
  std::string_view history;        // the text before it
};

// A quick pass is one try on a window fitted to the phrase. A thorough one takes the full window, and falls back.
enum class Effort { quick, thorough };

struct Heard {
  // With words, in ms from the phrase's start; without any if there was no speech. A command has its text alone.
  Segment text;
  int command = -1;        // an index into the list
  float score = 0;         // of the best command, even if it is too low for a match
  bool doubtful = false;   // a thorough pass might do better
  bool truncated = false;  // there was no room for all the words
};

class PhraseRecogniser {
 public:
  virtual ~PhraseRecogniser() = default;

  // With none, phrases give text.
  virtual void set_commands(std::span<const std::string> commands) = 0;

  // Blocks, or fails as `cancelled`.
  virtual Heard hear(const Phrase& phrase, Effort effort, const std::stop_token& stop) = 0;
};

}  // namespace pinna

// Decides which language each piece of a job's audio is decoded in.
#pragma once

#include "models/capabilities.h"

namespace pinna {

class LanguageTracker {
 public:
  // `languages` are those that the job may decode in.
  LanguageTracker(const std::vector<std::string>& languages, const TranscribeOptions& options);

  // Returns whether the language is known for good, so that nothing needs to be detected.
  bool is_fixed() const { return fixed_; }
  // Returns whether the user listed several languages, so that each utterance is decoded in the likeliest of them.
  // Otherwise the language changes only on strong evidence.
  bool follows_each_utterance() const { return listed_ && !fixed_; }

  // Returns the language of the latest text, if there has been any.
  const std::optional<LanguageGuess>& current() const { return current_; }
  void set_current(LanguageGuess language) { current_ = std::move(language); }
  // Sets the language for good.
  void fix(LanguageGuess language);

  // Returns the language for audio that has this much speech, given the model's guesses with the likeliest first.
  LanguageGuess choose(std::span<const LanguageGuess> guesses, int64_t speech_frames) const;

 private:
  bool listed_;
  bool fixed_ = false;
  std::optional<LanguageGuess> current_;
};

// Returns the first part of a chunk that is all in one language, or nothing if that is the whole chunk. It runs the
// encoder on one utterance after another until the language changes.
std::optional<AudioChunk> up_to_language_change(const AudioChunk& chunk, LanguageTracker languages,
                                                const ChunkRecogniser& recogniser, const JobContext& job_context);

}  // namespace pinna

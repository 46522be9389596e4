// One job's options applied to one encoded window: its language, its tokens after fallback, and its word times.
#pragma once

#include "models/whisper/session.h"

namespace pinna::whisper {

struct LanguageGuess {
  int language = 0;
  float probability = 1;
};

struct DecodeRequest {
  int language = 0;
  std::span<const int32_t> history;
  int64_t speech_ms = 0;  // how much of the window may be speech, which bounds how much text it can hold
  uint32_t seed = 0;      // differs from window to window
  bool timestamps = true;
};

struct Decoded {
  Hypothesis hypothesis;
  float temperature = 0;
  float no_speech_probability = 0;
  bool failed = false;  // every try looped or was unlikely, and this is the best of them
  bool silent = false;  // the model found no speech, and the hypothesis is to be ignored
};

// Immutable, so the chunks of a batch share one.
class WindowDecoder {
 public:
  // Fails if the options ask for what this model cannot do. All the arguments outlive it.
  WindowDecoder(Session& session, const Tokenizer& tokenizer, const TranscribeOptions& options,
                const JobContext& job_context);

  // Set if there is only one to choose from.
  std::optional<LanguageGuess> fixed_language() const;
  LanguageGuess detect_language(const Window& window) const;

  // The history that a job starts with: its prompt.
  const TokenIds& initial_history() const { return initial_history_; }
  // [start_of_previous, history] start_of_transcript [language, task]
  TokenIds prompt(int language, std::span<const int32_t> history) const;

  // Tries one temperature after another until the result is believable.
  Decoded decode(const std::shared_ptr<const Window>& window, const DecodeRequest& request) const;

  // `frames` is how many mel frames of the window hold audio. Of `alignment`, the caller fills the times and language.
  void add_words(const Window& window, int64_t frames, WindowAlignment alignment, std::span<Segment> segments) const;

 private:
  std::function<bool(const Hypothesis&)> echo_test(const DecodeRequest& request) const;
  Decoded attempt(const std::shared_ptr<const Window>& window, const DecodeRequest& request, size_t index) const;
  Decoded decode_as_reference(const std::shared_ptr<const Window>& window, const DecodeRequest& request) const;
  Decoded decode_guarded(const std::shared_ptr<const Window>& window, DecodeRequest request) const;
  bool repetitive(const Hypothesis& hypothesis) const;
  bool loops(const Hypothesis& hypothesis, int64_t speech_ms) const;
  bool misled_by_history(const Hypothesis& hypothesis, const DecodeRequest& request) const;
  bool unlikely(const Hypothesis& hypothesis) const { return hypothesis.mean_logprob() < options_.logprob_threshold; }

  Session& session_;
  const Tokenizer& tokenizer_;
  const TranscribeOptions& options_;
  const JobContext& job_context_;
  std::vector<int> languages_;
  std::vector<float> temperatures_;
  TokenIds initial_history_;
  std::shared_ptr<const TokenAutomaton> boost_for_beams_;
  std::shared_ptr<const TokenAutomaton> boost_for_samples_;
};

}  // namespace pinna::whisper

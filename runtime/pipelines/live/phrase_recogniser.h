// Lets a model that recognises whole chunks serve a live stream or a list of commands. A phrase is the audio of an
// utterance so far, or its latest part; the stream has it decoded again and again as it grows.
#pragma once

#include <stop_token>

#include "pipelines/event.h"

namespace pinna {

struct Phrase {
  std::span<const float> samples;   // These are at `speech_rate`.
  std::vector<SpeechRange> speech;  // The VAD's regions are in frames from the phrase's start.
  std::string_view history;         // This is the text before the phrase, as far back as it is in one language.
  std::string history_language;
};

// A quick pass is one attempt, on a window fitted to the phrase. A thorough pass takes the full window, falls back to
// higher temperatures, and decodes again any speech that the text has skipped.
enum class Effort { quick, thorough };

struct PhraseResult {
  Segment text;            // This has words, with times from the phrase's start, unless there was no speech.
  CommandMatch command;    // If there are commands, this takes the place of `text`.
  bool doubtful = false;   // A thorough pass might do better.
  bool truncated = false;  // There was no room for all the words.
  std::vector<FrameRange> untranscribed;  // This speech gave no text, in frames from the phrase's start.
  // If this is set, the words' times are only estimates, and calling it returns the result with aligned times.
  // Alignment takes a pass of the decoder, so it is left to text that becomes final. The function holds device memory,
  // and must be dropped before the next pass.
  std::function<PhraseResult()> align;
};

class PhraseRecogniser {
 public:
  virtual ~PhraseRecogniser() = default;

  // Returns the number of samples in the longest phrase that the model takes.
  virtual int64_t max_samples() const = 0;

  // With an empty list, phrases give text.
  virtual void set_commands(const Commands& commands) = 0;

  // Blocks until the pass is done, or fails as `cancelled`.
  virtual PhraseResult recognise(const Phrase& phrase, Effort effort, const std::stop_token& stop) = 0;
};

// Without `fitted_window`, quick passes take the full window too. The references must outlive the result.
std::unique_ptr<PhraseRecogniser> make_phrase_recogniser(SpeechModel& model, const TranscribeOptions& options,
                                                         bool fitted_window, EventSink& sink,
                                                         const JobContext& job_context);

}  // namespace pinna

#include "pipelines/language_tracker.h"

#include "pipelines/chunking.h"

namespace pinna {
namespace {

// Among listed languages, less speech than this changes the language only if the model is this sure.
constexpr int64_t brief_speech_frames = 100;
constexpr float sure_probability = 0.9F;

// Among all languages, a change needs this much speech and a likely new language, and the present one must be all but
// ruled out. An accent or a related language lowers its probability, but seldom that far.
constexpr int64_t min_evidence_frames = 200;
constexpr float min_new_probability = 0.5F;
constexpr float max_old_probability = 0.02F;

// A speaker changes language only at a pause of at least this many frames.
constexpr int64_t language_pause = 30;

}  // namespace

LanguageTracker::LanguageTracker(const std::vector<std::string>& languages, const TranscribeOptions& options)
    : listed_(options.languages && !options.languages->empty()) {
  if (languages.size() == 1) fix({languages.front()});
}

void LanguageTracker::fix(LanguageGuess language) {
  fixed_ = true;
  set_current(std::move(language));
}

LanguageGuess LanguageTracker::choose(std::span<const LanguageGuess> guesses, int64_t speech_frames) const {
  const LanguageGuess& best = guesses.front();
  if (!current_) return best;
  const LanguageGuess& old = *std::ranges::find(guesses, current_->code, &LanguageGuess::code);
  if (listed_) return speech_frames >= brief_speech_frames || best.probability >= sure_probability ? best : old;
  const bool strong_evidence = speech_frames >= min_evidence_frames && best.probability >= min_new_probability &&
                               old.probability <= max_old_probability;
  return strong_evidence ? best : old;
}

std::optional<AudioChunk> up_to_language_change(const AudioChunk& chunk, LanguageTracker languages,
                                                const ChunkRecogniser& recogniser, const JobContext& job_context) {
  const std::vector<FrameRange> utterances = utterances_of(chunk, language_pause);
  if (utterances.size() < 2) return std::nullopt;
  bool first = true;
  for (const FrameRange& utterance : utterances) {
    const AudioChunk part = isolate(chunk, utterance);
    if (!has_clear_speech(part)) continue;
    const LanguageGuess language = languages.choose(
        recogniser.encode(part, WindowSize::fitted, job_context)->detect_language(), part.speech_frames());
    if (!first && language.code != languages.current()->code) return chunk.up_to_pause(part.from);
    languages.set_current(language);
    first = false;
  }
  return std::nullopt;
}

}  // namespace pinna

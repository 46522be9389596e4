#include "pipelines/live/phrase_recogniser.h"

#include <utility>

#include "pipelines/chunk_transcriber.h"
#include "pipelines/segment_times.h"

namespace pinna {
namespace {

// A stream keeps its history short by default, since every pass has to prefill it.
constexpr int default_history_tokens = 28;

// A language counts as heard clearly once this many frames of it have this probability.
constexpr int64_t clear_language_frames = 200;
constexpr float clear_language_probability = 0.9F;

// Joins segments into one, which takes its other fields from the first.
Segment joined(std::vector<Segment> segments) {
  if (segments.empty()) return {};
  Segment whole = std::move(segments.front());
  for (const Segment& segment : std::span(segments).subspan(1)) {
    whole.text += segment.text;
    whole.to_ms = segment.to_ms;
    whole.tokens.insert(whole.tokens.end(), segment.tokens.begin(), segment.tokens.end());
    whole.words.insert(whole.words.end(), segment.words.begin(), segment.words.end());
  }
  return whole;
}

class ChunkAdapter final : public PhraseRecogniser {
 public:
  ChunkAdapter(SpeechModel& model, const TranscribeOptions& options, bool fitted_window, EventSink& sink,
               const JobContext& job_context)
      : model_(model),
        options_(options),
        quick_window_(fitted_window ? WindowSize::fitted : WindowSize::full),
        sink_(sink),
        job_context_(job_context),
        recogniser_(model.chunk_recogniser(options, sink, job_context)),
        transcriber_(*recogniser_, options, job_context_),
        prompt_(prompt_tokens(*recogniser_, options)),
        languages_(recogniser_->languages(), options) {
    if (languages_.is_fixed()) sink.report_language(*languages_.current());
  }

  int64_t max_samples() const override { return model_.info().max_chunk_frames() * frame_samples; }

  void set_commands(const Commands& commands) override {
    matcher_ = commands.empty() ? nullptr : model_.command_matcher(commands, options_, sink_);
  }

  PhraseResult recognise(const Phrase& phrase, Effort effort, const std::stop_token& stop) override {
    job_context_.stop = stop;
    AudioChunk chunk = chunk_of(phrase);
    if (chunk.length() == 0) return {};
    const WindowSize size = effort == Effort::quick ? quick_window_ : WindowSize::full;
    if (matcher_) return match(chunk, size);

    DecodeRequest request{.context = {prompt_, recogniser_->tokenise(phrase.history)},
                          .timestamp_tokens = false,
                          .fallback = effort == Effort::thorough};
    keep_last(request.context.history, options_.max_history < 0 ? default_history_tokens : options_.max_history);
    request.history_language = phrase.history_language;
    DecodedChunk decoded = transcriber_.decode(chunk, std::move(request), size, languages_);
    return effort == Effort::quick ? quick_result(std::move(chunk), std::move(decoded))
                                   : thorough_result(chunk, decoded);
  }

 private:
  AudioChunk chunk_of(const Phrase& phrase) const {
    const int64_t frames = std::ssize(phrase.samples) / frame_samples;
    const int64_t width = model_.features().width();
    AudioChunk chunk{{0, frames}, width, std::vector<float>(frames * width)};
    model_.features().compute(phrase.samples, 0, 0, chunk.features);
    for (const SpeechRange& region : phrase.speech) chunk.add_speech(region);
    chunk.ends_in_pause = true;
    return chunk;
  }

  PhraseResult match(const AudioChunk& chunk, WindowSize size) {
    const CommandMatch found = matcher_->match(chunk, size, job_context_);
    return {.command = found, .doubtful = found.doubtful};
  }

  PhraseResult quick_result(AudioChunk chunk, DecodedChunk decoded) {
    std::vector<Segment> estimated = decoded.result.segments;
    drop_unspoken(estimated, chunk);
    // A fitted window and a history both make a model take a lone word for silence.
    if (estimated.empty()) return {.doubtful = true};
    decoded.encoded->estimate_words(decoded.request, estimated);

    // A fitted window says less about the language than the full one, which therefore has to confirm a change.
    const bool changes_language = languages_.current() && languages_.current()->code != decoded.language.code;
    PhraseResult result{.text = joined(std::move(estimated)),
                        .doubtful = decoded.result.doubtful || changes_language,
                        .truncated = decoded.result.truncated};
    if (!result.doubtful && is_clear(chunk, decoded.language)) keep_language(chunk, decoded.language);
    const auto held = std::make_shared<DecodedChunk>(std::move(decoded));
    result.align = [this, held, whole = std::move(chunk), doubtful = result.doubtful] {
      ChunkText text = ChunkTranscriber::align(whole, *held);
      return PhraseResult{.text = joined(std::move(text.segments)),
                          .doubtful = doubtful || (options_.use_vad && !text.untranscribed.empty()),
                          .truncated = held->result.truncated};
    };
    return result;
  }

  PhraseResult thorough_result(const AudioChunk& chunk, DecodedChunk& decoded) {
    ChunkText text = ChunkTranscriber::align(chunk, decoded);
    transcriber_.recover(chunk, text, decoded.request, languages_);
    if (!text.segments.empty()) keep_language(chunk, text.language);
    return {.text = joined(std::move(text.segments)),
            .truncated = decoded.result.truncated,
            .untranscribed = std::move(text.untranscribed)};
  }

  static bool is_clear(const AudioChunk& chunk, const LanguageGuess& language) {
    return chunk.length() >= clear_language_frames && language.probability >= clear_language_probability;
  }

  // The first language that is heard clearly is reported. Until then, no language is favoured over the others.
  void keep_language(const AudioChunk& chunk, const LanguageGuess& language) {
    if (!languages_.current()) {
      if (!is_clear(chunk, language)) return;
      sink_.report_language(language);
    }
    languages_.set_current(language);
  }

  SpeechModel& model_;
  const TranscribeOptions& options_;
  const WindowSize quick_window_;
  EventSink& sink_;
  JobContext job_context_;  // This has the stop token of the pass under way.
  const std::unique_ptr<ChunkRecogniser> recogniser_;
  const ChunkTranscriber transcriber_;
  const TokenIds prompt_;
  LanguageTracker languages_;
  std::unique_ptr<CommandMatcher> matcher_;
};

}  // namespace

std::unique_ptr<PhraseRecogniser> make_phrase_recogniser(SpeechModel& model, const TranscribeOptions& options,
                                                         bool fitted_window, EventSink& sink,
                                                         const JobContext& job_context) {
  return std::make_unique<ChunkAdapter>(model, options, fitted_window, sink, job_context);
}

}  // namespace pinna

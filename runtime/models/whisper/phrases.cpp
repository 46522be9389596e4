#include "models/whisper/phrases.h"

#include <algorithm>
#include <cmath>

#include "core/integers.h"
#include "core/text.h"
#include "models/whisper/commands.h"
#include "models/whisper/languages.h"
#include "models/whisper/repetition.h"
#include "models/whisper/window_guards.h"

namespace pinna::whisper {
namespace {

// Every size of window has a compiled program of its own.
constexpr int64_t window_step_frames = 128;
// The model has only ever seen 30 s. With less of the window left empty, it often says a phrase over again.
constexpr int64_t empty_frames = 384;

// With the start sequence, so much history fills a prompt pass of 32 rows.
constexpr int64_t history_tokens = 28;
// Below this mean, the full window gets enough words right to be worth its time.
constexpr float doubtful_logprob = -0.4F;

// A stream keeps a language once it has heard this much of it, this clearly.
constexpr int64_t language_frames = 200;
constexpr float language_probability = 0.9F;

TranscribeOptions without_fallback(TranscribeOptions options) {
  options.temperature_step = 0;
  return options;
}

class Recogniser final : public PhraseRecogniser {
 public:
  Recogniser(const ModelParts& model, const TranscribeOptions& options, bool fitted_window, Listener& listener,
             const JobContext& job_context)
      : model_(model),
        options_(options),
        quick_options_(without_fallback(options)),
        fitted_window_(fitted_window),
        listener_(listener),
        job_context_(job_context),
        quick_(model.session, model.tokenizer, quick_options_, job_context_),
        thorough_(model.session, model.tokenizer, options_, job_context_) {
    if (job_context.live()) reservation_.emplace(model.session, job_context);
    if (const std::optional<LanguageGuess> language = quick_.fixed_language()) keep_language(*language);
  }

  void set_commands(std::span<const std::string> commands) override {
    commands_ = commands.empty() ? nullptr
                                 : std::make_unique<CommandList>(model_.session, model_.tokenizer, quick_, commands,
                                                                 listener_, job_context_);
  }

  Heard hear(const Phrase& phrase, Effort effort, const std::stop_token& stop) override {
    job_context_.stop = stop;
    const Excerpt excerpt = excerpt_of(phrase);
    if (excerpt.length() == 0) return {};
    const int64_t frames = effort == Effort::quick && fitted_window_ ? fitted_frames(excerpt.length()) : window_frames;
    std::vector<float> mel = excerpt.scaled_mel(log_mel_maximum(excerpt.raw_mel), frames);
    const std::shared_ptr<const Window> window = model_.session.encode(std::move(mel), job_context_);

    Heard heard = commands_ ? match(window) : transcribe(window, excerpt, phrase.history, effort);
    if (commands_ && frames == window_frames) heard.doubtful = false;
    return heard;
  }

 private:
  static int64_t fitted_frames(int64_t frames) {
    return std::min(round_up(frames + empty_frames, window_step_frames), window_frames);
  }

  Excerpt excerpt_of(const Phrase& phrase) const {
    const int64_t frames = std::ssize(phrase.samples) / mel_hop;
    Excerpt excerpt{{0, frames}, model_.log_mel.mels(), std::vector<float>(frames * model_.log_mel.mels())};
    model_.log_mel.compute(phrase.samples, 0, 0, excerpt.raw_mel);
    excerpt.add_speech(excerpt);
    return excerpt;
  }

  void keep_language(const LanguageGuess& language) {
    language_ = language.language;
    listener_.on_language(languages()[language.language].code, language.probability);
  }

  TokenIds history_of(std::string_view text) const {
    TokenIds tokens = model_.tokenizer.encode(text);
    const int64_t most = options_.max_history < 0 ? history_tokens : options_.max_history;
    tokens.erase(tokens.begin(), tokens.end() - std::min(most, std::ssize(tokens)));
    tokens.insert(tokens.begin(), quick_.initial_history().begin(), quick_.initial_history().end());
    return tokens;
  }

  Heard transcribe(const std::shared_ptr<const Window>& window, const Excerpt& excerpt, std::string_view history,
                   Effort effort) {
    const LanguageGuess language = language_ ? LanguageGuess{*language_} : quick_.detect_language(*window);
    const int64_t length_ms = excerpt.length() * frame_ms;
    const TokenIds earlier = history_of(history);
    const Decoded decoded =
        (effort == Effort::quick ? quick_ : thorough_)
            .decode(window,
                    {.language = language.language, .history = earlier, .speech_ms = length_ms, .timestamps = false});
    const Hypothesis& best = decoded.hypothesis;
    const bool fitted = window->positions() < audio_positions;
    if (decoded.silent || is_false_alarm(excerpt, decoded, options_) ||
        !has_letters(model_.tokenizer.decode(best.tokens))) {
      // A fitted window and a history both make the model take a lone word for silence.
      if (!fitted && !history.empty()) return transcribe(window, excerpt, {}, effort);
      return {.doubtful = fitted};
    }

    const std::vector<float> probabilities = best.probabilities();
    const bool suspect = best.mean_logprob() < doubtful_logprob || ends_in_repeat(best, model_.tokenizer);
    Heard heard{.text = make_segment(model_.tokenizer, best.tokens, probabilities, 0, length_ms),
                .doubtful = decoded.failed || (fitted && suspect),
                .truncated = !best.ended};
    heard.text.mean_logprob = best.mean_logprob();
    heard.text.no_speech_probability = decoded.no_speech_probability;
    quick_.add_words(*window, excerpt.length(), {.language = language.language}, {&heard.text, 1});

    const bool clear = excerpt.length() >= language_frames && language.probability >= language_probability;
    if (!language_ && clear && !heard.doubtful) keep_language(language);
    return heard;
  }

  // A word or two say little about their language. So the one that last gave a match is tried first.
  Heard match(const std::shared_ptr<const Window>& window) {
    CommandList::Evidence evidence = commands_->weigh(window, language_.value_or(command_language_));
    if (evidence.no_speech_probability > options_.no_speech_threshold) return {.doubtful = true};
    if (!language_ && !evidence.matches()) {
      const int detected = quick_.detect_language(*window).language;
      if (detected != command_language_) evidence = commands_->weigh(window, detected, evidence.baseline);
      if (evidence.matches()) command_language_ = detected;
    }
    return commands_->verdict(evidence);
  }

  const ModelParts model_;
  const TranscribeOptions& options_;
  const TranscribeOptions quick_options_;
  const bool fitted_window_;
  Listener& listener_;
  JobContext job_context_;  // with the stop token of the pass under way
  const WindowDecoder quick_;
  const WindowDecoder thorough_;
  std::optional<Session::LiveReservation> reservation_;
  std::unique_ptr<CommandList> commands_;
  std::optional<int> language_;
  int command_language_ = !options_.languages || options_.languages->empty()
                              ? 0
                              : find_language(options_.languages->front(), model_.tokenizer.special().languages);
};

}  // namespace

std::unique_ptr<PhraseRecogniser> recognise_phrases(const ModelParts& model, const TranscribeOptions& options,
                                                    bool fitted_window, Listener& listener,
                                                    const JobContext& job_context) {
  return std::make_unique<Recogniser>(model, options, fitted_window, listener, job_context);
}

}  // namespace pinna::whisper

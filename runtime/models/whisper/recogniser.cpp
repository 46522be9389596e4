#include "models/whisper/recogniser.h"

#include "audio/speech_rate.h"
#include "decoding/biasing.h"
#include "models/whisper/encoded_window.h"
#include "models/whisper/features.h"

namespace pinna::whisper {
namespace {

std::shared_ptr<const TokenAutomaton> bias_of(const JobSetup& setup, bool beams) {
  if (setup.options.boost.empty()) return nullptr;
  return std::make_shared<TokenAutomaton>(biasing_automaton(setup.task.codec(), setup.options.boost, beams));
}

class Recogniser final : public ChunkRecogniser {
 public:
  Recogniser(const ModelParts& model, const TranscribeOptions& options, const JobContext& job_context)
      : setup_{model, options, DecodingTask(model, options)} {
    setup_.bias_for_beams = bias_of(setup_, true);
    setup_.bias_for_samples = bias_of(setup_, false);
    if (job_context.live()) reservation_.emplace(model.session, job_context);
  }

  const std::vector<std::string>& languages() const override { return setup_.task.language_codes(); }

  TokenIds tokenise(std::string_view text) const override { return setup_.model.tokenizer.encode(text); }

  // openai/whisper floors every window against the loudest value of the whole file. It detects the language on the
  // first 30 s, which it pads with the log-mel of silence and not with zeros.
  std::optional<LanguageGuess> prepare_as_reference(std::span<const float> features,
                                                    const JobContext& job_context) override {
    file_maximum_ = log_mel_maximum(features);
    if (languages().size() == 1) return std::nullopt;
    const int64_t mels = setup_.model.mels;
    AudioChunk first{{0, window_mel_frames}, mels, std::vector<float>(window_mel_frames * mels, silent_log_mel)};
    std::copy_n(features.begin(), std::min(features.size(), first.features.size()), first.features.begin());
    return encode(first, WindowSize::full, job_context)->detect_language().front();
  }

  std::unique_ptr<EncodedChunk> encode(const AudioChunk& chunk, WindowSize size,
                                       const JobContext& job_context) const override {
    return std::make_unique<EncodedWindow>(setup_, chunk, encoder_input(chunk, size, file_maximum_), job_context);
  }

  std::optional<Segment> align_text(const AudioChunk& chunk, const std::string& language, std::string_view text,
                                    const JobContext& job_context) const override {
    const TokenIds ids = tokenise(text);
    if (setup_.task.start_sequence(language, {}, false).size() + ids.size() >= text_positions) return std::nullopt;
    Segment segment = make_segment(setup_.model.tokenizer, ids, std::vector<float>(ids.size()), chunk.from * frame_ms,
                                   chunk.to * frame_ms);
    EncodedWindow(setup_, chunk, encoder_input(chunk, WindowSize::full), job_context)
        .align_given_text({.language = language, .last_word_end_ms = segment.from_ms}, segment);
    return segment;
  }

 private:
  JobSetup setup_;
  std::optional<float> file_maximum_;
  std::optional<Session::LiveReservation> reservation_;
};

class Matcher final : public CommandMatcher {
 public:
  Matcher(const ModelParts& model, const Commands& commands, const TranscribeOptions& options, Listener& listener)
      : model_(model),
        no_speech_threshold_(options.fallback.no_speech_threshold),
        task_(model, options),
        commands_(task_.codec(), model.tokenizer.special().end_of_text, commands,
                  [&listener](std::string message) { listener.on_warning(std::move(message)); }),
        language_(task_.language_codes().front()) {}

  CommandMatch match(const AudioChunk& utterance, WindowSize size, const JobContext& job_context) override {
    const auto encoded = model_.session.encode(encoder_input(utterance, size), job_context);
    CommandMatch match = match_encoded(encoded, ms_from_samples(utterance.length() * frame_samples), job_context);
    if (encoded->positions() == audio_positions) match.doubtful = false;
    return match;
  }

 private:
  // A word or two say little about their language, so the language that last gave a match is tried first.
  CommandMatch match_encoded(const std::shared_ptr<const CrossKvLease>& encoded, int64_t ms,
                             const JobContext& job_context) {
    const auto search_in = [&](const std::string& language) -> CommandList::Searcher {
      return [&, language](SearchOptions options) {
        options.prompt = task_.start_sequence(language, {.prompt = options.prompt}, false);
        options.phase = options.automaton ? phase_listed : phase_first_plain;
        return model_.session.search(encoded, options, job_context);
      };
    };
    CommandList::Evidence evidence = commands_.weigh(search_in(language_), ms);
    if (evidence.no_speech_probability > no_speech_threshold_) return {.heard = evidence.heard, .doubtful = true};
    if (task_.language_codes().size() > 1 && !evidence.matches()) {
      const std::string detected = task_.detect_language(*encoded, job_context).front().code;
      if (detected != language_) evidence = commands_.weigh(search_in(detected), ms, evidence.baseline);
      if (evidence.matches()) language_ = detected;
    }
    if (encoded->positions() != audio_positions) return evidence.verdict();
    return commands_.weigh_with_examples(search_in(language_), evidence).verdict();
  }

  const ModelParts& model_;
  const float no_speech_threshold_;
  const DecodingTask task_;
  const CommandList commands_;
  std::string language_;
};

}  // namespace

std::unique_ptr<ChunkRecogniser> make_recogniser(const ModelParts& model, const TranscribeOptions& options,
                                                 const JobContext& job_context) {
  return std::make_unique<Recogniser>(model, options, job_context);
}

std::unique_ptr<CommandMatcher> make_command_matcher(const ModelParts& model, const Commands& commands,
                                                     const TranscribeOptions& options, Listener& listener) {
  return std::make_unique<Matcher>(model, commands, options, listener);
}

}  // namespace pinna::whisper

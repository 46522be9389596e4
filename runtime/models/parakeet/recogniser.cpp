#include "models/parakeet/recogniser.h"

#include <cmath>

#include "decoding/ctc_search.h"
#include "decoding/transducer_scorer.h"
#include "models/one_pass_recogniser.h"
#include "models/parakeet/task.h"

namespace pinna::parakeet {
namespace {

// Returns the chunk's features with a quarter of a second of digital silence at each end, or as much as the window
// holds.
AudioChunk between_silences(const AudioChunk& chunk, const Config& config) {
  constexpr int64_t longest_silence = 25;
  const int64_t room = config.feature_frames(window_frames) - chunk.length();
  const int64_t silence = std::clamp<int64_t>(room / 2, 0, longest_silence);
  AudioChunk padded{{chunk.from - silence, chunk.to + silence}, config.mels};
  padded.features.resize(padded.length() * config.mels, std::log(static_cast<float>(log_guard)));
  std::ranges::copy(chunk.features, padded.features.begin() + silence * config.mels);
  return padded;
}

struct Transcription {
  std::shared_ptr<const Clip> clip;
  Segment segment;
};

// parakeet-tdt-0.6b-v3 emits nothing at all for some clips of clear speech, in transformers too. It hears most of them
// once they lie between silences. That second attempt needs the VAD, which the reference procedure leaves off.
Transcription transcribe(Session& session, const DecodingTask& task, const AudioChunk& chunk, Clip wanted,
                         const JobContext& job_context) {
  wanted.prompt = task.prompt;
  wanted.decodes = true;
  const auto attempt = [&](const AudioChunk& heard) {
    Transcription result{session.run(heard, wanted, job_context)};
    std::string language = task.language;
    result.segment = segment_of_labels(labels_of(session, result.clip->emissions, heard.from * frame_ms, language),
                                       session.vocabulary());
    keep_in_order(result.segment, chunk.from * frame_ms, chunk.to * frame_ms);
    result.segment.language = std::move(language);
    return result;
  };
  Transcription first = attempt(chunk);
  // The VAD takes moments of music for speech, and a second attempt would only invent words for those.
  const bool is_surely_speech = chunk.has_confident_speech() && chunk.speech_frames() * frame_ms >= 1000;
  if (!first.segment.text.empty() || !is_surely_speech) return first;
  return attempt(between_silences(chunk, session.config()));
}

class Matcher final : public CommandMatcher {
 public:
  Matcher(Session& session, const Commands& commands, const TranscribeOptions& options, Listener& listener)
      : session_(session),
        task_(session, options),
        commands_(commands, [&listener](std::string message) { listener.on_warning(std::move(message)); }),
        scorer_(session.queue(), session.weights().transducer, max_window_frames) {}

  CommandMatch match(const AudioChunk& utterance, WindowSize /*size*/, const JobContext& job_context) override {
    const Transcription free_text = transcribe(session_, task_, utterance, {.keeps_head_output = true}, job_context);
    const Clip& clip = *free_text.clip;
    const std::string heard(trim(free_text.segment.text));
    if (heard.empty()) return {};
    scorer_.set_frames(clip.head_output, job_context);
    const auto logprob_of = [&](std::string_view phrase) {
      return logprob_scale * scorer_.score(spellings_of(phrase, heard, clip), hopeless_logprob, job_context);
    };
    CommandMatch match = commands_.weigh(heard, logprob_of).verdict();
    match.doubtful = false;  // There is no larger window to try.
    return match;
  }

 private:
  // A transducer is surer of its spelling than a text decoder is, so its log-probabilities count for less against
  // CommandSet's thresholds.
  static constexpr float logprob_scale = 0.5F;
  static constexpr float hopeless_logprob =
      (CommandEvidence::lowest_baseline - CommandEvidence::match_shortfall) / logprob_scale;

  // The model's own capitals and punctuation are the likeliest, so a phrase is not blamed for lacking them.
  std::vector<TokenIds> spellings_of(std::string_view phrase, const std::string& heard, const Clip& clip) const {
    TokenIds own;
    for (const Emission& emission : clip.emissions) own.push_back(emission.token);
    if (phrase == heard) return {own};
    const auto is_spoken = [&](int32_t token) { return has_letters(session_.tokenizer().bytes(token)); };
    const auto ending = std::find_if(own.rbegin(), own.rend(), is_spoken).base();

    const TextNormaliser& normaliser = commands_.normaliser();
    std::vector<std::string> texts = normaliser.spellings(phrase);
    texts.push_back(normaliser.spelt_like(phrase, heard));
    std::vector<TokenIds> spellings;
    for (const std::string& text : texts) {
      TokenIds& tokens = spellings.emplace_back(session_.tokenizer().encode(" " + text));
      tokens.insert(tokens.end(), ending, own.end());
    }
    return spellings;
  }

  Session& session_;
  const DecodingTask task_;
  const CommandSet commands_;
  TransducerScorer scorer_;
};

}  // namespace

std::unique_ptr<ChunkRecogniser> make_recogniser(Session& session, const TranscribeOptions& options,
                                                 Listener& listener) {
  const DecodingTask task(session, options);
  const auto one_pass = [&session, task](const AudioChunk& chunk, const JobContext& job_context) {
    return transcribe(session, task, chunk, {.automaton = task.automaton}, job_context).segment;
  };
  return make_one_pass_recogniser(one_pass, task.language, session.info(), options, listener);
}

std::unique_ptr<CommandMatcher> make_command_matcher(Session& session, const Commands& commands,
                                                     const TranscribeOptions& options, Listener& listener) {
  return std::make_unique<Matcher>(session, commands, options, listener);
}

}  // namespace pinna::parakeet

#include "models/parakeet/recogniser.h"

#include "decoding/ctc_search.h"
#include "decoding/transducer_scorer.h"
#include "models/one_pass_recogniser.h"
#include "models/parakeet/task.h"

namespace pinna::parakeet {
namespace {

Segment segment_of(const Session& session, const Clip& clip, const AudioChunk& chunk, std::string language) {
  std::vector<Token> labels = labels_of(session, clip.emissions, chunk.from * frame_ms, language);
  Segment segment = segment_of_labels(std::move(labels), session.vocabulary());
  keep_in_order(segment, chunk.from * frame_ms, chunk.to * frame_ms);
  segment.language = std::move(language);
  return segment;
}

class Matcher final : public CommandMatcher {
 public:
  Matcher(Session& session, const Commands& commands, const TranscribeOptions& options, Listener& listener)
      : session_(session),
        task_(session, options),
        commands_(commands, [&listener](std::string message) { listener.on_warning(std::move(message)); }),
        scorer_(session.queue(), session.weights().transducer, max_window_frames) {}

  CommandMatch match(const AudioChunk& utterance, WindowSize /*size*/, const JobContext& job_context) override {
    const auto clip =
        session_.run(utterance, {.prompt = task_.prompt, .decodes = true, .keeps_head_output = true}, job_context);
    const std::string heard(trim(segment_of(session_, *clip, utterance, {}).text));
    if (heard.empty()) return {};
    scorer_.set_frames(clip->head_output, job_context);
    const auto logprob_of = [&](std::string_view phrase) {
      return logprob_scale * scorer_.score(spellings_of(phrase, heard, *clip), hopeless_logprob, job_context);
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
  const auto transcribe = [&session, task](const AudioChunk& chunk, const JobContext& job_context) {
    const auto clip =
        session.run(chunk, {.prompt = task.prompt, .decodes = true, .automaton = task.automaton}, job_context);
    return segment_of(session, *clip, chunk, task.language);
  };
  return make_one_pass_recogniser(transcribe, task.language, session.info(), options, listener);
}

std::unique_ptr<CommandMatcher> make_command_matcher(Session& session, const Commands& commands,
                                                     const TranscribeOptions& options, Listener& listener) {
  return std::make_unique<Matcher>(session, commands, options, listener);
}

}  // namespace pinna::parakeet

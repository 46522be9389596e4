#include "models/ctc_recogniser.h"

#include <cmath>
#include <set>

#include "core/error.h"
#include "decoding/ctc_search.h"

namespace pinna {
namespace {

// The memory for a recording that is encoded whole grows with its length, so it has a limit.
constexpr int64_t reference_minutes = 5;
constexpr const char* undetermined_language = "und";  // This code is ISO 639-2's.

// A CTC head is much surer of its spelling than a text decoder is, so its log-probabilities count for less against
// CommandSet's thresholds. The factor was chosen on the `game` set of bench/commands.
constexpr float command_logprob_scale = 0.25F;

// Returns the keys of the ways to say a phrase that the vocabulary can spell, such as its numbers by their names.
std::set<std::string> keys_of(std::string_view phrase, const LabelVocabulary& vocabulary,
                              const TextNormaliser& normaliser) {
  std::vector<std::string> spellings = normaliser.spellings(phrase);
  spellings.push_back(normaliser.letters(phrase));
  std::set<std::string> keys;
  for (const std::string& spelling : spellings) {
    if (vocabulary.can_spell(spelling)) keys.insert(vocabulary.key(spelling));
  }
  keys.erase("");
  return keys;
}

std::optional<BiasedCtcSearch> search_for(std::span<const std::string> phrases, const LabelVocabulary& vocabulary,
                                          Listener& listener) {
  if (phrases.empty()) return std::nullopt;
  const TextNormaliser normaliser;
  std::vector<std::string> keys;
  for (const std::string& phrase : phrases) {
    const size_t before = keys.size();
    for (const std::string& spelling : normaliser.spellings(phrase)) {
      if (vocabulary.can_spell(spelling)) keys.push_back(vocabulary.key(spelling));
    }
    if (keys.size() == before && !trim(phrase).empty()) {
      listener.on_warning(concat("\"", phrase, "\" is not boosted: the model's alphabet cannot spell it"));
    }
  }
  std::erase(keys, "");
  return BiasedCtcSearch(keys, vocabulary);
}

class DecodedCtcChunk final : public EncodedChunk {
 public:
  DecodedCtcChunk(Segment segment, bool decodes_words) : segment_(std::move(segment)), decodes_words_(decodes_words) {}

  std::vector<LanguageGuess> detect_language() override { return {{segment_.language}}; }

  ChunkResult decode(const DecodeRequest& /*request*/) override {
    if (segment_.text.empty()) return {};
    ChunkResult result{.segments = {segment_}, .mean_logprob = segment_.mean_logprob};
    if (!decodes_words_) drop_word_times(result.segments.front());
    return result;
  }

  void align_words(const DecodeRequest& /*request*/, std::span<Segment> segments) override {
    std::ranges::fill(segments, segment_);
  }

 private:
  const Segment segment_;
  const bool decodes_words_;  // The reference procedure does not call `align_words`.
};

class CtcRecogniser final : public ChunkRecogniser {
 public:
  CtcRecogniser(FrameClassifier& classifier, const ModelInfo& info, const TranscribeOptions& options,
                Listener& listener)
      : classifier_(classifier),
        options_(options),
        listener_(listener),
        languages_{assumed_language(info, options)},
        biased_search_(search_for(options.boost, classifier.vocabulary(), listener)) {}

  const std::vector<std::string>& languages() const override { return languages_; }

  std::optional<int64_t> max_chunk_frames() const override {
    return options_.follows_reference() ? std::optional(reference_minutes * 60'000 / frame_ms) : std::nullopt;
  }

  std::unique_ptr<EncodedChunk> encode(const AudioChunk& chunk, WindowSize /*size*/,
                                       const JobContext& job_context) const override {
    if (options_.follows_reference() && chunk.from == 0 && !chunk.ends_in_pause) {
      listener_.on_warning(concat("the reference procedure takes ", reference_minutes,
                                  " minutes at once, so this recording is cut, perhaps inside words"));
    }
    const CtcLogprobs logprobs = classifier_.logprobs(chunk, job_context);
    const TokenIds path = biased_search_ ? biased_search_->best_path(logprobs) : greedy_ctc_path(logprobs);
    Segment segment = collapse_ctc_path(path, logprobs, classifier_.vocabulary());
    segment.language = languages_.front();
    return std::make_unique<DecodedCtcChunk>(std::move(segment), options_.follows_reference() && options_.word_times);
  }

 private:
  FrameClassifier& classifier_;
  const TranscribeOptions& options_;
  Listener& listener_;
  const std::vector<std::string> languages_;
  const std::optional<BiasedCtcSearch> biased_search_;
};

class CtcCommandMatcher final : public CommandMatcher {
 public:
  CtcCommandMatcher(FrameClassifier& classifier, const Commands& commands, Listener& listener)
      : classifier_(classifier),
        commands_(commands, [&listener](std::string message) { listener.on_warning(std::move(message)); }) {
    for (const std::string& phrase : commands.phrases) check_spelling(phrase);
    for (const CommandTemplate& pattern : commands_.templates()) {
      for (const CommandTemplate::Arc& arc : pattern.arcs) check_spelling(arc.text);
    }
  }

  CommandMatch match(const AudioChunk& utterance, WindowSize /*size*/, const JobContext& job_context) override {
    const LabelVocabulary& vocabulary = classifier_.vocabulary();
    const CtcLogprobs logprobs = classifier_.logprobs(utterance, job_context);
    const std::string heard(trim(collapse_ctc_path(greedy_ctc_path(logprobs), logprobs, vocabulary).text));
    if (heard.empty()) return {};
    const auto logprob_of = [&](std::string_view phrase) {
      float best = -CommandEvidence::infinity;
      for (const std::string& key : keys_of(phrase, vocabulary, commands_.normaliser())) {
        best = std::max(best, ctc_key_logprob(key, logprobs, vocabulary));
      }
      return command_logprob_scale * best;
    };
    CommandMatch match = commands_.weigh(heard, logprob_of).verdict();
    match.doubtful = false;  // There is no larger window to try.
    return match;
  }

 private:
  void check_spelling(const std::string& text) const {
    const TextNormaliser& normaliser = commands_.normaliser();
    if (!normaliser.key(text).empty() && keys_of(text, classifier_.vocabulary(), normaliser).empty()) {
      fail(ErrorCode::invalid_argument, "the model's alphabet cannot spell \"", trim(text), "\" in the commands");
    }
  }

  FrameClassifier& classifier_;
  const CommandSet commands_;
};

}  // namespace

std::string assumed_language(const ModelInfo& info, const TranscribeOptions& options) {
  const std::vector<std::string>& codes = info.language_codes;
  if (options.detect_language_only && codes.size() != 1) {
    fail(ErrorCode::unavailable, "a model of the ", info.family, " family cannot detect the language");
  }
  std::set<std::string> wanted;
  for (const std::string& given : options.languages.value_or(std::vector<std::string>())) {
    const std::string name = lower_case(given);
    size_t index = 0;
    while (index < codes.size() && name != codes[index] && name != lower_case(info.language_names[index])) ++index;
    if (index == codes.size() && !codes.empty()) {
      fail(ErrorCode::invalid_argument, "the model does not know the language \"", given, "\", only ",
           join(codes, ", "));
    }
    wanted.insert(codes.empty() ? name : codes[index]);
  }
  if (wanted.size() == 1) return *wanted.begin();
  return codes.size() == 1 ? codes.front() : undetermined_language;
}

std::unique_ptr<ChunkRecogniser> make_ctc_recogniser(FrameClassifier& classifier, const ModelInfo& info,
                                                     const TranscribeOptions& options, Listener& listener) {
  warn_of_text_decoder_options(info, {.translate = options.translate, .prompt = options.prompt}, listener);
  return std::make_unique<CtcRecogniser>(classifier, info, options, listener);
}

std::unique_ptr<CommandMatcher> make_ctc_command_matcher(FrameClassifier& classifier, const Commands& commands,
                                                         Listener& listener) {
  return std::make_unique<CtcCommandMatcher>(classifier, commands, listener);
}

}  // namespace pinna

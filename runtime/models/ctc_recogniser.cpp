#include "models/ctc_recogniser.h"

#include <cmath>
#include <set>

#include "core/error.h"
#include "decoding/ctc_search.h"

namespace pinna {
namespace {

// A CTC head is much surer of its spelling than a text decoder is, so its log-probabilities count for less against
// CommandSet's thresholds. The factor was chosen on the `game` set of bench/commands.
constexpr float command_logprob_scale = 0.35F;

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

std::unique_ptr<ChunkRecogniser> make_ctc_recogniser(FrameClassifier& classifier, const ModelInfo& info,
                                                     const TranscribeOptions& options, Listener& listener) {
  auto transcribe = [&classifier, search = search_for(options.boost, classifier.vocabulary(), listener)](
                        const AudioChunk& chunk, const JobContext& job_context) {
    const CtcLogprobs logprobs = classifier.logprobs(chunk, job_context);
    const TokenIds path = search ? search->best_path(logprobs) : greedy_ctc_path(logprobs);
    return collapse_ctc_path(path, logprobs, classifier.vocabulary());
  };
  return make_one_pass_recogniser(std::move(transcribe), assumed_language(info, options), info, options, listener);
}

std::unique_ptr<CommandMatcher> make_ctc_command_matcher(FrameClassifier& classifier, const Commands& commands,
                                                         Listener& listener) {
  return std::make_unique<CtcCommandMatcher>(classifier, commands, listener);
}

}  // namespace pinna

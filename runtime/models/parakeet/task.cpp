#include "models/parakeet/task.h"

#include "decoding/biasing.h"
#include "models/one_pass_recogniser.h"

namespace pinna::parakeet {
namespace {

// Returns the prompt of a tag such as "pt-BR", or else the first prompt for a language such as "pt".
std::optional<int64_t> find_prompt(const Config& config, std::string_view wanted) {
  std::optional<int64_t> first;
  for (const auto& [tag, id] : config.prompt_ids) {
    if (lower_case(tag) == lower_case(wanted)) return id;
    if (language_of_tag(tag) == wanted) first = std::min(first.value_or(id), id);
  }
  return first;
}

TranscribeOptions without_regions(TranscribeOptions options) {
  if (options.languages) std::ranges::transform(*options.languages, options.languages->begin(), language_of_tag);
  return options;
}

}  // namespace

DecodingTask::DecodingTask(const Session& session, const TranscribeOptions& options)
    : prompt(session.config().default_prompt) {
  const Config& config = session.config();
  const bool names_one = options.languages && options.languages->size() == 1;
  if (const auto tagged = names_one ? find_prompt(config, options.languages->front()) : std::nullopt) {
    language = language_of_tag(options.languages->front());
    prompt = *tagged;
  } else {
    language = assumed_language(session.info(), config.prompts > 0 ? without_regions(options) : options);
    prompt = find_prompt(config, language).value_or(prompt);
  }
  if (options.boost.empty()) return;
  automaton = std::make_shared<TokenAutomaton>(biasing_automaton(session.tokenizer().codec(), options.boost, false));
}

std::vector<Token> labels_of(const Session& session, std::span<const Emission> emissions, int64_t from_ms,
                             std::string& language) {
  const Config& config = session.config();
  std::vector<Token> labels;
  for (const Emission& emission : emissions) {
    const int64_t start_ms = from_ms + emission.frame * config.step_ms();
    const int64_t frames = std::max(emission.duration, 1);
    labels.push_back({emission.token, std::exp(emission.logprob), start_ms, start_ms + frames * config.step_ms()});
    language = session.language_named_by(emission.token).value_or(language);
  }
  return labels;
}

}  // namespace pinna::parakeet

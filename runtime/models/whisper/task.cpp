#include "models/whisper/task.h"

#include "models/whisper/languages.h"

namespace pinna::whisper {
namespace {

constexpr size_t max_context_tokens = text_positions / 2 - 1;

// Returns the names of the languages that a job may decode in, or none if any will do.
std::vector<std::string> wanted_languages(const ModelParts& model, const TranscribeOptions& options) {
  if (options.languages) return *options.languages;
  if (model.default_language.empty() || options.detect_language_only) return {};
  return {model.default_language};
}

}  // namespace

DecodingTask::DecodingTask(const ModelParts& model, const TranscribeOptions& options)
    : model_(model),
      codec_{.encode = [&tokenizer = model.tokenizer](std::string_view text) { return tokenizer.encode(text); },
             .bytes = [&tokenizer = model.tokenizer](int32_t id) { return tokenizer.bytes(id); }},
      translate_(options.translate.value_or(model.translates_by_default)) {
  for (const std::string& name : wanted_languages(model, options)) {
    const char* code = languages()[language_index(name)].code;
    if (std::ranges::find(codes_, code) == codes_.end()) codes_.emplace_back(code);
  }
  if (!codes_.empty()) return;
  for (const Language& language : languages().first(model.tokenizer.special().languages)) {
    codes_.emplace_back(language.code);
  }
}

int DecodingTask::language_index(std::string_view code) const {
  return find_language(code, model_.tokenizer.special().languages);
}

std::vector<LanguageGuess> DecodingTask::detect_language(const CrossKvLease& encoded,
                                                         const JobContext& job_context) const {
  const std::vector<float> logprobs = model_.session.probe(encoded, job_context).language_logprobs;
  // The guesses hold log-probabilities until they are sorted, and are then normalised over the job's languages.
  std::vector<LanguageGuess> guesses;
  guesses.reserve(codes_.size());
  for (const std::string& code : codes_) guesses.push_back({code, logprobs[language_index(code)]});
  std::ranges::stable_sort(guesses, std::greater(), &LanguageGuess::probability);
  const float highest = guesses.front().probability;
  float total = 0;
  for (LanguageGuess& guess : guesses) {
    guess.probability = std::exp(guess.probability - highest);
    total += guess.probability;
  }
  for (LanguageGuess& guess : guesses) guess.probability /= total;
  return guesses;
}

TextContext DecodingTask::fitted(TextContext context) {
  keep_last(context.prompt, max_context_tokens);
  keep_last(context.history, max_context_tokens - context.prompt.size());
  return context;
}

TokenIds DecodingTask::start_sequence(std::string_view language, const TextContext& context,
                                      bool timestamp_tokens) const {
  const SpecialTokens& special = model_.tokenizer.special();
  TokenIds tokens;
  if (!context.empty()) tokens.push_back(special.start_of_previous);
  tokens.insert(tokens.end(), context.prompt.begin(), context.prompt.end());
  tokens.insert(tokens.end(), context.history.begin(), context.history.end());
  tokens.push_back(special.start_of_transcript);
  if (special.multilingual) {
    tokens.push_back(special.first_language + language_index(language));
    tokens.push_back(translate_ ? special.translate : special.transcribe);
  }
  if (!timestamp_tokens) tokens.push_back(special.no_timestamps);
  return tokens;
}

}  // namespace pinna::whisper

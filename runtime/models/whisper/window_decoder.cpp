#include "models/whisper/window_decoder.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.h"
#include "core/text.h"
#include "models/whisper/boost.h"
#include "models/whisper/languages.h"
#include "models/whisper/repetition.h"

namespace pinna::whisper {
namespace {

constexpr int max_history_tokens = text_positions / 2 - 1;

// Stops a loop on a short window early. Scripts that take a token for each byte need the room.
int token_budget(int64_t speech_ms) {
  constexpr int64_t spare_tokens = 32;
  constexpr int64_t tokens_a_second = 48;
  return static_cast<int>(std::min<int64_t>(max_new_tokens, spare_tokens + speech_ms * tokens_a_second / 1000));
}

std::vector<int> allowed_languages(const TranscribeOptions& options, const SpecialTokens& special) {
  std::vector<int> allowed(!options.languages || options.languages->empty() ? special.languages : 0);
  std::iota(allowed.begin(), allowed.end(), 0);
  for (const std::string& name : options.languages.value_or(std::vector<std::string>{})) {
    const int language = find_language(name, special.languages);
    if (std::ranges::find(allowed, language) == allowed.end()) allowed.push_back(language);
  }
  return allowed;
}

std::vector<float> temperatures_of(const TranscribeOptions& options) {
  constexpr float highest = 1.001F;  // five steps of 0.2 must count as 1
  std::vector<float> temperatures = {options.temperature};
  while (options.temperature_step > 0 && temperatures.back() + options.temperature_step <= highest) {
    temperatures.push_back(temperatures.back() + options.temperature_step);
  }
  return temperatures;
}

std::span<const int32_t> fitting(std::span<const int32_t> history) {
  return history.last(std::min<size_t>(history.size(), max_history_tokens));
}

void cut_off_repeats(Hypothesis& hypothesis, const SpecialTokens& special) {
  const std::optional<size_t> length = start_of_final_repeats(hypothesis, special);
  if (!length) return;
  hypothesis.ended = false;
  hypothesis.tokens.resize(*length);
  hypothesis.logprobs.resize(*length);
  hypothesis.logprob = std::accumulate(hypothesis.logprobs.begin(), hypothesis.logprobs.end(), 0.0F);
}

}  // namespace

WindowDecoder::WindowDecoder(Session& session, const Tokenizer& tokenizer, const TranscribeOptions& options,
                             const JobContext& job_context)
    : session_(session),
      tokenizer_(tokenizer),
      options_(options),
      job_context_(job_context),
      languages_(allowed_languages(options, tokenizer.special())),
      temperatures_(temperatures_of(options)) {
  if (!trim(options.prompt).empty()) initial_history_ = tokenizer.encode(concat(" ", trim(options.prompt)));
  if (options.boost.empty()) return;
  boost_for_beams_ = std::make_shared<TokenAutomaton>(boost_automaton(tokenizer, options.boost, true));
  boost_for_samples_ = std::make_shared<TokenAutomaton>(boost_automaton(tokenizer, options.boost, false));
}

std::optional<LanguageGuess> WindowDecoder::fixed_language() const {
  return languages_.size() == 1 ? std::optional(LanguageGuess{languages_.front()}) : std::nullopt;
}

LanguageGuess WindowDecoder::detect_language(const Window& window) const {
  const std::vector<float> logprobs = session_.probe(window, job_context_).language_logprobs;
  const int best = std::ranges::max(languages_, {}, [&](int language) { return logprobs[language]; });
  float total = 0;
  for (const int language : languages_) total += std::exp(logprobs[language] - logprobs[best]);
  return {best, 1 / total};
}

TokenIds WindowDecoder::prompt(int language, std::span<const int32_t> history) const {
  const SpecialTokens& special = tokenizer_.special();
  history = fitting(history);
  TokenIds tokens;
  if (!history.empty()) tokens.push_back(special.start_of_previous);
  tokens.insert(tokens.end(), history.begin(), history.end());
  tokens.push_back(special.start_of_transcript);
  if (special.multilingual) {
    tokens.push_back(special.first_language + language);
    tokens.push_back(options_.translate.value_or(false) ? special.translate : special.transcribe);
  }
  return tokens;
}

// No later token undoes an echo, so an attempt can stop as soon as it has one.
std::function<bool(const Hypothesis&)> WindowDecoder::echo_test(const DecodeRequest& request) const {
  const bool only_prompted = std::ranges::equal(request.history, initial_history_);  // a prompt may well be quoted
  const auto history =
      only_prompted || options_.follows_reference() ? std::span<const int32_t>() : fitting(request.history);
  return [earlier = TokenIds(history.begin(), history.end()), special = tokenizer_.special()](
             const Hypothesis& hypothesis) { return echoes(hypothesis, earlier, special); };
}

Decoded WindowDecoder::attempt(const std::shared_ptr<const Window>& window, const DecodeRequest& request,
                               size_t index) const {
  const float temperature = temperatures_[index];
  const bool beams = temperature == 0 && options_.beam_size > 1;
  TokenIds start = prompt(request.language, request.history);
  if (!request.timestamps) start.push_back(tokenizer_.special().no_timestamps);
  SearchResult result =
      session_.search(window,
                      {.prompt = std::move(start),
                       .width = temperature == 0 ? options_.beam_size : options_.best_of,
                       .temperature = temperature,
                       .seed = mix_bits(mix_bits(options_.seed) + request.seed) + static_cast<uint32_t>(index),
                       .phase = request.timestamps ? phase_first_timestamp : phase_first_plain,
                       .last_timestamp = window->positions(),
                       .max_tokens = options_.follows_reference() ? max_new_tokens : token_budget(request.speech_ms),
                       .automaton = beams ? boost_for_beams_ : boost_for_samples_,
                       .doomed = echo_test(request)},
                      job_context_);
  Decoded decoded{std::move(result.hypotheses.front()), temperature, result.no_speech_probability};
  decoded.silent = decoded.no_speech_probability > options_.no_speech_threshold && unlikely(decoded.hypothesis);
  return decoded;
}

bool WindowDecoder::repetitive(const Hypothesis& hypothesis) const {
  return compression_ratio(trim(tokenizer_.decode(hypothesis.tokens))) > options_.compression_limit;
}

Decoded WindowDecoder::decode(const std::shared_ptr<const Window>& window, const DecodeRequest& request) const {
  return options_.follows_reference() ? decode_as_reference(window, request) : decode_guarded(window, request);
}

Decoded WindowDecoder::decode_as_reference(const std::shared_ptr<const Window>& window,
                                           const DecodeRequest& request) const {
  for (size_t index = 0;; ++index) {
    Decoded decoded = attempt(window, request, index);
    const bool failed = repetitive(decoded.hypothesis) || unlikely(decoded.hypothesis);
    if (decoded.silent || !failed || index + 1 == temperatures_.size()) return decoded;
  }
}

bool WindowDecoder::loops(const Hypothesis& hypothesis, int64_t speech_ms) const {
  return overruns(hypothesis, tokenizer_.special(), speech_ms) &&
         (repetitive(hypothesis) || start_of_final_repeats(hypothesis, tokenizer_.special()));
}

// Most repetition that is not in the audio is an echo of the history, and goes away with it.
bool WindowDecoder::misled_by_history(const Hypothesis& hypothesis, const DecodeRequest& request) const {
  if (request.history.empty()) return false;
  return echo_test(request)(hypothesis) || repetitive(hypothesis) || loops(hypothesis, request.speech_ms);
}

// Unlike the reference, this believes repetition that the audio bears out, and if every try fails keeps the best.
Decoded WindowDecoder::decode_guarded(const std::shared_ptr<const Window>& window, DecodeRequest request) const {
  std::optional<Decoded> best;
  std::pair<bool, float> best_merit;
  for (size_t index = 0; index < temperatures_.size(); ++index) {
    Decoded decoded = attempt(window, request, index);
    if (misled_by_history(decoded.hypothesis, request)) {
      request.history = {};
      decoded = attempt(window, request, index);
    }
    const bool looped = loops(decoded.hypothesis, request.speech_ms);
    if (looped) {
      cut_off_repeats(decoded.hypothesis, tokenizer_.special());
      decoded.silent = decoded.no_speech_probability > options_.no_speech_threshold;
    }
    if (decoded.silent || (!looped && !unlikely(decoded.hypothesis))) return decoded;

    const std::pair merit(!looped, decoded.hypothesis.mean_logprob());
    if (!best || merit > best_merit) {
      best = std::move(decoded);
      best_merit = merit;
    }
  }
  best->failed = true;
  return std::move(*best);
}

void WindowDecoder::add_words(const Window& window, int64_t frames, WindowAlignment alignment,
                              std::span<Segment> segments) const {
  const SpecialTokens& special = tokenizer_.special();
  TokenIds tokens = prompt(alignment.language, {});
  const size_t start_rows = tokens.size();
  tokens.push_back(special.no_timestamps);
  for (const Segment& segment : segments) {
    for (const Token& token : segment.tokens) {
      if (special.is_text(token.id)) tokens.push_back(token.id);
    }
  }
  const size_t text_tokens = tokens.size() - start_rows - 1;
  if (text_tokens == 0) return;
  tokens.push_back(special.end_of_text);

  Alignment pass = session_.align(window, tokens, job_context_);
  pass.scores.start_rows = static_cast<int>(start_rows);
  pass.scores.keys = static_cast<int>(std::max<int64_t>(frames / 2, 1));
  const std::vector<int64_t> starts = align_tokens(pass.scores);
  const std::span<float> probabilities = std::span(pass.next_logprobs).subspan(start_rows, text_tokens);
  for (float& value : probabilities) value = std::exp(value);
  alignment.token_starts_ms = starts;
  alignment.probabilities = probabilities;
  add_word_times(tokenizer_, alignment, segments);
}

}  // namespace pinna::whisper

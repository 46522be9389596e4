#include "decoding/fallback.h"

#include <numeric>

#include "decoding/repetition.h"

namespace pinna {
namespace {

std::vector<float> temperatures_of(const FallbackOptions& options) {
  constexpr float highest = 1.001F;  // Five steps of 0.2 must count as 1, despite rounding.
  std::vector<float> temperatures = {options.temperature};
  while (options.temperature_step > 0 && temperatures.back() + options.temperature_step <= highest) {
    temperatures.push_back(temperatures.back() + options.temperature_step);
  }
  return temperatures;
}

bool is_unlikely(const Hypothesis& hypothesis, const FallbackOptions& options) {
  return hypothesis.mean_logprob() < options.logprob_threshold;
}

bool is_repetitive(const Hypothesis& hypothesis, const TextCodec& codec, const FallbackOptions& options) {
  return compression_ratio(trim(codec.decode(hypothesis.tokens))) > options.compression_limit;
}

FallbackResult run_attempt(const SearchFunction& search, const Attempt& attempt, const FallbackOptions& options) {
  SearchResult found = search(attempt);
  FallbackResult result{std::move(found.hypotheses.front()), attempt.temperature, found.no_speech_probability};
  result.silent = result.no_speech_probability > options.no_speech_threshold && is_unlikely(result.hypothesis, options);
  return result;
}

void cut_off_repeats(Hypothesis& hypothesis, const TextCodec& codec) {
  const std::optional<size_t> length = start_of_final_repeats(hypothesis, codec);
  if (!length) return;
  hypothesis.ended = false;
  hypothesis.tokens.resize(*length);
  hypothesis.logprobs.resize(*length);
  hypothesis.logprob = std::accumulate(hypothesis.logprobs.begin(), hypothesis.logprobs.end(), 0.0F);
}

// No later token can undo a repeat of the history, so an attempt can stop as soon as it has one. The prompt is not
// tested, since a speaker may well say what it says.
EarlyAbortTest history_repeat_test(const TokenIds& history, const TextCodec& codec) {
  if (history.empty()) return {};
  return [history, codec](const Hypothesis& hypothesis) { return repeats_history(hypothesis, history, codec); };
}

}  // namespace

FallbackResult decode_as_reference(const SearchFunction& search, const TextContext& context, const TextCodec& codec,
                                   const FallbackOptions& options) {
  const std::vector<float> temperatures = temperatures_of(options);
  for (int index = 0;; ++index) {
    FallbackResult result = run_attempt(search, {index, temperatures[index], context}, options);
    const bool failed = is_repetitive(result.hypothesis, codec, options) || is_unlikely(result.hypothesis, options);
    if (result.silent || !failed || index + 1 == std::ssize(temperatures)) return result;
  }
}

FallbackResult decode_guarded(const SearchFunction& search, TextContext context, int64_t speech_ms,
                              const TextCodec& codec, const FallbackOptions& options) {
  const auto loops = [&](const Hypothesis& hypothesis) {
    return outruns_speech(hypothesis, codec, speech_ms) &&
           (is_repetitive(hypothesis, codec, options) || start_of_final_repeats(hypothesis, codec));
  };
  // Most repetition that is not in the audio comes from the context, and goes away with it. The history goes first.
  const auto attempt_at = [&](int index, float temperature) {
    while (true) {
      const EarlyAbortTest repeats_it = history_repeat_test(context.history, codec);
      FallbackResult result = run_attempt(search, {index, temperature, context, repeats_it}, options);
      const Hypothesis& best = result.hypothesis;
      const bool misled = (repeats_it && repeats_it(best)) || is_repetitive(best, codec, options) || loops(best);
      if (!misled || context.empty()) return result;
      if (context.history.empty()) context.prompt.clear();
      context.history.clear();
    }
  };

  std::optional<FallbackResult> best;
  std::pair<bool, float> best_merit;
  for (int index = 0; const float temperature : temperatures_of(options)) {
    FallbackResult result = attempt_at(index++, temperature);
    const bool looped = loops(result.hypothesis);
    if (looped) {
      cut_off_repeats(result.hypothesis, codec);
      result.silent = result.no_speech_probability > options.no_speech_threshold;
    }
    if (result.silent || (!looped && !is_unlikely(result.hypothesis, options))) return result;

    const std::pair merit(!looped, result.hypothesis.mean_logprob());
    if (!best || merit > best_merit) {
      best = std::move(result);
      best_merit = merit;
    }
  }
  best->failed = true;
  return std::move(*best);
}

}  // namespace pinna

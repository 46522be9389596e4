// One candidate result of an autoregressive search.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>

#include "text/transcript.h"

namespace pinna {

struct Hypothesis {
  TokenIds tokens;              // The end token is not among them.
  std::vector<float> logprobs;  // There is one for each token.
  float logprob = 0;            // This is the sum of `logprobs` and the end token's log-probability.
  float score = 0;              // This is `logprob` plus any contextual bias.
  bool ended = false;           // The model chose the end token; otherwise the search ran out of room.

  float mean_logprob() const { return logprob / static_cast<float>(tokens.size() + 1); }

  std::vector<float> probabilities() const {
    std::vector<float> result(logprobs.size());
    std::ranges::transform(logprobs, result.begin(), [](float value) { return std::exp(value); });
    return result;
  }
};

// Returns true for a hypothesis that will be thrown away however it goes on. A search stops early once that holds for
// all of its hypotheses. Any thread may call the test, even after a cancelled search has returned.
using EarlyAbortTest = std::function<bool(const Hypothesis&)>;

struct SearchResult {
  std::vector<Hypothesis> hypotheses;  // The best comes first, and there is always one.
  float no_speech_probability = 0;
};

}  // namespace pinna

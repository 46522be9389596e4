#include "models/whisper/repetition.h"

#include <zlib.h>

#include <algorithm>

#include "core/error.h"
#include "core/text.h"

namespace pinna::whisper {
namespace {

constexpr size_t min_repeats = 2;  // after the first time
constexpr size_t min_repeated_tokens = 8;
// A fast speaker of English comes to 7 tokens a second, commas included.
constexpr int64_t max_tokens_a_second = 12;
constexpr size_t min_telling_pieces = 3;  // fewer often recur by chance
constexpr size_t min_echo_tokens = 12;
constexpr size_t countable_repeats = 2;  // after the first time

TokenIds text_of(std::span<const int32_t> tokens, const SpecialTokens& special) {
  TokenIds text;
  std::ranges::copy_if(tokens, std::back_inserter(text), [&](int32_t id) { return special.is_text(id); });
  return text;
}

// The tokens' texts, without case, spaces and punctuation.
std::vector<std::string> spoken_pieces(const Hypothesis& hypothesis, const Tokenizer& tokenizer) {
  std::vector<std::string> pieces;
  for (const int32_t id : hypothesis.tokens) {
    if (has_letters(tokenizer.bytes(id))) pieces.push_back(lower_case(trim(tokenizer.bytes(id))));
  }
  return pieces;
}

}  // namespace

bool echoes(const Hypothesis& hypothesis, std::span<const int32_t> history, const SpecialTokens& special) {
  const TokenIds text = text_of(hypothesis.tokens, special);
  const TokenIds earlier = text_of(history, special);
  for (size_t first = 0; first + min_echo_tokens <= text.size(); ++first) {
    if (!std::ranges::search(earlier, std::span(text).subspan(first, min_echo_tokens)).empty()) return true;
  }
  return false;
}

bool repeats_past_counting(const Hypothesis& hypothesis, const Tokenizer& tokenizer) {
  const std::vector<std::string> pieces = spoken_pieces(hypothesis, tokenizer);
  for (size_t period = 1; period < pieces.size(); ++period) {
    size_t run = 0;
    for (size_t index = period; index < pieces.size(); ++index) {
      run = pieces[index] == pieces[index - period] ? run + 1 : 0;
      if (run >= (countable_repeats + 1) * period) return true;
    }
  }
  return false;
}

bool ends_in_repeat(const Hypothesis& hypothesis, const Tokenizer& tokenizer) {
  const std::vector<std::string> pieces = spoken_pieces(hypothesis, tokenizer);
  for (size_t length = 1; length < pieces.size(); ++length) {
    const auto tail = pieces.end() - length;
    const bool fits_twice = 2 * length <= pieces.size();
    const bool repeats =
        std::equal(tail, pieces.end(), pieces.begin()) || (fits_twice && std::equal(tail, pieces.end(), tail - length));
    if (repeats && (length >= min_telling_pieces || 2 * length >= pieces.size())) return true;
  }
  return false;
}

float compression_ratio(std::string_view text) {
  uLongf size = compressBound(text.size());
  std::vector<Bytef> compressed(size);
  if (compress(compressed.data(), &size, reinterpret_cast<const Bytef*>(text.data()), text.size()) != Z_OK) {
    fail(ErrorCode::out_of_memory, "zlib has no memory to measure the text's repetition");
  }
  return static_cast<float>(text.size()) / static_cast<float>(size);
}

bool overruns(const Hypothesis& hypothesis, const SpecialTokens& special, int64_t speech_ms) {
  const size_t speakable = min_repeated_tokens + speech_ms * max_tokens_a_second / 1000;
  return !hypothesis.ended || text_of(hypothesis.tokens, special).size() > speakable;
}

std::optional<size_t> start_of_final_repeats(const Hypothesis& hypothesis, const SpecialTokens& special) {
  std::vector<size_t> text;  // where the text tokens are: the timestamps between repeats differ
  for (size_t index = 0; index < hypothesis.tokens.size(); ++index) {
    if (special.is_text(hypothesis.tokens[index])) text.push_back(index);
  }

  for (size_t period = 1; period * (min_repeats + 1) <= text.size(); ++period) {
    size_t first_repeat = text.size();
    while (first_repeat > period &&
           hypothesis.tokens[text[first_repeat - 1]] == hypothesis.tokens[text[first_repeat - 1 - period]]) {
      --first_repeat;
    }
    if (text.size() - first_repeat >= std::max(min_repeats * period, min_repeated_tokens)) return text[first_repeat];
  }
  return std::nullopt;
}

}  // namespace pinna::whisper

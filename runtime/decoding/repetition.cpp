#include "decoding/repetition.h"

#include <zlib.h>

#include <algorithm>

#include "core/error.h"
#include "core/text.h"

namespace pinna {
namespace {

// A loop has at least this many repeats after its first round, and they have at least this many tokens together.
constexpr size_t min_repeats = 2;
constexpr size_t min_repeated_tokens = 8;
// A fast speaker of English comes to 7 tokens a second, commas included.
constexpr int64_t max_tokens_a_second = 12;
constexpr size_t min_telling_pieces = 3;  // Fewer tokens than this often recur by chance.
constexpr size_t min_history_repeat_tokens = 12;
constexpr size_t countable_repeats = 2;  // A model counts this many repeats, after the first round, reliably.

TokenIds text_of(std::span<const int32_t> tokens, const TextCodec& codec) {
  TokenIds text;
  std::ranges::copy_if(tokens, std::back_inserter(text), [&](int32_t id) { return codec.is_text(id); });
  return text;
}

// Returns the texts of the tokens that have letters, in lower case and without spaces.
std::vector<std::string> spoken_pieces(const Hypothesis& hypothesis, const TextCodec& codec) {
  std::vector<std::string> pieces;
  for (const int32_t id : hypothesis.tokens) {
    if (has_letters(codec.bytes(id))) pieces.push_back(lower_case(trim(codec.bytes(id))));
  }
  return pieces;
}

}  // namespace

bool repeats_history(const Hypothesis& hypothesis, std::span<const int32_t> history, const TextCodec& codec) {
  const TokenIds text = text_of(hypothesis.tokens, codec);
  const TokenIds earlier = text_of(history, codec);
  for (size_t first = 0; first + min_history_repeat_tokens <= text.size(); ++first) {
    if (!std::ranges::search(earlier, std::span(text).subspan(first, min_history_repeat_tokens)).empty()) return true;
  }
  return false;
}

bool has_long_run_of_repeats(const Hypothesis& hypothesis, const TextCodec& codec) {
  const std::vector<std::string> pieces = spoken_pieces(hypothesis, codec);
  for (size_t period = 1; period < pieces.size(); ++period) {
    size_t run = 0;
    for (size_t index = period; index < pieces.size(); ++index) {
      run = pieces[index] == pieces[index - period] ? run + 1 : 0;
      if (run >= (countable_repeats + 1) * period) return true;
    }
  }
  return false;
}

bool ends_in_repeat(const Hypothesis& hypothesis, const TextCodec& codec) {
  const std::vector<std::string> pieces = spoken_pieces(hypothesis, codec);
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

bool outruns_speech(const Hypothesis& hypothesis, const TextCodec& codec, int64_t speech_ms) {
  const size_t speakable = min_repeated_tokens + speech_ms * max_tokens_a_second / 1000;
  return !hypothesis.ended || text_of(hypothesis.tokens, codec).size() > speakable;
}

std::optional<size_t> start_of_final_repeats(const Hypothesis& hypothesis, const TextCodec& codec) {
  // Only text tokens are compared, since the timestamps between repeats differ. This holds their indices.
  std::vector<size_t> text;
  for (size_t index = 0; index < hypothesis.tokens.size(); ++index) {
    if (codec.is_text(hypothesis.tokens[index])) text.push_back(index);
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

}  // namespace pinna

#include "text/transcript.h"

#include <algorithm>

namespace pinna {
namespace {

template <class Span>
void clamp_span(Span& span, int64_t earliest_ms, int64_t latest_ms) {
  span.from_ms = std::clamp(span.from_ms, earliest_ms, latest_ms);
  span.to_ms = std::clamp(span.to_ms, span.from_ms, latest_ms);
}

// Applies `move` to every start and end of the segment's words, letters and tokens.
template <class Move>
void move_inner_times(Segment& segment, Move move) {
  const auto move_both = [&](auto& timed) {
    timed.from_ms = move(timed.from_ms);
    timed.to_ms = move(timed.to_ms);
  };
  std::ranges::for_each(segment.words, move_both);
  for (Word& word : segment.words) std::ranges::for_each(word.letters, move_both);
  std::ranges::for_each(segment.tokens, move_both);
}

}  // namespace

void keep_last(TokenIds& tokens, size_t most) {
  tokens.erase(tokens.begin(), tokens.end() - std::min(most, tokens.size()));
}

void set_speaker(Segment& segment, const std::string& speaker) {
  segment.speaker = speaker;
  for (Word& word : segment.words) word.speaker = speaker;
}

void shift(Segment& segment, int64_t ms) {
  segment.from_ms += ms;
  segment.to_ms += ms;
  move_inner_times(segment, [ms](int64_t time) { return time + ms; });
}

void keep_in_order(Segment& segment, int64_t earliest_ms, int64_t latest_ms) {
  clamp_span(segment, std::min(earliest_ms, latest_ms), latest_ms);
  for (Token& token : segment.tokens) clamp_span(token, segment.from_ms, segment.to_ms);
  int64_t spoken_ms = segment.from_ms;
  for (Word& word : segment.words) {
    clamp_span(word, spoken_ms, segment.to_ms);
    for (Letter& letter : word.letters) clamp_span(letter, word.from_ms, word.to_ms);
    spoken_ms = word.to_ms;
  }
}

void squeeze_words_in(Segment& segment) {
  if (segment.words.empty()) return;
  // What sticks out, and as much again inside the edge, is played at twice the speed.
  const int64_t start_pivot = 2 * segment.from_ms - segment.words.front().from_ms;
  if (start_pivot > segment.from_ms) {
    move_inner_times(segment, [&](int64_t time) { return std::max(time, (time + start_pivot) / 2); });
  }
  const int64_t end_pivot = 2 * segment.to_ms - segment.words.back().to_ms;
  if (end_pivot < segment.to_ms) {
    move_inner_times(segment, [&](int64_t time) { return std::min(time, (time + end_pivot) / 2); });
  }
  keep_in_order(segment, segment.from_ms, segment.to_ms);
}

void fit_tokens_to_words(Segment& segment) {
  auto next = segment.tokens.begin();
  size_t token_bytes = 0;
  size_t word_bytes = 0;
  for (const Word& word : segment.words) {
    for (; next != segment.tokens.end() && next->special; ++next) next->from_ms = next->to_ms = word.from_ms;
    const auto first = next;
    word_bytes += word.text.size();
    for (; next != segment.tokens.end() && token_bytes < word_bytes; ++next) token_bytes += next->text.size();
    if (first == next) continue;
    const int64_t old_from_ms = first->from_ms;
    const int64_t old_length_ms = std::max<int64_t>(std::prev(next)->to_ms - old_from_ms, 1);
    const auto moved = [&](int64_t ms) {
      return word.from_ms + (word.to_ms - word.from_ms) * (ms - old_from_ms) / old_length_ms;
    };
    for (Token& token : std::span(first, next)) {
      token.from_ms = moved(token.from_ms);
      token.to_ms = moved(token.to_ms);
    }
    std::prev(next)->to_ms = word.to_ms;
  }
  for (; next != segment.tokens.end(); ++next) next->from_ms = next->to_ms = segment.to_ms;
}

void drop_word_times(Segment& segment) {
  segment.words.clear();
  for (Token& token : segment.tokens) {
    token.from_ms = segment.from_ms;
    token.to_ms = segment.to_ms;
  }
}

int64_t last_word_end_ms(std::span<const Segment> segments) {
  const auto has_words = [](const Segment& segment) { return !segment.words.empty(); };
  const auto last = std::find_if(segments.rbegin(), segments.rend(), has_words);
  return last != segments.rend() ? last->words.back().to_ms : segments.back().to_ms;
}

Segment slice_words(const Segment& segment, size_t from, size_t to) {
  Segment part{.words = {segment.words.begin() + from, segment.words.begin() + to},
               .mean_logprob = segment.mean_logprob,
               .no_speech_probability = segment.no_speech_probability,
               .language = segment.language,
               .speaker = segment.speaker};
  if (part.words.empty()) return part;
  part.from_ms = part.words.front().from_ms;
  part.to_ms = part.words.back().to_ms;
  for (const Word& word : part.words) part.text += word.text;

  size_t first_byte = 0;
  for (size_t index = 0; index < from; ++index) first_byte += segment.words[index].text.size();
  // The slice with the last word also takes the tokens without text that follow it, such as a closing timestamp.
  const size_t end_byte = to == segment.words.size() ? SIZE_MAX : first_byte + part.text.size();
  size_t byte = 0;
  for (const Token& token : segment.tokens) {
    if (byte >= first_byte && byte < end_byte) part.tokens.push_back(token);
    byte += token.text.size();
  }
  return part;
}

}  // namespace pinna

#include "text/transcript.h"

#include <algorithm>

namespace pinna {
namespace {

template <class Span>
void clamp_span(Span& span, int64_t earliest_ms, int64_t latest_ms) {
  span.from_ms = std::clamp(span.from_ms, earliest_ms, latest_ms);
  span.to_ms = std::clamp(span.to_ms, span.from_ms, latest_ms);
}

}  // namespace

void shift(Segment& segment, int64_t ms) {
  const auto move = [ms](auto& timed) {
    timed.from_ms += ms;
    timed.to_ms += ms;
  };
  move(segment);
  std::ranges::for_each(segment.words, move);
  std::ranges::for_each(segment.tokens, move);
}

void keep_in_order(Segment& segment, int64_t earliest_ms, int64_t latest_ms) {
  clamp_span(segment, std::min(earliest_ms, latest_ms), latest_ms);
  for (Token& token : segment.tokens) clamp_span(token, segment.from_ms, segment.to_ms);
  int64_t spoken_ms = segment.from_ms;
  for (Word& word : segment.words) {
    clamp_span(word, spoken_ms, segment.to_ms);
    spoken_ms = word.to_ms;
  }
}

}  // namespace pinna

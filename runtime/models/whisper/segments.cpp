#include "models/whisper/segments.h"

#include "core/text.h"

namespace pinna::whisper {

WindowText split_segments(const Tokenizer& tokenizer, const Hypothesis& hypothesis, FrameRange window) {
  const SpecialTokens& special = tokenizer.special();
  const std::span<const int32_t> tokens = hypothesis.tokens;
  const std::vector<float> probabilities = hypothesis.probabilities();
  const auto is_timestamp = [&](size_t index) { return special.is_timestamp(tokens[index]); };
  const auto frame_at = [&](size_t index) { return window.from + special.timestamp_ms(tokens[index]) / frame_ms; };

  WindowText text;
  size_t first = 0;
  const auto add_segment = [&](size_t end, int64_t from, int64_t to) {
    text.segments.push_back(make_segment(tokenizer, tokens.subspan(first, end - first),
                                         std::span(probabilities).subspan(first, end - first), from * frame_ms,
                                         to * frame_ms));
    text.last_frame = to;
    first = end;
  };
  for (size_t index = 1; index < tokens.size(); ++index) {
    if (is_timestamp(index - 1) && is_timestamp(index)) add_segment(index, frame_at(first), frame_at(index - 1));
  }

  const size_t count = tokens.size();
  if (count >= 2 && !is_timestamp(count - 2) && is_timestamp(count - 1)) text.ending = Ending::closed;
  if (text.segments.empty()) {
    int64_t to = window.to;
    for (size_t index = 0; index < count; ++index) {
      if (is_timestamp(index) && frame_at(index) > window.from) to = frame_at(index);
    }
    add_segment(count, window.from, to);
  } else if (text.ending == Ending::closed) {
    add_segment(count, frame_at(first), frame_at(count - 1));
  } else {
    text.ending = Ending::unfinished;
  }
  return text;
}

bool is_blank(const Segment& segment) { return segment.from_ms == segment.to_ms || trim(segment.text).empty(); }

}  // namespace pinna::whisper

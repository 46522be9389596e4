#include "pipelines/segment_times.h"

#include <array>
#include <cstdlib>
#include <optional>

#include "core/text.h"
#include "text/text_normaliser.h"

namespace pinna {
namespace {

// These two are in frames: how far a model's timestamps, and the edges of the VAD's regions, are commonly off.
constexpr int64_t timestamp_error = 50;
constexpr int64_t vad_error = 10;

// A word is taken to last no longer than this, plus so much for each of its letters.
constexpr int64_t longest_word_ms = 500;
constexpr int64_t longest_letter_ms = 100;

bool ends_with_any(std::string_view text, std::initializer_list<std::string_view> marks) {
  return std::ranges::any_of(marks, [&](std::string_view mark) { return text.ends_with(mark); });
}

bool ends_sentence(const Word& word) { return ends_with_any(word.text, {".", "?", "!", "。", "？", "！"}); }

// Cuts a span back to the range from its first speech to its last, with a margin. A span without speech stays as it is.
template <class Timed>
void trim_to_speech(Timed& timed, const AudioChunk& chunk) {
  std::optional<FrameRange> spoken;
  for (const FrameRange& region : chunk.speech) {
    if (region.intersection(frames_of(timed)).length() > 0) spoken = {spoken.value_or(region).from, region.to};
  }
  if (!spoken) return;
  timed.from_ms = std::max(timed.from_ms, (spoken->from - vad_error) * frame_ms);
  timed.to_ms = std::min(timed.to_ms, (spoken->to + vad_error) * frame_ms);
}

// Alignment places a word's end well, but may start it in earlier speech. So a word that spans a pause is moved to the
// last region that holds a real part of it.
void fit_word(Word& word, const AudioChunk& chunk) {
  FrameRange best;
  for (const FrameRange& region : chunk.speech) {
    const FrameRange shared = region.intersection(frames_of(word));
    if (shared.length() > std::min(best.length(), 2 * vad_error)) best = shared;
  }
  if (best.length() > 0) {
    word.from_ms = std::max(word.from_ms, (best.from - vad_error) * frame_ms);
    word.to_ms = std::min(word.to_ms, (best.to + vad_error) * frame_ms);
  }
  word.from_ms = std::max(word.from_ms, word.to_ms - longest_word_ms - longest_letter_ms * spoken_length(word.text));
}

}  // namespace

int64_t spoken_length(std::string_view text) {
  constexpr int64_t letters_a_digit = 6;
  return std::ssize(text) + (letters_a_digit - 1) * std::ranges::count_if(text, is_digit);
}

int64_t snap_to_pause(int64_t frame, const AudioChunk& chunk) {
  int64_t nearest = frame;
  int64_t distance = timestamp_error + 1;
  // The silence before the first region and after the last count as pauses too.
  for (size_t index = 0; index <= chunk.speech.size(); ++index) {
    const bool first = index == 0;
    const bool last = index == chunk.speech.size();
    if (last && !chunk.ends_in_pause) break;
    const int64_t from = first ? chunk.from : std::min(chunk.speech[index - 1].to + vad_error, chunk.to);
    const int64_t to = last ? chunk.to : chunk.speech[index].from - vad_error / 2;
    const int64_t inside = std::max(from, std::min(frame, to));
    if (std::abs(inside - frame) >= distance) continue;
    distance = std::abs(inside - frame);
    nearest = inside;
  }
  return nearest;
}

void drop_unspoken(std::vector<Segment>& segments, const AudioChunk& chunk) {
  std::erase_if(segments, [&](const Segment& segment) {
    const FrameRange placed = frames_of(segment);
    return placed.length() == 0 || !has_letters(segment.text) || placed.from >= chunk.to ||
           chunk.speech_frames({placed.from - timestamp_error, placed.to + timestamp_error}) == 0;
  });
}

void fit_segment_to_speech(Segment& segment, const AudioChunk& chunk) {
  const FrameRange snapped{snap_to_pause(segment.from_ms / frame_ms, chunk),
                           snap_to_pause(segment.to_ms / frame_ms, chunk)};
  if (chunk.speech_frames(snapped) > 0) {
    segment.from_ms = snapped.from * frame_ms;
    segment.to_ms = snapped.to * frame_ms;
  }
  trim_to_speech(segment, chunk);
}

void fit_words_to_speech(Segment& segment, const AudioChunk& chunk) {
  if (segment.words.empty()) return;
  for (Word& word : segment.words) fit_word(word, chunk);
  segment.from_ms = segment.words.front().from_ms;
  segment.to_ms = std::max(segment.from_ms, segment.words.back().to_ms);
}

void extend_to_pauses(std::vector<Segment>& segments, const AudioChunk& chunk) {
  for (size_t index = 0; index < segments.size(); ++index) {
    Segment& segment = segments[index];
    const int64_t earliest_ms = index > 0 ? segments[index - 1].to_ms : chunk.from * frame_ms;
    const int64_t latest_ms = index + 1 < segments.size() ? segments[index + 1].from_ms : chunk.to * frame_ms;
    const int64_t from_ms = snap_to_pause(segment.from_ms / frame_ms, chunk) * frame_ms;
    const int64_t to_ms = snap_to_pause(segment.to_ms / frame_ms, chunk) * frame_ms;
    segment.from_ms = std::min(segment.from_ms, std::max(from_ms, earliest_ms));
    segment.to_ms = std::max(segment.to_ms, std::min(to_ms, latest_ms));
  }
}

std::vector<Segment> split_into_sentences(const Segment& segment) {
  // The longer a segment has become, the weaker the break that ends it. A full stop without a pause may be an
  // abbreviation's.
  constexpr int64_t long_pause_ms = 1000;
  constexpr int64_t short_pause_ms = 100;
  constexpr int64_t long_segment_ms = 7000;
  constexpr int64_t overlong_segment_ms = 12000;
  const std::vector<Word>& words = segment.words;
  std::vector<Segment> sentences;
  for (size_t first = 0, end = 1; end <= words.size(); ++end) {
    const Word& word = words[end - 1];
    const int64_t pause_ms = end < words.size() ? words[end].from_ms - word.to_ms : long_pause_ms;
    const int64_t length_ms = word.to_ms - words[first].from_ms;
    const bool breaks = pause_ms >= long_pause_ms ||
                        (pause_ms >= short_pause_ms && (ends_sentence(word) || length_ms >= long_segment_ms)) ||
                        (length_ms >= overlong_segment_ms && ends_clause(word));
    if (!breaks) continue;
    sentences.push_back(slice_words(segment, first, end));
    first = end;
  }
  return sentences;
}

bool ends_clause(const Word& word) {
  return ends_sentence(word) || ends_with_any(word.text, {",", ";", ":", "、", "，"});
}

}  // namespace pinna

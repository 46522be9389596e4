#include "pipelines/coverage.h"

#include "pipelines/chunking.h"
#include "pipelines/segment_times.h"
#include "text/text_normaliser.h"

namespace pinna {
namespace {

// The durations here are in frames.
// This much speech outside any segment is worth a look, even if it is only the edge of a region.
constexpr int64_t suspect_speech = 30;
// Read speech has about 16 letters a second between its pauses. A segment with fewer than this may have skipped words.
constexpr int64_t slow_letters_a_second = 11;
// A segment of several utterances may have skipped a whole one, and is suspect sooner.
constexpr int64_t slow_letters_across_utterances = 13;
constexpr int64_t fastest_letters_a_second = 30;
// A model tends to skip whole utterances. Its text can still look dense enough if the utterance is a brief answer, or
// lies beyond a long pause.
constexpr int64_t utterance_pause = 50;
constexpr int64_t brief_utterance = 100;
constexpr int64_t long_pause = 100;
// Word times are not exact, so a part of a region is a gap only if it is this long, or is nearly all of the region.
constexpr int64_t min_partial_gap = 80;
constexpr int64_t whole_region_percent = 75;

bool has_speech_outside(std::span<const Segment> segments, const FrameRange& region) {
  int64_t outside = region.length();
  for (const Segment& segment : segments) outside -= region.intersection(frames_of(segment)).length();
  return outside >= std::min(region.length(), suspect_speech);
}

bool has_too_few_words(const Segment& segment, const AudioChunk& chunk, std::span<const FrameRange> utterances) {
  const auto is_spanned = [&](const FrameRange& utterance) {
    return utterance.intersection(frames_of(segment)).length() > 0;
  };
  const int64_t rate =
      std::ranges::count_if(utterances, is_spanned) > 1 ? slow_letters_across_utterances : slow_letters_a_second;
  const int64_t explained = spoken_length(segment.text) * 1000 / frame_ms / rate;
  return chunk.speech_frames(frames_of(segment)) > explained + suspect_speech;
}

bool spans_skippable_utterance(const Segment& segment, std::span<const FrameRange> utterances) {
  const FrameRange* previous = nullptr;
  for (const FrameRange& utterance : utterances) {
    if (utterance.intersection(frames_of(segment)).length() == 0) continue;
    if (previous != nullptr && (utterance.from - previous->to >= long_pause ||
                                std::min(utterance.length(), previous->length()) < brief_utterance)) {
      return true;
    }
    previous = &utterance;
  }
  return false;
}

// Returns the gap in a range that has no words, if there is one.
std::optional<FrameRange> gap_within(FrameRange wordless, const AudioChunk& chunk) {
  std::optional<FrameRange> gap;
  for (const SpeechRange& region : chunk.speech) {
    FrameRange part = region.intersection(wordless);
    const bool whole = !region.clipped && part.length() * 100 >= region.length() * whole_region_percent;
    if (!whole && part.length() < min_partial_gap) continue;
    // A sliver that a neighbouring word has claimed is an error of the alignment.
    if (part.from - region.from < suspect_speech) part.from = region.from;
    if (region.to - part.to < suspect_speech) part.to = region.to;
    gap = {gap.value_or(part).from, part.to};
  }
  return gap;
}

std::vector<Word> all_words(std::span<const Segment> segments) {
  std::vector<Word> words;
  for (const Segment& segment : segments) words.insert(words.end(), segment.words.begin(), segment.words.end());
  return words;
}

bool had_time_to_say(std::span<const Word> words, const AudioChunk& chunk) {
  int64_t letters = 0;
  for (const Word& word : words) letters += spoken_length(word.text);
  const int64_t speech_ms = chunk.speech_frames({frames_of(words.front()).from, frames_of(words.back()).to}) * frame_ms;
  return letters * 1000 <= speech_ms * fastest_letters_a_second;
}

bool has_pause_between(const Word& one, const Word& next, const AudioChunk& chunk) {
  const FrameRange between{(one.from_ms + one.to_ms) / 2 / frame_ms, (next.from_ms + next.to_ms) / 2 / frame_ms};
  return chunk.speech_frames(between) < between.length();
}

// Returns how many words both end `left` and start `right`, if they were said only once. That happens where alignment
// misplaced them, or where a gap's edge cuts through a word or two, which both sides then hear.
size_t doubled_words(std::span<const Word> left, std::span<const Word> right, const AudioChunk& chunk) {
  constexpr size_t max_cut_words = 2;
  const TextNormaliser normaliser;
  const auto same = [&](const Word& one, const Word& other) {
    return normaliser.key(one.text) == normaliser.key(other.text);
  };
  for (size_t count = std::min(left.size(), right.size()); count > 0; --count) {
    if (!std::ranges::equal(left.last(count), right.first(count), same)) continue;
    const bool spoken_twice = had_time_to_say(left.last(count), chunk) && had_time_to_say(right.first(count), chunk) &&
                              (count > max_cut_words || has_pause_between(left.back(), right.front(), chunk));
    return spoken_twice ? 0 : count;
  }
  return 0;
}

}  // namespace

bool may_have_gaps(std::span<const Segment> segments, const AudioChunk& chunk) {
  const std::vector<FrameRange> utterances = utterances_of(chunk, utterance_pause);
  return std::ranges::any_of(chunk.speech,
                             [&](const FrameRange& region) { return has_speech_outside(segments, region); }) ||
         std::ranges::any_of(segments, [&](const Segment& segment) {
           return has_too_few_words(segment, chunk, utterances) || spans_skippable_utterance(segment, utterances);
         });
}

std::vector<FrameRange> find_gaps(std::span<const Segment> segments, const AudioChunk& chunk) {
  const std::vector<Word> words = all_words(segments);
  if (words.empty() && !chunk.speech.empty()) return {{chunk.speech.front().from, chunk.speech.back().to}};
  std::vector<FrameRange> gaps;
  int64_t covered_to = chunk.from;
  const auto add_gap_up_to = [&](int64_t frame) {
    if (const std::optional<FrameRange> gap = gap_within({covered_to, frame}, chunk)) gaps.push_back(*gap);
  };
  for (const Word& word : words) {
    add_gap_up_to(frames_of(word).from);
    covered_to = std::max(covered_to, frames_of(word).to);
  }
  add_gap_up_to(chunk.to);
  return gaps;
}

void split_at_gaps(std::vector<Segment>& segments, std::span<const FrameRange> gaps) {
  for (const FrameRange& gap : gaps) {
    const auto is_before = [&](const Word& word) { return lies_before(word, gap); };
    for (auto segment = segments.begin(); segment != segments.end(); ++segment) {
      const size_t before = std::ranges::find_if_not(segment->words, is_before) - segment->words.begin();
      if (before == 0 || before == segment->words.size()) continue;
      Segment rest = slice_words(*segment, before, segment->words.size());
      *segment = slice_words(*segment, 0, before);
      segments.insert(segment + 1, std::move(rest));
      break;
    }
  }
}

void drop_doubled_words(std::vector<Segment>& recovered, std::span<const Segment> segments, FrameRange gap,
                        const AudioChunk& chunk) {
  if (recovered.empty()) return;
  const std::vector<Word> words = all_words(segments);
  const auto after = std::ranges::find_if_not(words, [&](const Word& word) { return lies_before(word, gap); });
  Segment& first = recovered.front();
  first = slice_words(first, doubled_words({words.begin(), after}, first.words, chunk), first.words.size());
  Segment& last = recovered.back();
  last = slice_words(last, 0, last.words.size() - doubled_words(last.words, {after, words.end()}, chunk));
  std::erase_if(recovered, [](const Segment& segment) { return segment.words.empty(); });
}

}  // namespace pinna

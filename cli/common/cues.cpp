#include "cli/common/cues.h"

#include <utf8.h>

#include <algorithm>

#include "cli/common/failure.h"
#include "cli/common/writers.h"
#include "pinna/pinna.hpp"

namespace pinna::demo {
namespace {

std::vector<pinna_word> words_of(std::span<const Segment> segments) {
  std::vector<pinna_word> words;
  for (const Segment& segment : segments) {
    const char* speaker = segment.speaker.c_str();
    if (segment.words.empty()) words.push_back({segment.text.c_str(), segment.from_ms, segment.to_ms, 1, speaker});
    for (const Word& word : segment.words) {
      words.push_back({word.text.c_str(), word.from_ms, word.to_ms, word.probability, speaker, {}, word.unspoken});
    }
  }
  return words;
}

int32_t longest_label(std::span<const Segment> segments) {
  int32_t longest = 0;
  for (const Segment& segment : segments) {
    const std::string label = speaker_label(segment.speaker) + " ";
    longest = std::max(longest, static_cast<int32_t>(utf8::unchecked::distance(label.begin(), label.end())));
  }
  return longest;
}

// A cue takes its language and its scores from the segment in which it starts. Those of other speakers may overlap it.
Segment to_cue(const pinna_event& event, std::span<const Segment> segments) {
  Segment cue = to_segment(event);
  const auto later = std::ranges::upper_bound(segments.subspan(1), cue.words.front().from_ms, {}, &Segment::from_ms);
  const auto own = std::ranges::find(std::reverse_iterator(later), segments.rend(), cue.speaker, &Segment::speaker);
  const Segment& source = own != segments.rend() ? *own : *std::prev(later);
  cue.language = source.language;
  cue.mean_logprob = source.mean_logprob;
  cue.no_speech_probability = source.no_speech_probability;
  cue.has_lines = true;
  if (source.words.empty()) cue.words.clear();
  return cue;
}

}  // namespace

std::vector<Segment> to_cues(std::span<const Segment> segments, pinna_cue_options options, bool shows_labels) {
  if (shows_labels) options.label_length = std::min(longest_label(segments), options.line_length);
  // Waiting on an engine of its own cannot take the events of the program's other jobs.
  Engine engine;
  const std::vector<pinna_word> words = words_of(segments);
  if (engine.build_cues(words.data(), words.size(), options) == 0) fail("out of memory");
  std::vector<Segment> cues;
  for (const pinna_event* event = nullptr; (event = engine.wait()) != nullptr;) {
    if (event->type == PINNA_EVENT_DONE) return cues;
    if (is_final(*event)) throw Failure(event->text);
    cues.push_back(to_cue(*event, segments));
  }
  fail("out of memory");
}

}  // namespace pinna::demo

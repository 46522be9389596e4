#include "pipelines/live/streamed_utterances.h"

#include <utility>

#include "audio/vad/vad.h"
#include "decoding/ctc_search.h"
#include "pipelines/segment_times.h"

namespace pinna {
namespace {

// A model emits a word's last token up to this long after its sound.
constexpr int64_t emission_delay_ms = 240;
// No token is ever taken back, so text is held only to give segments of a useful length. It becomes final at the end of
// a clause, at this length, or after this much silence in an utterance that the app holds open.
constexpr int64_t longest_segment_ms = 7000;
constexpr int64_t longest_held_silence_ms = 2000;
constexpr size_t every_word = SIZE_MAX;

}  // namespace

StreamedUtterances::StreamedUtterances(StreamRecogniser& recogniser, const Utterances::Options& options,
                                       EventSink& sink)
    : recogniser_(recogniser), options_(options), sink_(sink), tracker_(live_speech_tracker()) {}

void StreamedUtterances::push(std::span<const float> samples, std::span<const float> probabilities) {
  samples_ += std::ssize(samples);
  for (const float probability : probabilities) {
    tracker_.push(probability);
    const std::optional<SpeechRegion> speech = tracker_.current();
    if (!speech) continue;
    hear_speech(origin_ms_ + ms_from_samples(speech->from), origin_ms_ + ms_from_samples(speech->to));
    const bool clear = is_clear_speech(speech->confident, ms_from_samples(speech->to - speech->from));
    found_clear_speech_ |= clear;
    if (utterance_) utterance_->clear |= clear;
  }
  add(recogniser_.push(samples));
  step();
}

void StreamedUtterances::break_off(Utterances::Break reason, int64_t resume_at) {
  add(recogniser_.finish());
  const int64_t at_ms = ms_from_samples(resume_at);
  if (reason != Utterances::Break::loss && utterance_) {
    close_utterance(at_ms);
  } else {
    commit(every_word);
    if (reason == Utterances::Break::end_of_utterance) {
      sink_.report({.type = EventType::utterance_done, .content = {.to_ms = at_ms}, .no_speech = true});
    }
  }
  origin_ms_ = speech_to_ms_ = at_ms;
  samples_ = 0;
  tracker_ = live_speech_tracker();
}

void StreamedUtterances::hear_speech(int64_t from_ms, int64_t to_ms) {
  to_ms = std::min(to_ms, position_ms());
  if (to_ms <= speech_to_ms_) return;
  if (!utterance_) {
    utterance_ = {.from_ms = std::max(from_ms, speech_to_ms_)};
    sink_.report_span(EventType::speech_started, utterance_->from_ms, 0);
  }
  speech_to_ms_ = to_ms;
}

// A word counts as speech even where the VAD heard none.
void StreamedUtterances::add(std::vector<Token> tokens) {
  for (Token& token : tokens) {
    token.from_ms += origin_ms_;
    token.to_ms += origin_ms_;
    if (has_letters(token.text)) hear_speech(token.from_ms, token.to_ms);
    open_tokens_.push_back(std::move(token));
  }
}

void StreamedUtterances::step() {
  const int64_t silence_ms = origin_ms_ + ms_from_samples(tracker_.decided_to()) - speech_to_ms_;
  const bool all_decoded = origin_ms_ + recogniser_.decoded_ms() >= speech_to_ms_ + emission_delay_ms;
  if (utterance_ && all_decoded && options_.pause_ms > 0 && silence_ms >= options_.pause_ms) {
    return close_utterance(position_ms());
  }
  // Outside an utterance there can only be punctuation, which a model may emit long after its sentence.
  const bool waits_for_more = utterance_ && !(all_decoded && silence_ms >= longest_held_silence_ms);
  commit(waits_for_more ? words_to_commit(segment_of_tokens(open_tokens_)) : every_word);

  const Segment open = segment_of_tokens(open_tokens_);
  if (!options_.tentative || open.text == tentative_) return;
  tentative_ = open.text;
  sink_.report({.type = EventType::tentative,
                .content = {.text = open.text, .from_ms = open.from_ms, .to_ms = std::min(open.to_ms, position_ms())}});
}

// The last word may still grow.
size_t StreamedUtterances::words_to_commit(const Segment& words) {
  size_t count = std::max<size_t>(words.words.size(), 1) - 1;
  if (count > 0 && words.to_ms - words.from_ms >= longest_segment_ms) return count;
  while (count > 0 && !ends_clause(words.words[count - 1])) --count;
  return count;
}

void StreamedUtterances::commit(size_t words) {
  const Segment open = segment_of_tokens(open_tokens_);
  if (words == 0 || open.words.empty()) return;
  Segment segment = slice_words(open, 0, std::min(words, open.words.size()));
  open_tokens_.erase(open_tokens_.begin(), open_tokens_.begin() + std::ssize(segment.tokens));
  keep_in_order(segment, final_to_ms_, std::max(final_to_ms_, position_ms()));
  segment.language = recogniser_.language();
  final_to_ms_ = segment.to_ms;
  tentative_.clear();
  if (utterance_) utterance_->has_text = true;
  sink_.report({.type = EventType::segment, .content = std::move(segment)});
}

void StreamedUtterances::close_utterance(int64_t at_ms) {
  sink_.report_span(EventType::speech_ended, utterance_->from_ms, speech_to_ms_);
  commit(every_word);
  const Utterance ended = *std::exchange(utterance_, std::nullopt);
  if (!ended.has_text && ended.clear) sink_.report_untranscribed(ended.from_ms, speech_to_ms_);
  sink_.report({.type = EventType::utterance_done, .content = {.to_ms = at_ms}, .no_speech = !ended.has_text});
}

}  // namespace pinna

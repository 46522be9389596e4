#include "models/whisper/window_transcriber.h"

#include <algorithm>

#include "models/whisper/repetition.h"
#include "models/whisper/window_guards.h"

namespace pinna::whisper {
namespace {

// A try that needed more than this went astray, and its text would lead the next window astray too.
constexpr float max_history_temperature = 0.5F;

int64_t last_word_end_ms(const std::vector<Segment>& segments) {
  const auto has_words = [](const Segment& segment) { return !segment.words.empty(); };
  const auto last = std::find_if(segments.rbegin(), segments.rend(), has_words);
  return last != segments.rend() ? last->words.back().to_ms : segments.back().to_ms;
}

}  // namespace

std::vector<Segment> WindowTranscriber::transcribe(Excerpt excerpt, std::optional<LanguageGuess> language,
                                                   Cursor& cursor) const {
  Hearing hearing = hear(excerpt, language, cursor.history);
  while (too_much_at_once(hearing)) {
    std::optional<Excerpt> half = first_half(excerpt);
    if (!half) break;
    excerpt = std::move(*half);
    hearing.window = nullptr;  // its slot may be the only one
    hearing = hear(excerpt, hearing.language, cursor.history);
  }
  if (!hearing.text) {
    cursor.seek = excerpt.to;
    return {};
  }
  if (options_.follows_reference()) {
    settle_as_reference(excerpt, hearing, cursor);
  } else {
    settle(excerpt, hearing, cursor);
  }
  remember(hearing, cursor.history);
  return std::move(hearing.text->segments);
}

std::shared_ptr<const Window> WindowTranscriber::encode(const Excerpt& excerpt) const {
  const float maximum = file_maximum_ ? *file_maximum_ : log_mel_maximum(excerpt.raw_mel);
  return model_.session.encode(excerpt.scaled_mel(maximum), job_context_);
}

WindowTranscriber::Hearing WindowTranscriber::hear(const Excerpt& excerpt, std::optional<LanguageGuess> language,
                                                   const TokenIds& history) const {
  Hearing hearing{.window = encode(excerpt)};
  hearing.language = language ? *language : decoder_.detect_language(*hearing.window);
  hearing.decoded = decoder_.decode(hearing.window, {.language = hearing.language.language,
                                                     .history = history,
                                                     .speech_ms = excerpt.speech_frames(excerpt) * frame_ms,
                                                     .seed = static_cast<uint32_t>(excerpt.from)});
  if (hearing.decoded.silent || is_false_alarm(excerpt, hearing.decoded, options_)) return hearing;
  hearing.text = split_segments(model_.tokenizer, hearing.decoded.hypothesis, excerpt);
  for (Segment& segment : hearing.text->segments) {
    segment.mean_logprob = hearing.decoded.hypothesis.mean_logprob();
    segment.no_speech_probability = hearing.decoded.no_speech_probability;
  }
  return hearing;
}

// The model miscounts a long run of repeats; and if it stops short of its first closing timestamp, nothing tells how
// far it came. Half as much audio is easier, and the detector knows where to cut.
bool WindowTranscriber::too_much_at_once(const Hearing& hearing) const {
  if (!hearing.text) return false;
  const Hypothesis& hypothesis = hearing.decoded.hypothesis;
  return (hearing.text->ending == Ending::open && !hypothesis.ended) ||
         repeats_past_counting(hypothesis, model_.tokenizer);
}

void WindowTranscriber::settle_as_reference(const Excerpt& excerpt, Hearing& hearing, Cursor& cursor) const {
  WindowText& text = *hearing.text;
  const bool words_steer = options_.word_times && options_.procedure == TranscribeOptions::Procedure::reference;
  cursor.seek = text.ending == Ending::unfinished ? text.last_frame : excerpt.to;
  if (words_steer) add_words(excerpt, hearing, cursor);
  if (words_steer && text.ending != Ending::closed && cursor.last_word_end_ms / frame_ms > excerpt.from) {
    cursor.seek = (cursor.last_word_end_ms + frame_ms / 2) / frame_ms;
  }
  std::erase_if(text.segments, is_blank);
  if (!words_steer) add_words(excerpt, hearing, cursor);
}

void WindowTranscriber::settle(const Excerpt& excerpt, Hearing& hearing, Cursor& cursor) const {
  WindowText& text = *hearing.text;
  // The reference would end this one at its opening timestamp.
  if (text.ending == Ending::open) text.segments.front().to_ms = excerpt.to * frame_ms;
  cursor.seek = std::min(next_seek(text, excerpt, options_.detect_speech), excerpt.to);
  drop_unspoken(text.segments, excerpt);
  // A guess from music or noise would spoil the rest of the file, so only text settles the language.
  if (!text.segments.empty()) cursor.language = hearing.language;
  add_words(excerpt, hearing, cursor);
  int64_t earliest_ms = excerpt.from * frame_ms;
  for (Segment& segment : text.segments) {
    fit_to_speech(segment, excerpt);
    keep_in_order(segment, earliest_ms, cursor.seek * frame_ms);
    earliest_ms = segment.to_ms;
  }
}

void WindowTranscriber::add_words(const Excerpt& excerpt, Hearing& hearing, Cursor& cursor) const {
  std::vector<Segment>& segments = hearing.text->segments;
  if (!options_.word_times || segments.empty()) return;
  decoder_.add_words(*hearing.window, excerpt.length(),
                     {.window_start_ms = excerpt.from * frame_ms,
                      .last_speech_ms = cursor.last_word_end_ms,
                      .language = hearing.language.language},
                     segments);
  cursor.last_word_end_ms = last_word_end_ms(segments);
}

void WindowTranscriber::remember(const Hearing& hearing, TokenIds& history) const {
  for (const Segment& segment : hearing.text->segments) {
    for (const Token& token : segment.tokens) history.push_back(token.id);
  }
  int64_t kept = options_.max_history < 0 ? text_positions : options_.max_history;
  if (hearing.decoded.temperature > max_history_temperature) kept = 0;
  history.erase(history.begin(), history.end() - std::min(kept, std::ssize(history)));
}

}  // namespace pinna::whisper

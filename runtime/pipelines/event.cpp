#include "pipelines/event.h"

#include "core/text.h"

namespace pinna {
namespace {

constexpr int64_t longest_unwarned_gap_ms = 2000;
constexpr int64_t shortest_audible_word_ms = 300;

std::string seconds_text(int64_t ms) { return concat(ms / 1000, ".", ms % 1000 / 100, " s"); }

}  // namespace

void EventSink::on_progress(float fraction, int64_t to_ms) {
  report({.type = EventType::progress, .content = {.to_ms = to_ms}, .progress = fraction});
}

void EventSink::on_warning(std::string message) {
  report({.type = EventType::warning, .content = {.text = valid_utf8(message)}});
}

void EventSink::report_language(const LanguageGuess& language) {
  report({.type = EventType::language, .content = {.text = language.code}, .probability = language.probability});
}

void EventSink::report_span(EventType type, int64_t from_ms, int64_t to_ms) {
  report({.type = type, .content = {.from_ms = from_ms, .to_ms = to_ms}});
}

void EventSink::report_untranscribed(int64_t from_ms, int64_t to_ms) {
  report_span(EventType::untranscribed, from_ms, to_ms);
  if (to_ms - from_ms <= longest_unwarned_gap_ms) return;
  on_warning(concat("the VAD found speech from ", seconds_text(from_ms), " to ", seconds_text(to_ms),
                    ", but the model gave no text for it"));
}

void EventSink::warn_if_audible(int64_t audible_ms) {
  if (audible_ms < shortest_audible_word_ms) return;
  on_warning(
      "the audio is not silent, but the VAD found no clear speech in it; if it has speech, such as whispering, turn "
      "the VAD off (--no-vad, or speech_detector in the API)");
}

}  // namespace pinna

#include "engine/live_utterances.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <utility>

#include "audio/vad/vad.h"

namespace pinna {
namespace {

constexpr int64_t shortest_speech = samples_from_ms(96);
constexpr int64_t shortest_gap = samples_from_ms(64);
constexpr int64_t detector_delay = samples_from_ms(100);
// Kept around speech, for the soft sounds that the detector misses.
constexpr int64_t sound_before = samples_from_ms(300);
constexpr int64_t sound_after = samples_from_ms(192);
// An utterance that the app holds open through this much silence gets its text so far.
constexpr int64_t longest_held_silence = samples_from_ms(2000);

constexpr int64_t tentative_interval = samples_from_ms(160);
// Words that passes agree on become final once the window is this long: at the end of a clause, and later anywhere.
constexpr int64_t commit_clauses_from = samples_from_ms(7000);
constexpr int64_t commit_words_from = samples_from_ms(10000);
// Without passes that agree, one pass has to do.
constexpr int64_t longest_window = samples_from_ms(20000);
// A window with more words than a pass has room for is heard in parts, down to this length.
constexpr int64_t shortest_divided_window = samples_from_ms(5000);
constexpr int64_t least_advance = samples_from_ms(1000);
// The last words of a window lack the context that settles them.
constexpr int64_t unsettled_ms = 1500;
// How much sound of final words a window keeps.
constexpr int64_t least_overlap = samples_from_ms(1200);
constexpr int64_t most_overlap = samples_from_ms(2800);

bool ends_clause(const Word& word) {
  return std::ranges::any_of(std::array{".", ",", "?", "!", ";", ":", "。", "、", "，", "？"},
                             [&](const char* mark) { return word.text.ends_with(mark); });
}

size_t settled_words(const Segment& segment, int64_t window_end) {
  const auto is_settled = [&](const Word& word) { return word.to_ms <= ms_from_samples(window_end) - unsettled_ms; };
  return std::ranges::find_if_not(segment.words, is_settled) - segment.words.begin();
}

Event timed_event(EventType type, int64_t from, int64_t to) {
  return {.type = type, .content = {.from_ms = ms_from_samples(from), .to_ms = ms_from_samples(to)}};
}

}  // namespace

Utterances::Utterances(PhraseRecogniser& recogniser, const Options& options, std::stop_token stop,
                       std::function<void(Event)> report)
    : recogniser_(recogniser),
      options_(options),
      stop_(std::move(stop)),
      report_(std::move(report)),
      tracker_(shortest_speech, shortest_gap) {}

void Utterances::set_commands(std::span<const std::string> commands) {
  recogniser_.set_commands(commands);
  wants_commands_ = !commands.empty();
  last_pass_.reset();
  command_ = {};
  if (wants_commands_) report_tentative({});
}

void Utterances::hear(std::span<const float> samples, std::span<const float> probabilities) {
  audio_.insert(audio_.end(), samples.begin(), samples.end());
  for (const float probability : probabilities) {
    tracker_.push(probability);
    if (const std::optional<SpeechRegion> speech = tracker_.current()) follow(*speech);
    step();
  }
  const int64_t needed = window_from_.value_or(std::max(origin_ + tracker_.settled() - sound_before, speech_to_));
  const int64_t spent = std::clamp<int64_t>(needed - audio_from_, 0, std::ssize(audio_));
  audio_.erase(audio_.begin(), audio_.begin() + spent);
  audio_from_ += spent;
}

void Utterances::break_off(Break reason, int64_t resume_at) {
  if (reason == Break::loss) {
    partial_ = true;
    close_window();
  } else {
    if (reason == Break::end_of_utterance && !utterance_) report_done(resume_at);
    close_utterance(resume_at);
  }
  origin_ = audio_from_ = speech_to_ = resume_at;
  tracker_ = SpeechTracker(shortest_speech, shortest_gap);
  audio_.clear();
}

void Utterances::follow(const SpeechRegion& speech) {
  // A region outlasts the window that was closed on it, and must not open another without new speech.
  const SpeechRegion news{std::max(origin_ + speech.from, speech_to_), std::min(origin_ + speech.to, position())};
  if (news.to <= speech_to_) return;
  partial_ |= utterance_ && !window_from_;
  if (!utterance_) report_(timed_event(EventType::speech_started, news.from, 0));
  utterance_ = {utterance_.value_or(news).from, news.to};
  if (!window_from_) {
    window_from_ = std::max(news.from - sound_before, speech_to_);
    earliest_word_ms_ = std::max(earliest_word_ms_, ms_from_samples(news.from - detector_delay));
  }
  speech_to_ = news.to;
}

void Utterances::step() {
  const int64_t silence = origin_ + tracker_.settled() - speech_to_;
  if (options_.pause_ms > 0 && silence >= samples_from_ms(options_.pause_ms)) return close_utterance(position());
  if (!window_from_) return;

  const bool full = position() - *window_from_ >= longest_window;
  if (wants_commands_ ? full : silence >= longest_held_silence) return close_window();
  if (full) shorten_window(window_end());
}

void Utterances::close_utterance(int64_t at) {
  if (utterance_) {
    Event event = timed_event(EventType::speech_ended, utterance_->from, utterance_->to);
    report_(event);
    close_window();
    if (wants_commands_) {
      const Heard heard = partial_ ? Heard{} : command_;
      event.type = EventType::command;
      event.content.text = heard.text.text;
      event.command = heard.command;
      event.probability = heard.score;
      report_(std::move(event));
      has_results_ = true;
    }
    report_done(at);
  }
  utterance_.reset();
  command_ = {};
  partial_ = false;
}

void Utterances::report_done(int64_t at) {
  Event event = timed_event(EventType::utterance_done, 0, at);
  event.no_speech = !std::exchange(has_results_, false);
  report_(std::move(event));
}

void Utterances::close_window() {
  if (!window_from_) return;
  if (!wants_commands_) {
    Heard heard = final_pass(window_end());
    while (const std::optional<int64_t> to = shorter_end(heard, window_end())) {
      shorten_window(*to);
      heard = final_pass(window_end());
    }
    report_final(text_.fresh(heard.text));
    report_tentative({});
  } else if (!partial_) {
    command_ = final_pass(window_end());
  }
  text_.close();
  window_from_.reset();
  last_pass_.reset();
}

// Commits what one pass over the window up to `to` can be trusted with. What follows its last word is heard again.
void Utterances::shorten_window(int64_t to) {
  Heard heard = final_pass(to);
  while (const std::optional<int64_t> shorter = shorter_end(heard, to)) {
    to = *shorter;
    heard = final_pass(to);
  }
  const Segment fresh = text_.fresh(heard.text);
  const int64_t middle = std::midpoint(*window_from_, to);
  const auto is_early = [middle](const Word& word) { return word.from_ms < ms_from_samples(middle); };
  const size_t early_words = std::ranges::find_if_not(fresh.words, is_early) - fresh.words.begin();
  const size_t words = std::max(settled_words(fresh, to), early_words);
  // Even a window without words has to move on.
  commit_and_cut(fresh, words, words > 0 ? *window_from_ + least_advance : middle);
}

// Where to end the next pass, if the one up to `to` had no room for all the words.
std::optional<int64_t> Utterances::shorter_end(const Heard& heard, int64_t to) const {
  const int64_t length = to - *window_from_;
  if (!heard.truncated || length < shortest_divided_window) return std::nullopt;
  return to - length / 3;
}

Utterances::Spare Utterances::spare_pass() const {
  if (!window_from_ || (wants_commands_ && partial_)) return Spare::none;
  const int64_t unheard = window_end() - (last_pass_ ? last_pass_->to : *window_from_ + sound_before);
  const int64_t silence = position() - speech_to_;
  if (silence >= sound_after) return unheard > 0 ? Spare::early : Spare::none;
  // Once the speaker seems to have stopped, another pass would only hold up the early one.
  const bool due = unheard >= tentative_interval && silence < shortest_gap;
  return due && options_.tentative && !wants_commands_ ? Spare::tentative : Spare::none;
}

void Utterances::run_spare_pass(const std::stop_token& stop) {
  last_pass_ = {window_end(), run_pass(window_end(), Effort::quick, stop)};
  if (wants_commands_ || !options_.tentative) return;
  const Segment fresh = text_.fresh(last_pass_->heard.text);
  const size_t agreed = std::min(text_.agree(fresh), settled_words(fresh, window_end()));
  const size_t words = last_pass_->heard.doubtful || last_pass_->heard.truncated ? 0 : words_to_commit(fresh, agreed);
  if (words > 0) return commit_and_cut(fresh, words, *window_from_);
  report_tentative(fresh);
}

size_t Utterances::words_to_commit(const Segment& fresh, size_t agreed) const {
  const int64_t length = window_end() - *window_from_;
  if (length < commit_clauses_from) return 0;
  if (length >= commit_words_from) return agreed;
  while (agreed > 0 && !ends_clause(fresh.words[agreed - 1])) --agreed;
  return agreed;
}

void Utterances::commit_and_cut(const Segment& fresh, size_t words, int64_t earliest_cut) {
  partial_ = true;
  report_final(words_of_segment(fresh, 0, words));
  report_tentative(words_of_segment(fresh, words, fresh.words.size()));

  const int64_t final_to = samples_from_ms(earliest_word_ms_);
  const int64_t cut = quietest_place(std::max(final_to - most_overlap, earliest_cut), final_to - least_overlap);
  if (cut == *window_from_) return;
  window_from_ = cut;
  text_.cut(ms_from_samples(cut));
  last_pass_.reset();
}

void Utterances::report_final(Segment words) {
  if (words.words.empty()) return;
  keep_in_order(words, earliest_word_ms_, ms_from_samples(window_end()));
  earliest_word_ms_ = words.to_ms;
  text_.commit(words);
  tentative_.clear();
  has_results_ = true;
  report_({.type = EventType::segment, .content = std::move(words)});
}

void Utterances::report_tentative(const Segment& words) {
  if (!options_.tentative || words.text == tentative_) return;
  tentative_ = words.text;
  const int64_t from_ms = std::max(words.from_ms, earliest_word_ms_);
  report_({.type = EventType::tentative,
           .content = {.text = words.text, .from_ms = from_ms, .to_ms = std::max(words.to_ms, from_ms)}});
}

Heard Utterances::run_pass(int64_t to, Effort effort, const std::stop_token& stop) {
  Heard heard = recogniser_.hear({samples(*window_from_, to), text_.history()}, effort, stop);
  shift(heard.text, ms_from_samples(*window_from_));
  return heard;
}

Heard Utterances::final_pass(int64_t to) {
  const bool done_early = last_pass_ && last_pass_->to == to;
  Heard heard = done_early ? last_pass_->heard : run_pass(to, Effort::quick, stop_);
  return heard.doubtful ? run_pass(to, Effort::thorough, stop_) : heard;
}

// The detector's last chunk may have been filled up past the audio's end.
int64_t Utterances::position() const {
  return std::min(origin_ + tracker_.position(), audio_from_ + std::ssize(audio_));
}

int64_t Utterances::window_end() const { return std::min(speech_to_ + sound_after, position()); }

// The middle of the quietest two chunks in the range, or `from` if it is empty.
int64_t Utterances::quietest_place(int64_t from, int64_t to) const {
  std::pair best(std::numeric_limits<float>::infinity(), from);
  for (int64_t place = from + vad_chunk; place + vad_chunk <= to; place += vad_chunk / 2) {
    const std::span<const float> around = samples(place - vad_chunk, place + vad_chunk);
    best = std::min(best, {std::inner_product(around.begin(), around.end(), around.begin(), 0.0F), place});
  }
  return best.second;
}

std::span<const float> Utterances::samples(int64_t from, int64_t to) const {
  return std::span(audio_).subspan(from - audio_from_, to - from);
}

}  // namespace pinna

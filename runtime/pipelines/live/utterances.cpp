#include "pipelines/live/utterances.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "audio/vad/vad.h"
#include "pipelines/segment_times.h"

namespace pinna {
namespace {

constexpr int64_t shortest_speech = samples_from_ms(96);
constexpr int64_t shortest_gap = samples_from_ms(64);
// The recogniser is told of pauses only if they are this long, since shorter ones occur inside words.
constexpr int64_t shortest_pause = samples_from_ms(160);
constexpr int64_t vad_delay = samples_from_ms(100);
// A window keeps this much audio around its speech, for the soft sounds that the VAD misses.
constexpr int64_t sound_before = samples_from_ms(300);
constexpr int64_t sound_after = samples_from_ms(192);
// An utterance that the app holds open through this much silence gets its text so far.
constexpr int64_t longest_held_silence = samples_from_ms(2000);

constexpr int64_t tentative_interval = samples_from_ms(160);
// Words that passes agree on become final once the window is this long: first at the end of a clause, later anywhere.
constexpr int64_t commit_clauses_from = samples_from_ms(7000);
constexpr int64_t commit_words_from = samples_from_ms(10000);
// A window with more words than a pass has room for is decoded in parts, down to this length.
constexpr int64_t shortest_divided_window = samples_from_ms(5000);
constexpr int64_t least_advance = samples_from_ms(1000);
// Words that end within this time of the window's end may still change as more audio arrives.
constexpr int64_t unstable_ms = 1500;
// After a cut, the window keeps this much of the sound of its final words.
constexpr int64_t least_overlap = samples_from_ms(1200);
constexpr int64_t most_overlap = samples_from_ms(2800);

size_t stable_words(const Segment& segment, int64_t window_end) {
  const auto is_stable = [&](const Word& word) { return word.to_ms <= ms_from_samples(window_end) - unstable_ms; };
  return std::ranges::find_if_not(segment.words, is_stable) - segment.words.begin();
}

Event timed_event(EventType type, int64_t from, int64_t to) {
  return {.type = type, .content = {.from_ms = ms_from_samples(from), .to_ms = ms_from_samples(to)}};
}

}  // namespace

SpeechTracker live_speech_tracker() { return {shortest_speech, shortest_gap}; }

Utterances::Utterances(PhraseRecogniser& recogniser, const Options& options, std::stop_token stop, EventSink& sink)
    : recogniser_(recogniser),
      options_(options),
      stop_(std::move(stop)),
      sink_(sink),
      longest_window_(recogniser.max_samples() * 2 / 3),
      tracker_(live_speech_tracker()) {}

void Utterances::set_commands(const Commands& commands) {
  recogniser_.set_commands(commands);
  wants_commands_ = !commands.empty();
  last_pass_.reset();
  command_ = {};
  if (wants_commands_) report_tentative({});
}

void Utterances::push(std::span<const float> samples, std::span<const float> probabilities) {
  audio_.insert(audio_.end(), samples.begin(), samples.end());
  for (const float probability : probabilities) {
    tracker_.push(probability);
    if (const std::optional<SpeechRegion> speech = tracker_.current()) follow(*speech);
    step();
  }
  const int64_t needed = window_from_.value_or(std::max(origin_ + tracker_.decided_to() - sound_before, speech_to_));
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
  tracker_ = live_speech_tracker();
  audio_.clear();
}

void Utterances::follow(const SpeechRegion& speech) {
  // A region outlasts the window that was closed on it, and must not open another without new speech.
  const SpeechRegion news{std::max(origin_ + speech.from, speech_to_), std::min(origin_ + speech.to, position())};
  if (news.to <= speech_to_) return;
  partial_ |= utterance_ && !window_from_;
  if (!utterance_) sink_.report(timed_event(EventType::speech_started, news.from, 0));
  utterance_ = {utterance_.value_or(news).from, news.to};
  if (!window_from_) {
    window_from_ = std::max(news.from - sound_before, speech_to_);
    earliest_word_ms_ = std::max(earliest_word_ms_, ms_from_samples(news.from - vad_delay));
  }
  if (window_speech_.empty() || news.from - window_speech_.back().to >= shortest_pause) window_speech_.push_back(news);
  window_speech_.back().to = news.to;
  window_speech_.back().confident |= speech.confident;
  found_clear_speech_ |= is_clear_speech(speech.confident, ms_from_samples(speech.to - speech.from));
  speech_to_ = news.to;
}

void Utterances::step() {
  const int64_t silence = origin_ + tracker_.decided_to() - speech_to_;
  if (options_.pause_ms > 0 && silence >= samples_from_ms(options_.pause_ms)) return close_utterance(position());
  if (!window_from_) return;

  const bool full = position() - *window_from_ >= longest_window_;
  if (wants_commands_ ? full : silence >= longest_held_silence) return close_window();
  if (full) shorten_window(window_end());
}

void Utterances::close_utterance(int64_t at) {
  if (utterance_) {
    Event event = timed_event(EventType::speech_ended, utterance_->from, utterance_->to);
    sink_.report(event);
    close_window();
    if (wants_commands_) {
      event.type = EventType::command;
      event.command = partial_ ? CommandMatch{.heard = command_.heard} : command_;
      event.content.text = event.command.phrase.text;
      event.probability = event.command.score;
      sink_.report(std::move(event));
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
  sink_.report(std::move(event));
}

void Utterances::close_window() {
  if (!window_from_) return;
  if (!wants_commands_) {
    PhraseResult result = final_pass(window_end());
    while (const std::optional<int64_t> to = shorter_end(result, window_end())) {
      shorten_window(*to);
      result = final_pass(window_end());
    }
    const int64_t from_ms = earliest_word_ms_;
    report_final(text_.new_words(result.text));
    report_untranscribed(result, from_ms, ms_from_samples(window_end()));
    report_tentative({});
  } else {
    // An utterance that takes several windows is no command, but all of its text is reported.
    const std::string earlier = command_.heard;
    command_ = final_pass(window_end()).command;
    command_.heard = std::string(trim(concat(earlier, " ", command_.heard)));
  }
  text_.close();
  window_from_.reset();
  window_speech_.clear();
  last_pass_.reset();
}

// Commits the words that a single pass over the window up to `to` can be trusted with. The rest is decoded again later.
void Utterances::shorten_window(int64_t to) {
  PhraseResult result = final_pass(to);
  while (const std::optional<int64_t> shorter = shorter_end(result, to)) {
    to = *shorter;
    result = final_pass(to);
  }
  const Segment words = text_.new_words(result.text);
  const int64_t middle = std::midpoint(*window_from_, to);
  const auto is_early = [middle](const Word& word) { return word.from_ms < ms_from_samples(middle); };
  const size_t early_words = std::ranges::find_if_not(words.words, is_early) - words.words.begin();
  const size_t count = std::max(stable_words(words, to), early_words);
  const int64_t from_ms = earliest_word_ms_;
  // Even a window without words has to move on.
  commit_and_cut(words, count, count > 0 ? *window_from_ + least_advance : middle);
  report_untranscribed(result, from_ms, std::max(earliest_word_ms_, ms_from_samples(*window_from_)));
}

// Returns where to end the next pass, if the one up to `to` had no room for all the words.
std::optional<int64_t> Utterances::shorter_end(const PhraseResult& result, int64_t to) const {
  const int64_t length = to - *window_from_;
  if (!result.truncated || length < shortest_divided_window) return std::nullopt;
  return to - length / 3;
}

Utterances::Speculation Utterances::speculation() const {
  if (!window_from_ || (wants_commands_ && partial_)) return Speculation::none;
  const int64_t undecoded = window_end() - (last_pass_ ? last_pass_->to : *window_from_ + sound_before);
  const int64_t silence = position() - speech_to_;
  if (silence >= sound_after) return undecoded > 0 ? Speculation::early : Speculation::none;
  // Once the speaker seems to have stopped, a tentative pass would only hold up the early one.
  const bool due = undecoded >= tentative_interval && silence < shortest_gap;
  return due && options_.tentative && !wants_commands_ ? Speculation::tentative : Speculation::none;
}

void Utterances::run_speculative_pass(const std::stop_token& stop) {
  const bool early = speculation() == Speculation::early;
  PhraseResult result = run_pass(window_end(), Effort::quick, stop);
  // A model may give nothing for a window that it has just given words for. The caption then stays as it is.
  const bool reports_text = options_.tentative && !wants_commands_ && !result.text.words.empty();
  const size_t agreed = reports_text ? text_.agree(text_.new_words(result.text)) : 0;
  const auto committable = [&] {
    const bool trusted = !result.doubtful && !result.truncated;
    return trusted ? words_to_commit(text_.new_words(result.text), agreed) : 0;
  };
  // Words are aligned only if some of them are about to become final.
  if ((early && !result.doubtful) || committable() > 0) result = aligned(std::move(result));
  last_pass_ = {window_end(), result, !result.align};
  last_pass_->result.align = nullptr;
  if (!reports_text) return;
  if (const size_t count = committable(); count > 0)
    return commit_and_cut(text_.new_words(result.text), count, *window_from_);
  report_tentative(text_.new_words(result.text));
}

size_t Utterances::words_to_commit(const Segment& words, size_t agreed) const {
  const int64_t length = window_end() - *window_from_;
  if (length < commit_clauses_from) return 0;
  size_t count = std::min(agreed, stable_words(words, window_end()));
  if (length >= commit_words_from) return count;
  while (count > 0 && !ends_clause(words.words[count - 1])) --count;
  return count;
}

// Makes the first `count` words final, and moves the window's start to a quiet place shortly before their end.
void Utterances::commit_and_cut(const Segment& words, size_t count, int64_t earliest_cut) {
  partial_ = true;
  report_final(slice_words(words, 0, count));
  report_tentative(slice_words(words, count, words.words.size()));

  const int64_t final_to = samples_from_ms(earliest_word_ms_);
  const int64_t cut = quietest_place(std::max(final_to - most_overlap, earliest_cut), final_to - least_overlap);
  if (cut == *window_from_) return;
  window_from_ = cut;
  std::erase_if(window_speech_, [cut](const SpeechRegion& region) { return region.to <= cut; });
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
  sink_.report({.type = EventType::segment, .content = std::move(words)});
}

void Utterances::report_tentative(const Segment& words) {
  if (!options_.tentative || words.text == tentative_) return;
  tentative_ = words.text;
  const int64_t from_ms = std::max(words.from_ms, earliest_word_ms_);
  sink_.report({.type = EventType::tentative,
                .content = {.text = words.text, .from_ms = from_ms, .to_ms = std::max(words.to_ms, from_ms)}});
}

// Reports the parts of the result's untranscribed speech that lie in the range, which no later pass will decode.
void Utterances::report_untranscribed(const PhraseResult& result, int64_t from_ms, int64_t to_ms) {
  for (const FrameRange& gap : result.untranscribed) {
    const FrameRange part = gap.intersection({from_ms / frame_ms, to_ms / frame_ms});
    if (part.length() > 0) sink_.report_untranscribed(part.from * frame_ms, part.to * frame_ms);
  }
}

PhraseResult Utterances::run_pass(int64_t to, Effort effort, const std::stop_token& stop) {
  Phrase phrase{samples(*window_from_, to), {}, text_.history(), text_.history_language()};
  for (const SpeechRegion& region : window_speech_) {
    const FrameRange frames{(region.from - *window_from_) / frame_samples, (region.to - *window_from_) / frame_samples};
    // A region that has reached the end of the audio so far may well go on.
    phrase.speech.push_back({frames, region.confident, region.to >= to});
  }
  return on_timeline(recogniser_.recognise(phrase, effort, stop));
}

// Moves a result's times from the window's start to the stream's timeline.
PhraseResult Utterances::on_timeline(PhraseResult result) const {
  shift(result.text, ms_from_samples(*window_from_));
  const int64_t first_frame = *window_from_ / frame_samples;
  for (FrameRange& gap : result.untranscribed) gap = {gap.from + first_frame, gap.to + first_frame};
  return result;
}

PhraseResult Utterances::aligned(PhraseResult result) const {
  return result.align ? on_timeline(result.align()) : std::move(result);
}

PhraseResult Utterances::final_pass(int64_t to) {
  const bool done_early = last_pass_ && last_pass_->to == to && (last_pass_->aligned || last_pass_->result.doubtful);
  PhraseResult result = done_early ? last_pass_->result : run_pass(to, Effort::quick, stop_);
  if (!result.doubtful) result = aligned(std::move(result));
  if (!result.doubtful) return result;
  result.align = nullptr;
  return run_pass(to, Effort::thorough, stop_);
}

// The VAD's last chunk may have been padded past the end of the audio, so the tracker's position is limited to that.
int64_t Utterances::position() const {
  return std::min(origin_ + tracker_.position(), audio_from_ + std::ssize(audio_));
}

int64_t Utterances::window_end() const { return std::min(speech_to_ + sound_after, position()); }

// Returns the middle of the quietest 64 ms in the range, or `from` if the range is shorter than that.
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

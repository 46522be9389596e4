#include "pipelines/alignment_report.h"

#include <cmath>

namespace pinna {
namespace {

// Speech that the script lacks is reported in separate pieces if it has a pause of this length.
constexpr int64_t unscripted_pause_ms = 1500;

float mean_logprob(std::span<const Word> words) {
  float sum = 0;
  int count = 0;
  for (const Word& word : words) {
    if (word.probability <= 0) continue;
    sum += std::log(word.probability);
    ++count;
  }
  return sum / static_cast<float>(std::max(count, 1));
}

}  // namespace

void AlignmentReport::set_language(const LanguageGuess& language) {
  if (!language_) sink_.report_language(language);
  language_ = language.code;
}

void AlignmentReport::add(AlignedWord word) {
  if (!word.in_script()) {
    if (unscripted_ && word.from_ms - unscripted_->to_ms >= unscripted_pause_ms) end_unscripted();
    if (!unscripted_) unscripted_ = Segment{.from_ms = std::max(word.from_ms, spoken_ms_)};
    unscripted_->to_ms = spoken_ms_ = std::max(word.to_ms, spoken_ms_);
    return;
  }
  if (word.line != line_.line) end_line();
  if (word.unspoken) {
    word.from_ms = word.to_ms = spoken_ms_;
    if (unspoken_.empty() || unspoken_.back().line != word.line) {
      unspoken_.push_back({.from_ms = spoken_ms_, .to_ms = spoken_ms_, .line = word.line});
    }
    unspoken_.back().text += word.text;
  } else {
    for (Segment& text : std::exchange(unspoken_, {})) hold(EventType::unspoken, std::move(text));
    end_unscripted();
    spoken_ms_ = std::max(word.to_ms, spoken_ms_);
  }
  line_.line = word.line;
  line_.text += word.text;
  line_.words.push_back(std::move(word));
}

void AlignmentReport::end_line() {
  Segment line = std::exchange(line_, {});
  const auto first = std::ranges::find(line.words, false, &Word::unspoken);
  if (first == line.words.end()) return;
  line.from_ms = first->from_ms;
  line.to_ms =
      std::find_if(line.words.rbegin(), line.words.rend(), [](const Word& word) { return !word.unspoken; })->to_ms;
  keep_in_order(line, line.from_ms, line.to_ms);
  line.mean_logprob = mean_logprob(line.words);
  line.language = language_.value_or("");
  hold(EventType::segment, std::move(line));
}

void AlignmentReport::end_unscripted() {
  if (unscripted_) hold(EventType::untranscribed, *std::exchange(unscripted_, std::nullopt));
}

void AlignmentReport::hold(EventType type, Segment content) {
  shift(content, offset_ms_);
  events_.push_back({.type = type, .content = std::move(content)});
}

void AlignmentReport::send() {
  for (Event& event : std::exchange(events_, {})) sink_.report(std::move(event));
}

void AlignmentReport::finish() {
  end_line();
  for (Segment& text : std::exchange(unspoken_, {})) hold(EventType::unspoken, std::move(text));
  end_unscripted();
  send();
}

}  // namespace pinna

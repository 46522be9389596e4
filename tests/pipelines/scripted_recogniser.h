// A recogniser that reads from a script, for testing what is built around one.
#pragma once

#include <algorithm>
#include <functional>
#include <iterator>
#include <numeric>
#include <random>

#include "pipelines/event_log.h"
#include "pipelines/live/phrase_recogniser.h"

namespace pinna::test {

// Each sample's value is its place in the stream, which tells the recogniser what it has been given.
inline std::vector<float> numbered_samples(int64_t from, int64_t to) {
  std::vector<float> samples(to - from);
  std::iota(samples.begin(), samples.end(), from);
  return samples;
}

// Returns a word for every 300 ms, with much real repetition.
inline std::vector<Word> steady_speech(int64_t from_ms, int64_t to_ms) {
  const char* const pattern[] = {" knit", " two,", " knit", " two", " purl", " one", " one", " together", " again"};
  std::vector<Word> words;
  for (int64_t ms = from_ms; ms < to_ms; ms += 300) words.push_back({pattern[ms / 300 % 9], ms, ms + 300});
  return words;
}

inline std::vector<int> commands_of(const std::vector<Event>& events) {
  std::vector<int> commands;
  for (const Event& event : of_type(events, EventType::command)) commands.push_back(event.command.phrase.command);
  return commands;
}

// The recogniser has a model's faults: word times are off by up to 150 ms, and a word that the phrase cuts is misheard.
class ScriptedRecogniser : public PhraseRecogniser {
 public:
  explicit ScriptedRecogniser(std::vector<Word> script) : script_(std::move(script)) {}

  std::string text(int64_t from_ms, int64_t to_ms) const {
    std::string text;
    for (const Word& word : script_) text += word.from_ms >= from_ms && word.to_ms <= to_ms ? word.text : "";
    return text;
  }

  void set_commands(const Commands& commands) override {
    if (std::ranges::count(commands.phrases, "?") > 0) fail(ErrorCode::invalid_argument, "no words");
    wants_commands_ = !commands.empty();
  }

  int64_t max_samples() const override { return samples_from_ms(30000); }

  PhraseResult recognise(const Phrase& phrase, Effort effort, const std::stop_token& stop) override {
    ++passes;
    thorough_passes += effort == Effort::thorough ? 1 : 0;
    longest_phrase_ms = std::max(longest_phrase_ms, ms_from_samples(std::ssize(phrase.samples)));
    last_history = phrase.history;
    if (during_pass) during_pass(stop);
    if (wants_commands_) return {.command = {.phrase = {0}, .heard = "Stop.", .score = 1}};

    const int64_t from_ms = ms_from_samples(static_cast<int64_t>(phrase.samples.front()));
    const int64_t to_ms = from_ms + ms_from_samples(std::ssize(phrase.samples));
    PhraseResult heard{.doubtful = doubts};
    for (Word word : script_) {
      if (word.to_ms <= from_ms || word.from_ms >= to_ms || passes == empty_pass) continue;
      heard.truncated = heard.text.words.size() == room_for_words;
      if (heard.truncated || (passes == 1 && word.to_ms > first_pass_stops_at_ms)) break;
      if (word.from_ms < from_ms || word.to_ms > to_ms) word.text = concat(" uh", passes);
      word.from_ms += error_ms_(random_) - from_ms;
      word.to_ms += error_ms_(random_) - from_ms;
      heard.text.words.push_back(word);
      heard.text.tokens.push_back({.text = word.text.substr(0, 2)});
      heard.text.tokens.push_back({.text = word.text.substr(2)});
    }
    if (effort == Effort::thorough && heard.text.words.empty())
      heard.untranscribed = {phrase.speech.begin(), phrase.speech.end()};
    if (effort == Effort::thorough || heard.text.words.empty()) return heard;
    heard.align = [this, heard] {
      ++alignments;
      return heard;
    };
    return heard;
  }

  bool doubts = false;
  int empty_pass = 0;  // The pass of this number, counted from 1, gives no words.
  size_t room_for_words = SIZE_MAX;
  int64_t first_pass_stops_at_ms = INT64_MAX;
  std::function<void(const std::stop_token&)> during_pass;
  int passes = 0;
  int thorough_passes = 0;
  int alignments = 0;
  int64_t longest_phrase_ms = 0;
  std::string last_history;

 private:
  std::vector<Word> script_;
  bool wants_commands_ = false;
  std::mt19937 random_;
  std::uniform_int_distribution<int> error_ms_{-150, 150};
};

}  // namespace pinna::test

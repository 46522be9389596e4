#include <doctest/doctest.h>

#include "engine/live_utterances.h"
#include "live/scripted_recogniser.h"
#include "models/detector/speech_detector.h"
#include "models/speller.h"

namespace pinna::test {
namespace {

constexpr Utterances::Options captions{.pause_ms = 500, .tentative = true};

// Plays a script, with a detector that is never wrong.
class Player {
 public:
  Player(const std::vector<std::pair<int64_t, int64_t>>& speech_ms, const Utterances::Options& options)
      : recogniser(script_of(speech_ms)),
        utterances(recogniser, options, {}, [this](Event event) { events.push_back(std::move(event)); }),
        speech_ms_(speech_ms) {}

  // After each block of so many chunks there is time for a spare pass; with 0 there never is.
  void play_until(int64_t ms, int chunks_a_pass) {
    for (int chunk = 1; position_ < samples_from_ms(ms); ++chunk, position_ += detector_chunk) {
      const auto covers = [now = ms_from_samples(position_)](auto span) {
        return now >= span.first && now < span.second;
      };
      const float probability = std::ranges::any_of(speech_ms_, covers) ? 1 : 0;
      utterances.hear(numbered_samples(position_, position_ + detector_chunk), {&probability, 1});
      const bool has_time = chunks_a_pass > 0 && chunk % chunks_a_pass == 0;
      if (has_time && utterances.spare_pass() != Utterances::Spare::none) utterances.run_spare_pass({});
    }
  }

  void end() { utterances.end(position_); }
  size_t count(EventType type) const { return of_type(events, type).size(); }

  ScriptedRecogniser recogniser;
  std::vector<Event> events;
  Utterances utterances;

 private:
  static std::vector<Word> script_of(const std::vector<std::pair<int64_t, int64_t>>& speech_ms) {
    std::vector<Word> script;
    for (const auto& [from, to] : speech_ms) std::ranges::copy(steady_speech(from, to), std::back_inserter(script));
    return script;
  }

  std::vector<std::pair<int64_t, int64_t>> speech_ms_;
  int64_t position_ = 0;
};

void check_segments(const std::vector<Event>& events) {
  int64_t spoken_ms = 0;
  for (const Event& event : of_type(events, EventType::segment)) {
    std::string of_words;
    std::string of_tokens;
    for (const Word& word : event.content.words) {
      CHECK((spoken_ms <= word.from_ms && word.from_ms <= word.to_ms && word.to_ms <= event.content.to_ms));
      spoken_ms = word.to_ms;
      of_words += word.text;
    }
    for (const Token& token : event.content.tokens) of_tokens += token.text;
    CHECK(of_words == event.content.text);
    CHECK(of_tokens == event.content.text);
  }
}

TEST_CASE("a pause ends an utterance, and its final text needs no pass after that") {
  Player player({{960, 2460}, {4800, 6000}}, captions);
  player.play_until(2900, 1);
  CHECK(player.count(EventType::speech_ended) == 0);
  CHECK(player.events.front().type == EventType::speech_started);
  CHECK(player.events.front().content.from_ms == 960);
  CHECK(player.events.back().content.text == player.recogniser.text(0, 3000));

  const int passes = player.recogniser.passes;
  player.play_until(3100, 1);
  CHECK(player.recogniser.passes == passes);
  CHECK(final_text(player.events) == player.recogniser.text(0, 3000));
  CHECK(of_type(player.events, EventType::speech_ended).at(0).content.to_ms == 2464);

  player.play_until(7000, 1);
  CHECK(player.recogniser.last_history == player.recogniser.text(0, 3000));
  CHECK(final_text(player.events) == player.recogniser.text(0, 7000));
  check_segments(player.events);
}

TEST_CASE("silence and clicks cost no pass") {
  Player player({{1000, 1040}}, captions);
  player.play_until(60000, 1);
  player.end();
  CHECK(player.events.empty());
  CHECK(player.recogniser.passes == 0);
}

TEST_CASE("unbroken speech loses and doubles no word, however many passes there is time for") {
  for (const int chunks_a_pass : {1, 13, 70, 0}) {
    CAPTURE(chunks_a_pass);
    Player player({{0, 150000}}, captions);
    player.play_until(149000, chunks_a_pass);
    CHECK(of_type(player.events, EventType::segment).back().content.to_ms > (chunks_a_pass > 0 ? 138000 : 128000));
    player.play_until(151000, chunks_a_pass);
    CHECK(final_text(player.events) == player.recogniser.text(0, 150000));
    CHECK(player.recogniser.longest_phrase_ms < (chunks_a_pass > 0 ? 14000 : 20100));
    CHECK(player.count(EventType::speech_ended) == 1);
    check_segments(player.events);
  }
}

TEST_CASE("a doubtful result gets a thorough pass before it is final") {
  Player player({{0, 1500}}, captions);
  player.recogniser.doubts = true;
  player.play_until(1900, 1);
  CHECK(player.recogniser.thorough_passes == 0);
  player.play_until(2500, 1);
  CHECK(player.recogniser.thorough_passes == 1);
}

TEST_CASE("without a pause length only the app ends an utterance, and a long silence in it is not kept") {
  Player player({{0, 1500}, {90000, 91500}}, {.pause_ms = 0});
  player.play_until(91600, 1);
  CHECK(player.count(EventType::speech_ended) == 0);
  player.end();
  CHECK(player.count(EventType::speech_ended) == 1);
  CHECK(player.count(EventType::tentative) == 0);
  CHECK(final_text(player.events) == player.recogniser.text(0, 92000));
  CHECK(player.recogniser.longest_phrase_ms < 2500);
}

TEST_CASE("with commands each utterance gives one result and no text, and the end of a long one is no command") {
  Player player({{0, 900}, {3000, 24000}, {30000, 30900}}, captions);
  player.utterances.set_commands(std::vector<std::string>{"stop"});
  player.play_until(32000, 1);
  std::vector<int> commands;
  for (const Event& event : of_type(player.events, EventType::command)) commands.push_back(event.command);
  CHECK(commands == std::vector{0, -1, 0});
  CHECK(player.count(EventType::segment) + player.count(EventType::tentative) == 0);
}

TEST_CASE("spellings of a phrase have one key") {
  const Speller speller;
  CHECK(speller.key(" Dim to twenty-one percent!") == speller.key("DIM TO 21%"));
  CHECK(speller.key("ВКЛЮЧИ СВЕТ") == speller.key(" Включи свет."));
  CHECK(speller.key("开灯。") == "开灯");
  CHECK(speller.key("lights on") != speller.key("lights off"));
  CHECK(speller.key("...").empty());
  CHECK(speller.spellings("ÖFFNE 5.") ==
        std::vector<std::string>{"Öffne five", "Öffne 5", "ÖFFNE 5", "öffne five", "öffne 5"});
  CHECK(speller.spellings("where am i").front() == "Where am I");
}

}  // namespace
}  // namespace pinna::test

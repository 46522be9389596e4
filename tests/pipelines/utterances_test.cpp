#include <doctest/doctest.h>

#include "audio/vad/vad.h"
#include "pipelines/live/utterances.h"
#include "pipelines/scripted_recogniser.h"

namespace pinna::test {
namespace {

using Break = Utterances::Break;

const Commands one_command{.phrases = {"stop"}};
constexpr Utterances::Options captions{.pause_ms = 500, .tentative = true};

// Plays a script, with a VAD that is never wrong.
class Player {
 public:
  Player(const std::vector<std::pair<int64_t, int64_t>>& speech_ms, const Utterances::Options& options)
      : recogniser(script_of(speech_ms)), utterances(recogniser, options, {}, log), speech_ms_(speech_ms) {}

  // After each block of so many chunks there is time for a speculative pass; with 0 there never is.
  void play_until(int64_t ms, int chunks_a_pass) {
    for (int chunk = 1; position_ < samples_from_ms(ms); ++chunk, position_ += vad_chunk) {
      const auto covers = [now = ms_from_samples(position_)](auto span) {
        return now >= span.first && now < span.second;
      };
      const float probability = std::ranges::any_of(speech_ms_, covers) ? 1 : 0;
      utterances.push(numbered_samples(position_, position_ + vad_chunk), {&probability, 1});
      const bool has_time = chunks_a_pass > 0 && chunk % chunks_a_pass == 0;
      if (has_time && utterances.speculation() != Utterances::Speculation::none) utterances.run_speculative_pass({});
    }
  }

  void end(Break reason = Break::end_of_audio) { utterances.break_off(reason, position_); }

  void lose_until(int64_t ms) {
    position_ = samples_from_ms(ms);
    end(Break::loss);
  }

  size_t count(EventType type) const { return of_type(events, type).size(); }

  ScriptedRecogniser recogniser;
  EventLog log;
  std::vector<Event>& events = log.events;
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
  CHECK(player.events.back().type == EventType::utterance_done);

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

TEST_CASE("a pass that gives no words leaves the caption as it is") {
  Player player({{0, 3000}}, captions);
  player.recogniser.empty_pass = 6;
  player.play_until(2900, 1);
  REQUIRE(player.recogniser.passes > 6);
  for (const Event& event : of_type(player.events, EventType::tentative)) CHECK(!event.content.text.empty());
}

TEST_CASE("with commands each utterance gives one result and no text, and the end of a long one is no command") {
  Player player({{0, 900}, {3000, 24000}, {30000, 30900}}, captions);
  player.utterances.set_commands(one_command);
  player.play_until(32000, 1);
  CHECK(commands_of(player.events) == std::vector{0, -1, 0});
  CHECK(player.count(EventType::segment) + player.count(EventType::tentative) == 0);
}

TEST_CASE("an utterance that may have lost its start, middle or end is no command") {
  Player player({{0, 900}, {3000, 4500}, {6000, 7500}, {9000, 10500}, {15000, 15900}}, captions);
  player.utterances.set_commands(one_command);
  for (const auto& [from, to] : {std::pair{2500, 3500}, {6500, 7000}, {10000, 14000}}) {
    player.play_until(from, 1);
    player.lose_until(to);
  }
  player.play_until(17000, 1);
  CHECK(commands_of(player.events) == std::vector{0, -1, -1, -1, 0});
}

TEST_CASE("with push to talk, a loss spoils the command until the key is released") {
  Player player({{3000, 3900}, {6000, 6900}}, {.pause_ms = 0});
  player.utterances.set_commands(one_command);
  player.lose_until(1000);
  for (const int64_t ms : {5000, 8000}) {
    player.play_until(ms, 1);
    player.end(Break::end_of_utterance);
  }
  CHECK(commands_of(player.events) == std::vector{-1, 0});
}

TEST_CASE("a list that comes during an utterance is matched against all of it, or not at all") {
  for (const auto& [change_ms, command] : {std::pair{2000, 0}, {13000, -1}}) {
    Player player({{0, 15000}}, captions);
    player.play_until(change_ms, 1);
    player.utterances.set_commands(one_command);
    player.play_until(16000, 1);
    CHECK(commands_of(player.events) == std::vector{command});
  }
  Player player({{0, 22000}}, captions);
  player.utterances.set_commands(one_command);
  player.play_until(21000, 1);
  player.utterances.set_commands(one_command);
  player.play_until(23000, 1);
  CHECK(commands_of(player.events) == std::vector{-1});
}

TEST_CASE("each release of the key is answered once, after the results") {
  Player player({{1200, 2100}, {6000, 6900}}, {.pause_ms = 0});
  const auto release_at = [&](int64_t ms) {
    player.events.clear();
    player.play_until(ms, 0);
    player.end(Break::end_of_utterance);
    REQUIRE(player.count(EventType::utterance_done) == 1);
    CHECK(player.events.back().type == EventType::utterance_done);
    CHECK(player.events.back().content.to_ms == ms);
    return player.events.back().no_speech;
  };
  CHECK(release_at(640));    // silence
  CHECK(!release_at(5120));  // held long past the speech
  player.recogniser.room_for_words = 0;
  CHECK(release_at(7040));  // a cough
  CHECK(release_at(7040));
}

TEST_CASE("speech with more words than a pass has room for is heard in parts") {
  for (const int chunks_a_pass : {13, 0}) {
    for (const int64_t length_ms : {15000, 60000}) {
      Player player({{0, length_ms}}, captions);
      player.recogniser.room_for_words = 25;
      player.play_until(length_ms + 1000, chunks_a_pass);
      CHECK(final_text(player.events) == player.recogniser.text(0, length_ms));
      check_segments(player.events);
    }
  }
}

TEST_CASE("what follows the last word of a pass that stopped early is heard again") {
  Player player({{0, 30000}}, captions);
  player.recogniser.first_pass_stops_at_ms = 4000;
  player.play_until(31000, 0);
  CHECK(final_text(player.events) == player.recogniser.text(0, 30000));
}

TEST_CASE("words are aligned only by passes whose text becomes final") {
  Player brief({{0, 6000}}, captions);
  brief.play_until(7000, 5);
  CHECK(brief.recogniser.passes > 20);
  CHECK(brief.recogniser.alignments == 1);

  Player lecture({{0, 60000}}, captions);
  lecture.play_until(61000, 5);
  CHECK(final_text(lecture.events) == lecture.recogniser.text(0, 60000));
  CHECK(lecture.recogniser.alignments <= 2 * static_cast<int>(lecture.count(EventType::segment)));
}

TEST_CASE("an utterance that gives no text is reported with its times, and a long one with a warning too") {
  Player player({{1000, 2000}, {4000, 7000}}, captions);
  player.recogniser.room_for_words = 0;
  player.recogniser.doubts = true;
  player.play_until(8000, 0);
  const std::vector<Event> gaps = of_type(player.events, EventType::untranscribed);
  REQUIRE(gaps.size() == 2);
  CHECK(std::abs(gaps[1].content.from_ms - 4000) < 50);
  CHECK(std::abs(gaps[1].content.to_ms - 7000) < 50);
  CHECK(player.count(EventType::warning) == 1);
}

}  // namespace
}  // namespace pinna::test

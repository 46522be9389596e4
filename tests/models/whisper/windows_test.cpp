// The host's policy, on made-up speech regions and tokens.
#include <doctest/doctest.h>

#include "models/whisper/repetition.h"
#include "models/whisper/window_guards.h"

namespace pinna::whisper {
namespace {

Excerpt recording(int64_t frames, std::vector<FrameRange> speech) {
  return {{0, frames}, 1, std::vector<float>(frames), std::move(speech), true};
}

// Every window, as its first and last frame, if each is transcribed to its end.
std::vector<std::pair<int64_t, int64_t>> windows_of(const Excerpt& all) {
  const ExcerptReader read = [&](int64_t from) { return all.part({from, from + window_frames}); };
  std::vector<std::pair<int64_t, int64_t>> windows;
  while (const auto window = next_speech_window(read, windows.empty() ? 0 : windows.back().second)) {
    windows.emplace_back(window->from, window->to);
  }
  return windows;
}

using Windows = std::vector<std::pair<int64_t, int64_t>>;

TEST_CASE("windows leave out long silences, and end in pauses") {
  CHECK(windows_of(recording(10000, {})).empty());
  CHECK(windows_of(recording(500, {{80, 450}})) == Windows{{0, 500}});
  CHECK(windows_of(recording(20000, {{9000, 9300}})) == Windows{{8950, 9400}});
  CHECK(windows_of(recording(2000, {{0, 300}, {1500, 1900}})) == Windows{{0, 400}, {1450, 2000}});
  CHECK(windows_of(recording(4000, {{0, 2400}, {2460, 2800}, {2820, 4000}})) == Windows{{0, 2430}, {2430, 4000}});
  CHECK(windows_of(recording(4000, {{0, 4000}})) == Windows{{0, 3000}, {3000, 4000}});
}

TEST_CASE("the next window starts where speech is left over") {
  const Excerpt window = recording(3000, {{0, 1000}, {1100, 2900}});
  CHECK(next_seek({.last_frame = 2000, .ending = Ending::unfinished}, window, true) == 2000);
  CHECK(next_seek({.last_frame = 2890, .ending = Ending::unfinished}, window, true) == 3000);
  CHECK(next_seek({.last_frame = 2850, .ending = Ending::closed}, window, true) == 3000);
  CHECK(next_seek({.last_frame = 1000, .ending = Ending::closed}, window, true) == 1005);
  CHECK(next_seek({.last_frame = 960, .ending = Ending::unfinished}, window, true) == 1005);
  CHECK(next_seek({.last_frame = 1130, .ending = Ending::unfinished}, window, true) == 1090);
  CHECK(next_seek({.last_frame = 1000, .ending = Ending::closed}, window, false) == 3000);
  const Excerpt cut = recording(4000, {{0, 4000}}).part({0, 3000});
  CHECK(next_seek({.last_frame = 2840, .ending = Ending::closed}, cut, true) == 2840);
}

TEST_CASE("a doubtful scrap of speech is a false alarm, unless it ends a sentence") {
  const Decoded doubtful{.no_speech_probability = 0.7F};
  CHECK(is_false_alarm(recording(800, {{600, 700}}).part({550, 800}), doubtful, {}));
  CHECK(!is_false_alarm(recording(800, {{40, 700}}).part({600, 800}), doubtful, {}));
  CHECK(!is_false_alarm(recording(800, {{40, 700}}), doubtful, {}));
}

TEST_CASE("text that is placed where nobody spoke is dropped") {
  std::vector<Segment> segments = {
      {" Said.", 0, 2000}, {" Dreamt.", 3000, 4000}, {" ", 0, 1000}, {" Late.", 5000, 6000}};
  drop_unspoken(segments, recording(500, {{10, 180}}));
  REQUIRE(segments.size() == 1);
  CHECK(segments.front().text == " Said.");
}

TEST_CASE("repeats are a loop only if they ran out of room or outran speech") {
  const SpecialTokens special(multilingual_vocabulary);
  Hypothesis repeats{.tokens = {special.first_timestamp, 7, 8}, .ended = true};
  for (int repeat = 1; repeat <= 6; ++repeat) {
    for (const int32_t token : {1, 2, 3, 4, special.first_timestamp + repeat}) repeats.tokens.push_back(token);
  }
  CHECK(start_of_final_repeats(repeats, special) == 8U);
  CHECK(!start_of_final_repeats({.tokens = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13}}, special));
  CHECK(!overruns(repeats, special, 9000));
  CHECK(overruns(repeats, special, 300));
  repeats.ended = false;
  CHECK(overruns(repeats, special, 9000));
}

TEST_CASE("a sentence of the history is an echo, wherever its timestamps were") {
  const SpecialTokens special(multilingual_vocabulary);
  const TokenIds history = {1, 2, 3, 4, 5, 6, special.first_timestamp, 7, 8, 9, 10, 11, 12, 13};
  CHECK(echoes({.tokens = {99, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13}}, history, special));
  CHECK(!echoes({.tokens = {99, 2, 3, 4, 5, 6, 99, 8, 9, 10, 11, 12, 13}}, history, special));
}

TEST_CASE("a window is halved at the pause nearest to its middle") {
  CHECK(first_half(recording(1000, {{0, 100}, {200, 400}, {500, 800}, {900, 1000}}))->to == 450);
  CHECK(!first_half(recording(1000, {{0, 1000}})));
}

TEST_CASE("the compression ratio is zlib's") {
  CHECK(compression_ratio(std::string(100, 'a')) == doctest::Approx(100.0 / 12));
}

// The sum of the bonuses along a path.
float bonus_of(const TokenAutomaton& automaton, const TokenIds& tokens) {
  float total = 0;
  int32_t at = 0;
  for (const int32_t token : tokens) {
    const Node& node = automaton.nodes.at(at);
    Edge taken{token, node.fallback, 0};
    for (const Node& from : {automaton.nodes.at(node.fallback), node}) {
      for (const Edge& edge : std::span(automaton.edges).subspan(from.first_edge, from.edge_count)) {
        if (edge.token == token) taken = edge;
      }
    }
    total += node.backoff_penalty + taken.bias;
    at = taken.next;
  }
  return total;
}

TEST_CASE("a boosted phrase keeps its bonuses only if it is finished") {
  const std::vector<TokenIds> phrases = {{1, 2, 3}, {1, 2, 3, 4, 5}, {6}};
  const TokenAutomaton automaton = favour_phrases(phrases, {.first = 1, .later = 10, .repay = true});
  CHECK(bonus_of(automaton, {9, 1, 2, 3, 9}) == 21);
  CHECK(bonus_of(automaton, {1, 2, 9}) == 0);
  CHECK(bonus_of(automaton, {1, 2, 3, 4, 9}) == 21);
  CHECK(bonus_of(automaton, {1, 1, 2, 3, 6, 9}) == 22);
  CHECK(bonus_of(favour_phrases(phrases, {.first = 1, .later = 10}), {1, 2, 9}) == 11);
}

}  // namespace
}  // namespace pinna::whisper

#include "decoding/command_list.h"

#include <doctest/doctest.h>

#include "support/word_codec.h"

namespace pinna {
namespace {

// Judges an utterance whose free text is `heard`, and in which the constrained search finds `best` nearly as likely.
CommandMatch verdict_on(const Commands& commands, const std::string& heard, const std::string& best) {
  const TextCodec codec = test::word_codec();
  const CommandList list(codec, test::special_token, commands, [](const std::string&) {});
  const auto search = [&](const SearchOptions& options) {
    const bool is_free = !options.automaton;
    return SearchResult{
        {{.tokens = codec.encode(" " + (is_free ? heard : best)), .logprob = is_free ? -3.0F : -4.0F, .ended = true}}};
  };
  return list.weigh(search, 2000).verdict();
}

TEST_CASE("a misheard word matches, but another number does not, however likely the command is") {
  const Commands commands{.phrases = {"stop", "give five gold"}};
  CHECK(verdict_on(commands, "Give five cold", "give five gold").phrase.command == 1);
  for (const char* heard : {"Give 25 gold", "Give fifteen gold", "Never give five cold"}) {
    const CommandMatch match = verdict_on(commands, heard, "give five gold");
    CHECK(match.phrase.command == -1);
    CHECK(match.heard == heard);
    CHECK(match.score == 0);
  }
}

TEST_CASE("templates are numbered after the phrases, and a number outside its range is no match") {
  const Commands commands{.phrases = {"stop"}, .templates = "jump\ngive {amount: 1..99} gold"};
  const CommandMatch match = verdict_on(commands, "Give 25 cold", "give 25 gold");
  CHECK(match.phrase.command == 2);
  CHECK(match.phrase.slots.at(0).number == 25);
  CHECK(verdict_on(commands, "Give 200 gold", "give 2 gold").phrase.command == -1);
}

TEST_CASE("examples as the prompt can mend a garbled number, but cannot overrule another number or a negation") {
  const TextCodec codec = test::word_codec();
  const CommandList list(codec, test::special_token, {.templates = "give {amount: 1..99} gold"}, [](const auto&) {});
  const auto second_verdict = [&](const std::string& first_text, const std::string& prompted_text) {
    const auto search = [&](const SearchOptions& options) {
      CHECK(codec.decode(options.prompt).starts_with(" Give 62 gold"));
      return SearchResult{{{.tokens = codec.encode(" " + prompted_text), .ended = true}}};
    };
    return list.weigh_with_examples(search, {.best = {.command = 0}, .heard = first_text, .shortfall = 15}).verdict();
  };
  CHECK(second_verdict("Give 6 to 3 gold", "Give 63 gold").phrase.slots.at(0).number == 63);
  CHECK(second_verdict("Give 6 to 3 gold", "Give 63 horses").heard == "Give 6 to 3 gold");
  CHECK(second_verdict("Give 163 gold", "Give 63 gold").phrase.command == -1);
  CHECK(second_verdict("Never give 6 to 3 gold", "Give 63 gold").phrase.command == -1);
}

TEST_CASE("a free text that repeats itself asks for the full window, and other long speech does not") {
  const Commands commands{.templates = "walk {steps: 1..99} steps"};
  CHECK(verdict_on(commands, test::repeated("walk 18 steps ", 20) + "walk", "walk 18 steps").doubtful);
  std::string long_speech = "walk";
  for (int word = 0; word < 60; ++word) long_speech += " word" + std::to_string(word);
  CHECK_FALSE(verdict_on(commands, long_speech, "walk 18 steps").doubtful);
}

}  // namespace
}  // namespace pinna

// Live streams and commands.
#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <random>
#include <thread>

#include "api/harness.h"
#include "support/test_data.h"

namespace pinna::test {
namespace {

Samples cards(const std::string& number) { return read_speech(speech_file("cards/" + number + ".wav")); }

void push(Harness& app, pinna_job stream, const Samples& samples) {
  REQUIRE(app.engine.push(stream, samples.data(), std::ssize(samples)) == PINNA_OK);
}

const Outcome& finish_stream(Harness& app, pinna_job stream) {
  app.engine.finish_stream(stream);
  return app.finish(stream);
}

Outcome find_commands(Harness& app, const Samples& samples, const std::vector<std::string>& list,
                      int64_t offset_ms = 0) {
  std::vector<const char*> commands(list.size());
  for (size_t index = 0; index < list.size(); ++index) commands[index] = list[index].c_str();
  TranscribeOptions options = greedy();
  options.commands = commands.data();
  options.command_count = commands.size();
  options.offset_ms = offset_ms;
  return app.transcribe(samples, options);
}

TEST_SUITE_BEGIN("streams");

TEST_CASE("streams of any layout share a model with a file, and keep one timeline") {
  Harness app;
  const pinna_job file = app.start(sentence(), greedy());
  const pinna_job mono = app.engine.open_stream(app.tiny.model);
  push(app, mono, joined({silence(2), sentence(), silence(3), sentence()}));

  StreamOptions options;
  options.sample_rate = 32000;
  options.channels = 2;
  const pinna_job stereo = app.engine.open_stream(app.tiny.model, options, greedy());
  for (const float sample : sentence()) app.engine.push(stereo, std::array{sample, -sample, sample, -sample}.data(), 2);

  const Outcome& twice = finish_stream(app, mono);
  CHECK(twice.language == "en");
  CHECK(occurrences(twice.plain_text(), sentence_start) == 2);
  REQUIRE(twice.segments.size() == 2);
  CHECK(std::abs(twice.speech.at(1).first - 8500) < 300);
  CHECK(std::abs(twice.segments[1].words.at(0).from_ms - 8500) < 400);
  CHECK(occurrences(finish_stream(app, stereo).plain_text(), sentence_start) == 1);
  CHECK(app.finish(file).ending == PINNA_EVENT_DONE);
  CHECK(app.engine.push(mono, nullptr, 0) == PINNA_ERROR_INVALID_ARGUMENT);
}

TEST_CASE("a stream gives whole commands or no match, and its list can change") {
  Harness app;
  const std::array commands = {"ten of clubs", "TEN OF HEARTS", "Seven of clubs.", "seven of spades", "he might"};
  StreamOptions options;
  options.pause_ms = 0;
  const pinna_job stream = app.engine.open_stream(app.tiny.model, options);
  const auto say = [&](const Samples& speech) {
    push(app, stream, speech);
    CHECK(app.engine.end_utterance(stream) == PINNA_OK);
  };
  CHECK(app.engine.set_commands(stream, commands.data(), commands.size()) == PINNA_OK);
  for (const Samples& speech : {cards("001"), cards("003"), sentence(), cards("005")}) say(speech);
  app.engine.set_commands(stream, std::array{"?!"}.data(), 1);
  say(cards("003"));
  app.engine.set_commands(stream, nullptr, 0);
  say(sentence());

  const Outcome& outcome = finish_stream(app, stream);
  CHECK(outcome.commands == std::vector{0, 2, -1, -1, 2});
  CHECK(outcome.warnings == "the commands were not changed: the command \"?!\" has no words");
  CHECK(occurrences(outcome.plain_text(), sentence_start) == 1);
}

TEST_CASE("single playing cards are picked from the whole deck, and a card that is listed twice gets a warning") {
  Harness app;
  std::vector<std::string> deck;
  for (const char* suit : {" of hearts", " of spades", " of diamonds", " of clubs"}) {
    for (const char* rank : {"ace", "2", "3", "4", "5", "6", "7", "8", "9", "10", "jack", "queen", "king"}) {
      deck.push_back(std::string(rank) + suit);
    }
  }
  deck.emplace_back("Ten of Clubs");
  const Outcome outcome =
      find_commands(app, joined({cards("001"), silence(1), cards("003"), silence(1), cards("002")}), deck);
  CHECK(outcome.commands == std::vector{3 * 13 + 9, 3 * 13 + 6, -1});  // the last is "four, queen of clubs"
  CHECK(outcome.warnings ==
        R"(the command "Ten of Clubs" will be reported as "10 of clubs", which is spoken the same)");
}

TEST_CASE("a command that the fitted window takes for silence is tried on the full one") {
  Harness app;
  const auto listen = [&](pinna_switch fitted_window, const TranscribeOptions& options) {
    StreamOptions stream_options;
    stream_options.fitted_window = fitted_window;
    stream_options.tentative = 0;
    const pinna_job stream = app.engine.open_stream(app.tiny.model, stream_options, options);
    push(app, stream, cards("005"));
    return finish_stream(app, stream);
  };
  // Dictation is sure of these words and does not try again, so it shows each window's own verdict.
  TranscribeOptions options = greedy();
  options.logprob_threshold = -100;
  const float fitted = listen(PINNA_ON, options).segments.at(0).no_speech_probability;
  const float full = listen(PINNA_OFF, options).segments.at(0).no_speech_probability;
  REQUIRE(fitted > 1.2F * full);

  const char* const command = "eight of spades, four of clubs, seven of hearts";
  options.commands = &command;
  options.command_count = 1;
  options.no_speech_threshold = (fitted + full) / 2;
  CHECK(listen(PINNA_ON, options).commands == std::vector{0});
  options.no_speech_threshold = full / 2;
  CHECK(listen(PINNA_ON, options).commands == std::vector{-1});
}

TEST_CASE("a recording gives a command for each utterance, from a list of 1000") {
  Harness app;
  std::vector<std::string> list = {"seven of clubs", "ten of clubs"};
  while (list.size() < 1000) list.push_back(std::to_string(list.size()) + " more lamps for the room at the back");
  const Samples samples = joined({cards("001"), silence(1), sentence(), silence(1), cards("003")});
  CHECK(find_commands(app, samples, list).commands == std::vector{1, -1, 0});
  CHECK(find_commands(app, samples, list, 5500).commands == std::vector{0});
}

TEST_CASE("bad options and samples fail the stream, by their cause") {
  Harness app;
  const auto refusal = [&](auto field, auto value) {
    StreamOptions options;
    options.*field = value;
    return app.finish(app.engine.open_stream(app.tiny.model, options)).message;
  };
  CHECK(refusal(&StreamOptions::channels, 0).find("0 channels") != std::string::npos);
  CHECK(refusal(&StreamOptions::backlog_ms, INT32_MAX).find("backlog") != std::string::npos);
  CHECK(refusal(&StreamOptions::budget, NAN).find("budget") != std::string::npos);
  CHECK(app.engine.end_utterance(12345) == PINNA_ERROR_INVALID_ARGUMENT);

  const pinna_job stream = app.engine.open_stream(app.tiny.model);
  push(app, stream, silence(1));
  app.engine.end_utterance(stream);
  push(app, stream, {NAN});
  CHECK(app.finish(stream).message.find("at 1000 ms is not a number") != std::string::npos);
}

TEST_CASE("a NaN fails a stream or a recording only after the speech before it has given its text") {
  Harness app;
  const Samples samples = joined({sentence(), {NAN}, silence(1)});
  const pinna_job stream = app.engine.open_stream(app.tiny.model, StreamOptions(), greedy());
  push(app, stream, samples);
  for (const pinna_job job : {stream, app.start(samples, greedy())}) {
    const Outcome& outcome = app.finish(job);
    CHECK(outcome.ending == PINNA_EVENT_FAILED);
    CHECK(occurrences(outcome.plain_text(), sentence_start) == 1);
  }
}

TEST_CASE("samples on the 16-bit scale get a warning that names it") {
  Harness app;
  Samples samples = cards("001");
  for (float& sample : samples) sample *= 32768;
  const pinna_job stream = app.engine.open_stream(app.tiny.model, StreamOptions(), greedy());
  push(app, stream, samples);
  CHECK(finish_stream(app, stream).warnings.find("16-bit scale") != std::string::npos);
  CHECK(app.transcribe(samples, greedy()).warnings.find("16-bit scale") != std::string::npos);
}

// Under ThreadSanitizer, this is the test for races.
TEST_CASE("a stream ends once while one thread pushes, one polls and one cancels at random") {
  Harness app;
  const Samples speech = cards("001");
  const unsigned seed = std::random_device()();
  CAPTURE(seed);
  std::mt19937 random(seed);
  for (int round = 0; round < 12; ++round) {
    StreamOptions options;
    options.backlog_ms = 2000;
    const pinna_job stream = app.engine.open_stream(app.tiny.model, options, greedy());
    const std::jthread pusher([&] {
      for (size_t at = 0; app.engine.push(stream, &speech[at], 320) == PINNA_OK; at = (at + 320) % 16000) {
        if (at == 0) app.engine.end_utterance(stream);
        std::this_thread::sleep_for(std::chrono::milliseconds(1 + round % 4));
      }
    });
    // So that some cancels meet a stream at work, however long the model takes to load.
    while (round % 2 == 1 && app.step().type != PINNA_EVENT_SPEECH_STARTED) continue;
    const std::jthread canceller([&, delay = std::chrono::microseconds(random() % 400000)] {
      std::this_thread::sleep_for(delay);
      app.engine.cancel(stream);
    });
    CHECK(app.finish(stream).ending == PINNA_EVENT_CANCELLED);
  }
  push(app, app.engine.open_stream(app.tiny.model), speech);  // the engine is destroyed with this one open
}

TEST_SUITE_END();

}  // namespace
}  // namespace pinna::test

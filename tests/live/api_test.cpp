// Live streams and commands through the public API, with real weights and real speech.
#include <doctest/doctest.h>

#include <array>
#include <map>
#include <random>
#include <thread>

#include "audio/signals.h"
#include "models/speller.h"
#include "pinna/pinna.hpp"

namespace pinna::test {
namespace {

struct Outcome {
  pinna_event_type end = 0;
  std::string message;
  std::string text;
  std::vector<int> commands;
  std::vector<std::pair<int64_t, int64_t>> utterances;
  std::vector<int64_t> word_starts;
};

class App {
 public:
  App() {
    ModelOptions options;
    const std::string path = tiny_model();
    options.path = path.c_str();
    options.backend = PINNA_BACKEND_CPU;
    model = engine.load_model(options).model;
    english.language = "en";
  }

  void push(pinna_job stream, std::span<const float> samples, int64_t channels = 1) {
    REQUIRE(engine.push(stream, samples.data(), std::ssize(samples) / channels) == PINNA_OK);
  }

  Outcome finish(pinna_job stream) {
    engine.finish_stream(stream);
    return wait(stream);
  }

  Outcome wait(pinna_job job) {
    while (outcomes_[job].end == 0) note(*engine.wait());
    return outcomes_[job];
  }

  Engine engine;
  pinna_model model;
  TranscribeOptions english;

 private:
  void note(const pinna_event& event) {
    Outcome& outcome = outcomes_[event.job];
    CHECK(outcome.end == 0);
    if (is_final(event)) outcome.end = event.type;
    if (event.type == PINNA_EVENT_FAILED || event.type == PINNA_EVENT_WARNING) outcome.message = event.text;
    if (event.type == PINNA_EVENT_SEGMENT) outcome.text += event.text;
    if (event.type == PINNA_EVENT_COMMAND) outcome.commands.push_back(event.command);
    if (event.type == PINNA_EVENT_SPEECH_ENDED) outcome.utterances.emplace_back(event.from_ms, event.to_ms);
    for (const pinna_word& word : words(event)) outcome.word_starts.push_back(word.from_ms);
  }

  std::map<pinna_job, Outcome> outcomes_;
};

constexpr const char* sentence_text = "He might even have been made amiable himself";

std::string letters(const std::string& text) { return Speller().key(text); }
std::vector<float> cards(const std::string& number) {
  return read_all(*open_audio_file(speech_file("cards/" + number + ".wav")));
}
std::vector<float> silence(int64_t seconds) { return std::vector<float>(seconds * 16000); }

TEST_SUITE_BEGIN("model");

TEST_CASE("streams of any layout share a model with a file, and keep one timeline") {
  App app;
  const std::string path = book_sentence("0930");
  const pinna_job file = app.engine.transcribe(app.model, audio_file(path.c_str()), app.english);
  const pinna_job mono = app.engine.open_stream(app.model);
  for (const auto& part : {silence(2), sentence(), silence(3), sentence()}) app.push(mono, part);

  StreamOptions options;
  options.sample_rate = 32000;
  options.channels = 2;
  const pinna_job stereo = app.engine.open_stream(app.model, options, app.english);
  for (const float sample : sentence()) app.engine.push(stereo, std::array{sample, -sample, sample, -sample}.data(), 2);

  const Outcome twice = app.finish(mono);
  CHECK(letters(twice.text) == letters(sentence_text) + letters(sentence_text));
  REQUIRE(twice.utterances.size() == 2);
  CHECK(std::abs(twice.utterances[1].first - 8500) < 300);
  CHECK(std::abs(twice.word_starts.at(8) - 8500) < 300);
  CHECK(letters(app.finish(stereo).text) == letters(sentence_text));
  CHECK(app.wait(file).end == PINNA_EVENT_DONE);
  CHECK(app.engine.push(mono, nullptr, 0) == PINNA_ERROR_INVALID_ARGUMENT);
}

TEST_CASE("a stream gives whole commands or no match, and its list can change") {
  App app;
  const std::array commands = {"ten of clubs", "TEN OF HEARTS", "Seven of clubs.", "seven of spades", "he might"};
  StreamOptions options;
  options.pause_ms = 0;
  const pinna_job stream = app.engine.open_stream(app.model, options);
  const auto say = [&](const std::vector<float>& speech) {
    app.push(stream, speech);
    CHECK(app.engine.end_utterance(stream) == PINNA_OK);
  };
  CHECK(app.engine.set_commands(stream, commands.data(), commands.size()) == PINNA_OK);
  for (const auto& speech : {cards("001"), cards("003"), sentence(), cards("005")}) say(speech);
  app.engine.set_commands(stream, std::array{"?!"}.data(), 1);
  say(cards("003"));
  app.engine.set_commands(stream, nullptr, 0);
  say(sentence());

  const Outcome outcome = app.finish(stream);
  CHECK(outcome.commands == std::vector{0, 2, -1, -1, 2});
  CHECK(outcome.message == "the commands were not changed: the command \"?!\" has no words");
  CHECK(letters(outcome.text) == letters(sentence_text));
}

TEST_CASE("a recording gives a command for each utterance, from a list of 1000") {
  App app;
  std::vector<std::string> list = {"seven of clubs", "ten of clubs"};
  while (list.size() < 1000) list.push_back(std::to_string(list.size()) + " more lamps for the room at the back");
  std::vector<const char*> commands;
  for (const std::string& command : list) commands.push_back(command.c_str());
  app.english.commands = commands.data();
  app.english.command_count = commands.size();

  std::vector<float> samples;
  for (const auto& part : {cards("001"), silence(1), sentence(), silence(1), cards("003")}) {
    samples.insert(samples.end(), part.begin(), part.end());
  }
  const Audio audio = audio_samples(samples.data(), std::ssize(samples), 16000);
  CHECK(app.wait(app.engine.transcribe(app.model, audio, app.english)).commands == std::vector{1, -1, 0});
  app.english.offset_ms = 5500;
  CHECK(app.wait(app.engine.transcribe(app.model, audio, app.english)).commands == std::vector{0});
}

TEST_CASE("bad options and samples fail the stream, by their cause") {
  App app;
  const auto refusal = [&](auto field, auto value) {
    StreamOptions options;
    options.*field = value;
    return app.wait(app.engine.open_stream(app.model, options)).message;
  };
  CHECK(refusal(&StreamOptions::channels, 0).find("0 channels") != std::string::npos);
  CHECK(refusal(&StreamOptions::backlog_ms, INT32_MAX).find("backlog") != std::string::npos);
  CHECK(refusal(&StreamOptions::budget, NAN).find("budget") != std::string::npos);
  CHECK(app.engine.end_utterance(12345) == PINNA_ERROR_INVALID_ARGUMENT);

  const pinna_job stream = app.engine.open_stream(app.model);
  app.push(stream, std::array{NAN});
  CHECK(app.wait(stream).message.find("not a number") != std::string::npos);
}

// Under ThreadSanitizer, this is the test for races.
TEST_CASE("a stream ends once while one thread pushes, one polls and one cancels at random") {
  App app;
  const std::vector<float> speech = cards("001");
  std::mt19937 random(std::random_device{}());
  for (int round = 0; round < 12; ++round) {
    StreamOptions options;
    options.backlog_ms = 2000;
    const pinna_job stream = app.engine.open_stream(app.model, options, app.english);
    const std::jthread pusher([&] {
      for (size_t at = 0; app.engine.push(stream, &speech[at], 320) == PINNA_OK; at = (at + 320) % 16000) {
        if (at == 0) app.engine.end_utterance(stream);
        std::this_thread::sleep_for(std::chrono::milliseconds(1 + round % 4));
      }
    });
    const std::jthread canceller([&, delay = std::chrono::microseconds(random() % 400000)] {
      std::this_thread::sleep_for(delay);
      app.engine.cancel(stream);
    });
    CHECK(app.wait(stream).end == PINNA_EVENT_CANCELLED);
  }
  app.push(app.engine.open_stream(app.model), speech);  // the engine is destroyed with this one open
}

TEST_SUITE_END();

}  // namespace
}  // namespace pinna::test

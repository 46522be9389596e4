// Parakeet and Nemotron serve each kind of job through the C API, and give transformers' results in `exact`.
#include <map>

#include "models/parakeet/tiny_models.h"
#include "pinna/pinna.hpp"
#include "support/temporary_folder.h"

namespace pinna::test {
namespace {

using Samples = std::vector<float>;

struct Outcome {
  pinna_status status = PINNA_OK;
  bool ended = false;
  std::string messages;
  std::string text;
  std::string language;
  std::vector<pinna_token> tokens;  // Their texts are no longer valid.
  std::vector<float> frames;
  std::vector<int32_t> commands;
  std::string events;  // This has a letter for each event of a stream.
};

class App {
 public:
  explicit App(const std::string& path, pinna_precision precision = PINNA_PRECISION_EXACT, int windows = 0) {
    api::ModelOptions model_options;
    model_options.path = path.c_str();
    model_options.backend = static_cast<pinna_backend>(device_under_test().first.id);
    model_options.device = device_under_test().second.index;
    model_options.precision = precision;
    model_options.parallel_windows = windows;
    const LoadingModel loading = engine.load_model(model_options);
    model = loading.model;
    const Outcome loaded = finish(loading.job);
    REQUIRE_MESSAGE(loaded.status == PINNA_OK, loaded.messages);
    options.word_times = 1;
  }

  Outcome finish(pinna_job job) {
    while (!outcomes_[job].ended) note(*engine.wait());
    return outcomes_[job];
  }

  static api::Audio audio(const Samples& samples) { return audio_samples(samples.data(), std::ssize(samples), 16000); }
  Outcome transcribe(const Samples& samples) { return finish(engine.transcribe(model, audio(samples), options)); }

  pinna_job open_stream(int64_t chunk_ms) {
    api::StreamOptions stream_options;
    stream_options.chunk_ms = chunk_ms;
    return engine.open_stream(model, stream_options, options);
  }

  void push(pinna_job stream, const Samples& samples) {
    REQUIRE(engine.push(stream, samples.data(), std::ssize(samples)) == PINNA_OK);
  }

  Outcome listen(const Samples& samples, int64_t chunk_ms = 0) {
    const pinna_job stream = open_stream(chunk_ms);
    push(stream, samples);
    engine.finish_stream(stream);
    return finish(stream);
  }

  api::Engine engine;
  api::TranscribeOptions options;
  pinna_model model = 0;

 private:
  void note(const pinna_event& event) {
    static const std::map<pinna_event_type, char> letters = {{PINNA_EVENT_SPEECH_STARTED, '<'},
                                                             {PINNA_EVENT_SPEECH_ENDED, '>'},
                                                             {PINNA_EVENT_SEGMENT, 'S'},
                                                             {PINNA_EVENT_TENTATIVE, 't'},
                                                             {PINNA_EVENT_UTTERANCE_DONE, '.'}};
    Outcome& outcome = outcomes_[event.job];
    if (letters.contains(event.type)) outcome.events += letters.at(event.type);
    if (event.type == PINNA_EVENT_SEGMENT) {
      outcome.text += event.text;
      outcome.language = event.language;
      std::ranges::copy(tokens(event), std::back_inserter(outcome.tokens));
    }
    if (event.type == PINNA_EVENT_COMMAND) outcome.commands.push_back(event.command);
    if (event.type == PINNA_EVENT_WARNING || is_final(event)) outcome.messages += event.text;
    for (size_t row = 0; row < event.frames.count; ++row) {
      std::copy_n(frame(event, row), engine.describe_model(model)->width, std::back_inserter(outcome.frames));
    }
    outcome.status = event.status;
    outcome.ended = is_final(event);
  }

  std::map<pinna_job, Outcome> outcomes_;
};

constexpr int32_t full_stop = 31;

// A stream keeps a full stop's time within its word, so only the other tokens' times are compared.
void check_tokens(const Outcome& outcome, const Json& expected) {
  CHECK_MESSAGE(outcome.status == PINNA_OK, outcome.messages);
  const Json* logprobs = expected.find("logprobs");
  size_t heard = 0;
  for (size_t index = 0; index < expected.at("tokens").items().size(); ++index) {
    const std::span<const Json> fields = expected.at("tokens").items()[index].items();
    REQUIRE(heard < outcome.tokens.size());
    const pinna_token& token = outcome.tokens[heard++];
    CHECK(token.id == fields[0].integer());
    if (token.id != full_stop) CHECK(token.from_ms == fields[1].integer() * step_ms);
    if (logprobs != nullptr) CHECK(std::abs(std::log(token.probability) - logprobs->items()[index].number()) < 1e-3);
  }
  CHECK(heard == outcome.tokens.size());
}

Samples joined(std::initializer_list<Samples> parts) {
  Samples all;
  for (const Samples& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

TEST_CASE("frames, tokens and their times are those of transformers") {
  for (const std::string name : {"tdt", "ctc", "nemotron"}) {
    App app(tiny_parakeet(name));
    app.options.reference = PINNA_REFERENCE;
    const Expected expected(name);
    for (const std::string clip : card_clips) {
      INFO(name, " ", clip);
      const Samples samples = card_samples(clip);
      CHECK(relative_l2(app.finish(app.engine.encode(app.model, App::audio(samples))).frames,
                        expected[clip].at("frames")) < 1e-4);
      check_tokens(app.transcribe(samples), expected[clip]);
    }
  }
}

TEST_CASE("an archive that NeMo saved gives NeMo's tokens") {
  const JsonFile expected(tiny_parakeet("nemo.json"));
  for (const Json& archive : expected.root().items()) {
    App app(tiny_parakeet(archive.key()));
    app.options.reference = PINNA_REFERENCE;
    for (const Json& clip : archive.items()) {
      INFO(archive.key(), " ", clip.key());
      check_tokens(app.transcribe(card_samples(clip.key())), clip);
    }
  }
}

TEST_CASE("each precision gives the text, from the folder and from a packed file") {
  const TemporaryFolder folder;
  const std::string packed = folder.path("packed.safetensors");
  for (const std::string name : {"tdt", "ctc", "nemotron"}) {
    for (const pinna_precision precision : {PINNA_PRECISION_EXACT, PINNA_PRECISION_BALANCED, PINNA_PRECISION_FAST}) {
      INFO(name, " in precision ", precision);
      const std::string source = tiny_parakeet(name);
      App app(source, precision);
      app.options.speech_detector = PINNA_OFF;
      CHECK(app.transcribe(card_samples("004")).text == " Five five.");

      api::ModelOptions model_options;
      model_options.path = source.c_str();
      model_options.precision = precision;
      REQUIRE(app.finish(app.engine.pack_model(model_options, packed.c_str())).status == PINNA_OK);
      App from_file(packed, precision);
      from_file.options = app.options;
      CHECK(from_file.transcribe(card_samples("004")).text == " Five five.");
    }
  }
}

TEST_CASE("a long recording gives the same in batches, and the reference procedure takes it whole") {
  Samples samples;
  for (int repeat = 0; repeat < 25; ++repeat) samples = joined({samples, card_samples("005"), Samples(8000)});
  App app(tiny_parakeet("tdt"), PINNA_PRECISION_EXACT, 4);
  const Outcome batched = app.transcribe(samples);
  REQUIRE(batched.tokens.back().from_ms > 90'000);
  app.options.batch = 1;
  CHECK(app.transcribe(samples).text == batched.text);

  app.options.reference = PINNA_REFERENCE;
  samples.resize(40 * 16000);
  const Outcome whole = app.transcribe(samples);
  CHECK(whole.events == "S");
  CHECK(whole.tokens.back().from_ms > 33'000);
}

TEST_CASE("a clip that is too short for a frame gives no text") {
  for (const std::string name : {"tdt", "ctc", "nemotron"}) {
    App app(tiny_parakeet(name));
    app.options.reference = PINNA_REFERENCE;
    CHECK(app.transcribe(Samples(100)).text.empty());
    CHECK(app.transcribe(Samples(170)).status == PINNA_OK);
    CHECK(app.listen(Samples(170)).status == PINNA_OK);
  }
}

TEST_CASE("a boosted phrase changes which token a transducer emits") {
  App app(tiny_parakeet("tdt"));
  app.options.speech_detector = PINNA_OFF;
  const Samples samples = card_samples("005");
  REQUIRE(app.transcribe(samples).text.starts_with(" Sour"));
  const char* const phrase = "Sen";
  app.options.boost = &phrase;
  app.options.boost_count = 1;
  CHECK(app.transcribe(samples).text.starts_with(" Sen of"));
  CHECK(app.transcribe(card_samples("004")).text == " Five five.");
}

TEST_CASE("commands and templates are matched, and other speech is not") {
  for (const std::string name : {"tdt", "ctc", "nemotron"}) {
    INFO(name);
    App app(tiny_parakeet(name));
    app.options.speech_detector = PINNA_OFF;
    const std::array commands = {"seven of clubs", "five five"};
    app.options.commands = commands.data();
    app.options.command_count = commands.size();
    CHECK(app.transcribe(card_samples("004")).commands == std::vector{1});
    CHECK(app.transcribe(card_samples("002")).commands == std::vector{-1});
    app.options.command_templates = "four (queen|fool) of clubs";
    CHECK(app.transcribe(card_samples("002")).commands == std::vector{2});
  }
}

TEST_CASE("streams of each chunk size, all at once, give transformers' tokens") {
  App app(tiny_parakeet("nemotron"));
  const Expected expected("nemotron");
  std::vector<std::pair<pinna_job, const Json*>> streams;
  for (const std::string clip : card_clips) {
    for (const Json& result : expected[clip].at("chunks").items()) {
      streams.emplace_back(app.open_stream(std::stoi(result.key())), &result);
      app.push(streams.back().first, card_samples(clip));
      app.engine.finish_stream(streams.back().first);
    }
  }
  for (const auto& [stream, result] : streams) {
    INFO("chunks of ", result->key(), " ms");
    check_tokens(app.finish(stream), *result);
  }
}

TEST_CASE("a stream with caches reports its utterances, and starts afresh after each that the app ends") {
  App app(tiny_parakeet("nemotron"));
  app.options.speech_detector = PINNA_OFF;
  const pinna_job stream = app.open_stream(160);
  for (const char* clip : {"004", "002"}) {
    app.push(stream, card_samples(clip));
    app.engine.end_utterance(stream);
  }
  app.engine.end_utterance(stream);
  app.engine.finish_stream(stream);
  Outcome outcome = app.finish(stream);
  CHECK(outcome.text == " Five five. Four queen of clubs.");
  // A TENTATIVE event replaces any that is still queued, so where they come depends on timing.
  CHECK(std::erase(outcome.events, 't') > 0);
  CHECK(outcome.events == "<>S.<>S..");
}

TEST_CASE("a pause ends the utterance of a stream with caches") {
  App app(tiny_parakeet("nemotron"));
  const pinna_job stream = app.open_stream(160);
  app.push(stream, joined({card_samples("004"), Samples(160'000)}));
  app.engine.finish_stream(stream);
  int64_t done_ms = 0;
  for (const pinna_event* event = app.engine.wait(); !is_final(*event); event = app.engine.wait()) {
    if (event->type == PINNA_EVENT_UTTERANCE_DONE && done_ms == 0) done_ms = event->to_ms;
  }
  CHECK(done_ms > 1500);
  CHECK(done_ms < 4000);
}

TEST_CASE("a stream with caches changes between text and commands") {
  App app(tiny_parakeet("nemotron"));
  app.options.speech_detector = PINNA_OFF;
  const pinna_job stream = app.open_stream(0);
  const char* const command = "four queen of clubs";
  app.push(stream, card_samples("004"));
  app.engine.set_commands(stream, &command, 1);
  app.push(stream, card_samples("002"));
  app.engine.end_utterance(stream);
  app.engine.set_commands(stream, nullptr, 0);
  app.push(stream, card_samples("004"));
  app.engine.finish_stream(stream);
  const Outcome outcome = app.finish(stream);
  CHECK(outcome.text == " Five five. Five five.");
  CHECK(outcome.commands == std::vector{0});
  CHECK(outcome.tokens.back().from_ms > 4000);
}

TEST_CASE("a chunk size that a model lacks gives a warning") {
  CHECK(App(tiny_parakeet("nemotron")).listen({0}, 500).messages ==
        "the model has chunks of 80, 160, 560, 1120 ms, so the stream takes 160 in place of 500");
  App without_caches(tiny_parakeet("tdt"));
  without_caches.options.speech_detector = PINNA_OFF;
  const Outcome outcome = without_caches.listen(card_samples("004"), 560);
  CHECK(outcome.messages == "the model has no caches, and ignores the length of a chunk");
  CHECK(outcome.text == " Five five.");
}

TEST_CASE("the multilingual model takes its language") {
  App app(tiny_parakeet("nemotron"));
  app.options.reference = PINNA_REFERENCE;
  const Expected expected("nemotron");
  const Samples samples = card_samples("004");
  for (const char* language : {"de", "de-DE", "German"}) {
    app.options.language = language;
    const Outcome outcome = app.transcribe(samples);
    check_tokens(outcome, expected["004"].at("german"));
    CHECK(outcome.language == "de");
  }
  app.options.reference = PINNA_REFERENCE_OFF;
  check_tokens(app.listen(samples, 1120), expected["004"].at("german"));
  app.options.language = "en-GB,de";
  CHECK(app.transcribe(samples).status == PINNA_OK);
  app.options.language = "fr";
  CHECK(app.transcribe(samples).messages.ends_with("does not know the language \"fr\", only de, en"));
}

TEST_CASE("a token that names a language labels the text, and is no part of it") {
  const TemporaryFolder folder;
  for (const std::string name : {"config.json", "processor_config.json", "tokenizer.json", "model.safetensors"}) {
    const File file(tiny_parakeet("nemotron/" + name));
    std::string contents = file.read_string(0, file.size());
    if (name == "tokenizer.json") contents.replace(contents.find(R"(".")"), 3, R"("<en-GB>")");
    folder.write(name, contents);
  }
  App app(folder.path());
  app.options.speech_detector = PINNA_OFF;
  for (const Outcome& outcome : {app.transcribe(card_samples("004")), app.listen(card_samples("004"))}) {
    CHECK(outcome.text == " Five five");
    CHECK(outcome.language == "en");
  }
}

}  // namespace
}  // namespace pinna::test

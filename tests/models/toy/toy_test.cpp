// A family that the library does not know serves every kind of job through the C API, once it has been registered.
#include <doctest/doctest.h>

#include <cmath>
#include <numbers>

#include "api/boundary.h"
#include "models/toy/family.h"
#include "pinna/pinna.hpp"
#include "support/model_files.h"
#include "support/temporary_folder.h"

namespace pinna::test {
namespace {

// The convolution averages pairs of frames. The head scores note n with mel band n - 1, and the blank with a constant
// that lies between a tone and silence.
void write_toy_model(const TemporaryFolder& folder) {
  constexpr int64_t mels = toy::mels;
  constexpr int64_t labels = toy::labels.size();
  std::vector<float> conv(mels * mels * toy::subsampling);
  for (int64_t band = 0; band < mels; ++band)
    std::fill_n(&conv[(band * mels + band) * toy::subsampling], toy::subsampling, 1.0F / toy::subsampling);
  std::vector<float> head(labels * mels);
  for (int64_t note = 1; note < labels; ++note) head[note * mels + note - 1] = 1;
  std::vector<float> bias(labels);
  bias[0] = -2;
  folder.write("config.json", R"({"model_type": "toy"})");
  folder.write("model.safetensors", safetensors_file({{"conv.weight", "F32", {mels, mels, toy::subsampling}, raw(conv)},
                                                      {"head.weight", "F32", {labels, mels}, raw(head)},
                                                      {"head.bias", "F32", {labels}, raw(bias)}}));
}

constexpr int64_t beat_ms = 600;

// Plays each note for half a beat, at the centre of its mel band. Note 0 is a rest.
std::vector<float> melody(const std::vector<int>& notes) {
  constexpr std::array hertz = {0, 335, 670, 1005, 1421, 2007};
  constexpr int64_t beat = samples_from_ms(beat_ms);
  std::vector<float> samples(notes.size() * beat);
  for (size_t index = 0; index < notes.size(); ++index) {
    for (int64_t at = 0; at < beat / 2; ++at) {
      const double envelope = std::sin(2 * std::numbers::pi * at / beat);
      samples[index * beat + at] =
          0.5 * envelope * std::sin(2 * std::numbers::pi * hertz.at(notes[index]) * at / speech_rate);
    }
  }
  return samples;
}

struct ToyOutcome {
  pinna_status status = PINNA_OK;
  std::string messages;
  std::string text;
  std::vector<int64_t> word_middles_ms;
  std::vector<std::vector<float>> frames;
};

struct ToyApp {
  ToyApp() {
    write_toy_model(folder);
    engine.get()->engine.families().add(toy::family());
    const std::string path = folder.path();
    api::ModelOptions model_options;
    model_options.path = path.c_str();
    model_options.backend = PINNA_BACKEND_CPU;
    model = engine.load_model(model_options).model;
    const ToyOutcome loaded = finish();
    REQUIRE_MESSAGE(loaded.status == PINNA_OK, loaded.messages);
    options.speech_detector = PINNA_OFF;  // Tones are not speech.
    options.word_times = 1;
  }

  // Collects the events of the one job that is running.
  ToyOutcome finish() {
    ToyOutcome outcome;
    for (;;) {
      const pinna_event& event = *engine.wait();
      if (event.type == PINNA_EVENT_SEGMENT) outcome.text += event.text;
      if (event.type == PINNA_EVENT_WARNING || is_final(event)) outcome.messages += event.text;
      for (const pinna_word& word : words(event)) outcome.word_middles_ms.push_back((word.from_ms + word.to_ms) / 2);
      for (size_t row = 0; row < event.frames.count; ++row)
        outcome.frames.emplace_back(frame(event, row), frame(event, row) + toy::mels);
      outcome.status = event.status;
      if (is_final(event)) return outcome;
    }
  }

  ToyOutcome transcribe(const std::vector<float>& samples) {
    engine.transcribe(model, audio_samples(samples.data(), std::ssize(samples), speech_rate), options);
    return finish();
  }

  TemporaryFolder folder;
  api::Engine engine;
  api::TranscribeOptions options;
  pinna_model model = 0;
};

// This lasts longer than two of the model's windows.
const std::vector<int> tune = {1, 2, 3, 1, 1, 2, 3, 1, 3, 4, 5, 0, 3, 4, 5, 0, 5, 4, 3, 1};
const std::string tune_text = " do re mi do do re mi do mi fa sol mi fa sol sol fa mi do";

void check_tune(const ToyOutcome& outcome) {
  CHECK_MESSAGE(outcome.status == PINNA_OK, outcome.messages);
  REQUIRE(outcome.text == tune_text);
  size_t word = 0;
  for (int64_t index = 0; index < std::ssize(tune); ++index) {
    if (tune[index] != 0) CHECK(std::abs(outcome.word_middles_ms.at(word++) - index * beat_ms - beat_ms / 4) <= 40);
  }
}

TEST_CASE_FIXTURE(ToyApp, "the model's info gives its family, capabilities and frame rate") {
  const pinna_model_info& info = *engine.describe_model(model);
  CHECK(std::string(info.family) == "toy");
  CHECK(info.capabilities == (PINNA_CAN_TRANSCRIBE | PINNA_CAN_ENCODE));
  CHECK(info.frames_per_second == 50);
}

TEST_CASE_FIXTURE(ToyApp, "a recording of several windows gives every word at its time") {
  check_tune(transcribe(melody(tune)));
}

TEST_CASE_FIXTURE(ToyApp, "the model can be packed, and the packed file finds its family") {
  const std::string source = folder.path();
  const std::string packed = folder.path("packed.safetensors");
  api::ModelOptions model_options;
  model_options.path = source.c_str();
  model_options.backend = PINNA_BACKEND_CPU;
  engine.pack_model(model_options, packed.c_str());
  REQUIRE(finish().status == PINNA_OK);
  folder.remove("config.json");
  model_options.path = packed.c_str();
  model = engine.load_model(model_options).model;
  REQUIRE(finish().status == PINNA_OK);
  check_tune(transcribe(melody(tune)));
}

TEST_CASE_FIXTURE(ToyApp, "a live stream gives every word once") {
  const std::vector<float> samples = melody(tune);
  const pinna_job stream = engine.open_stream(model, api::StreamOptions(), options);
  REQUIRE(engine.push(stream, samples.data(), std::ssize(samples)) == PINNA_OK);
  engine.finish_stream(stream);
  check_tune(finish());
}

TEST_CASE_FIXTURE(ToyApp, "an encode job gives the family's own frames") {
  const std::vector<float> samples = melody(tune);
  engine.encode(model, audio_samples(samples.data(), std::ssize(samples), speech_rate));
  const ToyOutcome outcome = finish();
  constexpr size_t frames_a_beat = beat_ms / 20;
  REQUIRE(outcome.frames.size() == tune.size() * frames_a_beat);
  for (size_t index = 0; index < tune.size(); ++index) {
    const std::vector<float>& bands = outcome.frames[index * frames_a_beat + frames_a_beat / 4];
    if (tune[index] != 0) CHECK(std::ranges::max_element(bands) - bands.begin() == tune[index] - 1);
  }
}

TEST_CASE_FIXTURE(ToyApp,
                  "an option that the family cannot honour gives a warning, and a missing capability fails by name") {
  options.prompt = "fa";
  const ToyOutcome prompted = transcribe(melody({1}));
  CHECK(prompted.text == " do");
  CHECK(prompted.messages == "a model of the toy family ignores the prompt");

  const char* const command = "do";
  options.commands = &command;
  options.command_count = 1;
  const ToyOutcome refused = transcribe(melody({1}));
  CHECK(refused.status == PINNA_ERROR_UNAVAILABLE);
  CHECK(refused.messages.ends_with("a model of the toy family cannot match commands"));
}

}  // namespace
}  // namespace pinna::test

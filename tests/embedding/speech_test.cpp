// Real speech from end to end, with nothing but the library: for Wine, and for a build without its optional parts.
#include <doctest/doctest.h>

#include "pinna/pinna.hpp"
#include "platform/file.h"
#include "support/temporary_folder.h"
#include "support/test_data.h"

namespace pinna::test {
namespace {

std::string copy_into(const TemporaryFolder& folder, const std::string& name, const std::string& path) {
  const File original(path);
  return folder.write(name, original.read_string(0, original.size()));
}

std::vector<float> read_raw_samples(const std::string& path) {
  const File file(path);
  std::vector<int16_t> stored(file.size() / sizeof(int16_t));
  file.read(0, std::as_writable_bytes(std::span(stored)));
  std::vector<float> samples(stored.begin(), stored.end());
  for (float& sample : samples) sample /= 32768;
  return samples;
}

// Transcribes the audio, and returns the joined text of all events, warnings and errors included.
std::string transcribe(const std::string& model_path, const api::Audio& audio,
                       const api::TranscribeOptions& options = {}) {
  api::Engine engine;
  api::ModelOptions model;
  model.path = model_path.c_str();
  const pinna_job job = engine.transcribe(engine.load_model(model).model, audio, options);
  std::string text;
  for (bool ended = false; !ended;) {
    const pinna_event& event = *engine.wait();
    text += event.text;
    ended = event.job == job && is_final(event);
  }
  return text;
}

void check_mentions(const std::string& text, const char* phrase) {
  CHECK_MESSAGE(text.find(phrase) != std::string::npos, text);
}

TEST_CASE("a model and a recording may lie at paths that are not ASCII" * doctest::test_suite("paths")) {
  const TemporaryFolder folder;
  for (const char* name : {"config.json", "tokenizer.json", "model.safetensors"}) {
    copy_into(folder, name, tiny_model() + "/" + name);
  }
  const std::string audio_path = copy_into(folder, "речь.wav", book_sentence("0930"));
  check_mentions(transcribe(folder.path(), audio_file(audio_path.c_str())), "might even have been made");
}

TEST_CASE("without a file decoder or a detector, samples are transcribed and the lack is named" *
          doctest::test_suite("minimal")) {
  const std::string path = speech_file("goforward.raw");
  check_mentions(transcribe(tiny_model(), audio_file(path.c_str())), "this build has no audio file decoder");

  const std::vector<float> samples = read_raw_samples(path);
  const api::Audio audio = audio_samples(samples.data(), std::ssize(samples), 16000);
  const std::string text = transcribe(tiny_model(), audio);
  check_mentions(text, "has no speech detector, so");
  check_mentions(text, " forward ");

  api::TranscribeOptions insistent;
  insistent.speech_detector = PINNA_ON;
  CHECK(transcribe(tiny_model(), audio, insistent).ends_with("has no speech detector"));
}

}  // namespace
}  // namespace pinna::test

// Real speech from end to end, with nothing but the library. This is also the check that runs under Wine.
#include <doctest/doctest.h>

#include "core/file.h"
#include "pinna/pinna.hpp"
#include "support/temporary_folder.h"
#include "support/test_data.h"

namespace pinna::test {
namespace {

std::string copy_into(const TemporaryFolder& folder, const std::string& name, const std::string& path) {
  const File original(path);
  return folder.write(name, original.read_string(0, original.size()));
}

TEST_CASE("a model and a recording may lie at paths that are not ASCII" * doctest::test_suite("paths")) {
  const TemporaryFolder folder;
  for (const char* name : {"config.json", "tokenizer.json", "model.safetensors"}) {
    copy_into(folder, name, tiny_model() + "/" + name);
  }
  const std::string model_path = folder.path();
  const std::string audio_path = copy_into(folder, "речь.wav", book_sentence("0930"));

  api::Engine engine;
  api::ModelOptions options;
  options.path = model_path.c_str();
  const pinna_job job = engine.transcribe(engine.load_model(options).model, audio_file(audio_path.c_str()));
  std::string text;
  for (bool ended = false; !ended;) {
    const pinna_event& event = *engine.wait();
    if (event.type == PINNA_EVENT_SEGMENT || event.type == PINNA_EVENT_FAILED) text += event.text;
    ended = event.job == job && is_final(event);
  }
  CAPTURE(text);
  CHECK(text.find("might even have been made") != std::string::npos);
}

}  // namespace
}  // namespace pinna::test

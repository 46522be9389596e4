// Packed models, the ways in which an app can supply a model's file, and decoding without a model.
#include <doctest/doctest.h>

#include <atomic>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "api/harness.h"
#include "support/temporary_folder.h"
#include "support/test_data.h"

namespace pinna::test {
namespace {

// This stands for a game's pack file, in which the model lies behind other data.
struct GamePack {
  static int32_t read(void* user, uint64_t offset, void* bytes, size_t count) {
    GamePack& pack = *static_cast<GamePack*>(user);
    if (pack.readers++ > 0) pack.overlapped = true;
    const bool readable = offset + count <= pack.readable_bytes;
    if (readable) std::memcpy(bytes, &pack.model[offset], count);
    --pack.readers;
    return readable ? 0 : 1;
  }

  ModelOptions options() {
    ModelOptions loading;
    loading.backend = PINNA_BACKEND_CPU;
    loading.read = read;
    loading.release = [](void* user) { ++static_cast<GamePack*>(user)->releases; };
    loading.user = this;
    loading.data_size = model.size();
    return loading;
  }

  std::string model;
  size_t readable_bytes = SIZE_MAX;
  std::atomic<int> readers = 0;
  std::atomic<bool> overlapped = false;
  int releases = 0;
};

std::string packed_tiny(Harness& app, pinna_precision precision) {
  const TemporaryFolder folder;
  const std::string source = tiny_model();
  const std::string path = folder.path("tiny.safetensors");
  ModelOptions options;
  options.path = source.c_str();
  options.precision = precision;
  const Outcome& outcome = app.finish(app.engine.pack_model(options, path.c_str()));
  REQUIRE_MESSAGE(outcome.status == PINNA_OK, outcome.message);
  const std::filesystem::path native(std::u8string(path.begin(), path.end()));
  std::string bytes(std::filesystem::file_size(native), '\0');
  std::ifstream(native, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

Outcome transcribe_with(Harness& app, const ModelOptions& options) {
  const Samples samples = sentence();
  const pinna_model model = app.engine.load_model(options).model;
  Outcome outcome =
      app.finish(app.engine.transcribe(model, audio_samples(samples.data(), std::ssize(samples), 16000), greedy()));
  app.engine.unload_model(model);
  return outcome;
}

TEST_SUITE("packing") {
  TEST_CASE("a model that is packed as it is gives the same bits, from memory and through a callback") {
    Harness app(PINNA_PRECISION_EXACT);
    const Outcome original = app.transcribe(sentence(), greedy());
    GamePack pack{packed_tiny(app, PINNA_PRECISION_EXACT)};
    ModelOptions options = pack.options();
    options.precision = PINNA_PRECISION_EXACT;
    CHECK(transcribe_with(app, options).segments == original.segments);
    CHECK(!pack.overlapped);
    CHECK(pack.releases == 1);

    options.read = nullptr;
    options.data = pack.model.data();
    CHECK(transcribe_with(app, options).segments == original.segments);
  }

  TEST_CASE("8-bit weights take little more than a byte each, and a file that fails is refused with the cause") {
    constexpr size_t tiny_weights = 37'760'640;
    Harness app;
    GamePack pack{packed_tiny(app, PINNA_PRECISION_FAST)};
    CHECK(pack.model.size() < tiny_weights * 12 / 10);
    CHECK(transcribe_with(app, pack.options()).plain_text().starts_with(sentence_start));

    const auto refusal = [&](pinna_status status) {
      const Outcome outcome = transcribe_with(app, pack.options());
      CHECK(outcome.status == status);
      return outcome.message;
    };
    pack.readable_bytes = pack.model.size() / 2;
    CHECK(occurrences(refusal(PINNA_ERROR_FILE), "read callback could not read") == 1);
    pack.model.resize(pack.readable_bytes);
    CHECK(occurrences(refusal(PINNA_ERROR_MODEL_FORMAT), "is cut short") == 1);
    const std::string version = R"("pinna_format":")";
    pack.model[pack.model.find(version) + version.size()] = '2';
    CHECK(occurrences(refusal(PINNA_ERROR_MODEL_FORMAT), "packed in version 2") == 1);
  }

  TEST_CASE("decoding gives one channel at 16 kHz, and ends when the app has had enough") {
    Harness app;
    const Samples stereo(size_t{2} * 48000, 0.25F);
    const Audio audio = audio_samples(stereo.data(), 48000, 48000, 2);
    Samples decoded;
    const auto keep = [](void* user, const float* samples, int64_t count) -> int32_t {
      static_cast<Samples*>(user)->insert(static_cast<Samples*>(user)->end(), samples, samples + count);
      return 0;
    };
    CHECK(app.finish(app.engine.decode(audio, keep, &decoded)).end_ms == 1000);
    REQUIRE(decoded.size() == 16000);
    CHECK(decoded[8000] == doctest::Approx(0.25).epsilon(1e-3));

    const Outcome stopped =
        app.finish(app.engine.decode(audio, [](void*, const float*, int64_t) { return 1; }, nullptr));
    CHECK(stopped.ending == PINNA_EVENT_DONE);
    CHECK(stopped.end_ms < 100);
    CHECK(app.finish(app.engine.decode(audio, nullptr, nullptr)).status == PINNA_ERROR_INVALID_ARGUMENT);
  }
}

}  // namespace
}  // namespace pinna::test

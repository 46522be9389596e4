#include <cmath>
#include <fstream>

#include "api/tensors/waiting_engine.h"
#include "support/test_data.h"

namespace pinna::test {
namespace {

constexpr size_t width = 384;

pinna_model load_tiny(Engine& engine, pinna_backend backend, pinna_precision precision) {
  const std::string path = tiny_model();
  ModelOptions options;
  options.path = path.c_str();
  options.backend = backend;
  options.precision = precision;
  return engine.load_model(options).model;
}

// Compares the encoder frames with the reference values that write_frames.py stored in a file.
double relative_l2_from_reference(const Floats& frames, const std::string& file = "frames.txt") {
  constexpr size_t spacing = 211;
  std::ifstream reference(PINNA_FRAMES_FOLDER + file);
  double error = 0;
  double size = 0;
  size_t index = 0;
  for (double value = 0; reference >> value; index += spacing) {
    error += std::pow(frames.at(index) - value, 2);
    size += value * value;
  }
  return std::sqrt(error / size);
}

TEST_CASE("in exact, the frames are openai/whisper's") {
  WaitingEngine engine;
  const std::string path = book_sentence("0870");
  for (const pinna_device& device : engine.usable_devices()) {
    if (device.kind == PINNA_DEVICE_SOFTWARE_GPU) continue;  // A software GPU would take minutes for one window.
    INFO("back end ", device.backend);
    Context context(engine, load_tiny(engine, device.backend, PINNA_PRECISION_EXACT));
    const Floats frames = engine.done(context.download(context.encode(audio_file(path.c_str())))).values;
    CHECK(frames.size() == 355 * width);
    CHECK(relative_l2_from_reference(frames) <= 1e-4);
  }
}

TEST_CASE("the options choose a layer, and fit the window") {
  WaitingEngine engine;
  const pinna_model model = load_tiny(engine, PINNA_BACKEND_CPU, PINNA_PRECISION_EXACT);
  Context context(engine, model);
  const std::string path = book_sentence("0870");
  const Audio audio = audio_file(path.c_str());
  EncodeOptions options;
  options.fitted_window = PINNA_ON;
  const Floats last = engine.done(engine.encode(model, audio, options)).values;
  options.layer = 4;
  CHECK((engine.done(engine.encode(model, audio, options)).values == last));

  options.layer = 2;
  const Floats frames = engine.done(context.download(context.encode(audio, options))).values;
  CHECK(frames.size() == 355 * width);
  CHECK(relative_l2_from_reference(frames, "fitted_layer_2.txt") <= 1e-4);

  options.layer = 5;
  engine.check_fails(engine.encode(model, audio, options), "no layer 5");
  options.layer = -2;
  engine.check_fails(engine.encode(model, audio, options), "the layer");
}

TEST_CASE("a tensor on the device has the frames that events bring, for audio of any length") {
  WaitingEngine engine;
  const pinna_model model = load_tiny(engine, PINNA_BACKEND_CPU, PINNA_PRECISION_BALANCED);
  Context context(engine, model);
  Floats chirp(31 * size_t{16000});
  for (size_t index = 0; index < chirp.size(); ++index)
    chirp[index] = static_cast<float>(std::sin(1e-6 * std::pow(index, 2)));
  const Audio audio = audio_samples(chirp.data(), std::ssize(chirp), 16000);

  const PendingHandle frames = context.encode(audio);
  const Floats on_device = engine.done(context.download(frames)).values;
  CHECK(context.rows(frames) == 31 * 50);
  CHECK((on_device == engine.done(engine.encode(model, audio)).values));
  CHECK(engine.done(context.download(context.encode(audio_samples(chirp.data(), 0, 16000)))).values.empty());
  engine.check_fails(context.download(context.encode(audio_file("missing.wav"))), "missing.wav");

  engine.unload_model(model);
  engine.check_fails(context.download(frames), "released");
}

}  // namespace
}  // namespace pinna::test

// Gives the script `compare` a model's logits, which no public function returns.
//
//   pinna-wav2vec2-logits BACKEND                           lists the kernel sets of the back end's first device
//   pinna-wav2vec2-logits BACKEND KERNELS PRECISION FOLDER SAMPLES LOGITS LENGTH...
//
// SAMPLES is a file of clips in f32, one after another, each of its LENGTH. Their logits are written likewise.
#include <cstdio>
#include <fstream>

#include "backends/backends.h"
#include "compute/operands.h"
#include "core/error.h"
#include "core/text.h"
#include "models/wav2vec2/session.h"

namespace pinna::wav2vec2 {
namespace {

Backend backend_named(const std::string& name) {
  for (const Backend& backend : all_backends()) {
    if (lower_case(name_of(backend.id)) == name) return backend;
  }
  fail(ErrorCode::invalid_argument, "there is no back end ", name);
}

Precision precision_named(const std::string& name) {
  for (const Precision precision : {Precision::exact, Precision::balanced, Precision::fast}) {
    if (name == name_of(precision)) return precision;
  }
  fail(ErrorCode::invalid_argument, "there is no precision ", name);
}

AudioChunk read_clip(std::istream& file, int64_t samples) {
  AudioChunk clip{{0, samples / frame_samples}, frame_samples};
  clip.features.resize(clip.length() * frame_samples);
  clip.tail_samples.resize(samples % frame_samples);
  for (std::vector<float>* part : {&clip.features, &clip.tail_samples}) {
    file.read(reinterpret_cast<char*>(part->data()), std::ssize(*part) * int64_t{sizeof(float)});
  }
  return clip;
}

void run(const std::vector<std::string>& arguments) {
  const Backend backend = backend_named(arguments.at(0));
  const DeviceInfo device = backend.list_devices().front();
  if (arguments.size() == 1) {
    std::puts(join(device.kernel_sets, " ").c_str());
    return;
  }
  DeviceQueue queue(backend.open(device, {.kernel_set = arguments.at(1)}), 0, /*paced=*/false);
  const Checkpoint checkpoint = open_hugging_face(arguments.at(3));
  const ModelWeights weights = load_weights(checkpoint, precision_named(arguments[2]), queue, {}, {});
  Session session(queue, checkpoint.config, weights, {});
  std::ifstream samples(arguments.at(4), std::ios::binary);
  std::ofstream out(arguments.at(5), std::ios::binary);
  for (const std::string& length : std::span(arguments).subspan(6)) {
    const std::vector<float> logits = session.logits(read_clip(samples, std::stoll(length)), {});
    out.write(reinterpret_cast<const char*>(logits.data()), std::ssize(logits) * int64_t{sizeof(float)});
  }
  if (!samples || !out.flush()) fail(ErrorCode::file, "the samples could not be read, or the logits written");
}

}  // namespace
}  // namespace pinna::wav2vec2

int main(int argc, char** argv) {
  try {
    pinna::wav2vec2::run({argv + 1, argv + argc});
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "pinna-wav2vec2-logits: %s\n", error.what());
    return EXIT_FAILURE;
  }
}

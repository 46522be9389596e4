// Runs a small network of the app's own on the encoder's frames, without their leaving the device:
//
//   audio -> encoder -> layer norm -> linear -> GeGLU -> linear -> softmax
//
// The head's weights are random, so its classes mean nothing. An app would load trained ones.
//
// Usage: pinna-example-encoder-head MODEL AUDIO [auto|cpu|cuda|vulkan]
#include <pinna/ops.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <random>
#include <string_view>
#include <vector>

namespace {

constexpr int64_t hidden = 64;
constexpr int64_t classes = 4;

// Waits for the job and returns its DONE event, or returns null as soon as any job fails.
const pinna_event* finish(pinna::Engine& engine, pinna_job job) {
  while (const pinna_event* event = engine.wait()) {
    if (event->type == PINNA_EVENT_DONE && event->job == job) return event;
    if (event->type != PINNA_EVENT_FAILED) continue;
    std::fprintf(stderr, "%s\n", event->text);
    break;
  }
  return nullptr;
}

pinna::PendingHandle random_weights(pinna::Context& context, int64_t outputs, int64_t inputs) {
  std::mt19937 random(outputs);
  std::normal_distribution<float> normal(0, 1 / std::sqrt(static_cast<float>(inputs)));
  std::vector<float> values(outputs * inputs);
  for (float& value : values) value = normal(random);
  return context.weights(outputs, inputs, 1, values.data());
}

// A context's jobs run in order, so nothing here needs to wait.
pinna::PendingHandle classify(pinna::Context& context, pinna::PendingHandle frames, int64_t width) {
  using pinna::TensorOp;
  const int64_t rows = context.rows(frames);
  const std::vector<float> ones(width, 1);
  const pinna::PendingHandle gated = context.tensor(PINNA_F16, rows, 2 * hidden);
  const pinna::PendingHandle features = context.tensor(PINNA_F16, rows, hidden);
  const pinna::PendingHandle scores = context.tensor(PINNA_F32, rows, classes);
  context.run(context.record({
      TensorOp(PINNA_OP_LAYER_NORM, frames, frames)
          .with(&pinna_op::norm_weight, context.tensor(PINNA_F32, 1, width, ones.data()))
          .with(&pinna_op::norm_bias, context.tensor(PINNA_F32, 1, width)),
      TensorOp(PINNA_OP_LINEAR, frames, gated).with(&pinna_op::weights, random_weights(context, 2 * hidden, width)),
      TensorOp(PINNA_OP_GEGLU, gated, features).with(&pinna_op::gelu, PINNA_GELU_ERF),
      TensorOp(PINNA_OP_LINEAR, features, scores).with(&pinna_op::weights, random_weights(context, classes, hidden)),
      TensorOp(PINNA_OP_SOFTMAX, scores, scores),
  }));
  return scores;
}

}  // namespace

int main(int argc, char** argv) {
  // A name's index is its pinna_backend value.
  constexpr std::array<std::string_view, 4> backends{"auto", "cpu", "cuda", "vulkan"};
  const auto* backend = std::find(backends.begin(), backends.end(), argc > 3 ? argv[3] : "auto");
  if (argc < 3 || argc > 4 || backend == backends.end()) {
    std::fprintf(stderr, "usage: %s MODEL AUDIO [auto|cpu|cuda|vulkan]\n", argv[0]);
    return 2;
  }

  pinna::Engine engine;
  pinna::ModelOptions options;
  options.path = argv[1];
  options.backend = static_cast<pinna_backend>(backend - backends.begin());
  const pinna_model model = engine.load_model(options).model;
  pinna::Context context(engine, model);
  const pinna::PendingHandle frames = context.encode(pinna::audio_file(argv[2]));
  if (finish(engine, frames.job) == nullptr) return 1;

  const pinna_model_info& info = *engine.describe_model(model);
  const pinna_event* result = finish(engine, context.download(classify(context, frames, info.width)));
  if (result == nullptr) return 1;
  std::printf("%zu frames on %s\n", result->frames.count, info.device->name);
  const auto frames_a_second = static_cast<size_t>(std::ceil(info.frames_per_second));
  for (size_t frame = 0; frame < result->frames.count; frame += frames_a_second) {
    std::printf("%3zu s:", frame / frames_a_second);
    for (int64_t index = 0; index < classes; ++index) std::printf(" %.3f", pinna::frame(*result, frame)[index]);
    std::printf("\n");
  }
  return 0;
}

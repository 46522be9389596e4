// Runs a keyword network that train.py has trained in PyTorch, straight from its safetensors file. Clips of different
// lengths go through it as one batch. It prints a line for each clip, with every word's log-probability, best first.
//
// Usage: pinna-example-keywords MODEL CLIP...
// A clip is raw 16-bit mono at 16 kHz, as `ffmpeg -i yes.wav -f s16le -ac 1 -ar 16000 yes.raw` writes it.
#include <pinna/ops.hpp>

#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

namespace {

using pinna::PendingHandle;
using pinna::TensorOp;

constexpr std::array words{"yes", "no", "left", "right", "stop", "go"};
constexpr int64_t word_count = words.size();
constexpr pinna_precision precision = PINNA_PRECISION_EXACT;

struct ConvLayer {
  const char* name;
  int64_t outputs;
  int32_t kernel = 1;
  int32_t stride = 1;
  int32_t padding = 0;
  int32_t dilation = 1;
  int32_t groups = 1;
  bool has_bias = true;

  int64_t output_frames(int64_t frames) const {
    return (frames + 2 * padding - dilation * (kernel - 1) - 1) / stride + 1;
  }
};

constexpr ConvLayer filters{"filters", 32, 128, 32, 0, 1, 1, false};
constexpr ConvLayer downsample{"downsample", 48, 10, 10};
constexpr ConvLayer depthwise{"depthwise", 48, 7, 1, 6, 2, 48};
constexpr ConvLayer pointwise{"pointwise", 48};
constexpr int64_t least_samples = filters.kernel + (downsample.kernel - 1) * filters.stride;

// A batch of sequences on the device, each padded to `frames` rows.
struct Sequences {
  PendingHandle values;
  int64_t frames;
  std::vector<int64_t> lengths;
};

// Lists the network's ops. A context's jobs run in order, so nothing here needs to wait.
class Network {
 public:
  Network(pinna::Context& context, const char* path) : context_(context), file_(context.open_checkpoint(path)) {}

  // Returns the last op, whose outputs are each clip's log-probabilities and words, best first.
  TensorOp run(const Sequences& samples) {
    const Sequences filtered = convolve(samples, filters, 0);
    ops_.push_back(over(filtered, PINNA_OP_GROUP_NORM, filtered.values)
                       .with(&pinna_op::groups, 4)
                       .with(&pinna_op::norm_weight, context_.load_tensor(file_, "norm.weight"))
                       .with(&pinna_op::norm_bias, context_.load_tensor(file_, "norm.bias"))
                       .with(&pinna_op::activation, PINNA_ACTIVATION_RELU));
    const Sequences frames = convolve(filtered, downsample, PINNA_ACTIVATION_SILU);
    const Sequences mixed =
        convolve(convolve(frames, depthwise, PINNA_ACTIVATION_SILU), pointwise, PINNA_ACTIVATION_RELU);
    ops_.back().residual = frames.values.handle;

    const auto clips = static_cast<int64_t>(samples.lengths.size());
    const auto per_clip = [&](int64_t cols, pinna_type type = PINNA_F32) { return context_.tensor(type, clips, cols); };
    const PendingHandle mean = per_clip(pointwise.outputs);
    const PendingHandle deviation = per_clip(pointwise.outputs);
    const PendingHandle pooled = per_clip(2 * pointwise.outputs);
    const PendingHandle scores = per_clip(word_count);
    const TensorOp rank = TensorOp(PINNA_OP_TOP_K, scores, per_clip(word_count))
                              .with(&pinna_op::top_indices, per_clip(word_count, PINNA_I32));
    ops_.insert(ops_.end(), {over(mixed, PINNA_OP_MOMENTS, mean).with(&pinna_op::deviation, deviation),
                             TensorOp(PINNA_OP_CONCATENATE, mean, pooled)
                                 .with(&pinna_op::y, deviation)
                                 .with(&pinna_op::axis, PINNA_AXIS_COLUMNS),
                             TensorOp(PINNA_OP_LINEAR, pooled, scores)
                                 .with(&pinna_op::weights, weights("head"))
                                 .with(&pinna_op::bias, bias("head")),
                             TensorOp(PINNA_OP_LOG_SOFTMAX, scores, scores), rank});
    context_.run(context_.record(ops_.data(), ops_.size(), precision));
    return rank;
  }

 private:
  PendingHandle weights(const std::string& layer, int32_t groups = 1) {
    pinna::WeightsOptions options;
    options.precision = precision;
    options.groups = groups;
    return context_.load_weights(file_, (layer + ".weight").c_str(), options);
  }

  PendingHandle bias(const std::string& layer) { return context_.load_tensor(file_, (layer + ".bias").c_str()); }

  // Returns an op on the real frames of each sequence. For other clips, an app would upload other lengths.
  TensorOp over(const Sequences& x, pinna_op_kind kind, PendingHandle out) {
    const std::vector<float> lengths(x.lengths.begin(), x.lengths.end());
    const auto batches = static_cast<int32_t>(lengths.size());
    return TensorOp(kind, x.values, out)
        .with(&pinna_op::batches, batches)
        .with(&pinna_op::lengths, context_.tensor(PINNA_I32, batches, 1, lengths.data()));
  }

  Sequences convolve(const Sequences& x, const ConvLayer& layer, pinna_activation activation) {
    Sequences out{{}, layer.output_frames(x.frames), x.lengths};
    for (int64_t& length : out.lengths) length = layer.output_frames(length);
    out.values = context_.tensor(PINNA_F32, static_cast<int64_t>(x.lengths.size()) * out.frames, layer.outputs);
    ops_.push_back(over(x, PINNA_OP_CONV1D, out.values)
                       .with(&pinna_op::weights, weights(layer.name, layer.groups))
                       .with(&pinna_op::bias, layer.has_bias ? bias(layer.name) : PendingHandle())
                       .with(&pinna_op::stride, layer.stride)
                       .with(&pinna_op::padding, layer.padding)
                       .with(&pinna_op::dilation, layer.dilation)
                       .with(&pinna_op::activation, activation));
    return out;
  }

  pinna::Context& context_;
  PendingHandle file_;
  std::vector<pinna_op> ops_;
};

std::vector<float> read_clip(const char* path) {
  std::ifstream file(path, std::ios::binary);
  std::vector<float> samples;
  for (int16_t sample = 0; file.read(reinterpret_cast<char*>(&sample), sizeof sample);) {
    samples.push_back(static_cast<float>(sample) / 32768);
  }
  return samples;
}

Sequences pad_and_upload(pinna::Context& context, const std::vector<std::vector<float>>& clips) {
  Sequences batch{};
  for (const std::vector<float>& clip : clips) batch.lengths.push_back(static_cast<int64_t>(clip.size()));
  batch.frames = *std::max_element(batch.lengths.begin(), batch.lengths.end());
  std::vector<float> padded(clips.size() * batch.frames);
  for (size_t index = 0; index < clips.size(); ++index) {
    std::copy(clips[index].begin(), clips[index].end(), &padded[index * batch.frames]);
  }
  batch.values = context.tensor(PINNA_F32, static_cast<int64_t>(padded.size()), 1, padded.data());
  return batch;
}

// Returns the downloaded values, or none if any job fails.
std::vector<float> finish(pinna::Engine& engine, pinna_job download) {
  while (const pinna_event* event = engine.wait()) {
    if (event->type == PINNA_EVENT_FAILED) {
      std::fprintf(stderr, "%s\n", event->text);
      break;
    }
    if (event->type != PINNA_EVENT_DONE || event->job != download) continue;
    const float* values = pinna::frame(*event, 0);
    return {values, values + event->frames.count * words.size()};
  }
  return {};
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fprintf(stderr, "usage: %s MODEL CLIP...\n", argv[0]);
    return 2;
  }
  std::vector<std::vector<float>> clips;
  for (int index = 2; index < argc; ++index) {
    if (static_cast<int64_t>(clips.emplace_back(read_clip(argv[index])).size()) < least_samples) {
      std::fprintf(stderr, "%s cannot be read, or is too short\n", argv[index]);
      return 1;
    }
  }

  pinna::Engine engine;
  pinna::Context context = pinna::Context::open(engine);
  const TensorOp rank = Network(context, argv[1]).run(pad_and_upload(context, clips));
  const std::vector<float> scores = finish(engine, context.download(rank.out));
  if (scores.empty()) return 1;
  const std::vector<float> best = finish(engine, context.download(rank.top_indices));
  for (size_t index = 0; index < best.size(); ++index) {
    std::printf("%s %.4f%c", words.at(static_cast<size_t>(best[index])), scores[index],
                (index + 1) % words.size() == 0 ? '\n' : ' ');
  }
  return best.empty() ? 1 : 0;
}

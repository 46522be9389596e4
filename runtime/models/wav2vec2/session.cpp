#include "models/wav2vec2/session.h"

#include <bit>
#include <cmath>

#include "core/integers.h"
#include "models/wav2vec2/features.h"
#include "models/wav2vec2/network.h"
#include "models/weight_loading.h"
#include "scheduling/program_cache.h"

namespace pinna::wav2vec2 {
namespace {

// Padding costs as much as real frames do, so a device that compiles quickly gets finer buckets. They waste 6% at most
// there, and 25% elsewhere, except in the shortest clips.
int64_t bucket_of(int64_t frames, const DeviceCapabilities& device) {
  const auto octave = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(frames)));
  return round_up(frames,
                  device.compiles_ahead ? std::max<int64_t>(octave / 4, 64) : std::max<int64_t>(octave / 16, 4));
}

// A program's precision is that of its attention. A fine-tuned model's last layer can have queries so large that 8-bit
// scores would take a sixth of what `fast` may lose, and they would save about 2% of the time.
Precision attention_precision(const ModelWeights& weights) { return std::min(weights.precision, Precision::balanced); }

// Returns the most samples that give no more than so many frames.
int64_t most_samples(const Config& config, int64_t frames) {
  return frames * config.stride() + config.receptive_field() - 1;
}

}  // namespace

struct Session::Output {
  enum class Kind { hidden_state, logits, logprobs };

  auto operator<=>(const Output&) const = default;

  Kind kind = Kind::logprobs;
  int64_t layers = 0;  // This is for a hidden state.
};

// The tensors, the scratch memory and the programs for chunks of up to `max_frames`.
class Session::Pass {
 public:
  // Compiles the longest program first, which makes the scratch arena large enough for the others.
  Pass(const Session& session, int64_t max_frames, const JobContext& job_context)
      : session_(session),
        config_(session.config_),
        device_(session.queue_.device()),
        max_frames_(max_frames),
        samples_(device_.tensor(DType::f32, most_samples(config_, max_frames), 1)),
        lengths_(device_.tensor(DType::i32, 2, 1)),
        results_(
            device_.tensor(DType::f32, max_frames * std::max<int64_t>(config_.width, std::ssize(config_.labels)), 1)),
        programs_(session.queue_, arena_, attention_precision(session.weights_)) {
    program(max_frames, config_.labels.empty() ? Output{Output::Kind::hidden_state, config_.layers} : Output{},
            job_context);
  }

  int64_t max_frames() const { return max_frames_; }

  void run(const AudioChunk& chunk, int64_t frames, Output output, const FrameConsumer& consume,
           const JobContext& job_context) {
    const int64_t bucket = std::min(bucket_of(frames, device_.capabilities()), max_frames_);
    const std::vector<float> samples = padded_samples(chunk, config_.normalises_samples, most_samples(config_, bucket));
    const std::array lengths{static_cast<int32_t>(config_.convs.front().axis.outputs(sample_count(chunk))),
                             static_cast<int32_t>(frames)};
    CompiledProgram& compiled = program(bucket, output, job_context);
    // A program yields the device between its slices, so the tensors need a lock of their own.
    const SlotPool::Lease tensors(tensors_lock_, job_context.request());
    DeviceLock device_lock(session_.queue_, job_context.at_least(Priority::window_start));
    device_.upload(samples.data(), samples_.row_range(0, std::ssize(samples)));
    device_.upload(lengths.data(), lengths_);
    device_lock.run(compiled);
    consume(results(frames, output), device_lock);
  }

 private:
  Tensor results(int64_t frames, Output output) const {
    const int64_t cols = output.kind == Output::Kind::hidden_state ? config_.width : std::ssize(config_.labels);
    return results_.row_range(0, frames * cols).reshaped(frames, cols);
  }

  CompiledProgram& program(int64_t bucket, Output output, const JobContext& job_context) {
    return programs_.get({bucket, output}, job_context, [&](Program& program) {
      Network network(
          program, config_, session_.weights_, device_,
          {samples_.row_range(0, most_samples(config_, bucket)), lengths_.row_range(0, 1), lengths_.row_range(1, 1)});
      const Tensor out = results(bucket, output);
      if (output.kind == Output::Kind::hidden_state) return network.write_hidden_state(output.layers, out);
      network.write_logits(out);
      if (output.kind == Output::Kind::logprobs) program.add(Softmax{.x = out, .log = true, .out = out});
    });
  }

  const Session& session_;
  const Config& config_;
  Device& device_;
  const int64_t max_frames_;
  const Tensor samples_;
  const Tensor lengths_;
  const Tensor results_;
  SlotPool tensors_lock_{1};
  ScratchArena arena_;
  ProgramCache<std::pair<int64_t, Output>> programs_;
};

Session::Session(DeviceQueue& queue, const Config& config, const ModelWeights& weights, const JobContext& job_context)
    : queue_(queue),
      config_(config),
      weights_(weights),
      vocabulary_(config.labels, config.blank),
      file_pass_(std::make_unique<Pass>(*this, config.window_frames(), job_context)) {}

Session::~Session() = default;

void Session::prepare_for_live_work(const JobContext& job_context) {
  const SlotPool::Lease lock(live_pass_lock_, job_context.request());
  if (!live_pass_) live_pass_ = std::make_unique<Pass>(*this, config_.window_frames(), job_context);
}

void Session::run(const AudioChunk& chunk, int64_t frames, Output output, const FrameConsumer& consume,
                  const JobContext& job_context) {
  if (frames == 0) return;
  Pass& pass = job_context.live() ? *live_pass_ : *file_pass_;
  if (frames <= pass.max_frames()) return pass.run(chunk, frames, output, consume, job_context);
  // A chunk longer than the window is rare, and its memory is given back at once.
  Pass(*this, frames, job_context).run(chunk, frames, output, consume, job_context);
}

// A frame reads a few samples more than its stride, so a window falls one frame short. Where the recording goes on,
// zeros complete that frame, or else the frames of each later window would be numbered too early.
void Session::encode_frames(const AudioChunk& chunk, const EncodeOptions& options, const FrameConsumer& consume,
                            const JobContext& job_context) {
  const int64_t samples = sample_count(chunk);
  run(chunk, chunk.ends_in_pause ? config_.frames_of(samples) : ceil_div(samples, config_.stride()),
      {Output::Kind::hidden_state, options.layer.value_or(config_.layers)}, consume, job_context);
}

std::vector<float> Session::download(const AudioChunk& chunk, Output output, const JobContext& job_context) {
  const int64_t frames = config_.frames_of(sample_count(chunk));
  std::vector<float> values(frames * config_.labels.size());
  const auto keep = [&](const Tensor& rows, DeviceLock& device_lock) {
    device_lock.device().download(rows, values.data());
  };
  run(chunk, frames, output, keep, job_context);
  if (std::ranges::any_of(values, [](float value) { return std::isnan(value); })) fail_on_nan_output();
  return values;
}

CtcLogprobs Session::logprobs(const AudioChunk& chunk, const JobContext& job_context) {
  return {.labels = vocabulary_.size(),
          .from_ms = chunk.from * frame_ms,
          .step_ms = ms_from_samples(config_.stride()),
          .values = download(chunk, {Output::Kind::logprobs}, job_context)};
}

std::vector<float> Session::logits(const AudioChunk& chunk, const JobContext& job_context) {
  return download(chunk, {Output::Kind::logits}, job_context);
}

}  // namespace pinna::wav2vec2

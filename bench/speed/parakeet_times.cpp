#include "parakeet_times.h"

#include "core/error.h"
#include "models/parakeet/stream_pass.h"
#include "scheduling/measured_rates.h"
#include "timing.h"

namespace pinna::bench {
namespace {

using namespace parakeet;

// The joint network's bias makes every step move on by one frame.
Checkpoint steady_checkpoint(const Config& config) {
  Checkpoint checkpoint = random_checkpoint(config, 1);
  checkpoint.read = [config, read = checkpoint.read](std::string_view name, const std::stop_token& stop) {
    if (name != "joint.head.bias") return read(name, stop);
    std::vector<float> bias(config.vocabulary + config.durations.size());
    bias[config.durations.empty() ? config.blank : 0] = 100;
    if (!config.durations.empty()) bias[config.vocabulary + 1] = 100;
    return HostMatrix::from_floats(bias, 1, std::ssize(bias));
  };
  return checkpoint;
}

std::vector<float> noise(int64_t count) {
  std::vector<float> values(count);
  for (int32_t index = 0; index < count; ++index) values[index] = 2 * uniform_draw(0, 0, index) - 1;
  return values;
}

}  // namespace

TimedParakeet::TimedParakeet(Device& device, const Config& config, Precision precision, double clip_seconds,
                             int max_clips, double budget_seconds)
    : budget_seconds_(budget_seconds), device_(new WatchedDevice(device)), queue_(std::unique_ptr<Device>(device_), 0) {
  const int64_t window = window_frames * config.subsampling;
  const int64_t frames = clip_seconds > 0 ? std::llround(clip_seconds * 1000 / frame_ms) : window;
  if (frames < 1 || frames > window) {
    fail(ErrorCode::invalid_argument, "the clip must last from ", frame_ms, " to ", window * frame_ms, " ms");
  }
  if (device.info().kind != DeviceKind::cpu) device_->calibrate(measure_rates(queue_, {}));
  load_seconds_ = seconds_of([&] {
    weights_ = load_weights(steady_checkpoint(config), precision, queue_, {});
    pass_.emplace(queue_, weights_, max_clips, max_window_frames, JobContext{});
  });
  while (std::ssize(clips_) < max_clips) clips_.push_back(std::make_shared<Clip>(Clip{noise(frames * config.mels)}));
}

void TimedParakeet::encode(int clips) { pass_->run_batch({clips_.begin(), clips_.begin() + clips}, {}); }

double TimedParakeet::encode_seconds(int clips) {
  encode(clips);
  raise_clocks(*device_, [&] { encode(clips); });
  device_->skips_uploads = true;  // The device already holds these same features.
  const double seconds = median_seconds(budget_seconds_, [&] { return seconds_of([&] { encode(clips); }); });
  device_->skips_uploads = false;
  return seconds;
}

double TimedParakeet::step_seconds(int clips) {
  const Config& config = weights_.config;
  if (!config.is_transducer()) fail(ErrorCode::invalid_argument, "a model with a CTC head has no steps");
  const Tensor frames = device_->tensor(DType::f32, window_frames, config.joint_width);
  fill_with_noise(*device_, frames);
  TransducerDecoder decoder(queue_, weights_.transducer, frames, clips);
  decoder.compile(clips, {});
  const auto decode = [&] {
    std::vector<TransducerDecoder::Sequence> sequences(clips, {0, window_frames});
    DeviceLock device_lock(queue_, {});
    decoder.decode(sequences, nullptr, device_lock);
  };
  raise_clocks(*device_, decode);
  return median_seconds(budget_seconds_, [&] { return seconds_of(decode); }) / window_frames;
}

double TimedParakeet::stream_seconds(int streams) {
  constexpr int64_t chunk = 7;
  const Config& config = weights_.config;
  if (!config.is_cache_aware()) fail(ErrorCode::invalid_argument, "only Nemotron streams with caches");
  StreamPass pass(queue_, weights_);
  if (streams > pass.max_streams()) fail(ErrorCode::invalid_argument, pass.max_streams(), " streams share a pass here");
  const std::vector<float> features = noise(config.feature_frames(subsampling_overlap + chunk) * config.mels);
  StreamPass::Batch batch;
  while (std::ssize(batch) < streams) {
    batch.push_back(std::make_shared<StreamChunk>(StreamChunk{pass.new_stream(chunk, {}), features}));
    batch.back()->stream->position = config.left_context;  // The caches count as full.
  }
  const auto run_chunk = [&] { pass.run_batch(batch, {}); };
  run_chunk();
  raise_clocks(*device_, run_chunk);
  return median_seconds(budget_seconds_, [&] { return seconds_of(run_chunk); });
}

void TimedParakeet::print_ops(int clips, const Throughput& peak) {
  encode(clips);
  print_op_times(*device_, "Encode", device_->trace([&] { encode(clips); }).at(0), {weights_.precision, peak});
}

}  // namespace pinna::bench

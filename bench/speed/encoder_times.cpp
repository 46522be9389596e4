#include "encoder_times.h"

#include "core/error.h"
#include "models/wav2vec2/model.h"
#include "scheduling/measured_rates.h"
#include "timing.h"

namespace pinna::bench {
namespace {

class SilentListener final : public Listener {
  void on_progress(float /*fraction*/, int64_t /*to_ms*/) override {}
  void on_warning(std::string /*message*/) override {}
};

AudioChunk noise_clip(const FeatureExtractor& extractor, int64_t frames) {
  std::vector<float> samples(frames * frame_samples);
  for (int32_t index = 0; index < std::ssize(samples); ++index) samples[index] = uniform_draw(0, 0, index) - 0.5F;
  AudioChunk clip{{0, frames}, extractor.width(), std::vector<float>(frames * extractor.width())};
  extractor.compute(samples, 0, 0, clip.features);
  clip.ends_in_pause = true;
  return clip;
}

}  // namespace

std::unique_ptr<ModelFiles> encoder_of_shape(const std::string& shape) {
  if (const auto config = wav2vec2::published_config(shape)) {
    return wav2vec2::model_files(wav2vec2::random_checkpoint(*config, 1));
  }
  return nullptr;
}

TimedEncoder::TimedEncoder(Device& device, const ModelFiles& files, Precision precision, double clip_seconds,
                           double budget_seconds)
    : budget_seconds_(budget_seconds),
      device_(new WatchedDevice(device)),
      queue_(std::make_shared<DeviceQueue>(std::unique_ptr<Device>(device_), 0)) {
  if (device.info().kind != DeviceKind::cpu) device_->calibrate(measure_rates(*queue_, {}));
  SilentListener listener;
  load_seconds_ = seconds_of([&] { model_ = files.load({.precision = precision}, queue_, listener, {}); });
  const int64_t window = model_->info().max_chunk_frames();
  const int64_t frames = clip_seconds > 0 ? std::llround(clip_seconds * 1000 / frame_ms) : window;
  if (frames > window)
    fail(ErrorCode::invalid_argument, "the clip is longer than the window of ", window * frame_ms, " ms");
  clip_ = noise_clip(model_->features(), frames);
  encode();
  raise_clocks(*device_, [this] { encode(); });
}

void TimedEncoder::encode() {
  const auto finish = [](const Tensor& /*frames*/, DeviceLock& device_lock) { device_lock.device().wait(); };
  model_->frame_encoder().encode_frames(clip_, {}, finish, {});
}

double TimedEncoder::encode_seconds() {
  device_->skips_uploads = true;  // The device already holds this same clip.
  const double seconds = median_seconds(budget_seconds_, [this] {
    device_->first_run.reset();
    encode();
    const auto now = std::chrono::steady_clock::now();
    return std::chrono::duration<double>(now - device_->first_run.value_or(now)).count();
  });
  device_->skips_uploads = false;
  return seconds;
}

double TimedEncoder::upload_and_encode_seconds() {
  return median_seconds(budget_seconds_, [this] { return seconds_of([this] { encode(); }); });
}

void TimedEncoder::print_ops(const Throughput& peak) {
  print_op_times(*device_, "Encode", device_->trace([this] { encode(); }).at(0), {model_->info().precision, peak});
}

}  // namespace pinna::bench

// Turns a pinna_audio into an AudioSource. The app gives a path, samples in memory, or a read callback.
#include "api/arguments.h"
#include "api/boundary.h"
#include "audio/audio_converter.h"
#include "audio/channels.h"

namespace pinna {
namespace {

// This many samples are a day of 48 kHz stereo, and their size in bytes is far from overflowing.
constexpr int64_t max_sample_values = int64_t{1} << 33;

class AppAudio : public AudioSource {
 public:
  explicit AppAudio(const pinna_audio& audio) : audio_(audio) {}

  int sample_rate() const override { return audio_.sample_rate; }
  int channels() const override { return audio_.channels; }
  std::optional<int64_t> expected_frames() const override {
    return audio_.frames > 0 ? std::optional(audio_.frames) : std::nullopt;
  }

  int64_t read(float* samples, int64_t frames) override {
    return audio_.read != nullptr ? call_app(samples, frames) : copy_samples(samples, frames);
  }

 private:
  int64_t call_app(float* samples, int64_t frames) const {
    const int64_t count = call_back(audio_.read, audio_.user, samples, frames);
    if (count == PINNA_READ_END) return end;
    if (count == PINNA_READ_ERROR) fail(ErrorCode::file, "the audio's read callback reported an error");
    if (count < 0 || count > frames) {
      fail(ErrorCode::invalid_argument, "the audio's read callback was asked for ", frames, " frames, and gave ",
           count);
    }
    return count;
  }

  int64_t copy_samples(float* samples, int64_t frames) {
    const int64_t count = std::min(frames, audio_.frames - position_);
    if (count == 0) return end;
    std::copy_n(audio_.samples + position_ * channels(), count * channels(), samples);
    position_ += count;
    return count;
  }

  const pinna_audio audio_;
  int64_t position_ = 0;
};

// Returns nothing if the file's own header is to give the format.
std::optional<RawFormat> read_raw_format(const pinna_audio& audio) {
  if (audio.sample_format == PINNA_SAMPLES_FROM_HEADER) return std::nullopt;
  if (audio.sample_format < PINNA_SAMPLES_S16LE || audio.sample_format > PINNA_SAMPLES_ALAW) {
    fail(ErrorCode::invalid_argument, "the sample format is ", audio.sample_format,
         ", which is no PINNA_SAMPLES_ value");
  }
  if (audio.path == nullptr) {
    fail(ErrorCode::invalid_argument,
         "a sample format describes the file at a path: samples in memory or from a read callback are always floats");
  }
  if (audio.sample_rate == 0) fail(ErrorCode::invalid_argument, "raw samples need a sample rate");
  if (audio.channels == 0) fail(ErrorCode::invalid_argument, "raw samples need a number of channels");
  check_audio_layout(audio.sample_rate, audio.channels);
  return RawFormat{static_cast<SampleFormat>(audio.sample_format), audio.sample_rate, audio.channels};
}

AudioOpener read_all_channels(pinna_audio audio, std::shared_ptr<void> loan) {
  const int sources = int{audio.path != nullptr} + int{audio.samples != nullptr} + int{audio.read != nullptr};
  if (sources != 1) fail(ErrorCode::invalid_argument, "audio needs exactly one of a path, samples and a read callback");
  const std::optional<RawFormat> raw = read_raw_format(audio);
  if (audio.path != nullptr) {
    return [path = std::string(audio.path), raw, held = std::move(loan)](const std::stop_token& stop) {
      return open_audio_file(path, [stop] { return stop.stop_requested(); }, raw);
    };
  }

  check_audio_layout(audio.sample_rate, audio.channels);
  check_range("the number of frames", static_cast<double>(audio.frames), 0,
              audio.read != nullptr ? max_sample_values << 16 : max_sample_values / audio.channels);
  if (audio.samples != nullptr && audio.release == nullptr) {
    auto copy = std::make_shared<std::vector<float>>(audio.samples, audio.samples + audio.frames * audio.channels);
    audio.samples = copy->data();
    loan = std::move(copy);
  }
  return [audio, held = std::move(loan)](const std::stop_token&) { return std::make_unique<AppAudio>(audio); };
}

}  // namespace

AudioOpener read_audio(const pinna_audio* given, std::shared_ptr<void> loan) {
  check_initialised(given, "pinna_audio");
  const pinna_audio audio = with_defaults(given, default_audio);
  check_range("the channel", audio.channel, -1, max_channels - 1);
  AudioOpener open = read_all_channels(audio, std::move(loan));
  if (audio.channel < 0) return open;
  return [open_all = std::move(open), channel = audio.channel](const std::stop_token& stop) {
    return pick_channel(open_all(stop), channel);
  };
}

}  // namespace pinna

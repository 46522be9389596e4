#include "audio/channels.h"

#include <algorithm>
#include <utility>

#include "audio/audio_converter.h"
#include "audio/bleed_gate.h"
#include "core/error.h"

namespace pinna {
namespace {

// Passes on whatever a source that wraps another does not change.
class WrappedSource : public AudioSource {
 public:
  explicit WrappedSource(std::unique_ptr<AudioSource> source) : source_(std::move(source)) {}

  int sample_rate() const override { return source_->sample_rate(); }
  std::optional<int64_t> expected_frames() const override { return source_->expected_frames(); }
  void interrupt() override { source_->interrupt(); }
  std::vector<std::string> take_warnings() override { return source_->take_warnings(); }

 protected:
  int source_rate() const { return source_->sample_rate(); }
  int source_channels() const { return source_->channels(); }

  // Reads up to `frames` frames, and returns what AudioSource::read does.
  int64_t read_block(int64_t frames) {
    block_.resize(frames * source_channels());
    const int64_t count = source_->read(block_.data(), frames);
    block_.resize(std::max<int64_t>(count, 0) * source_channels());
    return count;
  }

  const std::vector<float>& block() const { return block_; }

  void copy_channel(int channel, float* out) const {
    const size_t stride = source_channels();
    for (size_t index = channel; index < block_.size(); index += stride) *out++ = block_[index];
  }

 private:
  std::unique_ptr<AudioSource> source_;
  std::vector<float> block_;
};

class OneChannel final : public WrappedSource {
 public:
  OneChannel(std::unique_ptr<AudioSource> source, int channel) : WrappedSource(std::move(source)), channel_(channel) {}

  int channels() const override { return 1; }

  int64_t read(float* samples, int64_t frames) override {
    const int64_t count = read_block(frames);
    copy_channel(channel_, samples);
    return count;
  }

 private:
  int channel_;
};

// Converts a source to `speech_rate` a block at a time. If that fails, the audio before the fault is given out first.
class ConvertedSource : public WrappedSource {
 public:
  using WrappedSource::WrappedSource;

  int sample_rate() const final { return speech_rate; }

  std::optional<int64_t> expected_frames() const final {
    const std::optional<int64_t> frames = WrappedSource::expected_frames();
    if (!frames) return std::nullopt;
    return static_cast<int64_t>(static_cast<double>(*frames) * speech_rate / source_rate());
  }

  int64_t read(float* samples, int64_t frames) final {
    while (ready_.empty() && !ended_) {
      if (!convert_next_block()) return 0;
    }
    if (ready_.empty() && failure_) std::rethrow_exception(failure_);
    if (ready_.empty()) return end;
    const int64_t values = std::min<int64_t>(frames * channels(), std::ssize(ready_));
    std::copy_n(ready_.begin(), values, samples);
    ready_.erase(ready_.begin(), ready_.begin() + values);
    return values / channels();
  }

 private:
  // These two append interleaved frames to `out`.
  virtual void convert(std::vector<float>& out) = 0;
  virtual void flush(std::vector<float>& out) = 0;

  // Returns false if the source has nothing yet.
  bool convert_next_block() {
    constexpr int64_t block_values = 1 << 16;
    try {
      const int64_t count = read_block(block_values / source_channels());
      if (count == 0) return false;
      convert(ready_);
      ended_ = count == end;
    } catch (const Error&) {
      failure_ = std::current_exception();
      ended_ = true;
    }
    if (ended_) flush(ready_);
    return true;
  }

  std::vector<float> ready_;
  bool ended_ = false;
  std::exception_ptr failure_;
};

class MixedChannels final : public ConvertedSource {
 public:
  using ConvertedSource::ConvertedSource;

  int channels() const override { return 1; }

 private:
  void convert(std::vector<float>& out) override { converter_.push(block(), out); }
  void flush(std::vector<float>& out) override { converter_.flush(out); }

  AudioConverter converter_{source_rate(), source_channels()};
};

class IsolatedChannels final : public ConvertedSource {
 public:
  explicit IsolatedChannels(std::unique_ptr<AudioSource> source)
      : ConvertedSource(std::move(source)), gate_(source_channels()) {
    converters_.reserve(source_channels());
    while (std::ssize(converters_) < source_channels()) converters_.emplace_back(source_rate(), 1);
  }

  int channels() const override { return source_channels(); }

 private:
  void convert(std::vector<float>& out) override {
    std::vector<float> own(block().size() / channels());
    std::exception_ptr failure;
    for (int channel = 0; channel < channels(); ++channel) {
      copy_channel(channel, own.data());
      try {
        converters_[channel].push(own, gate_.input(channel));
      } catch (const Error&) {
        failure = std::current_exception();  // The other channels must still get as far as this one has.
      }
    }
    if (failure) std::rethrow_exception(failure);
    gate_.process(false, out);
  }

  void flush(std::vector<float>& out) override {
    for (int channel = 0; channel < channels(); ++channel) converters_[channel].flush(gate_.input(channel));
    gate_.process(true, out);
  }

  std::vector<AudioConverter> converters_;
  BleedGate gate_;
};

}  // namespace

std::unique_ptr<AudioSource> pick_channel(std::unique_ptr<AudioSource> source, int channel) {
  const int channels = source->channels();
  if (channel >= channels) {
    fail(ErrorCode::invalid_argument, "there is no channel ", channel, ": the audio has ", channels,
         ", and they are counted from 0");
  }
  return std::make_unique<OneChannel>(std::move(source), channel);
}

std::unique_ptr<AudioSource> mix_channels(std::unique_ptr<AudioSource> source) {
  return std::make_unique<MixedChannels>(std::move(source));
}

std::unique_ptr<AudioSource> isolate_channels(std::unique_ptr<AudioSource> source) {
  return std::make_unique<IsolatedChannels>(std::move(source));
}

}  // namespace pinna

#include "models/whisper/feature_stream.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>

#include "audio/audio_converter.h"
#include "audio/vad/speech_tracker.h"
#include "core/error.h"
#include "core/text.h"
#include "models/silero/weights.h"
#include "platform/thread.h"

namespace pinna::whisper {
namespace {

constexpr int64_t min_speech = samples_from_ms(64);
constexpr int64_t min_silence = samples_from_ms(160);
// How far past a window the detector must have come for its verdict on the window to be final.
constexpr int64_t detector_lookahead = 50;
// After the last whole frame, so many more still reach back into the samples.
constexpr int64_t trailing_frames = 3;
constexpr int64_t all_frames = std::numeric_limits<int64_t>::max() / 2;
constexpr int64_t max_block_values = 1 << 16;
// With fewer, the two threads take turns, and the system keeps them on one core.
constexpr size_t undetected_blocks = 8;
constexpr std::chrono::milliseconds retry_interval{5};

FrameRange frames_of(const SpeechRegion& region) { return {region.from / mel_hop, region.to / mel_hop}; }

std::optional<int64_t> expected_length_ms(const AudioSource& audio, const FeatureStream::Options& options) {
  const std::optional<int64_t> frames = audio.expected_frames();
  if (!frames) return std::nullopt;
  const int64_t length = *frames / audio.sample_rate() * 1000 + 1000 - options.offset_ms;
  return options.duration_ms > 0 ? std::min(length, options.duration_ms) : length;
}

// Appends what the source has now, if anything. False at its end.
bool read_block(AudioSource& audio, AudioConverter& converter, std::span<float> block, std::vector<float>& samples) {
  const int64_t frames = audio.read(block.data(), std::ssize(block) / audio.channels());
  if (frames == AudioSource::end) {
    converter.flush(samples);
    return false;
  }
  if (frames == 0) std::this_thread::sleep_for(retry_interval);
  converter.push(block.first(frames * audio.channels()), samples);
  return true;
}

class FrameMaker {
 public:
  explicit FrameMaker(const LogMel& log_mel) : log_mel_(log_mel) {}

  // The frames that these samples complete.
  std::vector<float> add(std::span<const float> samples, bool last) {
    samples_.insert(samples_.end(), samples.begin(), samples.end());
    const int64_t end = first_sample_ + std::ssize(samples_);
    const int64_t end_frame = last ? end / mel_hop + trailing_frames : (end - mel_reach) / mel_hop;
    if (end_frame <= next_frame_) return {};

    std::vector<float> raw_mel((end_frame - next_frame_) * log_mel_.mels());
    log_mel_.compute(samples_, first_sample_, next_frame_, raw_mel);
    next_frame_ = end_frame;
    const int64_t spent =
        std::clamp(next_frame_ * mel_hop - mel_reach - first_sample_, int64_t{0}, std::ssize(samples_));
    samples_.erase(samples_.begin(), samples_.begin() + spent);
    first_sample_ += spent;
    return raw_mel;
  }

 private:
  const LogMel& log_mel_;
  std::vector<float> samples_;  // those that frames to come will read
  int64_t first_sample_ = 0;
  int64_t next_frame_ = 0;
};

}  // namespace

class FeatureStream::SpeechFinder {
 public:
  void add(Addition& addition) {
    end_ += std::ssize(addition.samples);
    std::vector<float> probabilities;
    detector_.push(addition.samples, probabilities);
    if (addition.last) detector_.flush(probabilities);
    const auto keep = [&](std::optional<SpeechRegion> region) {
      if (region) addition.speech.push_back(frames_of({region->from, std::min(region->to, end_)}));
    };
    for (const float probability : probabilities) keep(tracker_.push(probability));
    if (addition.last) keep(tracker_.close(end_));
    if (const std::optional<SpeechRegion> open = tracker_.current()) addition.open_speech = frames_of(*open);
  }

 private:
  Vad detector_{vad_weights()};
  SpeechTracker tracker_{min_speech, min_silence};
  int64_t end_ = 0;
};

template <class Stage>
std::jthread FeatureStream::start(Stage stage) {
  return start_thread([this, stage](const std::stop_token& stop) {
    try {
      stage(stop);
    } catch (...) {
      const std::lock_guard lock(mutex_);
      failure_ = std::current_exception();
      changed_.notify_all();
    }
  });
}

FeatureStream::FeatureStream(AudioSource& audio, const LogMel& log_mel, const Options& options, Listener& listener,
                             std::stop_token stop)
    : mels_(log_mel.mels()),
      options_(options),
      expected_ms_(expected_length_ms(audio, options)),
      listener_(listener),
      stop_(std::move(stop)),
      undetected_(undetected_blocks),
      detector_(start([this](const std::stop_token& ending) { detect(ending); })),
      decoder_(start([this, &audio, &log_mel](const std::stop_token& ending) { decode(audio, log_mel, ending); })) {}

void FeatureStream::decode(AudioSource& audio, const LogMel& log_mel, const std::stop_token& stop) {
  AudioConverter converter(audio.sample_rate(), audio.channels());
  const std::stop_callback interrupt(stop, [&audio] { audio.interrupt(); });
  FrameMaker frames(log_mel);
  const int64_t first = samples_from_ms(options_.offset_ms);
  const int64_t end = options_.duration_ms > 0 ? first + samples_from_ms(options_.duration_ms) : all_frames;
  const int64_t block_frames = std::min<int64_t>(2 * audio.sample_rate(), max_block_values / audio.channels());
  std::vector<float> block(block_frames * audio.channels());

  int64_t position = 0;
  for (bool last = false; !last && !stop.stop_requested();) {
    Addition addition;
    std::vector<float>& samples = addition.samples;
    try {
      last = !read_block(audio, converter, block, samples);
    } catch (const Error&) {
      last = true;
      addition.read_failure = std::current_exception();
    }
    if (last) addition.warning = join(audio.take_warnings(), "; ");
    addition.decoded = std::min(position + std::ssize(samples), end);
    last = addition.last = last || addition.decoded == end;
    samples.resize(addition.decoded - position);
    samples.erase(samples.begin(), samples.begin() + (std::clamp(first, position, addition.decoded) - position));
    position = addition.decoded;
    addition.raw_mel = frames.add(samples, last);
    undetected_.send(std::move(addition), stop);
  }
}

void FeatureStream::detect(const std::stop_token& stop) {
  std::optional<SpeechFinder> speech;
  if (options_.detect_speech) speech.emplace();
  while (std::optional<Addition> addition = undetected_.receive(stop)) {
    if (speech) speech->add(*addition);
    publish(*addition, stop);
  }
}

void FeatureStream::publish(Addition& addition, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  raw_mel_.insert(raw_mel_.end(), addition.raw_mel.begin(), addition.raw_mel.end());
  speech_.insert(speech_.end(), addition.speech.begin(), addition.speech.end());
  unreported_speech_.insert(unreported_speech_.end(), addition.speech.begin(), addition.speech.end());
  open_speech_ = addition.open_speech;
  samples_ = addition.decoded;
  ended_ = addition.last;
  warning_ = std::move(addition.warning);
  if (addition.read_failure) failure_ = addition.read_failure;

  if (ended_ || frames_made() >= wanted_frames_) changed_.notify_all();
  changed_.wait(lock, stop, [this] { return ended_ || frames_made() < wanted_frames_ + window_frames; });
}

std::unique_lock<std::mutex> FeatureStream::wait_for(int64_t frames) {
  std::unique_lock lock(mutex_);
  wanted_frames_ = frames;
  changed_.notify_all();
  changed_.wait(lock, stop_, [&] { return failure_ || ended_ || frames_made() >= frames; });
  check_cancelled(stop_);
  if (failure_ && !ended_) std::rethrow_exception(failure_);

  for (const FrameRange& region : std::exchange(unreported_speech_, {})) {
    listener_.on_speech(options_.offset_ms + region.from * frame_ms, options_.offset_ms + region.to * frame_ms);
  }
  if (!warning_.empty()) listener_.on_warning(std::exchange(warning_, {}));
  return lock;
}

Excerpt FeatureStream::read(int64_t from) {
  const std::unique_lock lock = wait_for(from + window_frames + detector_lookahead);
  const int64_t end = frames_made() - (ended_ ? trailing_frames : 0);
  if (from >= end) return {{from, from}, mels_};
  // Moving the rest down costs as much as it holds, so it waits until it has been outgrown.
  if (from - first_frame_ > end - from) {
    raw_mel_.erase(raw_mel_.begin(), raw_mel_.begin() + (from - first_frame_) * mels_);
    first_frame_ = from;
  }
  while (!speech_.empty() && speech_.front().to <= from) speech_.pop_front();

  Excerpt excerpt{{from, std::min(from + window_frames, end)}, mels_};
  const auto frames = raw_mel_.begin() + (from - first_frame_) * mels_;
  excerpt.raw_mel.assign(frames, frames + excerpt.length() * mels_);
  excerpt.complete = ended_ && excerpt.to == end;
  for (const FrameRange& region : speech_) excerpt.add_speech(region);
  if (open_speech_) excerpt.add_speech(*open_speech_);
  if (!options_.detect_speech) excerpt.add_speech(excerpt);
  return excerpt;
}

float FeatureStream::maximum() {
  const std::unique_lock lock = wait_for(all_frames);
  return log_mel_maximum(raw_mel_);
}

Excerpt FeatureStream::first_window_in_silence() {
  const std::unique_lock lock = wait_for(all_frames);
  Excerpt excerpt{{0, window_frames}, mels_, std::vector<float>(window_frames * mels_, silent_log_mel)};
  std::copy_n(raw_mel_.begin(), std::min(raw_mel_.size(), excerpt.raw_mel.size()), excerpt.raw_mel.begin());
  return excerpt;
}

void FeatureStream::report_progress(int64_t frame) const {
  const int64_t ms = frame * frame_ms;
  const bool known = expected_ms_ && *expected_ms_ > 0;
  listener_.on_progress(known ? std::min(static_cast<float>(ms) / static_cast<float>(*expected_ms_), 1.0F) : -1.0F,
                        options_.offset_ms + ms);
}

int64_t FeatureStream::finish() {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);

  return ms_from_samples(samples_);
}

}  // namespace pinna::whisper

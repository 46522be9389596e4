#include "pipelines/feature_stream.h"

#include <limits>
#include <utility>

#include "core/integers.h"
#include "models/silero/weights.h"
#include "platform/thread.h"

namespace pinna {
namespace {

constexpr int64_t min_speech = samples_from_ms(64);
constexpr int64_t min_silence = samples_from_ms(160);
// The VAD must be this many frames past a chunk for its verdict on the chunk to be final.
constexpr int64_t vad_lookahead = 50;
constexpr int64_t all_frames = std::numeric_limits<int64_t>::max() / 2;
// With a shorter queue between them, the threads take turns, and the system keeps them on one core.
constexpr size_t blocks_in_flight = 8;
constexpr size_t source_blocks_in_flight = 3;  // These are several times as large.

// Returns how many frames after the last whole one still read some of the samples.
int64_t trailing_frames(const FeatureExtractor& extractor) { return ceil_div(extractor.reach(), frame_samples) + 1; }

std::optional<int64_t> expected_length_ms(const AudioSource& audio, const AudioReader::Options& options) {
  const std::optional<int64_t> frames = audio.expected_frames();
  if (!frames) return std::nullopt;
  const int64_t length = *frames / audio.sample_rate() * 1000 + 1000 - options.offset_ms;
  return options.duration_ms > 0 ? std::min(length, options.duration_ms) : length;
}

// Updates the samples that follow a stream's last whole frame, when more arrive.
void keep_tail(std::vector<float>& tail, std::span<const float> samples) {
  const size_t count = (tail.size() + samples.size()) % frame_samples;
  if (count <= samples.size()) tail.clear();
  const std::span<const float> newest = samples.last(count - tail.size());
  tail.insert(tail.end(), newest.begin(), newest.end());
}

// Some frames, with a copy of the samples that they read, so that any thread can compute them.
struct FrameInput {
  std::vector<float> compute(const FeatureExtractor& extractor) const {
    std::vector<float> features(frames.length() * extractor.width());
    if (!features.empty()) extractor.compute(samples, first_sample, frames.from, features);
    return features;
  }

  std::vector<float> samples;
  int64_t first_sample = 0;
  FrameRange frames{};
};

// Finds the frames that arriving samples complete, and keeps the samples that later frames will read.
class FrameCutter {
 public:
  explicit FrameCutter(const FeatureExtractor& extractor) : extractor_(extractor) {}

  FrameInput add(std::span<const float> samples, bool last) {
    samples_.insert(samples_.end(), samples.begin(), samples.end());
    const int64_t end = first_sample_ + std::ssize(samples_);
    const int64_t end_frame =
        last ? end / frame_samples + trailing_frames(extractor_) : (end - extractor_.reach()) / frame_samples;
    if (end_frame <= next_frame_) return {};

    FrameInput input{std::move(samples_), first_sample_, {next_frame_, end_frame}};
    next_frame_ = end_frame;
    first_sample_ = std::clamp(next_frame_ * frame_samples - extractor_.reach(), first_sample_, end);
    samples_.assign(input.samples.end() - (end - first_sample_), input.samples.end());
    return input;
  }

 private:
  const FeatureExtractor& extractor_;
  std::vector<float> samples_;
  int64_t first_sample_ = 0;
  int64_t next_frame_ = 0;
};

}  // namespace

AudioReader::Options reader_options(const TranscribeOptions& options) {
  return {options.use_vad ? vad_weights() : VadWeights(), options.offset_ms, options.duration_ms};
}

SpeechTracker recording_tracker() { return {min_speech, min_silence}; }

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

FeatureStream::FeatureStream(AudioSource& audio, const FeatureExtractor& extractor, int64_t max_chunk_frames,
                             const AudioReader::Options& options, EventSink& sink, std::stop_token stop)
    : extractor_(extractor),
      max_chunk_frames_(max_chunk_frames),
      uses_vad_(options.vad),
      offset_ms_(options.offset_ms),
      expected_ms_(expected_length_ms(audio, options)),
      sink_(sink),
      stop_(std::move(stop)),
      reader_(audio.sample_rate(), audio.channels(), options),
      tracker_(recording_tracker()),
      wanted_frames_(max_chunk_frames),
      fetched_(source_blocks_in_flight),
      converted_(blocks_in_flight),
      analysed_(blocks_in_flight),
      publisher_(start([this](const std::stop_token& ending) { publish_blocks(ending); })),
      analyser_(start([this](const std::stop_token& ending) { analyse_blocks(ending); })),
      converter_(start([this](const std::stop_token& ending) { convert_blocks(ending); })),
      fetcher_(start([this, &audio](const std::stop_token& ending) { fetch_blocks(audio, ending); })) {}

void FeatureStream::fetch_blocks(AudioSource& audio, const std::stop_token& stop) {
  const std::stop_callback interrupt(stop, [&audio] { audio.interrupt(); });
  for (bool last = false; !last && !stop.stop_requested();) {
    SourceBlock block = reader_.fetch(audio);
    last = block.last;
    fetched_.send(std::move(block), stop);
  }
}

void FeatureStream::convert_blocks(const std::stop_token& stop) {
  while (std::optional<SourceBlock> fetched = fetched_.receive(stop)) {
    AudioBlock block = reader_.convert(std::move(*fetched));
    const bool last = block.last;
    converted_.send(std::move(block), stop);
    if (last) return;
  }
}

void FeatureStream::analyse_blocks(const std::stop_token& stop) {
  FrameCutter frames(extractor_);
  while (std::optional<AudioBlock> block = converted_.receive(stop)) {
    Addition addition{std::move(*block)};
    if (uses_vad_) reader_.cut_for_vad(addition.block);
    addition.audible_ms = reader_.audible_ms();
    FrameInput input = frames.add(addition.block.samples, addition.block.last);
    auto analyse = [this, addition = std::move(addition), input = std::move(input)]() mutable {
      addition.features = input.compute(extractor_);
      reader_.encode_for_vad(addition.block);
      return std::move(addition);
    };
    analysed_.send(analysers_.async(std::move(analyse)), stop);
  }
}

void FeatureStream::publish_blocks(const std::stop_token& stop) {
  while (std::optional<Task<Addition>> task = analysed_.receive(stop)) {
    Addition addition = task->get();
    if (uses_vad_) find_speech(addition);
    publish(addition, stop);
  }
}

void FeatureStream::find_speech(Addition& addition) {
  reader_.classify_with_vad(addition.block);
  tracked_samples_ += std::ssize(addition.block.samples);
  const auto in_frames = [&](const SpeechRegion& region) {
    return SpeechRange{{region.from / frame_samples, std::min(region.to, tracked_samples_) / frame_samples},
                       region.confident};
  };
  const auto keep = [&](const std::optional<SpeechRegion>& region) {
    if (region) addition.speech.push_back(in_frames(*region));
  };
  for (const float probability : addition.block.speech_probabilities) keep(tracker_.push(probability));
  if (addition.block.last) keep(tracker_.close(tracked_samples_));
  if (const std::optional<SpeechRegion> open = tracker_.current()) addition.open_speech = in_frames(*open);
}

void FeatureStream::publish(Addition& addition, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  features_.insert(features_.end(), addition.features.begin(), addition.features.end());
  keep_tail(tail_samples_, addition.block.samples);
  speech_.insert(speech_.end(), addition.speech.begin(), addition.speech.end());
  unreported_speech_.insert(unreported_speech_.end(), addition.speech.begin(), addition.speech.end());
  open_speech_ = addition.open_speech;
  found_clear_speech_ |= std::ranges::any_of(addition.speech, [](const SpeechRange& region) {
    return is_clear_speech(region.confident, region.length() * frame_ms);
  });
  audible_ms_ = addition.audible_ms;
  position_ = addition.block.position;
  ended_ = addition.block.last;
  std::ranges::move(addition.block.warnings, std::back_inserter(warnings_));
  if (addition.block.failure) failure_ = addition.block.failure;

  if (ended_ || frames_made() >= wanted_frames_) changed_.notify_all();
  changed_.wait(lock, stop, [this] { return ended_ || frames_made() < wanted_frames_ + max_chunk_frames_; });
}

std::unique_lock<std::mutex> FeatureStream::wait_for(int64_t frames) {
  std::unique_lock lock(mutex_);
  wanted_frames_ = frames;
  changed_.notify_all();
  changed_.wait(lock, stop_, [&] { return failure_ || ended_ || frames_made() >= frames; });
  check_cancelled(stop_);
  if (failure_ && !ended_) std::rethrow_exception(failure_);

  for (const FrameRange& region : std::exchange(unreported_speech_, {})) {
    sink_.report_span(EventType::speech, offset_ms_ + region.from * frame_ms, offset_ms_ + region.to * frame_ms);
  }
  for (std::string& warning : std::exchange(warnings_, {})) sink_.on_warning(std::move(warning));
  return lock;
}

AudioChunk FeatureStream::read(int64_t from) {
  const std::unique_lock lock = wait_for(from + max_chunk_frames_ + vad_lookahead);
  const int64_t width = extractor_.width();
  const int64_t end = frames_made() - (ended_ ? trailing_frames(extractor_) : 0);
  if (from >= end) return {{from, from}, width};
  // Erasing the front moves all the rest, so it waits until the front is the larger part.
  if (from - first_frame_ > end - from) {
    features_.erase(features_.begin(), features_.begin() + (from - first_frame_) * width);
    first_frame_ = from;
  }
  while (!speech_.empty() && speech_.front().to <= from) speech_.pop_front();

  AudioChunk chunk{{from, std::min(from + max_chunk_frames_, end)}, width};
  const auto first = features_.begin() + (from - first_frame_) * width;
  chunk.features.assign(first, first + chunk.length() * width);
  chunk.ends_in_pause = ended_ && chunk.to == end;
  if (chunk.ends_in_pause) chunk.tail_samples = tail_samples_;
  for (const SpeechRange& region : speech_) chunk.add_speech(region);
  if (open_speech_) chunk.add_speech(*open_speech_);
  if (!uses_vad_) chunk.add_speech({chunk});
  return chunk;
}

std::span<const float> FeatureStream::read_all() {
  const std::unique_lock lock = wait_for(all_frames);
  return features_;
}

void FeatureStream::report_progress(int64_t frame) const {
  const int64_t ms = frame * frame_ms;
  const bool known = expected_ms_ && *expected_ms_ > 0;
  sink_.on_progress(known ? std::min(static_cast<float>(ms) / static_cast<float>(*expected_ms_), 1.0F) : -1.0F,
                    offset_ms_ + ms);
}

int64_t FeatureStream::finish() {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  if (ended_ && !found_clear_speech_) sink_.warn_if_audible(audible_ms_);
  return ms_from_samples(position_);
}

}  // namespace pinna

#include "demo/app/state/recorder.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cli/common/failure.h"

namespace pinna::demo {
namespace {

constexpr float level_decay = 0.85F;  // The level meter falls by this factor with each block of samples.
// At most this many earlier samples are given to a new stream, so that they fit in its default backlog of 30 s.
constexpr int64_t most_caught_up = int64_t{20} * sound_rate;

}  // namespace

Recorder::Recorder(Engine& engine, Worker& sound_worker, Document& document, const std::string& microphone)
    : engine_(engine), sound_worker_(sound_worker), document_(document) {
  document.recorded = true;
  document.clip = std::make_shared<Clip>();
  document.status = Document::Status::recording;
  use_microphone(microphone);
}

Recorder::~Recorder() {
  microphones_.clear();
  for (const Stream& stream : streams_) engine_.cancel(stream.job);
  document_.tentative.clear();
  document_.speaking_since_ms.reset();
  document_.speed = 0;
  document_.caption_delay_ms.reset();
  // If no model was ready during the recording, the document still has to be transcribed.
  document_.status = fed_stream_ != 0 ? Document::Status::done : Document::Status::waiting;
  document_.info.no_speech = document_.transcript.empty();
}

void Recorder::use_microphone(const std::string& name) {
  microphones_.emplace_back(
      sound_worker_, SoundDevice::Kind::microphone, name,
      [this, number = ++microphones_asked_for_](std::span<float> samples) { hear(number, samples); });
}

// This runs on a microphone's audio thread. Once a newer microphone has delivered samples, older ones are ignored.
void Recorder::hear(int microphone, std::span<const float> samples) {
  const std::scoped_lock lock(switch_mutex_);
  if (microphone < heard_microphone_) return;
  heard_microphone_ = microphone;
  float peak = level_ * level_decay;
  for (const float sample : samples) peak = std::max(peak, std::abs(sample));
  level_ = peak;
  document_.clip->append(samples);
  if (fed_stream_ != 0) engine_.push(fed_stream_, samples.data(), std::ssize(samples));
}

void Recorder::caption_with(JobModels models, const Settings& settings) {
  if (!listening()) return;
  const JobOptions options(settings, models.speaker_encoder.get(), /*is_live=*/true);
  options.describe(document_.info, *models.recogniser);
  const pinna_job job = engine_.open_stream(models.recogniser->handle(), StreamOptions(), options.get());

  const std::scoped_lock lock(switch_mutex_);
  // The first stream also gets what was said while its model loaded.
  const int64_t size = document_.clip->size();
  std::vector<float> missed(fed_stream_ == 0 ? std::min(size, most_caught_up) : 0);
  const int64_t first = size - std::ssize(missed);
  if (fed_stream_ == 0 && first > 0)
    document_.warning = "the start came before the model was ready; transcribe again afterwards to get it";
  engine_.push(job, missed.data(), document_.clip->read(first, missed));
  engine_.finish_stream(std::exchange(fed_stream_, job));
  streams_.push_back({job, first / samples_per_ms, std::move(models)});
}

void Recorder::stop() {
  microphones_.clear();
  engine_.finish_stream(fed_stream_);
}

bool Recorder::handle(const pinna_event& event) {
  const auto stream = std::ranges::find(streams_, event.job, &Stream::job);
  if (stream == streams_.end()) return false;
  document_.apply(event, stream->offset_ms);
  if (listening()) measure_pace(*stream, event);
  if (event.type == PINNA_EVENT_WARNING) document_.warning = event.text;
  if (event.type == PINNA_EVENT_FAILED) document_.warning = std::string("the captions stopped: ") + event.text;
  if (is_final(event)) streams_.erase(stream);
  return true;
}

// A stream cannot get ahead of its speaker, so its speed is the share of the recorded sound that it has processed, at
// most 1. That share is measured only where an utterance starts or ends, because the words within an utterance are held
// back until they are final.
void Recorder::measure_pace(Stream& stream, const pinna_event& event) {
  if (event.type == PINNA_EVENT_DROPPED) stream.dropped_ms += event.to_ms - event.from_ms;
  const bool starts = event.type == PINNA_EVENT_SPEECH_STARTED;
  const bool ends =
      (event.type == PINNA_EVENT_SPEECH_ENDED || event.type == PINNA_EVENT_SEGMENT) && !document_.speaking_since_ms;
  const int64_t recorded_ms = document_.clip->duration_ms() - stream.offset_ms;
  if ((!starts && !ends) || recorded_ms <= 0) return;
  const int64_t heard_ms = (starts ? event.from_ms : event.to_ms) + StreamOptions().pause_ms - stream.dropped_ms;
  document_.speed = std::min(1.0, static_cast<double>(heard_ms) / recorded_ms);
  if (ends) document_.caption_delay_ms = std::max<int64_t>(recorded_ms - event.to_ms, 0);
}

void Recorder::update() {
  for (auto microphone = microphones_.begin(); microphone != microphones_.end(); ++microphone) {
    try {
      microphone->update();
    } catch (const Failure&) {
      microphones_.erase(microphone);
      if (!listening()) stop();
      throw;
    }
    if (microphone->is_open()) microphones_.erase(microphones_.begin(), microphone);
  }
  if (microphones_.size() != 1 || !microphones_.front().is_unplugged()) return;
  document_.warning = "the microphone was disconnected";
  stop();
}

}  // namespace pinna::demo

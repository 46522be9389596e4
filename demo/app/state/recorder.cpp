#include "app/state/recorder.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace pinna::demo {
namespace {

constexpr float level_decay = 0.85F;                          // for each block
constexpr int64_t most_caught_up = int64_t{20} * sound_rate;  // within a stream's backlog

}  // namespace

Recorder::Recorder(Engine& engine, Document& document, const std::string& microphone)
    : engine_(engine), document_(document) {
  document.recorded = document.unsaved_recording = true;
  document.clip = std::make_shared<Clip>();
  document.status = Document::Status::recording;
  use_microphone(microphone);
}

Recorder::~Recorder() {
  microphone_.reset();
  for (const Stream& stream : streams_) engine_.cancel(stream.job);
  document_.tentative.clear();
  document_.speaking_since_ms.reset();
  // What was said before any model was there still has to be transcribed.
  document_.status = fed_stream_ != 0 ? Document::Status::done : Document::Status::waiting;
  document_.info.no_speech = document_.transcript.segments().empty();
}

void Recorder::use_microphone(const std::string& name) {
  microphone_.emplace(SoundDevice::Kind::microphone, name, [this](std::span<float> samples) { hear(samples); });
}

// On the audio thread.
void Recorder::hear(std::span<const float> samples) {
  float peak = level_ * level_decay;
  for (const float sample : samples) peak = std::max(peak, std::abs(sample));
  level_ = peak;
  const std::scoped_lock lock(switch_mutex_);
  document_.clip->append(samples);
  if (fed_stream_ != 0) engine_.push(fed_stream_, samples.data(), std::ssize(samples));
}

void Recorder::caption_with(std::shared_ptr<ModelLease> model, const Settings& settings) {
  if (!listening()) return;
  document_.info.set_model(settings.choice.model, *model->info());
  document_.info.requested_language = settings.language;
  const pinna_job job = engine_.open_stream(model->handle(), StreamOptions(), transcribe_options(settings.language));

  const std::scoped_lock lock(switch_mutex_);
  // The first stream also gets what was said while its model loaded.
  const int64_t size = document_.clip->size();
  std::vector<float> missed(fed_stream_ == 0 ? std::min(size, most_caught_up) : 0);
  const int64_t first = size - std::ssize(missed);
  if (fed_stream_ == 0 && first > 0)
    document_.warning = "the start came before the model was ready; transcribe again afterwards to get it";
  engine_.push(job, missed.data(), document_.clip->read(first, missed));
  engine_.finish_stream(std::exchange(fed_stream_, job));
  streams_.push_back({job, first / samples_per_ms, std::move(model)});
}

void Recorder::stop() {
  microphone_.reset();
  engine_.finish_stream(fed_stream_);
}

bool Recorder::handle(const pinna_event& event) {
  const auto stream = std::ranges::find(streams_, event.job, &Stream::job);
  if (stream == streams_.end()) return false;
  document_.apply(event, stream->offset_ms);
  if (event.type == PINNA_EVENT_WARNING) document_.warning = event.text;
  if (event.type == PINNA_EVENT_FAILED) document_.warning = std::string("the captions stopped: ") + event.text;
  if (is_final(event)) streams_.erase(stream);
  return true;
}

bool Recorder::update() {
  if (microphone_ && !microphone_->connected()) document_.warning = "the microphone was disconnected";
  if (!microphone_ || !microphone_->connected()) stop();
  return listening() || !streams_.empty();
}

}  // namespace pinna::demo

// What jobs report, and the interface through which pipelines report it.
#pragma once

#include "core/error.h"
#include "models/speech_model.h"
#include "scheduling/self_test.h"

namespace pinna {

// Jobs, models and tensors draw their handles from one counter, so none is used twice, even for another kind of object.
using Handle = uint64_t;

// The values are those of pinna_event_type.
enum class EventType {
  done = 1,
  failed,
  cancelled,
  progress,
  warning,
  language,
  speech,
  segment,
  frames,
  speech_started,
  speech_ended,
  tentative,
  command,
  dropped,
  utterance_done,
  untranscribed,
  turn,
  unspoken,
};

// Describes a device or, if `unavailable` gives a reason, a back end that cannot run.
struct DeviceEntry {
  DeviceInfo info;
  std::string unavailable;
};

struct DeviceCheck {
  std::vector<KernelError> kernels;
  Throughput rates;
};

struct ModelDescription {
  ModelInfo info;
  std::optional<DeviceInfo> device;
};

// The fields mean what their namesakes in pinna_event do.
struct Event {
  EventType type = EventType::done;
  Handle job = 0;
  std::optional<ErrorCode> error;
  Segment content;  // This holds the text and the times of any event, and everything about a segment.
  float progress = 0;
  float probability = 0;
  bool no_speech = false;
  CommandMatch command;
  int64_t command_list = 0;
  std::vector<float> frames;
  int64_t frame_width = 0;
  std::vector<DeviceEntry> devices;
  std::optional<ModelDescription> model;
  std::optional<DeviceCheck> device_check;
};

// Takes a job's events, on the job's own thread.
class EventSink : public Listener {
 public:
  virtual void report(Event event) = 0;

  void on_progress(float fraction, int64_t to_ms) final;
  void on_warning(std::string message) final;
  void report_language(const LanguageGuess& language);
  // Reports an event that has nothing but its type and its times.
  void report_span(EventType type, int64_t from_ms, int64_t to_ms);
  // Reports speech that gave no text, with a warning too if it is long enough to have held a sentence.
  void report_untranscribed(int64_t from_ms, int64_t to_ms);
  // Warns that the VAD may have missed the speech, if the audio was plainly not silent. A job calls this at its end, if
  // the VAD found no clear speech.
  void warn_if_audible(int64_t audible_ms);
};

// Returns the DONE event of a job that has read its audio up to `end_ms`.
inline Event done_event(int64_t end_ms, bool no_speech) {
  return {.content = {.to_ms = end_ms}, .no_speech = no_speech};
}

}  // namespace pinna

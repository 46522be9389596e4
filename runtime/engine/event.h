// What jobs report, and the queue that the app drains. The fields are those of pinna_event.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>

#include "core/error.h"
#include "models/speech_model.h"

namespace pinna {

// Jobs, models and tensors draw their handles from one counter, so none is used twice, even for another kind.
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
};

// A device or, with `unavailable` set, a back end that cannot run.
struct DeviceEntry {
  DeviceInfo info;
  std::string unavailable;
};

struct ModelDescription {
  ModelInfo info;
  std::optional<DeviceInfo> device;
};

struct Event {
  EventType type = EventType::done;
  Handle job = 0;
  std::optional<ErrorCode> error;
  Segment content;  // the text and times of any event, and the rest of a segment's
  float progress = 0;
  float probability = 0;
  bool no_speech = false;
  int command = 0;
  int64_t command_list = 0;
  std::vector<float> frames;
  int64_t frame_width = 0;
  std::vector<DeviceEntry> devices;
  std::optional<ModelDescription> model;
};

class EventQueue {
 public:
  // `wake` is optional, and is called when an event arrives in an empty queue.
  explicit EventQueue(std::function<void()> wake) : wake_(std::move(wake)) {}

  // Progress and tentative text take the place of the job's unread ones.
  void push(Event event);

  // Waits for ever if there is no timeout.
  std::optional<Event> pop(std::optional<std::chrono::milliseconds> timeout);

 private:
  const std::function<void()> wake_;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Event> events_;
};

}  // namespace pinna

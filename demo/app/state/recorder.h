// Records the microphone into a document, with live captions.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "app/state/document.h"
#include "app/state/models.h"

namespace pinna::demo {

class Recorder {
 public:
  Recorder(Engine& engine, Document& document, const std::string& microphone);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  void use_microphone(const std::string& name);

  // Captions from here on come from this model. The one before still finishes what it has heard.
  void caption_with(std::shared_ptr<ModelLease> model, const Settings& settings);

  // Closes the microphone. The last words still arrive.
  void stop();

  // False for another job's event.
  bool handle(const pinna_event& event);
  // False once it has stopped and the last words are in.
  bool update();

  Document& document() const { return document_; }
  bool listening() const { return microphone_.has_value(); }
  float level() const { return level_; }  // the recent peak, of a full scale of 1

 private:
  struct Stream {
    pinna_job job;
    int64_t offset_ms;
    std::shared_ptr<ModelLease> model;
  };

  void hear(std::span<const float> samples);

  Engine& engine_;
  Document& document_;
  std::vector<Stream> streams_;
  std::mutex switch_mutex_;  // keeps the clip's length and `fed_stream_` in step
  pinna_job fed_stream_ = 0;
  std::atomic<float> level_ = 0;
  std::optional<SoundDevice> microphone_;
};

}  // namespace pinna::demo

// Records the microphone into a document, with live captions.
#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "demo/app/state/document.h"
#include "demo/app/state/models.h"
#include "demo/app/state/sound_port.h"

namespace pinna::demo {

class Recorder {
 public:
  Recorder(Engine& engine, Worker& sound_worker, Document& document, const std::string& microphone);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  // The one in use goes on until this one gives sound.
  void use_microphone(const std::string& name);

  // Captions from here on come from this model. The one before still finishes what it has heard.
  void caption_with(std::shared_ptr<ModelLease> model, const Settings& settings);

  // Closes the microphone. The last words still arrive.
  void stop();

  // False for another job's event.
  bool handle(const pinna_event& event);
  // Fails if a microphone could not be opened.
  void update();

  Document& document() const { return document_; }
  bool listening() const { return !microphones_.empty(); }
  // Whether it has stopped, and the last words are in.
  bool ended() const { return !listening() && streams_.empty(); }
  // While it is listening: the last that was asked for, of those that have not failed.
  const std::string& microphone() const { return microphones_.back().name(); }
  float level() const { return level_; }  // the recent peak, of a full scale of 1

 private:
  struct Stream {
    pinna_job job;
    int64_t offset_ms;
    std::shared_ptr<ModelLease> model;
    int64_t dropped_ms = 0;
  };

  void hear(int microphone, std::span<const float> samples);
  void measure_pace(Stream& stream, const pinna_event& event);

  Engine& engine_;
  Worker& sound_worker_;
  Document& document_;
  std::vector<Stream> streams_;
  std::mutex switch_mutex_;  // keeps the clip's length and the next two in step
  int heard_microphone_ = 0;
  pinna_job fed_stream_ = 0;
  std::atomic<float> level_ = 0;
  int microphones_asked_for_ = 0;
  std::list<SoundPort> microphones_;  // the one in use, then those that are being opened
};

}  // namespace pinna::demo

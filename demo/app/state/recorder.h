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

  // Switches to another microphone. The current one keeps recording until the new one delivers samples.
  void use_microphone(const std::string& name);

  // Captions the sound from now on with these models. The previous ones still finish the sound that they were given.
  void caption_with(JobModels models, const Settings& settings);

  // Closes the microphone. The captions of the last words still arrive.
  void stop();

  // Returns false if the event belongs to another job.
  bool handle(const pinna_event& event);
  // Fails if a microphone could not be opened.
  void update();

  Document& document() const { return document_; }
  bool listening() const { return !microphones_.empty(); }
  // Returns whether the recording has stopped and all of its captions have arrived.
  bool ended() const { return !listening() && streams_.empty(); }
  // Returns the most recently chosen microphone that has not failed. Call this only while listening() is true.
  const std::string& microphone() const { return microphones_.back().name(); }
  float level() const { return level_; }  // This is the recent peak level, where 1 is full scale.

 private:
  struct Stream {
    pinna_job job;
    int64_t offset_ms;
    JobModels models;
    int64_t dropped_ms = 0;
  };

  void hear(int microphone, std::span<const float> samples);
  void measure_pace(Stream& stream, const pinna_event& event);

  Engine& engine_;
  Worker& sound_worker_;
  Document& document_;
  std::vector<Stream> streams_;
  // This mutex keeps the clip's length, `heard_microphone_` and `fed_stream_` consistent with each other.
  std::mutex switch_mutex_;
  int heard_microphone_ = 0;
  pinna_job fed_stream_ = 0;
  std::atomic<float> level_ = 0;
  int microphones_asked_for_ = 0;
  std::list<SoundPort> microphones_;  // The microphone in use comes first, followed by any that are still being opened.
};

}  // namespace pinna::demo

// A microphone or the loudspeaker. It is opened and closed on a worker thread, because the sound system can take a
// second to do either.
#pragma once

#include <future>
#include <memory>
#include <string>

#include "cli/common/sound.h"
#include "demo/app/state/worker.h"

namespace pinna::demo {

class SoundPort {
 public:
  // All ports must share one worker, since SDL's list of open devices has no lock.
  SoundPort(Worker& worker, SoundDevice::Kind kind, std::string name, SoundDevice::Callback callback);
  SoundPort(const SoundPort&) = delete;
  SoundPort& operator=(const SoundPort&) = delete;
  // The callback is never called after the destructor has returned.
  ~SoundPort();

  // Call this once a frame. It fails if the device could not be opened, and the port cannot be used after that.
  void update();

  const std::string& name() const { return name_; }
  bool is_open() const { return is_open_; }
  bool is_unplugged() const;

 private:
  struct Connection;

  Worker& worker_;
  std::string name_;
  std::unique_ptr<Connection> connection_;
  std::future<void> opening_;
  bool is_open_ = false;
};

}  // namespace pinna::demo

#include "demo/app/state/sound_port.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>

namespace pinna::demo {

// A connection outlives its port, until the worker thread has closed the device.
struct SoundPort::Connection {
  void exchange(std::span<float> samples) {
    const std::scoped_lock lock(mutex);
    if (callback) return callback(samples);
    std::ranges::fill(samples, 0.0F);
  }

  std::mutex mutex;
  SoundDevice::Callback callback;
  std::optional<SoundDevice> device;
};

SoundPort::SoundPort(Worker& worker, SoundDevice::Kind kind, std::string name, SoundDevice::Callback callback)
    : worker_(worker), name_(std::move(name)), connection_(std::make_unique<Connection>()) {
  connection_->callback = std::move(callback);
  opening_ = worker.run([connection = connection_.get(), kind, name = name_] {
    connection->device.emplace(kind, name, [connection](std::span<float> samples) { connection->exchange(samples); });
  });
}

SoundPort::~SoundPort() {
  {
    const std::scoped_lock lock(connection_->mutex);
    connection_->callback = nullptr;
  }
  worker_.discard(std::move(connection_));
}

void SoundPort::update() {
  if (!is_ready(opening_)) return;
  opening_.get();
  is_open_ = true;
}

bool SoundPort::is_unplugged() const { return is_open_ && !connection_->device->connected(); }

}  // namespace pinna::demo

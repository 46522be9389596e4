// The microphone and the loudspeaker, through SDL. SDL is loaded on first use, so a program that needs neither device
// runs on a machine without it.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace pinna::demo {

// Every device is opened with one channel of floats at this rate in Hz, and the sound system converts as needed.
constexpr int32_t sound_rate = 16000;

std::vector<std::string> microphone_names();

// A device records or plays from its construction until its destruction.
class SoundDevice {
 public:
  enum class Kind { speaker, microphone };
  // SDL calls this on its audio thread, with a microphone's samples or with a buffer to fill for the loudspeaker.
  using Callback = std::function<void(std::span<float>)>;

  // An empty `name` is the system's default device.
  SoundDevice(Kind kind, const std::string& name, Callback callback);
  SoundDevice(const SoundDevice&) = delete;
  SoundDevice& operator=(const SoundDevice&) = delete;
  ~SoundDevice();

  // Returns false once the device has been unplugged.
  bool connected() const;

 private:
  Callback callback_;
  uint32_t id_ = 0;
};

}  // namespace pinna::demo

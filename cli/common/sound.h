// The microphone and the loudspeaker, through SDL. That is opened on first use, so a program that needs neither starts
// without it.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace pinna::demo {

constexpr int32_t sound_rate = 16000;  // of one channel of floats; the sound system converts

std::vector<std::string> microphone_names();

// Runs from construction to destruction.
class SoundDevice {
 public:
  enum class Kind { speaker, microphone };
  // Called on SDL's audio thread, with samples to take or to fill.
  using Callback = std::function<void(std::span<float>)>;

  // An empty `name` is the system's default device.
  SoundDevice(Kind kind, const std::string& name, Callback callback);
  SoundDevice(const SoundDevice&) = delete;
  SoundDevice& operator=(const SoundDevice&) = delete;
  ~SoundDevice();

  // False once it has been unplugged.
  bool connected() const;

 private:
  Callback callback_;
  uint32_t id_ = 0;
};

}  // namespace pinna::demo

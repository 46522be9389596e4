#include "cli/common/sound.h"

#include <SDL.h>

#include "cli/common/failure.h"
#include "cli/common/platform/system.h"

namespace pinna::demo {
namespace {

constexpr int block_frames = 512;  // A block lasts 32 ms at `sound_rate`.

void* sdl_symbol(const char* name) {
  void* symbol = find_sdl_function(name);
  if (symbol == nullptr) fail("sound needs SDL 2 (libsdl2-2.0-0), which is not installed");
  return symbol;
}

#define SDL(function) reinterpret_cast<decltype(&SDL_##function)>(sdl_symbol("SDL_" #function))

void start_sound() {
  if (SDL(WasInit)(SDL_INIT_AUDIO) != 0) return;
  SDL(SetHint)(SDL_HINT_NO_SIGNAL_HANDLERS, "1");
  if (SDL(InitSubSystem)(SDL_INIT_AUDIO) != 0) fail("there is no sound system ({})", SDL(GetError)());
}

}  // namespace

std::vector<std::string> microphone_names() {
  start_sound();
  std::vector<std::string> names;
  for (int index = 0, count = SDL(GetNumAudioDevices)(SDL_TRUE); index < count; ++index) {
    if (const char* name = SDL(GetAudioDeviceName)(index, SDL_TRUE)) names.emplace_back(name);
  }
  return names;
}

SoundDevice::SoundDevice(Kind kind, const std::string& name, Callback callback) : callback_(std::move(callback)) {
  start_sound();
  const SDL_AudioSpec format{
      .freq = sound_rate,
      .format = AUDIO_F32SYS,
      .channels = 1,
      .samples = block_frames,
      .callback =
          [](void* user, Uint8* bytes, int count) {
            (*static_cast<Callback*>(user))({reinterpret_cast<float*>(bytes), count / sizeof(float)});
          },
      .userdata = &callback_};
  const bool listens = kind == Kind::microphone;
  id_ = SDL(OpenAudioDevice)(name.empty() ? nullptr : name.c_str(), listens, &format, nullptr, 0);
  if (id_ == 0) {
    fail("cannot open the {}{} ({})", listens ? "microphone" : "loudspeaker", name.empty() ? "" : " " + name,
         SDL(GetError)());
  }
  SDL(PauseAudioDevice)(id_, SDL_FALSE);
}

SoundDevice::~SoundDevice() { SDL(CloseAudioDevice)(id_); }

bool SoundDevice::connected() const { return SDL(GetAudioDeviceStatus)(id_) == SDL_AUDIO_PLAYING; }

}  // namespace pinna::demo

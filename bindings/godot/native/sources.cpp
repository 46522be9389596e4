#include "sources.h"

#include <algorithm>

namespace pinna::godot {
namespace {

constexpr int stereo = 2;

struct Playback {
  Variant object;
  int64_t frames_left;
};

int32_t read_file(void* user, uint64_t offset, void* bytes, size_t count) {
  const Variant& file = *static_cast<const Variant*>(user);
  file.call("seek", {offset});
  const Variant buffer = file.call("get_buffer", {count});
  if (buffer.bytes().size() != count) return 1;
  std::ranges::copy(buffer.bytes(), static_cast<uint8_t*>(bytes));
  return 0;
}

int64_t mix_playback(void* user, float* samples, int64_t frames) {
  Playback& playback = *static_cast<Playback*>(user);
  const int64_t wanted = std::min(frames, playback.frames_left);
  if (wanted == 0 || playback.object.call("is_playing").integer() == 0) return PINNA_READ_END;
  const Variant mixed = playback.object.call("mix_audio", {1.0, wanted});
  const std::span<const float> values = mixed.vector2s();
  const int64_t count = std::min<int64_t>(std::ssize(values) / stereo, wanted);
  std::copy_n(values.begin(), count * stereo, samples);
  playback.frames_left -= count;
  return count > 0 ? count : int64_t{PINNA_READ_END};
}

template <class Source>
void release(void* user) {
  delete static_cast<Source*>(user);
}

}  // namespace

void read_model_from(const Variant& file, pinna_model_options& options) {
  options.data_size = file.call("get_length").integer();
  options.user = new Variant(file);
  options.read = read_file;
  options.release = release<Variant>;
}

void read_audio_from(const Variant& playback, int64_t frames, int32_t mix_rate, pinna_audio& audio) {
  audio.user = new Playback{playback, frames > 0 ? frames : INT64_MAX};
  audio.read = mix_playback;
  audio.release = release<Playback>;
  audio.frames = frames;
  audio.sample_rate = mix_rate;
  audio.channels = stereo;
}

}  // namespace pinna::godot

#include "audio/audio_chunk.h"

namespace pinna {

void AudioChunk::add_speech(SpeechRange region) {
  const FrameRange inside = intersection(region);
  if (inside.length() > 0)
    speech.push_back({inside, region.confident, region.clipped || inside.length() < region.length()});
}

AudioChunk AudioChunk::part(FrameRange range) const {
  range = intersection({std::min(range.from, to), range.to});
  AudioChunk result{range, feature_width};
  const auto first = features.begin() + (range.from - from) * feature_width;
  result.features.assign(first, first + range.length() * feature_width);
  for (const SpeechRange& region : speech) result.add_speech(region);
  result.ends_in_pause = ends_in_pause && range.to == to;
  if (range.to == to) result.tail_samples = tail_samples;
  return result;
}

AudioChunk AudioChunk::up_to_pause(int64_t end) const {
  AudioChunk result = part({from, end});
  result.ends_in_pause = true;
  return result;
}

int64_t AudioChunk::speech_frames(FrameRange range) const {
  int64_t frames = 0;
  for (const FrameRange& region : speech) frames += region.intersection(range).length();
  return frames;
}

}  // namespace pinna

// Converts a later link of a joined file to the sample rate and channel count of the first link.
#pragma once

#include <span>
#include <vector>

#include "audio/audio_converter.h"

namespace pinna {

// The link is mixed down to mono, which is all that recognition uses, and every output channel gets that mix.
class LinkConverter {
 public:
  LinkConverter(int from_rate, int from_channels, int to_rate, int to_channels);

  // Takes whole interleaved frames, and appends interleaved frames to `out`.
  void push(std::span<const float> interleaved, std::vector<float>& out);

  // Ends the link. All the output then lasts as long as the input, to the nearest frame.
  void flush(std::vector<float>& out);

 private:
  void spread(std::vector<float>& out);

  int to_channels_;
  AudioConverter downmix_;
  Resampler resampler_;
  std::vector<float> mono_;
  std::vector<float> resampled_;
};

}  // namespace pinna

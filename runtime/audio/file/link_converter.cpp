#include "audio/file/link_converter.h"

namespace pinna {

// An AudioConverter that is told that its input is at `speech_rate` only mixes down.
LinkConverter::LinkConverter(int from_rate, int from_channels, int to_rate, int to_channels)
    : to_channels_(to_channels), downmix_(speech_rate, from_channels), resampler_(from_rate, to_rate) {}

void LinkConverter::push(std::span<const float> interleaved, std::vector<float>& out) {
  downmix_.push(interleaved, mono_);
  resampler_.push(mono_, resampled_);
  spread(out);
}

void LinkConverter::flush(std::vector<float>& out) {
  downmix_.flush(mono_);
  resampler_.push(mono_, resampled_);
  resampler_.flush(resampled_);
  spread(out);
}

void LinkConverter::spread(std::vector<float>& out) {
  for (const float sample : resampled_) out.insert(out.end(), to_channels_, sample);
  mono_.clear();
  resampled_.clear();
}

}  // namespace pinna

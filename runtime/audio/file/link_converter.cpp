#include "audio/file/link_converter.h"

#include <speex/speex_resampler.h>

#include <algorithm>
#include <array>

#include "core/error.h"

namespace pinna {
namespace {

constexpr int link_resampler_quality = 6;  // This is the quality that AudioConverter resamples with.
constexpr size_t link_block_frames = 1024;

}  // namespace

// An AudioConverter that is told that its input is at `speech_rate` only mixes down.
LinkConverter::LinkConverter(int from_rate, int from_channels, int to_rate, int to_channels)
    : from_rate_(from_rate),
      to_rate_(to_rate),
      to_channels_(to_channels),
      downmix_(speech_rate, from_channels),
      resampler_(speex_resampler_init(1, from_rate, to_rate, link_resampler_quality, nullptr),
                 speex_resampler_destroy) {
  if (!resampler_) fail(ErrorCode::out_of_memory, "no memory for the resampler");
  speex_resampler_skip_zeros(resampler_.get());  // This takes the filter's delay off the timeline.
}

void LinkConverter::push(std::span<const float> interleaved, std::vector<float>& out) {
  mono_.clear();
  downmix_.push(interleaved, mono_);
  frames_in_ += std::ssize(mono_);
  resample(mono_, INT64_MAX, out);
}

void LinkConverter::flush(std::vector<float>& out) {
  mono_.clear();
  downmix_.flush(mono_);
  frames_in_ += std::ssize(mono_);
  const int64_t total = (frames_in_ * to_rate_ + from_rate_ / 2) / from_rate_;
  resample(mono_, total, out);

  // Silence pushes the last samples out of the resampler's filter.
  const std::array<float, link_block_frames> silence{};
  while (frames_out_ < total) resample(silence, total, out);
}

void LinkConverter::resample(std::span<const float> mono, int64_t max_frames_out, std::vector<float>& out) {
  std::array<float, link_block_frames> block;
  while (!mono.empty() && frames_out_ < max_frames_out) {
    auto taken = static_cast<spx_uint32_t>(mono.size());
    auto written = static_cast<spx_uint32_t>(std::min<int64_t>(block.size(), max_frames_out - frames_out_));
    speex_resampler_process_float(resampler_.get(), 0, mono.data(), &taken, block.data(), &written);
    for (const float sample : std::span(block).first(written)) out.insert(out.end(), to_channels_, sample);
    mono = mono.subspan(taken);
    frames_out_ += written;
  }
}

}  // namespace pinna

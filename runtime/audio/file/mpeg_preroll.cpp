#include "audio/file/mpeg_preroll.h"

#include <span>

namespace pinna {
namespace {

constexpr size_t restart_interval = 256;
// libmpg123's order of summation follows a ring buffer, which is back at its start after this many frames. A decoder
// that starts at a multiple of them gives the same bits.
constexpr size_t ring_frames = 8;
// This many frames before the restart point must be decoded whole, so their reservoir must be there too.
constexpr size_t overlapping_frames = 2;
constexpr int64_t max_reservoir_bytes = 511;
constexpr int64_t header_and_checksum_bytes = 6;

bool fills_reservoir(std::span<const MpegFrame> preroll) {
  int64_t data_bytes = 0;
  for (const MpegFrame& frame : preroll.first(preroll.size() - overlapping_frames)) {
    data_bytes += frame.size - header_and_checksum_bytes - frame.format.side_info_bytes();
  }
  return data_bytes >= max_reservoir_bytes;
}

}  // namespace

void MpegPreroll::add(const MpegFrame& frame, const std::string& bytes) {
  if (frames_.size() == restart_interval) {
    frames_.clear();
    bytes_.clear();
  }
  frames_.push_back(frame);
  bytes_ += bytes;
}

std::optional<RestartPoint> MpegPreroll::restart_point() const {
  if (frames_.size() != restart_interval) return std::nullopt;
  size_t count = ring_frames;
  while (count < frames_.size() && !fills_reservoir(std::span(frames_).last(count))) count += ring_frames;

  const std::span<const MpegFrame> preroll = std::span(frames_).last(count);
  size_t offset = bytes_.size();
  for (const MpegFrame& frame : preroll) offset -= frame.size;
  RestartPoint point{.frames_to_drop = std::ssize(preroll) * preroll.front().format.samples_per_frame()};
  BitReservoir reservoir;
  for (const MpegFrame& frame : preroll) {
    std::string bytes = bytes_.substr(offset, frame.size);
    reservoir.add(frame, bytes);
    point.first_bytes += bytes;
    offset += frame.size;
  }
  return point;
}

}  // namespace pinna

// Splits a compressed file into the parts that libsndfile can decode. libsndfile stops at the end of the first of
// several joined streams, and at damage it stops, prints or silently drops time, so it is given intact packets only.
//
// A packet is the unit of a format's framing: an Ogg page, an MPEG audio frame or a FLAC frame.
// A link is one of the streams that were joined end to end. It has its own sample rate and channel count.
// A section is a series of consecutive packets of one link. Each section gets a decoder of its own.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "platform/byte_stream.h"

namespace pinna {

// Audio that was lost to damage.
struct Gap {
  int64_t bytes = 0;              // This many bytes of the file were skipped.
  std::optional<double> seconds;  // Without a value, the length must be estimated from `bytes`.
  bool is_exact = false;          // The file's own timestamps or counts prove `seconds`.
};

struct Section {
  std::string first_bytes;  // The decoder reads these before the packets that next_packet() gives.
  std::optional<Gap> gap_before;
};

// A place in a section at which a new decoder can take over, and give the very samples that the old one would.
struct RestartPoint {
  std::string first_bytes;     // The new decoder reads these before the next packet.
  int64_t frames_to_drop = 0;  // It makes this many frames of them.
};

class Demuxer {
 public:
  virtual ~Demuxer() = default;

  // Starts the next section, or returns nothing at the end of the file. The previous section must have been read to its
  // end, and `frames_decoded` is the number of frames that it gave.
  virtual std::optional<Section> next_section(int64_t frames_decoded) = 0;

  // Returns the section's next packet, or an empty view at its end. The view is valid until the next call.
  virtual std::string_view next_packet() = 0;

  // Returns whether the format has restart points.
  virtual bool can_restart() const { return false; }

  // Returns the restart point before the next packet, if there is one. They come every few hundred thousand frames.
  virtual std::optional<RestartPoint> restart_point() { return std::nullopt; }

  // Returns whether audio is missing after the last section. Call this once next_section() has returned nothing.
  virtual bool is_cut_off() const = 0;

  // Estimates the file's length in frames of the first link, for a file whose header does not state the length.
  virtual std::optional<int64_t> estimate_frames() = 0;
};

// Each function returns null unless its format starts at offset `start`. `bytes` must outlive the demuxer.
std::unique_ptr<Demuxer> open_ogg_demuxer(ByteStream& bytes, int64_t start);
std::unique_ptr<Demuxer> open_flac_demuxer(ByteStream& bytes, int64_t start);
std::unique_ptr<Demuxer> open_mpeg_demuxer(ByteStream& bytes, int64_t start);

}  // namespace pinna

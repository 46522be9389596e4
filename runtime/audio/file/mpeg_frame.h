// Finds the frames of MPEG audio (layers I, II and III). A frame has no timestamp and no checksum of its audio, so the
// only sign that it is real and whole is that another header starts where it ends.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "platform/byte_stream.h"

namespace pinna {

// What all the frames of one link have in common.
struct MpegFormat {
  int layer = 0;
  int sample_rate = 0;
  bool is_mono = false;

  bool operator==(const MpegFormat&) const = default;
  bool is_mpeg1() const { return sample_rate >= 32000; }
  int samples_per_frame() const;

  // Returns the size of the side information, which follows the header of a layer III frame.
  int64_t side_info_bytes() const;
};

struct MpegFrame {
  MpegFormat format;
  int64_t offset = 0;
  int64_t size = 0;
  int bitrate = 0;  // The bitrate is in bits a second. It is 0 in the free format, whose header gives no size.
  bool is_padded = false;

  int64_t end() const { return offset + size; }

  // Returns the mean size in bytes of frames at this bitrate, which an encoder reaches by padding some of them.
  double mean_size() const { return format.samples_per_frame() / 8.0 * bitrate / format.sample_rate; }
};

// An encoder may begin its stream with a Xing or Info frame, which holds these totals and no audio. 0 means unknown.
struct XingHeader {
  int64_t frames = 0;  // The count leaves out the Xing frame itself.
  int64_t bytes = 0;   // The count includes the Xing frame.
};

// A layer III frame may keep the start of its data in the frames before it, which is called the bit reservoir. After a
// gap those frames are gone, and libmpg123 prints an error for each frame that needs them.
class BitReservoir {
 public:
  // Takes the next frame of a section. If its data starts before the section, `bytes` are rewritten to be silent.
  void add(const MpegFrame& frame, std::string& bytes);

 private:
  int64_t available_bytes_ = 0;
};

// Parses the four bytes at `offset`, which need not be followed by the rest of a frame.
std::optional<MpegFrame> read_mpeg_header(ByteStream& bytes, int64_t offset);

std::optional<XingHeader> read_xing_header(ByteStream& bytes, const MpegFrame& frame);

// Returns the first frame in [from, limit) that enough others follow to rule out chance. A frame that is not in the
// `expected` format needs more of them.
std::optional<MpegFrame> find_mpeg_frame(ByteStream& bytes, const MpegFormat& expected, int64_t from, int64_t limit);

struct MpegSuccessor {
  std::optional<MpegFrame> frame;  // There is none at the end of the file.
  bool is_adjacent = false;        // Nothing but tags lies between the frame and its successor, or the end of the file.
};

// Finds the frame after `frame`. The search across damage gives up at offset `limit`.
MpegSuccessor find_successor(ByteStream& bytes, const MpegFrame& frame, int64_t limit = INT64_MAX);

}  // namespace pinna

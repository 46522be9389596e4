#include "audio/file/mpeg_frame.h"

#include <algorithm>
#include <array>

#include "audio/file/byte_fields.h"
#include "audio/file/tags.h"

namespace pinna {
namespace {

constexpr int64_t mpeg_header_bytes = 4;

// Returns the bitrate in kbit/s for a header's index, which is at most 14.
int kilobitrate(const MpegFormat& format, int64_t index) {
  using Row = std::array<int, 15>;
  static constexpr std::array mpeg1_by_layer{Row{0, 32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448},
                                             Row{0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384},
                                             Row{0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320}};
  static constexpr Row mpeg2_layer_1{0, 32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256};
  static constexpr Row mpeg2_other_layers{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160};
  if (format.is_mpeg1()) return mpeg1_by_layer[format.layer - 1][index];
  return format.layer == 1 ? mpeg2_layer_1[index] : mpeg2_other_layers[index];
}

std::optional<MpegFrame> read_whole_frame(ByteStream& bytes, int64_t offset) {
  const std::optional<MpegFrame> frame = read_mpeg_header(bytes, offset);
  return frame && frame->bitrate > 0 && bytes.reaches(frame->end()) ? frame : std::nullopt;
}

// Returns whether `first` starts a series of `length` frames of one format. Two will do just before the end of the
// file.
bool starts_series(ByteStream& bytes, const MpegFrame& first, int length) {
  MpegFrame frame = first;
  for (int count = 1; count < length; ++count) {
    const int64_t next_offset = skip_tags(bytes, frame.end());
    if (!bytes.reaches(next_offset + 1)) return count >= 2;
    const std::optional<MpegFrame> next = read_mpeg_header(bytes, next_offset);
    if (!next || next->bitrate == 0 || next->format != first.format) return false;
    frame = *next;
  }
  return true;
}

}  // namespace

int MpegFormat::samples_per_frame() const {
  if (layer == 1) return 384;
  return layer == 3 && !is_mpeg1() ? 576 : 1152;
}

int64_t MpegFormat::side_info_bytes() const {
  if (is_mpeg1()) return is_mono ? 17 : 32;
  return is_mono ? 9 : 17;
}

void BitReservoir::add(const MpegFrame& frame, std::string& bytes) {
  const bool has_checksum = bytes.size() > 1 && (byte_at(bytes, 1) & 1) == 0;
  const int64_t side_info = mpeg_header_bytes + (has_checksum ? 2 : 0);
  const int64_t data_bytes = std::ssize(bytes) - side_info - frame.format.side_info_bytes();
  if (frame.format.layer != 3 || data_bytes < 0) return;

  // The side information starts with how many bytes back the data begins, in 9 bits for MPEG-1 and otherwise in 8.
  const int shift = frame.format.is_mpeg1() ? 7 : 8;
  if (big_endian(bytes, side_info, 2) >> shift > available_bytes_) {
    // Side information of zeros means silence. The frame still points back, so that the decoder keeps the reservoir.
    std::fill_n(bytes.begin() + side_info, frame.format.side_info_bytes(), '\0');
    bytes[side_info] = static_cast<char>(available_bytes_ << shift >> 8);
    bytes[side_info + 1] = static_cast<char>(available_bytes_ << shift);
  }
  available_bytes_ += data_bytes;
}

std::optional<MpegFrame> read_mpeg_header(ByteStream& bytes, int64_t offset) {
  const std::string_view header = bytes.peek(offset, mpeg_header_bytes);
  if (std::ssize(header) < mpeg_header_bytes) return std::nullopt;
  const auto field = [word = big_endian(header, 0, 4)](int lowest_bit, int bits) {
    return static_cast<int>(word >> lowest_bit & ((1 << bits) - 1));
  };
  const int version = field(19, 2);
  const int layer = 4 - field(17, 2);
  const int bitrate_index = field(12, 4);
  const int rate_index = field(10, 2);
  const bool has_sync_word = field(21, 11) == 0x7FF;
  if (!has_sync_word || version == 1 || layer == 4 || bitrate_index == 15 || rate_index == 3) return std::nullopt;

  // MPEG-2.5 (version 0) has a quarter of the sample rates of MPEG-1 (version 3), and MPEG-2 has half.
  constexpr std::array mpeg1_rates{44100, 48000, 32000};
  const int rate = mpeg1_rates[rate_index] / (version == 0 ? 4 : 4 - version);
  MpegFrame frame{.format = {layer, rate, field(6, 2) == 3}, .offset = offset, .is_padded = field(9, 1) != 0};
  frame.bitrate = 1000 * kilobitrate(frame.format, bitrate_index);
  const int64_t slot_bytes = layer == 1 ? 4 : 1;
  const int64_t slots = frame.format.samples_per_frame() / 8 / slot_bytes * frame.bitrate / rate;
  frame.size = (slots + (frame.is_padded ? 1 : 0)) * slot_bytes;
  return frame;
}

std::optional<XingHeader> read_xing_header(ByteStream& bytes, const MpegFrame& frame) {
  constexpr int64_t has_frames = 1;
  constexpr int64_t has_bytes = 2;
  constexpr size_t fields_bytes = 16;
  const MpegFormat& format = frame.format;
  if (format.layer != 3) return std::nullopt;

  const int64_t start = mpeg_header_bytes + format.side_info_bytes();
  const std::string_view fields = bytes.peek(frame.offset + start, fields_bytes);
  if (fields.size() < fields_bytes || !(fields.starts_with("Xing") || fields.starts_with("Info"))) return std::nullopt;

  const int64_t flags = big_endian(fields, 4, 4);
  XingHeader xing;
  if ((flags & has_frames) != 0) xing.frames = big_endian(fields, 8, 4);
  if ((flags & has_bytes) != 0) xing.bytes = big_endian(fields, (flags & has_frames) != 0 ? 12 : 8, 4);
  return xing;
}

std::optional<MpegFrame> find_mpeg_frame(ByteStream& bytes, const MpegFormat& expected, int64_t from, int64_t limit) {
  constexpr int series_in_expected_format = 4;
  constexpr int series_in_other_format = 8;
  for (auto found = bytes.find("\xFF", from, limit); found; found = bytes.find("\xFF", *found + 1, limit)) {
    const std::optional<MpegFrame> frame = read_whole_frame(bytes, *found);
    if (!frame) continue;
    const int length = frame->format == expected ? series_in_expected_format : series_in_other_format;
    if (starts_series(bytes, *frame, length)) return frame;
  }
  return std::nullopt;
}

MpegSuccessor find_successor(ByteStream& bytes, const MpegFrame& frame, int64_t limit) {
  const int64_t offset = skip_tags(bytes, frame.end());
  if (!bytes.reaches(offset + 1)) return {.is_adjacent = true};
  const std::optional<MpegFrame> next = read_whole_frame(bytes, offset);
  if (next && (next->format == frame.format || find_mpeg_frame(bytes, frame.format, offset, offset + 1))) {
    return {next, true};
  }
  // If bytes are missing from `frame`, its successor starts before its stated end.
  return {find_mpeg_frame(bytes, frame.format, offset > frame.end() ? offset : frame.offset + 1, limit), false};
}

}  // namespace pinna

// Demuxes FLAC (RFC 9639). A FLAC frame does not state its size: it ends where the next frame header starts and its
// CRC-16 comes out right. Each header numbers its frame or its first sample, which gives the length of a gap.
#include <algorithm>
#include <bit>
#include <utility>

#include "audio/file/byte_fields.h"
#include "audio/file/demuxer.h"

namespace pinna {
namespace {

constexpr std::string_view flac_signature = "fLaC";
constexpr int64_t block_header_bytes = 4;
constexpr int last_block_flag = 0x80;
constexpr int64_t stream_info_bytes = 34;
constexpr int64_t flac_header_bytes = std::ssize(flac_signature) + block_header_bytes + stream_info_bytes;

// The signature and the STREAMINFO block, which every FLAC stream starts with.
struct FlacHeader {
  std::string bytes;  // The block is marked as the last one here, since the decoder needs none of the others.
  int64_t fixed_block_size = 0;  // This is 0 if frames differ in their number of samples.
  int64_t max_frame_bytes = 0;
  int64_t sample_rate = 0;
  int64_t channels = 0;
  int64_t total_samples = 0;  // This is 0 if the encoder did not know it.
};

std::optional<FlacHeader> read_flac_header(ByteStream& stream, int64_t offset) {
  FlacHeader header{std::string(stream.peek(offset, flac_header_bytes))};
  if (std::ssize(header.bytes) < flac_header_bytes || !header.bytes.starts_with(flac_signature)) return std::nullopt;
  header.bytes[4] = static_cast<char>(header.bytes[4] | last_block_flag);
  if (big_endian(header.bytes, 4, 4) != (int64_t{last_block_flag} << 24 | stream_info_bytes)) return std::nullopt;

  const std::string_view info = std::string_view(header.bytes).substr(flac_header_bytes - stream_info_bytes);
  const int64_t max_block_size = big_endian(info, 2, 2);
  header.fixed_block_size = big_endian(info, 0, 2) == max_block_size ? max_block_size : 0;
  header.sample_rate = big_endian(info, 10, 3) >> 4;
  header.channels = (byte_at(info, 12) >> 1 & 7) + 1;
  header.total_samples = big_endian(info, 13, 5) & ((int64_t{1} << 36) - 1);
  // The stated maximum may be missing, and an encoder can do worse than 4 bytes for a sample, but not twice as badly.
  constexpr int64_t room_for_headers = 1024;
  header.max_frame_bytes = std::max(big_endian(info, 7, 3), 8 * max_block_size * header.channels) + room_for_headers;
  return header.sample_rate > 0 ? std::optional(header) : std::nullopt;
}

struct FlacFrame {
  int64_t offset;
  int64_t first_sample;
  int64_t samples;
};

// Returns the number of samples for a block size code, other than the two codes that announce an explicit size.
int64_t coded_block_size(int code) {
  if (code == 1) return 192;
  return code < 8 ? 144 << code : 1 << code;
}

// Returns nothing unless a frame header that fits the stream and has the right CRC-8 starts at `offset`.
std::optional<FlacFrame> read_flac_frame(ByteStream& stream, int64_t offset, const FlacHeader& flac) {
  constexpr int64_t longest_header = 16;
  const std::string_view bytes = stream.peek(offset, longest_header);
  if (bytes.size() < 6 || (big_endian(bytes, 0, 2) & 0xFFFE) != 0xFFF8) return std::nullopt;
  const int size_code = byte_at(bytes, 2) >> 4;
  const int rate_code = byte_at(bytes, 2) & 15;
  const int channel_code = byte_at(bytes, 3) >> 4;
  const int channels = channel_code < 8 ? channel_code + 1 : 2;
  if (size_code == 0 || rate_code == 15 || channel_code > 10 || channels != flac.channels) return std::nullopt;

  // The frame's number is coded as in UTF-8. An explicit block size and an explicit sample rate may follow it.
  const int leading_ones = std::countl_one(static_cast<uint8_t>(bytes[4]));
  const size_t size_field = 4 + std::max(leading_ones, 1);
  const size_t size_bytes = size_code == 6 || size_code == 7 ? size_code - 5 : 0;
  const size_t rate_bytes = rate_code < 12 ? 0 : std::min(rate_code - 11, 2);
  const size_t length = size_field + size_bytes + rate_bytes + 1;
  if (leading_ones == 1 || leading_ones == 8 || bytes.size() < length) return std::nullopt;
  if (Crc<uint8_t, 0x07>::update(0, bytes.substr(0, length)) != 0) return std::nullopt;

  int64_t number = byte_at(bytes, 4) & (0x7F >> leading_ones);
  for (size_t i = 5; i < size_field; ++i) number = number << 6 | (byte_at(bytes, i) & 0x3F);
  const bool numbers_samples = (byte_at(bytes, 1) & 1) != 0 || flac.fixed_block_size == 0;
  return FlacFrame{
      .offset = offset,
      .first_sample = numbers_samples ? number : number * flac.fixed_block_size,
      .samples = size_bytes > 0 ? big_endian(bytes, size_field, size_bytes) + 1 : coded_block_size(size_code)};
}

class FlacDemuxer final : public Demuxer {
 public:
  FlacDemuxer(ByteStream& bytes, int64_t start) : bytes_(bytes), next_link_(start) {}

  std::optional<Section> next_section(int64_t frames_decoded) override {
    // The decoder alone can tell whether the last FLAC frame before the damage was intact.
    const int64_t undecoded = std::max<int64_t>(std::exchange(section_samples_, 0) - frames_decoded, 0);
    link_samples_ += frames_decoded;
    restart_samples_ = 0;
    if (next_link_) return start_link(*std::exchange(next_link_, std::nullopt));
    if (!resume_at_) return std::nullopt;

    frame_ = std::exchange(resume_at_, std::nullopt);
    return Section{flac_.bytes, gap_of(frame_->first_sample - next_sample_ + undecoded)};
  }

  std::string_view next_packet() override {
    if (!frame_) return {};
    const FlacFrame frame = *frame_;
    bytes_.forget_before(frame.offset);
    section_samples_ += frame.samples;
    next_sample_ = frame.first_sample + frame.samples;

    frame_ = frame_after_intact(frame);
    if (!frame_) {
      // This FLAC frame is the stream's last, or it is damaged, or damage follows it.
      last_packet_ = bytes_.peek(frame.offset, flac_.max_frame_bytes);
      skipped_bytes_ = resynchronise(frame.offset + 1) - frame.offset;
      return std::string_view(last_packet_).substr(0, resume_at_ || next_link_ ? skipped_bytes_ : last_packet_.size());
    }
    const int64_t size = frame_->offset - frame.offset;
    // Whole frames are missing if the numbers jump ahead. Numbers that fall back come from an editor that joined
    // streams.
    if (frame_->first_sample > next_sample_) {
      resume_at_ = std::exchange(frame_, std::nullopt);
      skipped_bytes_ = 0;
    }
    return bytes_.peek(frame.offset, size);
  }

  bool can_restart() const override { return true; }

  std::optional<RestartPoint> restart_point() override {
    constexpr int64_t restart_interval = 1 << 18;
    if (!frame_ || section_samples_ < restart_samples_ + restart_interval) return std::nullopt;
    restart_samples_ = section_samples_;
    return RestartPoint{flac_.bytes};
  }

  bool is_cut_off() const override { return link_samples_ < flac_.total_samples; }
  std::optional<int64_t> estimate_frames() override { return std::nullopt; }

 private:
  std::optional<Section> start_link(int64_t offset) {
    Section section;
    if (is_cut_off()) section.gap_before = Gap{.bytes = skipped_bytes_};
    std::optional<FlacHeader> header = read_flac_header(bytes_, offset);
    if (!header) return std::nullopt;
    flac_ = std::move(*header);
    section.first_bytes = flac_.bytes;
    link_samples_ = 0;
    next_sample_ = 0;

    frame_ = read_flac_frame(bytes_, skip_metadata(offset + std::ssize(flac_signature)), flac_);
    if (frame_) return section;
    skipped_bytes_ = resynchronise(offset + flac_header_bytes) - offset;
    frame_ = std::exchange(resume_at_, std::nullopt);
    if (frame_ && !section.gap_before) section.gap_before = gap_of(frame_->first_sample);
    return section;
  }

  int64_t skip_metadata(int64_t offset) {
    for (bool is_last = false; !is_last;) {
      const std::string_view block = bytes_.peek(offset, block_header_bytes);
      if (std::ssize(block) < block_header_bytes || big_endian(block, 0, 4) == 0) break;
      is_last = (byte_at(block, 0) & last_block_flag) != 0;
      offset += block_header_bytes + big_endian(block, 1, 3);
    }
    return offset;
  }

  Gap gap_of(int64_t samples) {
    link_samples_ += std::max<int64_t>(samples, 0);
    const double seconds = static_cast<double>(samples) / static_cast<double>(flac_.sample_rate);
    return {.bytes = skipped_bytes_, .seconds = seconds, .is_exact = true};
  }

  std::optional<FlacFrame> find_frame(int64_t from, int64_t limit) {
    for (auto found = bytes_.find("\xFF", from, limit); found; found = bytes_.find("\xFF", *found + 1, limit)) {
      if (const std::optional<FlacFrame> frame = read_flac_frame(bytes_, *found, flac_)) return frame;
    }
    return std::nullopt;
  }

  // Returns the frame that directly follows `frame`, but only if the CRC-16 of `frame` is right.
  std::optional<FlacFrame> frame_after_intact(const FlacFrame& frame) {
    // Compressed audio can look like a frame header by chance, but not many times in one frame.
    constexpr int max_false_headers = 8;
    uint16_t crc = 0;
    int64_t checked_to = frame.offset;
    for (int tries = 0; tries <= max_false_headers; ++tries) {
      const std::optional<FlacFrame> next = find_frame(checked_to + 1, frame.offset + flac_.max_frame_bytes);
      if (!next) break;
      crc = Crc<uint16_t, 0x8005>::update(crc, bytes_.peek(checked_to, next->offset - checked_to));
      if (crc == 0) return next;
      checked_to = next->offset;
    }
    return std::nullopt;
  }

  // Searches for the start of another link, or for a frame that is surely one, and records it in `next_link_` or
  // `resume_at_`. Returns the offset at which the search stopped.
  int64_t resynchronise(int64_t from) {
    constexpr int64_t step_bytes = 4096;
    while (bytes_.reaches(from + 1)) {
      const std::optional<FlacFrame> frame = find_frame(from, from + step_bytes);
      const int64_t limit = frame ? frame->offset : from + step_bytes;
      for (auto at = bytes_.find(flac_signature, from, limit); at; at = bytes_.find(flac_signature, *at + 1, limit)) {
        if (!read_flac_header(bytes_, *at)) continue;
        next_link_ = at;
        return *at;
      }
      if (frame && (frame->first_sample + frame->samples == flac_.total_samples || frame_after_intact(*frame))) {
        resume_at_ = frame;
        return frame->offset;
      }
      from = frame ? limit + 1 : limit;
    }
    return from;
  }

  ByteStream& bytes_;
  FlacHeader flac_;
  std::optional<FlacFrame> frame_;      // next_packet() returns this frame next.
  std::optional<FlacFrame> resume_at_;  // The link goes on with this frame after a gap.
  std::optional<int64_t> next_link_;    // Another link starts at this offset.
  std::string last_packet_;
  int64_t skipped_bytes_ = 0;
  int64_t next_sample_ = 0;      // The last packet ends before the sample of this number.
  int64_t section_samples_ = 0;  // The section's packets so far hold this many samples for each channel.
  int64_t restart_samples_ = 0;  // The section had this many at its last restart point.
  int64_t link_samples_ = 0;     // The link's finished sections and its gaps last this many samples.
};

}  // namespace

std::unique_ptr<Demuxer> open_flac_demuxer(ByteStream& bytes, int64_t start) {
  return read_flac_header(bytes, start) ? std::make_unique<FlacDemuxer>(bytes, start) : nullptr;
}

}  // namespace pinna

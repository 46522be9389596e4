// Demuxes MP3 and the other layers of MPEG audio. Frames carry no time, so the length of a gap comes from a constant
// bitrate, or from the frame count of a Xing header, and is otherwise estimated from the mean size of a frame.
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "audio/file/demuxer.h"
#include "audio/file/mpeg_frame.h"
#include "audio/file/mpeg_preroll.h"
#include "audio/file/tags.h"

namespace pinna {
namespace {

// The MPEG frames that one stretch of damage took.
struct LostFrames {
  int64_t count = 0;
  bool is_exact = false;
};

// What the frames of a link have shown so far.
class MpegLink {
 public:
  MpegLink(const MpegFrame& first, const std::optional<XingHeader>& xing) : first_(first), xing_(xing) {}

  const MpegFormat& format() const { return first_.format; }

  // Returns how many audio frames the Xing header promises beyond those counted, or nothing without such a promise.
  std::optional<int64_t> frames_left() const {
    return xing_ && xing_->frames > 0 && is_count_exact_ ? std::optional(xing_->frames - frames_) : std::nullopt;
  }

  bool is_stated_end(int64_t offset) const { return xing_ && offset == first_.offset + xing_->bytes; }

  void count(const MpegFrame& frame) {
    if (xing_ && frame.offset == first_.offset) return;
    is_bitrate_constant_ = is_bitrate_constant_ && (intact_frames_ == 0 || frame.bitrate == bitrate_);
    bitrate_ = frame.bitrate;
    uses_padding_ = uses_padding_ || frame.is_padded;
    ++frames_;
    ++intact_frames_;
    intact_bytes_ += frame.size;
  }

  void count(const LostFrames& lost) {
    frames_ += lost.count;
    is_count_exact_ = is_count_exact_ && lost.is_exact;
  }

  // Estimates the frames in `bytes` bytes of damage before `next`. At a constant bitrate, damage that leaves the file's
  // size alone covers a whole number of frames, and then the result is exact.
  LostFrames estimate(int64_t bytes, const MpegFrame& next) const {
    const bool is_constant = is_bitrate_constant_ && next.bitrate == bitrate_;
    double frame_bytes = next.mean_size();
    if (is_constant && !uses_padding_ && intact_frames_ > frames_to_show_padding) frame_bytes = std::floor(frame_bytes);
    if (!is_constant && intact_frames_ > 0) {
      frame_bytes = static_cast<double>(intact_bytes_) / static_cast<double>(intact_frames_);
    }
    const double count = std::round(static_cast<double>(bytes) / frame_bytes);
    const bool is_whole = std::abs(static_cast<double>(bytes) - count * frame_bytes) <= 1;
    return {static_cast<int64_t>(count), is_constant && is_whole};
  }

 private:
  // Some encoders never pad. One that does has padded a frame by the time that it has written this many.
  static constexpr int64_t frames_to_show_padding = 50;

  MpegFrame first_;
  std::optional<XingHeader> xing_;
  int64_t frames_ = 0;  // The count includes lost frames.
  bool is_count_exact_ = true;
  int64_t intact_frames_ = 0;
  int64_t intact_bytes_ = 0;
  int bitrate_ = 0;
  bool is_bitrate_constant_ = true;
  bool uses_padding_ = false;
};

// Maps the offset of the frame that ends each stretch of damage to the frames that were lost there.
using LossPlan = std::map<int64_t, LostFrames>;

// Corrects the estimates in `plan` so that they add up to `total` frames, unless that is far too few to be true.
void fit_to_total(LossPlan& plan, int64_t total) {
  std::vector<LostFrames*> uncertain;
  int64_t rest = total;
  for (auto& [offset, lost] : plan) {
    if (lost.is_exact) rest -= lost.count;
    if (!lost.is_exact) uncertain.push_back(&lost);
  }
  if (uncertain.empty() && rest > 0) {
    // Bytes are missing from a stretch that only looked like a whole number of frames.
    for (auto& [offset, lost] : plan) uncertain.push_back(&lost);
    rest = total;
  }

  // Each stretch gets a share in proportion to its estimate. Adding 1 keeps the sum of the weights above 0.
  int64_t weights = 0;
  for (const LostFrames* lost : uncertain) weights += lost->count + 1;
  constexpr int64_t max_overestimate = 4;
  if (rest < 0 || (rest + std::ssize(uncertain)) * max_overestimate < weights) return;
  for (LostFrames* lost : uncertain) {
    const int64_t weight = lost->count + 1;
    const double fraction = static_cast<double>(weight) / static_cast<double>(weights);
    *lost = {std::llround(static_cast<double>(rest) * fraction), uncertain.size() == 1};
    rest -= lost->count;
    weights -= weight;
  }
}

class MpegDemuxer final : public Demuxer {
 public:
  // `header` is the file's first frame header, which damage may follow.
  MpegDemuxer(ByteStream& bytes, const MpegFrame& header)
      : bytes_(bytes), link_(header, read_xing_header(bytes, header)) {
    // Raw samples can start like a frame, so a file that shows no series of frames soon is not searched to its end.
    constexpr int64_t max_search_bytes = 1 << 20;
    next_start_ = find_mpeg_frame(bytes_, header.format, header.offset, header.offset + max_search_bytes);
    if (!next_start_) return;
    first_ = *next_start_;
    if (first_.offset != header.offset) end_section_at(header, {next_start_, false});
  }

  std::optional<Section> next_section(int64_t /*frames_decoded*/) override {
    if (!next_start_) return std::nullopt;
    frame_ = std::exchange(next_start_, std::nullopt);
    reservoir_ = {};
    preroll_ = {};
    return Section{.gap_before = std::exchange(gap_, std::nullopt)};
  }

  std::string_view next_packet() override {
    if (!frame_) return {};
    const MpegFrame frame = *std::exchange(frame_, std::nullopt);
    bytes_.forget_before(frame.offset);
    packet_ = bytes_.peek(frame.offset, frame.size);
    const bool is_xing = read_xing_header(bytes_, frame).has_value();
    if (!is_xing) {
      reservoir_.add(frame, packet_);
      preroll_.add(frame, packet_);
    }

    const MpegSuccessor next = find_successor(bytes_, frame);
    // libmpg123 stops after the number of frames that a Xing header states, so what follows is another link.
    const bool is_link_complete = link_.frames_left() == 1 && !is_xing;
    if (!next.is_adjacent || !next.frame || is_link_complete || starts_link(*next.frame)) {
      return end_section_at(frame, next) ? packet_ : std::string_view();
    }
    link_.count(frame);
    frame_ = next.frame;
    return packet_;
  }

  bool can_restart() const override { return true; }
  std::optional<RestartPoint> restart_point() override { return frame_ ? preroll_.restart_point() : std::nullopt; }
  bool is_cut_off() const override { return is_cut_off_; }

  std::optional<int64_t> estimate_frames() override {
    const std::optional<int64_t> size = bytes_.size();
    if (!size) return std::nullopt;
    const double mpeg_frames = static_cast<double>(*size - first_.offset) / first_.mean_size();
    return std::llround(mpeg_frames) * first_.format.samples_per_frame();
  }

 private:
  bool starts_link(const MpegFrame& frame) { return frame.format != link_.format() || read_xing_header(bytes_, frame); }

  // Ends the section at `frame`, and prepares the next one. Returns whether `frame` is intact: libmpg123 prints when it
  // is given a damaged frame, so the last frame before damage is counted as lost.
  bool end_section_at(const MpegFrame& frame, const MpegSuccessor& next) {
    next_start_ = next.frame;
    const std::optional<int64_t> frames_left = link_.frames_left();
    const bool is_complete = frames_left && *frames_left <= 1;
    // Some encoders count the Xing frame itself, so one frame fewer than stated is no loss.
    const bool is_incomplete = frames_left && *frames_left > 2;
    const int64_t junk_start = skip_tags(bytes_, frame.end());

    if (!next.frame) {
      const bool has_much_junk = bytes_.reaches(junk_start + max_padding_bytes + 1);
      is_cut_off_ = is_incomplete || (has_much_junk && !is_complete);
      const std::optional<MpegFrame> partial = read_mpeg_header(bytes_, junk_start);
      return next.is_adjacent || !is_cut_off_ || (partial && partial->format == frame.format);
    }
    if (!next.is_adjacent && !is_complete && !starts_link(*next.frame)) {
      const LostFrames lost = lost_frames(frame, *next.frame);
      link_.count(lost);
      gap_ = gap_of(lost);
      return false;
    }

    const std::optional<XingHeader> xing = read_xing_header(bytes_, *next.frame);
    const int64_t junk = next.is_adjacent ? 0 : junk_before(*next.frame, junk_start);
    const bool is_damaged =
        junk < 0 || (junk > 0 && is_incomplete) || (junk > max_padding_bytes && !(is_complete && xing));
    if (is_damaged) {
      const bool is_size_unchanged = is_incomplete && link_.is_stated_end(junk_start + junk);
      const LostFrames estimate{link_.estimate(frame.size + junk, frame).count, false};
      gap_ = gap_of(is_size_unchanged ? LostFrames{frames_left.value_or(0), true} : estimate);
    } else if (is_incomplete) {
      gap_ = Gap{};
    }
    link_ = MpegLink(*next.frame, xing);
    plan_.clear();
    return !is_damaged;
  }

  // Returns the number of bytes from `from` up to the frame that starts a link, or up to that link's ID3v2 tag.
  int64_t junk_before(const MpegFrame& frame, int64_t from) {
    for (auto tag = bytes_.find("ID3", from, frame.offset); tag; tag = bytes_.find("ID3", *tag + 1, frame.offset)) {
      if (skip_tags(bytes_, *tag) == frame.offset) return *tag - from;
    }
    return frame.offset - from;
  }

  Gap gap_of(const LostFrames& lost) const {
    const MpegFormat& format = link_.format();
    return {.seconds = static_cast<double>(lost.count * format.samples_per_frame()) / format.sample_rate,
            .is_exact = lost.is_exact};
  }

  // Returns how many frames were lost from `damaged` on, up to `next`.
  LostFrames lost_frames(const MpegFrame& damaged, const MpegFrame& next) {
    if (plan_.empty() && link_.frames_left()) plan_losses(damaged, next);
    const auto planned = plan_.find(next.offset);
    return planned != plan_.end() ? planned->second : link_.estimate(next.offset - damaged.offset, next);
  }

  // Walks the rest of the link to count the frames that survive. The others that the Xing header promises were lost.
  void plan_losses(const MpegFrame& damaged, MpegFrame frame) {
    const int64_t limit = bytes_.size() ? INT64_MAX : frame.offset + ByteStream::pipe_history_bytes / 2;
    MpegLink link = link_;
    plan_[frame.offset] = link.estimate(frame.offset - damaged.offset, frame);
    while (frame.offset < limit) {
      const MpegSuccessor next = find_successor(bytes_, frame, limit);
      const bool is_stated_end = link.is_stated_end(frame.end());
      if (is_stated_end || !next.frame || starts_link(*next.frame)) {
        // If the link's end is damaged or cut off as well, the count cannot tell how much was lost before it.
        link.count(frame);
        if (is_stated_end || next.is_adjacent) fit_to_total(plan_, link.frames_left().value_or(0));
        return;
      }
      if (next.is_adjacent) link.count(frame);
      if (!next.is_adjacent) plan_[next.frame->offset] = link.estimate(next.frame->offset - frame.offset, *next.frame);
      frame = *next.frame;
    }
  }

  ByteStream& bytes_;
  MpegLink link_;
  MpegFrame first_;
  LossPlan plan_;
  BitReservoir reservoir_;
  MpegPreroll preroll_;
  std::optional<MpegFrame> frame_;       // next_packet() returns this frame next.
  std::optional<MpegFrame> next_start_;  // The next section starts with this frame, after `gap_`.
  std::optional<Gap> gap_;
  std::string packet_;
  bool is_cut_off_ = false;
};

}  // namespace

std::unique_ptr<Demuxer> open_mpeg_demuxer(ByteStream& bytes, int64_t start) {
  const std::optional<MpegFrame> header = read_mpeg_header(bytes, start);
  // Frames in the rare free format do not state their size, so such an MP3 is left to libsndfile as a plain file.
  if (!header || (header->bitrate == 0 && header->format.layer == 3)) return nullptr;
  return std::make_unique<MpegDemuxer>(bytes, *header);
}

}  // namespace pinna

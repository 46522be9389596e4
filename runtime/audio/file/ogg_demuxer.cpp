// Demuxes Ogg Vorbis and Ogg Opus (RFC 3533, RFC 7845). Every page has a checksum and a sequence number, which reveal
// damage, and a granule position, which gives the time at its end and so the length of a gap.
#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "audio/file/byte_fields.h"
#include "audio/file/demuxer.h"
#include "audio/file/ogg_page.h"
#include "audio/file/section_decoder.h"
#include "audio/file/tags.h"

namespace pinna {
namespace {

constexpr std::string_view ogg_signature = "OggS";

// What a stream's first page says about its codec. The defaults are for a codec that libsndfile does not decode.
struct OggCodec {
  int64_t header_packets = 1;
  int64_t granules_per_second = 0;
  int64_t first_granule = 0;  // The audio starts at this granule position, which is the pre-skip in Opus.
  bool is_opus = false;
};

OggCodec identify_codec(std::string_view first_packet) {
  constexpr size_t fields_needed = 16;
  if (first_packet.size() < fields_needed) return {};
  if (first_packet.starts_with("\1vorbis")) {
    return {.header_packets = 3, .granules_per_second = little_endian(first_packet, 12, 4)};
  }
  if (!first_packet.starts_with("OpusHead")) return {};
  return {.header_packets = 2,
          .granules_per_second = 48000,
          .first_granule = little_endian(first_packet, 10, 2),
          .is_opus = true};
}

// Returns how long the audio of a short Ogg stream in memory lasts, or nothing if the stream cannot be decoded.
std::optional<double> decoded_seconds(std::string stream) {
  SerialDecoder decoder(std::move(stream), nullptr);
  if (!decoder.format().is_open()) return std::nullopt;
  std::vector<float> samples(SndfileDecoder::frames_per_call * decoder.format().channels());
  int64_t frames = 0;
  while (const int64_t count = decoder.decode(samples.data(), SndfileDecoder::frames_per_call)) frames += count;
  return static_cast<double>(frames) / decoder.format().sample_rate();
}

// Of several streams that are multiplexed in one link, the first is decoded and the others are skipped.
class OggDemuxer final : public Demuxer {
 public:
  OggDemuxer(ByteStream& bytes, int64_t start) : bytes_(bytes), offset_(start) {}

  std::optional<Section> next_section(int64_t /*frames_decoded*/) override {
    while (const OggPage* page = peek_page()) {
      std::optional<Section> section = page->begins_stream() ? start_link() : resume_link();
      if (section) return section;
    }
    return std::nullopt;
  }

  std::string_view next_packet() override {
    if (!is_next_page_consecutive()) return {};
    packet_ = accept_page().bytes();
    return packet_;
  }

  bool is_cut_off() const override { return has_lost_audio(); }
  std::optional<int64_t> estimate_frames() override { return measure_frames(bytes_); }

 private:
  // Returns the next intact page that is not of a skipped stream, or null at the end of the file.
  const OggPage* peek_page() {
    while (!next_page_) {
      if (at_end_) return nullptr;
      offset_ = skip_tags(bytes_, offset_);
      bytes_.forget_before(offset_);
      const std::optional<int64_t> found = bytes_.find(ogg_signature, offset_);
      if (!found) {
        skip_to_end();
        return nullptr;
      }
      next_page_ = OggPage::read(bytes_, *found);
      skipped_bytes_ += *found - offset_ + (next_page_ ? 0 : 1);
      offset_ = *found + (next_page_ ? next_page_->size() : 1);
      if (next_page_ && !next_page_->begins_stream() && other_serials_.contains(next_page_->serial())) {
        next_page_.reset();
      }
    }
    return &*next_page_;
  }

  // Only whether the last bytes are too many for padding matters, so no more of them are counted than that takes.
  void skip_to_end() {
    at_end_ = true;
    const bool is_long = bytes_.reaches(offset_ + max_padding_bytes + 1);
    skipped_bytes_ += is_long ? max_padding_bytes + 1 : std::ssize(bytes_.peek(offset_, max_padding_bytes));
  }

  OggPage take_page() {
    OggPage page = std::move(next_page_.value());
    next_page_.reset();
    return page;
  }

  // Takes the next page as the continuation of the link's audio.
  OggPage accept_page() {
    OggPage page = take_page();
    serial_ = page.serial();
    sequence_ = page.sequence();
    granule_ = std::max(granule_, page.granule());
    stream_ended_ = page.ends_stream();
    skipped_bytes_ = 0;
    if (serial_ != header_serial_) page.set_serial(header_serial_);
    return page;
  }

  bool is_next_page_consecutive() {
    const OggPage* page = stream_ended_ ? nullptr : peek_page();
    return page != nullptr && !page->begins_stream() && page->serial() == serial_ && page->sequence() == sequence_ + 1;
  }

  bool has_lost_audio() const { return skipped_bytes_ > (stream_ended_ ? max_padding_bytes : 0); }

  // Reads a link's header pages. Returns nothing if damage lies within them or straight after them.
  std::optional<Section> start_link() {
    if (has_lost_audio()) lost_before_link_ += skipped_bytes_;
    header_serial_ = next_page_.value().serial();
    const OggPage first = accept_page();
    codec_ = identify_codec(first.body());
    header_ = first.bytes();
    granule_ = codec_.first_granule;

    other_serials_.clear();
    for (const OggPage* page = peek_page(); page != nullptr && page->begins_stream(); page = peek_page()) {
      if (page->serial() == serial_ || skipped_bytes_ > 0) break;
      other_serials_.insert(take_page().serial());
    }
    for (int64_t packets = first.codec_packets_ended(); packets < codec_.header_packets;) {
      if (!is_next_page_consecutive()) {
        header_.clear();
        return std::nullopt;
      }
      const OggPage page = accept_page();
      packets += page.codec_packets_ended();
      header_ += page.bytes();
    }

    // A recording of a live stream has the headers and then pages from the middle, with nothing lost in between.
    const OggPage* audio = peek_page();
    if (audio != nullptr && skipped_bytes_ == 0) sequence_ = audio->sequence() - 1;
    if (audio != nullptr && !is_next_page_consecutive()) return std::nullopt;
    const int64_t lost = std::exchange(lost_before_link_, 0);
    return Section{header_, lost > 0 ? std::optional(Gap{.bytes = lost}) : std::nullopt};
  }

  // Starts a section at the next page, which follows damage. Returns nothing if that page had to be skipped as well.
  std::optional<Section> resume_link() {
    const OggPage& next = next_page_.value();
    const bool has_audio = next.granule() > 0 && next.has_whole_codec_packet();
    // Damage can swallow the headers of a new link. Opus decodes without its own, but Vorbis needs its codebooks.
    const bool is_new_link = next.serial() != serial_ || (has_audio && next.granule() < granule_ && skipped_bytes_ > 0);
    if (is_new_link && !codec_.is_opus) header_.clear();
    if (!has_audio || header_.empty() || codec_.granules_per_second == 0) {
      skipped_bytes_ += take_page().size();
      stream_ended_ = false;
      return std::nullopt;
    }

    Gap gap{.bytes = skipped_bytes_ + lost_before_link_, .is_exact = !is_new_link && lost_before_link_ == 0};
    const bool is_start_known = lost_before_link_ == 0 && (!is_new_link || stream_ended_);
    lost_before_link_ = 0;
    if (is_new_link) granule_ = codec_.first_granule;
    const int64_t granules = next.granule() - granule_;
    OggPage page = accept_page();
    // libsndfile cannot tell where a stream starts whose first page is also its last.
    if (page.ends_stream()) page.clear_end_of_stream();

    // The granule position gives the time at the page's end, and a trial decoding gives the page's own length.
    Section section{header_ + page.bytes()};
    const std::optional<double> page_seconds = is_start_known ? decoded_seconds(section.first_bytes) : std::nullopt;
    if (page_seconds) {
      gap.seconds = static_cast<double>(granules) / static_cast<double>(codec_.granules_per_second) - *page_seconds;
    }
    section.gap_before = gap;
    return section;
  }

  ByteStream& bytes_;
  int64_t offset_;  // The search for a page goes on from here, which is after `next_page_`.
  std::optional<OggPage> next_page_;
  std::string packet_;
  bool at_end_ = false;
  int64_t skipped_bytes_ = 0;     // This many bytes were skipped since the last accepted page.
  int64_t lost_before_link_ = 0;  // This many bytes were lost before the link's headers, and are not yet reported.

  OggCodec codec_;
  std::string header_;  // These are the link's header pages, or nothing if damage took them.
  int64_t header_serial_ = 0;
  std::set<int64_t> other_serials_;

  // These describe the last accepted page.
  int64_t serial_ = 0;
  int64_t sequence_ = 0;
  int64_t granule_ = 0;
  bool stream_ended_ = false;
};

}  // namespace

std::unique_ptr<Demuxer> open_ogg_demuxer(ByteStream& bytes, int64_t start) {
  if (bytes.peek(start, std::ssize(ogg_signature)) != ogg_signature) return nullptr;
  return std::make_unique<OggDemuxer>(bytes, start);
}

}  // namespace pinna

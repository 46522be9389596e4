#include "audio/file/demuxed_file.h"

#include <algorithm>
#include <cmath>

#include "audio/file/file_warnings.h"
#include "audio/file/link_converter.h"
#include "audio/file/parallel_decoder.h"
#include "audio/file/tags.h"

namespace pinna {
namespace {

// A timestamp that jumps further than this is more likely to be wrong than to mark lost audio.
constexpr double max_gap_seconds = 3600;

bool can_decode(const SndfileDecoder& decoder) {
  return decoder.is_open() && decoder.sample_rate() >= min_sample_rate && decoder.sample_rate() <= max_sample_rate &&
         decoder.channels() <= max_channels;
}

class DemuxedFile final : public AudioSource {
 public:
  DemuxedFile(std::unique_ptr<ByteStream> bytes, std::unique_ptr<Demuxer> demuxer)
      : bytes_(std::move(bytes)), demuxer_(std::move(demuxer)), warnings_(bytes_->path()) {
    if (!open_next_section()) fail_as_not_audio(*bytes_);
    const SndfileDecoder& first = decoder_->format();
    check_decodable(first, *bytes_);
    sample_rate_ = first.sample_rate();
    channels_ = first.channels();
    expected_frames_ = first.stated_frames() ? first.stated_frames() : demuxer_->estimate_frames();
    fill_gaps();
  }

  int sample_rate() const override { return sample_rate_; }
  int channels() const override { return channels_; }
  std::optional<int64_t> expected_frames() const override { return expected_frames_; }
  void interrupt() override { bytes_->interrupt(); }
  std::vector<std::string> take_warnings() override { return warnings_.take(); }

  int64_t read(float* samples, int64_t frames) override {
    int64_t done = 0;
    while (done < frames && !ended_) {
      const int64_t count = produce(samples + done * channels_, frames - done);
      bytes_->check();
      frames_read_ += count;
      done += count;
    }
    return done == 0 && ended_ ? end : done;
  }

 private:
  double seconds_read() const { return static_cast<double>(frames_read_) / sample_rate_; }

  // Takes one step, which may give no frames.
  int64_t produce(float* samples, int64_t frames) {
    if (!converted_.empty()) {
      const int64_t count = std::min<int64_t>(frames, std::ssize(converted_) / channels_);
      std::copy_n(converted_.begin(), count * channels_, samples);
      converted_.erase(converted_.begin(), converted_.begin() + count * channels_);
      return count;
    }
    if (silence_frames_ > 0) {
      const int64_t count = std::min(frames, silence_frames_);
      std::fill_n(samples, count * channels_, 0.0F);
      silence_frames_ -= count;
      return count;
    }
    if (!decoder_) {
      advance();
      return 0;
    }
    if (!converter_) return decode(samples, frames);

    const int link_channels = decoder_->format().channels();
    unconverted_.resize(SndfileDecoder::frames_per_call * link_channels);
    const int64_t count = decode(unconverted_.data(), SndfileDecoder::frames_per_call);
    converter_->push(std::span(unconverted_).first(count * link_channels), converted_);
    if (!decoder_) converter_->flush(converted_);
    return 0;
  }

  int64_t decode(float* samples, int64_t frames) {
    const int64_t count = decoder_->decode(samples, frames);
    section_frames_ += count;
    // An error after the last frame that the header states comes from a tag or padding.
    const bool failed = decoder_->failed() && section_frames_ != decoder_->format().stated_frames();
    if (failed && !failed_at_) failed_at_ = seconds_read();
    // An error that no audio follows may only be the start of a gap, which has its own warning.
    if (!failed && count > 0) report_decoder_error();

    errors_in_a_row_ = failed && count == 0 ? errors_in_a_row_ + 1 : 0;
    if (count == 0 && (!failed || errors_in_a_row_ == SectionDecoder::max_errors_in_a_row)) close_section();
    return count;
  }

  void report_decoder_error() {
    if (failed_at_) warnings_.damage(*failed_at_);
    failed_at_.reset();
  }

  bool open_next_section() {
    std::optional<Section> section = demuxer_->next_section(std::exchange(section_frames_, 0));
    if (!section) return false;
    if (section->gap_before) gaps_.push_back(*section->gap_before);
    // Reading ahead in a pipe would hold back the audio that has already come.
    if (demuxer_->can_restart() && bytes_->size()) {
      decoder_ = std::make_unique<ParallelDecoder>(std::move(section->first_bytes), *demuxer_, threads_);
    } else {
      decoder_ = std::make_unique<SerialDecoder>(std::move(section->first_bytes), demuxer_.get());
    }
    errors_in_a_row_ = 0;
    return true;
  }

  void close_section() {
    if (section_frames_ > 0) {
      bytes_decoded_ += decoder_->position();
      seconds_decoded_ += static_cast<double>(section_frames_) / decoder_->format().sample_rate();
    }
    const int64_t unread = decoder_->skip_rest();
    if (unread > max_padding_bytes) gaps_.push_back({.bytes = unread});
    decoder_.reset();
  }

  // Moves on to the next section that can be decoded, or ends the file.
  void advance() {
    converter_.reset();
    while (open_next_section()) {
      const SndfileDecoder& link = decoder_->format();
      if (can_decode(link)) {
        if (link.sample_rate() != sample_rate_ || link.channels() != channels_) {
          converter_ = std::make_unique<LinkConverter>(link.sample_rate(), link.channels(), sample_rate_, channels_);
        }
        fill_gaps();
        return;
      }
      gaps_.push_back({.bytes = decoder_->position() + decoder_->skip_rest()});
      decoder_.reset();
    }

    ended_ = true;
    if (!gaps_.empty()) {
      warnings_.undecodable_rest(seconds_read());
    } else if (demuxer_->is_cut_off()) {
      warnings_.cut_off(seconds_read());
    } else {
      report_decoder_error();
    }
  }

  // Estimates a gap's length from the mean bitrate so far.
  double seconds_in(int64_t bytes) const {
    return bytes_decoded_ > 0 ? seconds_decoded_ * static_cast<double>(bytes) / static_cast<double>(bytes_decoded_) : 0;
  }

  // Schedules silence for all that was lost since the last section that gave audio, and warns of it.
  void fill_gaps() {
    if (gaps_.empty()) return report_decoder_error();
    double seconds = 0;
    bool is_exact = true;
    for (const Gap& gap : gaps_) {
      const bool is_believable = gap.seconds && *gap.seconds >= 0 && *gap.seconds <= max_gap_seconds;
      seconds += is_believable ? *gap.seconds : std::min(seconds_in(gap.bytes), max_gap_seconds);
      is_exact = is_exact && is_believable && gap.is_exact;
    }
    gaps_.clear();
    failed_at_.reset();

    silence_frames_ = std::llround(seconds * sample_rate_);
    if (silence_frames_ > 0) {
      warnings_.gap(seconds_read(), seconds_read() + seconds, is_exact);
    } else if (!is_exact) {
      warnings_.damage(seconds_read());
    }
  }

  std::unique_ptr<ByteStream> bytes_;
  std::unique_ptr<Demuxer> demuxer_;
  FileWarnings warnings_;
  int sample_rate_ = 0;
  int channels_ = 0;
  std::optional<int64_t> expected_frames_;
  int64_t frames_read_ = 0;
  bool ended_ = false;

  ThreadPool threads_;
  std::unique_ptr<SectionDecoder> decoder_;  // The decoder is null between sections.
  int64_t section_frames_ = 0;
  int errors_in_a_row_ = 0;
  std::optional<double> failed_at_;  // The decoder had an error at this time, in seconds, which is not yet reported.

  std::unique_ptr<LinkConverter> converter_;  // The converter is null for a link in the first link's format.
  std::vector<float> unconverted_;
  std::vector<float> converted_;

  std::vector<Gap> gaps_;
  int64_t silence_frames_ = 0;
  int64_t bytes_decoded_ = 0;
  double seconds_decoded_ = 0;
};

}  // namespace

std::unique_ptr<AudioSource> open_demuxed_file(std::unique_ptr<ByteStream> bytes, std::unique_ptr<Demuxer> demuxer) {
  return std::make_unique<DemuxedFile>(std::move(bytes), std::move(demuxer));
}

}  // namespace pinna

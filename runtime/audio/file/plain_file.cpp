#include "audio/file/plain_file.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "audio/file/file_warnings.h"
#include "audio/file/sndfile_decoder.h"
#include "audio/file/tags.h"

namespace pinna {
namespace {

// Returns 0 for a compressed coding, whose samples have no fixed size.
int64_t bytes_per_sample(int coding) {
  switch (coding) {
    case SF_FORMAT_PCM_S8:
    case SF_FORMAT_PCM_U8:
    case SF_FORMAT_ULAW:
    case SF_FORMAT_ALAW: return 1;
    case SF_FORMAT_PCM_16: return 2;
    case SF_FORMAT_PCM_24: return 3;
    case SF_FORMAT_PCM_32:
    case SF_FORMAT_FLOAT: return 4;
    case SF_FORMAT_DOUBLE: return 8;
    default: return 0;
  }
}

int64_t bytes_per_frame(const SndfileDecoder& decoder) {
  return bytes_per_sample(decoder.coding()) * decoder.channels();
}

// A WAV writer that cannot seek back to its header leaves the length there at 0, or at about 2 GiB or 4 GiB.
bool is_unfinished_wav(const SndfileDecoder& decoder) {
  const int container = decoder.container();
  const bool is_wav = container == SF_FORMAT_WAV || container == SF_FORMAT_WAVEX || container == SF_FORMAT_RF64;
  const std::optional<int64_t> frames = decoder.stated_frames();
  if (!is_wav || bytes_per_frame(decoder) == 0 || !frames) return false;

  const int64_t bytes = *frames * bytes_per_frame(decoder);
  const auto is_about = [bytes](int64_t limit) { return std::abs(bytes - limit) < 65536; };
  return bytes == 0 || is_about(int64_t{1} << 31) || is_about(int64_t{1} << 32);
}

// Only long signatures count, since raw samples can match a short one by chance.
bool has_audio_header(ByteStream& bytes) {
  constexpr auto signatures = std::to_array<std::string_view>({"RIFF", "RIFX", "RF64", "FORM", "caff", "OggS", "fLaC"});
  const std::string start(bytes.peek(0, 4));
  if (start.starts_with("ID3")) return skip_tags(bytes, 0) > 0;
  return std::ranges::count(signatures, start) > 0 && SndfileDecoder(input_from(bytes)).is_open();
}

class PlainFile final : public AudioSource {
 public:
  explicit PlainFile(std::unique_ptr<ByteStream> bytes) : bytes_(std::move(bytes)), warnings_(bytes_->path()) {
    check_decodable(open_decoder({}), *bytes_);
    if (is_unfinished_wav(*decoder_)) {
      // All that follows the header is taken as samples, however much that is.
      origin_ = decoder_->position();
      const int byte_order = decoder_->needs_byte_swap() ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE;
      open_headerless(decoder_->coding() | byte_order, sample_rate(), channels());
    } else {
      promised_frames_ = decoder_->stated_frames();
      expected_frames_ = promised_frames_ ? promised_frames_ : measure_frames(*bytes_);
    }
  }

  PlainFile(std::unique_ptr<ByteStream> bytes, const RawFormat& raw)
      : bytes_(std::move(bytes)), warnings_(bytes_->path()), is_raw_(true) {
    // The codings are in the order of SampleFormat's values.
    constexpr std::array codings{SF_FORMAT_PCM_16, SF_FORMAT_PCM_24, SF_FORMAT_PCM_32, SF_FORMAT_FLOAT,
                                 SF_FORMAT_PCM_U8, SF_FORMAT_ULAW,   SF_FORMAT_ALAW};
    const int coding = codings.at(static_cast<int>(raw.sample_format) - 1);
    open_headerless(coding | SF_ENDIAN_LITTLE, raw.sample_rate, raw.channels);
  }

  int sample_rate() const override { return decoder_->sample_rate(); }
  int channels() const override { return decoder_->channels(); }
  std::optional<int64_t> expected_frames() const override { return expected_frames_; }
  void interrupt() override { bytes_->interrupt(); }
  std::vector<std::string> take_warnings() override { return warnings_.take(); }

  int64_t read(float* samples, int64_t frames) override {
    int64_t done = 0;
    while (done < frames && !ended_) done += decode(samples + done * channels(), frames - done);
    return done == 0 && ended_ ? end : done;
  }

 private:
  const SndfileDecoder& open_decoder(const SF_INFO& format) {
    decoder_ = std::make_unique<SndfileDecoder>(input_from(*bytes_, origin_), format);
    return *decoder_;
  }

  void open_headerless(int coding, int rate, int channel_count) {
    const SF_INFO format{.samplerate = rate, .channels = channel_count, .format = SF_FORMAT_RAW | coding};
    check_decodable(open_decoder(format), *bytes_);
    if (const auto size = bytes_->size()) expected_frames_ = (*size - origin_) / bytes_per_frame(*decoder_);
  }

  double seconds_read() const { return static_cast<double>(frames_read_) / sample_rate(); }

  int64_t decode(float* samples, int64_t frames) {
    const int64_t position = decoder_->position();
    bytes_->forget_before(origin_ + position);
    const int64_t count = decoder_->decode(samples, frames);
    bytes_->check();
    frames_read_ += count;
    if (decoder_->failed() && !failed_at_) failed_at_ = seconds_read();

    if (count > 0) {
      // Decoders of block codings, such as ADPCM, go on making up audio for as long as the header promised.
      ended_ = decoder_->hit_end_of_input() && decoder_->container() != SF_FORMAT_MPEG;
    } else {
      ended_ = !decoder_->failed() || decoder_->position() == position;
    }
    if (ended_) report_end();
    return count;
  }

  void report_end() {
    if (decoder_->container() == SF_FORMAT_MPEG && bytes_->reaches(decoder_->position() + max_padding_bytes)) {
      warnings_.undecodable_rest(seconds_read());
    } else if (frames_read_ < promised_frames_.value_or(0)) {
      warnings_.cut_off(seconds_read());
    } else if (failed_at_) {
      warnings_.damage(*failed_at_);
    } else if (is_raw_ && decoder_->position() % bytes_per_frame(*decoder_) != 0) {
      warnings_.partial_frame();
    }
  }

  std::unique_ptr<ByteStream> bytes_;
  FileWarnings warnings_;
  bool is_raw_ = false;
  int64_t origin_ = 0;  // The decoder's input starts at this offset in the file.
  std::unique_ptr<SndfileDecoder> decoder_;
  std::optional<int64_t> promised_frames_;
  std::optional<int64_t> expected_frames_;
  int64_t frames_read_ = 0;
  std::optional<double> failed_at_;  // The decoder's first error came after this many seconds of audio.
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<AudioSource> open_plain_file(std::unique_ptr<ByteStream> bytes) {
  return std::make_unique<PlainFile>(std::move(bytes));
}

std::unique_ptr<AudioSource> open_raw_file(std::unique_ptr<ByteStream> bytes, const RawFormat& format) {
  if (has_audio_header(*bytes)) {
    fail(ErrorCode::invalid_argument, bytes->path(), " has a header that states its format, so it is not raw samples");
  }
  return std::make_unique<PlainFile>(std::move(bytes), format);
}

}  // namespace pinna

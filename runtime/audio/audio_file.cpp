// Files and pipes through libsndfile. Both are shown to it as streams of unknown length. Told the length, it would
// quietly shorten a cut-off file's header to fit, and stop a variable-rate MP3 at a guess made from the first frame.
#include "audio/audio_source.h"
#include "core/error.h"

#ifdef PINNA_AUDIO_FILES

#include <sndfile.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>

#include "audio/audio_converter.h"
#include "platform/byte_stream.h"

namespace pinna {
namespace {

constexpr int64_t endless_bytes = int64_t{1} << 40;
constexpr int64_t most_believable_frames = int64_t{1} << 35;

// Few, because a decoder that meets damage gives up all that was asked of it in that call.
constexpr int64_t frames_per_call = 1024;

// Of the plain codings, in which any run of bytes is audio; 0 for the others.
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

// libsndfile on the bytes of a stream from `origin` on.
class Decoder {
 public:
  // `format` is set for headerless samples only.
  Decoder(ByteStream& bytes, int64_t origin, std::optional<int64_t> length = {}, const SF_INFO& format = {})
      : bytes_(bytes), origin_(origin), position_(origin), length_(length), info_(format) {
    SF_VIRTUAL_IO callbacks{
        .get_filelen = [](void* self) -> sf_count_t { return of(self).length_.value_or(endless_bytes); },
        .seek = [](sf_count_t offset, int whence, void* self) -> sf_count_t { return of(self).seek(offset, whence); },
        .read = [](void* out, sf_count_t count, void* self) -> sf_count_t { return of(self).take(out, count); },
        .tell = [](void* self) -> sf_count_t { return of(self).position_ - of(self).origin_; }};
    file_.reset(sf_open_virtual(&callbacks, SFM_READ, &info_, this));
    ran_dry_ = false;
  }

  SNDFILE* file() const { return file_.get(); }  // null if it could not be opened
  const SF_INFO& info() const { return info_; }
  int container() const { return info_.format & SF_FORMAT_TYPEMASK; }
  int coding() const { return info_.format & SF_FORMAT_SUBMASK; }
  int64_t position() const { return position_; }
  bool ran_dry() const { return ran_dry_; }

  std::optional<int64_t> stated_frames() const {
    return info_.frames < most_believable_frames ? std::optional<int64_t>(info_.frames) : std::nullopt;
  }

 private:
  static Decoder& of(void* self) { return *static_cast<Decoder*>(self); }

  int64_t seek(int64_t offset, int whence) {
    if ((whence == SEEK_END && !length_) || offset > endless_bytes || offset < -endless_bytes) return -1;
    const int64_t target = offset + (whence == SEEK_SET ? origin_ : whence == SEEK_CUR ? position_ : *length_);
    if (target < origin_) return -1;
    position_ = target;
    return bytes_.reaches(target) ? target - origin_ : -1;
  }

  int64_t take(void* out, int64_t wanted) {
    if (wanted <= 0) return 0;
    const int64_t count = bytes_.read(position_, std::span(static_cast<char*>(out), wanted));
    position_ += count;
    ran_dry_ = count == 0;
    return count;
  }

  ByteStream& bytes_;
  int64_t origin_;
  int64_t position_;
  std::optional<int64_t> length_;
  bool ran_dry_ = false;
  SF_INFO info_;
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file_{nullptr, sf_close};
};

// A writer that cannot go back to its header leaves the length there at 0, or at about the largest that fits.
bool is_unfinished_wav(const Decoder& decoder) {
  const int container = decoder.container();
  const int64_t frame_bytes = bytes_per_sample(decoder.coding()) * decoder.info().channels;
  const bool is_wav = container == SF_FORMAT_WAV || container == SF_FORMAT_WAVEX || container == SF_FORMAT_RF64;
  if (!is_wav || frame_bytes == 0 || !decoder.stated_frames()) return false;

  const int64_t bytes = decoder.info().frames * frame_bytes;
  const auto is_about = [bytes](int64_t limit) { return std::abs(bytes - limit) < 65536; };
  return bytes == 0 || is_about(int64_t{1} << 31) || is_about(int64_t{1} << 32);
}

SF_INFO sndfile_format(const RawFormat& raw) {
  constexpr std::array codings{SF_FORMAT_PCM_16, SF_FORMAT_PCM_24, SF_FORMAT_PCM_32, SF_FORMAT_FLOAT,
                               SF_FORMAT_PCM_U8, SF_FORMAT_ULAW,   SF_FORMAT_ALAW};
  return {.samplerate = raw.sample_rate,
          .channels = raw.channels,
          .format = SF_FORMAT_RAW | SF_ENDIAN_LITTLE | codings.at(static_cast<int>(raw.sample_format) - 1)};
}

bool has_audio_header(ByteStream& bytes) {
  std::array<char, 4> start{};
  bytes.read(0, start);
  const std::string_view magic(start.data(), start.size());
  const bool is_known = magic == "RIFF" || magic == "RF64" || magic == "FORM" || magic == "OggS" || magic == "fLaC";
  return is_known && Decoder(bytes, 0).file() != nullptr;
}

class AudioFile final : public AudioSource {
 public:
  AudioFile(const std::string& path, std::function<bool()> cancelled, const std::optional<RawFormat>& raw)
      : path_(path),
        bytes_(path, [this, asked = std::move(cancelled)] { return interrupted_ || (asked && asked()); }),
        decoder_(std::make_unique<Decoder>(bytes_, 0, std::nullopt, raw ? sndfile_format(*raw) : SF_INFO{})) {
    if (decoder_->file() == nullptr || !bytes_.reaches(1)) refuse();
    if (raw) {
      if (has_audio_header(bytes_)) {
        fail(ErrorCode::invalid_argument, path_, " has a header that states its format, so it is not raw samples");
      }
      if (bytes_.size()) expected_frames_ = *bytes_.size() / (bytes_per_sample(decoder_->coding()) * channels());
      return;
    }
    try {
      check_audio_layout(sample_rate(), channels());
    } catch (const Error& error) {
      fail(error.code(), path_, ": ", error.what());
    }
    if (is_unfinished_wav(*decoder_)) {
      continue_without_header();
    } else {
      promised_frames_ = decoder_->stated_frames();
    }
    expected_frames_ = promised_frames_;
    if (!promised_frames_ && bytes_.size()) measure_by_size();
  }

  int sample_rate() const override { return decoder_->info().samplerate; }
  int channels() const override { return decoder_->info().channels; }
  std::optional<int64_t> expected_frames() const override { return expected_frames_; }

  int64_t read(float* samples, int64_t frames) override {
    int64_t done = 0;
    while (done < frames && !ended_) {
      done += decode(samples + done * channels(), std::min(frames - done, frames_per_call));
    }
    return done == 0 && ended_ ? end : done;
  }

  void interrupt() override { interrupted_ = true; }

  std::vector<std::string> take_warnings() override {
    const std::string text = warning();
    return text.empty() ? std::vector<std::string>{} : std::vector{text};
  }

  std::string warning() const {
    const std::string time = concat(frames_read_ / sample_rate(), ".", frames_read_ * 10 / sample_rate() % 10, " s");
    if (has_unread_rest_) return concat(path_, " could not be decoded past ", time);
    if (lacks_last_page_ || frames_read_ < promised_frames_.value_or(0)) {
      return concat(path_, " is cut off or damaged: its audio ends early, at ", time);
    }
    return damaged_ ? concat(path_, " is damaged, and some of its audio may be missing") : "";
  }

 private:
  [[noreturn]] void refuse() {
    const bool is_empty = !bytes_.reaches(1);
    bytes_.check();
    if (is_empty) fail(ErrorCode::file, path_, " is empty");
    fail(ErrorCode::audio_format, path_, " is not audio, or is damaged or in a format that the library cannot decode");
  }

  // Takes all that follows the header as samples, however much that is.
  void continue_without_header() {
    const bool swapped = sf_command(decoder_->file(), SFC_RAW_DATA_NEEDS_ENDSWAP, nullptr, 0) == SF_TRUE;
    const SF_INFO format{.samplerate = sample_rate(),
                         .channels = channels(),
                         .format = SF_FORMAT_RAW | decoder_->coding() | (swapped ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE)};
    decoder_ = std::make_unique<Decoder>(bytes_, decoder_->position(), std::nullopt, format);
    if (decoder_->file() == nullptr) refuse();
  }

  // Told the size, libsndfile estimates the length, or for Ogg reads it from the last page.
  void measure_by_size() {
    const Decoder measured(bytes_, 0, bytes_.size());
    if (measured.file() != nullptr && measured.info().frames > 0) expected_frames_ = measured.stated_frames();
    lacks_last_page_ = decoder_->container() == SF_FORMAT_OGG && !measured.stated_frames();
  }

  int64_t decode(float* samples, int64_t frames) {
    const int64_t position = decoder_->position();
    bytes_.forget_before(position);
    const int64_t count = sf_readf_float(decoder_->file(), samples, frames);
    bytes_.check();
    frames_read_ += count;

    const bool failed = sf_error(decoder_->file()) != SF_ERR_NO_ERROR;
    damaged_ |= failed;
    if (count > 0) {
      // The block codings of WAV and its kin go on making up audio for as long as the header promised.
      ended_ = decoder_->ran_dry() && !is_framed();
    } else if (!failed || decoder_->position() == position) {
      ended_ = !continue_with_next_stream();
    }
    return count;
  }

  // Whether the audio is in frames or pages that run to the end of the file.
  bool is_framed() const {
    const int container = decoder_->container();
    return container == SF_FORMAT_MPEG || container == SF_FORMAT_OGG || container == SF_FORMAT_FLAC;
  }

  // MP3 files are often joined end to end, and the decoder stops after the first.
  bool continue_with_next_stream() {
    constexpr int64_t room_for_tags = 4096;
    const int64_t position = decoder_->position();
    if (!is_framed() || !bytes_.reaches(position + room_for_tags)) return false;

    auto next = std::make_unique<Decoder>(bytes_, position);
    has_unread_rest_ = position == last_join_ || next->file() == nullptr || next->info().samplerate != sample_rate() ||
                       next->info().channels != channels();
    if (has_unread_rest_) return false;
    decoder_ = std::move(next);
    last_join_ = position;
    return true;
  }

  std::string path_;
  std::atomic<bool> interrupted_ = false;
  ByteStream bytes_;
  std::unique_ptr<Decoder> decoder_;
  std::optional<int64_t> promised_frames_;
  std::optional<int64_t> expected_frames_;
  int64_t frames_read_ = 0;
  int64_t last_join_ = 0;
  bool ended_ = false;
  bool damaged_ = false;
  bool lacks_last_page_ = false;
  bool has_unread_rest_ = false;
};

}  // namespace

std::unique_ptr<AudioSource> open_audio_file(const std::string& path, std::function<bool()> cancelled,
                                             const std::optional<RawFormat>& raw) {
  return std::make_unique<AudioFile>(path, std::move(cancelled), raw);
}

}  // namespace pinna

#else

std::unique_ptr<pinna::AudioSource> pinna::open_audio_file(const std::string& path, std::function<bool()>,
                                                           const std::optional<RawFormat>&) {
  fail(ErrorCode::unavailable, "cannot decode ", path, ": this build has no audio file decoder");
}

#endif

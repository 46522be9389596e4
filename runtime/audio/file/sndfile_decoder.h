// A libsndfile decoder that reads its bytes through callbacks.
#pragma once

#include <sndfile.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "platform/byte_stream.h"

namespace pinna {

// The bytes that a decoder sees. The two functions behave as ByteStream's do, and must not throw.
struct DecoderInput {
  std::function<int64_t(int64_t offset, std::span<char> out)> read;
  std::function<bool(int64_t offset)> reaches;
  // Leave the length out for decoding. Told the length, libsndfile quietly shortens a cut-off file's header to fit, and
  // stops a variable-bitrate MP3 at a guess made from the first frame.
  std::optional<int64_t> length;
};

// Returns the bytes of `bytes` from offset `origin` on, with no stated length.
DecoderInput input_from(ByteStream& bytes, int64_t origin = 0);

class SndfileDecoder {
 public:
  // A decoder that meets damage discards all that was asked of it in that call, so each call asks for little.
  static constexpr int64_t frames_per_call = 1024;

  // `format` is set for headerless samples only.
  explicit SndfileDecoder(DecoderInput input, const SF_INFO& format = {});
  SndfileDecoder(const SndfileDecoder&) = delete;
  SndfileDecoder& operator=(const SndfileDecoder&) = delete;

  bool is_open() const { return file_ != nullptr; }
  int sample_rate() const { return info_.samplerate; }
  int channels() const { return info_.channels; }
  int container() const { return info_.format & SF_FORMAT_TYPEMASK; }
  int coding() const { return info_.format & SF_FORMAT_SUBMASK; }
  bool needs_byte_swap() const;

  // Returns the number of frames that the header promises, if it promises any.
  std::optional<int64_t> stated_frames() const;

  // Decodes up to `frames` frames, but no more than `frames_per_call`, and returns how many.
  int64_t decode(float* samples, int64_t frames);

  // Returns whether the last call of decode() met an error. It may have given frames all the same.
  bool failed() const { return sf_error(file_.get()) != SF_ERR_NO_ERROR; }

  // Returns the offset in the input of the next byte that libsndfile will read.
  int64_t position() const { return position_; }

  // Returns whether libsndfile's last read, since it opened the file, found the input at its end.
  bool hit_end_of_input() const { return hit_end_of_input_; }

 private:
  int64_t seek(int64_t offset, int whence);
  int64_t read(void* out, int64_t count);

  DecoderInput input_;
  int64_t position_ = 0;
  bool hit_end_of_input_ = false;
  SF_INFO info_;
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file_{nullptr, sf_close};
};

// Returns the number of frames that libsndfile works out when it is told the file's size, or nothing for a pipe.
std::optional<int64_t> measure_frames(ByteStream& bytes);

// Fails for a file that did not open as audio. If reading its bytes failed, that is the error. Otherwise the error is
// ErrorCode::audio_format.
[[noreturn]] void fail_as_not_audio(const ByteStream& bytes);

// Fails, naming the file, unless `decoder` is open and its sample rate and channel count are within the limits.
void check_decodable(const SndfileDecoder& decoder, const ByteStream& bytes);

}  // namespace pinna

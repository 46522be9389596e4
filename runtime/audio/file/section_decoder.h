// Decodes one section of a demuxed file, which it shows to libsndfile as a whole file.
#pragma once

#include <exception>
#include <string>

#include "audio/file/demuxer.h"
#include "audio/file/sndfile_decoder.h"

namespace pinna {

class SectionDecoder {
 public:
  // After an error a decoder goes on with its next packet, so it is given up only after this many errors in a row.
  static constexpr int max_errors_in_a_row = 256;

  virtual ~SectionDecoder() = default;

  // The result serves only to ask for the section's format.
  virtual const SndfileDecoder& format() const = 0;

  // These three behave as SndfileDecoder's do, and `decode` rethrows what the demuxer threw.
  virtual int64_t decode(float* samples, int64_t frames) = 0;
  virtual bool failed() const = 0;
  virtual int64_t position() const = 0;

  // Takes the section's remaining packets from the demuxer, and returns their size in bytes.
  virtual int64_t skip_rest() = 0;
};

// Decodes on the caller's thread, and reads no further ahead than libsndfile does.
class SerialDecoder final : public SectionDecoder {
 public:
  // The section is `first_bytes` and then the packets of `demuxer`, if that is not null.
  SerialDecoder(std::string first_bytes, Demuxer* demuxer);

  const SndfileDecoder& format() const override { return decoder_; }
  int64_t decode(float* samples, int64_t frames) override;
  bool failed() const override { return decoder_.failed(); }
  int64_t position() const override { return decoder_.position(); }
  int64_t skip_rest() override;

 private:
  int64_t buffer_end() const { return buffer_start_ + std::ssize(buffer_); }
  bool fill_to(int64_t offset) noexcept;
  int64_t read(int64_t offset, std::span<char> out) noexcept;

  Demuxer* demuxer_;
  std::string buffer_;  // The buffer holds the section's bytes from offset `buffer_start_` on.
  int64_t buffer_start_ = 0;
  std::exception_ptr thrown_;
  SndfileDecoder decoder_;  // The decoder comes last, because opening it already reads from the buffer.
};

}  // namespace pinna

// Decodes one section of a demuxed file, which it shows to libsndfile as a whole file.
#pragma once

#include <exception>
#include <string>

#include "audio/file/demuxer.h"
#include "audio/file/sndfile_decoder.h"

namespace pinna {

class SectionDecoder {
 public:
  // The section is `first_bytes` and then the packets of `demuxer`, if that is not null.
  SectionDecoder(std::string first_bytes, Demuxer* demuxer);

  const SndfileDecoder& sndfile() const { return decoder_; }

  // Behaves as SndfileDecoder::decode(), and rethrows what the demuxer threw.
  int64_t decode(float* samples, int64_t frames);

  // Takes the section's remaining packets from the demuxer, and returns their size in bytes.
  int64_t skip_rest();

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

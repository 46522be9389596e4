#include "audio/file/section_decoder.h"

#include <algorithm>

namespace pinna {
namespace {

// libsndfile looks for the end of a file while it opens it. A longer jump ahead than this is refused, so that the whole
// section is not pulled into memory.
constexpr int64_t longest_jump_bytes = 1 << 20;

}  // namespace

SerialDecoder::SerialDecoder(std::string first_bytes, Demuxer* demuxer)
    : demuxer_(demuxer),
      buffer_(std::move(first_bytes)),
      decoder_({.read = [this](int64_t offset, std::span<char> out) { return read(offset, out); },
                .reaches = [this](int64_t offset) { return fill_to(offset); }}) {
  if (thrown_) std::rethrow_exception(thrown_);
}

int64_t SerialDecoder::decode(float* samples, int64_t frames) {
  // Erasing moves the rest of the buffer, so it waits until half of the buffer has been read.
  const int64_t consumed = std::min(decoder_.position(), buffer_end()) - buffer_start_;
  if (2 * consumed >= std::ssize(buffer_)) {
    buffer_.erase(0, consumed);
    buffer_start_ += consumed;
  }
  const int64_t count = decoder_.decode(samples, frames);
  if (thrown_) std::rethrow_exception(thrown_);
  return count;
}

int64_t SerialDecoder::skip_rest() {
  int64_t skipped = 0;
  while (demuxer_ != nullptr) {
    const std::string_view packet = demuxer_->next_packet();
    if (packet.empty()) demuxer_ = nullptr;
    skipped += std::ssize(packet);
  }
  return skipped;
}

// An exception must not cross libsndfile's C frames, so it ends the section and is rethrown later.
bool SerialDecoder::fill_to(int64_t offset) noexcept {
  if (offset - buffer_end() > longest_jump_bytes) return false;
  try {
    while (buffer_end() < offset && demuxer_ != nullptr) {
      const std::string_view packet = demuxer_->next_packet();
      if (packet.empty()) demuxer_ = nullptr;
      buffer_ += packet;
    }
  } catch (...) {
    thrown_ = std::current_exception();
    demuxer_ = nullptr;
  }
  return offset <= buffer_end();
}

int64_t SerialDecoder::read(int64_t offset, std::span<char> out) noexcept {
  fill_to(offset + std::ssize(out));
  if (offset < buffer_start_ || offset >= buffer_end()) return 0;
  return static_cast<int64_t>(buffer_.copy(out.data(), out.size(), offset - buffer_start_));
}

}  // namespace pinna

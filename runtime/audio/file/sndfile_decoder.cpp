#include "audio/file/sndfile_decoder.h"

#include <algorithm>

#include "audio/audio_converter.h"
#include "core/error.h"

namespace pinna {
namespace {

// libsndfile insists on a length, so an input without one claims a terabyte.
constexpr int64_t endless_bytes = int64_t{1} << 40;

// A frame count this large was derived from `endless_bytes`, or is libsndfile's mark for an unknown count.
constexpr int64_t unbelievable_frames = int64_t{1} << 35;

SndfileDecoder& decoder_of(void* self) { return *static_cast<SndfileDecoder*>(self); }

}  // namespace

DecoderInput input_from(ByteStream& bytes, int64_t origin) {
  return {.read = [&bytes, origin](int64_t offset, std::span<char> out) { return bytes.read(origin + offset, out); },
          .reaches = [&bytes, origin](int64_t offset) { return bytes.reaches(origin + offset); }};
}

SndfileDecoder::SndfileDecoder(DecoderInput input, const SF_INFO& format) : input_(std::move(input)), info_(format) {
  SF_VIRTUAL_IO callbacks{
      .get_filelen = [](void* self) -> sf_count_t { return decoder_of(self).input_.length.value_or(endless_bytes); },
      .seek = [](sf_count_t by, int whence, void* self) -> sf_count_t { return decoder_of(self).seek(by, whence); },
      .read = [](void* out, sf_count_t count, void* self) -> sf_count_t { return decoder_of(self).read(out, count); },
      .tell = [](void* self) -> sf_count_t { return decoder_of(self).position_; }};
  file_.reset(sf_open_virtual(&callbacks, SFM_READ, &info_, this));
  hit_end_of_input_ = false;
}

bool SndfileDecoder::needs_byte_swap() const {
  return sf_command(file_.get(), SFC_RAW_DATA_NEEDS_ENDSWAP, nullptr, 0) == SF_TRUE;
}

std::optional<int64_t> SndfileDecoder::stated_frames() const {
  return info_.frames < unbelievable_frames ? std::optional<int64_t>(info_.frames) : std::nullopt;
}

int64_t SndfileDecoder::decode(float* samples, int64_t frames) {
  return sf_readf_float(file_.get(), samples, std::min(frames, frames_per_call));
}

int64_t SndfileDecoder::seek(int64_t offset, int whence) {
  if (offset > endless_bytes || offset < -endless_bytes) return -1;
  if (whence == SEEK_CUR) offset += position_;
  if (whence == SEEK_END) {
    if (!input_.length) return -1;
    offset += *input_.length;
  }
  if (offset < 0) return -1;
  position_ = offset;
  return input_.reaches(offset) ? offset : -1;
}

int64_t SndfileDecoder::read(void* out, int64_t count) {
  if (count <= 0) return 0;
  const int64_t given = input_.read(position_, std::span(static_cast<char*>(out), count));
  position_ += given;
  hit_end_of_input_ = given == 0;
  return given;
}

std::optional<int64_t> measure_frames(ByteStream& bytes) {
  if (!bytes.size()) return std::nullopt;
  DecoderInput input = input_from(bytes);
  input.length = bytes.size();
  const SndfileDecoder decoder(std::move(input));
  return decoder.is_open() && decoder.stated_frames() > 0 ? decoder.stated_frames() : std::nullopt;
}

void fail_as_not_audio(const ByteStream& bytes) {
  bytes.check();
  fail(ErrorCode::audio_format, bytes.path(),
       " is not audio, or is damaged or in a format that the library cannot decode");
}

void check_decodable(const SndfileDecoder& decoder, const ByteStream& bytes) {
  if (!decoder.is_open()) fail_as_not_audio(bytes);
  try {
    check_audio_layout(decoder.sample_rate(), decoder.channels());
  } catch (const Error& error) {
    fail(error.code(), bytes.path(), ": ", error.what());
  }
}

}  // namespace pinna

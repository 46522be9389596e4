// Chooses how to decode a file from its first bytes.
#include "audio/audio_source.h"
#include "core/error.h"

#ifdef PINNA_AUDIO_FILES

#include "audio/file/demuxed_file.h"
#include "audio/file/plain_file.h"
#include "audio/file/tags.h"

namespace pinna {
namespace {

// Returns null unless the file is Ogg, FLAC or MPEG audio.
std::unique_ptr<Demuxer> open_demuxer(ByteStream& bytes) {
  const int64_t start = skip_tags(bytes, 0);
  for (const auto open : {open_ogg_demuxer, open_flac_demuxer, open_mpeg_demuxer}) {
    if (std::unique_ptr<Demuxer> demuxer = open(bytes, start)) return demuxer;
  }
  return nullptr;
}

}  // namespace

std::unique_ptr<AudioSource> open_audio_file(const std::string& path, std::function<bool()> cancelled,
                                             const std::optional<RawFormat>& raw) {
  auto bytes = std::make_unique<ByteStream>(path, std::move(cancelled));
  if (!bytes->reaches(1)) {
    bytes->check();
    fail(ErrorCode::file, path, " is empty");
  }
  if (raw) return open_raw_file(std::move(bytes), *raw);
  std::unique_ptr<Demuxer> demuxer = open_demuxer(*bytes);
  return demuxer ? open_demuxed_file(std::move(bytes), std::move(demuxer)) : open_plain_file(std::move(bytes));
}

}  // namespace pinna

#else

std::unique_ptr<pinna::AudioSource> pinna::open_audio_file(const std::string& path, std::function<bool()> /*cancelled*/,
                                                           const std::optional<RawFormat>& /*raw*/) {
  fail(ErrorCode::unavailable, "cannot decode ", path, ": this build has no audio file decoder");
}

#endif

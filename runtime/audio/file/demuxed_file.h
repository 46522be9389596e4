// An Ogg, FLAC or MPEG audio file, decoded section by section onto one timeline. Silence fills each gap, and every link
// is converted to the sample rate and channel count of the first.
#pragma once

#include "audio/audio_source.h"
#include "audio/file/demuxer.h"

namespace pinna {

// `demuxer` reads from `bytes`.
std::unique_ptr<AudioSource> open_demuxed_file(std::unique_ptr<ByteStream> bytes, std::unique_ptr<Demuxer> demuxer);

}  // namespace pinna

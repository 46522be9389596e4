// Files that one libsndfile decoder reads from start to end: WAV, AIFF, CAF and the like, and raw samples.
#pragma once

#include "audio/audio_source.h"
#include "platform/byte_stream.h"

namespace pinna {

std::unique_ptr<AudioSource> open_plain_file(std::unique_ptr<ByteStream> bytes);
std::unique_ptr<AudioSource> open_raw_file(std::unique_ptr<ByteStream> bytes, const RawFormat& format);

}  // namespace pinna

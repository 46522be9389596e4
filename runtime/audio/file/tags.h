// The metadata tags that taggers put before, between and after compressed audio.
#pragma once

#include <cstdint>

#include "platform/byte_stream.h"

namespace pinna {

// Up to this many unknown bytes at the end of a stream are taken for padding or a rare kind of tag, not for lost audio.
inline constexpr int64_t max_padding_bytes = 4096;

// Returns the offset after all the ID3v2, ID3v1 and APEv2 tags that start at `offset`, which may be none.
int64_t skip_tags(ByteStream& bytes, int64_t offset);

}  // namespace pinna

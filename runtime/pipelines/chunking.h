// Chooses where chunks start and end, from the VAD's regions. A cut in a pause splits no word.
#pragma once

#include <functional>
#include <optional>

#include "audio/audio_chunk.h"
#include "models/transcribe_options.h"

namespace pinna {

// Returns the longest chunk from this frame on, which is empty once there is no more audio.
using ChunkReader = std::function<AudioChunk(int64_t from)>;

// Returns the next chunk that has speech, from `seek` on. It leaves out long silences, and ends in a pause if it can.
std::optional<AudioChunk> next_speech_chunk(const ChunkReader& read, int64_t seek);

// Does the same for a job that uses the VAD. Any other job takes all of the audio, in the longest chunks.
std::optional<AudioChunk> next_chunk(const ChunkReader& read, int64_t seek, const TranscribeOptions& options);

// Returns the chunk up to the pause nearest to its middle, if it has a pause.
std::optional<AudioChunk> first_half(const AudioChunk& chunk);

// Returns the chunk's utterances: its regions of speech, joined across pauses shorter than `min_pause` frames.
std::vector<FrameRange> utterances_of(const AudioChunk& chunk, int64_t min_pause);

// Returns the part of the chunk that holds the speech in `range` and a little of the silence around it, but no other
// speech.
AudioChunk isolate(const AudioChunk& chunk, FrameRange range);

// Returns whether the VAD was confident of the speech, or found too much of it for a noise to be the likely cause.
bool has_clear_speech(const AudioChunk& chunk);

}  // namespace pinna

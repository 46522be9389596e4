#include "pipelines/chunking.h"

#include <cstdlib>

#include "audio/vad/speech_tracker.h"

namespace pinna {
namespace {

// All of these are in frames.
// A chunk keeps this much audio around its speech, for the soft sounds that the VAD misses.
constexpr int64_t lead_in = 50;
constexpr int64_t lead_out = 100;
// A longer silence at a chunk's start is cut. A decoder with timestamp tokens expects its first word within a second.
constexpr int64_t max_lead_in = 100;
// A longer pause ends a chunk. Across it an autoregressive model loses count of time, and tends to invent words.
constexpr int64_t max_pause = 600;
// A chunk gives up this much of its length, at most, for the sake of ending in a pause.
constexpr int64_t pause_search = 800;
// Any pause this long will do for an end, so the latest is taken. Among shorter ones, the longest is taken.
constexpr int64_t sentence_pause = 50;
// Speech that stops nearer than this to the chunk's end may go on after it.
constexpr int64_t min_final_pause = 20;

// Shorter audio holds no word.
constexpr int64_t min_chunk_frames = 10;

// Returns where to end a chunk that has speech, if there is a place that cuts no word.
std::optional<int64_t> pause_to_end_in(const AudioChunk& chunk) {
  FrameRange best;
  const auto consider = [&](FrameRange pause) {
    if (pause.length() >= std::min(best.length(), sentence_pause)) best = pause;
  };
  for (size_t index = 0; index + 1 < chunk.speech.size(); ++index) {
    const FrameRange pause{chunk.speech[index].to, chunk.speech[index + 1].from};
    if (pause.length() > max_pause) return pause.from + lead_out;
    if (pause.to > chunk.to - pause_search) consider(pause);
  }
  const FrameRange last{chunk.speech.back().to, chunk.to};
  if (chunk.ends_in_pause) return std::min(last.from + lead_out, chunk.to);
  if (last.length() >= min_final_pause) consider(last);
  if (best.length() == 0) return std::nullopt;
  return best.from + std::min(best.length() / 2, lead_out);
}

}  // namespace

std::optional<AudioChunk> next_speech_chunk(const ChunkReader& read, int64_t seek) {
  AudioChunk chunk = read(seek);
  while (chunk.speech.empty() || chunk.speech.front().from - chunk.from > max_lead_in) {
    if (chunk.speech.empty() && (chunk.ends_in_pause || chunk.length() <= lead_in)) return std::nullopt;
    chunk = read((chunk.speech.empty() ? chunk.to : chunk.speech.front().from) - lead_in);
  }
  const std::optional<int64_t> end = pause_to_end_in(chunk);
  return end ? chunk.up_to_pause(*end) : chunk;
}

std::optional<AudioChunk> next_chunk(const ChunkReader& read, int64_t seek, const TranscribeOptions& options) {
  if (options.use_vad) return next_speech_chunk(read, seek);
  AudioChunk chunk = read(seek);
  const int64_t shortest = options.follows_reference() ? 1 : min_chunk_frames;
  return chunk.length() >= shortest ? std::optional(std::move(chunk)) : std::nullopt;
}

std::optional<AudioChunk> first_half(const AudioChunk& chunk) {
  if (chunk.speech.size() < 2) return std::nullopt;
  std::vector<int64_t> pauses(chunk.speech.size() - 1);
  for (size_t index = 0; index < pauses.size(); ++index) {
    pauses[index] = (chunk.speech[index].to + chunk.speech[index + 1].from) / 2;
  }
  const auto off_centre = [&](int64_t frame) { return std::abs(2 * frame - chunk.from - chunk.to); };
  return chunk.up_to_pause(std::ranges::min(pauses, {}, off_centre));
}

std::vector<FrameRange> utterances_of(const AudioChunk& chunk, int64_t min_pause) {
  std::vector<FrameRange> utterances;
  for (const FrameRange& region : chunk.speech) {
    if (utterances.empty() || region.from - utterances.back().to >= min_pause) utterances.push_back(region);
    utterances.back().to = region.to;
  }
  return utterances;
}

AudioChunk isolate(const AudioChunk& chunk, FrameRange range) {
  // The margins reach no further than half way to the neighbouring speech.
  FrameRange padded{range.from - lead_in, range.to + lead_in};
  for (const FrameRange& region : chunk.speech) {
    if (region.from < range.from)
      padded.from = std::max(padded.from, (std::min(region.to, range.from) + range.from) / 2);
    if (region.to > range.to) padded.to = std::min(padded.to, (std::max(region.from, range.to) + range.to) / 2);
  }
  AudioChunk part = chunk.part(padded);
  part.ends_in_pause = true;
  return part;
}

bool has_clear_speech(const AudioChunk& chunk) {
  return is_clear_speech(chunk.has_confident_speech(), chunk.speech_frames() * frame_ms);
}

}  // namespace pinna

// Cuts speech into short windows and embeds them. The windows do not overlap, so the network sees each frame once, and
// none spans a pause, since that is where speakers mostly change.
#pragma once

#include "audio/audio_chunk.h"
#include "models/speaker_encoder.h"

namespace pinna {

struct SpeechWindow {
  double seconds() const { return static_cast<double>(frames.length() * frame_ms) / 1000; }
  // Returns the speech that one of the parts stands for.
  FrameRange part(int64_t index) const;

  FrameRange frames;  // These were embedded.
  FrameRange speech;  // These are the same, but for the rounding at either end of a region of speech.
  WindowEmbeddings embeddings;
};

class WindowEmbedder {
 public:
  WindowEmbedder(SpeakerEncoder& encoder, JobContext job_context)
      : encoder_(encoder), job_context_(std::move(job_context)) {}

  // Takes a chunk's speech, and returns the frame at which the next chunk should start. Unless the chunk ends in a
  // pause, some of the speech at its end may be left for that one, and the chunk must then be several windows long.
  int64_t add(const AudioChunk& chunk);

  // Returns all the windows, in order.
  std::vector<SpeechWindow> finish();

 private:
  void add_region(const AudioChunk& chunk, FrameRange speech);
  void embed_waiting();

  SpeakerEncoder& encoder_;
  const JobContext job_context_;
  std::vector<SpeechWindow> windows_;
  std::vector<std::vector<float>> waiting_;  // These are the features of the last windows, which make up a batch.
};

}  // namespace pinna

#include "pipelines/alignment_frames.h"

namespace pinna {
namespace {

constexpr int64_t longest_context_ms = 1500;

}  // namespace

void classify_in_windows(FrameClassifier& classifier, const ChunkReader& read, int64_t from,
                         const JobContext& job_context, const std::function<void(AlignmentFrame)>& consume) {
  int64_t done_ms = from * frame_ms;
  for (AudioChunk chunk = read(from); chunk.length() > 0;) {
    const CtcLogprobs window = classifier.logprobs(chunk, job_context);
    const int64_t context = chunk.ends_in_pause || window.frames() == 0
                                ? 0
                                : std::min(longest_context_ms / window.step_ms, window.frames() / 4);
    for (int64_t index = 0; index < window.frames() - context; ++index) {
      if (window.ms_at(index) < done_ms) continue;
      done_ms = window.ms_at(index + 1);
      AlignmentFrame frame(window.frame(index), classifier.vocabulary(), window.ms_at(index), done_ms);
      frame.is_speech = chunk.speech_frames(frames_of(frame)) > 0;
      consume(std::move(frame));
    }
    if (chunk.ends_in_pause) return;
    chunk = read(context > 0 ? (done_ms - context * window.step_ms) / frame_ms : chunk.to);
  }
}

}  // namespace pinna

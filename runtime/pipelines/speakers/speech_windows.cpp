#include "pipelines/speakers/speech_windows.h"

#include <numeric>

#include "core/integers.h"

namespace pinna {
namespace {

constexpr int64_t part_frames = WindowEmbeddings::part_frames;
constexpr int64_t window_frames = WindowEmbeddings::max_parts * part_frames;
constexpr size_t batch_windows = 64;

}  // namespace

FrameRange SpeechWindow::part(int64_t index) const {
  const int64_t from = frames.from + index * part_frames;
  return {index == 0 ? speech.from : from, from + part_frames == frames.to ? speech.to : from + part_frames};
}

int64_t WindowEmbedder::add(const AudioChunk& chunk) {
  for (const FrameRange& region : chunk.speech) {
    if (region.to < chunk.to || chunk.ends_in_pause) {
      add_region(chunk, region);
      continue;
    }
    // At least a window is left over, so that the region's end is not a scrap.
    const int64_t taken = (region.length() / window_frames - 1) * window_frames;
    if (taken <= 0) return region.from;
    add_region(chunk, {region.from, region.from + taken});
    return region.from + taken;
  }
  return chunk.to;
}

// The region is rounded to a whole number of parts, which are shared evenly among as few windows as possible.
void WindowEmbedder::add_region(const AudioChunk& chunk, FrameRange speech) {
  if (chunk.length() < part_frames || speech.length() <= 0) return;
  const int64_t parts =
      std::clamp<int64_t>((speech.length() + part_frames / 2) / part_frames, 1, chunk.length() / part_frames);
  const int64_t length = parts * part_frames;
  const int64_t first = std::clamp(std::midpoint(speech.from, speech.to) - length / 2, chunk.from, chunk.to - length);
  const int64_t count = ceil_div(parts, WindowEmbeddings::max_parts);
  for (int64_t index = 0; index < count; ++index) {
    const FrameRange frames{first + parts * index / count * part_frames,
                            first + parts * (index + 1) / count * part_frames};
    windows_.push_back({frames, {index == 0 ? speech.from : frames.from, index + 1 == count ? speech.to : frames.to}});
    const auto features = chunk.features.begin() + (frames.from - chunk.from) * chunk.feature_width;
    waiting_.emplace_back(features, features + frames.length() * chunk.feature_width);
    if (waiting_.size() == batch_windows) embed_waiting();
  }
}

void WindowEmbedder::embed_waiting() {
  size_t index = windows_.size() - waiting_.size();
  for (WindowEmbeddings& embeddings : encoder_.embed_windows(waiting_, job_context_)) {
    windows_[index++].embeddings = std::move(embeddings);
  }
  waiting_.clear();
}

std::vector<SpeechWindow> WindowEmbedder::finish() {
  embed_waiting();
  return std::move(windows_);
}

}  // namespace pinna

// Has FFmpeg say what a file holds, and decode the pictures of a video.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "cli/common/ffmpeg_log.h"
#include "demo/app/state/task.h"

namespace pinna::demo {

struct MediaStreams {
  std::vector<AudioTrack> tracks;
  int32_t default_track = 0;
  bool has_video = false;  // Cover art does not count.
};

// Finds nothing if FFmpeg is not installed.
MediaStreams list_streams(const std::string& path, const std::stop_token& stop);

// Every picture has this size, with black bars where the video has another shape.
struct Picture {
  static constexpr int width = 640;
  static constexpr int height = 360;

  int64_t ms = 0;
  std::string pixels;  // Each pixel is four bytes: red, green, blue and alpha.
};

// A thread of its own follows the playhead. It reads on while the playhead advances, and starts FFmpeg again after a
// jump.
class VideoReader {
 public:
  // `wake` may be null. It is called on that thread when there is a new picture.
  VideoReader(std::string path, void (*wake)(void*));

  void seek(int64_t ms);
  // Returns the newest picture, or null if there is none yet.
  std::shared_ptr<const Picture> picture() const;
  // Returns why no more pictures will come, or an empty string while they do.
  std::string error() const { return task_.finished() ? task_.error() : ""; }

 private:
  void follow(const std::stop_token& stop);
  // Waits until the playhead is outside the frame that starts at `shown_ms`. Returns nothing if the reader is stopped.
  std::optional<int64_t> wait_for_move(int64_t shown_ms, const std::stop_token& stop);
  void publish(Picture picture);

  std::string path_;
  void (*wake_)(void*);
  mutable std::mutex mutex_;
  std::condition_variable_any moved_;
  int64_t wanted_ms_ = 0;
  std::shared_ptr<const Picture> picture_;
  Task task_{[this](const std::stop_token& stop) { follow(stop); }};
};

}  // namespace pinna::demo

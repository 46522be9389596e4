#include "demo/app/state/video.h"

#include <algorithm>

#include "cli/common/audio_input.h"
#include "cli/common/child_process.h"
#include "cli/common/failure.h"
#include "cli/common/text.h"

namespace pinna::demo {
namespace {

constexpr int wait_ms = 20;
constexpr int64_t picture_ms = 40;
constexpr int64_t longest_read_ahead_ms = 2000;  // Past this, seeking is likely to be quicker than decoding on.
constexpr size_t picture_bytes = size_t{4} * Picture::width * Picture::height;

// With the file protocol alone, neither a file's name nor a playlist inside it can make FFmpeg go online.
std::vector<std::string> ffmpeg_with(std::initializer_list<std::string> arguments) {
  std::vector<std::string> command{"ffmpeg", "-nostdin", "-hide_banner", "-nostats", "-protocol_whitelist", "file"};
  command.insert(command.end(), arguments);
  return command;
}

// `dar` is the shape in which the video is meant to be shown, which differs from that of its pixels on a DVD.
std::vector<std::string> picture_command(const std::string& path, int64_t from_ms) {
  const std::string filters =
      fmt::format("fps={0}:start_time=0,scale='min({1},{2}*dar)':'min({2},{1}/dar)',format=rgba,pad={1}:{2}:-1:-1",
                  1000 / picture_ms, Picture::width, Picture::height);
  return ffmpeg_with({"-loglevel", "level+fatal", "-ss", timestamp(from_ms), "-i", "file:" + path, "-map", "0:V:0",
                      "-vf", filters, "-f", "rawvideo", "pipe:1"});
}

// Replaces `pixels` with the next picture's, or leaves it empty after the last picture.
void read_pixels(ChildProcess& ffmpeg, std::string& pixels, const std::stop_token& stop) {
  pixels.clear();
  pixels.reserve(picture_bytes);
  while (pixels.size() < picture_bytes) {
    if (stop.stop_requested()) return pixels.clear();
    if (ffmpeg.read(pixels, picture_bytes - pixels.size(), wait_ms)) continue;
    if (ffmpeg.exit_status() != 0) fail("FFmpeg cannot decode it ({})", parse_ffmpeg_log(ffmpeg.errors()).first_error);
    return pixels.clear();
  }
}

}  // namespace

MediaStreams list_streams(const std::string& path, const std::stop_token& stop) try {
  if (is_pipe(path)) return {};
  ChildProcess ffmpeg(ffmpeg_with({"-loglevel", "repeat+level+info", "-i", "file:" + path}));
  for (std::string output; ffmpeg.read(output, SIZE_MAX, wait_ms);) {
    if (stop.stop_requested()) return {};
  }
  const std::string text = ffmpeg.errors();
  const FfmpegLog log = parse_ffmpeg_log(text);
  const auto is_video = [](std::string_view line) {
    return line.find("Stream #0:") != line.npos && line.find(": Video: ") != line.npos &&
           line.find("(attached pic)") == line.npos;
  };
  return {log.tracks, log.preferred_track(), std::ranges::any_of(split(text, "\n"), is_video)};
} catch (const Failure&) {
  return {};
}

VideoReader::VideoReader(std::string path, void (*wake)(void*)) : path_(std::move(path)), wake_(wake) {}

void VideoReader::seek(int64_t ms) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(wanted_ms_, ms) / picture_ms != ms / picture_ms) moved_.notify_one();
}

std::shared_ptr<const Picture> VideoReader::picture() const {
  const std::scoped_lock lock(mutex_);
  return picture_;
}

std::optional<int64_t> VideoReader::wait_for_move(int64_t shown_ms, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  moved_.wait(lock, stop, [&] { return wanted_ms_ < shown_ms || wanted_ms_ >= shown_ms + picture_ms; });
  return stop.stop_requested() ? std::nullopt : std::optional(wanted_ms_ / picture_ms * picture_ms);
}

void VideoReader::publish(Picture picture) {
  std::shared_ptr<const Picture> shared = std::make_shared<Picture>(std::move(picture));
  {
    const std::scoped_lock lock(mutex_);
    picture_.swap(shared);
  }
  if (wake_ != nullptr) wake_(nullptr);
}

void VideoReader::follow(const std::stop_token& stop) {
  std::optional<ChildProcess> ffmpeg;
  int64_t shown_ms = -picture_ms;
  while (const std::optional<int64_t> wanted_ms = wait_for_move(shown_ms, stop)) {
    if (!ffmpeg || *wanted_ms < shown_ms || *wanted_ms > shown_ms + longest_read_ahead_ms) {
      ffmpeg.emplace(picture_command(path_, *wanted_ms));
      shown_ms = *wanted_ms - picture_ms;
    }
    std::string pixels;
    for (; shown_ms < *wanted_ms; shown_ms += picture_ms) read_pixels(*ffmpeg, pixels, stop);
    // Where the sound outlasts the video, the last picture stays.
    if (!pixels.empty()) publish({shown_ms, std::move(pixels)});
  }
}

}  // namespace pinna::demo

// Audio that the library does not decode (AAC, video, anything on a pipe), from FFmpeg as a child process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cli/common/child_process.h"

namespace pinna::demo {

// What messages call an input: "-" is standard input.
std::string input_name(const std::string& path);

struct AudioFormat {
  int32_t sample_rate = 0;
  int32_t channels = 0;
  int64_t frames = 0;  // an estimate; 0 if there is none
};

// Failures name the file and the cause.
class FfmpegDecoder {
 public:
  // Gives the first audio track as it is, or with a `mono_rate` as one channel at that rate.
  explicit FfmpegDecoder(const std::string& path, int32_t mono_rate = 0);

  // Empty until FFmpeg has opened the file.
  std::optional<AudioFormat> format(int wait_ms);

  // Once there is a format: writes up to `frames` interleaved frames and returns how many, or nothing at the end.
  std::optional<int64_t> read(float* samples, int64_t frames, int wait_ms);

  // At the end: a warning if FFmpeg had to skip something, else empty.
  std::string damage() const;

 private:
  // Runs FFmpeg, once the input has something to read.
  bool start(int wait_ms);
  [[noreturn]] void fail_with_cause() const;

  std::string path_;
  int32_t mono_rate_;
  Descriptor source_;  // until FFmpeg starts
  std::optional<ChildProcess> process_;
  bool piped_ = false;
  bool states_length_ = false;
  bool gave_frames_ = false;
  std::string unread_;
  std::optional<AudioFormat> format_;
};

}  // namespace pinna::demo

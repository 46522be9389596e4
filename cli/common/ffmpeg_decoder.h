// Runs FFmpeg as a child process to decode what the library cannot: AAC and video.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cli/common/audio_input.h"
#include "cli/common/child_process.h"
#include "cli/common/ffmpeg_log.h"
#include "cli/common/files.h"

namespace pinna::demo {

bool ffmpeg_is_installed();

// A frame is one sample of each channel.
struct AudioFormat {
  int32_t sample_rate = 0;
  int32_t channels = 0;
  int64_t frames = 0;  // This is an estimate of the length, or 0 if the length is not known.
};

// Silence fills in where the track starts late or its timestamps have gaps, so that times are those of the container.
// A failure's message names the input and the cause.
class FfmpegDecoder {
 public:
  explicit FfmpegDecoder(const std::string& path, const InputOptions& options = {});

  // Waits up to `wait_ms` for FFmpeg to open the input, and returns nothing if it has not done so yet. The functions
  // below may be called only after this one has returned a format.
  std::optional<AudioFormat> format(int wait_ms);

  // Writes up to `frames` interleaved frames and returns how many, or returns nothing at the end of the input.
  std::optional<int64_t> read(float* samples, int64_t frames, int wait_ms);

  // Says which track is being decoded, if there are several and the user chose none. It is empty otherwise.
  const std::string& track_note() const { return track_note_; }

  // Returns a warning that says where audio has been lost so far, or an empty string if none has.
  std::string damage() const;

 private:
  // Starts FFmpeg as soon as the input has bytes to read, and returns whether it has.
  bool start(int wait_ms);
  void run_ffmpeg();
  // Returns true once the whole header of FFmpeg's output has been read, or FFmpeg has ended without writing it.
  bool read_header(int wait_ms);
  size_t missing_header_bytes() const;
  void take_format(const FfmpegLog& log);
  FfmpegLog read_log() const { return parse_ffmpeg_log(process_->errors()); }
  [[noreturn]] void fail_with_cause() const;

  std::string path_;
  InputOptions options_;
  Descriptor source_;
  std::string url_;
  int32_t forced_track_;  // With 0, FFmpeg chooses the track.
  std::optional<ChildProcess> process_;
  bool piped_ = false;
  bool fills_gaps_ = true;
  bool is_wav_of_stated_length_ = false;
  int64_t leading_silence_frames_ = 0;
  int64_t frames_given_ = 0;
  std::string unread_;
  std::optional<AudioFormat> format_;
  std::string track_note_;
};

}  // namespace pinna::demo

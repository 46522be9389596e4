// Reads FFmpeg's log, which is the only place where it describes its input and reports damage.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/common/transcript.h"

namespace pinna::demo {

// This audio filter passes every frame on. For its first frame, and for each one that starts over 15 ms late, it logs
// two numbers in seconds: where the previous frame ended (0 if there was none), and where this frame starts.
constexpr const char* gap_logging_filter =
    "aselect='if(eq(n,0)+gt(t-ld(0),0.015),print(ld(0))+print(t));st(0,t+samples_n/sample_rate);1'";

struct AudioTrack {
  int stream = 0;  // This is FFmpeg's index, which counts the container's video and subtitle streams too.
  std::string codec;
  std::string language;
  bool is_default = false;
};

struct FfmpegLog {
  // Both functions return a position in `tracks`, counted from 1, or 0 if there is no such track. The preferred track
  // is the first one that the container marks as default, or else the first of all.
  int32_t preferred_track() const;
  int32_t decoded_track() const;

  // AMR codes a pause as frames without speech (DTX). FFmpeg's own AMR decoders reject those frames with errors, and so
  // leave gaps, although nothing is lost.
  bool decodes_amr() const;

  std::string demuxer;  // This is empty if FFmpeg could not open the input.
  double duration_seconds = 0;
  std::vector<AudioTrack> tracks;
  std::optional<int> decoded_stream;

  std::optional<double> first_frame_seconds;
  std::vector<TimeSpan> gaps;  // The timestamps skip these stretches, after the first frame.
  bool has_corrupt_packet = false;
  std::string first_error;
  // This leaves out the errors that cost the decoded track nothing, such as those of a video stream or of cover art.
  std::string first_track_error;
};

// The log must have been written with `-loglevel repeat+level+info`.
FfmpegLog parse_ffmpeg_log(std::string_view text);

}  // namespace pinna::demo

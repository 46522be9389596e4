// An audio input as the user names it: a path, or "-" for standard input, and the options that say how to read it.
#pragma once

#include <cstdint>
#include <string>

#include "pinna/pinna.h"

namespace pinna::demo {

struct InputOptions {
  bool is_raw() const { return sample_format != PINNA_SAMPLES_FROM_HEADER; }

  // Audio tracks are counted from 1. The value 0 chooses the container's default track, or else its first.
  int32_t track = 0;
  // Channels are counted from 0. The value -1 takes them all.
  int32_t channel = -1;

  // These three fields describe raw samples, which have no header to do so. The rate is in Hz.
  pinna_sample_format sample_format = PINNA_SAMPLES_FROM_HEADER;
  int32_t sample_rate = 0;
  int32_t channels = 0;
};

// Returns the name that messages use for an input: its path, or "standard input" for "-".
std::string input_name(const std::string& path);

// Fails, naming the cause, if the input is missing, unreadable, empty or a folder.
void check_input(const std::string& path);

// Returns whether the input can be read only once.
bool is_pipe(const std::string& path);

// Returns whether the library should try the input before FFmpeg does. The library cannot choose among tracks, so a
// file with several goes straight to FFmpeg. So does a pipe, which cannot be tried twice, if FFmpeg is installed.
bool suits_library(const std::string& path, const InputOptions& options);

}  // namespace pinna::demo

// The limits that a subtitle must keep, and the check of a cue against them.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "cli/common/transcript.h"
#include "pinna/pinna.hpp"

namespace pinna::demo {

// These are the fields of pinna_cue_options, with its defaults.
struct CueLimits {
  bool operator==(const CueLimits&) const = default;
  CueOptions options() const;

  int lines = CueOptions().max_lines;
  int line_length = CueOptions().line_length;
  int cjk_line_length = CueOptions().cjk_line_length;
  int speed = static_cast<int>(CueOptions().characters_per_second);
  int min_ms = static_cast<int>(CueOptions().min_duration_ms);
  int max_ms = static_cast<int>(CueOptions().max_duration_ms);
};

struct CueLimitField {
  const char* key;  // This is the limit's name in the settings' file.
  const char* title;
  int CueLimits::* value;
  int least;
  int most;
};

constexpr auto cue_limit_fields = std::to_array<CueLimitField>({
    {"cue_lines", "Lines", &CueLimits::lines, 1, 3},
    {"cue_length", "Characters in a line", &CueLimits::line_length, 1, 100},
    {"cue_cjk_length", "In Chinese, Japanese", &CueLimits::cjk_line_length, 1, 100},
    {"cue_min_ms", "Shortest, in ms", &CueLimits::min_ms, 1, 2000},
    {"cue_max_ms", "Longest, in ms", &CueLimits::max_ms, 2000, 60000},
    {"cue_speed", "Characters a second", &CueLimits::speed, 1, 1000},
});

// What the limits need to know about a cue's text. A character is a code point.
struct CueSize {
  explicit CueSize(std::string_view text);

  int lines = 0;
  int characters = 0;
  int longest_line = 0;
  int longest_cjk_line = 0;
};

struct CueFaults {
  // `next_ms` is the start of the next cue.
  CueFaults(const CueSize& size, TimeSpan span, int64_t next_ms, const CueLimits& limits);

  bool any() const { return lines > 0 || line_length > 0 || speed > 0 || too_brief || too_long || overlaps; }
  // Returns a list such as "3 lines, overlaps the next".
  std::string description() const;

  // Each number is what the cue has, or 0 if that is within the limit.
  int lines = 0;
  int line_length = 0;
  int speed = 0;
  bool too_brief = false;
  bool too_long = false;
  bool overlaps = false;
  int64_t duration_ms = 0;
};

}  // namespace pinna::demo

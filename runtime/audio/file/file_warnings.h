// The warnings about an audio file that decodes only in part. All times are seconds from the start of the audio.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "core/error.h"

namespace pinna {

class FileWarnings {
 public:
  explicit FileWarnings(std::string path) : path_(std::move(path)) {}

  // Reports that silence replaces the audio between two times. `is_exact` says that the file proves the length.
  void gap(double from, double to, bool is_exact) {
    add_damage(" is damaged from ", format_time(from), " to ", format_time(to), ", and that part is taken as silence",
               is_exact ? "" : "; its length is an estimate, so later times may be off");
  }

  // Reports damage whose length is not known.
  void damage(double at) {
    add_damage(" is damaged at ", format_time(at), ": some audio may be missing there, and later times may be early");
  }

  void cut_off(double at) { add(" is cut off or damaged: its audio ends early, at ", format_time(at)); }
  void undecodable_rest(double at) { add(" could not be decoded past ", format_time(at)); }
  void partial_frame() { add(" ends within a sample, so its stated format or channel count may be wrong"); }

  std::vector<std::string> take() { return std::exchange(warnings_, {}); }

 private:
  // A file that is damaged all over must not flood the app with events.
  static constexpr int64_t max_damage_reports = 20;

  static std::string format_time(double seconds) {
    const auto tenths = static_cast<int64_t>(seconds * 10);
    return concat(tenths / 10, ".", tenths % 10, " s");
  }

  template <class... Parts>
  void add(const Parts&... parts) {
    warnings_.push_back(concat(path_, parts...));
  }

  template <class... Parts>
  void add_damage(const Parts&... parts) {
    ++damage_reports_;
    if (damage_reports_ <= max_damage_reports) add(parts...);
    if (damage_reports_ == max_damage_reports + 1) add(" is damaged in further places, which are not listed");
  }

  std::string path_;
  std::vector<std::string> warnings_;
  int64_t damage_reports_ = 0;
};

}  // namespace pinna

#include "demo/app/state/cue_rules.h"

#include <fmt/core.h>
#include <utf8.h>

#include <algorithm>
#include <cmath>

#include "cli/common/text.h"
#include "demo/app/state/text_units.h"

namespace pinna::demo {

CueOptions CueLimits::options() const {
  CueOptions options;
  options.max_lines = lines;
  options.line_length = line_length;
  options.cjk_line_length = cjk_line_length;
  options.characters_per_second = speed;
  options.min_duration_ms = min_ms;
  options.max_duration_ms = max_ms;
  return options;
}

CueSize::CueSize(std::string_view text) {
  for (const std::string_view line : split(text, "\n")) {
    const std::u32string shown = utf8::utf8to32(trimmed(line));
    int& longest = std::ranges::any_of(shown, is_ideograph) ? longest_cjk_line : longest_line;
    longest = std::max<int>(longest, shown.size());
    characters += shown.size();
    ++lines;
  }
}

CueFaults::CueFaults(const CueSize& size, TimeSpan span, int64_t next_ms, const CueLimits& limits)
    : overlaps(span.to_ms > next_ms), duration_ms(span.to_ms - span.from_ms) {
  if (size.lines > limits.lines) lines = size.lines;
  if (size.longest_cjk_line > limits.cjk_line_length) line_length = size.longest_cjk_line;
  if (size.longest_line > limits.line_length) line_length = size.longest_line;
  too_brief = duration_ms < limits.min_ms;
  too_long = duration_ms > limits.max_ms;
  if (duration_ms > 0 && duration_ms < 1000 * size.characters / limits.speed)
    speed = std::ceil(1000.0 * size.characters / duration_ms);
}

std::string CueFaults::description() const {
  std::string list;
  const auto add = [&list](bool applies, const std::string& fault) {
    if (applies) list += (list.empty() ? "" : ", ") + fault;
  };
  add(lines > 0, fmt::format("{} lines", lines));
  add(line_length > 0, fmt::format("a line of {} characters", line_length));
  add(too_brief, fmt::format("only {} ms", duration_ms));
  add(too_long, fmt::format("lasts {:.1f} s", duration_ms / 1000.0));
  add(speed > 0, fmt::format("{} characters a second", speed));
  add(overlaps, "overlaps the next");
  return capitalised(list);
}

}  // namespace pinna::demo

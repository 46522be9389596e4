// Draws the cues below the waveform, and lets their edges be dragged.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "demo/app/state/app.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

// Maps the recording's times to the screen.
struct TimeAxis {
  float x_of(double ms) const { return left + (ms - from_ms) / ms_per_pixel; }
  double time_at(float x) const { return from_ms + (x - left) * ms_per_pixel; }

  float left = 0;
  double from_ms = 0;
  double ms_per_pixel = 1;
};

class CueLane {
 public:
  // Call this right after the timeline's Dear ImGui item. Returns whether the pointer is on an edge or is dragging one.
  bool take_mouse(Document& document, const TimeAxis& axis);
  // The edges reach up through the waveform to `top`. `faulty` holds the indices of the cues that break a rule.
  void draw(const Document& document, const TimeAxis& axis, const Box& lane, float top,
            std::span<const size_t> faulty) const;

 private:
  TimeSpan span_of(const EditableTranscript& transcript, size_t index) const;

  std::optional<Edge> edge_;
  std::optional<int64_t> dragged_ms_;  // The transcript changes only when the edge is let go.
};

}  // namespace pinna::demo

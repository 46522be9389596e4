// Draws the recording's timeline: a ruler, the waveform or spectrogram, the VAD's speech spans, the cues, the
// playhead and its controls.
#pragma once

#include <cstdint>
#include <vector>

#include "demo/app/state/app.h"
#include "demo/app/ui/cue_lane.h"
#include "demo/app/ui/spectrogram.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

class Timeline {
 public:
  // Returns whether another frame is needed to finish the drawing. `faulty` is as for CueLane::draw().
  bool draw(App& app, Document& document, Box box, std::span<const size_t> faulty);

  // A factor above 1 zooms in. The playhead keeps its place on the screen.
  void zoom(double factor) { pending_zoom_ *= factor; }

 private:
  TimeAxis axis() const { return {plot_.left, from_ms_, ms_per_pixel_}; }
  float x_of(double ms) const { return axis().x_of(ms); }
  double time_at(float x) const { return axis().time_at(x); }

  void place_view(const App& app, const Document& document);
  void zoom_about(double ms, double factor, const Document& document);
  void take_mouse(App& app, Document& document, const Box& box);
  void draw_ruler(const Box& box) const;
  void draw_waveform(const Document& document);
  void draw_speech(const Document& document, const Box& strip) const;
  void draw_scroller(const Document& document, const Box& track);
  void draw_controls(App& app, const Document& document, Box row);

  uint64_t document_id_ = 0;
  Box plot_;
  double from_ms_ = 0;
  double ms_per_pixel_ = 1;
  bool fitted_ = true;
  double pending_zoom_ = 1;
  int64_t last_playhead_ms_ = 0;
  std::vector<float> peaks_;
  bool has_zoomed_to_cues_ = false;
  Spectrogram spectrogram_;
  CueLane cue_lane_;
};

}  // namespace pinna::demo

// Lays out the window's panels. It holds only the state that drawing needs.
#pragma once

#include <span>
#include <string>

#include "demo/app/state/app.h"
#include "demo/app/ui/options_dialog.h"
#include "demo/app/ui/timeline.h"
#include "demo/app/ui/toolbar.h"
#include "demo/app/ui/transcript_panel.h"
#include "demo/app/ui/video_panel.h"

namespace pinna::demo {

struct View {
  // Returns whether another frame is needed to finish the drawing.
  bool draw(std::span<const float> frame_ms);

  // Returns a title such as "talk.mp3 - Transcribing 40% - Pinna".
  std::string window_title() const;

  App& app;
  std::string sample_path;
  Timeline timeline;
  Toolbar toolbar;
  TranscriptPanel transcript;
  VideoPanel video;
  OptionsDialog options;
  bool shows_shortcuts = false;
  bool closes_menus = false;
};

}  // namespace pinna::demo

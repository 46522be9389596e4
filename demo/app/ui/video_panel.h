// Draws a video's picture at the playhead, with the cue that a viewer would see on it.
#pragma once

#include <memory>

#include "demo/app/state/app.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

// The OpenGL context must exist from the first draw() until this object is destroyed.
class VideoPanel {
 public:
  VideoPanel() = default;
  VideoPanel(const VideoPanel&) = delete;
  VideoPanel& operator=(const VideoPanel&) = delete;
  ~VideoPanel();

  // The picture takes the box's whole width, or as much as its height allows.
  void draw(App& app, const Document& document, Box box);

 private:
  void upload(const std::shared_ptr<const Picture>& picture);

  std::shared_ptr<const Picture> uploaded_;
  unsigned texture_ = 0;
};

}  // namespace pinna::demo

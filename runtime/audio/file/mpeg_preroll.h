// Makes the restart points of MPEG audio. A frame's samples depend on the frames before it, through the bit reservoir,
// the MDCT's overlap and the synthesis filter, so a new decoder first decodes some of those again: the pre-roll.
#pragma once

#include <vector>

#include "audio/file/demuxer.h"
#include "audio/file/mpeg_frame.h"

namespace pinna {

class MpegPreroll {
 public:
  // Takes the section's next frame of audio.
  void add(const MpegFrame& frame, const std::string& bytes);

  // Returns the restart point after that frame, if there is one.
  std::optional<RestartPoint> restart_point() const;

 private:
  std::vector<MpegFrame> frames_;  // These are the frames since the last restart point.
  std::string bytes_;
};

}  // namespace pinna

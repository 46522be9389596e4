// Draws the transcript. Only the segments in view are drawn, and each frame measures the heights of at most a few
// hundred, so a long transcript costs no more per frame than a short one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "demo/app/state/app.h"
#include "demo/app/ui/search_bar.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

class TranscriptPanel {
 public:
  // Returns whether another frame is needed to finish measuring.
  bool draw(App& app, Document& document, Box box);

  // Starts correcting the segment at the playhead. In a pause, that is the segment before the pause.
  void correct_current(App& app);

  SearchBar& search() { return search_; }

 private:
  // When any of these values changes, the segments' heights have to be measured again.
  struct Layout {
    bool operator==(const Layout&) const = default;

    uint64_t document = 0;
    uint64_t revision = 0;
    uint64_t fonts = 0;
    float text_width = 0;
    std::optional<size_t> drafted;
  };

  void measure(const Document& document, const Layout& layout);
  void scroll(const Document& document, const Box& view, std::optional<size_t> revealed);
  void draw_segment(App& app, Document& document, size_t index, Box row);
  void draw_words(App& app, const Document& document, size_t index, const Box& box);
  void draw_draft(Document& document, const Box& box);

  SearchBar search_;
  Layout layout_;
  std::vector<float> heights_;  // The heights from index `measured_` on are only estimates.
  size_t measured_ = 0;
  float gutter_ = 0;
  std::optional<WordPlace> spoken_;
  std::optional<size_t> to_correct_;
  bool draft_is_new_ = false;
  bool draft_is_done_ = false;
  float last_content_height_ = 0;
};

}  // namespace pinna::demo

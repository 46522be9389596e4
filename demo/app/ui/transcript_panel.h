// Draws the transcript. Only the segments in view are laid out, so a long transcript costs no more per frame than a
// short one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include "demo/app/state/app.h"
#include "demo/app/text/fonts.h"
#include "demo/app/ui/draft_editor.h"
#include "demo/app/ui/speaker_label.h"

namespace pinna::demo {

class TranscriptPanel {
 public:
  // Returns whether another frame is needed. `match` is the selected match of the search, or null.
  bool draw(App& app, Document& document, Box box, const Match* match);

  void correct(Document& document, size_t segment);
  void reveal(size_t segment) { revealed_ = segment; }

 private:
  // What a segment's row holds, from the top down.
  struct Row {
    bool has_speaker = false;
    const Text* text = nullptr;
    std::string faults;
    float height = 0;
  };

  void estimate_heights(const App& app, const Document& document);
  Row lay_out(const App& app, const Document& document, size_t index) const;
  void follow_playhead(const App& app, const Document& document);
  void scroll(const Document& document, float content_height);
  void draw_times(App& app, const Segment& segment, Box box, bool is_current) const;
  void draw_words(App& app, const Document& document, size_t index, const Text& text, const Box& box);
  void draw_segment(App& app, const Document& document, size_t index, const Row& row, Box box);
  void act(Document& document, DraftAction action);

  SpeakerLabel speaker_label_;
  std::tuple<uint64_t, bool, float> estimated_for_;  // This is the document, the view and the text's width.
  std::vector<float> heights_;                       // A row's height is an estimate until it has been in view.
  float gutter_ = 0;
  float text_width_ = 0;
  const Match* match_ = nullptr;
  std::optional<WordPlace> spoken_;
  std::optional<size_t> current_;  // This is the segment whose time the playhead is in.
  std::optional<size_t> to_correct_;
  std::optional<size_t> revealed_;
  float last_content_height_ = 0;
};

}  // namespace pinna::demo

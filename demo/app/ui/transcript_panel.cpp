#include "demo/app/ui/transcript_panel.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "cli/common/text.h"
#include "demo/app/ui/widgets.h"

namespace pinna::demo {
namespace {

constexpr float doubtful_below = 0.5F;
constexpr float line_height = 28;
constexpr float row_padding = 5;
constexpr float pencil_width = 34;
constexpr float speaker_height = 26;
constexpr float time_height = 17;
constexpr float mean_character_width = 8.4F;

// The text's leading space is not drawn, so a layout's offsets are less by this much.
size_t leading_bytes(const Segment& segment) { return trimmed(segment.text).data() - segment.text.data(); }

std::string doubt_about(const Word& word) {
  if (word.unspoken) return "This word is in the script, but nobody speaks it.";
  return fmt::format("The model is {:.0f}% sure of this word. Double-click to correct it.", 100 * word.probability);
}

void draw_doubt(const Box& word) {
  const float y = word.bottom - px(4);
  for (int dash = 0; (dash + 0.5F) * px(4) <= word.width(); ++dash) {
    const float x = std::round(word.left) + dash * px(4);
    fill({x, y, x + px(2), y + px(1)}, colour::caution);
  }
}

const char* empty_text(const Document& document) {
  switch (document.status) {
    case Document::Status::recording: return "Listening. Captions appear as you speak.";
    case Document::Status::done: return document.has_corrections() ? "There is no text." : "No speech was found.";
    case Document::Status::stopped: return "Press F5 to transcribe it.";
    case Document::Status::failed: return "There is no transcript.";
    default: return "The text appears here as it is recognised.";
  }
}

}  // namespace

void TranscriptPanel::correct(Document& document, size_t segment) {
  begin_draft(document, segment);
  if (!document.draft) return;
  focus_draft();
  revealed_ = document.draft->segment;
}

void TranscriptPanel::estimate_heights(const App& app, const Document& document) {
  const EditableTranscript& transcript = document.transcript;
  const std::tuple wanted(document.id, app.settings().subtitles, text_width_);
  if (std::exchange(estimated_for_, wanted) != wanted) heights_.clear();
  heights_.resize(std::min(heights_.size(), transcript.size()));
  const float characters_per_line = std::max(text_width_ / px(100 * mean_character_width) * 100, 1.0F);
  for (size_t index = heights_.size(); index < transcript.size(); ++index) {
    const CueSize& size = transcript[index].size;
    const float lines = std::max<float>(size.lines, std::ceil(size.characters / characters_per_line));
    heights_.push_back(lines * px(line_height) + 2 * px(row_padding));
  }
}

TranscriptPanel::Row TranscriptPanel::lay_out(const App& app, const Document& document, size_t index) const {
  const EditableTranscript& transcript = document.transcript;
  const Segment& segment = transcript[index];
  Row row{.has_speaker = !segment.speaker.empty() && (index == 0 || transcript[index - 1].speaker != segment.speaker),
          .text = &fonts().lay_out(trimmed(segment.text), TextStyle::reading, text_width_, Align::start)};
  row.height = row.text->size().y;
  if (app.settings().subtitles) {
    const CueFaults faults = transcript.faults(index, app.settings().cue_limits);
    if (faults.any()) row.faults = faults.description();
    if (faults.any()) row.height += text_size(row.faults, TextStyle::small, text_width_).y + px(3);
    row.height = std::max(row.height, px(2 * time_height + 9));
  }
  row.height += 2 * px(row_padding) + (row.has_speaker ? px(speaker_height) : 0);
  return row;
}

void TranscriptPanel::follow_playhead(const App& app, const Document& document) {
  const EditableTranscript& transcript = document.transcript;
  const int64_t ms = app.player().position_ms();
  const bool has_moved = app.player().playing() || ms > 0;
  spoken_ = has_moved ? transcript.word_at(ms) : std::nullopt;
  std::optional<size_t> current = has_moved ? transcript.segment_during(ms) : std::nullopt;
  if (spoken_) current = spoken_->segment;
  if (current && current != current_ && !document.draft && !revealed_) revealed_ = current;
  current_ = current;
}

// As text arrives, the view follows the end of the transcript, unless the reader has scrolled away from it.
void TranscriptPanel::scroll(const Document& document, float content_height) {
  const float visible = ImGui::GetWindowHeight();
  const float top = ImGui::GetScrollY();
  const float before = std::exchange(last_content_height_, content_height);
  const std::optional<size_t> revealed = std::exchange(revealed_, std::nullopt);
  if (revealed && *revealed < heights_.size()) {
    const float from = std::accumulate(heights_.begin(), heights_.begin() + *revealed, 0.0F);
    if (from < top || from + heights_[*revealed] > top + visible) ImGui::SetScrollY(from - visible / 4);
  } else if (document.status == Document::Status::recording && content_height > before &&
             top + visible + px(line_height) >= before) {
    ImGui::SetScrollY(content_height - visible);
  }
}

void TranscriptPanel::draw_times(App& app, const Segment& segment, Box box, bool is_current) const {
  if (clickable(box, "time")) app.seek(segment.from_ms);
  box.cut_left(px(13));
  const ImU32 tint = is_current ? colour::accent : colour::muted;
  if (!app.settings().subtitles)
    return label(box.cut_top(px(line_height)), short_time(segment.from_ms), TextStyle::time, tint);
  box.cut_top(px(6));
  label(box.cut_top(px(time_height)), timestamp(segment.from_ms), TextStyle::time, tint);
  label(box.cut_top(px(time_height)), timestamp(segment.to_ms), TextStyle::time, faded(tint, 150));
}

void TranscriptPanel::draw_words(App& app, const Document& document, size_t index, const Text& text, const Box& box) {
  const Segment& segment = document.transcript[index];
  const size_t lead = leading_bytes(segment);
  const auto boxes_of = [&](size_t from, size_t to) {
    std::vector<Box> boxes;
    for (const TextLayout::Span& span : text.spans_of(std::max(from, lead) - lead, std::max(to, lead) - lead))
      boxes.push_back(box_of(text, span, box.min()));
    return boxes;
  };
  const auto mark = [](const Box& place, ImU32 tint) { fill(place.inset(-px(2), px(2)), tint, px(4)); };
  clickable(box, "words");
  const bool hovered = ImGui::IsItemHovered();
  if (hovered && ImGui::IsMouseDoubleClicked(ImGuiMouseButton_Left)) to_correct_ = index;

  Highlight highlight{.tint = colour::on_accent};
  for (size_t number = 0, end = 0; number < segment.words.size(); ++number) {
    const Word& word = segment.words[number];
    const size_t start = end + std::min(word.text.find_first_not_of(" \n"), word.text.size());
    end += word.text.size();
    const bool spoken = spoken_ == WordPlace{index, number};
    const bool doubtful = word.probability < doubtful_below || word.unspoken;
    if (spoken && start >= lead) highlight = {start - lead, end - lead, colour::on_accent};
    for (const Box& place : hovered || spoken || doubtful ? boxes_of(start, end) : std::vector<Box>()) {
      const bool pointed = hovered && ImGui::IsMouseHoveringRect(place.min(), place.max());
      if (pointed || spoken)
        mark(place, spoken ? speaker_colour(document.transcript, segment.speaker) : colour::hovered);
      if (doubtful && !spoken) draw_doubt(place);
      if (!pointed) continue;
      ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
      if (doubtful) tooltip(doubt_about(word));
      if (ImGui::IsMouseClicked(ImGuiMouseButton_Left)) app.seek(word.from_ms);
    }
  }
  for (const Match& match : document.transcript.matches_in(index)) {
    for (const Box& place : boxes_of(match.from, match.to))
      mark(place, faded(colour::caution, &match == match_ ? 120 : 45));
  }
  fonts().draw(text, box.min(), colour::text, highlight);
}

void TranscriptPanel::draw_segment(App& app, const Document& document, size_t index, const Row& row, Box box) {
  const Segment& segment = document.transcript[index];
  if (row.has_speaker) {
    Box name = box.cut_top(px(speaker_height));
    name.cut_left(gutter_);
    speaker_label_.draw(document, index, name);
  }
  const bool hovered = ImGui::IsWindowHovered(ImGuiHoveredFlags_AllowWhenBlockedByActiveItem) &&
                       ImGui::IsMouseHoveringRect(box.min(), box.max());
  if (hovered || current_ == index) fill(box, colour::surface, px(corner));
  box = box.inset(0, px(row_padding));
  if (!row.faults.empty() || !segment.speaker.empty()) {
    const ImU32 tint = row.faults.empty() ? speaker_colour(document.transcript, segment.speaker) : colour::caution;
    fill(Box(box).inset(px(3), px(3)).cut_left(px(3)), tint, px(2));
  }
  draw_times(app, segment, box.cut_left(gutter_), current_ == index);
  Box column = box.cut_left(text_width_, px(4));
  draw_words(app, document, index, *row.text, column.cut_top(row.text->size().y));
  if (!row.faults.empty()) {
    const Align side = row.text->is_right_to_left ? Align::right : Align::left;
    fonts().draw(fonts().lay_out(row.faults, TextStyle::small, text_width_, side), column.min(), colour::caution);
  }
  const Button pencil{"", Icon::pencil, "Correct the text and its times (double-click, or F2)", Button::Look::quiet};
  if (hovered && pencil.draw(box.cut_top(px(line_height)).cut_left(px(line_height)))) to_correct_ = index;
}

void TranscriptPanel::act(Document& document, DraftAction action) {
  switch (action) {
    case DraftAction::none: break;
    case DraftAction::commit: commit_draft(document); break;
    case DraftAction::discard: document.draft.reset(); break;
    case DraftAction::split: split_segment(document, 0); break;
    case DraftAction::merge: merge_with_next(document, 0); break;
    case DraftAction::remove: remove_segment(document, 0); break;
    case DraftAction::next_speaker:
      give_to_next_speaker(document);
      focus_draft();
      break;
  }
  speaker_label_.finish(document);
}

bool TranscriptPanel::draw(App& app, Document& document, Box box, const Match* match) {
  const EditableTranscript& transcript = document.transcript;
  if (transcript.empty() && trimmed(document.tentative).empty()) {
    label(box.cut_top(std::min(box.height(), px(160))), empty_text(document), TextStyle::body, colour::muted,
          Align::centre);
    return false;
  }
  constexpr int64_t hour_ms = 3600000;
  gutter_ = px(app.settings().subtitles ? 112 : document.duration_ms() >= hour_ms ? 80 : 62);
  text_width_ = std::max(box.width() - gutter_ - px(pencil_width) - ImGui::GetStyle().ScrollbarSize, px(60));
  match_ = match;
  follow_playhead(app, document);
  estimate_heights(app, document);
  const size_t drafted = document.draft ? document.draft->segment : transcript.size();
  const float row_width = gutter_ + text_width_ + px(pencil_width);
  if (document.draft) heights_[drafted] = draft_height(*document.draft, row_width);
  const Text& tentative = fonts().lay_out(trimmed(document.tentative), TextStyle::reading, text_width_, Align::start);
  const float tail = (tentative.glyphs.empty() ? 0 : tentative.size().y + 2 * px(row_padding)) + px(gap);

  ImGui::PushID(static_cast<int>(document.id));  // With an ID of its own, each document keeps its scroll position.
  Box list = begin_scrolling("transcript", box, std::accumulate(heights_.begin(), heights_.end(), tail));
  list.right = list.left + row_width;
  bool unfinished = revealed_.has_value();
  scroll(document, list.height());
  DraftAction action = DraftAction::none;
  for (size_t index = 0; index < heights_.size(); ++index) {
    // The segment being corrected is drawn even out of view, or its field would lose the keyboard's focus.
    if (index == drafted) {
      action = draw_draft(document, list.cut_top(heights_[index]));
    } else if (list.top + heights_[index] >= box.top && list.top <= box.bottom) {
      const Row row = lay_out(app, document, index);
      unfinished |= std::exchange(heights_[index], row.height) != row.height;
      ImGui::PushID(static_cast<int>(index));
      draw_segment(app, document, index, row, list.cut_top(row.height));
      ImGui::PopID();
    } else {
      list.top += heights_[index];
    }
  }
  fonts().draw(tentative, {list.left + gutter_, list.top + px(row_padding)}, faded(colour::muted, 190));
  ImGui::EndChild();
  ImGui::PopID();
  // Beginning a draft commits the one before it.
  if (const std::optional<size_t> index = std::exchange(to_correct_, std::nullopt)) {
    correct(document, *index);
  } else {
    act(document, action);
  }
  return unfinished;
}

}  // namespace pinna::demo

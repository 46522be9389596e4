#include "demo/app/ui/transcript_panel.h"

#include <fmt/core.h>
#include <imgui_stdlib.h>
#include <utf8.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "cli/common/text.h"
#include "demo/app/ui/widgets.h"

namespace pinna::demo {
namespace {

constexpr size_t most_measured_per_frame = 200;
constexpr float doubtful_below = 0.5F;
constexpr float line_height = 28;
constexpr float row_padding = 5;
constexpr float pencil_width = 36;

// Wraps the words to `width`, and calls `place` with each word's index, visible text and box. Returns the total height.
template <class Place>
float flow_words(const std::vector<Word>& words, ImVec2 origin, float width, const Place& place) {
  const float space = text_size(" ", TextStyle::reading).x;
  float x = 0;
  float y = 0;
  const auto width_of = [&words](size_t index) { return text_size(trimmed(words[index].text), TextStyle::reading).x; };
  for (size_t index = 0, unbroken_end = 0; index < words.size(); ++index) {
    const float word_width = width_of(index);
    float needed = word_width;
    if (index == unbroken_end) {
      unbroken_end = next_break(words, index);
      for (size_t next = index + 1; next < unbroken_end; ++next) needed += width_of(next);
    }
    if (x > 0 && words[index].text.starts_with(' ')) x += space;
    if (x > 0 && x + needed > width) {
      x = 0;
      y += px(line_height);
    }
    place(index, trimmed(words[index].text),
          Box{origin.x + x, origin.y + y, origin.x + x + word_width, origin.y + y + px(line_height)});
    x += word_width;
  }
  return y + px(line_height);
}

float row_height(const std::vector<Word>& words, float width) {
  return flow_words(words, {}, width, [](size_t, std::string_view, const Box&) {}) + 2 * px(row_padding);
}

std::vector<Word> words_of(const std::string& text) {
  std::vector<Word> words;
  for (std::string& word : split_words(utf8::replace_invalid(text))) words.push_back({std::move(word)});
  return words;
}

void draw_dimmed(const std::vector<Word>& words, ImVec2 origin, float width) {
  flow_words(words, origin, width, [](size_t, std::string_view text, const Box& place) {
    label(place, text, TextStyle::reading, faded(colour::muted, 190));
  });
}

// Dear ImGui's text field does not wrap, so a text that is too long for it is shown whole below it.
std::vector<Word> overflow_of(const Draft& draft, float width) {
  return words_of(text_size(draft.text, TextStyle::reading).x > width ? draft.text : "");
}

float draft_height(const Draft& draft, float width) {
  const std::vector<Word> overflow = overflow_of(draft, width);
  return px(line_height) + (overflow.empty() ? 2 * px(row_padding) : row_height(overflow, width) + px(row_padding));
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
    case Document::Status::done: return "No speech was found in this recording.";
    case Document::Status::stopped: return "Cancelled. Press F5 to transcribe it.";
    case Document::Status::failed: return "There is no transcript.";
    default: return "The text appears here as it is recognised.";
  }
}

}  // namespace

void TranscriptPanel::correct_current(App& app) {
  const Document* document = app.shown();
  if (document != nullptr) to_correct_ = document->transcript.segment_at(app.player().position_ms());
}

void TranscriptPanel::measure(const Document& document, const Layout& layout) {
  const std::vector<Segment>& segments = document.transcript.segments();
  if (layout.document != layout_.document) heights_.clear();
  if (std::exchange(layout_, layout) != layout) measured_ = 0;
  heights_.resize(segments.size(), px(line_height + 2 * row_padding));
  for (const size_t end = std::min(measured_ + most_measured_per_frame, segments.size()); measured_ < end;
       ++measured_) {
    heights_[measured_] = row_height(segments[measured_].words, layout.text_width);
  }
  if (document.draft) heights_[document.draft->segment] = draft_height(*document.draft, layout.text_width);
}

// As text arrives, the view follows the end of the transcript, unless the reader has scrolled away from it.
void TranscriptPanel::scroll(const Document& document, const Box& view, std::optional<size_t> revealed) {
  const float content_height = view.height();
  const float visible = ImGui::GetWindowHeight();
  const float top = ImGui::GetScrollY();
  const float before = std::exchange(last_content_height_, content_height);
  if (revealed && *revealed < heights_.size()) {
    const float from = std::accumulate(heights_.begin(), heights_.begin() + *revealed, 0.0F);
    if (from < top || from + heights_[*revealed] > top + visible) ImGui::SetScrollY(from - visible / 4);
  } else if (document.status == Document::Status::recording && content_height > before &&
             top + visible + px(line_height) >= before) {
    ImGui::SetScrollY(content_height - visible);
  }
}

void TranscriptPanel::draw_words(App& app, const Document& document, size_t index, const Box& box) {
  const Segment& segment = document.transcript.segments()[index];
  const std::span<const Match> matches = document.transcript.matches_in(index);
  const Match* current_match = search_.current(document);
  clickable(box, "words");
  const bool hovered = ImGui::IsItemHovered();
  if (hovered && ImGui::IsMouseDoubleClicked(ImGuiMouseButton_Left)) to_correct_ = index;

  size_t offset = 0;
  flow_words(segment.words, box.min(), box.width(), [&](size_t number, std::string_view text, const Box& place) {
    const Word& word = segment.words[number];
    const size_t end = offset += word.text.size();
    const auto match = std::ranges::upper_bound(matches, end - text.size(), {}, &Match::to);
    const bool pointed = hovered && ImGui::IsMouseHoveringRect(place.min(), place.max());
    const bool spoken = spoken_ == WordPlace{index, number};
    const bool doubtful = word.probability < doubtful_below;
    const Box mark = place.inset(-px(2), px(2));
    if (pointed) fill(mark, colour::hovered, px(4));
    if (match != matches.end() && match->from < end)
      fill(mark, faded(colour::caution, &*match == current_match ? 120 : 45), px(4));
    if (spoken) fill(mark, colour::accent, px(4));
    label(place, text, TextStyle::reading, spoken ? colour::on_accent : colour::text);
    if (doubtful && !spoken) draw_doubt(place);
    if (!pointed) return;
    ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
    if (doubtful)
      tooltip(
          fmt::format("The model is {:.0f}% sure of this word. Double-click to correct it.", 100 * word.probability));
    if (ImGui::IsMouseClicked(ImGuiMouseButton_Left)) app.seek(word.from_ms);
  });
}

// Leaving the field commits its text. After Escape, Dear ImGui has already restored the old text, so nothing changes.
void TranscriptPanel::draw_draft(Document& document, const Box& box) {
  ImGui::PushFont(fonts().font(TextStyle::reading, document.draft->text));
  ImGui::PushStyleVar(ImGuiStyleVar_FramePadding, ImVec2(px(6), (px(line_height + 4) - ImGui::GetFontSize()) / 2));
  ImGui::PushStyleVar(ImGuiStyleVar_FrameBorderSize, 1);
  ImGui::PushStyleColor(ImGuiCol_Border, colour::accent);
  ImGui::SetCursorScreenPos({box.left - px(6), box.top - px(2)});
  ImGui::SetNextItemWidth(box.width() + px(pencil_width));
  if (std::exchange(draft_is_new_, false)) ImGui::SetKeyboardFocusHere();
  ImGui::InputText("##draft", &document.draft->text);
  draft_is_done_ = ImGui::IsItemDeactivated();
  ImGui::PopStyleColor();
  ImGui::PopStyleVar(2);
  ImGui::PopFont();
  draw_dimmed(overflow_of(*document.draft, box.width()), {box.left, box.top + px(line_height + row_padding)},
              box.width());
}

void TranscriptPanel::draw_segment(App& app, Document& document, size_t index, Box row) {
  const Segment& segment = document.transcript.segments()[index];
  const bool hovered = ImGui::IsWindowHovered(ImGuiHoveredFlags_AllowWhenBlockedByActiveItem) &&
                       ImGui::IsMouseHoveringRect(row.min(), row.max());
  const bool is_spoken = spoken_ && spoken_->segment == index;
  if (hovered || is_spoken) fill(row, colour::surface, px(corner));
  row = row.inset(0, px(row_padding));

  const Box time = row.cut_left(gutter_).cut_top(px(line_height));
  if (clickable(time, "time")) app.seek(segment.from_ms);
  label(time.inset(px(10), 0), short_time(segment.from_ms), TextStyle::small,
        is_spoken ? colour::accent : colour::muted);
  const Box pencil =
      row.cut_left(layout_.text_width + px(pencil_width)).cut_right(px(line_height + 4)).cut_top(px(line_height));
  const Box words{time.right, row.top, time.right + layout_.text_width, row.bottom};
  if (document.draft && document.draft->segment == index) return draw_draft(document, words);
  draw_words(app, document, index, words);
  if (hovered && Button{"", Icon::pencil, "Correct the text (double-click, or F2)", Button::Look::quiet}.draw(pencil))
    to_correct_ = index;
}

bool TranscriptPanel::draw(App& app, Document& document, Box box) {
  std::optional<size_t> revealed;
  if (search_.draw(document, box.cut_top(px(control_height), px(gap)))) revealed = search_.current(document)->segment;
  if (std::exchange(draft_is_done_, false)) document.commit_draft();
  if (const std::optional<size_t> index = std::exchange(to_correct_, std::nullopt)) {
    document.begin_draft(*index);
    draft_is_new_ = true;
    if (document.draft) revealed = document.draft->segment;
  }
  const std::vector<Segment>& segments = document.transcript.segments();
  if (segments.empty() && trimmed(document.tentative).empty()) {
    label(box.cut_top(std::min(box.height(), px(160))), empty_text(document), TextStyle::body, colour::muted,
          Align::centre);
    return false;
  }

  const Player& player = app.player();
  const auto spoken =
      player.playing() || player.position_ms() > 0 ? document.transcript.word_at(player.position_ms()) : std::nullopt;
  if (spoken && (!spoken_ || spoken_->segment != spoken->segment) && !document.draft) revealed = spoken->segment;
  spoken_ = spoken;

  constexpr int64_t hour_ms = 3600000;
  gutter_ = px(document.duration_ms() >= hour_ms ? 80 : 62);
  const float text_width = box.width() - gutter_ - px(pencil_width) - ImGui::GetStyle().ScrollbarSize;
  const auto drafted = document.draft ? std::optional(document.draft->segment) : std::nullopt;
  measure(document, {document.id, document.transcript.revision(), fonts().generation(), text_width, drafted});
  const std::vector<Word> tentative = words_of(document.tentative);
  const float tail = (tentative.empty() ? 0 : row_height(tentative, text_width)) + px(gap);

  ImGui::PushID(static_cast<int>(document.id));  // With an ID of its own, each document keeps its scroll position.
  Box list = begin_scrolling("transcript", box, std::accumulate(heights_.begin(), heights_.end(), tail));
  scroll(document, list, revealed);
  for (size_t index = 0; index < segments.size(); ++index) {
    const Box row = list.cut_top(heights_[index]);
    const bool in_view = row.bottom >= box.top && row.top <= box.bottom;
    // The segment being corrected is drawn even out of view, or its field would lose the keyboard focus.
    if (!in_view && index != drafted) continue;
    ImGui::PushID(static_cast<int>(index));
    draw_segment(app, document, index, row);
    ImGui::PopID();
  }
  draw_dimmed(tentative, {list.left + gutter_, list.top + px(row_padding)}, text_width);
  ImGui::EndChild();
  ImGui::PopID();
  return measured_ < segments.size() || to_correct_ || draft_is_done_;
}

}  // namespace pinna::demo

#include "demo/app/ui/sidebar.h"

#include <fmt/core.h>

#include "cli/common/text.h"
#include "demo/app/ui/settings_panel.h"
#include "demo/app/ui/widgets.h"

namespace pinna::demo {
namespace {

constexpr float entry_height = 48;

void draw_start_buttons(App& app, Box row) {
  const Box left = row.cut_left((row.width() - px(gap)) / 2, px(gap));
  if (Button{"Open", Icon::folder, "Open audio, video or subtitles (Ctrl+O)"}.draw(left)) app.choose_files();
  const Recorder* recorder = app.recorder();
  const Button record = recorder != nullptr ? Button{"Stop", Icon::stop, "Stop recording (Ctrl+R)",
                                                     Button::Look::danger, recorder->listening()}
                                            : Button{"Record", Icon::record, "Record with live captions (Ctrl+R)"};
  if (record.draw(row)) app.toggle_recording();
}

// Draws a document's entry in the list, and returns whether its close button was pressed.
bool draw_entry(App& app, Document& document, Box box) {
  const bool hovered = ImGui::IsWindowHovered(ImGuiHoveredFlags_AllowWhenBlockedByActiveItem) &&
                       ImGui::IsMouseHoveringRect(box.min(), box.max());
  if (&document == app.shown() || hovered)
    fill(box, faded(colour::control, &document == app.shown() ? 255 : 130), px(corner));
  const Box end = box.cut_right(px(34)).inset(px(4), (box.height() - px(26)) / 2);
  if (clickable(box, "show")) app.show(&document);

  Box lines = box.inset(0, px(6));
  lines.cut_left(px(10));
  label(lines.cut_top(lines.height() / 2), document.title, TextStyle::body, colour::text);
  const std::string status = status_text(document);
  const ImU32 tint = document.status == Document::Status::failed ? colour::danger
                     : document.is_active()                      ? colour::accent
                                                                 : colour::muted;
  const char* note = document.is_at_risk()        ? " \u00b7 not saved"
                     : document.recorded          ? " \u00b7 not exported"
                     : document.has_corrections() ? " \u00b7 corrected"
                                                  : "";
  const std::string length = short_time(document.duration_ms()) + note;
  label(lines, status.empty() ? length : status, TextStyle::small, tint);

  if (hovered) return Button{.icon = Icon::close, .hint = "Close (Ctrl+W)", .look = Button::Look::quiet}.draw(end);
  if (document.is_at_risk()) ImGui::GetWindowDrawList()->AddCircleFilled(end.centre(), px(3), colour::caution);
  return false;
}

void draw_documents(App& app, Box box) {
  label(box.cut_top(px(24), px(2)), "Recordings", TextStyle::small, colour::muted);
  if (app.documents().empty()) return label(box.cut_top(px(28)), "None open", TextStyle::body, colour::faint);
  Box list = begin_scrolling("documents", box, app.documents().size() * (px(entry_height) + px(2)));
  // The shown document is scrolled into view whenever it or the list's height changes. This remembers the last such
  // pair.
  static std::pair<uint64_t, float> revealed;
  Document* closed = nullptr;
  for (Document& document : app.documents()) {
    const Box entry = list.cut_top(px(entry_height), px(2));
    const std::pair wanted(document.id, box.height());
    if (&document == app.shown() && std::exchange(revealed, wanted) != wanted && entry.bottom > box.bottom) {
      ImGui::SetScrollY(ImGui::GetScrollY() + entry.bottom - box.bottom);
    }
    if (!ImGui::IsRectVisible(entry.min(), entry.max())) continue;
    ImGui::PushID(&document);
    if (draw_entry(app, document, entry)) closed = &document;
    ImGui::PopID();
  }
  ImGui::EndChild();
  if (closed != nullptr) app.close(*closed);
}

}  // namespace

std::string status_text(const Document& document) {
  switch (document.status) {
    case Document::Status::reading: return "Opening";
    case Document::Status::waiting: return "Waiting";
    case Document::Status::working:
      return document.progress > 0 ? fmt::format("Transcribing {:.0f}%", 100 * document.progress) : "Transcribing";
    case Document::Status::recording: return "Recording";
    case Document::Status::stopped: return document.recorded ? "Unfinished" : "Cancelled";
    case Document::Status::failed: return "Failed";
    default: return "";
  }
}

bool draw_sidebar(App& app, Box box) {
  fill(box, colour::surface);
  fill(box.cut_right(1), colour::line);
  box = box.inset(px(16), px(16));
  Box brand = box.cut_top(px(36), px(14));
  const Box mark = brand.cut_left(px(28), px(10)).inset(0, px(4));
  fill(mark, colour::accent, px(gap));
  draw_icon(Icon::logo, mark.centre(), px(17), colour::on_accent);
  label(brand, "Pinna", TextStyle::title, colour::text);

  draw_start_buttons(app, box.cut_top(px(control_height + 2), px(16)));
  const bool wants_options = draw_settings(app, box.cut_bottom(settings_height(), px(14)));
  fill(box.cut_bottom(1, px(gap)), colour::line);
  draw_documents(app, box);
  return wants_options;
}

}  // namespace pinna::demo

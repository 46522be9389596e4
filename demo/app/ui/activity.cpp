#include "demo/app/ui/activity.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/common/files.h"
#include "cli/common/text.h"
#include "demo/app/ui/widgets.h"

namespace pinna::demo {
namespace {

struct Activity {
  std::string title;
  std::string detail;
  float fraction = -1;
  bool can_cancel = true;
};

std::string time_left(double seconds) {
  constexpr double minute = 60;
  if (seconds < 1.5 * minute) return fmt::format("{:.0f} s left", std::max(std::ceil(seconds), 1.0));
  return fmt::format("{:.0f} min left", seconds / minute);
}

Activity download_activity(const Models& models) {
  const std::string title = "Downloading " + file_name(models.name());
  const uint64_t total = models.total_bytes();
  if (total == 0) return {title, "Connecting"};
  return {title, fmt::format("{} of {}", byte_size(models.downloaded_bytes()), byte_size(total)),
          static_cast<float>(models.downloaded_bytes()) / total};
}

std::optional<Activity> current_activity(const App& app) {
  const Document* document = app.shown();
  const bool waits = document != nullptr && document->status == Document::Status::waiting;
  for (const Models* models : app.needed_models()) {
    if (models->status() == Models::Status::downloading) return download_activity(*models);
    if (waits && models->status() == Models::Status::loading) return Activity{"Loading " + file_name(models->name())};
  }
  if (document == nullptr) return std::nullopt;
  if (document->status == Document::Status::reading) return Activity{.title = "Opening", .can_cancel = false};
  if (const Aligner* aligner = app.aligner(); aligner != nullptr && &aligner->document() == document)
    return Activity{"Aligning the script", "", aligner->progress() > 0 ? aligner->progress() : -1};
  if (waits && app.ready_models()) return Activity{"Waiting its turn"};
  if (document->status != Document::Status::working) return std::nullopt;
  if (document->progress <= 0)
    return Activity{"Transcribing", document->heard_ms > 0 ? short_time(document->heard_ms) : ""};
  return Activity{
      "Transcribing",
      fmt::format("{:.0f}%  \u00b7  {}", 100 * document->progress, time_left(document->seconds_left.value_or(0))),
      document->progress};
}

constexpr Button dismiss{.icon = Icon::close, .hint = "Dismiss", .look = Button::Look::quiet};
constexpr Button retry{.text = "Try again"};

int message(Box& area, const char* id, const std::string& text, ImU32 tint, std::initializer_list<Button> buttons,
            Icon icon = Icon::alert) {
  ImGui::PushID(id);
  const int pressed = banner(area, text, tint, buttons, icon);
  ImGui::PopID();
  return pressed;
}

void encoding_menu(App& app, Document& document) {
  constexpr std::pair<const char*, const char*> encodings[] = {{"Western European", "windows-1252"},
                                                               {"Central European", "windows-1250"},
                                                               {"Cyrillic", "windows-1251"},
                                                               {"Greek", "windows-1253"},
                                                               {"Turkish", "windows-1254"},
                                                               {"Hebrew", "windows-1255"},
                                                               {"Arabic", "windows-1256"},
                                                               {"Baltic", "windows-1257"},
                                                               {"Vietnamese", "windows-1258"},
                                                               {"Thai", "windows-874"},
                                                               {"Japanese", "shift_jis"},
                                                               {"Simplified Chinese", "gb18030"},
                                                               {"Traditional Chinese", "big5"},
                                                               {"Korean", "euc-kr"}};
  for (const auto& [name, encoding] : encodings) {
    if (menu_entry(name, encoding, document.encoding == encoding)) app.read_as(encoding);
  }
}

// The reader's message about an encoding ends with advice for the command line, which a menu replaces here.
void draw_failure(App& app, Document& document, Box& area) {
  const size_t advice = document.error.find("; name the file's encoding");
  if (advice != std::string::npos) {
    const Box anchor{area.right - px(280), area.top, area.right, area.top + px(control_height + gap)};
    const int pressed =
        message(area, "encoding", document.error.substr(0, advice), colour::danger, {{"Choose its encoding"}});
    if (!begin_menu("encodings", pressed == 0, anchor, anchor.width())) return;
    encoding_menu(app, document);
    ImGui::EndPopup();
  } else if (!document.has_audio()) {
    message(area, "error", document.error, colour::danger, {});
  } else if (message(area, "error", document.error, colour::danger, {retry}) == 0) {
    app.transcribe_again();
  }
}

void draw_offer(App& app, Document& document, Box& area) {
  const bool is_kept_work = document.offer->is_kept_work;
  const std::string text = is_kept_work ? "you have corrected an earlier version or a copy of this file"
                                        : file_name(document.offer->path) + " lies beside this recording";
  const Button accept{is_kept_work ? "Bring that back" : "Open it"};
  const int pressed = message(area, "offer", text, colour::accent, {dismiss, accept}, Icon::captions);
  if (pressed == 0) document.offer.reset();
  if (pressed == 1) app.accept_offer();
}

}  // namespace

void draw_problems(App& app, Box& area) {
  if (app.notice && app.notice->is_error && message(area, "notice", app.notice->text, colour::danger, {dismiss}) == 0)
    app.notice.reset();
  for (const Models* models : app.needed_models()) {
    if (models->status() != Models::Status::failed) continue;
    const std::string text = fmt::format("the model {} cannot be used: {}", file_name(models->name()), models->error());
    if (message(area, models->name().c_str(), text, colour::danger, {retry}) == 0) app.retry_model();
  }
  Document* document = app.shown();
  if (document == nullptr) return;
  if (document->is_at_risk())
    message(area, "kept", "your work cannot be kept, so export it: " + document->kept.error(), colour::danger, {});
  if (document->status == Document::Status::failed) {
    draw_failure(app, *document, area);
  } else if (!document->warning.empty() &&
             message(area, "warning", document->warning, colour::caution, {dismiss}) == 0) {
    document->warning.clear();
  }
  if (document->offer) draw_offer(app, *document, area);
}

void draw_activity(App& app, Box& area) {
  const std::optional<Activity> activity = current_activity(app);
  if (!activity) return;
  Box row = area.cut_top(px(control_height + 2), px(12));
  if (activity->can_cancel && Button{.text = "Cancel", .hint = "Esc"}.at_right(row)) app.cancel();
  row.cut_right(px(gap));
  progress_bar(row.cut_bottom(px(5), px(5)), activity->fraction);
  label(row, activity->title, TextStyle::strong, colour::text);
  label(row, activity->detail, TextStyle::small, colour::muted, Align::right);
}

void draw_toast(const App& app, const Box& area) {
  if (!app.notice || app.notice->is_error) return;
  const float width = std::min(text_size(app.notice->text, TextStyle::body).x + px(56), area.width());
  Box box = Box(area).cut_bottom(px(38)).inset(std::round((area.width() - width) / 2), 0);
  // The notice gets a Dear ImGui child window of its own, so that it is drawn above the transcript.
  begin_scrolling("toast", box, 0);
  fill(box, colour::hovered, box.height() / 2);
  draw_icon(Icon::check, box.cut_left(px(40)).centre(), px(16), colour::accent);
  box.cut_right(px(14));
  label(box, app.notice->text, TextStyle::body, colour::text);
  ImGui::EndChild();
}

}  // namespace pinna::demo

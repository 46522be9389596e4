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

std::optional<Activity> current_activity(const App& app) {
  const Models& models = app.models();
  const Document* document = app.shown();
  const std::string model = file_name(app.settings().choice.model);
  const bool waits = document != nullptr && document->status == Document::Status::waiting;
  if (models.status() == Models::Status::downloading) {
    const uint64_t total = models.total_bytes();
    if (total == 0) return Activity{"Downloading " + model, "Connecting"};
    return Activity{"Downloading " + model,
                    fmt::format("{} of {}", byte_size(models.downloaded_bytes()), byte_size(total)),
                    static_cast<float>(models.downloaded_bytes()) / total};
  }
  if (document == nullptr) return std::nullopt;
  if (document->status == Document::Status::reading) return Activity{.title = "Opening", .can_cancel = false};
  if (waits && models.status() == Models::Status::loading) return Activity{"Loading " + model};
  if (waits && models.status() == Models::Status::ready) return Activity{"Waiting its turn"};
  if (document->status != Document::Status::working) return std::nullopt;
  if (document->progress <= 0)
    return Activity{"Transcribing", document->heard_ms > 0 ? short_time(document->heard_ms) : ""};
  return Activity{
      "Transcribing",
      fmt::format("{:.0f}%  \u00b7  {}", 100 * document->progress, time_left(document->seconds_left.value_or(0))),
      document->progress};
}

}  // namespace

void draw_problems(App& app, Box& area) {
  const Button dismiss{.icon = Icon::close, .hint = "Dismiss", .look = Button::Look::quiet};
  const Button retry{.text = "Try again"};
  const auto problem = [&area](const char* id, const std::string& message, ImU32 tint, const Button* action) {
    ImGui::PushID(id);
    const bool pressed = banner(area, message, tint, action);
    ImGui::PopID();
    return pressed;
  };
  if (app.notice && app.notice->is_error && problem("notice", app.notice->text, colour::danger, &dismiss))
    app.notice.reset();
  if (app.models().status() == Models::Status::failed &&
      problem("model", "the model cannot be used: " + app.models().error(), colour::danger, &retry)) {
    app.retry_model();
  }
  Document* document = app.shown();
  if (document == nullptr) return;
  if (document->status == Document::Status::failed) {
    if (problem("error", document->error, colour::danger, document->has_audio() ? &retry : nullptr))
      app.transcribe_again();
  } else if (!document->warning.empty() && problem("warning", document->warning, colour::caution, &dismiss)) {
    document->warning.clear();
  }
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

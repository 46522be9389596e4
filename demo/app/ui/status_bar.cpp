#include "demo/app/ui/status_bar.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/common/files.h"
#include "demo/app/ui/widgets.h"

namespace pinna::demo {
namespace {

constexpr float frame_budget_ms = 4;

std::pair<std::string, ImU32> model_status(const App& app) {
  const Models& models = app.models();
  const std::string name = file_name(app.settings().choice.model);
  switch (models.status()) {
    case Models::Status::absent: return {name + " is not downloaded yet", colour::faint};
    case Models::Status::downloading: return {"Downloading " + name, colour::caution};
    case Models::Status::loading: return {"Loading " + name, colour::caution};
    case Models::Status::failed: return {name + " cannot be used", colour::danger};
    default: break;
  }
  const pinna_device& device = *models.ready()->info()->device;
  return {fmt::format("{} on {}  \u00b7  {}", name, backend_title(device.backend), device.name), colour::accent};
}

std::string speed_text(const Document& document) {
  std::string text = fmt::format("{:.{}f}\u00d7 real time", document.speed, document.speed < 10 ? 1 : 0);
  if (document.caption_delay_ms) text += fmt::format(", {:.1f} s behind", *document.caption_delay_ms / 1000.0);
  return text;
}

void draw_frame_graph(Box box, std::span<const float> frame_ms) {
  fill(Box(box).cut_bottom(1), colour::line);
  for (auto ms = frame_ms.rbegin(); ms != frame_ms.rend() && box.width() >= px(2); ++ms) {
    const float height = std::max(box.height() * std::min(*ms / frame_budget_ms, 1.0F), 1.0F);
    fill(box.cut_right(px(1), px(1)).cut_bottom(height), *ms > frame_budget_ms ? colour::caution : colour::muted);
  }
}

}  // namespace

bool draw_status_bar(const App& app, Box box, std::span<const float> frame_ms) {
  fill(box, colour::surface);
  fill(box.cut_top(1), colour::line);
  box = box.inset(px(16), 0);

  const Box help = box.cut_right(text_size("Shortcuts", TextStyle::small).x, px(margin));
  const bool wants_help = clickable(help, "shortcuts");
  label(help, "Shortcuts", TextStyle::small, ImGui::IsItemHovered() ? colour::text : colour::muted);

  Box frames = box.cut_right(px(150), px(margin));
  clickable(frames, "frames");
  tooltip("The app's own work for each of the last frames. The graph is 4 ms high.");
  label(frames.cut_right(px(50)), fmt::format("{:.1f} ms", frame_ms.empty() ? 0 : frame_ms.back()), TextStyle::small,
        colour::muted, Align::right);
  draw_frame_graph(frames.inset(0, px(7)), frame_ms);

  if (const Document* document = app.shown(); document != nullptr && document->speed > 0) {
    const std::string speed = speed_text(*document);
    label(box.cut_right(text_size(speed, TextStyle::small).x, px(margin)), speed, TextStyle::small, colour::text);
  }

  const auto [text, tint] = model_status(app);
  clickable(box, "model");
  tooltip(app.models().warning());
  draw_icon(Icon::record, box.cut_left(px(gap), px(gap)).centre(), px(12), tint);
  label(box, text, TextStyle::small, colour::muted);
  return wants_help;
}

}  // namespace pinna::demo

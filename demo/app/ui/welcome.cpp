#include "demo/app/ui/welcome.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "demo/app/ui/widgets.h"

namespace pinna::demo {
namespace {

// Draws a decorative waveform that fades out at both ends.
void draw_ornament(const Box& box) {
  constexpr int reach = 16;
  for (int bar = -reach; bar <= reach; ++bar) {
    const float envelope = std::exp(-2.6F * bar * bar / (reach * reach));
    const float half = std::max(px(2), box.height() / 2 * envelope * (0.35F + 0.65F * std::abs(std::cos(bar * 0.83F))));
    const float left = std::round(box.centre().x) + bar * px(8) - px(2);
    fill({left, box.middle() - half, left + px(4), box.middle() + half}, faded(colour::accent, 50 + 205 * envelope),
         px(2));
  }
}

std::string footnote(const App& app) {
  if (app.models().status() != Models::Status::absent) return "Your recordings never leave this computer.";
  return fmt::format("The {} model is downloaded when it is first needed.", app.settings().choice.model);
}

}  // namespace

void draw_welcome(App& app, const Box& box, const std::string& sample_path) {
  Box column = box.inset(0, std::max(0.0F, std::round((box.height() - px(310)) / 2)));
  draw_ornament(column.cut_top(px(72), px(28)));
  label(column.cut_top(px(36), px(gap)), "Turn speech into text", TextStyle::headline, colour::text, Align::centre);
  label(column.cut_top(px(22), px(28)), "Drop an audio or video file here, or start below.", TextStyle::body,
        colour::muted, Align::centre);

  const Button open{.text = "Open a file", .icon = Icon::folder, .look = Button::Look::primary};
  const Button record{.text = "Record", .icon = Icon::record};
  const Button sample{.text = "Try the sample", .icon = Icon::play};
  const float row_width = open.width() + record.width() + sample.width() + 2 * px(gap);
  Box row = column.cut_top(px(38), px(28)).inset(std::round((box.width() - row_width) / 2), 0);
  ImGui::PushID("welcome");
  if (open.at_left(row)) app.choose_files();
  if (record.at_left(row)) app.toggle_recording();
  if (sample.at_left(row)) app.open(sample_path);
  ImGui::PopID();
  label(column.cut_top(px(20)), footnote(app), TextStyle::small, colour::muted, Align::centre);
}

}  // namespace pinna::demo

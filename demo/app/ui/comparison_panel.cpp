#include "demo/app/ui/comparison_panel.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/common/files.h"
#include "cli/common/names.h"
#include "demo/app/ui/dialogs.h"
#include "demo/app/ui/widgets.h"

namespace pinna::demo {
namespace {

using Run = Comparison::Run;

std::string time_text(const Run& run, int64_t duration_ms) {
  switch (run.status) {
    case Run::Status::waiting: return "Waiting";
    case Run::Status::loading: return "Loading";
    case Run::Status::working: return fmt::format("{:.1f} s so far", run.seconds);
    case Run::Status::done:
      return fmt::format("{:.2f} s  \u00b7  {:.1f}\u00d7 real time", run.seconds, duration_ms / (1000 * run.seconds));
    default: return "Cannot run";
  }
}

void draw_run(Box& area, const Run& run, double longest_seconds, int64_t duration_ms) {
  const bool done = run.status == Run::Status::done;
  Box line = area.cut_top(px(22), px(4));
  const std::string time = time_text(run, duration_ms);
  label(line.cut_right(text_size(time, TextStyle::body).x, px(margin)), time, TextStyle::body,
        done ? colour::text : colour::muted);
  label(line.cut_left(px(60)), backend_title(run.device.backend), TextStyle::strong, colour::text);
  if (run.device.usable) label(line, run.device.name, TextStyle::body, colour::muted);
  if (run.status == Run::Status::failed)
    return paragraph(area, sentence(run.remark), TextStyle::small, colour::muted, px(16));

  const float share = run.seconds > 0 ? std::max(run.seconds / longest_seconds, 0.01) : 0;
  progress_bar(area.cut_top(px(10), px(6)), share, done ? colour::accent : colour::faint);
  const std::string verdict = !done                ? ""
                              : run.is_baseline    ? "the transcript that any other is compared with"
                              : run.remark.empty() ? "the same transcript"
                                                   : run.remark;
  paragraph(area, done ? sentence(verdict) : "", TextStyle::small, run.remark.empty() ? colour::muted : colour::caution,
            px(16));
}

}  // namespace

void draw_comparison(App& app) {
  dialog("Compare devices", app.comparison() != nullptr && !app.question(), 560, [&app](Box& area) {
    const Comparison& comparison = *app.comparison();
    const ModelChoice& choice = app.settings().choice;
    paragraph(area,
              fmt::format("{} with {} at {} precision, one device at a time. Loading is not counted.",
                          comparison.document().title, file_name(choice.model), precision_names.at(choice.precision)),
              TextStyle::body, colour::muted, px(margin));
    const double longest = std::ranges::max_element(comparison.runs(), {}, &Run::seconds)->seconds;
    for (const Run& run : comparison.runs()) draw_run(area, run, longest, comparison.document().duration_ms());
    area.top -= px(16);
    Box row = cut_button_row(area);
    if (Button{.text = comparison.finished() ? "Close" : "Cancel"}.at_right(row)) app.end_comparison();
  });
}

}  // namespace pinna::demo

#include "demo/app/ui/toolbar.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "demo/app/ui/widgets.h"

namespace pinna::demo {

void Toolbar::undo(Document& document) {
  commit_draft(document);
  revealed_ = document.transcript.undo();
}

void Toolbar::redo(Document& document) {
  commit_draft(document);
  revealed_ = document.transcript.redo();
}

const std::vector<size_t>& Toolbar::faulty(const Document& document, const CueLimits& limits) {
  const std::tuple wanted(document.id, document.transcript.revision(), limits);
  if (std::exchange(checked_, wanted) == wanted) return faulty_;
  faulty_.clear();
  for (size_t index = 0; index < document.transcript.size(); ++index) {
    if (document.transcript.faults(index, limits).any()) faulty_.push_back(index);
  }
  return faulty_;
}

void Toolbar::go_to_fault(App& app, const Document& document) {
  const std::vector<size_t>& cues = faulty(document, app.settings().cue_limits);
  if (cues.empty()) return;
  const auto start_of = [&document](size_t index) { return document.transcript[index].from_ms; };
  const auto next = std::ranges::upper_bound(cues, app.player().position_ms(), {}, start_of);
  revealed_ = next == cues.end() ? cues.front() : *next;
  app.seek(start_of(*revealed_));
}

void Toolbar::draw_cue_row(App& app, const Document& document, Box row) {
  const size_t count = document.transcript.size();
  const size_t faults = faulty(document, app.settings().cue_limits).size();
  const Button make{"Make cues", Icon::captions, "Regroup the words as cues that keep the rules (Ctrl+B)",
                    Button::Look::plain, app.can_make_cues()};
  if (make.at_right(row)) app.make_cues();
  draw_icon(faults > 0 ? Icon::alert : Icon::check, row.cut_left(px(36)).centre(), px(15),
            faults > 0 ? colour::caution : colour::accent);
  const std::string text = faults > 0
                               ? fmt::format("{} of {} cues {} a rule", faults, count, faults == 1 ? "breaks" : "break")
                           : count == 1 ? "The cue keeps the rules"
                                        : fmt::format("All {} cues keep the rules", count);
  label(row.cut_left(std::ceil(text_size(text, TextStyle::body).x), px(gap)), text, TextStyle::body, colour::muted);
  if (faults > 0 && Button{"Next", Icon::none, "Go to the next of them (F8)", Button::Look::quiet}.at_left(row))
    go_to_fault(app, document);
}

std::optional<size_t> Toolbar::draw(App& app, Document& document, Box& area) {
  Box row = area.cut_top(px(control_height), px(gap));
  Settings settings = app.settings();
  for (const bool subtitles : {false, true}) {
    const Button view{subtitles ? "Subtitles" : "Transcript", Icon::none, "Ctrl+T",
                      settings.subtitles == subtitles ? Button::Look::plain : Button::Look::quiet};
    if (!view.draw(row.cut_left(view.width(), px(2)))) continue;
    settings.subtitles = subtitles;
    app.change_settings(settings);
  }
  row.cut_left(px(gap));
  const EditableTranscript& transcript = document.transcript;
  if (Button{"", Icon::undo, "Undo (Ctrl+Z)", Button::Look::quiet, transcript.can_undo()}.draw(row.cut_left(px(30))))
    undo(document);
  if (Button{"", Icon::redo, "Redo (Ctrl+Y)", Button::Look::quiet, transcript.can_redo()}.draw(row.cut_left(px(30))))
    redo(document);
  if (search_.draw(document, row, area)) revealed_ = search_.current(document)->segment;
  if (settings.subtitles && !transcript.empty()) draw_cue_row(app, document, area.cut_top(px(control_height), px(gap)));
  return std::exchange(revealed_, std::nullopt);
}

}  // namespace pinna::demo

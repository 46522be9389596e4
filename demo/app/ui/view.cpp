#include "demo/app/ui/view.h"

#include <imgui_internal.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "demo/app/ui/activity.h"
#include "demo/app/ui/comparison_panel.h"
#include "demo/app/ui/dialogs.h"
#include "demo/app/ui/header.h"
#include "demo/app/ui/shortcuts.h"
#include "demo/app/ui/sidebar.h"
#include "demo/app/ui/status_bar.h"
#include "demo/app/ui/text_field.h"
#include "demo/app/ui/welcome.h"
#include "demo/app/ui/widgets.h"

namespace pinna::demo {
namespace {

constexpr float widest_content = 1100;

// A video stands beside the transcript, and leaves it room for a line of a subtitle where it can.
bool draw_transcript(View& view, Document& document, Box area) {
  if (const std::optional<size_t> revealed = view.toolbar.draw(view.app, document, area))
    view.transcript.reveal(*revealed);
  if (view.app.shows_video()) {
    const float width = std::round(std::max(area.width() - px(530), area.width() * 0.39F));
    view.video.draw(view.app, document, area.cut_right(width, px(gap)).inset(0, px(6)));
  }
  return view.transcript.draw(view.app, document, area, view.toolbar.search().current(document));
}

bool draw_document(View& view, Document& document, Box area) {
  const Settings& settings = view.app.settings();
  fonts().set_language(document.info.language.empty() ? settings.language : document.info.language);
  const float timeline_height =
      std::clamp(std::round(area.height() * 0.28F), px(132), px(220)) + (settings.subtitles ? px(16) : 0);
  draw_header(view.app, document, area.cut_top(px(46), px(14)));
  draw_problems(view.app, area);
  bool unfinished = false;
  const bool is_silent = document.status == Document::Status::failed && document.duration_ms() == 0;
  if (document.clip && !is_silent) {
    unfinished = view.timeline.draw(view.app, document, area.cut_top(timeline_height, px(14)),
                                    view.toolbar.faulty(document, settings.cue_limits));
  }
  draw_activity(view.app, area);
  if (!is_silent) return draw_transcript(view, document, area) || unfinished;
  draw_welcome(view.app, area, view.sample_path);
  return false;
}

}  // namespace

bool View::draw(std::span<const float> frame_ms) {
  Box window{0, 0, ImGui::GetIO().DisplaySize.x, ImGui::GetIO().DisplaySize.y};
  if (std::exchange(closes_menus, false)) ImGui::ClosePopupsExceptModals();
  ImGui::SetNextWindowPos(window.min());
  ImGui::SetNextWindowSize(window.size());
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, ImVec2(0, 0));
  ImGui::Begin("Pinna", nullptr,
               ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_NoMove | ImGuiWindowFlags_NoBackground |
                   ImGuiWindowFlags_NoScrollWithMouse | ImGuiWindowFlags_NoBringToFrontOnFocus);
  ImGui::PopStyleVar();

  shows_shortcuts |= draw_status_bar(app, window.cut_bottom(px(30)), frame_ms);
  if (draw_sidebar(app, window.cut_left(px(window.width() < px(900) ? 232 : 264)))) options.open(app);
  Box area = window.inset(std::max(px(margin), std::round((window.width() - px(widest_content)) / 2)), 0);
  area.cut_top(px(16));
  bool unfinished = false;
  if (Document* document = app.shown()) {
    unfinished = draw_document(*this, *document, area);
  } else {
    draw_problems(app, area);
    draw_activity(app, area);
    draw_welcome(app, area, sample_path);
  }
  draw_toast(app, area.inset(0, px(16)));
  draw_question(app);
  draw_comparison(app);
  options.draw(app);
  draw_shortcuts(*this);
  ImGui::End();
  finish_fields();
  return unfinished || fonts().busy();
}

std::string View::window_title() const {
  const Document* document = app.shown();
  if (document == nullptr) return "Pinna";
  const std::string status = app.question()      ? question_title
                             : options.is_open() ? options_title
                             : document->draft   ? "Correcting"
                                                 : status_text(*document);
  return (document->is_at_risk() ? "*" : "") + document->title + (status.empty() ? "" : " - " + status) + " - Pinna";
}

}  // namespace pinna::demo

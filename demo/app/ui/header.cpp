#include "demo/app/ui/header.h"

#include <fmt/core.h>

#include <array>

#include "cli/common/text.h"
#include "demo/app/state/nearby_files.h"
#include "demo/app/ui/widgets.h"

namespace pinna::demo {
namespace {

int32_t track_in_use(const Document& document) {
  return document.track > 0 ? document.track : document.streams.default_track;
}

std::string summary(const App& app, const Document& document) {
  if (document.duration_ms() == 0) return {};
  std::string text = short_time(document.duration_ms());
  for (const std::string& part : {app.models().language_name(document.info.language), document.info.model_shape}) {
    if (!part.empty()) text += "  \u00b7  " + part;
  }
  if (document.streams.tracks.size() > 1)
    text += fmt::format("  \u00b7  Audio track {} of {}", track_in_use(document), document.streams.tracks.size());
  return text;
}

void more_menu(App& app, const Document& document) {
  if (menu_entry("Align a script\u2026", "Ctrl+L", false, app.can_align())) app.choose_script();
  if (menu_entry("Compare devices", "Ctrl+K", false, app.can_compare())) app.compare();
  if (is_transcript_name(document.opened_path) && menu_entry("Revert to the file", "", false, !document.is_active()))
    app.revert();
  const std::vector<AudioTrack>& tracks = document.streams.tracks;
  for (int32_t track = 1; tracks.size() > 1 && track <= std::ssize(tracks); ++track) {
    const bool is_used = track == track_in_use(document);
    if (menu_entry(fmt::format("Audio track {}", track), tracks[track - 1].language, is_used) && !is_used)
      app.choose_track(track);
  }
}

void export_menu(App& app, const Document& document) {
  struct Kind {
    const char* name;
    Format format;
  };
  constexpr std::array kinds{Kind{"Plain text", Format::txt}, Kind{"SubRip subtitles", Format::srt},
                             Kind{"WebVTT subtitles", Format::vtt}, Kind{"JSON, to open again", Format::full_json}};
  for (const Kind& kind : kinds) {
    if (menu_entry(kind.name, extension(kind.format), false)) app.choose_export(kind.format);
  }
  if (document.recorded && menu_entry("The recorded sound", ".wav", false)) app.choose_export(std::nullopt);
}

}  // namespace

void copy_transcript(App& app) {
  Document* document = app.shown();
  if (document == nullptr || document->transcript.empty()) return;
  commit_draft(*document);
  ImGui::SetClipboardText(
      format_transcript(Format::txt, document->info, copy_of(document->transcript.segments())).c_str());
  app.notice = {"Copied the transcript"};
}

void draw_header(App& app, Document& document, Box box) {
  const bool roomy = box.width() >= px(720);
  const bool has_text = !document.transcript.empty();
  const auto action = [roomy](const char* text, Icon icon, const char* hint, bool enabled) {
    return Button{roomy ? text : "", icon, hint, Button::Look::plain, enabled};
  };
  Box row = box.inset(0, (box.height() - px(control_height)) / 2);

  const bool can_export = has_text || document.recorded;
  const Button save{"Export", Icon::save, "", can_export ? Button::Look::primary : Button::Look::plain, can_export};
  const Box anchor = row.cut_right(save.width(), px(gap));
  if (begin_menu("export", save.draw(anchor), anchor, px(250))) {
    export_menu(app, document);
    ImGui::EndPopup();
  }
  if (action("Copy", Icon::copy, "Copy the transcript (Ctrl+C)", has_text).at_right(row)) copy_transcript(app);
  if (action("", Icon::again, "Transcribe again with the current settings (F5)",
             document.has_audio() && !document.is_active())
          .at_right(row)) {
    app.transcribe_again();
  }
  const Box more = row.cut_right(px(control_height), px(gap));
  if (begin_menu("more", action("", Icon::more, "Scripts, audio tracks and more", true).draw(more), more, px(260))) {
    more_menu(app, document);
    ImGui::EndPopup();
  }

  box.right = row.right - px(gap);
  label(box.cut_top(px(26)), document.title, TextStyle::title, colour::text);
  label(box, summary(app, document), TextStyle::small, colour::muted);
}

}  // namespace pinna::demo

#include "demo/app/ui/shortcuts.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "demo/app/ui/dialogs.h"
#include "demo/app/ui/header.h"
#include "demo/app/ui/input.h"
#include "demo/app/ui/text_field.h"
#include "demo/app/ui/widgets.h"

namespace pinna::demo {
namespace {

constexpr int64_t skip_ms = 5000;
constexpr std::array repeating_keys{SDLK_LEFT, SDLK_RIGHT, SDLK_UP, SDLK_DOWN, SDLK_F3, SDLK_F8, SDLK_z, SDLK_y};
constexpr float text_zoom_step = 0.125F;

// While the user types in a text field, that field gets the unmodified keys, Ctrl+C and undo, and their shortcuts do
// not fire. Modifiers are read from the key's event, since the keyboard's state may have moved on after a slow frame.
enum class Chord { plain, shift, control, control_unless_typing, control_shift, any_time, shift_any_time };

struct Shortcut {
  SDL_Keycode key;
  Chord chord;
  // This is the key's label in the help. It is null if another entry's label already covers this shortcut.
  const char* keys;
  const char* help;
  void (*act)(View& view);
};

void change(View& view, void (*edit)(Settings&)) {
  Settings settings = view.app.settings();
  edit(settings);
  settings.zoom = std::clamp(settings.zoom, Settings::least_zoom, Settings::most_zoom);
  view.app.change_settings(settings);
}

void larger_text(View& view) {
  change(view, [](Settings& settings) { settings.zoom += text_zoom_step; });
}
void smaller_text(View& view) {
  change(view, [](Settings& settings) { settings.zoom -= text_zoom_step; });
}
void switch_plot(View& view) {
  change(view, [](Settings& settings) { settings.spectrogram = !settings.spectrogram; });
}
void zoom_in(View& view) { view.timeline.zoom(2); }
void skip(View& view, int64_t ms) { view.app.seek(view.app.player().position_ms() + ms); }

void switch_view(View& view) {
  change(view, [](Settings& settings) { settings.subtitles = !settings.subtitles; });
}

// Turns an action on the shown document into a shortcut's action.
template <void (*act)(View&, Document&)>
void on_shown(View& view) {
  if (view.app.shown() != nullptr) act(view, *view.app.shown());
}

template <void (*edit)(Document&, int64_t)>
void at_playhead(View& view) {
  if (view.app.shown() != nullptr) edit(*view.app.shown(), view.app.player().position_ms());
}

void close(View& view, Document& document) { view.app.close(document); }
void go_to_fault(View& view, Document& document) { view.toolbar.go_to_fault(view.app, document); }
void redo(View& view, Document& document) { view.toolbar.redo(document); }
void undo(View& view, Document& document) { view.toolbar.undo(document); }

// In a pause, the segment at the playhead is the one before the pause.
void correct(View& view, Document& document) {
  view.transcript.correct(document, document.transcript.segment_at(view.app.player().position_ms()));
}

void insert(View& view, Document& document) {
  if (document.is_active()) return;
  if (const std::optional<size_t> index = insert_segment(document, view.app.player().position_ms())) {
    view.transcript.correct(document, *index);
    document.draft->text.clear();
  }
}

template <int direction>
void go_to_segment(View& view, Document& document) {
  const EditableTranscript& transcript = document.transcript;
  const int64_t ms = view.app.player().position_ms();
  if (transcript.empty()) return;
  size_t index = transcript.segment_at(direction < 0 ? ms - 1 : ms);
  if (direction > 0 && transcript[index].from_ms <= ms && index + 1 < transcript.size()) ++index;
  view.app.seek(transcript[index].from_ms);
}

constexpr auto shortcuts = std::to_array<Shortcut>({
    {SDLK_o, Chord::control, "Ctrl+O", "Open files", [](View& view) { view.app.choose_files(); }},
    {SDLK_r, Chord::control, "Ctrl+R", "Record, or stop", [](View& view) { view.app.toggle_recording(); }},
    {SDLK_F5, Chord::any_time, "F5", "Transcribe again", [](View& view) { view.app.transcribe_again(); }},
    {SDLK_ESCAPE, Chord::plain, "Esc", "Cancel", [](View& view) { view.app.cancel(); }},
    {SDLK_COMMA, Chord::control, "Ctrl+,", "Options", [](View& view) { view.options.open(view.app); }},
    {SDLK_l, Chord::control, "Ctrl+L", "Align a script", [](View& view) { view.app.choose_script(); }},
    {SDLK_d, Chord::control, "Ctrl+D", "Next device", [](View& view) { view.app.choose_next_device(); }},
    {SDLK_k, Chord::control, "Ctrl+K", "Compare devices", [](View& view) { view.app.compare(); }},
    {SDLK_s, Chord::control, "Ctrl+S", "Export as JSON", [](View& view) { view.app.choose_export(Format::full_json); }},
    {SDLK_e, Chord::control, "Ctrl+E", "Export subtitles", [](View& view) { view.app.choose_export(Format::srt); }},
    {SDLK_w, Chord::control, "Ctrl+W", "Close", on_shown<close>},
    {SDLK_q, Chord::control, "Ctrl+Q", "Quit", [](View& view) { view.app.quit(); }},
    {SDLK_SPACE, Chord::plain, "Space", "Play or pause", [](View& view) { view.app.toggle_playback(); }},
    {SDLK_SPACE, Chord::control, nullptr, nullptr, [](View& view) { view.app.toggle_playback(); }},
    {SDLK_UP, Chord::plain, "Up, Down", "Previous, next segment", on_shown<go_to_segment<-1>>},
    {SDLK_DOWN, Chord::plain, nullptr, nullptr, on_shown<go_to_segment<1>>},
    {SDLK_LEFT, Chord::plain, "Left, Right", "Skip five seconds", [](View& view) { skip(view, -skip_ms); }},
    {SDLK_RIGHT, Chord::plain, nullptr, nullptr, [](View& view) { skip(view, skip_ms); }},
    {SDLK_MINUS, Chord::plain, "+, -", "Zoom the timeline", [](View& view) { view.timeline.zoom(0.5); }},
    {SDLK_PLUS, Chord::plain, nullptr, nullptr, zoom_in},
    {SDLK_EQUALS, Chord::plain, nullptr, nullptr, zoom_in},
    {SDLK_EQUALS, Chord::shift, nullptr, nullptr, zoom_in},
    {SDLK_g, Chord::control, "Ctrl+G", "Wave or spectrum", switch_plot},
    {SDLK_f, Chord::control, "Ctrl+F", "Search", [](View&) { SearchBar::focus(); }},
    {SDLK_h, Chord::control, "Ctrl+H", "Replace", [](View& view) { view.toolbar.search().open_replacement(); }},
    {SDLK_F3, Chord::any_time, "F3", "Next match", [](View& view) { view.toolbar.search().step(1); }},
    {SDLK_F3, Chord::shift_any_time, nullptr, nullptr, [](View& view) { view.toolbar.search().step(-1); }},
    {SDLK_F2, Chord::plain, "F2", "Correct text and times", on_shown<correct>},
    {SDLK_RETURN, Chord::control, "Ctrl+Enter", "Split", at_playhead<split_segment>},
    {SDLK_j, Chord::control, "Ctrl+J", "Merge with the next", at_playhead<merge_with_next>},
    {SDLK_INSERT, Chord::plain, "Insert, Delete", "Add, delete a segment", on_shown<insert>},
    {SDLK_DELETE, Chord::plain, nullptr, nullptr, at_playhead<remove_segment>},
    {SDLK_z, Chord::control_unless_typing, "Ctrl+Z, Y", "Undo, redo", on_shown<undo>},
    {SDLK_y, Chord::control_unless_typing, nullptr, nullptr, on_shown<redo>},
    {SDLK_z, Chord::control_shift, nullptr, nullptr, on_shown<redo>},
    {SDLK_t, Chord::control, "Ctrl+T", "Transcript or subtitles", switch_view},
    {SDLK_b, Chord::control, "Ctrl+B", "Make cues", [](View& view) { view.app.make_cues(); }},
    {SDLK_F8, Chord::plain, "F8", "Next cue with a fault", on_shown<go_to_fault>},
    {SDLK_c, Chord::control_unless_typing, "Ctrl+C", "Copy the transcript",
     [](View& view) { copy_transcript(view.app); }},
    {SDLK_MINUS, Chord::control, "Ctrl +, -", "Larger, smaller", smaller_text},
    {SDLK_PLUS, Chord::control, nullptr, nullptr, larger_text},
    {SDLK_EQUALS, Chord::control, nullptr, nullptr, larger_text},
    {SDLK_F1, Chord::any_time, "F1", "This list", [](View& view) { view.shows_shortcuts = true; }},
});

bool is_pressed(const Shortcut& shortcut, const SDL_Keysym& key) {
  const bool control = has_control(key);
  const bool shift = (key.mod & KMOD_SHIFT) != 0;
  const bool typing = is_typing();
  if (key.sym != shortcut.key) return false;
  switch (shortcut.chord) {
    case Chord::plain: return !control && !shift && !typing;
    case Chord::shift: return !control && shift && !typing;
    case Chord::control: return control;
    case Chord::control_unless_typing: return control && !shift && !typing;
    case Chord::control_shift: return control && shift && !typing;
    case Chord::shift_any_time: return shift;
    default: return !shift;
  }
}

void close_overlay(View& view) {
  if (view.app.question()) return view.app.answer(Answer::go_back);
  view.app.end_comparison();
  view.options.close();
  view.shows_shortcuts = false;
  view.closes_menus = true;
}

}  // namespace

void handle_key(View& view, const SDL_KeyboardEvent& event) {
  const SDL_Keysym key = in_latin(event.keysym);
  if (event.repeat != 0 && std::ranges::count(repeating_keys, key.sym) == 0) return;
  if (ImGui::IsPopupOpen("", ImGuiPopupFlags_AnyPopup) && key.sym != SDLK_q) {
    if (key.sym == SDLK_ESCAPE) close_overlay(view);
    if (key.sym == SDLK_RETURN) view.app.answer(Answer::export_first);
    return;
  }
  for (const Shortcut& shortcut : shortcuts) {
    if (is_pressed(shortcut, key)) shortcut.act(view);
  }
}

void draw_shortcuts(View& view) {
  dialog("Keyboard shortcuts", view.shows_shortcuts && !view.app.question(), 600, [&view](Box& area) {
    const auto rows =
        (std::ranges::count_if(shortcuts, [](const Shortcut& shortcut) { return shortcut.keys != nullptr; }) + 1) / 2;
    const float row_height = std::min(px(28), std::floor((ImGui::GetIO().DisplaySize.y - px(150)) / rows));
    Box table = area.cut_top(rows * row_height);
    Box column = table.cut_left(table.width() / 2);
    for (const Shortcut& shortcut : shortcuts) {
      if (shortcut.keys == nullptr) continue;
      if (column.height() < 1) column = table;
      Box row = column.cut_top(row_height);
      const Box cap = row.cut_left(px(108))
                          .cut_left(std::round(text_size(shortcut.keys, TextStyle::small).x) + px(14))
                          .inset(0, px(2));
      fill(cap, colour::hovered, px(4));
      label(cap, shortcut.keys, TextStyle::small, colour::text, Align::centre);
      label(row, shortcut.help, TextStyle::body, colour::muted);
    }
    Box row = cut_button_row(area);
    if (Button{.text = "Close"}.at_right(row)) view.shows_shortcuts = false;
  });
}

}  // namespace pinna::demo

#include "demo/app/ui/shortcuts.h"

#include <algorithm>
#include <array>

#include "demo/app/ui/dialogs.h"
#include "demo/app/ui/header.h"
#include "demo/app/ui/widgets.h"

namespace pinna::demo {
namespace {

constexpr int64_t skip_ms = 5000;
constexpr float text_zoom_step = 0.125F;

// While the user types in a text field, that field gets the unmodified keys and Ctrl+C, and their shortcuts do not
// fire.
enum class Chord { plain, shift, control, control_unless_typing, any_time };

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

void close_shown(View& view) {
  if (view.app.shown() != nullptr) view.app.close(*view.app.shown());
}

constexpr auto shortcuts = std::to_array<Shortcut>({
    {SDLK_o, Chord::control, "Ctrl+O", "Open files", [](View& view) { view.app.choose_files(); }},
    {SDLK_r, Chord::control, "Ctrl+R", "Record, or stop", [](View& view) { view.app.toggle_recording(); }},
    {SDLK_F5, Chord::any_time, "F5", "Transcribe again", [](View& view) { view.app.transcribe_again(); }},
    {SDLK_ESCAPE, Chord::plain, "Esc", "Cancel", [](View& view) { view.app.cancel(); }},
    {SDLK_d, Chord::control, "Ctrl+D", "Next device", [](View& view) { view.app.choose_next_device(); }},
    {SDLK_k, Chord::control, "Ctrl+K", "Compare devices", [](View& view) { view.app.compare(); }},
    {SDLK_s, Chord::control, "Ctrl+S", "Export as JSON", [](View& view) { view.app.choose_export(Format::full_json); }},
    {SDLK_e, Chord::control, "Ctrl+E", "Export subtitles", [](View& view) { view.app.choose_export(Format::srt); }},
    {SDLK_w, Chord::control, "Ctrl+W", "Close the recording", close_shown},
    {SDLK_q, Chord::control, "Ctrl+Q", "Quit", [](View& view) { view.app.quit(); }},
    {SDLK_SPACE, Chord::plain, "Space", "Play or pause", [](View& view) { view.app.toggle_playback(); }},
    {SDLK_LEFT, Chord::plain, "Left, Right", "Skip five seconds", [](View& view) { skip(view, -skip_ms); }},
    {SDLK_RIGHT, Chord::plain, nullptr, nullptr, [](View& view) { skip(view, skip_ms); }},
    {SDLK_MINUS, Chord::plain, "+, -", "Zoom the timeline", [](View& view) { view.timeline.zoom(0.5); }},
    {SDLK_PLUS, Chord::plain, nullptr, nullptr, zoom_in},
    {SDLK_EQUALS, Chord::plain, nullptr, nullptr, zoom_in},
    {SDLK_EQUALS, Chord::shift, nullptr, nullptr, zoom_in},
    {SDLK_g, Chord::control, "Ctrl+G", "Wave or spectrum", switch_plot},
    {SDLK_f, Chord::control, "Ctrl+F", "Search", [](View& view) { view.transcript.search().focus(); }},
    {SDLK_F3, Chord::any_time, "F3", "Next match",
     [](View& view) { view.transcript.search().step((SDL_GetModState() & KMOD_SHIFT) != 0 ? -1 : 1); }},
    {SDLK_F2, Chord::plain, "F2", "Correct the text", [](View& view) { view.transcript.correct_current(view.app); }},
    {SDLK_c, Chord::control_unless_typing, "Ctrl+C", "Copy the transcript",
     [](View& view) { copy_transcript(view.app); }},
    {SDLK_MINUS, Chord::control, "Ctrl +, -", "Larger, smaller", smaller_text},
    {SDLK_PLUS, Chord::control, nullptr, nullptr, larger_text},
    {SDLK_EQUALS, Chord::control, nullptr, nullptr, larger_text},
    {SDLK_F1, Chord::any_time, "F1", "This list", [](View& view) { view.shows_shortcuts = true; }},
});

// On a Cyrillic or Greek keyboard layout, a letter key acts as the Latin letter at the same position.
SDL_Keysym in_latin(SDL_Keysym key) {
  const bool letter = key.scancode >= SDL_SCANCODE_A && key.scancode <= SDL_SCANCODE_Z;
  if (letter && key.sym > SDLK_DELETE) key.sym = SDLK_a + static_cast<int>(key.scancode - SDL_SCANCODE_A);
  return key;
}

bool is_pressed(const Shortcut& shortcut, const SDL_Keysym& key) {
  const bool control = (key.mod & KMOD_CTRL) != 0;
  const bool shift = (key.mod & KMOD_SHIFT) != 0;
  const bool typing = ImGui::GetIO().WantTextInput;
  if (key.sym != shortcut.key) return false;
  switch (shortcut.chord) {
    case Chord::plain: return !control && !shift && !typing;
    case Chord::shift: return !control && shift && !typing;
    case Chord::control: return control;
    case Chord::control_unless_typing: return control && !typing;
    default: return true;
  }
}

void close_overlay(View& view) {
  if (view.app.question()) return view.app.answer(Answer::go_back);
  view.app.end_comparison();
  view.shows_shortcuts = false;
  view.closes_menus = true;
}

}  // namespace

void handle_key(View& view, const SDL_KeyboardEvent& event) {
  const SDL_Keysym key = in_latin(event.keysym);
  if (event.repeat != 0 && key.sym != SDLK_LEFT && key.sym != SDLK_RIGHT && key.sym != SDLK_F3) return;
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
  dialog("Keyboard shortcuts", view.shows_shortcuts && !view.app.question(), 540, [&view](Box& area) {
    const auto rows =
        (std::ranges::count_if(shortcuts, [](const Shortcut& shortcut) { return shortcut.keys != nullptr; }) + 1) / 2;
    Box table = area.cut_top(rows * px(28));
    Box column = table.cut_left(table.width() / 2);
    for (const Shortcut& shortcut : shortcuts) {
      if (shortcut.keys == nullptr) continue;
      if (column.height() < 1) column = table;
      Box row = column.cut_top(px(28));
      const Box cap = row.cut_left(px(96))
                          .cut_left(std::round(text_size(shortcut.keys, TextStyle::small).x) + px(14))
                          .inset(0, px(3));
      fill(cap, colour::hovered, px(4));
      label(cap, shortcut.keys, TextStyle::small, colour::text, Align::centre);
      label(row, shortcut.help, TextStyle::body, colour::muted);
    }
    Box row = cut_button_row(area);
    if (Button{.text = "Close"}.at_right(row)) view.shows_shortcuts = false;
  });
}

}  // namespace pinna::demo

#include "demo/app/ui/options_dialog.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "cli/common/text.h"
#include "demo/app/ui/dialogs.h"
#include "demo/app/ui/text_field.h"
#include "demo/app/ui/widgets.h"

namespace pinna::demo {
namespace {

constexpr TextField prompt_field{
    .id = "prompt", .hint = "Text whose style and spelling the model follows", .has_lines = true};
constexpr TextField boost_field{.id = "boost", .hint = "Names and terms, separated by commas", .has_lines = true};
constexpr int most_offered_speakers = 8;

void heading(Box& area, const char* text) { label(area.cut_top(px(20), px(4)), text, TextStyle::small, colour::muted); }

std::string speakers_title(int speakers) {
  switch (speakers) {
    case Settings::no_speakers: return "Not told apart";
    case Settings::speakers_by_channel: return "One on each channel";
    case 0: return "Told apart by voice";
    default: return fmt::format("{} voices", speakers);
  }
}

void speakers_menu(int& speakers) {
  std::vector<int> choices{Settings::no_speakers, Settings::speakers_by_channel, 0};
  for (int count = 2; count <= most_offered_speakers; ++count) choices.push_back(count);
  for (const int choice : choices) {
    if (menu_entry(speakers_title(choice), choice == 0 ? "Finds their number" : "", speakers == choice))
      speakers = choice;
  }
}

}  // namespace

std::string options_summary(const Settings& settings) {
  std::string list;
  for (const auto& [is_used, name] :
       {std::pair(settings.translate, "translation"), std::pair(settings.speakers != Settings::no_speakers, "speakers"),
        std::pair(!trimmed(settings.prompt).empty(), "prompt"), std::pair(!trimmed(settings.boost).empty(), "boost")}) {
    if (is_used) list += (list.empty() ? "" : ", ") + std::string(name);
  }
  return list.empty() ? "None" : capitalised(list);
}

void OptionsDialog::open(const App& app) {
  settings_ = app.settings();
  for (size_t index = 0; index < limits_.size(); ++index)
    limits_[index] = std::to_string(settings_->cue_limits.*cue_limit_fields[index].value);
  problem_.clear();
  prompt_field.focus();
}

bool OptionsDialog::draw_recognition(Box& area) {
  heading(area, "Prompt");
  bool entered = prompt_field.draw(area.cut_top(px(60), px(12)), settings_->prompt) == TextField::Result::entered;
  heading(area, "Boosted words");
  entered |= boost_field.draw(area.cut_top(px(42), px(12)), settings_->boost) == TextField::Result::entered;
  heading(area, "Speakers");
  const Box anchor = area.cut_top(px(30), px(12));
  if (begin_menu("speakers", drop_down(anchor, "speakers", speakers_title(settings_->speakers)), anchor,
                 anchor.width())) {
    speakers_menu(settings_->speakers);
    ImGui::EndPopup();
  }
  check_box(area.cut_top(px(24)), "Translate into English", settings_->translate);
  return entered;
}

bool OptionsDialog::draw_limits(Box& area) {
  heading(area, "Limits of a cue");
  bool entered = false;
  for (size_t index = 0; index < limits_.size(); ++index) {
    Box row = area.cut_top(px(30), px(6));
    const TextField field{.id = cue_limit_fields[index].key};
    entered |= field.draw(row.cut_right(px(64), px(gap)), limits_[index]) == TextField::Result::entered;
    label(row, cue_limit_fields[index].title, TextStyle::body, colour::text);
  }
  return entered;
}

bool OptionsDialog::apply(App& app) {
  for (size_t index = 0; index < limits_.size(); ++index) {
    const CueLimitField& field = cue_limit_fields[index];
    const std::string_view text = trimmed(limits_[index]);
    int& value = settings_->cue_limits.*field.value;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error == std::errc() && end == text.data() + text.size() && value >= field.least && value <= field.most)
      continue;
    problem_ =
        fmt::format("\u201c{}\u201d must be a whole number from {} to {}.", field.title, field.least, field.most);
    return false;
  }
  app.change_settings(*settings_);
  close();
  return true;
}

void OptionsDialog::draw(App& app) {
  dialog(options_title, is_open() && !app.question(), 620, [this, &app](Box& area) {
    Box right = area;
    Box left = right.cut_left(std::round(area.width() * 0.56F), px(28));
    bool done = draw_recognition(left);
    done |= draw_limits(right);
    area.top = std::max(left.top, right.top);
    if (!problem_.empty()) label(area.cut_top(px(28)).cut_bottom(px(18)), problem_, TextStyle::body, colour::danger);
    Box row = cut_button_row(area);
    done |= Button{.text = "Done", .look = Button::Look::primary}.at_right(row);
    if (Button{.text = "Cancel"}.at_right(row)) return close();
    const Document* document = app.shown();
    const bool can_repeat = document != nullptr && document->has_audio() && !document->is_active();
    const bool repeats = can_repeat && Button{.text = "Transcribe again", .icon = Icon::again}.at_left(row);
    if ((done || repeats) && apply(app) && repeats) app.transcribe_again();
  });
}

}  // namespace pinna::demo

#include "demo/app/ui/speaker_label.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "demo/app/state/editing.h"
#include "demo/app/ui/text_field.h"
#include "demo/app/ui/widgets.h"

namespace pinna::demo {
namespace {

// None of these is near the amber that marks a fault.
constexpr std::array speaker_colours{colour::accent, rgb(0xb79cf5), rgb(0xf29ab8), rgb(0x7db4f5),
                                     rgb(0xa9d47c),  rgb(0xf0a088), rgb(0xdc8fe8), rgb(0xb4c2d6)};
constexpr TextField name_field{.id = "speaker", .hint = "Name"};

}  // namespace

std::string speaker_name(const std::string& speaker) {
  return speaker.empty() ? "Unknown" : is_unnamed(speaker) ? "Speaker " + speaker : speaker;
}

ImU32 speaker_colour(const EditableTranscript& transcript, const std::string& speaker) {
  const std::vector<std::string>& speakers = transcript.speakers();
  if (speaker.empty()) return colour::accent;
  return speaker_colours[(std::ranges::find(speakers, speaker) - speakers.begin()) % speaker_colours.size()];
}

void SpeakerLabel::draw(const Document& document, size_t segment, Box row) {
  const std::string& speaker = document.transcript[segment].speaker;
  if (document_id_ != document.id || segment_ != segment) {
    const std::string name = speaker_name(speaker);
    const Box box = row.cut_left(std::min(std::ceil(text_size(name, TextStyle::strong).x), row.width()));
    const bool is_clicked = clickable(box, "speaker's name");
    if (ImGui::IsItemHovered()) ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
    tooltip("Click to rename this speaker");
    label(box, name, TextStyle::strong, speaker_colour(document.transcript, speaker));
    if (!is_clicked) return;
    document_id_ = document.id;
    segment_ = segment;
    old_name_ = speaker;
    name_ = is_unnamed(speaker) ? "" : speaker;
    return name_field.focus(/*selects_all=*/true);
  }
  row.left -= px(7);
  const TextField::Result result = name_field.draw(row.cut_left(px(200)), name_);
  if (result == TextField::Result::cancelled) document_id_ = 0;
  if (result == TextField::Result::entered) stop_typing();
}

void SpeakerLabel::finish(Document& document) {
  if (document_id_ != 0 && !name_field.has_focus() && std::exchange(document_id_, 0) == document.id)
    rename_speaker(document, old_name_, name_);
}

}  // namespace pinna::demo

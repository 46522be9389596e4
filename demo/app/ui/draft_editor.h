// Draws the segment that is being corrected: its text, its times, and the buttons that split, merge and delete it.
#pragma once

#include "demo/app/state/document.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

enum class DraftAction { none, commit, discard, split, merge, remove, next_speaker };

void focus_draft();
float draft_height(const Draft& draft, float width);
// The caller carries out the action once the list has been drawn, since that may change the segments.
DraftAction draw_draft(Document& document, Box row);

}  // namespace pinna::demo

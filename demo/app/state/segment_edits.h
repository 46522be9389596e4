// The changes that can be made to a segment. Each keeps its words joining to its text, and keeps their times as far as
// it can. The model's tokens are dropped where they no longer apply.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>

#include "cli/common/transcript.h"

namespace pinna::demo {

// Returns the text with each line trimmed, and without empty lines or control characters.
std::string tidy_lines(const std::string& text);

// Rebuilds the words after the text has changed. Unchanged words at either end keep their times, even if a line break
// has come or gone before them, and the new words share the time between them evenly.
void retime_words(Segment& segment);

Segment with_text(Segment segment, const std::string& text);

// If the words do not fit between the new times, they are squeezed or moved until they do.
Segment with_times(Segment segment, TimeSpan span);

// `offset` counts bytes of the text. Returns nothing if either part would be empty.
std::optional<std::pair<Segment, Segment>> split_at(const Segment& segment, size_t offset);

// The second segment's text continues the first one's last line.
Segment merged(Segment first, const Segment& second);

}  // namespace pinna::demo

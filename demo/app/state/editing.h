// The edits that the user can make to a document. Each is one step of its undo history, and each first commits the
// draft, if there is one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "demo/app/state/document.h"

namespace pinna::demo {

// Reads a time such as "1:02:03.456", "2:03,4" or "123".
std::optional<int64_t> parse_time(std::string_view text);

void begin_draft(Document& document, size_t segment);
// An empty text removes the segment. If the times cannot be used, the text is still kept, and the document's warning
// says what is wrong with them.
void commit_draft(Document& document);

// These act on the draft's segment if there is a draft, and otherwise on the segment at `playhead_ms`. The split is at
// the draft's caret, or before the word at the playhead.
void split_segment(Document& document, int64_t playhead_ms);
void merge_with_next(Document& document, int64_t playhead_ms);
void remove_segment(Document& document, int64_t playhead_ms);

// Adds a segment that starts at `ms`, or after the segment there, and returns its index. It is for speech that the
// model missed, so nothing is added where there is no gap.
std::optional<size_t> insert_segment(Document& document, int64_t ms);

// A blank name changes nothing.
void rename_speaker(Document& document, const std::string& old_name, const std::string& name);
// Gives the draft's segment to the speaker after its own, and leaves the draft open.
void give_to_next_speaker(Document& document);

struct Edge {
  bool operator==(const Edge&) const = default;

  size_t segment = 0;
  bool is_start = false;
};

// Returns the time nearest to `ms` that an edge can be moved to.
int64_t reachable_ms(const Document& document, Edge edge, int64_t ms);
// If the edge moves into a neighbouring segment, that segment gives way.
void move_edge(Document& document, Edge edge, int64_t ms);

}  // namespace pinna::demo

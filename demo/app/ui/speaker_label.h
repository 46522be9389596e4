// Names and colours the speakers, and lets the user rename them.
#pragma once

#include <string>

#include "demo/app/state/document.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

// A speaker who is known only by a number is called "Speaker 0", as in the exports.
std::string speaker_name(const std::string& speaker);
// The speakers get their colours in the order in which they first speak. Text without a speaker has the accent colour.
ImU32 speaker_colour(const EditableTranscript& transcript, const std::string& speaker);

class SpeakerLabel {
 public:
  // Draws the name above a segment. A click on it turns it into a field.
  void draw(const Document& document, size_t segment, Box row);
  // Call this once the list has been drawn. It renames the speaker if the user has finished typing.
  void finish(Document& document);

 private:
  uint64_t document_id_ = 0;
  size_t segment_ = 0;
  std::string old_name_;
  std::string name_;
};

}  // namespace pinna::demo

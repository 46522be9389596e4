// Whisper's bans and timestamp rules, as the phases that ProcessLogits reads.
#pragma once

#include <vector>

#include "compute/device.h"
#include "models/whisper/checkpoint.h"
#include "models/whisper/tokenizer.h"

namespace pinna::whisper {

enum PhaseId : int32_t {
  // With timestamps, the output is segments of: an opening timestamp, text, a closing timestamp.
  phase_first_timestamp,
  phase_opened,
  phase_text,
  phase_closed,
  // Without.
  phase_first_plain,
  phase_plain,
  // Without, and with no text banned: for when an automaton says what may come.
  phase_listed,
  phase_count,
};

// Rules with these phases, and room for `automata` TokenAutomatons.
Rules upload_rules(Device& device, const Checkpoint& checkpoint, const Tokenizer& tokenizer, int automata);

}  // namespace pinna::whisper

// Whisper's suppressed tokens and timestamp grammar, as the table of phases that the ProcessLogits op reads.
#pragma once

#include "models/whisper/checkpoint.h"
#include "models/whisper/tokenizer.h"
#include "scheduling/device_queue.h"

namespace pinna::whisper {

enum PhaseId : int32_t {
  // With timestamp tokens, the output is a series of segments: an opening timestamp, text, and a closing timestamp.
  phase_first_timestamp,
  phase_opened,
  phase_text,
  phase_closed,
  // Without timestamp tokens, the output is text alone, which may not start with a blank.
  phase_first_plain,
  phase_plain,
  // This suppresses no text token. It is for searches in which an automaton says what may come.
  phase_listed,
  phase_count,
};

// Returns rules with these phases on the device, and with room for `automata` TokenAutomatons.
Rules upload_rules(DeviceQueue& queue, const Checkpoint& checkpoint, const Tokenizer& tokenizer, int automata,
                   const JobContext& job_context);

}  // namespace pinna::whisper

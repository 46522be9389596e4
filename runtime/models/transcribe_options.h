// The options of a transcription, once the C API has checked them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "decoding/command_list.h"
#include "decoding/fallback.h"

namespace pinna {

class SpeechModel;

inline constexpr int default_beams = 5;  // File jobs use this many unless they are told otherwise.

struct Voice {
  std::string name;
  std::vector<float> embedding;  // This has a length of 1.
};

struct SpeakerOptions {
  uint64_t model = 0;  // This is the speaker encoder's handle, or 0 for none.
  std::vector<Voice> voices;
  int count = 0;  // With 0, the number of speakers is to be found.
  bool separate_channels = false;
};

// The fields mean what their namesakes in pinna_transcribe_options do.
struct TranscribeOptions {
  enum class Procedure { pinna, reference, reference_fixed_seek };

  // The language is chosen among these, or among all if the list is empty. Without a list, the model's files decide.
  std::optional<std::vector<std::string>> languages;
  std::optional<bool> translate;  // If this is not set, the model's files decide.
  bool detect_language_only = false;
  std::string prompt;
  std::vector<std::string> boost;
  Commands commands;
  bool word_times = false;

  bool use_vad = true;
  Procedure procedure = Procedure::pinna;
  int64_t offset_ms = 0;
  int64_t duration_ms = 0;
  int batch = 1;

  int beam_size = 1;
  int best_of = 5;
  FallbackOptions fallback;
  int max_history = -1;
  uint32_t seed = 0;
  bool carry_prompt = false;
  bool timestamp_tokens = true;
  SpeakerOptions speakers;
  uint64_t align_model_handle = 0;
  SpeechModel* align_model = nullptr;  // The job sets this, once the handle's model has loaded.

  bool follows_reference() const { return procedure != Procedure::pinna; }
};

}  // namespace pinna

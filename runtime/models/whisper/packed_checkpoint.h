// Whisper in a packed model. The weights have openai/whisper's names, and the tokens have decoding's ids. The config
// has the fields of transformers' config.json and generation_config.json that Pinna reads, and `added_tokens`.
#pragma once

#include "models/speech_model.h"
#include "models/whisper/checkpoint.h"

namespace pinna::whisper {

ModelContents contents_of(const Checkpoint& checkpoint);
Checkpoint open_packed(PackedModel packed);

}  // namespace pinna::whisper

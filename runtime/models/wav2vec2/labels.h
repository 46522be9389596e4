// The labels of a CTC head, from the files of transformers' Wav2Vec2CTCTokenizer.
#pragma once

#include "models/wav2vec2/config.h"

namespace pinna::wav2vec2 {

// Gives the config the blank and the texts of `count` labels. Special tokens, such as <unk>, get no text.
void read_labels(const std::string& folder, int64_t count, Config& config);

}  // namespace pinna::wav2vec2

// Fits a tokenizer's vocabulary to the rows of a checkpoint's token embedding.
//
// Decoding expects three ranges of ids: text tokens, then control tokens, then timestamps up to the end. A fine-tune
// that adds tokens puts them after the timestamps, and may pad the embedding with rows that are no token. Such a model
// is renumbered as it loads: the added tokens move to the end of the text tokens, and the padding is dropped.
#pragma once

#include <string>

#include "formats/vocabulary.h"
#include "models/whisper/checkpoint.h"

namespace pinna::whisper {

// Sets the checkpoint's `tokens`. On entry, its vocabulary size, its suppressed ids and the embedding that it reads are
// in the file's numbering; afterwards they are in decoding's. Fails if the vocabulary is not this model's.
void attach_vocabulary(Vocabulary vocabulary, Checkpoint& checkpoint);

// Reads the tokenizer in `folder` for a model whose embedding has `stored_rows` rows: a tokenizer.json, a vocab.json or
// one of openai/whisper's .tiktoken files. If there is none that fits, the message names `source` and the remedy.
Vocabulary read_vocabulary(const std::string& folder, const std::string& source, int stored_rows);

}  // namespace pinna::whisper

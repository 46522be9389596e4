// Whisper's tokenizer: byte-level BPE for text, and the ids of the control and timestamp tokens.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/whisper/dimensions.h"
#include "text/bpe.h"
#include "text/transcript.h"

namespace pinna::whisper {

inline constexpr int timestamp_count = audio_positions + 1;

// The ids that follow the text tokens, in ascending order. The timestamps run from `first_timestamp` to the last id.
struct SpecialTokens {
  // `vocabulary` counts all of the model's tokens, including the `added_tokens` that a fine-tune appended.
  explicit SpecialTokens(int vocabulary, int added_tokens = 0);

  bool is_text(int32_t id) const { return id < end_of_text; }
  bool is_timestamp(int32_t id) const { return id >= first_timestamp; }
  int64_t timestamp_ms(int32_t id) const { return (id - first_timestamp) * position_ms; }

  bool multilingual;  // An English-only model's prompt has no language token and no task token.
  int languages;      // The model knows this many of languages(), counted from the first.
  int32_t end_of_text;
  int32_t start_of_transcript;
  int32_t first_language;
  int32_t translate;
  int32_t transcribe;
  int32_t start_of_lm;
  int32_t start_of_previous;
  int32_t no_speech;
  int32_t no_timestamps;
  int32_t first_timestamp;
};

// A Tokenizer is immutable, so any thread may use it.
class Tokenizer {
 public:
  // The arguments are a Checkpoint's `tokens`, `dimensions.vocabulary` and `dimensions.added_tokens`.
  Tokenizer(std::vector<std::string> tokens, int vocabulary, int added_tokens = 0);

  const SpecialTokens& special() const { return special_; }

  // Returns text tokens only, so "<|endoftext|>" is encoded as ordinary characters. Fails if `text` is not UTF-8.
  std::vector<int32_t> encode(std::string_view text) const { return bpe_.encode(text); }

  // A text token's bytes may begin or end in the middle of a character. Any other token has none.
  std::string_view bytes(int32_t id) const { return bpe_.bytes(id); }

  // Joins the text tokens into valid UTF-8, and skips the others.
  std::string decode(std::span<const int32_t> ids) const { return bpe_.decode(ids); }

  // Returns the sorted ids of the brackets, musical notes and speaker tags that openai/whisper always suppresses.
  std::vector<int32_t> non_speech_tokens() const;

 private:
  SpecialTokens special_;
  ByteLevelBpe bpe_;
};

// Builds a segment, without word times, from its tokens (timestamps included) and a probability for each. A character
// whose bytes span several tokens goes into the text of the last of them.
Segment make_segment(const Tokenizer& tokenizer, std::span<const int32_t> ids, std::span<const float> probabilities,
                     int64_t from_ms, int64_t to_ms);

}  // namespace pinna::whisper

// Between text and Whisper's token ids, by byte-level BPE.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/whisper/dimensions.h"
#include "text/transcript.h"

namespace pinna::whisper {

inline constexpr int timestamp_count = audio_positions + 1;

// The ids after the text tokens, in their order.
struct SpecialTokens {
  explicit SpecialTokens(int vocabulary);

  bool is_text(int32_t id) const { return id < end_of_text; }
  bool is_timestamp(int32_t id) const { return id >= first_timestamp; }
  int64_t timestamp_ms(int32_t id) const { return (id - first_timestamp) * position_ms; }

  bool multilingual;  // if not, a prompt has no language or task token
  int languages;      // how many of languages() the model knows: 1 if it is not multilingual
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

// Immutable, so any thread may use it.
class Tokenizer {
 public:
  // `tokens` are a Checkpoint's.
  Tokenizer(std::vector<std::string> tokens, int vocabulary);
  ~Tokenizer();
  Tokenizer(Tokenizer&&) noexcept;
  Tokenizer& operator=(Tokenizer&&) noexcept;

  const SpecialTokens& special() const { return special_; }

  // Gives text tokens only: "<|endoftext|>" is spelt out. Fails if `text` is not UTF-8.
  std::vector<int32_t> encode(std::string_view text) const;

  // Empty for a special token. They may begin or end in the middle of a character.
  std::string_view bytes(int32_t id) const;

  // The text tokens' text, as valid UTF-8.
  std::string decode(std::span<const int32_t> ids) const;

  // The text tokens of brackets, music notes and speaker tags, which openai/whisper always bans. Sorted.
  std::vector<int32_t> non_speech_tokens() const;

 private:
  struct Encoder;

  SpecialTokens special_;
  std::vector<std::string> tokens_;
  std::unique_ptr<const Encoder> encoder_;
};

// A segment without words, from its tokens, timestamps included, and a probability for each.
Segment make_segment(const Tokenizer& tokenizer, std::span<const int32_t> ids, std::span<const float> probabilities,
                     int64_t from_ms, int64_t to_ms);

}  // namespace pinna::whisper

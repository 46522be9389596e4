#include "models/whisper/tokenizer.h"

#include <set>
#include <utility>

#include "core/error.h"
#include "core/text.h"

namespace pinna::whisper {

SpecialTokens::SpecialTokens(int vocabulary, int added_tokens) {
  const int published_vocabulary = vocabulary - added_tokens;
  const int language_tokens = published_vocabulary == v3_vocabulary ? 100 : 99;
  multilingual = published_vocabulary != english_vocabulary;
  languages = multilingual ? language_tokens : 1;
  first_timestamp = vocabulary - timestamp_count;
  no_timestamps = first_timestamp - 1;
  no_speech = no_timestamps - 1;
  start_of_previous = no_speech - 1;
  start_of_lm = start_of_previous - 1;
  transcribe = start_of_lm - 1;
  translate = transcribe - 1;
  first_language = translate - language_tokens;
  start_of_transcript = first_language - 1;
  end_of_text = start_of_transcript - 1;
}

Tokenizer::Tokenizer(std::vector<std::string> tokens, int vocabulary, int added_tokens)
    : special_(vocabulary, added_tokens), bpe_(std::move(tokens)) {}

std::vector<int32_t> Tokenizer::non_speech_tokens() const {
  constexpr const char* symbols[] = {"\"",  "#",  "(",  ")",   "*",   "+",   "/",   ":",  ";",   "<",  "=",  ">",
                                     "@",   "[",  "\\", "]",   "^",   "_",   "`",   "{",  "|",   "}",  "~",  "「",
                                     "」",  "『", "』", "<<",  ">>",  "<<<", ">>>", "--", "---", "-(", "-[", "('",
                                     "(\"", "((", "))", "(((", ")))", "[[",  "]]",  "{{", "}}",  "♪♪", "♪♪♪"};
  // No letter begins with the same bytes as a musical note, so a note's first token can be suppressed by itself.
  constexpr const char* notes[] = {"♩", "♪", "♫", "♬", "♭", "♮", "♯"};
  // A hyphen or an apostrophe may be inside a word, but may not begin one.
  std::set<int32_t> suppressed = {encode(" -").front(), encode(" '").front()};
  for (const char* space : {"", " "}) {
    for (const char* note : notes) suppressed.insert(encode(concat(space, note)).front());
    for (const char* symbol : symbols) {
      if (const auto ids = encode(concat(space, symbol)); ids.size() == 1) suppressed.insert(ids.front());
    }
  }
  return {suppressed.begin(), suppressed.end()};
}

Segment make_segment(const Tokenizer& tokenizer, std::span<const int32_t> ids, std::span<const float> probabilities,
                     int64_t from_ms, int64_t to_ms) {
  const SpecialTokens& special = tokenizer.special();
  size_t text_end = ids.size();
  while (text_end > 0 && !special.is_text(ids[text_end - 1])) --text_end;

  Segment segment{.from_ms = from_ms, .to_ms = to_ms};
  std::string pending;
  for (size_t i = 0; i < ids.size(); ++i) {
    pending += tokenizer.bytes(ids[i]);
    const size_t whole = pending.size() - (i + 1 < text_end ? unfinished_utf8(pending) : 0);
    std::string text = valid_utf8(std::string_view(pending).substr(0, whole));
    pending.erase(0, whole);
    segment.text += text;
    segment.tokens.push_back({ids[i], probabilities[i], from_ms, to_ms, std::move(text), !special.is_text(ids[i])});
  }
  return segment;
}

}  // namespace pinna::whisper

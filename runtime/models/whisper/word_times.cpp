// Alignment hands a pause to the word beside it, so a word that comes out long at
// the edge of a sentence or a segment is cut back.
#include "models/whisper/word_times.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "core/error.h"
#include "core/text.h"
#include "models/whisper/languages.h"
#include "models/whisper/tokenizer.h"

namespace pinna::whisper {
namespace {

constexpr std::string_view ascii_punctuation = R"(!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~)";
constexpr std::string_view opening_marks = "\"'“¿([{-";
constexpr std::string_view closing_marks = "\"'.。,，!！?？:：”)]}、";
constexpr std::string_view sentence_ends = ".。!！?？";
constexpr int64_t longest_typical_ms = 700;
constexpr int64_t timestamp_slack_ms = 500;  // A word may stick out of its segment's timestamps by this much.

// Tests for a substring, as openai/whisper does, so several marks count only if the list has them in that order.
bool among(std::string_view text, std::string_view marks) { return marks.find(text) != std::string_view::npos; }

int64_t length_ms(const Word& word) { return word.to_ms - word.from_ms; }

// A word or a part of one, and the tokens that spell it.
struct Piece : Word {
  std::vector<Token*> tokens;

  void append(const Piece& other) {
    text += other.text;
    tokens.insert(tokens.end(), other.tokens.begin(), other.tokens.end());
  }
};

using Pieces = std::vector<Piece>;

// Splits a segment into the shortest runs of tokens that end on a whole UTF-8 character.
Pieces split_characters(const Tokenizer& tokenizer, Segment& segment) {
  Pieces pieces;
  std::string bytes;
  for (Token& token : segment.tokens) {
    if (token.special) continue;
    if (unfinished_utf8(bytes) == 0) pieces.emplace_back();
    bytes += tokenizer.bytes(token.id);
    pieces.back().text += token.text;
    pieces.back().tokens.push_back(&token);
  }
  return pieces;
}

// Merges each piece into the previous one if `joins` says so of their texts. The previous piece keeps its times.
template <class Predicate>
Pieces join_to_previous(Pieces pieces, Predicate joins) {
  Pieces joined;
  for (Piece& piece : pieces) {
    if (!joined.empty() && joins(joined.back().text, piece.text)) {
      joined.back().append(piece);
    } else {
      joined.push_back(std::move(piece));
    }
  }
  return joined;
}

// Splits a segment into words. At this stage a punctuation mark is a word of its own.
Pieces split_words(const Tokenizer& tokenizer, int language, Segment& segment) {
  const bool spaced = separates_words(language);
  return join_to_previous(split_characters(tokenizer, segment), [spaced](std::string_view, std::string_view text) {
    return spaced && !text.starts_with(' ') && !among(trim(text), ascii_punctuation);
  });
}

// Gives a word its times and probability. `next` is the index of its first token among the window's text tokens, and
// is moved past its last.
void time_word(const WindowAlignment& alignment, Piece& word, size_t& next) {
  if (next + word.tokens.size() >= alignment.token_starts_ms.size()) {
    fail(ErrorCode::internal, "a window has more tokens than were aligned");
  }
  for (Token* token : word.tokens) {
    word.probability += alignment.probabilities.empty() ? token->probability : alignment.probabilities[next];
    token->from_ms = alignment.window_start_ms + alignment.token_starts_ms[next];
    token->to_ms = alignment.window_start_ms + alignment.token_starts_ms[++next];
  }
  word.probability /= static_cast<float>(word.tokens.size());
  word.from_ms = word.tokens.front()->from_ms;
  word.to_ms = word.tokens.back()->to_ms;
}

// Returns the median duration of the words that have one, but no more than `longest_typical_ms`.
int64_t typical_length_ms(std::span<Piece* const> words) {
  std::vector<int64_t> lengths;
  for (const Piece* word : words) {
    if (length_ms(*word) > 0) lengths.push_back(length_ms(*word));
  }
  if (lengths.empty()) return 0;
  std::sort(lengths.begin(), lengths.end());
  return std::min(longest_typical_ms, (lengths[(lengths.size() - 1) / 2] + lengths[lengths.size() / 2]) / 2);
}

void shorten_at_sentence_ends(std::span<Piece* const> words, int64_t longest_ms) {
  for (size_t i = 1; i < words.size(); ++i) {
    Piece& word = *words[i];
    if (length_ms(word) <= longest_ms) continue;
    if (among(word.text, sentence_ends)) {
      word.to_ms = word.from_ms + longest_ms;
    } else if (among(words[i - 1]->text, sentence_ends)) {
      word.from_ms = word.to_ms - longest_ms;
    }
  }
}

// Joins each punctuation mark to the word that it opens or closes. The word keeps its own times and probability.
Pieces attach_punctuation(Pieces words) {
  for (auto i = std::ssize(words) - 2; i >= 0; --i) {
    Piece& mark = words[i];
    if (!mark.text.starts_with(' ') || !among(trim(mark.text), opening_marks)) continue;
    Piece& word = words[i + 1];
    word.text.insert(0, mark.text);
    word.tokens.insert(word.tokens.begin(), mark.tokens.begin(), mark.tokens.end());
    words.erase(words.begin() + i);
  }
  return join_to_previous(std::move(words), [](std::string_view word, std::string_view mark) {
    return !word.ends_with(' ') && among(mark, closing_marks);
  });
}

void shorten_after_pause(Pieces& words, int64_t typical_ms, int64_t last_speech_ms) {
  const int64_t longest_ms = 2 * typical_ms;
  Piece& first = words[0];
  Piece* second = words.size() > 1 ? &words[1] : nullptr;
  if (first.to_ms - last_speech_ms <= 2 * longest_ms) return;
  const bool pair_too_long = second != nullptr && second->to_ms - first.from_ms > 2 * longest_ms;
  if (length_ms(first) <= longest_ms && !pair_too_long) return;
  if (second != nullptr && length_ms(*second) > longest_ms) {
    first.to_ms = second->from_ms = std::max(second->to_ms / 2, second->to_ms - longest_ms);
  }
  first.from_ms = std::max<int64_t>(0, first.to_ms - longest_ms);
}

// Moves the segment's edges to those of its words. But a word that reaches far past a timestamp is cut back instead.
void agree_on_edges(Piece& first, Piece& last, int64_t typical_ms, Segment& segment) {
  if (segment.from_ms < first.to_ms && segment.from_ms - timestamp_slack_ms > first.from_ms) {
    first.from_ms = std::max<int64_t>(0, std::min(first.to_ms - typical_ms, segment.from_ms));
  } else {
    segment.from_ms = first.from_ms;
  }
  if (segment.to_ms > last.from_ms && segment.to_ms + timestamp_slack_ms < last.to_ms) {
    last.to_ms = std::max(last.from_ms + typical_ms, segment.to_ms);
  } else {
    segment.to_ms = last.to_ms;
  }
}

// Adjusts the tokens' times so that each word's tokens fill it exactly, and a special token takes no time.
void fit_tokens(const Pieces& words, Segment& segment) {
  for (const Piece& word : words) {
    int64_t spoken_ms = word.from_ms;
    for (Token* token : word.tokens) {
      token->from_ms = spoken_ms;
      token->to_ms = spoken_ms = std::max(spoken_ms, std::min(token->to_ms, word.to_ms));
    }
    word.tokens.back()->to_ms = word.to_ms;
  }
  int64_t spoken_ms = segment.from_ms;
  for (Token& token : segment.tokens) {
    if (token.special) token.from_ms = token.to_ms = spoken_ms;
    spoken_ms = token.to_ms;
  }
}

}  // namespace

// Unlike in openai/whisper, no word or mark crosses from one segment into the next, so a segment's words spell its
// text.
void add_word_times(const Tokenizer& tokenizer, const WindowAlignment& alignment, std::span<Segment> segments) {
  std::vector<Pieces> words_by_segment(segments.size());
  std::vector<Piece*> window_words;
  size_t next_token = 0;
  for (size_t i = 0; i < segments.size(); ++i) {
    words_by_segment[i] = split_words(tokenizer, alignment.language, segments[i]);
    for (Piece& word : words_by_segment[i]) {
      time_word(alignment, word, next_token);
      window_words.push_back(&word);
    }
  }
  const int64_t typical_ms = typical_length_ms(window_words);
  shorten_at_sentence_ends(window_words, 2 * typical_ms);

  int64_t last_speech_ms = alignment.last_speech_ms;
  for (size_t i = 0; i < segments.size(); ++i) {
    Pieces words = attach_punctuation(std::move(words_by_segment[i]));
    if (words.empty()) continue;
    shorten_after_pause(words, typical_ms, last_speech_ms);
    agree_on_edges(words.front(), words.back(), typical_ms, segments[i]);
    fit_tokens(words, segments[i]);
    segments[i].words.assign(words.begin(), words.end());
    last_speech_ms = segments[i].to_ms;
  }
}

}  // namespace pinna::whisper

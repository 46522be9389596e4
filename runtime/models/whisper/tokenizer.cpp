#include "models/whisper/tokenizer.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <new>
#include <queue>
#include <set>
#include <unordered_map>
#include <utility>

#include "core/error.h"
#include "core/text.h"

namespace pinna::whisper {
namespace {

// Tokens never cross the borders of these pieces. Every character is in one.
constexpr const char* piece_pattern = R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

constexpr int32_t no_token = -1;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

template <class T>
Owned<T> own(T* created, void (*free)(T*)) {
  if (created == nullptr) throw std::bad_alloc();
  return {created, free};
}

Owned<pcre2_code> compile_pattern() {
  int error = 0;
  size_t position = 0;
  return own(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(piece_pattern), PCRE2_ZERO_TERMINATED,
                           PCRE2_UTF | PCRE2_UCP | PCRE2_ANCHORED, &error, &position, nullptr),
             pcre2_code_free);
}

// Two neighbouring parts of a piece that would join into a token. The lowest id goes first, and then the leftmost.
struct Merge {
  int32_t id;
  int begin;
  int middle;
  int end;

  auto operator<=>(const Merge&) const = default;
};

}  // namespace

struct Tokenizer::Encoder {
  std::unordered_map<std::string_view, int32_t> ids;
  Owned<pcre2_code> pattern = compile_pattern();

  int32_t find(std::string_view bytes) const {
    const auto found = ids.find(bytes);
    return found != ids.end() ? found->second : no_token;
  }

  std::vector<std::string_view> split(std::string_view text) const;
  std::vector<std::string_view> merge_bytes(std::string_view piece) const;
};

std::vector<std::string_view> Tokenizer::Encoder::split(std::string_view text) const {
  if (valid_utf8(text) != text) fail(ErrorCode::invalid_argument, "the text is not valid UTF-8");
  const auto match = own(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  std::vector<std::string_view> pieces;
  for (size_t begin = 0; begin < text.size(); begin += pieces.back().size()) {
    const int result = pcre2_match(pattern.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), begin,
                                   PCRE2_NO_UTF_CHECK, match.get(), nullptr);
    if (result == PCRE2_ERROR_NOMEMORY) throw std::bad_alloc();
    if (result < 0) fail(ErrorCode::limit, "the text cannot be split into words (PCRE2 error ", result, ")");
    pieces.push_back(text.substr(begin, pcre2_get_ovector_pointer(match.get())[1] - begin));
  }
  return pieces;
}

// The parts are a linked list of their first bytes' positions, and the merges a heap, so a long piece is not quadratic.
std::vector<std::string_view> Tokenizer::Encoder::merge_bytes(std::string_view piece) const {
  if (find(piece) != no_token) return {piece};
  constexpr int gone = -1;
  const int size = static_cast<int>(piece.size());
  std::vector<int> next(size + 1, gone);
  std::vector<int> previous(size + 1, gone);
  for (int i = 0; i < size; ++i) previous[next[i] = i + 1] = i;

  std::priority_queue<Merge, std::vector<Merge>, std::greater<>> merges;
  const auto offer = [&](int begin) {
    if (begin == gone || next[begin] == size) return;
    const int end = next[next[begin]];
    const int32_t id = find(piece.substr(begin, end - begin));
    if (id != no_token) merges.push({id, begin, next[begin], end});
  };
  for (int i = 0; i < size; ++i) offer(i);
  while (!merges.empty()) {
    const auto [id, begin, middle, end] = merges.top();
    merges.pop();
    if (next[begin] != middle || next[middle] != end) continue;
    next[begin] = end;
    next[middle] = gone;
    previous[end] = begin;
    offer(previous[begin]);
    offer(begin);
  }

  std::vector<std::string_view> parts;
  for (int begin = 0; begin < size; begin = next[begin]) parts.push_back(piece.substr(begin, next[begin] - begin));
  return parts;
}

SpecialTokens::SpecialTokens(int vocabulary) : multilingual(vocabulary != english_vocabulary) {
  const int language_tokens = vocabulary == v3_vocabulary ? 100 : 99;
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

Tokenizer::Tokenizer(std::vector<std::string> tokens, int vocabulary)
    : special_(vocabulary), tokens_(std::move(tokens)) {
  auto encoder = std::make_unique<Encoder>();
  encoder->ids.reserve(tokens_.size());
  for (int32_t id = 0; id < std::ssize(tokens_); ++id) encoder->ids.emplace(tokens_[id], id);
  encoder_ = std::move(encoder);
}

Tokenizer::~Tokenizer() = default;
Tokenizer::Tokenizer(Tokenizer&&) noexcept = default;
Tokenizer& Tokenizer::operator=(Tokenizer&&) noexcept = default;

std::vector<int32_t> Tokenizer::encode(std::string_view text) const {
  std::vector<int32_t> ids;
  for (const std::string_view piece : encoder_->split(text)) {
    for (const std::string_view part : encoder_->merge_bytes(piece)) {
      ids.push_back(encoder_->find(part));
      if (ids.back() == no_token) fail(ErrorCode::model_format, "the model's tokens cannot spell \"", piece, "\"");
    }
  }
  return ids;
}

std::string_view Tokenizer::bytes(int32_t id) const {
  return id >= 0 && id < std::ssize(tokens_) ? std::string_view(tokens_[id]) : std::string_view();
}

std::string Tokenizer::decode(std::span<const int32_t> ids) const {
  std::string joined;
  for (const int32_t id : ids) joined += bytes(id);
  return valid_utf8(joined);
}

std::vector<int32_t> Tokenizer::non_speech_tokens() const {
  constexpr const char* symbols[] = {"\"",  "#",  "(",  ")",   "*",   "+",   "/",   ":",  ";",   "<",  "=",  ">",
                                     "@",   "[",  "\\", "]",   "^",   "_",   "`",   "{",  "|",   "}",  "~",  "「",
                                     "」",  "『", "』", "<<",  ">>",  "<<<", ">>>", "--", "---", "-(", "-[", "('",
                                     "(\"", "((", "))", "(((", ")))", "[[",  "]]",  "{{", "}}",  "♪♪", "♪♪♪"};
  // These begin with bytes that no letter does, so banning their first token is safe.
  constexpr const char* notes[] = {"♩", "♪", "♫", "♬", "♭", "♮", "♯"};
  // A hyphen or an apostrophe may be inside a word, but may not begin one.
  std::set<int32_t> banned = {encode(" -").front(), encode(" '").front()};
  for (const char* space : {"", " "}) {
    for (const char* note : notes) banned.insert(encode(concat(space, note)).front());
    for (const char* symbol : symbols) {
      if (const auto ids = encode(concat(space, symbol)); ids.size() == 1) banned.insert(ids.front());
    }
  }
  return {banned.begin(), banned.end()};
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

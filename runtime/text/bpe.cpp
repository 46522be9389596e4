#include "text/bpe.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <new>
#include <queue>
#include <unordered_map>
#include <utility>

#include "core/error.h"
#include "core/text.h"

namespace pinna {
namespace {

// GPT-2's pre-tokenizer splits text into pieces with this pattern, which matches any character. No token spans pieces.
constexpr const char* piece_pattern = R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

constexpr int32_t no_bpe_token = -1;

template <class T>
using PcreHandle = std::unique_ptr<T, void (*)(T*)>;

template <class T>
PcreHandle<T> take_ownership(T* created, void (*free)(T*)) {
  if (created == nullptr) throw std::bad_alloc();
  return {created, free};
}

PcreHandle<pcre2_code> compile_pattern() {
  int error = 0;
  size_t position = 0;
  return take_ownership(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(piece_pattern), PCRE2_ZERO_TERMINATED,
                                      PCRE2_UTF | PCRE2_UCP | PCRE2_ANCHORED, &error, &position, nullptr),
                        pcre2_code_free);
}

// A candidate merge of the neighbouring byte ranges [begin, middle) and [middle, end) into the token `id`. Merges
// compare in the order in which they are applied: the lowest id first, and then the leftmost.
struct BpeMerge {
  int32_t id;
  int begin;
  int middle;
  int end;

  auto operator<=>(const BpeMerge&) const = default;
};

}  // namespace

struct ByteLevelBpe::Encoder {
  std::unordered_map<std::string_view, int32_t> ids;
  PcreHandle<pcre2_code> pattern = compile_pattern();

  int32_t find(std::string_view bytes) const {
    const auto found = ids.find(bytes);
    return found != ids.end() ? found->second : no_bpe_token;
  }

  std::vector<std::string_view> split(std::string_view text) const;
  std::vector<std::string_view> merge_bytes(std::string_view piece) const;
};

std::vector<std::string_view> ByteLevelBpe::Encoder::split(std::string_view text) const {
  if (valid_utf8(text) != text) fail(ErrorCode::invalid_argument, "the text is not valid UTF-8");
  const auto match = take_ownership(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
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

// Splits a piece into tokens, by starting from single bytes and merging neighbours until no pair is a token. The parts
// are a doubly linked list, indexed by their first byte, and the candidates are a heap, so n bytes take O(n log n).
std::vector<std::string_view> ByteLevelBpe::Encoder::merge_bytes(std::string_view piece) const {
  if (find(piece) != no_bpe_token) return {piece};
  constexpr int gone = -1;
  const int size = static_cast<int>(piece.size());
  std::vector<int> next(size + 1, gone);
  std::vector<int> previous(size + 1, gone);
  for (int i = 0; i < size; ++i) {
    next[i] = i + 1;
    previous[i + 1] = i;
  }

  std::priority_queue<BpeMerge, std::vector<BpeMerge>, std::greater<>> merges;
  const auto offer = [&](int begin) {
    if (begin == gone || next[begin] == size) return;
    const int end = next[next[begin]];
    const int32_t id = find(piece.substr(begin, end - begin));
    if (id != no_bpe_token) merges.push({id, begin, next[begin], end});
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

ByteLevelBpe::ByteLevelBpe(std::vector<std::string> tokens) : tokens_(std::move(tokens)) {
  auto encoder = std::make_unique<Encoder>();
  encoder->ids.reserve(tokens_.size());
  for (int32_t id = 0; id < std::ssize(tokens_); ++id) encoder->ids.emplace(tokens_[id], id);
  encoder_ = std::move(encoder);
}

ByteLevelBpe::~ByteLevelBpe() = default;
ByteLevelBpe::ByteLevelBpe(ByteLevelBpe&&) noexcept = default;
ByteLevelBpe& ByteLevelBpe::operator=(ByteLevelBpe&&) noexcept = default;

std::vector<int32_t> ByteLevelBpe::encode(std::string_view text) const {
  std::vector<int32_t> ids;
  for (const std::string_view piece : encoder_->split(text)) {
    for (const std::string_view part : encoder_->merge_bytes(piece)) {
      ids.push_back(encoder_->find(part));
      if (ids.back() == no_bpe_token) fail(ErrorCode::model_format, "the model's tokens cannot spell \"", piece, "\"");
    }
  }
  return ids;
}

std::string_view ByteLevelBpe::bytes(int32_t id) const {
  return id >= 0 && id < std::ssize(tokens_) ? std::string_view(tokens_[id]) : std::string_view();
}

std::string ByteLevelBpe::decode(std::span<const int32_t> ids) const {
  std::string joined;
  for (const int32_t id : ids) joined += bytes(id);
  return valid_utf8(joined);
}

}  // namespace pinna

#include "models/whisper/token_layout.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/error.h"
#include "models/whisper/stored_checkpoint.h"
#include "models/whisper/tokenizer.h"

namespace pinna::whisper {
namespace {

// Where the control tokens and the timestamps lie among the rows of the file's embedding.
struct TokenLayout {
  int published_vocabulary;  // the size of the published vocabulary that has the same control tokens
  int32_t text_end;          // the id of <|endoftext|>

  int32_t timestamps_end() const {
    return text_end + published_vocabulary - SpecialTokens(published_vocabulary).end_of_text;
  }
};

TokenLayout published_layout(int vocabulary) { return {vocabulary, SpecialTokens(vocabulary).end_of_text}; }

// The English-only models have GPT-2's BPE tokens, which are one fewer than the multilingual ones.
bool is_english_only(const Vocabulary& vocabulary) {
  return std::ssize(vocabulary.tokens) == SpecialTokens(english_vocabulary).end_of_text;
}

// The layout for a vocabulary that does not name its control tokens. Only large-v3 and its descendants have a token for
// a hundredth language, and only they have 128 mel bands.
TokenLayout layout_by_size(const Vocabulary& vocabulary, const Dimensions& stored) {
  if (stored.vocabulary == english_vocabulary || is_english_only(vocabulary))
    return published_layout(english_vocabulary);
  const bool v3 = stored.mels == v3_mels && stored.vocabulary >= v3_vocabulary;
  return published_layout(v3 ? v3_vocabulary : multilingual_vocabulary);
}

// The layout that the ids of the first and the last control token imply, if the vocabulary names them.
std::optional<TokenLayout> layout_by_name(const Vocabulary& vocabulary) {
  const std::optional<int32_t> start = vocabulary.find_added("<|startoftranscript|>");
  const std::optional<int32_t> no_timestamps = vocabulary.find_added("<|notimestamps|>");
  if (!start || !no_timestamps || *start == 0) return std::nullopt;
  for (const int size : {is_english_only(vocabulary) ? english_vocabulary : multilingual_vocabulary, v3_vocabulary}) {
    const SpecialTokens special(size);
    if (*no_timestamps - *start == special.no_timestamps - special.start_of_transcript) return {{size, *start - 1}};
  }
  fail(ErrorCode::model_format, vocabulary.source,
       ": does not have Whisper's control tokens: <|startoftranscript|> is ", *start, " and <|notimestamps|> is ",
       *no_timestamps);
}

// Early tokenizer files do not list the timestamps, so a token that is added to one takes a timestamp's id.
void refuse_words_among_timestamps(const Vocabulary& vocabulary, const TokenLayout& layout) {
  for (const auto& [id, token] : vocabulary.added) {
    const bool timestamp_id = id >= layout.timestamps_end() - timestamp_count && id < layout.timestamps_end();
    if (timestamp_id && !is_control_token(token.text)) {
      fail(ErrorCode::model_format, vocabulary.source, ": gives \"", token.text, "\" the id ", id,
           ", which Whisper needs for a timestamp");
    }
  }
}

TokenLayout find_layout(const Vocabulary& vocabulary, const Dimensions& stored) {
  // A model of a published size keeps its layout even beside the tokenizer of an earlier or a later Whisper, whose text
  // tokens are the same.
  const TokenLayout by_size = layout_by_size(vocabulary, stored);
  const bool published = stored.vocabulary == by_size.published_vocabulary;
  const TokenLayout layout = published ? by_size : layout_by_name(vocabulary).value_or(by_size);
  if (stored.vocabulary < layout.timestamps_end()) {
    fail(ErrorCode::model_format, vocabulary.source, ": does not fit the model, which has ", stored.vocabulary,
         " tokens and needs ", layout.timestamps_end(), " to include the timestamps");
  }
  if (std::ssize(vocabulary.tokens) < layout.text_end) {
    fail(ErrorCode::model_format, vocabulary.source, ": does not fit the model: it has ", vocabulary.tokens.size(),
         " text tokens, not ", layout.text_end);
  }
  if (!published) refuse_words_among_timestamps(vocabulary, layout);
  return layout;
}

// `rows` holds the file's id of each token. An id that is not among them is padding, and is removed.
void renumber_ids(std::optional<std::vector<int32_t>>& ids, const std::vector<int32_t>& rows, int stored_rows) {
  if (!ids) return;
  constexpr int32_t dropped = -1;
  std::vector<int32_t> new_ids(stored_rows, dropped);
  for (int32_t id = 0; id < std::ssize(rows); ++id) new_ids[rows[id]] = id;
  for (int32_t& id : *ids) id = new_ids[id];
  std::erase(*ids, dropped);
}

void renumber(std::vector<int32_t> rows, Checkpoint& checkpoint) {
  renumber_ids(checkpoint.suppressed, rows, checkpoint.dimensions.vocabulary);
  renumber_ids(checkpoint.suppressed_at_start, rows, checkpoint.dimensions.vocabulary);
  checkpoint.dimensions.vocabulary = static_cast<int>(rows.size());
  checkpoint.read = [read = std::move(checkpoint.read), rows = std::move(rows)](std::string_view name,
                                                                                const std::stop_token& stop) {
    return name == token_embedding ? select_rows(read(name, stop), rows) : read(name, stop);
  };
}

}  // namespace

void attach_vocabulary(Vocabulary vocabulary, Checkpoint& checkpoint) {
  Dimensions& dimensions = checkpoint.dimensions;
  const TokenLayout layout = find_layout(vocabulary, dimensions);
  checkpoint.tokens = std::move(vocabulary.tokens);
  checkpoint.tokens.resize(layout.text_end);

  std::vector<int32_t> added_rows;
  for (auto& [id, token] : vocabulary.added) {
    if (id < layout.timestamps_end() || id >= dimensions.vocabulary) continue;
    added_rows.push_back(id);
    checkpoint.tokens.push_back(token.special ? "" : std::move(token.text));
  }
  if (dimensions.vocabulary > layout.timestamps_end()) {
    std::vector<int32_t> rows(layout.timestamps_end());
    std::iota(rows.begin(), rows.end(), 0);
    rows.insert(rows.begin() + layout.text_end, added_rows.begin(), added_rows.end());
    renumber(std::move(rows), checkpoint);
  }
  dimensions.added_tokens = dimensions.vocabulary - layout.published_vocabulary;
}

Vocabulary read_vocabulary(const std::string& folder, const std::string& source, int stored_rows) {
  const bool english_model = stored_rows == english_vocabulary;
  const char* tiktoken_name = english_model ? "gpt2.tiktoken" : "multilingual.tiktoken";
  const std::string tiktoken_path = join_path(folder, tiktoken_name);
  // One folder may hold English-only and multilingual checkpoints side by side, with a tokenizer for only one kind.
  const auto is_other_kind = [&](const Vocabulary& vocabulary) {
    if (english_model) return std::ssize(vocabulary.tokens) == SpecialTokens(multilingual_vocabulary).end_of_text;
    const bool multilingual_size = stored_rows == multilingual_vocabulary || stored_rows == v3_vocabulary;
    return multilingual_size && is_english_only(vocabulary) && !vocabulary.added.contains(english_vocabulary);
  };
  std::optional<Vocabulary> vocabulary = read_folder_vocabulary(folder);
  if ((!vocabulary || is_other_kind(*vocabulary)) && path_exists(tiktoken_path)) {
    vocabulary = parse_tiktoken(File(tiktoken_path));
  }
  if (vocabulary && !is_other_kind(*vocabulary)) return std::move(*vocabulary);
  const std::string found = vocabulary ? concat(vocabulary->source, " belongs to ",
                                                english_model ? "a multilingual" : "an English-only", " model")
                                       : concat("there is neither tokenizer.json nor vocab.json in ", folder);
  fail(ErrorCode::model_format, source, ": is a Whisper checkpoint without its tokenizer: ", found,
       "; copy the tokenizer.json of the model that it comes from, or openai/whisper's ", tiktoken_name,
       ", into the checkpoint's folder");
}

}  // namespace pinna::whisper

#include "models/wav2vec2/labels.h"

#include <set>

#include "core/text.h"
#include "formats/refusal.h"

namespace pinna::wav2vec2 {
namespace {

// The tokenizer's settings, which lie in two files that may each be missing.
class TokenizerSettings {
 public:
  explicit TokenizerSettings(const std::string& folder)
      : config_(JsonFile::open_if_present(folder, "tokenizer_config.json")),
        special_tokens_(JsonFile::open_if_present(folder, "special_tokens_map.json")) {}

  const Json* find(std::string_view key) const {
    const Json* value = config_ ? config_->root().find(key) : nullptr;
    return value == nullptr && special_tokens_ ? special_tokens_->root().find(key) : value;
  }

  // A token is a string, or an object that has the string as its content.
  std::string text(std::string_view key, const char* fallback) const {
    const Json* value = find(key);
    if (value == nullptr) return fallback;
    return (value->is_string() ? *value : value->at("content")).string();
  }

 private:
  const std::unique_ptr<const JsonFile> config_;
  const std::unique_ptr<const JsonFile> special_tokens_;
};

// MMS keeps a vocabulary for each of its languages in one file.
std::vector<std::string> read_tokens(const Json& file, const std::string& language, int64_t count) {
  std::vector<std::string> tokens(count);
  for (const Json& entry : (language.empty() ? file : file.at(language)).items()) {
    if (entry.integer() >= 0 && entry.integer() < count) tokens[entry.integer()] = entry.key();
  }
  return tokens;
}

}  // namespace

void read_labels(const std::string& folder, int64_t count, Config& config) {
  const auto vocabulary = JsonFile::open_if_present(folder, "vocab.json");
  if (!vocabulary) {
    fail(ErrorCode::model_format, folder, ": has a CTC head but no vocab.json; save the model's tokenizer there too");
  }
  const TokenizerSettings settings(folder);
  config.labels = read_tokens(vocabulary->root(), settings.text("target_lang", ""), count);

  // Without the tokenizer's settings, the pad token has one of its two usual names.
  const bool has_brackets = std::ranges::count(config.labels, "[PAD]") > 0;
  const std::string pad = settings.text("pad_token", has_brackets ? "[PAD]" : "<pad>");
  const auto blank = std::ranges::find(config.labels, pad);
  if (blank == config.labels.end()) {
    refuse(vocabulary->root().file(), "lacks the pad token ", pad, " among its first ", count,
           ", which is CTC's blank");
  }
  config.blank = static_cast<int32_t>(blank - config.labels.begin());

  const std::set<std::string> special{pad, settings.text("unk_token", has_brackets ? "[UNK]" : "<unk>"),
                                      settings.text("bos_token", "<s>"), settings.text("eos_token", "</s>")};
  const std::string separator = settings.text("word_delimiter_token", "|");
  const bool spaces_each_label = settings.text("tokenizer_class", "") == "Wav2Vec2PhonemeCTCTokenizer";
  const Json* lowers = settings.find("do_lower_case");
  for (std::string& label : config.labels) {
    if (label.empty() || special.contains(label)) {
      label.clear();
    } else if (label == separator) {
      label = " ";
    } else {
      if (lowers != nullptr && lowers->boolean()) label = lower_case(label);
      if (spaces_each_label) label.insert(label.begin(), ' ');
    }
  }
}

}  // namespace pinna::wav2vec2

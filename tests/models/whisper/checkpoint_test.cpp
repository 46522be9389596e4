// Whole models: the real tiny, and small made-up ones in each layout.
#include "models/whisper/checkpoint.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "formats/safetensors.h"
#include "models/whisper/token_layout.h"
#include "models/whisper/tokenizer.h"
#include "support/model_files.h"
#include "support/refusal.h"
#include "support/temporary_folder.h"
#include "support/test_data.h"

namespace pinna::test {
namespace {

using namespace whisper;

constexpr ErrorCode no_model = ErrorCode::model_format;
constexpr const char* embedding = "decoder.token_embedding.weight";

TEST_CASE("tiny opens from its folder, or from a file in it") {
  for (const char* name : {"", "/model.safetensors", "/config.json"}) {
    const Checkpoint tiny = open_checkpoint(tiny_model() + name);
    CHECK(shape_name(tiny.dimensions) == "tiny");
    CHECK(tiny.tokens.size() == 50257);
    CHECK(tiny.tokens[264] == " the");
    CHECK(tiny.alignment_heads == default_alignment_heads(tiny.dimensions));
    CHECK(tiny.suppressed_at_start == std::vector<int32_t>{220, 50257});
    CHECK(tiny.format == WeightFormat::f32);
    const HostMatrix convolution = tiny.read("encoder.conv1.weight", {});
    CHECK((convolution.rows == 384 && convolution.cols == 240));
    // The encoder's table begins with the sines of the position.
    CHECK(tiny.read("encoder.positional_embedding", {}).to_floats()[384] == doctest::Approx(std::sin(1)).epsilon(1e-3));
  }
}

TEST_CASE("shapes have names, and unknown ones align with their upper half") {
  CHECK(published_dimensions("large-v3-turbo") == Dimensions{128, 1280, 20, 32, 4, 51866});
  CHECK(shape_name(published_dimensions("base.en")) == "base.en");
  CHECK(shape_name(least_dimensions) == "custom");
  CHECK(default_alignment_heads({80, 128, 2, 1, 3, 51865}) ==
        std::vector<AlignmentHead>{{1, 0}, {1, 1}, {2, 0}, {2, 1}});
  check_refused([] { published_dimensions("huge"); }, ErrorCode::invalid_argument, {"\"huge\"", "large-v3"});
}

TEST_CASE("random weights follow their seed, and have distinct rows of about unit length") {
  const HostMatrix weight = random_checkpoint(least_dimensions, 1).read(embedding, {});
  CHECK(weight.values == random_checkpoint(least_dimensions, 1).read(embedding, {}).values);
  CHECK(weight.values != random_checkpoint(least_dimensions, 2).read(embedding, {}).values);
  const std::vector<float> values = weight.to_floats();
  CHECK(std::count(values.begin(), values.end(), 0.0F) == 0);
  double squares = 0;
  for (const float value : values) squares += value * value;
  CHECK(squares / weight.rows == doctest::Approx(1).epsilon(0.02));
  std::set<std::vector<float>> rows;
  for (auto row = values.begin(); row != values.end(); row += weight.cols) rows.emplace(row, row + weight.cols);
  CHECK(std::ssize(rows) == weight.rows);
}

TEST_CASE("a ggml model is the same from a path and from memory") {
  const Checkpoint original = random_checkpoint(least_dimensions, 1);
  const std::string bytes = ggml_file(original);
  const TemporaryFolder folder;
  for (const Checkpoint& copy : {open_checkpoint(in_memory(bytes)), open_checkpoint(folder.write("any name", bytes))}) {
    CHECK(copy.dimensions == least_dimensions);
    CHECK(copy.tokens == original.tokens);
    CHECK(copy.format == WeightFormat::f16);
    for (const WeightShape& weight : weight_shapes(least_dimensions)) {
      CHECK(copy.read(weight.name, {}).rows == original.read(weight.name, {}).rows);
      CHECK(copy.read(weight.name, {}).values == original.read(weight.name, {}).values);
    }
  }
}

TEST_CASE("a ggml model that is cut short or foreign is refused by name") {
  const std::string whole = ggml_file(random_checkpoint(least_dimensions, 1));
  const TemporaryFolder folder;
  const auto open = [&](const std::string& bytes) { return [&] { open_checkpoint(folder.write("m.bin", bytes)); }; };
  const size_t last_tensor = whole.rfind("decoder.ln.bias") - 4 * sizeof(int32_t);
  for (const size_t size : {size_t{20}, size_t{5000}, whole.size() / 2, last_tensor, whole.size() - 100}) {
    check_refused(open(whole.substr(0, size)), no_model, {"m.bin", "cut short"});
  }
  check_refused(open(""), no_model, {"m.bin", "is empty"});
  check_refused(open("GGUF\3"), no_model, {"GGUF"});
  check_refused(open("<!DOCTYPE html>"), no_model, {"web page"});
  check_refused(open("plain text"), no_model, {"is not a ggml"});
  check_refused(open(ggml_opening({80, 1 << 20, 1 << 14, 1, 1, 51865}, {})), ErrorCode::limit, {"width"});
  check_refused(open(ggml_opening({80, 64, 1, 1 << 30, 1, 51865}, {})), ErrorCode::limit, {"layers"});
  check_refused(open(ggml_opening({80, 64, 2, 1, 1, 51865}, {})), no_model, {"2 heads"});
  check_refused(open(ggml_file(random_checkpoint({80, 64, 1, 1, 1, 32000}, 1))), no_model, {"32000 tokens"});
}

// A folder with tiny's tensor names and vocabulary, but one narrow layer in each stack. Each weight repeats a byte
// of its own.
struct SmallFolder {
  TemporaryFolder folder;
  std::vector<SafetensorsEntry> entries;

  SmallFolder() {
    for (const auto& [name, tensor] : open_safetensors(std::make_shared<File>(tiny_model() + "/model.safetensors"))) {
      if (name.find(".layers.") != name.find(".layers.0.")) continue;
      SafetensorsEntry entry{name, "BF16", tensor.shape};
      size_t count = 1;
      for (int64_t& size : entry.shape) count *= size = size % 384 == 0 ? size / 6 : size;
      entry.values.assign(2 * count, static_cast<char>(entries.size()));
      entries.push_back(entry);
    }
    const File tokenizer(tiny_model() + "/tokenizer.json");
    folder.write("tokenizer.json", tokenizer.read_string(0, tokenizer.size()));
    write_config("");
  }

  // `settings` override the others, because the reader takes the first of two members with one name.
  void write_config(const std::string& settings) const {
    folder.write("config.json", "{" + settings + R"("d_model": 64, "num_mel_bins": 80, "vocab_size": 51865,
        "encoder_layers": 1, "decoder_layers": 1, "encoder_attention_heads": 1, "decoder_attention_heads": 1})");
  }

  SafetensorsEntry& entry(const std::string& name) {
    return *std::ranges::find(entries, name, &SafetensorsEntry::name);
  }

  Checkpoint open() const {
    folder.write("model.safetensors", safetensors_file(entries));
    return open_checkpoint(folder.path());
  }

  void check_refuses(const std::string& phrase) const {
    check_refused([&] { open(); }, no_model, {phrase});
  }
};

TEST_CASE_FIXTURE(SmallFolder, "transformers' names lead to the right weights, with or without their prefix") {
  const std::pair<const char*, const char*> names[] = {
      {"decoder.blocks.0.cross_attn.key.weight", "model.decoder.layers.0.encoder_attn.k_proj.weight"},
      {"decoder.blocks.0.attn.out.bias", "model.decoder.layers.0.self_attn.out_proj.bias"},
      {"encoder.blocks.0.mlp_ln.weight", "model.encoder.layers.0.final_layer_norm.weight"},
      {"encoder.ln_post.bias", "model.encoder.layer_norm.bias"}};
  const Checkpoint checkpoint = open();
  CHECK(checkpoint.format == WeightFormat::bf16);
  CHECK(!checkpoint.suppressed.has_value());
  for (const auto& [ours, theirs] : names) CHECK(raw(checkpoint.read(ours, {}).values) == entry(theirs).values);
  std::set<std::byte> distinct;
  for (const WeightShape& weight : weight_shapes(least_dimensions))
    distinct.insert(checkpoint.read(weight.name, {}).values[0]);
  CHECK(distinct.size() == entries.size());

  for (SafetensorsEntry& each : entries) each.name.erase(0, std::string("model.").size());
  CHECK(open_checkpoint(folder.write("bare.safetensors", safetensors_file(entries))).dimensions == least_dimensions);
}

TEST_CASE_FIXTURE(SmallFolder, "shards are read through their index") {
  const auto middle = entries.begin() + 9;
  const std::string shard = folder.write("model-1-of-2.safetensors", safetensors_file({entries.begin(), middle}));
  folder.write("model-2-of-2.safetensors", safetensors_file({middle, entries.end()}));
  folder.write("model.safetensors.index.json",
               R"({"weight_map": {"a": "model-1-of-2.safetensors", "b": "model-2-of-2.safetensors"}})");
  CHECK(raw(open_checkpoint(shard).read("encoder.conv1.bias", {}).values) == entry("model.encoder.conv1.bias").values);
  folder.remove("model-2-of-2.safetensors");
  check_refused([&] { open_checkpoint(folder.path()); }, ErrorCode::file, {"model-2-of-2.safetensors"});
  folder.write("model.safetensors.index.json", R"({"weight_map": {"a": "../model.safetensors"}})");
  check_refused([&] { open_checkpoint(folder.path()); }, no_model, {"outside its folder"});
}

TEST_CASE_FIXTURE(SmallFolder, "proj_out has to be the token embedding") {
  const std::string values = entry("model.decoder.embed_tokens.weight").values;
  entries.push_back({"proj_out.weight", "BF16", {51865, 64}, values});
  CHECK(raw(open().read(embedding, {}).values) == values);
  entries.back().values.back() ^= 1;
  check_refuses("proj_out.weight");
  entry("model.decoder.embed_tokens.weight").name = "unused";
  CHECK(raw(open().read(embedding, {}).values) == entries.back().values);
}

TEST_CASE_FIXTURE(SmallFolder, "generation settings are taken if they fit the model") {
  write_config(R"("suppress_tokens": [1, 2], "begin_suppress_tokens": [220],)");
  folder.write("generation_config.json", R"({"suppress_tokens": [], "alignment_heads": [[7, 0], [10, 17]]})");
  const Checkpoint checkpoint = open();
  CHECK(checkpoint.suppressed == std::vector<int32_t>());
  CHECK(checkpoint.suppressed_at_start == std::vector<int32_t>{220});
  CHECK(checkpoint.alignment_heads == std::vector<AlignmentHead>{{0, 0}});
  folder.write("generation_config.json", R"({"suppress_tokens": [51865]})");
  check_refuses("generation_config.json: a suppressed token is 51865");
}

TEST_CASE_FIXTURE(SmallFolder, "a fine-tune's language and task are its defaults") {
  open();
  const auto defaults = [this](const std::string& settings) {
    folder.write("generation_config.json", "{" + settings + "}");
    const Checkpoint checkpoint = open_checkpoint(folder.path());
    return checkpoint.default_language + (checkpoint.translates_by_default ? " translated" : "");
  };
  CHECK(defaults(R"("language": "German", "task": "transcribe")") == "de");
  CHECK(defaults(R"("language": "<|de|>", "task": "translate")") == "de translated");
  CHECK(defaults(R"("language": ["de", "german"], "task": null)") == "de");
  CHECK(defaults(R"("language": ["de", "fr"])").empty());
  CHECK(defaults(R"("language": null, "forced_decoder_ids": [[1, 50259], [2, 50358]])").empty());
  check_refused([&] { defaults(R"("language": "elvish")"); }, no_model, {"generation_config.json", "\"elvish\""});
  check_refused([&] { defaults(R"("task": "summarise")"); }, no_model, {"generation_config.json", "\"summarise\""});
}

TEST_CASE("only a config.json of another model type keeps a path from being recognised") {
  const TemporaryFolder folder;
  CHECK(recognises(tiny_model()));
  CHECK(recognises(folder.path()));
  folder.write("config.json", "{ damaged");
  CHECK(recognises(folder.path()));
  folder.write("config.json", R"({"model_type": "wav2vec2"})");
  CHECK(!recognises(folder.path()));
  CHECK(!recognises(folder.write("model.safetensors", "")));
  CHECK(recognises(folder.write("tiny.pt", "")));
  CHECK(recognises(folder.write("tiny.bin", ggml_opening(least_dimensions, {}))));
}

// A vocabulary with `text_tokens` BPE tokens, which names the ends of its control tokens.
Vocabulary named_vocabulary(int text_tokens, int language_tokens) {
  return {"tokenizer.json",
          std::vector<std::string>(text_tokens, "x"),
          {{text_tokens + 1, {"<|startoftranscript|>", true}},
           {text_tokens + language_tokens + 7, {"<|notimestamps|>", true}}}};
}

TEST_CASE("added tokens become text tokens, and padding is dropped") {
  struct Base {
    int text_tokens;
    int language_tokens;
    int known_languages;
  };
  for (const Base base : {Base{50256, 99, 1}, {50257, 99, 99}, {50257, 100, 100}, {1000, 99, 99}}) {
    CAPTURE(base.text_tokens);
    const int end = base.text_tokens + base.language_tokens + 8 + timestamp_count;
    Checkpoint checkpoint = random_checkpoint({80, 64, 1, 1, 1, end + 5}, 1);
    const std::vector<float> stored = checkpoint.read(embedding, {}).to_floats();
    checkpoint.suppressed = {{7, base.text_tokens, end + 1, end + 2}};
    Vocabulary vocabulary = named_vocabulary(base.text_tokens, base.language_tokens);
    vocabulary.added.insert({{end, {"<|laugh|>", true}}, {end + 2, {"word"}}, {end + 5, {"without a row"}}});
    attach_vocabulary(vocabulary, checkpoint);

    const Tokenizer tokenizer(checkpoint.tokens, checkpoint.dimensions.vocabulary, checkpoint.dimensions.added_tokens);
    const SpecialTokens& special = tokenizer.special();
    CHECK(special.languages == base.known_languages);
    CHECK(special.end_of_text == base.text_tokens + 2);
    CHECK(tokenizer.decode(std::vector<int32_t>{0, base.text_tokens, base.text_tokens + 1}) == "xword");
    CHECK(checkpoint.suppressed == std::vector<int32_t>{7, special.end_of_text, base.text_tokens + 1});
    const std::vector<float> loaded = checkpoint.read(embedding, {}).to_floats();
    REQUIRE(std::ssize(loaded) == (end + 2) * 64);
    const std::pair<int, int> moves[] = {{base.text_tokens + 1, end + 2},
                                         {special.end_of_text, base.text_tokens},
                                         {special.first_timestamp, end - timestamp_count}};
    for (const auto& [id, row] : moves) CHECK(std::equal(&loaded[id * 64], &loaded[id * 64 + 64], &stored[row * 64]));
  }
}

TEST_CASE("the control tokens are placed by size where no file names them, or another version's file does") {
  const auto known_languages = [](int mels, int rows, const Vocabulary& vocabulary) {
    Checkpoint checkpoint{{mels, 64, 1, 1, 1, rows}};
    attach_vocabulary(vocabulary, checkpoint);
    CHECK(checkpoint.dimensions.added_tokens == 0);
    return SpecialTokens(checkpoint.dimensions.vocabulary).languages;
  };
  const Vocabulary unnamed{"m.bin", std::vector<std::string>(50257)};
  CHECK(known_languages(80, 51866, unnamed) == 99);
  CHECK(known_languages(128, 51866, unnamed) == 100);
  CHECK(known_languages(128, 51968, unnamed) == 100);
  CHECK(known_languages(80, 51865, {"m.bin", std::vector<std::string>(50256)}) == 1);
  CHECK(known_languages(128, 51866, named_vocabulary(50257, 99)) == 100);
  CHECK(known_languages(80, 51865, named_vocabulary(50257, 100)) == 99);

  Vocabulary overwritten = named_vocabulary(50257, 99);
  overwritten.added[50364] = {"word"};
  check_refused([&] { known_languages(80, 52000, overwritten); }, no_model, {"\"word\"", "timestamp"});
  check_refused([&] { known_languages(80, 50365, overwritten); }, no_model, {"50365 tokens", "timestamps"});
}

TEST_CASE("an English-only checkpoint does not take a multilingual tokenizer") {
  check_refused([] { read_vocabulary(tiny_model(), "tiny.en.pt", english_vocabulary); }, no_model,
                {"tiny.en.pt", "belongs to a multilingual model", "gpt2.tiktoken"});
  CHECK(shape_name({80, 384, 6, 4, 4, 51866, 2}) == "tiny.en");
}

TEST_CASE_FIXTURE(SmallFolder, "a folder whose parts disagree is refused") {
  const std::pair<const char*, const char*> faults[] = {{R"("model_type": "wav2vec2",)", "wav2vec2"},
                                                        {R"("activation_function": "relu",)", "relu"},
                                                        {R"("scale_embedding": true,)", "scale_embedding"},
                                                        {R"("decoder_layers": 2,)", "lacks decoder.layers.1."},
                                                        {R"("num_mel_bins": 128,)", "[64, 80, 3], not [64, 128, 3]"}};
  for (const auto& [setting, phrase] : faults) {
    write_config(setting);
    check_refuses(phrase);
  }
  write_config("");
  folder.remove("tokenizer.json");
  check_refuses("neither tokenizer.json nor vocab.json");
  entries.push_back({"model.decoder.layers.1.self_attn_layer_norm.weight", "F32", {1}, "1234"});
  check_refuses("more than the 1 decoder layers");
  folder.remove("config.json");
  check_refuses("no config.json");
}

}  // namespace
}  // namespace pinna::test

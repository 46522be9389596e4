// A model's files are understood in full, or refused with the cause.
#include "formats/tar.h"
#include "models/parakeet/model.h"
#include "models/parakeet/tiny_models.h"
#include "support/model_files.h"
#include "support/refusal.h"
#include "support/tar_file.h"
#include "support/temporary_folder.h"

namespace pinna::test {
namespace {

constexpr ErrorCode refused = ErrorCode::model_format;

std::string contents_of(const File& file) { return file.read_string(0, file.size()); }

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  REQUIRE(text.find(from) != std::string::npos);
  return text.replace(text.find(from), from.size(), to);
}

struct Copied : TemporaryFolder {
  explicit Copied(const std::string& model) {
    for (const char* name : {"config.json", "tokenizer.json", "model.safetensors"}) {
      write(name, contents_of(File(tiny_parakeet(model + "/" + name))));
    }
  }

  void open() const { ModelRegistry().open({path()}); }

  void check_refuses(const std::string& name, std::string_view from, std::string_view to,
                     const std::string& phrase) const {
    const std::string original = contents_of(File(path(name)));
    write(name, replaced(original, from, to));
    check_refused([this] { open(); }, refused, {phrase});
    write(name, original);
  }
};

TEST_CASE("a folder with a setting, a tensor or a token that does not fit is refused") {
  const Copied folder("tdt");
  const auto check_config = [&](std::string_view from, std::string_view to, const std::string& phrase) {
    folder.check_refuses("config.json", from, to, phrase);
  };
  check_config(R"("layerdrop")", R"("rope_theta")", "encoder_config.rope_theta, which Pinna does not know");
  check_config(R"("silu")", R"("gelu")", "encoder_config.hidden_act");
  check_config(R"("num_hidden_layers": 2)", R"("num_hidden_layers": 1)", "has the tensor encoder.layers.1.");
  check_config(R"("num_hidden_layers": 2)", R"("num_hidden_layers": 3)", "lacks the tensor encoder.layers.2.");
  check_config(R"("intermediate_size": 64)", R"("intermediate_size": 96)", "is [64, 32], but the config makes it");
  check_config(R"("subsampling_factor": 8)", R"("subsampling_factor": 6)", "power of two");
  check_config(R"("hidden_size": 32)", R"("hidden_size": 0)", "width is 0");
  folder.check_refuses("tokenizer.json", R"("en": 1, )", "", "no valid text for token 1");

  folder.write("preprocessor_config.json", R"({"feature_size": 40, "hop_length": 160, "preemphasis": null})");
  CHECK(parakeet::open_hugging_face_folder(folder.path()).config.preemphasis == 0);
  folder.check_refuses("preprocessor_config.json", "160", "320", "hop_length");
  folder.remove("tokenizer.json");
  check_refused([&] { folder.open(); }, refused, {"has no tokenizer.json"});
}

TEST_CASE("the settings that the published Nemotrons have beyond transformers' own are understood") {
  const Copied folder("nemotron");
  check_refused([&] { folder.open(); }, refused, {"has no processor_config.json"});
  folder.write("processor_config.json",
               R"({"prompt_dictionary": {"auto": 3}, "audio_processor": {"preemphasis": 0.5}})");
  std::string config = contents_of(File(folder.path("config.json")));
  config = replaced(config, R"("num_prompts")", R"("durations": [], "joint_hidden_size": 32, "num_prompts")");
  config = replaced(config, R"("layerdrop")", R"("supported_num_lookahead_tokens": [3, 0, 6, 13], "layerdrop")");
  folder.write("config.json", config);
  const parakeet::Config read = parakeet::open_hugging_face_folder(folder.path()).config;
  CHECK(read.chunk_sizes == std::vector<int64_t>{14, 4, 1, 7});
  CHECK(read.preemphasis == 0.5);
  folder.check_refuses("config.json", "[],", "[0, 1],", "durations");
  folder.check_refuses("config.json", R"("joint_hidden_size": 32)", R"("joint_hidden_size": 64)", "joint_hidden_size");
}

TEST_CASE("a config with a byte order mark is read") {
  const Copied folder("ctc");
  folder.write("config.json", "\xEF\xBB\xBF" + contents_of(File(folder.path("config.json"))));
  CHECK(ModelRegistry().open({folder.path()})->describe({}, {}).name == "parakeet-ctc-0m");
}

TEST_CASE("a .nemo archive is found by its contents, by its folder and in memory") {
  const std::string archive = contents_of(File(tiny_parakeet("tdt.nemo")));
  const auto family_of = [](const ModelSource& source) {
    return ModelRegistry().open(source)->describe({}, {}).family;
  };
  const TemporaryFolder folder;
  CHECK(family_of({.file = in_memory(archive)}) == "parakeet");
  CHECK(family_of({folder.write("model.bin", archive)}) == "parakeet");
  folder.write("one.nemo", archive);
  CHECK(family_of({folder.path()}) == "parakeet");
  folder.write("two.nemo", archive);
  check_refused([&] { family_of({folder.path()}); }, refused, {"several models (one.nemo, two.nemo)"});
}

TEST_CASE("a .nemo archive that is damaged or of another architecture is refused") {
  const auto archive = std::make_shared<const File>(tiny_parakeet("tdt.nemo"));
  const TarMembers members = open_tar(archive);
  const std::string config = contents_of(*members.at("model_config.yaml"));
  const std::string weights = tar_entry("model_weights.ckpt", contents_of(*members.at("model_weights.ckpt")));
  const auto check_bytes = [](const std::string& bytes, const std::string& phrase) {
    check_refused([&] { parakeet::open_nemo(in_memory(bytes)); }, refused, {phrase});
  };
  const auto check_config = [&](std::string_view from, std::string_view to, const std::string& phrase) {
    check_bytes(tar_entry("model_config.yaml", replaced(config, from, to)) + weights, phrase);
  };
  check_config("rel_pos", "rel_pos_local_attn", "encoder.self_attention_model");
  check_config("dw_striding", "stacking", "encoder.subsampling");
  check_config("per_feature", "all_features", "preprocessor.normalize");
  check_config("xscaling", "yscaling", "encoder.yscaling, which Pinna does not know");
  check_config("aux_ctc", "aux", "has the tensor ctc_");
  check_bytes(weights, "it has no model_config.yaml");
  check_bytes(contents_of(*archive).substr(0, archive->size() / 2), "is cut short");
  check_bytes("\x1f\x8b\x08", "is compressed");
  check_bytes("version https://git-lfs", "Git LFS pointer");
}

}  // namespace
}  // namespace pinna::test

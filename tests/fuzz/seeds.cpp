// Writes valid inputs for each fuzzer to start from. Usage: pinna-fuzz-seeds FOLDER
#include <filesystem>
#include <fstream>

#include "support/pytorch_files.h"
#include "support/tar_file.h"

namespace pinna::test {
namespace {

std::string ggml_seed() {
  constexpr std::pair<int32_t, size_t> bytes_of_32_values[] = {{0, 128}, {1, 64}, {2, 18}, {3, 20},
                                                               {6, 22},  {7, 24}, {8, 34}};
  std::string file = ggml_opening(least_dimensions, {"a", " the"});
  for (const auto& [type, bytes] : bytes_of_32_values)
    file += ggml_tensor(concat(type), type, {1, 32}, std::string(bytes, 'x'));
  constexpr std::pair<int32_t, size_t> bytes_of_256_values[] = {{10, 84}, {11, 110}, {12, 144}, {13, 176}, {14, 210}};
  for (const auto& [type, bytes] : bytes_of_256_values)
    file += ggml_tensor(concat(type), type, {1, 256}, std::string(bytes, 'x'));
  return file;
}

std::string pickle_seed() {
  const std::string tensor = pickled_tensor("FloatStorage", 1, {2, 2}, {1, 3});
  const std::string weights =
      pickled_dict({{"w", tensor + "q\1"}, {"p", "ctorch._utils\n_rebuild_parameter\n(h\1\x88}tR"}});
  return pickled_dict({{"dims", pickled_dict({{"n", pickled_int(80)}})}, {"net", weights}});
}

void write_seeds(const std::filesystem::path& folder) {
  const auto write = [&folder](const char* fuzzer, const std::string& seed, const char* name = "seed") {
    std::filesystem::create_directories(folder / fuzzer);
    std::ofstream(folder / fuzzer / name, std::ios::binary) << seed;
  };
  write("ggml", ggml_seed());
  const std::vector<float> storage(6);
  write("pickle", pickle_seed());
  write("pytorch", zip_checkpoint(pickle_seed(), raw(storage)));
  write("pytorch", zip_checkpoint(pickle_seed(), raw(storage), true), "zip64");
  write("pytorch", legacy_checkpoint(pickle_seed(), storage), "legacy");
  write("vocabulary", "IQ== 0\nIHRoZQ== 1\n= 2\n", "tiktoken");
  write("vocabulary", R"({"model":{"vocab":{"a":0,"Ġb":1,"<|endoftext|>":2}},"added_tokens":[
      {"id":3,"content":"<|startoftranscript|>","special":true},{"id":108,"content":"<|notimestamps|>"},
      {"id":1700,"content":"Ġword"}]})");
  write("safetensors",
        safetensors_file({{"a", "F32", {2}, "12345678"}, {"b", "F16", {1, 1, 2}, "1234"}, {"c", "BF16", {}, "12"}}));
  write("packed",
        safetensors_file(
            R"({"__metadata__":{"pinna_format":"1","family":"whisper","tokenizer":"IQ== 0\n",
      "config":"{\"d_model\":64,\"num_mel_bins\":80,\"vocab_size\":1609,\"added_tokens\":-50256,)"
            R"(\"encoder_layers\":1,\"decoder_layers\":1,\"encoder_attention_heads\":1,\"decoder_attention_heads\":1}"},
      "w":{"dtype":"U8","shape":[1,1,34],"data_offsets":[0,34]}})",
            std::string(34, 'x')));
  write("tar", tar_entry("./", "", '5') + tar_entry("./model_config.yaml", "a: 1") + tar_entry("weights", "1234"));
  write("yaml", "encoder:\n  size: &size [-1, 1.5e-3]\n  same: *size\n  pieces:\n  - '▁a'\n  - null\n  - {on: true}\n");
  write("tokenizer", "{\"Ġt\":0,\"he\":1,\"Ġthe\":2,\"Ã©\":3,\"\\u00e8\":4}\nIt's the  thé, 12 語!");
  write("config", R"({"model_type":"whisper","activation_function":"gelu","scale_embedding":false,
      "language":["<|de|>"],"task":"translate","d_model":384,
      "num_mel_bins":80,"vocab_size":51865,"encoder_layers":4,"decoder_layers":4,"encoder_attention_heads":6,
      "decoder_attention_heads":6,"suppress_tokens":[1,2],"begin_suppress_tokens":[220],"alignment_heads":[[2,2]]})");
}

}  // namespace
}  // namespace pinna::test

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  if (argc != 2) return 2;
  pinna::test::write_seeds(argv[1]);
}

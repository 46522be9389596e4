// Writes a sound input for each fuzzer to start from. Usage: pinna-fuzz-seeds FOLDER
#include <filesystem>
#include <fstream>

#include "support/model_files.h"

namespace pinna::test {
namespace {

std::string ggml_seed() {
  constexpr std::pair<int32_t, size_t> bytes_of_32_values[] = {{0, 128}, {1, 64}, {2, 18}, {3, 20},
                                                               {6, 22},  {7, 24}, {8, 34}};
  std::string file = ggml_opening(least_dimensions, {"a", " the"});
  for (const auto& [type, bytes] : bytes_of_32_values)
    file += ggml_tensor(concat(type), type, {1, 32}, std::string(bytes, 'x'));
  return file;
}

void write_seeds(const std::filesystem::path& folder) {
  const auto write = [&folder](const char* fuzzer, const std::string& seed) {
    std::filesystem::create_directories(folder / fuzzer);
    std::ofstream(folder / fuzzer / "seed", std::ios::binary) << seed;
  };
  write("ggml", ggml_seed());
  write("safetensors",
        safetensors_file({{"a", "F32", {2}, "12345678"}, {"b", "F16", {1, 1, 2}, "1234"}, {"c", "BF16", {}, "12"}}));
  write("tokenizer", "{\"Ġt\":0,\"he\":1,\"Ġthe\":2,\"Ã©\":3,\"\\u00e8\":4}\nIt's the  thé, 12 語!");
  write("config", R"({"model_type":"whisper","activation_function":"gelu","scale_embedding":false,"d_model":384,
      "num_mel_bins":80,"vocab_size":51865,"encoder_layers":4,"decoder_layers":4,"encoder_attention_heads":6,
      "decoder_attention_heads":6,"suppress_tokens":[1,2],"begin_suppress_tokens":[220],"alignment_heads":[[2,2]]})");
}

}  // namespace
}  // namespace pinna::test

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  if (argc != 2) return 2;
  pinna::test::write_seeds(argv[1]);
}

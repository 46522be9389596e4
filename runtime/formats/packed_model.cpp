#include "formats/packed_model.h"

#include <cstring>

#include "core/integers.h"
#include "formats/safetensors.h"
#include "formats/vocabulary.h"
#include "platform/output_file.h"

namespace pinna {
namespace {

// A reader refuses any version that it does not know, so this must grow with each change that older ones would misread.
constexpr const char* packed_format_version = "1";

std::vector<std::byte> q8_0_blocks(const HostMatrix& matrix) {
  std::vector<std::byte> blocks(matrix.scales.size() * q8_0_block_bytes);
  for (size_t index = 0; index < matrix.scales.size(); ++index) {
    std::byte* block = &blocks[index * q8_0_block_bytes];
    std::memcpy(block, &matrix.scales[index], sizeof(uint16_t));
    std::memcpy(block + sizeof(uint16_t), &matrix.values[index * quantised_block], quantised_block);
  }
  return blocks;
}

std::string header_entry(const WeightToPack& weight, const HostMatrix& matrix, int64_t begin, int64_t end) {
  constexpr const char* type_names[] = {"F32", "F16", "BF16", "U8"};  // These are in the order of WeightFormat.
  const std::vector<int64_t> block_shape{matrix.rows, matrix.cols / quantised_block, q8_0_block_bytes};
  return concat(",", json_quoted(weight.name), R"(:{"dtype":")", type_names[static_cast<int>(matrix.format)],
                R"(","shape":)", shape_text(matrix.format == WeightFormat::int8 ? block_shape : weight.shape),
                R"(,"data_offsets":[)", begin, ",", end, "]}");
}

}  // namespace

std::optional<PackedModel> open_packed_model(const std::shared_ptr<const File>& file) {
  std::map<std::string, std::string> metadata = read_safetensors_metadata(*file);
  if (!metadata.contains("pinna_format")) return std::nullopt;
  if (metadata["pinna_format"] != packed_format_version) {
    refuse(*file, "was packed in version ", metadata["pinna_format"], " of the format, and this Pinna reads version ",
           packed_format_version, "; update Pinna, or pack the model again");
  }
  const File tokenizer(std::as_bytes(std::span(metadata["tokenizer"])), file->name());
  return PackedModel{
      file, {metadata["family"], metadata["config"], parse_tiktoken(tokenizer).tokens}, open_safetensors(file)};
}

// The header comes first in the file, but a weight's type is known only once it has been read. So the header gets
// room for the longest entries that it could have, and is filled up with spaces, as safetensors allows.
void write_packed_model(const std::string& path, const PackedHeader& header, std::span<const WeightToPack> weights) {
  constexpr int64_t longest_entry = 160;
  constexpr int64_t data_alignment = 64;
  std::string json = concat(R"({"__metadata__":{"pinna_format":")", packed_format_version, R"(","family":)",
                            json_quoted(header.family), R"(,"config":)", json_quoted(header.config), R"(,"tokenizer":)",
                            json_quoted(tiktoken_text(header.tokens)), "}");
  int64_t data_start = int64_t{sizeof(uint64_t)} + std::ssize(json) + 1;
  for (const WeightToPack& weight : weights) data_start += std::ssize(json_quoted(weight.name)) + longest_entry;
  data_start = round_up(data_start, data_alignment);

  OutputFile file(path);
  int64_t written = 0;
  for (const WeightToPack& weight : weights) {
    HostMatrix matrix = weight.read();
    if (matrix.format == WeightFormat::int8) matrix.values = q8_0_blocks(matrix);
    file.write_at(data_start + written, matrix.values);
    json += header_entry(weight, matrix, written, written + std::ssize(matrix.values));
    written += std::ssize(matrix.values);
  }
  const uint64_t header_bytes = data_start - sizeof(uint64_t);
  json += '}';
  json.resize(header_bytes, ' ');
  file.write_at(0, std::as_bytes(std::span(&header_bytes, 1)));
  file.write_at(sizeof header_bytes, std::as_bytes(std::span(json)));
  file.commit();
}

}  // namespace pinna

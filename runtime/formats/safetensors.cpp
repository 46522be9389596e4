#include "formats/safetensors.h"

#include <algorithm>

#include "formats/file_cursor.h"
#include "formats/json.h"

namespace pinna {
namespace {

StoredType parse_type(const Json& entry) {
  const std::string& name = entry.at("dtype").string();
  if (name == "F64") return StoredType::f64;
  if (name == "F32") return StoredType::f32;
  if (name == "F16") return StoredType::f16;
  if (name == "BF16") return StoredType::bf16;
  const std::span<const Json> shape = entry.at("shape").items();
  if (name == "U8" && shape.size() == 3 && shape[2].integer() == q8_0_block_bytes) return StoredType::q8_0;
  refuse(entry.file(), entry.key(), " is of type ", name, ", and only F64, F32, F16 and BF16 are supported");
}

bool is_counter_or_mask(const Json& entry) {
  const std::string& type = entry.at("dtype").string();
  return type == "I64" || type == "I32" || type == "BOOL";
}

int64_t read_header_size(const File& file) {
  char opening = 0;
  uint64_t size = 0;
  if (file.size() > int64_t{sizeof size}) {
    file.read(0, std::as_writable_bytes(std::span(&size, 1)));
    file.read(sizeof size, std::as_writable_bytes(std::span(&opening, 1)));
  }
  if (opening != '{') refuse_foreign(file, "a safetensors file");
  if (size > file.size() - sizeof size) refuse(file, "is cut short: it ends at byte ", file.size(), ", in its header");
  return static_cast<int64_t>(size);
}

void add_entry(const std::shared_ptr<const File>& file, int64_t data_start, const Json& entry, TensorIndex& index) {
  const std::span<const Json> offsets = entry.at("data_offsets").items();
  if (offsets.size() != 2 || offsets[0].integer() < 0 || offsets[1].integer() < offsets[0].integer()) {
    refuse(*file, "is damaged: ", entry.key(), " has no valid range of bytes");
  }
  const int64_t begin = offsets[0].integer();
  // The start is clamped so that the sum cannot overflow. add_tensor then refuses a tensor that starts past the end.
  StoredTensor tensor{.file = file, .offset = data_start + std::min(begin, file->size()), .type = parse_type(entry)};
  for (const Json& size : entry.at("shape").items()) tensor.shape.push_back(size.integer());
  if (tensor.type == StoredType::q8_0) {
    tensor.shape = {tensor.shape[0], std::clamp<int64_t>(tensor.shape[1], 0, max_tensor_values) * quantised_block};
  }
  if (add_tensor(index, entry.key(), std::move(tensor)).stored_bytes() != offsets[1].integer() - begin) {
    refuse(*file, "is damaged: the bytes of ", entry.key(), " do not match its shape");
  }
}

}  // namespace

TensorIndex open_safetensors(const std::shared_ptr<const File>& file) {
  const int64_t header_size = read_header_size(*file);
  const Json header = Json::parse(*file, sizeof header_size, header_size);
  TensorIndex index;
  for (const Json& entry : header.items()) {
    if (entry.key() == "__metadata__" || is_counter_or_mask(entry)) continue;
    add_entry(file, int64_t{sizeof header_size} + header_size, entry, index);
  }
  return index;
}

std::map<std::string, std::string> read_safetensors_metadata(const File& file) {
  // A header's size is far below 2^32, so the upper half of its eight bytes is zeros.
  constexpr std::string_view size_end_and_brace{"\0\0\0\0{", 5};
  if (!first_bytes(file, sizeof(uint64_t) + 1).ends_with(size_end_and_brace)) return {};
  const Json header = Json::parse(file, sizeof(uint64_t), read_header_size(file));
  std::map<std::string, std::string> metadata;
  if (const Json* entries = header.find("__metadata__")) {
    for (const Json& entry : entries->items()) {
      if (entry.is_string()) metadata[entry.key()] = entry.string();
    }
  }
  return metadata;
}

}  // namespace pinna

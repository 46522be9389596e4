#include "formats/ggml.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "formats/file_cursor.h"

namespace pinna {
namespace {

// A file begins with the letters "ggml" as a little-endian integer.
constexpr std::string_view magic = "lmgg";
constexpr int32_t max_filter_size = 1024;
constexpr int32_t max_tokens = 1 << 17;
constexpr int32_t max_token_bytes = 1024;
constexpr int32_t max_name_bytes = 256;
constexpr int32_t max_rank = 4;

int32_t take_count(FileCursor& cursor, const char* what, int32_t most) {
  const auto count = cursor.take<int32_t>();
  if (count < 0 || count > most) refuse(cursor.file(), "is damaged: ", what, " is ", count, ", not 0 to ", most);
  return count;
}

std::string unsupported_type_name(int32_t code) {
  constexpr int32_t first_named = 15;
  constexpr const char* names[] = {"q8_K",   "iq2_xxs", "iq2_xs", "iq3_xxs", "iq1_s",
                                   "iq4_nl", "iq3_s",   "iq2_s",  "iq4_xs"};
  const bool named = code >= first_named && code < first_named + std::ssize(names);
  return named ? names[code - first_named] : concat("number ", code);
}

StoredType parse_type(const File& file, const std::string& name, int32_t code) {
  switch (code) {
    case 0: return StoredType::f32;
    case 1: return StoredType::f16;
    case 2: return StoredType::q4_0;
    case 3: return StoredType::q4_1;
    case 6: return StoredType::q5_0;
    case 7: return StoredType::q5_1;
    case 8: return StoredType::q8_0;
    case 10: return StoredType::q2_k;
    case 11: return StoredType::q3_k;
    case 12: return StoredType::q4_k;
    case 13: return StoredType::q5_k;
    case 14: return StoredType::q6_k;
    default:
      refuse(file, name, " is of type ", unsupported_type_name(code),
             ", and only f32, f16, q4_0, q4_1, q5_0, q5_1, q8_0 and q2_K to q6_K are supported");
  }
}

// The file's mel filters are always the standard ones, which the library computes for itself.
void skip_mel_filters(FileCursor& cursor) {
  const int64_t mels = take_count(cursor, "the number of mel filters", max_filter_size);
  const int64_t bins = take_count(cursor, "the length of a mel filter", max_filter_size);
  cursor.skip(mels * bins * int64_t{sizeof(float)});
}

std::vector<std::string> take_tokens(FileCursor& cursor) {
  std::vector<std::string> tokens(take_count(cursor, "the number of tokens", max_tokens));
  for (std::string& token : tokens) token = cursor.take_bytes(take_count(cursor, "a token's length", max_token_bytes));
  return tokens;
}

void take_tensor(FileCursor& cursor, const std::shared_ptr<const File>& file, TensorIndex& index) {
  std::vector<int64_t> shape(take_count(cursor, "a tensor's rank", max_rank));
  const int32_t name_length = take_count(cursor, "the length of a tensor's name", max_name_bytes);
  const auto type = cursor.take<int32_t>();
  for (int64_t& size : shape) size = cursor.take<int32_t>();
  std::reverse(shape.begin(), shape.end());
  const std::string name(cursor.take_bytes(name_length));
  StoredTensor tensor{file, cursor.position(), parse_type(*file, name, type), std::move(shape)};
  cursor.skip(add_tensor(index, name, std::move(tensor)).stored_bytes());
}

// Quantised blocks had other layouts before version 2. A file gives its version in the thousands of `file_type`.
void check_block_version(const File& file, const GgmlModel& model) {
  constexpr int32_t supported = 2;
  const int32_t version = model.header.file_type / 1000;
  for (const auto& [name, tensor] : model.tensors) {
    if (tensor.format() == WeightFormat::int8 && version != supported) {
      refuse(file, "has quantised blocks of version ", version, ", and only version ", supported, " is supported");
    }
  }
}

}  // namespace

bool is_ggml(const File& file) { return first_bytes(file, std::ssize(magic)) == magic; }

GgmlModel open_ggml(const std::shared_ptr<const File>& file) {
  if (!is_ggml(*file)) refuse_foreign(*file, "a ggml Whisper model");
  FileCursor cursor(*file);
  cursor.skip(std::ssize(magic));
  GgmlModel model{.header = cursor.take<GgmlHeader>()};
  skip_mel_filters(cursor);
  model.tokens = take_tokens(cursor);
  while (cursor.remaining() > 0) take_tensor(cursor, file, model.tensors);
  check_block_version(*file, model);
  return model;
}

}  // namespace pinna

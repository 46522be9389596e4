#include "formats/ggml.h"

#include <algorithm>
#include <string_view>
#include <utility>

namespace pinna {
namespace {

constexpr std::string_view magic = "lmgg";  // "ggml" as a little-endian integer
constexpr int32_t max_filter_size = 1024;
constexpr int32_t max_tokens = 1 << 17;
constexpr int32_t max_token_bytes = 1024;
constexpr int32_t max_name_bytes = 256;
constexpr int32_t max_rank = 4;

// Reads the many small fields in order, through a buffer.
class Cursor {
 public:
  explicit Cursor(const File& file) : file_(file) {}

  int64_t position() const { return position_; }
  bool at_end() const { return position_ == file_.size(); }

  void skip(int64_t length) {
    if (length > file_.size() - position_) refuse(file_, "is cut short: it ends at byte ", file_.size());
    position_ += length;
  }

  // The result lasts until the next call.
  std::string_view take_bytes(int64_t length) {
    const int64_t start = position_;
    skip(length);
    if (position_ > buffer_start_ + std::ssize(buffer_)) {
      buffer_ = file_.read_string(start, std::min(std::max(length, buffer_bytes), file_.size() - start));
      buffer_start_ = start;
    }
    return std::string_view(buffer_).substr(start - buffer_start_, length);
  }

  template <class T>
  T take() {
    T value;
    take_bytes(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  int32_t take_count(const char* what, int32_t most) {
    const auto count = take<int32_t>();
    if (count < 0 || count > most) refuse(file_, "is damaged: ", what, " is ", count, ", not 0 to ", most);
    return count;
  }

 private:
  static constexpr int64_t buffer_bytes = 4096;

  const File& file_;
  int64_t position_ = 0;
  std::string buffer_;
  int64_t buffer_start_ = 0;
};

std::string unsupported_type_name(int32_t code) {
  constexpr int32_t first_named = 9;
  constexpr const char* names[] = {"q8_1",   "q2_K",    "q3_K",  "q4_K",   "q5_K",  "q6_K",  "q8_K",  "iq2_xxs",
                                   "iq2_xs", "iq3_xxs", "iq1_s", "iq4_nl", "iq3_s", "iq2_s", "iq4_xs"};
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
    default:
      refuse(file, name, " is of type ", unsupported_type_name(code),
             ", and only f32, f16, q4_0, q4_1, q5_0, q5_1 and q8_0 are supported");
  }
}

// They are the standard ones, which the library computes.
void skip_mel_filters(Cursor& cursor) {
  const int64_t mels = cursor.take_count("the number of mel filters", max_filter_size);
  const int64_t bins = cursor.take_count("the length of a mel filter", max_filter_size);
  cursor.skip(mels * bins * int64_t{sizeof(float)});
}

std::vector<std::string> take_tokens(Cursor& cursor) {
  std::vector<std::string> tokens(cursor.take_count("the number of tokens", max_tokens));
  for (std::string& token : tokens) token = cursor.take_bytes(cursor.take_count("a token's length", max_token_bytes));
  return tokens;
}

void take_tensor(Cursor& cursor, const std::shared_ptr<const File>& file, TensorIndex& index) {
  std::vector<int64_t> shape(cursor.take_count("a tensor's rank", max_rank));
  const int32_t name_length = cursor.take_count("the length of a tensor's name", max_name_bytes);
  const auto type = cursor.take<int32_t>();
  for (int64_t& size : shape) size = cursor.take<int32_t>();
  std::reverse(shape.begin(), shape.end());
  const std::string name(cursor.take_bytes(name_length));
  StoredTensor tensor{file, cursor.position(), parse_type(*file, name, type), std::move(shape)};
  cursor.skip(add_tensor(index, name, std::move(tensor)).stored_bytes());
}

// Blocks were laid out differently before version 2, which a quantised file gives in the thousands of its type.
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

bool is_ggml(const File& file) { return file.read_string(0, std::min(file.size(), std::ssize(magic))) == magic; }

GgmlModel open_ggml(const std::shared_ptr<const File>& file) {
  if (!is_ggml(*file)) refuse_foreign(*file, "a ggml Whisper model");
  Cursor cursor(*file);
  cursor.skip(std::ssize(magic));
  GgmlModel model{.header = cursor.take<GgmlHeader>()};
  skip_mel_filters(cursor);
  model.tokens = take_tokens(cursor);
  while (!cursor.at_end()) take_tensor(cursor, file, model.tensors);
  check_block_version(*file, model);
  return model;
}

}  // namespace pinna

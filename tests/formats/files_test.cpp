// Files, and the formats that they hold.
#include <algorithm>
#include <numeric>
#include <random>

#include "core/half.h"
#include "formats/ggml.h"
#include "formats/json.h"
#include "formats/safetensors.h"
#include "formats/vocabulary.h"
#include "platform/file.h"
#include "support/model_files.h"
#include "support/refusal.h"
#include "support/temporary_folder.h"

namespace pinna::test {
namespace {

constexpr ErrorCode damaged = ErrorCode::model_format;

TEST_CASE("a file is read by position, and says why it cannot be") {
  const TemporaryFolder folder;
  const File file(folder.write("ünï.bin", "0123456789"));
  CHECK(file.size() == 10);
  CHECK(file.read_string(7, 3) == "789");
  CHECK(file.read_string(2, 2) == "23");
  check_refused([&] { file.read_string(8, 3); }, ErrorCode::file, {"ünï.bin", "past its end"});
  check_refused([&] { File(folder.path("absent")); }, ErrorCode::file, {"absent", "cannot be opened"});
  check_refused([&] { File(folder.path()); }, ErrorCode::file, {"is a folder"});
#ifndef _WIN32  // Windows does not let an open file be written to.
  folder.write("ünï.bin", "012");
  check_refused([&] { file.read_string(0, 10); }, ErrorCode::file, {"ünï.bin", "cut short"});
  check_refused([&] { File("/dev/zero"); }, ErrorCode::file, {"a pipe or a device"});
#endif
}

TEST_CASE("JSON may begin with a byte order mark, and has limits") {
  const std::string text = "\xEF\xBB\xBF{\"a\": [1, -2],\r\n \"b\": null, \"c\": 1.5, \"d\": 18446744073709551615}";
  const auto file = in_memory(text);
  const Json json = Json::parse(*file);
  CHECK(json.at("a").items()[1].integer() == -2);
  CHECK(json.find("b") == nullptr);
  check_refused([&] { json.at("c").integer(); }, damaged, {"the file", "c is not an integer"});
  check_refused([&] { json.at("d").integer(); }, damaged, {"d is not an integer"});
  check_refused([&] { json.at("e"); }, damaged, {"lacks \"e\""});
  check_refused([] { Json::parse(*in_memory("{\"a\": [1")); }, damaged, {"cut short"});
  check_refused([] { Json::parse(*in_memory(std::string(100, '['))); }, ErrorCode::limit, {"deep"});
  check_refused([] { Json::parse(*in_memory(std::string(max_json_bytes + 1, ' '))); }, ErrorCode::limit, {"bytes"});
}

TEST_CASE("a vocabulary's spelling is turned back into bytes") {
  const auto parse = [](const std::string& text) { return parse_vocabulary(Json::parse(*in_memory(text))); };
  const Vocabulary vocabulary = parse(R"({"ĀŃÿ": 1, "ĠaĊ": 0, "": 2, "<|end of text|>": 3, "語": 9})");
  CHECK(vocabulary.tokens == std::vector<std::string>{" a\n", std::string("\0\xAD\xFF", 3), ""});
  CHECK(vocabulary.find_added("<|end of text|>") == 3);
  CHECK(vocabulary.find_added("語") == 9);
  check_refused([&] { parse(R"({"a": 0, "c": 2})"); }, damaged, {"lacks token 1"});
  check_refused([&] { parse(R"({"a": 0, "b": 0})"); }, damaged, {"twice"});
  check_refused([&] { parse(R"({"▁a": 0})"); }, damaged, {"not a byte-level"});
}

TEST_CASE("a vocab.json takes its added tokens from the files beside it") {
  const TemporaryFolder folder;
  CHECK(!read_folder_vocabulary(folder.path()).has_value());
  folder.write("vocab.json", R"({"a": 0, "b": 1})");
  folder.write("added_tokens.json", R"({"b": 1, "<|end|>": 2, "Ġword": 3, "ā": 4, "[noise]": 5})");
  folder.write("tokenizer_config.json", R"({"added_tokens_decoder": {"5": {"content": "[noise]", "special": true}}})");
  const Vocabulary vocabulary = read_folder_vocabulary(folder.path()).value();
  CHECK(vocabulary.tokens.size() == 2);
  std::string listing;
  for (const auto& [id, token] : vocabulary.added) listing += concat(id, token.text, token.special ? "!" : "", ";");
  CHECK(listing == "2<|end|>!;3 word;4ā;5[noise]!;");
}

TEST_CASE("a tiktoken file lists its tokens in base64") {
  const auto parse = [](const std::string& text) { return parse_tiktoken(*in_memory(text)).tokens; };
  CHECK(parse("IQ== 0\r\nIHRoZQ== 1\r\n+/8= 2\r\n= 3\r\n") == std::vector<std::string>{"!", " the", "\xFB\xFF", ""});
  check_refused([&] { parse("IQ== 0\nIg== 2"); }, damaged, {"lacks token 1"});
  check_refused([&] { parse("<!DOCTYPE html>"); }, damaged, {"web page"});
}

std::string three_types() {
  return safetensors_file({{"single", "F32", {2}, raw<float>({1.5F, -2})},
                           {"half", "F16", {2, 1, 2}, raw<uint16_t>({0x3c00, 0xc000, 0x3800, 0x0001})},
                           {"brain", "BF16", {1, 1}, raw<uint16_t>({0x4049})}});
}

TEST_CASE("a tensor of many pieces is read whole, unless the job is cancelled") {
  std::vector<float> values(200'001);
  std::iota(values.begin(), values.end(), 0.0F);
  const std::string bytes =
      safetensors_file({{"long",
                         "F32",
                         {std::ssize(values)},
                         std::string(reinterpret_cast<char*>(values.data()), values.size() * sizeof(float))}});
  const StoredTensor tensor = open_safetensors(in_memory(bytes)).at("long");
  std::stop_source stop;
  CHECK(tensor.read(stop.get_token()).to_floats() == values);
  stop.request_stop();
  check_refused([&] { tensor.read(stop.get_token()); }, ErrorCode::cancelled, {"cancelled"});
}

TEST_CASE("safetensors of each type are read as they are stored") {
  const std::string bytes = three_types();
  const TensorIndex tensors = open_safetensors(in_memory(bytes));
  CHECK(tensors.size() == 3);
  CHECK(tensors.at("single").read().rows == 1);
  CHECK(tensors.at("single").read().to_floats() == std::vector<float>{1.5F, -2});
  const HostMatrix half = tensors.at("half").read();
  CHECK((half.format == WeightFormat::f16 && half.rows == 2 && half.cols == 2));
  CHECK(half.to_floats() == std::vector<float>{1, -2, 0.5F, 0x1p-24F});
  CHECK(tensors.at("brain").read().to_floats() == std::vector<float>{3.140625F});
}

TEST_CASE("a safetensors file that is cut anywhere is refused when it is opened") {
  const std::string whole = three_types();
  for (size_t size = 0; size < whole.size(); ++size) {
    check_refused([&] { open_safetensors(in_memory(whole.substr(0, size))); }, damaged,
                  {"the file", size > 8 ? "cut short" : ""});
  }
}

TEST_CASE("a safetensors header is not trusted") {
  const auto open = [](const char* type, const char* shape, const char* offsets) {
    const std::string header =
        concat(R"({"w":{"dtype":")", type, R"(","shape":)", shape, R"(,"data_offsets":)", offsets, "}}");
    return [bytes = safetensors_file(header, std::string(16, '\0'))] { open_safetensors(in_memory(bytes)); };
  };
  open("F32", "[4]", "[0,16]")();
  check_refused(open("I8", "[16]", "[0,16]"), damaged, {"w is of type I8"});
  check_refused(open("F32", "[3]", "[0,16]"), damaged, {"do not match"});
  check_refused(open("F32", "[-4]", "[0,16]"), damaged, {"[-4]"});
  check_refused(open("F32", "[4]", "[-16,0]"), damaged, {"range"});
  check_refused(open("F32", "[4]", "[9223372036854775791,9223372036854775807]"), damaged, {"cut short"});
  check_refused(open("F32", "[4294967296,4294967296]", "[0,0]"), ErrorCode::limit, {"more than"});
  check_refused([] { open_safetensors(in_memory("version https://git-lfs")); }, damaged, {"Git LFS pointer"});
}

// Packs two blocks of integers that count up in steps, modulo their range, and appends their values to `expected`.
std::string two_blocks(int bits, bool has_minimum, std::vector<float>& expected) {
  std::string bytes;
  for (const int first : {0, 5}) {
    const float scale = first == 0 ? 0.25F : -1.5F;
    const float minimum = has_minimum ? 7.0F + first : 0;
    std::vector<uint8_t> values(bits == 8 ? 32 : 16);
    uint32_t fifth_bits = 0;
    for (int j = 0; j < 32; ++j) {
      const int q = (first + j * (bits == 8 ? 9 : 3)) % (1 << bits);
      const int value = bits == 8 ? static_cast<int8_t>(q) : q - (has_minimum ? 0 : 1 << (bits - 1));
      expected.push_back(scale * value + minimum);
      values[j % values.size()] |= bits == 8 ? q : (q & 15) << (j / 16 * 4);
      fifth_bits |= (q >> 4 & 1U) << j;
    }
    bytes += raw<uint16_t>({float_to_f16(scale)}) + (has_minimum ? raw<uint16_t>({float_to_f16(minimum)}) : "");
    bytes += (bits == 5 ? raw<uint32_t>({fifth_bits}) : "") + raw(values);
  }
  return bytes;
}

TEST_CASE("ggml's blocks become int8 without loss") {
  struct Type {
    int32_t code;
    int bits;
    bool has_minimum;
  };
  for (const Type type : {Type{2, 4, false}, {3, 4, true}, {6, 5, false}, {7, 5, true}, {8, 8, false}}) {
    CAPTURE(type.code);
    constexpr int64_t rows = 2500;  // This makes the tensor take more than one read.
    std::vector<float> expected;
    std::string values;
    for (int64_t row = 0; row < rows; ++row) values += two_blocks(type.bits, type.has_minimum, expected);
    const std::string bytes = ggml_opening(least_dimensions, {}) + ggml_tensor("w", type.code, {rows, 64}, values);
    const HostMatrix matrix = open_ggml(in_memory(bytes)).tensors.at("w").read();
    CHECK((matrix.format == WeightFormat::int8 && matrix.rows == rows && matrix.cols == 64));
    CHECK(matrix.minimums.empty() != type.has_minimum);
    CHECK(matrix.to_floats() == expected);
  }
}

// The expected values are from the `dequantize` of ggml's own Python package, gguf, given the same bytes.
TEST_CASE("k-quants give ggml's values, to within 8-bit rounding") {
  struct KQuant {
    int32_t code;
    size_t bytes;
    size_t halves_offset;  // where the super-block's f16 scale and minimum lie
    std::vector<uint16_t> halves;
    std::vector<float> expected;  // value 8 * i + i % 8, for each i
  };
  const KQuant types[] = {
      {10, 84, 80, {0x3c00, 0x4000}, {-1,  -16, -28, -26, -2, 4,  -14, -14, -28, -29, 5, -1, -7,  -10, 17, 8,
                                      -21, -15, 16,  -14, -1, -4, 33,  33,  -9,  -9,  5, 31, -20, 7,   3,  3}},
      {11, 110, 108, {0x3c00}, {-27, -18, -26, 78, 96, 96,  -76, -19, 19,  57, 0,  0, 52, 0,   -29, -29,
                                28,  -21, -1,  2,  0,  -24, 38,  38,  -54, 0,  42, 0, 34, -34, -54, -27}},
      {12, 144, 0, {0x3c00, 0x4000}, {435, 190, 386,  43,  364, -91, 294, 189, 151, 117, -36, -70, -69, 231, 56,  81,
                                      -57, 2,   -116, 769, 116, 142, -27, 155, 305, 30,  80,  330, 6,   101, 253, 101}},
      {13, 176, 0, {0x3c00, 0x4000}, {1415, 533, 92,  778, -91, 889, 644, 119,  -53,  236, -70,
                                      185,  206, 656, -69, 281, 651, 946, 1064, 1654, 194, 51,
                                      155,  51,  230, 655, 330, 255, 557, 25,   462,  443}},
      {14, 210, 208, {0x3c00}, {-1989, -1989, 1125,  -2100, -68,  425,  0,     9,     -808, 2525,  2928,
                                3050,  -1760, -1760, 3150,  3255, 1400, -1190, -2162, -188, -1595, -1705,
                                272,   -136,  621,   0,     -130, 40,   -462,  -990,  29,   -319}},
  };
  for (const KQuant& type : types) {
    CAPTURE(type.code);
    std::minstd_rand random;
    std::string block(type.bytes, '\0');
    for (char& byte : block) byte = static_cast<char>(random());
    block.replace(type.halves_offset, 2 * type.halves.size(), raw(type.halves));
    constexpr int64_t rows = 1100;  // This makes the tensor take more than one read.
    std::string blocks((rows - 1) * type.bytes, '\0');
    const std::string bytes =
        ggml_opening(least_dimensions, {}) + ggml_tensor("w", type.code, {rows, 256}, blocks + block);
    std::vector<float> values(256);
    open_ggml(in_memory(bytes)).tensors.at("w").read().read_row(rows - 1, values.data());
    const bool keeps_integers = type.code == 12 || type.code == 13;
    for (size_t i = 0; i < type.expected.size(); ++i) {
      const size_t index = 8 * i + i % 8;
      const auto [low, high] = std::ranges::minmax(std::span(values).subspan(index / 32 * 32, 32));
      CHECK(std::abs(values[index] - type.expected[i]) <= (keeps_integers ? 0 : 0.51F * std::max(-low, high) / 127));
    }
  }
}

TEST_CASE("a ggml file's other types and faults are refused by name") {
  const auto open = [](const std::string& tensors, int32_t file_type = 2007) {
    return [bytes = ggml_opening(least_dimensions, {"a"}, file_type) + tensors] { open_ggml(in_memory(bytes)); };
  };
  const std::string block = ggml_tensor("w", 8, {1, 32}, std::string(34, '\0'));
  open(block)();
  check_refused(open(ggml_tensor("w", 16, {1, 256}, std::string(66, '\0'))), damaged, {"w is of type iq2_xxs"});
  check_refused(open(ggml_tensor("w", 99, {1}, "")), damaged, {"number 99"});
  check_refused(open(ggml_tensor("w", 8, {2, 16}, std::string(34, '\0'))), damaged, {"not whole blocks"});
  check_refused(open(block + block), damaged, {"two tensors named w"});
  check_refused(open(block, 1007), damaged, {"version 1"});
  check_refused(open(raw<int32_t>({1, 1 << 30, 0})), damaged, {"length of a tensor's name"});
  for (size_t size = 1; size < block.size(); ++size) check_refused(open(block.substr(0, size)), damaged, {"cut short"});
}

}  // namespace
}  // namespace pinna::test

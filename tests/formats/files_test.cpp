// Files, and the formats that they hold.
#include <numeric>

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

std::shared_ptr<const File> in_memory(const std::string& bytes) {
  return std::make_shared<const File>(bytes_of(bytes), "the file");
}

TEST_CASE("a file is read by position, and says why it cannot be") {
  const TemporaryFolder folder;
  const File file(folder.write("ünï.bin", "0123456789"));
  CHECK(file.size() == 10);
  CHECK(file.read_string(7, 3) == "789");
  CHECK(file.read_string(2, 2) == "23");
  check_refused([&] { file.read_string(8, 3); }, ErrorCode::file, {"ünï.bin", "past its end"});
  check_refused([&] { File(folder.path("absent")); }, ErrorCode::file, {"absent", "cannot be opened"});
  check_refused([&] { File(folder.path()); }, ErrorCode::file, {"is a folder"});
#ifndef _WIN32  // where an open file cannot be written to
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
  const auto parse = [](const std::string& text, int count) {
    return parse_vocabulary(Json::parse(*in_memory(text)), count);
  };
  const std::vector<std::string> expected = {" a\n", std::string("\0\xAD\xFF", 3), ""};
  CHECK(parse(R"({"ĀŃÿ": 1, "ĠaĊ": 0, "": 2, "<|end of text|>": 3})", 3) == expected);
  check_refused([&] { parse(R"({"a": 0, "c": 2})", 3); }, damaged, {"lacks token 1"});
  check_refused([&] { parse(R"({"a": 0, "b": 0})", 1); }, damaged, {"twice"});
  check_refused([&] { parse(R"({"▁a": 0})", 1); }, damaged, {"not a byte-level"});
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

// Two blocks of the integers `first`, `first` + 3 and so on, modulo their range. Written a value at a time.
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
    constexpr int64_t rows = 2500;  // more than one read's worth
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

TEST_CASE("a ggml file's other types and faults are refused by name") {
  const auto open = [](const std::string& tensors, int32_t file_type = 2007) {
    return [bytes = ggml_opening(least_dimensions, {"a"}, file_type) + tensors] { open_ggml(in_memory(bytes)); };
  };
  const std::string block = ggml_tensor("w", 8, {1, 32}, std::string(34, '\0'));
  open(block)();
  check_refused(open(ggml_tensor("w", 12, {1, 256}, std::string(144, '\0'))), damaged, {"w is of type q4_K"});
  check_refused(open(ggml_tensor("w", 99, {1}, "")), damaged, {"number 99"});
  check_refused(open(ggml_tensor("w", 8, {2, 16}, std::string(34, '\0'))), damaged, {"not whole blocks"});
  check_refused(open(block + block), damaged, {"two tensors named w"});
  check_refused(open(block, 1007), damaged, {"version 1"});
  check_refused(open(raw<int32_t>({1, 1 << 30, 0})), damaged, {"length of a tensor's name"});
  for (size_t size = 1; size < block.size(); ++size) check_refused(open(block.substr(0, size)), damaged, {"cut short"});
}

}  // namespace
}  // namespace pinna::test

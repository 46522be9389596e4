// The formats of which a .nemo archive is made, and the strict reader of settings.
#include <doctest/doctest.h>

#include "formats/safetensors.h"
#include "formats/settings.h"
#include "formats/tar.h"
#include "formats/yaml.h"
#include "support/model_files.h"
#include "support/refusal.h"
#include "support/tar_file.h"

namespace pinna::test {
namespace {

TEST_CASE("a tar archive's files are found by name, and its other entries are passed over") {
  const std::string bytes = tar_entry("./", "", '5') + tar_entry("./PaxHeader/a.yaml", "30 mtime=1\n", 'x') +
                            tar_entry("./a.yaml", "first") + tar_entry("b", std::string(513, 'b')) +
                            std::string(1024, '\0');
  REQUIRE(is_tar(*in_memory(bytes)));
  const TarMembers members = open_tar(in_memory(bytes));
  REQUIRE(members.size() == 2);
  CHECK(members.at("a.yaml")->read_string(1, 4) == "irst");
  CHECK(members.at("b")->size() == 513);

  const std::string cut = bytes.substr(0, bytes.size() - 1600);
  check_refused([&] { open_tar(in_memory(cut)); }, ErrorCode::model_format, {"is cut short", "ends in b"});
  const std::string garbled = tar_entry("a", "") + std::string(512, 'x');
  check_refused([&] { open_tar(in_memory(garbled)); }, ErrorCode::model_format, {"no valid tar header at byte 512"});
}

TEST_CASE("YAML gives the values that it stands for, with a byte order mark and CRLF too") {
  const std::string text =
      "\xEF\xBB\xBF"
      "a:\r\n  size: 12\r\n  dither: 1.0e-05\r\n  flag: true\r\n  none: null\r\n  empty:\r\n"
      "pieces:\r\n- <unk>\r\n- '1'\r\n- \"\\u2581t\"\r\n- ''''\r\ncontext: [[70, 13], [70, 6]]\r\n";
  const auto file = in_memory(text);
  const Json root = parse_yaml(*file);
  CHECK(root.at("a").at("size").integer() == 12);
  CHECK(root.at("a").at("dither").number() == 1e-5);
  CHECK(root.at("a").at("flag").boolean());
  CHECK(root.at("a").find("none") == nullptr);
  CHECK(root.at("a").find("empty") == nullptr);
  std::vector<std::string> pieces;
  for (const Json& piece : root.at("pieces").items()) pieces.push_back(piece.string());
  CHECK(pieces == std::vector<std::string>{"<unk>", "1", "▁t", "'"});
  CHECK(root.at("context").items()[1].items()[1].integer() == 6);
}

TEST_CASE("damaged YAML is refused with its line") {
  const auto parse = [](const std::string& text) { return [text] { parse_yaml(*in_memory(text)); }; };
  check_refused(parse("a: 1\nb: 'open"), ErrorCode::model_format, {"line 2"});
  check_refused(parse(""), ErrorCode::model_format, {"is empty"});
  check_refused(parse(std::string(100, '[')), ErrorCode::limit, {"deep"});
}

TEST_CASE("a setting that is unknown or unsupported is refused by name") {
  const std::string text = R"({"encoder": {"width": 8, "act": "gelu", "dropout": 0.1, "unset": null, "new": 1}})";
  const auto file = in_memory(text);
  const Json root = Json::parse(*file);
  Settings settings(root.at("encoder"));
  CHECK(settings.integer("width", 1) == 8);
  CHECK(settings.integer("layers", 3) == 3);
  CHECK(settings.is_null("unset"));
  CHECK(!settings.is_null("layers"));
  check_refused([&] { settings.expect_text("act", "silu"); }, ErrorCode::model_format, {"encoder.act", "\"silu\""});
  settings.ignore({"dropout"});
  check_refused([&] { settings.refuse_others(); }, ErrorCode::model_format, {"encoder.new"});
  settings.expect_number("new", 1);
  CHECK_NOTHROW(settings.refuse_others());
}

TEST_CASE("a safetensors file's counters are left out") {
  const std::string bytes = safetensors_file({{"count", "I64", {}, raw<int64_t>({7})},
                                              {"index", "I32", {1}, raw<int32_t>({3})},
                                              {"mask", "BOOL", {2}, "\1\1"},
                                              {"w", "F32", {1}, raw<float>({2})}});
  const TensorIndex tensors = open_safetensors(in_memory(bytes));
  REQUIRE(tensors.size() == 1);
  CHECK(tensors.at("w").read().to_floats() == std::vector<float>{2});
}

}  // namespace
}  // namespace pinna::test

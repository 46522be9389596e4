// Each output format must survive text that speech seldom gives.
#include "cli/common/writers.h"

#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <locale>
#include <nlohmann/json.hpp>

#include "cli/ggml_ftype.h"
#include "support/temporary_folder.h"

namespace pinna::demo {
namespace {

std::string written(Format format, const std::string& text) {
  return format_transcript(format, {}, {{.text = text, .from_ms = 3723456, .to_ms = 360000000}});
}

struct DecimalComma : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  std::string do_grouping() const override { return "\3"; }
};

TEST_CASE("JSON keeps quotes, backslashes and control characters") {
  const std::string text = " \"a\" \\ \t\n\x01\x7f 語";
  CHECK(nlohmann::json::parse(written(Format::json, text))["transcription"][0]["text"] == text);
}

TEST_CASE("JSON is valid with no segment, a name that is not UTF-8, and numbers that it cannot hold") {
  CHECK(nlohmann::json::parse(format_transcript(Format::json, {.model_name = "a\xff"}, {}))["params"]["model"] ==
        "a\ufffd");
  const Segment segment{.text = " a", .words = {{" a", 0, 0, NAN}}, .mean_logprob = -INFINITY};
  const auto saved = nlohmann::json::parse(format_transcript(Format::full_json, {}, {segment, segment}));
  CHECK(saved["transcription"][1]["words"][0]["p"].is_null());
}

TEST_CASE("numbers ignore the locale") {
  const std::vector<Segment> segments{{.text = " a", .from_ms = 1234567, .words = {{" a", 0, 0, 0.25F}}}};
  const std::string expected = format_transcript(Format::full_json, {}, segments) + written(Format::csv, "a");
  const std::locale before = std::locale::global(std::locale(std::locale::classic(), new DecimalComma));
  CHECK(format_transcript(Format::full_json, {}, segments) + written(Format::csv, "a") == expected);
  std::locale::global(before);
  CHECK(expected.find("\"p\": 0.25") != std::string::npos);
}

TEST_CASE("csv doubles quotes, and a formula stays text") {
  const std::string start = "start,end,text\n3723456,360000000,";
  CHECK(written(Format::csv, " say \"a,b\"\\\r\n") == start + "\" say \"\"a,b\"\"\\  \"\n");
  for (const std::string formula : {"=1+1", " +1", "\t-1", " @SUM(A1)"}) {
    CHECK(written(Format::csv, formula).starts_with(start + "\"'"));
  }
}

TEST_CASE("text cannot break out of a cue or a line") {
  const std::string text = " <b>a & b\n\n--> c\x1b";
  CHECK(written(Format::vtt, text) == "WEBVTT\n\n01:02:03.456 --> 100:00:00.000\n&lt;b&gt;a &amp; b  --&gt; c\n\n");
  CHECK(written(Format::srt, text) == "1\n01:02:03,456 --> 100:00:00,000\n<b>a & b  --\u203a c\n\n");
  CHECK(written(Format::lrc, "a\nb") == "[by:Pinna]\n[62:03.45]a b\n");
  CHECK(written(Format::txt, " a\nb") == "a b\n");
  CHECK(written(Format::srt, " \n").empty());
}

TEST_CASE("pieces count characters, and keep a character's tokens together") {
  const auto token = [](const char* text, int id) { return Token{{text}, id}; };
  const Segment segment{
      .text = "日本語。",
      .tokens = {token("", 50364), token("日本", 1), token("", 2), token("語", 3), token("。", 4), token("", 50400)},
      .words = {{"日本", 10, 20}, {"語。", 30, 40}}};
  CHECK(split_segment(segment, 4).size() == 1);
  const std::vector<Segment> pieces = split_segment(segment, 1);
  REQUIRE(pieces.size() == 2);
  CHECK(pieces[0].text == "日本");
  CHECK(pieces[0].tokens.size() == 2);
  CHECK(pieces[1].text == "語。");
  CHECK(pieces[1].tokens.size() == 4);
  CHECK(pieces[1].from_ms == 30);
  CHECK(pieces[1].to_ms == 40);
}

TEST_CASE("a piece does not start inside a number or a hyphenated word") {
  const Segment segment{.text = " a 2.5 self-made", .words = {{" a"}, {" 2"}, {".5"}, {" self"}, {"-made"}}};
  CHECK(format_transcript(Format::txt, {}, split_segment(segment, 1)) == "a\n2.5\nself-made\n");
  CHECK(format_transcript(Format::txt, {}, split_segment(segment, 10)) == "a 2.5\nself-made\n");
}

TEST_CASE("JSON has each segment's language, and the speech that gave no text") {
  TranscriptInfo info;
  CHECK(nlohmann::json::parse(format_transcript(Format::json, info, {}))["untranscribed"] == nlohmann::json::array());
  info.update({.type = PINNA_EVENT_UNTRANSCRIBED, .from_ms = 1500, .to_ms = 4000});
  info.update({.type = PINNA_EVENT_UNTRANSCRIBED, .from_ms = 61000, .to_ms = 62000});
  const Segment segment = to_segment({.type = PINNA_EVENT_SEGMENT, .text = " Oui.", .language = "fr", .speaker = ""});
  const auto saved = nlohmann::json::parse(format_transcript(Format::json, info, {segment}));
  CHECK(saved["transcription"][0]["language"] == "fr");
  REQUIRE(saved["untranscribed"].size() == 2);
  CHECK(saved["untranscribed"][0]["offsets"] == nlohmann::json{{"from", 1500}, {"to", 4000}});
  CHECK(saved["untranscribed"][1]["timestamps"]["from"] == "00:01:01,000");
}

TEST_CASE("ftype comes from a ggml header, without the version of the quantisation") {
  const test::TemporaryFolder folder;
  const std::array<int32_t, 12> tiny_q5_1{0x67676d6c, 51865, 1500, 384, 6, 4, 448, 384, 6, 4, 80, 2009};
  const std::string header(reinterpret_cast<const char*>(tiny_q5_1.data()), sizeof tiny_q5_1);
  CHECK(read_ggml_ftype(folder.write("ggml.bin", header)) == 9);
  CHECK_FALSE(read_ggml_ftype(folder.write("other.bin", "PK" + header)));
}

TEST_CASE("JSON takes the model's sizes from the model") {
  const pinna_device device{.backend = PINNA_BACKEND_CPU, .name = "CPU"};
  TranscriptInfo info;
  info.set_model("a", {.vocabulary = 60000,
                       .name = "custom",
                       .languages = "en",
                       .device = &device,
                       .window_frames = 250,
                       .max_tokens = 64});
  info.ggml_ftype = 7;
  const auto model = nlohmann::json::parse(format_transcript(Format::json, info, {}))["model"];
  CHECK(model["multilingual"] == false);
  CHECK(model["audio"]["ctx"] == 250);
  CHECK(model["text"]["ctx"] == 64);
  CHECK(model["ftype"] == 7);
}

}  // namespace
}  // namespace pinna::demo

// The reference procedure in `exact`, against what openai/whisper gave: see write_expected.py.
#include <doctest/doctest.h>

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "api/harness.h"
#include "support/test_data.h"

namespace pinna::test {
namespace {

using Json = nlohmann::json;

Outcome transcribe_case(Harness& harness, const Json& record) {
  std::vector<Samples> parts;
  for (const std::string file : record["files"]) parts.push_back(read_speech(speech_file(file)));
  const Json& given = record["options"];
  const std::string language = given.value("language", "auto");
  const std::string prompt = given.value("initial_prompt", "");
  TranscribeOptions options;
  options.reference = PINNA_REFERENCE;
  options.temperature_step = 0;
  options.language = language.c_str();
  options.prompt = prompt.c_str();
  options.beam_size = given.value("beam_size", 1);
  options.word_times = given.value("word_timestamps", false);
  options.translate = given.contains("task");
  return harness.transcribe(joined(parts), options);
}

void check_segment(const HeardSegment& segment, const Json& expected) {
  INFO(segment.text);
  CHECK(segment.tokens == expected["tokens"].get<std::vector<int32_t>>());
  CHECK(segment.from_ms == expected["ms"][0].get<int64_t>());
  CHECK(segment.to_ms == expected["ms"][1].get<int64_t>());
  CHECK(std::abs(segment.mean_logprob - expected["mean_logprob"].get<float>()) < 1e-3);
  CHECK(std::abs(segment.no_speech_probability - expected["no_speech"].get<float>()) < 1e-3);
  REQUIRE(segment.words.size() == expected["words"].size());
  for (size_t index = 0; index < segment.words.size(); ++index) {
    const Json& word = expected["words"][index];
    CHECK(segment.words[index].text == word[0].get<std::string>());
    CHECK(segment.words[index].from_ms == word[1].get<int64_t>());
    CHECK(std::abs(segment.words[index].probability - word[2].get<float>()) < 1e-3);
  }
}

TEST_CASE("tokens, times and probabilities are openai/whisper's" * doctest::test_suite("reference")) {
  Harness harness(PINNA_PRECISION_EXACT);
  std::ifstream records(PINNA_EXPECTED);
  REQUIRE(records.good());
  for (std::string line; std::getline(records, line);) {
    const Json record = Json::parse(line);
    const Outcome outcome = transcribe_case(harness, record);
    INFO(record["name"].get<std::string>(), ": ", outcome.message);
    CHECK(outcome.language == record["language"].get<std::string>());
    REQUIRE(outcome.segments.size() == record["segments"].size());
    for (size_t index = 0; index < outcome.segments.size(); ++index) {
      check_segment(outcome.segments[index], record["segments"][index]);
    }
  }
}

}  // namespace
}  // namespace pinna::test

// Reads the JSON that writers.cpp writes.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/common/failure.h"
#include "cli/common/readers.h"
#include "cli/common/text.h"

namespace pinna::demo {
namespace {

using json = nlohmann::ordered_json;

template <class Value>
Value optional_value(const json& object, const char* pointer, const Value& otherwise) {
  const json::json_pointer place(pointer);
  return object.contains(place) && !object[place].is_null() ? object[place].get<Value>() : otherwise;
}

TimeSpan read_span(const json& item) {
  constexpr int64_t latest_ms = int64_t{1000} * 3600 * 1000;
  const json& offsets = item.at("offsets");
  const int64_t from_ms = std::clamp<int64_t>(offsets.at("from"), 0, latest_ms);
  return {from_ms, std::clamp<int64_t>(offsets.at("to"), from_ms, latest_ms)};
}

Word read_timed_text(const json& item) {
  const TimeSpan span = read_span(item);
  Word word{item.at("text"), span.from_ms, span.to_ms, optional_value(item, "/p", 1.0F)};
  word.unspoken = item.value("unspoken", false);
  return word;
}

Word read_word(const json& item) {
  Word word = read_timed_text(item);
  for (const json& letter : item.value("letters", json::array())) word.letters.push_back(read_timed_text(letter));
  return word;
}

CommandResult read_command(const json& item) {
  CommandResult result{read_span(item), optional_value(item, "/score", 0.0F), item.value("heard", "")};
  const json slots = item.value("slots", json::object());
  for (const auto& [name, value] : slots.items()) {
    result.slots.push_back({name, value.is_number() ? value.dump() : value.get<std::string>(), value.is_number()});
  }
  return result;
}

Segment read_segment(const json& item) {
  const Word whole = read_timed_text(item);
  Segment segment{.text = whole.text,
                  .from_ms = whole.from_ms,
                  .to_ms = whole.to_ms,
                  .mean_logprob = optional_value(item, "/avg_logprob", 0.0F),
                  .no_speech_probability = optional_value(item, "/no_speech_prob", 0.0F),
                  .language = optional_value(item, "/language", std::string()),
                  .has_lines = true,
                  .speaker = optional_value(item, "/speaker", std::string()),
                  .line = optional_value(item, "/line", 0)};
  if (item.contains("score")) segment.command = read_command(item);
  for (const json& token : item.value("tokens", json::array())) {
    segment.tokens.push_back({read_timed_text(token), token.value("id", 0), token.value("t_dtw", 0) < 0});
  }
  std::string joined;
  for (const json& word : item.value("words", json::array()))
    joined += segment.words.emplace_back(read_word(word)).text;
  // If the words do not join to the text, someone has edited the file, and their times no longer apply.
  if (joined != segment.text) segment.words.clear();
  return segment;
}

TranscriptInfo read_info(const json& saved) {
  const auto text = [&saved](const char* pointer) { return optional_value(saved, pointer, std::string()); };
  const auto size = [&saved](const char* pointer) { return optional_value(saved, pointer, 0); };
  TranscriptInfo info{.system = text("/systeminfo"),
                      .model_name = text("/params/model"),
                      .model_shape = text("/model/type"),
                      .dimensions = {.mels = size("/model/mels"),
                                     .width = size("/model/audio/state"),
                                     .heads = size("/model/audio/head"),
                                     .encoder_layers = size("/model/audio/layer"),
                                     .decoder_layers = size("/model/text/layer"),
                                     .vocabulary = size("/model/vocab"),
                                     .window_frames = size("/model/audio/ctx"),
                                     .max_tokens = size("/model/text/ctx")},
                      .multilingual = optional_value(saved, "/model/multilingual", false),
                      .requested_language = text("/params/language"),
                      .translate = optional_value(saved, "/params/translate", false),
                      .language = text("/result/language"),
                      .language_probability = optional_value(saved, "/result/language_probability", 0.0F),
                      .duration_ms = size("/result/duration_ms"),
                      .no_speech = optional_value(saved, "/result/no_speech", false)};
  if (const int ftype = optional_value(saved, "/model/ftype", -1); ftype >= 0) info.ggml_ftype = ftype;
  for (const json& item : saved.value("untranscribed", json::array())) info.untranscribed.push_back(read_span(item));
  for (const json& item : saved.value("unmatched", json::array())) info.unmatched.push_back(read_command(item));
  for (const json& item : saved.value("unspoken", json::array())) info.unspoken.push_back(read_segment(item));
  for (const json& item : saved.value("turns", json::array()))
    info.turns.push_back({read_span(item), item.at("speaker")});
  return info;
}

}  // namespace

TranscriptFile parse_json_transcript(const std::string& text, const std::string& name, const std::stop_token& stop) {
  TranscriptFile file;
  bool is_in_segments = false;
  // Each segment is read and dropped as soon as it is parsed, since the whole tree of a long recording is very large.
  const auto keep = [&](int depth, json::parse_event_t event, const json& value) {
    if (stop.stop_requested()) fail("stopped");
    if (event == json::parse_event_t::key && depth == 1) is_in_segments = value == "transcription";
    if (!is_in_segments || event != json::parse_event_t::object_end || depth != 2) return true;
    try {
      file.segments.push_back(read_segment(value));
    } catch (const json::exception&) {
      fail("{}: segment {} lacks its text or its offsets, or has a value of the wrong kind", name,
           file.segments.size() + 1);
    }
    return false;
  };
  try {
    const json saved = json::parse(text, keep);
    file.info = read_info(saved);
    if (saved.value("transcription", json()) == json::array()) return file;
  } catch (const json::parse_error& error) {
    fail("{}, line {}: this is not valid JSON", name, line_number(text, error.byte - 1));
  } catch (const json::exception& error) {
    fail("{} has a value of the wrong kind: {}", name, error.what());
  }
  fail("{} is not a transcript in the JSON that Pinna exports", name);
}

}  // namespace pinna::demo

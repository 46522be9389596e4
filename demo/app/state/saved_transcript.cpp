#include "demo/app/state/saved_transcript.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/common/failure.h"
#include "cli/common/files.h"

namespace pinna::demo {
namespace {

using nlohmann::json;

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
  return {item.at("text"), span.from_ms, span.to_ms, optional_value(item, "/p", 1.0F)};
}

Segment read_segment(const json& item) {
  const Word whole = read_timed_text(item);
  Segment segment{.text = whole.text,
                  .from_ms = whole.from_ms,
                  .to_ms = whole.to_ms,
                  .mean_logprob = optional_value(item, "/avg_logprob", 0.0F),
                  .no_speech_probability = optional_value(item, "/no_speech_prob", 0.0F),
                  .language = optional_value(item, "/language", std::string())};
  std::string joined;
  for (const json& word : item.value("words", json::array()))
    joined += segment.words.emplace_back(read_timed_text(word)).text;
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
  return info;
}

}  // namespace

SavedTranscript read_saved_transcript(const std::string& path, const std::stop_token& stop) {
  const auto keep = [&stop](int /*depth*/, json::parse_event_t event, const json& value) {
    if (stop.stop_requested()) fail("stopped");
    return event != json::parse_event_t::key || (value != "tokens" && value != "timestamps");
  };
  try {
    const json saved = json::parse(read_file(path), keep);
    SavedTranscript result{.info = read_info(saved)};
    for (const json& item : saved.at("transcription")) result.transcript.add(read_segment(item));
    return result;
  } catch (const json::exception&) {
    fail("{} is not a transcript in the JSON that Pinna exports", path);
  }
}

}  // namespace pinna::demo

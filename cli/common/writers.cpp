#include "cli/common/writers.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "cli/common/files.h"
#include "cli/common/text.h"

namespace pinna::demo {
namespace {

std::string line_of(const Segment& segment) { return std::string(trimmed(single_line(segment.text))); }

std::string labelled(const std::string& text, const Segment& segment) {
  return segment.speaker.empty() ? text : speaker_label(segment.speaker) + " " + std::string(trimmed(text));
}

std::string cue_text(const Segment& segment) {
  if (!segment.has_lines) return line_of(segment);
  std::string text;
  for (const std::string_view line : split(segment.text, "\n")) {
    const std::string shown(trimmed(single_line(line)));
    text += text.empty() || shown.empty() ? shown : "\n" + shown;
  }
  return text;
}

// SubRip has no escapes, and a player would take a line of text that contains "-->" for a cue's times.
std::string srt_cue(const Segment& segment, size_t number) {
  return fmt::format("{}\n{} --> {}\n{}\n\n", number, timestamp(segment.from_ms, ','), timestamp(segment.to_ms, ','),
                     replaced(labelled(cue_text(segment), segment), "-->", "--\u203a"));
}

std::string vtt_escaped(const std::string& text) {
  return replaced(replaced(replaced(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

std::string vtt_cue(const Segment& segment) {
  std::string text = vtt_escaped(cue_text(segment));
  if (const std::string& speaker = segment.speaker; !speaker.empty()) {
    text = fmt::format("<v {}{}>{}", is_unnamed(speaker) ? "Speaker" : "", vtt_escaped(single_line(speaker)), text);
  }
  return fmt::format("{} --> {}\n{}\n\n", timestamp(segment.from_ms), timestamp(segment.to_ms), text);
}

// A leading apostrophe keeps a spreadsheet from running the text as a formula.
std::string csv_field(const std::string& text) {
  const std::string line = single_line(text);
  const bool looks_like_formula = trimmed(line).find_first_of("=+-@") == 0;
  return fmt::format("\"{}{}\"", looks_like_formula ? "'" : "", replaced(line, "\"", "\"\""));
}

std::string csv_row(const Segment& segment, bool has_speakers) {
  std::string speaker = is_unnamed(segment.speaker) ? segment.speaker : csv_field(segment.speaker);
  if (speaker.empty()) speaker = "?";
  return fmt::format("{},{},{}{}\n", segment.from_ms, segment.to_ms, has_speakers ? speaker + "," : "",
                     csv_field(segment.text));
}

// RTTM's fields are separated by spaces, and have no quotes.
std::string rttm_field(const std::string& text) {
  return text.empty() ? "<NA>" : replaced(single_line(text), " ", "_");
}

std::string rttm_lines(const std::vector<Turn>& turns, const std::string& recording) {
  std::string lines;
  for (const Turn& turn : turns) {
    lines += fmt::format("SPEAKER {} 1 {:.3f} {:.3f} <NA> <NA> {} <NA> <NA>\n", rttm_field(recording),
                         static_cast<double>(turn.from_ms) / 1000,
                         static_cast<double>(turn.to_ms - turn.from_ms) / 1000, rttm_field(turn.speaker));
  }
  return lines;
}

std::string lrc_line(const Segment& segment) {
  const int64_t hundredths = segment.from_ms / 10;
  return fmt::format("[{:02}:{:02}.{:02}]{}\n", hundredths / 6000, hundredths / 100 % 60, hundredths % 100,
                     labelled(line_of(segment), segment));
}

std::string json_times(int64_t from_ms, int64_t to_ms) {
  return fmt::format(R"("timestamps": {{"from": "{}", "to": "{}"}}, "offsets": {{"from": {}, "to": {}}})",
                     timestamp(from_ms, ','), timestamp(to_ms, ','), from_ms, to_ms);
}

std::string json_members(const Word& word) {
  std::string members = fmt::format(R"("text": {}, {}, "p": {})", json_string(word.text),
                                    json_times(word.from_ms, word.to_ms), json_number(word.probability));
  if (word.unspoken) members += R"(, "unspoken": true)";
  if (word.letters.empty()) return members;
  std::string letters;
  for (const Word& letter : word.letters) {
    letters +=
        fmt::format(R"({}{{"text": {}, "offsets": {{"from": {}, "to": {}}}, "p": {}}})", letters.empty() ? "" : ", ",
                    json_string(letter.text), letter.from_ms, letter.to_ms, json_number(letter.probability));
  }
  return fmt::format(R"({}, "letters": [{}])", members, letters);
}

// whisper-cli's `t_dtw` is the time at which the DTW alignment moves on from a token, in units of 10 ms. It is -1 for a
// token that is not text.
std::string json_members(const Token& token) {
  return fmt::format(R"({}, "id": {}, "t_dtw": {})", json_members(static_cast<const Word&>(token)), token.id,
                     token.special ? -1 : token.to_ms / 10);
}

std::string json_members(const TimeSpan& span) { return json_times(span.from_ms, span.to_ms); }

std::string json_members(const Turn& turn) { return json_times(turn.from_ms, turn.to_ms) + json_speaker(turn.speaker); }

std::string json_members(const Segment& unspoken) {
  return fmt::format(R"("line": {}, "text": {}, {})", unspoken.line, json_string(unspoken.text),
                     json_times(unspoken.from_ms, unspoken.to_ms));
}

std::string json_members(const CommandResult& unmatched) {
  return fmt::format(R"({}, "heard": {}, "score": {})", json_members(unmatched.span), json_string(unmatched.heard),
                     json_number(unmatched.score));
}

// `indent` is that of the line on which the list starts. Every item ends with `shared_members`.
template <class Item>
std::string json_list(const std::vector<Item>& items, std::string_view indent = "      ",
                      std::string_view shared_members = "") {
  std::string list;
  for (const Item& item : items)
    list += fmt::format("{}\n{}  {{{}{}}}", list.empty() ? "" : ",", indent, json_members(item), shared_members);
  return list.empty() ? "[]" : fmt::format("[{}\n{}]", list, indent);
}

std::string json_segment(const Segment& segment, bool full) {
  std::string members = json_times(segment.from_ms, segment.to_ms);
  const auto add = [&members](const char* name, const std::string& value) {
    members += fmt::format(",\n      \"{}\": {}", name, value);
  };
  add("text", json_string(segment.text));
  if (segment.line > 0) add("line", std::to_string(segment.line));
  if (!segment.speaker.empty()) add("speaker", json_string(segment.speaker));
  if (!segment.language.empty()) add("language", json_string(segment.language));
  if (segment.command) {
    add("score", json_number(segment.command->score));
    add("heard", json_string(segment.command->heard));
    add("slots", json_slots(segment.command->slots));
  }
  if (full) {
    add("avg_logprob", json_number(segment.mean_logprob));
    add("no_speech_prob", json_number(segment.no_speech_probability));
    add("tokens", json_list(segment.tokens));
    add("words", json_list(segment.words, "      ", json_speaker(segment.speaker)));
  }
  return "\n    {\n      " + members + "\n    }";
}

std::string json_head(const TranscriptInfo& info) {
  const pinna_model_info& model = info.dimensions;
  const auto stack = [&model](int positions, int layers) {
    return fmt::format(R"({{"ctx": {}, "state": {}, "head": {}, "layer": {}}})", positions, model.width, model.heads,
                       layers);
  };
  const std::string ftype = info.ggml_ftype ? fmt::format(R"( "ftype": {},)", *info.ggml_ftype) : "";
  return fmt::format(R"({{
  "systeminfo": {},
  "model": {{
    "type": {}, "multilingual": {}, "vocab": {}, "mels": {},{}
    "audio": {},
    "text": {}
  }},
  "params": {{"model": {}, "language": {}, "translate": {}}},
  "transcription": [)",
                     json_string(info.system), json_string(info.model_shape), info.multilingual, model.vocabulary,
                     model.mels, ftype, stack(model.window_frames, model.encoder_layers),
                     stack(model.max_tokens, model.decoder_layers), json_string(info.model_name),
                     json_string(info.requested_language), info.translate);
}

std::string json_tail(const TranscriptInfo& info) {
  const std::string turns = info.turns.empty() ? "" : fmt::format("\n  \"turns\": {},", json_list(info.turns, "  "));
  const std::string unspoken =
      info.unspoken.empty() ? "" : fmt::format("\n  \"unspoken\": {},", json_list(info.unspoken, "  "));
  return fmt::format(R"(
  ],{}
  "untranscribed": {},
  "unmatched": {},
  "result": {{"language": {}, "language_probability": {}, "duration_ms": {}, "no_speech": {}}}
}}
)",
                     turns + unspoken, json_list(info.untranscribed, "  "), json_list(info.unmatched, "  "),
                     json_string(info.language), json_number(info.language_probability), info.duration_ms,
                     info.no_speech);
}

}  // namespace

std::string speaker_label(const std::string& speaker) {
  return speaker.empty() ? "" : fmt::format("(speaker {})", single_line(speaker));
}

std::string recording_name(const std::string& path) {
  const std::string name = path == "-" ? "stdin" : file_name(path);
  return name.substr(0, name.rfind('.'));
}

std::string json_speaker(const std::string& speaker) {
  return speaker.empty() ? "" : R"(, "speaker": )" + json_string(speaker);
}

std::string json_slots(const std::vector<Slot>& slots) {
  std::string members;
  for (const Slot& slot : slots) {
    members += fmt::format("{}{}: {}", members.empty() ? "" : ", ", json_string(slot.name),
                           slot.is_number ? slot.text : json_string(slot.text));
  }
  return "{" + members + "}";
}

const char* extension(Format format) {
  switch (format) {
    case Format::srt: return ".srt";
    case Format::vtt: return ".vtt";
    case Format::csv: return ".csv";
    case Format::lrc: return ".lrc";
    case Format::rttm: return ".rttm";
    case Format::json:
    case Format::full_json: return ".json";
    default: return ".txt";
  }
}

std::vector<std::string> extensions(const std::vector<Format>& formats) {
  std::vector<std::string> all(formats.size());
  std::ranges::transform(formats, all.begin(), extension);
  return all;
}

std::string TranscriptWriter::head(const TranscriptInfo& info) {
  has_speakers_ = info.has_speakers;
  switch (format_) {
    case Format::vtt: return "WEBVTT\n\n";
    case Format::csv: return has_speakers_ ? "start,end,speaker,text\n" : "start,end,text\n";
    case Format::lrc: return "[by:Pinna]\n";
    case Format::json:
    case Format::full_json: return json_head(info);
    default: return "";
  }
}

std::string TranscriptWriter::add(const Segment& segment) {
  const bool is_json = format_ == Format::json || format_ == Format::full_json;
  if (!is_json && line_of(segment).empty()) return "";  // A blank line would end a subtitle cue early.
  ++count_;
  switch (format_) {
    case Format::timed_lines:
      return fmt::format("[{} --> {}]  {}\n", timestamp(segment.from_ms), timestamp(segment.to_ms),
                         labelled(single_line(segment.text), segment));
    case Format::running_text:
      return (count_ > 1 && !segment.speaker.empty() ? "\n" : "") + labelled(single_line(segment.text), segment);
    case Format::txt: return labelled(line_of(segment), segment) + "\n";
    case Format::srt: return srt_cue(segment, count_);
    case Format::vtt: return vtt_cue(segment);
    case Format::csv: return csv_row(segment, has_speakers_);
    case Format::lrc: return lrc_line(segment);
    case Format::rttm:
      if (!segment.speaker.empty()) segment_turns_.push_back({{segment.from_ms, segment.to_ms}, segment.speaker});
      return "";
    default: return (count_ > 1 ? "," : "") + json_segment(segment, format_ == Format::full_json);
  }
}

std::string TranscriptWriter::tail(const TranscriptInfo& info) const {
  switch (format_) {
    case Format::running_text: return "\n";
    case Format::rttm: return rttm_lines(info.turns.empty() ? segment_turns_ : info.turns, info.recording);
    case Format::json:
    case Format::full_json: return json_tail(info);
    default: return "";
  }
}

std::string format_transcript(Format format, TranscriptInfo info, const std::vector<Segment>& segments) {
  info.has_speakers |= std::ranges::any_of(segments, [](const Segment& segment) { return !segment.speaker.empty(); });
  TranscriptWriter writer(format);
  std::string text = writer.head(info);
  for (const Segment& segment : segments) text += writer.add(segment);
  return text + writer.tail(info);
}

std::string json_number(float value) { return std::isfinite(value) ? fmt::format("{:.6g}", value) : "null"; }

}  // namespace pinna::demo

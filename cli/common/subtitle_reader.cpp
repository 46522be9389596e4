// Reads SubRip and WebVTT. Editors add and drop blank lines, so a cue is found by its line of times.
#include <utf8.h>

#include <algorithm>
#include <regex>
#include <sstream>
#include <utility>

#include "cli/common/failure.h"
#include "cli/common/readers.h"
#include "cli/common/text.h"

namespace pinna::demo {
namespace {

struct Line {
  std::string text;
  size_t number = 0;
  bool follows_blank = false;
};

std::vector<Line> filled_lines(const std::string& text) {
  std::vector<Line> lines;
  std::istringstream stream(text);
  size_t number = 0;
  bool follows_blank = true;
  for (std::string line; std::getline(stream, line);) {
    ++number;
    if (!trimmed(line).empty()) {
      lines.push_back({std::string(trimmed(line)), number, std::exchange(follows_blank, false)});
    } else if (line.empty() || lines.empty() || lines.back().text.find("-->") == std::string::npos) {
      follows_blank = true;  // A line of spaces at the start of a cue is part of it, as in YouTube's captions.
    }
  }
  return lines;
}

bool is_number(const std::string& text) { return text.find_first_not_of("0123456789") == std::string::npos; }

std::string unescaped(std::string text) {
  static const std::regex numeric(R"(&#(?:(\d{1,6})|[xX]([\da-fA-F]{1,5}));)");
  std::string result;
  for (std::smatch match; std::regex_search(text, match, numeric); text = match.suffix()) {
    const int code = match[1].matched ? std::stoi(match[1]) : std::stoi(match[2], nullptr, 16);
    const bool is_valid = code > 0 && (code < 0xd800 || code > 0xdfff);
    result +=
        match.prefix().str() + (code == '&' ? "&amp;" : utf8::utf32to8(std::u32string(1, is_valid ? code : 0xfffd)));
  }
  result += text;
  constexpr std::pair<const char*, const char*> names[] = {
      {"&lt;", "<"},        {"&gt;", ">"},       {"&quot;", "\""},    {"&apos;", "'"},
      {"&nbsp;", "\u00a0"}, {"&lrm;", "\u200e"}, {"&rlm;", "\u200f"}, {"&amp;", "&"}};
  for (const auto& [name, character] : names) result = replaced(result, name, character);
  return result;
}

class SubtitleParser {
 public:
  SubtitleParser(const std::string& text, const std::string& name)
      : name_(name), lines_(filled_lines(text)), is_vtt_(!lines_.empty() && lines_[0].text.starts_with("WEBVTT")) {}

  TranscriptFile parse() {
    bool is_in_comment = false;
    for (size_t index = 0; index < lines_.size(); ++index) {
      const Line& line = lines_[index];
      if (line.follows_blank) is_in_comment = starts_comment(line);
      if (has_times(index)) {
        is_in_comment = false;
        start_cue(line);
      } else if (is_identifier(index)) {
        if (file_.segments.empty()) is_numbered_ = is_number(line.text);
      } else if (!is_in_comment) {
        add_text(line);
      }
    }
    for (const Segment& cue : file_.segments) file_.info.duration_ms = std::max(file_.info.duration_ms, cue.to_ms);
    std::ranges::stable_sort(file_.segments, {}, &Segment::from_ms);
    return std::move(file_);
  }

 private:
  [[noreturn]] void refuse(const Line& line, const char* problem) const {
    fail("{}, line {}: {}", name_, line.number, problem);
  }

  bool starts_comment(const Line& line) const {
    static const std::regex heading(R"(^(WEBVTT|NOTE\b|STYLE$|REGION$))");
    return is_vtt_ && std::regex_search(line.text, heading);
  }

  // This also finds a damaged line of times, which must not pass for text.
  bool has_times(size_t index) const {
    static const std::regex sign(
        R"(--> ?-?\d{1,9}:|^\d{1,9}:[\d:,.]{2,12} ?[^\w ]{0,6}>)"
        R"(|^\d\d:\d\d(:\d\d)?[,.]\d{3}\D{1,9}\d\d:|^\d\d:\d\d:(\d?|\d\d[,.]\d{3}[ -]{0,3})$)");
    return index < lines_.size() && std::regex_search(lines_[index].text, sign);
  }

  // A number is a cue's text if the file does not number its cues.
  bool is_identifier(size_t index) const {
    if (!has_times(index + 1)) return false;
    const Line& line = lines_[index];
    const bool touches_times = !lines_[index + 1].follows_blank;
    if (file_.segments.empty()) return is_number(line.text) || (is_vtt_ && line.follows_blank && !starts_comment(line));
    if (is_number(line.text) && is_numbered_) return line.follows_blank || touches_times;
    return is_vtt_ && line.follows_blank && touches_times;
  }

  void start_cue(const Line& line) {
    const std::string time = R"((?:(\d{1,4}):)?([0-5]?\d):([0-5]?\d)(?:[,.:](\d{1,3}))?)";
    static const std::regex times(time + R"([ \t]{0,9}-->[ \t]{0,9})" + time + R"((?=\s|$))");
    std::smatch match;
    if (!std::regex_search(line.text, match, times, std::regex_constants::match_continuous)) {
      refuse(line, "the times are not in the form 00:01:02,500 --> 00:01:04,000");
    }
    const auto milliseconds = [&match](int first) {
      const auto part = [&](int offset) { return std::stoll("0" + match.str(first + offset)); };
      return ((part(0) * 60 + part(1)) * 60 + part(2)) * 1000 + std::stoll((match.str(first + 3) + "000").substr(0, 3));
    };
    const Segment cue{.from_ms = milliseconds(1), .to_ms = milliseconds(5), .has_lines = true};
    if (cue.to_ms < cue.from_ms) refuse(line, "the cue ends before it starts");
    file_.had_styling |= match.suffix().matched;
    file_.segments.push_back(cue);
  }

  // Reads a voice tag or a label such as "(speaker 0)" at the start of a line, and returns the rest. A segment has one
  // speaker, so a second one in a cue gets a segment of its own, with the same times.
  std::string take_speaker(const std::string& line) {
    static const std::regex voice(R"(^<v(?:\.[^ >]{1,200})? +(?:Speaker(\d{1,9}|\?)|([^>]{1,999}))>)");
    static const std::regex label(R"(^\(speaker (?:(\d{1,9}|\?)|((?:[^()]|\([^()]{0,99}\)){1,256}))\))");
    std::smatch match;
    if (std::regex_search(line, match, is_vtt_ ? voice : label)) {
      const std::string name = match.str(1) + match.str(2);
      const std::string speaker(trimmed(is_vtt_ ? unescaped(name) : name));
      const Segment& cue = file_.segments.back();
      if (!cue.text.empty() && cue.speaker != speaker) {
        file_.segments.push_back({.from_ms = cue.from_ms, .to_ms = cue.to_ms, .has_lines = true});
      }
      file_.segments.back().speaker = speaker;
    }
    const std::string rest = match.empty() ? line : match.suffix().str();
    return is_vtt_ ? replaced(rest, "</v>", "") : rest;
  }

  void add_text(const Line& line) {
    // SubRip has no escapes, so only the tags that players know are tags there.
    static const std::regex srt_tags(R"(</?([ibus]|font( [^>]{0,200})?)>|\{\\[^}]{0,200}\})", std::regex::icase);
    static const std::regex vtt_tags(R"(<rt>[^<]{0,200}|</?[a-z\d][^>]{0,200}>)", std::regex::icase);
    if (file_.segments.empty()) refuse(line, "this is not JSON, SubRip or WebVTT, or the first cue has no times");
    if (line.follows_blank && !file_.segments.back().text.empty() && is_numbered_ && is_number(line.text)) {
      refuse(line, "this cue's number is not followed by its times");
    }
    const std::string spoken = take_speaker(line.text);
    const std::string bare = std::regex_replace(spoken, is_vtt_ ? vtt_tags : srt_tags, "");
    file_.had_styling |= bare != spoken;
    if (trimmed(bare).empty()) return;
    std::string& text = file_.segments.back().text;
    text += text.empty() ? ' ' : '\n';
    text += trimmed(is_vtt_ ? unescaped(bare) : bare);
  }

  const std::string& name_;
  const std::vector<Line> lines_;
  const bool is_vtt_;
  bool is_numbered_ = false;
  TranscriptFile file_;
};

}  // namespace

TranscriptFile parse_subtitles(const std::string& text, const std::string& name) {
  return SubtitleParser(text, name).parse();
}

}  // namespace pinna::demo

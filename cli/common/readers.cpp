#include "cli/common/readers.h"

#include <utf8.h>

#include <algorithm>
#include <cctype>
#include <regex>

#include "cli/common/failure.h"
#include "cli/common/files.h"
#include "cli/common/platform/system.h"
#include "cli/common/text.h"

namespace pinna::demo {
namespace {

// Returns the text up to the first fault, followed by a zero byte if there is a fault.
std::string from_utf16(std::string_view bytes, bool is_big_endian) {
  std::u16string units;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    units += static_cast<char16_t>(is_big_endian ? first << 8 | second : second << 8 | first);
  }
  std::string text;
  try {
    utf8::utf16to8(units.begin(), units.end(), std::back_inserter(text));
  } catch (const utf8::invalid_utf16&) {
    return text + '\0';
  }
  return bytes.size() % 2 == 0 ? text : text + '\0';
}

// Returns the text in the same way. The legacy encodings all have ASCII's line feed.
std::string from_legacy_encoding(std::string_view bytes, const std::string& encoding) {
  std::string text;
  for (size_t start = 0, end = 0; start < bytes.size(); start = end) {
    end = std::min(bytes.find('\n', start), bytes.size() - 1) + 1;
    const std::optional<std::string> line = to_utf8(std::string(bytes.substr(start, end - start)), encoding);
    if (!line) return text + '\0';
    text += *line;
  }
  return text;
}

std::string decoded(std::string bytes, std::string encoding, const std::string& name) {
  constexpr std::string_view byte_order_mark = "\ufeff";
  for (char& letter : encoding) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  if (bytes.starts_with("\xff\xfe")) encoding = "UTF-16LE";
  if (bytes.starts_with("\xfe\xff")) encoding = "UTF-16BE";
  if (bytes.starts_with(byte_order_mark) || encoding.empty()) encoding = "UTF-8";
  if (encoding.starts_with("UTF-16")) {
    bytes = from_utf16(bytes, encoding == "UTF-16BE");
  } else if (encoding != "UTF-8") {
    bytes = from_legacy_encoding(bytes, encoding);
  }
  // Files that were joined have a byte-order mark in the middle too.
  std::string text = replaced(replaced(replaced(bytes, byte_order_mark, ""), "\r\n", "\n"), "\r", "\n");
  const size_t invalid = find_invalid_text(text);
  if (invalid != std::string::npos) {
    fail("{}, line {}: this is not {} text; name the file's encoding, such as --encoding windows-1252", name,
         line_number(text, invalid), encoding);
  }
  return text;
}

bool is_subtitles(const std::string& text) {
  static const std::regex times(R"(\d\d:\d\d[,.]\d{1,3} ?--> ?\d)");
  return text.starts_with("WEBVTT") || (text.find("-->") != std::string::npos && std::regex_search(text, times));
}

}  // namespace

TranscriptFile read_transcript(const std::string& path, const std::string& encoding, const std::stop_token& stop) {
  const std::string text = decoded(read_file(path), encoding, path);
  return trimmed(text).starts_with('{') ? parse_json_transcript(text, path, stop) : parse_subtitles(text, path);
}

std::string read_script(const std::string& path, const std::string& encoding) {
  std::string text = decoded(read_file(path), encoding, path);
  const bool is_json = trimmed(text).starts_with('{') && text.find("\"transcription\"") != std::string::npos;
  if (is_json || is_subtitles(text)) {
    const TranscriptFile file = is_json ? parse_json_transcript(text, path, {}) : parse_subtitles(text, path);
    text.clear();
    for (const Segment& segment : file.segments) text += single_line(segment.text) + "\n";
  }
  if (trimmed(text).empty()) fail("{} has no words", path);
  return text;
}

}  // namespace pinna::demo

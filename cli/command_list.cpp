// A phrase may contain commas and semicolons, so the file is not simply CSV. What tells the two apart is that people
// put a space after such a mark, and spreadsheets put none after a column delimiter.
#include "cli/command_list.h"

#include <utf8.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>

#include "cli/common/failure.h"
#include "cli/common/files.h"
#include "cli/common/text.h"

namespace pinna::demo {
namespace {

constexpr std::string_view column_delimiters = "\t;,";
constexpr char no_delimiter = '\n';

struct Row {
  size_t line = 0;  // Lines are counted from 1.
  std::vector<std::string> cells;
};

// Editors and web pages leave many characters that a person sees as a space, a line end or nothing at all. They
// become a plain space, "\n" and nothing.
std::string without_invisibles(const std::string& text) {
  constexpr std::u32string_view spaces = U"\u00a0\u2007\u2009\u202f\u3000";
  constexpr std::u32string_view line_ends = U"\r\f\v\u0085\u2028\u2029";
  constexpr std::u32string_view marks = U"\x1a\u00ad\u200b\u200e\u200f\ufeff";
  std::u32string characters;
  for (const char32_t character : utf8::utf8to32(replaced(text, "\r\n", "\n"))) {
    if (spaces.find(character) != spaces.npos) {
      characters += U' ';
    } else if (line_ends.find(character) != line_ends.npos) {
      characters += U'\n';
    } else if (marks.find(character) == marks.npos) {
      characters += character;
    }
  }
  return utf8::utf32to8(characters);
}

std::string single_spaced(std::string_view text) {
  std::string result;
  for (const std::string_view word : split(text, " \t\n")) result.append(result.empty() ? "" : " ").append(word);
  return result;
}

bool is_digit(char character) { return character >= '0' && character <= '9'; }

// A comma or a semicolon is punctuation if a space and more text follow it, and so is the comma in "1,000".
bool is_punctuation(std::string_view text, size_t at) {
  const std::string_view rest = text.substr(at + 1, text.find('\n', at) - at - 1);
  if (text[at] == '\t' || trimmed(rest).empty()) return false;
  const bool groups_thousands = text[at] == ',' && at > 0 && is_digit(text[at - 1]) &&
                                std::ranges::find_if_not(rest, is_digit) - rest.begin() == 3;
  return rest.starts_with(' ') || groups_thousands;
}

// Takes a cell in double quotes, as RFC 4180 writes it, off the front of `text`. Any other cell is left there.
std::optional<std::string> take_quoted_cell(std::string_view& text, char delimiter) {
  const size_t opening = text.find_first_not_of(' ');
  if (opening == text.npos || text[opening] != '"') return std::nullopt;
  size_t closing = text.find('"', opening + 1);
  while (closing != text.npos && text.substr(closing).starts_with("\"\"")) closing = text.find('"', closing + 2);
  if (closing == text.npos) return std::nullopt;
  const size_t end = std::min(text.find_first_not_of(' ', closing + 1), text.size());
  if (end < text.size() && text[end] != delimiter && text[end] != '\n') return std::nullopt;
  const std::string cell(text.substr(opening + 1, closing - opening - 1));
  text.remove_prefix(end);
  return replaced(cell, "\"\"", "\"");
}

std::string take_cell(std::string_view& text, char delimiter) {
  if (std::optional<std::string> quoted = take_quoted_cell(text, delimiter)) return *quoted;
  size_t end = 0;
  while (end < text.size() && text[end] != '\n' && (text[end] != delimiter || is_punctuation(text, end))) ++end;
  const std::string cell(text.substr(0, end));
  text.remove_prefix(end);
  return cell;
}

// Leaves out rows that hold nothing but delimiters, and the line "sep=;" with which Excel is told the delimiter.
std::vector<Row> parse_rows(std::string_view text, char delimiter) {
  const auto is_blank = [](const std::string& cell) { return cell.find_first_not_of(" ,;\"") == cell.npos; };
  std::vector<Row> rows;
  for (size_t line = 1; !text.empty(); ++line) {
    const bool names_delimiter = line == 1 && text.starts_with("sep=");
    Row row{.line = line};
    for (bool more = true; more;) {
      const std::string cell = take_cell(text, delimiter);
      line += std::ranges::count(cell, '\n');
      row.cells.push_back(single_spaced(cell));
      more = !text.empty() && text[0] != '\n';
      if (!text.empty()) text.remove_prefix(1);
    }
    if (!names_delimiter && !std::ranges::all_of(row.cells, is_blank)) rows.push_back(std::move(row));
  }
  return rows;
}

bool has_text_in(const std::string& cell) { return !cell.empty(); }
bool has_columns(const Row& row) { return row.cells.size() > 1; }
bool fills_several_cells(const Row& row) { return std::ranges::count_if(row.cells, has_text_in) > 1; }

// Lines such as "computer,lights on" and "computer,lights off" are whole phrases, since their first halves would be
// one and the same command.
bool repeats_first_cell(const std::vector<Row>& rows) {
  std::map<std::string, const Row*> seen;
  return std::ranges::any_of(rows, [&seen](const Row& row) {
    return !row.cells[0].empty() && seen.emplace(row.cells[0], &row).first->second->cells != row.cells;
  });
}

// Returns the delimiter that splits the most rows into columns, provided that it splits more than half of them.
char table_delimiter(const std::string& text) {
  char best = no_delimiter;
  ptrdiff_t most_split = 0;
  for (const char delimiter : column_delimiters) {
    const std::vector<Row> rows = parse_rows(text, delimiter);
    const ptrdiff_t split_rows = std::ranges::count_if(rows, has_columns);
    if (2 * split_rows <= std::ssize(rows) || split_rows <= most_split) continue;
    if (delimiter != '\t' && repeats_first_cell(rows)) continue;
    best = delimiter;
    most_split = split_rows;
  }
  return best;
}

// Returns a line that was read as one phrase but may have been meant as several columns, if there is one.
std::optional<size_t> doubtful_line(const std::string& text, const std::vector<Row>& whole_lines) {
  for (const char delimiter : column_delimiters) {
    const std::vector<Row> rows = parse_rows(text, delimiter);
    if (const auto row = std::ranges::find_if(rows, fills_several_cells); row != rows.end()) return row->line;
  }
  // A table that was typed by hand has a space after each delimiter, and looks like this on every line.
  std::vector<Row> starts;
  for (const Row& row : whole_lines) {
    const std::string& phrase = row.cells[0];
    const size_t mark = std::min(phrase.find(", "), phrase.find("; "));
    if (mark == phrase.npos) return std::nullopt;
    starts.push_back({row.line, {phrase.substr(0, mark), phrase.substr(mark)}});
  }
  if (starts.size() < 2 || repeats_first_cell(starts)) return std::nullopt;
  return starts[0].line;
}

bool has_words(const std::string& phrase) {
  return std::ranges::any_of(phrase, [](unsigned char byte) { return byte >= 0x80 || std::isalnum(byte) != 0; });
}

}  // namespace

CommandList read_command_list(const std::string& path) {
  const std::string text = without_invisibles(read_text_file(path));
  const char delimiter = table_delimiter(text);
  const std::vector<Row> rows = parse_rows(text, delimiter);
  if (rows.empty()) fail("{} has no commands: write a phrase on each line", path);

  // A sheet may start with empty columns, and a list may be indented with tabs.
  const auto first_filled = [](const Row& row) {
    return std::ranges::find_if(row.cells, has_text_in) - row.cells.begin();
  };
  const ptrdiff_t column = first_filled(std::ranges::min(rows, {}, first_filled));
  const bool has_other_columns = std::ranges::any_of(rows, fills_several_cells);
  CommandList list;
  for (const Row& row : rows) {
    if (has_other_columns && first_filled(row) != column)
      fail("{}, line {}: the first column has no command", path, row.line);
    const std::string& phrase = list.phrases.emplace_back(row.cells[first_filled(row)]);
    if (!has_words(phrase)) fail("{}, line {}: the command \"{}\" has no words", path, row.line, phrase);
  }

  if (has_other_columns) {
    const Row& example = *std::ranges::find_if(rows, fills_several_cells);
    list.note = fmt::format("{} has several columns, and only the first is read: line {} gives \"{}\"", path,
                            example.line, example.cells[column]);
  } else if (delimiter == no_delimiter) {
    if (const std::optional<size_t> line = doubtful_line(text, rows)) {
      list.note = fmt::format(
          "{}, line {}: the whole line is read as one command; if it is meant to have columns, keep only the first",
          path, *line);
    }
  }
  return list;
}

}  // namespace pinna::demo

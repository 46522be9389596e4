#include "text/command_template.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <ranges>
#include <set>
#include <utility>

#include "core/error.h"
#include "core/text.h"
#include "text/text_normaliser.h"

namespace pinna {
namespace {

using Arc = CommandTemplate::Arc;

constexpr std::string_view marks = "{}[]()|";
constexpr int max_depth = 16;
constexpr int64_t max_phrase_bytes = 256;
constexpr int64_t number_bytes = 10;

// Editors and web pages leave characters that a person sees as a space, a line end or nothing at all.
std::string without_invisibles(std::string_view given) {
  constexpr auto plain = std::to_array<std::pair<std::string_view, std::string_view>>({{"\r\n", "\n"},
                                                                                       {"\r", "\n"},
                                                                                       {"\u2028", "\n"},
                                                                                       {"\t", " "},
                                                                                       {"\u00a0", " "},
                                                                                       {"\u202f", " "},
                                                                                       {"\u3000", " "},
                                                                                       {"\ufeff", ""},
                                                                                       {"\u200b", ""},
                                                                                       {"\x1a", ""}});
  std::string text;
  while (!given.empty()) {
    const auto* found = std::ranges::find_if(plain, [&](const auto& entry) { return given.starts_with(entry.first); });
    text += found != plain.end() ? found->second : given.substr(0, 1);
    given.remove_prefix(found != plain.end() ? found->first.size() : 1);
  }
  return text;
}

std::optional<int64_t> parse_integer(std::string_view text) {
  const bool negative = text.starts_with('-');
  const std::optional<int64_t> size = parse_digits(text.substr(negative ? 1 : 0));
  return size && negative ? -*size : size;
}

bool is_name(std::string_view text) {
  const auto is_allowed = [](unsigned char byte) {
    return byte >= 0x80 || byte == '_' || is_digit(static_cast<char>(byte)) ||
           ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
  };
  return !text.empty() && std::ranges::all_of(text, is_allowed);
}

// A recursive descent parser for one line. Each function adds arcs from a given state on, and returns their last state.
class TemplateParser {
 public:
  TemplateParser(std::string_view line, int line_number, const TextNormaliser& normaliser)
      : line_(line), line_number_(line_number), normaliser_(normaliser) {}

  CommandTemplate parse() {
    sequence(0, 0);
    if (next() == '|') refuse(at_, "put alternatives in brackets, as in (open|close)");
    if (at_ < line_.size()) refuse(at_, concat("this ", next(), " closes nothing"));
    const size_t start = line_.find_first_not_of(' ');
    if (parsed_.shortest([this](const Arc& arc) { return arc.numbers || has_words(arc.text) ? 1 : 0; }) == 0) {
      refuse(start, "the template needs a word that is not optional");
    }
    const auto bytes = [](const Arc& arc) { return arc.numbers ? number_bytes : std::ssize(arc.text); };
    if (parsed_.longest(bytes) > max_phrase_bytes) {
      refuse(start, concat("a phrase of the template has more than ", max_phrase_bytes, " bytes"), ErrorCode::limit);
    }
    return std::move(parsed_);
  }

 private:
  char next() const { return at_ < line_.size() ? line_[at_] : '\n'; }
  bool has_words(std::string_view text) const { return !normaliser_.words(text).empty(); }

  [[noreturn]] void refuse(size_t at, const std::string& cause, ErrorCode code = ErrorCode::invalid_argument) const {
    const auto starts_character = [](char byte) { return (byte & 0xc0) != 0x80; };
    fail(code, "the command templates have an error in line ", line_number_, ", column ",
         1 + std::ranges::count_if(line_.substr(0, at), starts_character), ": ", cause);
  }

  std::string_view take_until(std::string_view ends) {
    const size_t from = std::exchange(at_, std::min(line_.find_first_of(ends, at_), line_.size()));
    return line_.substr(from, at_ - from);
  }

  // Takes the `|` before another alternative and returns true, or takes the bracket that closes the one at `opening`.
  bool has_another(size_t opening, char closing) {
    if (at_ == line_.size()) refuse(opening, concat("this ", line_[opening], " is never closed"));
    if (next() != '|' && next() != closing) refuse(at_, concat("expected | or ", closing, ", but found ", next()));
    return line_[at_++] == '|';
  }

  int sequence(int state, int depth) {
    while (true) {
      if (const std::string_view text = take_until(marks); !text.empty()) {
        parsed_.arcs.push_back({state, parsed_.states, std::string(text)});
        state = parsed_.states++;
      }
      if (next() != '{' && next() != '(' && next() != '[') return state;
      state = next() == '{' ? slot(state) : group(state, depth + 1);
    }
  }

  int group(int state, int depth) {
    const size_t opening = at_++;
    if (depth > max_depth) refuse(opening, concat("brackets may be nested ", max_depth, " deep"), ErrorCode::limit);
    const bool is_optional = line_[opening] == '[';
    std::vector<int> ends(is_optional ? 1 : 0, state);
    // Only one alternative is spoken, so each may have a slot of the same name.
    const std::set<std::string> earlier_slots = slots_;
    std::set<std::string> all_slots;
    for (bool more = true; more;) {
      slots_ = earlier_slots;
      const size_t from = at_;
      ends.push_back(sequence(state, depth));
      const bool is_empty = trim(line_.substr(from, at_ - from)).empty();
      more = has_another(opening, is_optional ? ']' : ')');
      if (is_empty) refuse(from, "an alternative is empty; write optional words as [words]");
      all_slots.merge(slots_);
    }
    slots_ = std::move(all_slots);
    for (const int end : ends) parsed_.arcs.push_back({end, parsed_.states});
    return parsed_.states++;
  }

  int slot(int state) {
    const size_t opening = at_++;
    const std::string name(trim(take_until(concat(marks, ":"))));
    if (next() != ':') refuse(opening, "a slot needs a name and values, as in {item: gold|arrows}");
    if (!is_name(name)) refuse(opening + 1, "a slot's name needs letters, digits or _, and nothing else");
    if (!slots_.insert(name).second) refuse(opening + 1, concat("the slot \"", name, "\" comes twice"));
    ++at_;
    for (bool more = true; more;) {
      const size_t from = line_.find_first_not_of(' ', at_);
      const std::string_view value = trim(take_until(marks));
      more = has_another(opening, '}');
      const std::optional<CommandTemplate::Range> numbers = read_range(value, from);
      if (!numbers && !has_words(value)) refuse(from, "a slot's value needs a word");
      parsed_.arcs.push_back({state, parsed_.states, std::string(numbers ? "" : value), numbers, name});
    }
    return parsed_.states++;
  }

  // A single number is a range too. A word processor turns three dots into an ellipsis.
  std::optional<CommandTemplate::Range> read_range(std::string_view value, size_t at) const {
    if (const std::optional<int64_t> number = parse_integer(value)) return {{*number, *number}};
    const size_t dots = value.find("..");
    const size_t dash = value.find('-', 1);
    const bool has_dash =
        dash != value.npos && parse_integer(trim(value.substr(0, dash))) && parse_integer(trim(value.substr(dash + 1)));
    if (dots == value.npos && !has_dash && value.find("\u2026") == value.npos) return std::nullopt;
    const std::optional<int64_t> lowest = parse_integer(trim(value.substr(0, dots)));
    const std::optional<int64_t> highest =
        dots == value.npos ? std::nullopt : parse_integer(trim(value.substr(dots + 2)));
    if (!lowest || !highest) refuse(at, "a range needs two whole numbers of at most nine digits, as in 1..999");
    if (*lowest > *highest) refuse(at, "a range needs its lower number first");
    return {{*lowest, *highest}};
  }

  const std::string_view line_;
  const int line_number_;
  const TextNormaliser& normaliser_;
  size_t at_ = 0;
  std::set<std::string> slots_;  // A phrase may have these slots before the current position.
  CommandTemplate parsed_;
};

}  // namespace

int64_t CommandTemplate::longest(const std::function<int64_t(const Arc&)>& length) const {
  std::vector<int64_t> sums(states, INT64_MIN);
  sums.front() = 0;
  for (const Arc& arc : arcs) sums[arc.to] = std::max(sums[arc.to], sums[arc.from] + length(arc));
  return sums.back();
}

int64_t CommandTemplate::shortest(const std::function<int64_t(const Arc&)>& length) const {
  return -longest([&](const Arc& arc) { return -length(arc); });
}

std::string CommandTemplate::example(int index) const {
  const double share = std::fmod((index + 1) * std::numbers::phi, 1);
  std::string phrase;
  for (int state = 0; state != states - 1;) {
    auto choices = arcs | std::views::filter([&](const Arc& arc) { return arc.from == state; });
    const Arc& arc = *std::ranges::next(choices.begin(), index % std::ranges::distance(choices));
    const auto [lowest, highest] = arc.numbers.value_or(Range{});
    phrase += arc.numbers ? std::to_string(lowest + std::llround(share * (highest - lowest))) : arc.text;
    state = arc.to;
  }
  return phrase;
}

std::vector<CommandTemplate> parse_command_templates(std::string_view text) {
  const TextNormaliser normaliser;
  const std::string plain = without_invisibles(text);
  std::vector<CommandTemplate> templates;
  int line_number = 0;
  for (size_t from = 0, to = 0; from < plain.size(); from = to + 1) {
    to = std::min(plain.find('\n', from), plain.size());
    const std::string_view line = std::string_view(plain).substr(from, to - from);
    ++line_number;
    if (trim(line).empty() || trim(line).starts_with('#')) continue;
    templates.push_back(TemplateParser(line, line_number, normaliser).parse());
  }
  return templates;
}

}  // namespace pinna

#include "text/template_index.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/edit_distance.h"
#include "core/text.h"

namespace pinna {
namespace {

using Arc = CommandTemplate::Arc;

// One way to pass an arc. An arc with a range has one for each number that is worth trying.
struct Step {
  const Arc* arc;
  std::string_view key;
  std::optional<int64_t> number;
};

struct Path {
  EditDistance distance;
  float least_total = 0;  // No phrase that starts with this path is nearer to the heard text.
  std::vector<const Step*> steps;
};

std::string reversed(std::string_view text) { return {text.rbegin(), text.rend()}; }

std::vector<int64_t> numbers_to_try(const Words& heard) {
  std::vector<int64_t> numbers;
  for (int64_t number = 0; number <= 100; number += number < 20 ? 1 : 10) numbers.push_back(number);
  for (const std::string& digits : digit_runs(heard)) {
    if (const std::optional<int64_t> number = parse_digits(digits)) numbers.insert(numbers.end(), {*number, -*number});
  }
  return numbers;
}

// Returns, for each state and each suffix of the heard text, the distance to the nearest way from that state to the
// end. A state from which no steps lead to the end has none.
std::vector<std::optional<EditDistance>> distances_to_end(std::span<const Step> steps, int states,
                                                          std::string_view reversed_heard) {
  std::vector<std::optional<EditDistance>> to_end(states);
  to_end.back().emplace(reversed_heard);
  for (size_t left = steps.size(); left > 0; --left) {
    const Step& step = steps[left - 1];
    std::optional<EditDistance> way = to_end[step.arc->to];
    if (!way) continue;
    way->append(reversed(step.key));
    std::optional<EditDistance>& known = to_end[step.arc->from];
    if (known) way->merge(*known);
    known = std::move(way);
  }
  return to_end;
}

float least_total(const EditDistance& so_far, const EditDistance& to_end) {
  const std::vector<float>& prefixes = so_far.prefix_distances();
  const std::vector<float>& suffixes = to_end.prefix_distances();
  float least = INFINITY;
  for (size_t cut = 0; cut < prefixes.size(); ++cut) least = std::min(least, prefixes[cut] + suffixes.rbegin()[cut]);
  return least;
}

// Keeps the `count` best paths in order. Of equally good ones, the earlier comes first.
void keep_if_good(std::vector<Path>& paths, Path path, size_t count) {
  paths.insert(std::ranges::upper_bound(paths, path.least_total, {}, &Path::least_total), std::move(path));
  if (paths.size() > count) paths.pop_back();
}

// The distances to the end are exact, so keeping `count` paths in each state loses none of the best phrases.
std::vector<Path> nearest_paths(std::span<const Step> steps, int states, std::string_view heard, size_t count) {
  const std::string reversed_heard = reversed(heard);
  const std::vector<std::optional<EditDistance>> to_end = distances_to_end(steps, states, reversed_heard);
  std::vector<std::vector<Path>> paths(states);
  paths.front().push_back({EditDistance(heard)});
  for (const Step& step : steps) {
    const std::optional<EditDistance>& rest = to_end[step.arc->to];
    if (!rest) continue;
    for (Path path : paths[step.arc->from]) {
      path.distance.append(step.key);
      path.least_total = least_total(path.distance, *rest);
      path.steps.push_back(&step);
      keep_if_good(paths[step.arc->to], std::move(path), count);
    }
  }
  return std::move(paths.back());
}

CommandPhrase phrase_of(const Path& path, int command) {
  CommandPhrase phrase{.command = command};
  for (const Step* step : path.steps) {
    const std::string text = step->number ? std::to_string(*step->number) : step->arc->text;
    phrase.text += text;
    if (!step->arc->slot.empty()) phrase.slots.push_back({step->arc->slot, text, step->number});
  }
  const auto both_spaces = [](char one, char next) { return one == ' ' && next == ' '; };
  phrase.text.erase(std::unique(phrase.text.begin(), phrase.text.end(), both_spaces), phrase.text.end());
  phrase.text = std::string(trim(phrase.text));
  return phrase;
}

}  // namespace

TemplateIndex::TemplateIndex(std::span<const CommandTemplate> templates, const TextNormaliser& normaliser,
                             KeyFunction key)
    : templates_(templates), normaliser_(normaliser), key_(std::move(key)) {
  for (const CommandTemplate& each : templates) {
    std::vector<std::string>& keys = arc_keys_.emplace_back();
    for (const Arc& arc : each.arcs) keys.push_back(key_(arc.text));
  }
}

std::vector<CommandPhrase> TemplateIndex::nearest(std::string_view heard, size_t count) const {
  if (templates_.empty()) return {};
  const std::string heard_key = key_(heard);
  std::map<int64_t, std::string> number_keys;
  for (const int64_t number : numbers_to_try(normaliser_.words(heard)))
    number_keys[number] = key_(std::to_string(number));

  std::multimap<float, CommandPhrase> ranking;
  for (int command = 0; command < std::ssize(templates_); ++command) {
    std::vector<Step> steps;
    auto arc_key = arc_keys_[command].begin();
    for (const Arc& arc : templates_[command].arcs) {
      const std::string& key = *arc_key++;
      if (!arc.numbers) {
        steps.push_back({&arc, key});
        continue;
      }
      const auto end = number_keys.upper_bound(arc.numbers->highest);
      for (auto number = number_keys.lower_bound(arc.numbers->lowest); number != end; ++number) {
        steps.push_back({&arc, number->second, number->first});
      }
    }
    for (const Path& path : nearest_paths(steps, templates_[command].states, heard_key, count)) {
      ranking.emplace(path.least_total, phrase_of(path, command));
      if (ranking.size() > count) ranking.erase(std::prev(ranking.end()));
    }
  }
  std::vector<CommandPhrase> phrases;
  phrases.reserve(ranking.size());
  for (auto& [distance, phrase] : ranking) phrases.push_back(std::move(phrase));
  return phrases;
}

}  // namespace pinna

// Finds the phrases of command templates that are nearest to a text, by edit distance over the templates' automata.
// The time grows with the size of the templates, and not with the number of their phrases.
#pragma once

#include <span>

#include "text/command_template.h"
#include "text/text_normaliser.h"

namespace pinna {

struct SlotValue {
  bool operator==(const SlotValue&) const = default;

  std::string name;
  std::string text;  // This is the value as the template writes it, or a number's digits.
  std::optional<int64_t> number;
};

struct CommandPhrase {
  int command = -1;  // This is the index of a command or a template, or -1 for no phrase.
  std::string text;
  std::vector<SlotValue> slots;
};

class TemplateIndex {
 public:
  // Returns the form in which a text is compared.
  using KeyFunction = std::function<std::string(std::string_view text)>;

  // The templates and the normaliser must outlive the index.
  TemplateIndex(std::span<const CommandTemplate> templates, const TextNormaliser& normaliser, KeyFunction key);

  // Returns at most `count` phrases, the nearest first. A number in them is one that `heard` has or, since "four" may
  // be heard as "for", one that has a single word for its name.
  std::vector<CommandPhrase> nearest(std::string_view heard, size_t count) const;

 private:
  std::span<const CommandTemplate> templates_;
  const TextNormaliser& normaliser_;
  KeyFunction key_;
  std::vector<std::vector<std::string>> arc_keys_;  // Each template has a key for each of its arcs.
};

}  // namespace pinna

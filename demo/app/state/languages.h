// The languages that the menu offers.
#pragma once

#include <string>
#include <vector>

#include "pinna/pinna.h"

namespace pinna::demo {

struct Language {
  bool operator==(const Language&) const = default;

  std::string code;
  std::string name;
};

// In the order of their names.
std::vector<Language> languages_of(const pinna_model_info& model);

// Those that every published multilingual model has, so that one can be chosen before any model is on this machine.
const std::vector<Language>& usual_languages();

}  // namespace pinna::demo

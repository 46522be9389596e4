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

// Returns the model's languages, sorted by name.
std::vector<Language> languages_of(const pinna_model_info& model);

// Returns the languages that every published multilingual Whisper model has, so that the user can choose one before any
// model has been downloaded.
const std::vector<Language>& usual_languages();

}  // namespace pinna::demo

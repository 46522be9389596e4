#include "formats/settings.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "formats/refusal.h"

namespace pinna {

const Json* Settings::find(std::string_view key) {
  known_.emplace(key);
  return object_.find(key);
}

const Json& Settings::at(std::string_view key) {
  known_.emplace(key);
  return object_.at(key);
}

bool Settings::is_null(std::string_view key) const {
  const auto has_key = [key](const Json& member) { return member.key() == key; };
  return object_.find(key) == nullptr && std::ranges::any_of(object_.items(), has_key);
}

int64_t Settings::integer(std::string_view key, int64_t fallback) {
  return find(key) != nullptr ? at(key).integer() : fallback;
}

double Settings::number(std::string_view key, double fallback) {
  return find(key) != nullptr ? at(key).number() : fallback;
}

bool Settings::boolean(std::string_view key, bool fallback) {
  return find(key) != nullptr ? at(key).boolean() : fallback;
}

std::string Settings::text(std::string_view key, std::string_view fallback) {
  return find(key) != nullptr ? at(key).string() : std::string(fallback);
}

std::vector<int64_t> Settings::integers(std::string_view key, std::vector<int64_t> fallback) {
  if (find(key) == nullptr) return fallback;
  std::vector<int64_t> values;
  for (const Json& item : at(key).items()) values.push_back(item.integer());
  return values;
}

void Settings::expect_number(std::string_view key, double supported) {
  constexpr double printing_error = 1e-6;
  char text[32];
  std::snprintf(text, sizeof text, "%g", supported);
  require(std::abs(number(key, supported) - supported) <= printing_error * std::abs(supported), key, text);
}

void Settings::expect_boolean(std::string_view key, bool supported) {
  require(boolean(key, supported) == supported, key, supported ? "true" : "false");
}

void Settings::expect_text(std::string_view key, std::string_view supported) {
  require(text(key, supported) == supported, key, json_quoted(supported));
}

void Settings::require(bool holds, std::string_view key, std::string_view supported) const {
  if (!holds) refuse(object_.file(), "has a value of ", name_of(key), " that Pinna does not run; it runs ", supported);
}

void Settings::ignore(std::initializer_list<const char*> keys) { known_.insert(keys.begin(), keys.end()); }

void Settings::refuse_others() const {
  for (const Json& member : object_.items()) {
    if (known_.contains(member.key()) || is_null(member.key())) continue;
    refuse(object_.file(), "has the setting ", name_of(member.key()), ", which Pinna does not know");
  }
}

std::string Settings::name_of(std::string_view key) const {
  return concat(object_.key(), object_.key().empty() ? "" : ".", key);
}

}  // namespace pinna

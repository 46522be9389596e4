// Reads a JSON object of a model's settings strictly. A setting that nobody has asked for may change the arithmetic, so
// it is an error.
#pragma once

#include <initializer_list>
#include <set>

#include "formats/json.h"

namespace pinna {

// A setting that is missing or null takes its fallback. Every failure is a `model_format` that names the setting.
class Settings {
 public:
  // The object must outlive this.
  explicit Settings(const Json& object) : object_(object) {}

  const Json* find(std::string_view key);
  const Json& at(std::string_view key);
  // Tells a setting that is null from one that is missing.
  bool is_null(std::string_view key) const;

  int64_t integer(std::string_view key, int64_t fallback);
  double number(std::string_view key, double fallback);
  bool boolean(std::string_view key, bool fallback);
  std::string text(std::string_view key, std::string_view fallback);
  std::vector<int64_t> integers(std::string_view key, std::vector<int64_t> fallback);

  // Each of these refuses any value but the supported one.
  void expect_number(std::string_view key, double supported);
  void expect_boolean(std::string_view key, bool supported);
  void expect_text(std::string_view key, std::string_view supported);
  // Refuses the setting, unless its value has been found to be supported. `supported` describes the values that are.
  void require(bool holds, std::string_view key, std::string_view supported) const;

  // Accepts settings that play no part in inference, such as a rate of dropout.
  void ignore(std::initializer_list<const char*> keys);
  // Refuses the first setting that has been neither read nor ignored, unless it is null.
  void refuse_others() const;

 private:
  std::string name_of(std::string_view key) const;

  const Json& object_;
  std::set<std::string, std::less<>> known_;
};

}  // namespace pinna

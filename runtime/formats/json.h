// The JSON of model files: bounded in size and depth, with accessors whose failures name the file and the field.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "platform/file.h"

namespace pinna {

inline constexpr int64_t max_json_bytes = 16 << 20;

// A JSON value. It refers to the File that it was parsed from, which must outlive it.
class Json {
 public:
  static Json parse(const File& file) { return parse(file, 0, file.size()); }
  static Json parse(const File& file, int64_t offset, int64_t length);
  // Parses text that has been made from the file.
  static Json parse(const File& file, const std::string& text);

  const File& file() const { return *file_; }
  const std::string& key() const { return key_; }  // the value's name, if it is a member of an object

  bool is_string() const { return std::holds_alternative<std::string>(value_); }
  bool has_items() const { return std::holds_alternative<std::vector<Json>>(value_); }

  // Each of these accessors fails as `model_format` if the value is of another type.
  int64_t integer() const;
  double number() const;  // an integer or a fraction
  bool boolean() const;
  const std::string& string() const;
  std::span<const Json> items() const;  // an array's elements or an object's members

  // If an object's member is missing or is JSON's null, `find` returns a null pointer and `at` fails.
  const Json* find(std::string_view key) const;
  const Json& at(std::string_view key) const;

 private:
  class Builder;
  using Value = std::variant<std::nullptr_t, bool, int64_t, double, std::string, std::vector<Json>>;

  template <class T>
  const T& as(const char* kind) const;

  const File* file_ = nullptr;
  std::string key_;
  Value value_;
};

// Returns the text as a JSON string, with quotes and escapes.
std::string json_quoted(std::string_view text);

// A parsed JSON file, which keeps the file open for its values to refer to.
class JsonFile {
 public:
  explicit JsonFile(const std::string& path) : file_(path), root_(Json::parse(file_)) {}

  // Returns a null pointer if the folder has no file of this name.
  static std::unique_ptr<const JsonFile> open_if_present(const std::string& folder, const std::string& name);

  const Json& root() const { return root_; }

 private:
  File file_;
  Json root_;
};

}  // namespace pinna

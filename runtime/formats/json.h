// The JSON of model files: bounded in size and depth, with accessors whose failures name the file and the field.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "platform/file.h"

namespace pinna {

inline constexpr int64_t max_json_bytes = 16 << 20;

// A value of a document. It lasts no longer than the File that it is from.
class Json {
 public:
  static Json parse(const File& file) { return parse(file, 0, file.size()); }
  static Json parse(const File& file, int64_t offset, int64_t length);

  const File& file() const { return *file_; }
  const std::string& key() const { return key_; }  // empty unless it is a member of an object

  int64_t integer() const;
  bool boolean() const;
  const std::string& string() const;
  std::span<const Json> items() const;  // of an array or an object

  // Null if the member is missing or is null.
  const Json* find(std::string_view key) const;
  const Json& at(std::string_view key) const;

 private:
  class Builder;
  struct Fraction {};
  using Value = std::variant<std::nullptr_t, bool, int64_t, Fraction, std::string, std::vector<Json>>;

  template <class T>
  const T& as(const char* kind) const;

  const File* file_ = nullptr;
  std::string key_;
  Value value_;
};

}  // namespace pinna

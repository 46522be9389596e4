#include "formats/json.h"

#include <nlohmann/json.hpp>

#include <utility>

#include "formats/refusal.h"

namespace pinna {

// Builds the values from the events of nlohmann's SAX parser. An object's members are kept in a vector, which loads a
// vocabulary several times faster than nlohmann::json's own map does.
class Json::Builder {
 public:
  explicit Builder(const File& file) : file_(file) { open_.emplace_back().value_ = std::vector<Json>(); }

  Json take_document() { return std::move(innermost().front()); }

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(int64_t value) { return add(value); }
  bool number_unsigned(uint64_t value) {
    return std::in_range<int64_t>(value) ? add(int64_t(value)) : add(double(value));
  }
  bool number_float(double value, const std::string&) { return add(value); }
  bool string(std::string& value) { return add(value); }
  bool binary(nlohmann::json::binary_t&) { return false; }
  bool start_object(size_t) { return open(); }
  bool start_array(size_t) { return open(); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(std::string& name) {
    key_ = name;
    return true;
  }

  bool parse_error(size_t position, const std::string&, const std::exception&) {
    refuse(file_, "is damaged or cut short: its JSON breaks off at byte ", position);
  }

 private:
  static constexpr int64_t max_values = 1 << 20;
  static constexpr int64_t max_depth = 32;

  std::vector<Json>& innermost() { return std::get<std::vector<Json>>(open_.back().value_); }

  void fill(Json& json, Value value) {
    if (++values_ > max_values) fail(ErrorCode::limit, file_.name(), ": has over ", max_values, " JSON values");
    json.file_ = &file_;
    json.key_ = std::exchange(key_, {});
    json.value_ = std::move(value);
  }

  bool add(Value value) {
    fill(innermost().emplace_back(), std::move(value));
    return true;
  }

  bool open() {
    if (std::ssize(open_) > max_depth) fail(ErrorCode::limit, file_.name(), ": nests JSON over ", max_depth, " deep");
    fill(open_.emplace_back(), std::vector<Json>());
    return true;
  }

  bool close() {
    Json finished = std::move(open_.back());
    open_.pop_back();
    innermost().push_back(std::move(finished));
    return true;
  }

  const File& file_;
  // The arrays and objects that are not yet closed, outermost first. The first is an extra array that holds the root.
  std::vector<Json> open_;
  std::string key_;
  int64_t values_ = 0;
};

Json Json::parse(const File& file, int64_t offset, int64_t length) {
  if (length > max_json_bytes) fail(ErrorCode::limit, file.name(), ": has over ", max_json_bytes, " bytes of JSON");
  return parse(file, file.read_string(offset, length));
}

Json Json::parse(const File& file, const std::string& text) {
  Builder builder(file);
  nlohmann::json::sax_parse(text, &builder);
  return builder.take_document();
}

template <class T>
const T& Json::as(const char* kind) const {
  if (const T* value = std::get_if<T>(&value_)) return *value;
  refuse(*file_, "is damaged: ", key_.empty() ? "a value" : key_, " is not ", kind);
}

int64_t Json::integer() const { return as<int64_t>("an integer"); }
double Json::number() const {
  return std::holds_alternative<int64_t>(value_) ? static_cast<double>(integer()) : as<double>("a number");
}
bool Json::boolean() const { return as<bool>("true or false"); }
const std::string& Json::string() const { return as<std::string>("a string"); }
std::span<const Json> Json::items() const { return as<std::vector<Json>>("an array or an object"); }

const Json* Json::find(std::string_view key) const {
  for (const Json& member : items()) {
    if (member.key_ == key && !std::holds_alternative<std::nullptr_t>(member.value_)) return &member;
  }
  return nullptr;
}

const Json& Json::at(std::string_view key) const {
  if (const Json* member = find(key)) return *member;
  refuse(*file_, "lacks \"", key, "\"", key_.empty() ? "" : " in ", key_);
}

std::unique_ptr<const JsonFile> JsonFile::open_if_present(const std::string& folder, const std::string& name) {
  const std::string path = join_path(folder, name);
  return path_exists(path) ? std::make_unique<const JsonFile>(path) : nullptr;
}

std::string json_quoted(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace pinna

#include "formats/yaml.h"

#include <yaml.h>

#include <new>
#include <nlohmann/json.hpp>

#include "formats/refusal.h"

namespace pinna {
namespace {

constexpr int max_yaml_depth = 32;

// Writes libyaml's events as JSON text.
class Converter {
 public:
  Converter(const File& file, std::string_view text) : file_(file) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.data()), text.size());
  }
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;
  ~Converter() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  std::string document() {
    next();
    if (next() != YAML_DOCUMENT_START_EVENT) refuse(file_, "is empty");
    next();
    write_value(0);
    return std::move(json_);
  }

 private:
  yaml_event_type_t next() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 0) {
      refuse(file_, "is damaged: its YAML breaks off in line ", parser_.problem_mark.line + 1);
    }
    return event_.type;
  }

  std::string_view scalar() const {
    return {reinterpret_cast<const char*>(event_.data.scalar.value), event_.data.scalar.length};
  }

  void write_scalar() {
    const bool plain = event_.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (plain && (scalar().empty() || scalar() == "~")) {
      json_ += "null";
    } else {
      json_ += plain && nlohmann::json::accept(scalar()) ? std::string(scalar()) : json_quoted(scalar());
    }
  }

  void write_value(int depth) {
    if (event_.type == YAML_SCALAR_EVENT) return write_scalar();
    if (event_.type == YAML_ALIAS_EVENT) {
      json_ += json_quoted(concat("*", reinterpret_cast<const char*>(event_.data.alias.anchor)));
      return;
    }
    if (depth == max_yaml_depth) fail(ErrorCode::limit, file_.name(), ": nests YAML over ", max_yaml_depth, " deep");
    const bool mapping = event_.type == YAML_MAPPING_START_EVENT;
    json_ += mapping ? '{' : '[';
    for (bool first = true; next() != (mapping ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT); first = false) {
      if (!first) json_ += ',';
      if (mapping) {
        if (event_.type != YAML_SCALAR_EVENT) refuse(file_, "has a key that is no text");
        json_ += json_quoted(scalar()) + ':';
        next();
      }
      write_value(depth + 1);
    }
    json_ += mapping ? '}' : ']';
  }

  const File& file_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::string json_;
};

}  // namespace

Json parse_yaml(const File& file) {
  if (file.size() > max_json_bytes) fail(ErrorCode::limit, file.name(), ": has over ", max_json_bytes, " bytes");
  const std::string text = file.read_string(0, file.size());
  return Json::parse(file, Converter(file, text).document());
}

}  // namespace pinna

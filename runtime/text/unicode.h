// Properties of Unicode characters.
#pragma once

#include <utf8proc.h>

#include <string_view>

namespace pinna {

// Returns Unicode's general category, such as "Lu".
inline std::string_view category(char32_t character) {
  return utf8proc_category_string(static_cast<utf8proc_int32_t>(character));
}

}  // namespace pinna

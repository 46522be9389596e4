// YAML, in which NeMo writes a model's settings.
#pragma once

#include "formats/json.h"

namespace pinna {

// Parses the first document of a file as the JSON value that it stands for. A scalar without quotes is null, a boolean
// or a number if JSON would write one so, and is otherwise a string. So is an alias, which is not followed. The file
// must outlive the result.
Json parse_yaml(const File& file);

}  // namespace pinna

// whisper-cli's JSON reports the type of a model's weights, which the library's model info does not hold.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace pinna::demo {

// Returns `ftype` from the header of a ggml file, such as 1 for f16, or nothing for any other kind of model.
std::optional<int32_t> read_ggml_ftype(const std::string& path);

}  // namespace pinna::demo

// How the readers of model files fail: as `model_format`, with the file's name before the cause.
#pragma once

#include <string_view>

#include "core/error.h"
#include "platform/file.h"

namespace pinna {

template <class... Parts>
[[noreturn]] void refuse(const File& file, const Parts&... cause) {
  fail(ErrorCode::model_format, file.name(), ": ", cause...);
}

// Refuses a file that is not of the `expected` format. If its first bytes show a common mistake, such as a saved web
// page or a Git LFS pointer, the message says what the file is.
[[noreturn]] void refuse_foreign(const File& file, std::string_view expected);

// Refuses the CTranslate2 model at `path`, and names the remedy.
[[noreturn]] void refuse_ctranslate2(std::string_view path);

// Refuses the unmerged LoRA adapter at `path`, and names the remedy. `evidence` is the file or tensor that shows it.
[[noreturn]] void refuse_lora(std::string_view path, std::string_view evidence);

}  // namespace pinna

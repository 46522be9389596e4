#include "models/speech_model.h"

#include "models/whisper/model.h"

namespace pinna {

std::unique_ptr<ModelFiles> open_model(const std::string& path) {
  return whisper::model_files(whisper::open_checkpoint(path));
}

std::unique_ptr<ModelFiles> open_model(std::span<const std::byte> bytes) {
  return whisper::model_files(whisper::open_checkpoint(bytes));
}

}  // namespace pinna

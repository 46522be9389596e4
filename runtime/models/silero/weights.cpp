#include "models/silero/weights.h"

#include "core/error.h"
#include "formats/safetensors.h"
#include "platform/embedded_file.h"

#ifdef PINNA_DETECTOR_WEIGHTS
PINNA_EMBED_FILE(pinna_vad_weights, PINNA_DETECTOR_WEIGHTS);
#endif

namespace pinna {
namespace {

std::span<const std::byte> embedded_file() {
#ifdef PINNA_DETECTOR_WEIGHTS
  return {pinna_vad_weights_begin, pinna_vad_weights_end};
#else
  return {};
#endif
}

}  // namespace

bool has_vad_weights() { return !embedded_file().empty(); }

VadWeights vad_weights() {
  if (!has_vad_weights()) {
    fail(ErrorCode::unavailable, "this build has no speech detector (VAD): its weights were not embedded");
  }
  const auto file = std::make_shared<File>(embedded_file(), "the VAD's weights");
  return [index = open_safetensors(file)](const std::string& name) { return index.at(name).read(); };
}

}  // namespace pinna

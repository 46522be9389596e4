// The input serves as both a config.json and a generation_config.json.
#include "fuzz/target.h"
#include "models/whisper/stored_checkpoint.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace pinna;
  return fuzz::run(data, size, [](const fuzz::Input& file) {
    const Json config = Json::parse(*file);
    whisper::Checkpoint checkpoint = whisper::parse_config(config);
    whisper::parse_decoding_defaults(config, checkpoint);
    const whisper::Dimensions& dimensions = checkpoint.dimensions;
    fuzz::require(!whisper::weight_shapes(dimensions).empty());
    for (const auto& [layer, head] : checkpoint.alignment_heads) {
      fuzz::require(layer >= 0 && layer < dimensions.decoder_layers && head >= 0 && head < dimensions.heads);
    }
    for (const int32_t id : checkpoint.suppressed.value_or(std::vector<int32_t>())) {
      fuzz::require(id >= 0 && id < dimensions.vocabulary);
    }
  });
}

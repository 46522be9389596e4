#include "models/registry.h"

#include <algorithm>

#include "core/error.h"
#include "models/campplus/model.h"
#include "models/parakeet/model.h"
#include "models/wav2vec2/model.h"
#include "models/whisper/model.h"

namespace pinna {

// Whisper comes first, and so is asked last: it also takes the files that nobody can identify, and explains their
// fault.
ModelRegistry::ModelRegistry() {
  add(whisper::family());
  add(campplus::family());
  add(wav2vec2::family());
  add(parakeet::family());
}

void ModelRegistry::add(ModelFamily family) { families_.insert(families_.begin(), std::move(family)); }

std::unique_ptr<ModelFiles> ModelRegistry::open_packed(PackedModel packed) const {
  const auto family = std::ranges::find(families_, packed.header.family, &ModelFamily::name);
  if (family == families_.end()) {
    refuse(*packed.file, "holds a model of the family \"", packed.header.family, "\", which this Pinna does not run");
  }
  return family->open_packed(std::move(packed));
}

std::unique_ptr<ModelFiles> ModelRegistry::open(const ModelSource& source) const {
  if (source.file || !is_folder(source.path)) {
    auto packed = open_packed_model(source.file ? source.file : std::make_shared<const File>(source.path));
    if (packed) return open_packed(std::move(*packed));
  }
  std::vector<std::string> names;
  for (const ModelFamily& family : families_) {
    if (std::unique_ptr<ModelFiles> files = family.open(source)) return files;
    names.push_back(family.name);
  }
  fail(ErrorCode::model_format, source.path, ": is not a model of a family that Pinna runs (", join(names, ", "),
       "); see the model_type in its config.json");
}

}  // namespace pinna

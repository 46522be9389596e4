#include "models/registry.h"

#include "core/error.h"
#include "models/whisper/model.h"

namespace pinna {

// Whisper comes first, and so is asked last: it also takes the files that nobody can identify, and explains their
// fault.
ModelRegistry::ModelRegistry() { add(whisper::family()); }

void ModelRegistry::add(ModelFamily family) { families_.insert(families_.begin(), std::move(family)); }

std::unique_ptr<ModelFiles> ModelRegistry::open(const ModelSource& source) const {
  std::vector<std::string> names;
  for (const ModelFamily& family : families_) {
    if (std::unique_ptr<ModelFiles> files = family.open(source)) return files;
    names.push_back(family.name);
  }
  fail(ErrorCode::model_format, source.path, ": is not a model of a family that Pinna runs (", join(names, ", "),
       "); see the model_type in its config.json");
}

}  // namespace pinna

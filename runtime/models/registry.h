// The model families that an engine knows, and how it finds the family of a model's files.
#pragma once

#include "models/speech_model.h"

namespace pinna {

// Where a model comes from: a path, or else one file that the app supplies. The data behind that file must outlive
// the ModelFiles that are opened from it, but not the models that are loaded from those.
struct ModelSource {
  std::string path;
  std::shared_ptr<const File> file;
};

struct ModelFamily {
  std::string name;
  // Opens and checks the files, or returns null if they are of another family. It fails if they are this family's, but
  // damaged.
  std::function<std::unique_ptr<ModelFiles>(const ModelSource&)> open;
  // Opens a packed model that names this family, from what ModelFiles::contents gave.
  std::function<std::unique_ptr<ModelFiles>(PackedModel)> open_packed;
};

class ModelRegistry {
 public:
  // Starts with the families that are built into the library.
  ModelRegistry();

  // Adds a family, which is asked before the earlier ones. No model may be opening meanwhile.
  void add(ModelFamily family);

  // Fails as `model_format` if no family recognises the files.
  std::unique_ptr<ModelFiles> open(const ModelSource& source) const;

 private:
  std::unique_ptr<ModelFiles> open_packed(PackedModel packed) const;

  std::vector<ModelFamily> families_;
};

}  // namespace pinna

#include "cli/common/model_store.h"

#include <algorithm>
#include <optional>

#include "cli/common/failure.h"
#include "cli/common/files.h"
#include "cli/common/hub_cache.h"

namespace pinna::demo {
namespace {

const PublishedModel* find_published(std::string_view name) {
  if (name == "turbo") name = "large-v3-turbo";
  if (name == "large") name = "large-v3";
  if (name == published_speaker_model.name || name == published_speaker_model.repository)
    return &published_speaker_model;
  const auto* found = std::ranges::find_if(
      published_models, [name](const PublishedModel& model) { return name == model.name || name == model.repository; });
  return found != published_models.end() ? found : nullptr;
}

// This is the hub's own rule for an owner's or a repository's name. It also keeps a name from leaving the cache's
// folder, and keeps "--" free to stand for the slash.
bool is_hub_name(std::string_view name) {
  const auto allowed = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '-' ||
           c == '.';
  };
  return !name.empty() && std::ranges::all_of(name, allowed) && name.front() != '.' && name.front() != '-' &&
         name.back() != '-' && name.find("..") == name.npos && name.find("--") == name.npos;
}

std::optional<ModelLocation> find_download(const std::string& name) {
  const auto in_cache = [](const std::string& folder) { return cache_folder() + "/models/" + folder; };
  if (const PublishedModel* model = find_published(name))
    return ModelLocation{in_cache(model->name), model->repository};
  const size_t slash = name.find('/');
  if (slash == std::string::npos) return std::nullopt;
  const std::string owner = name.substr(0, slash);
  const std::string repository = name.substr(slash + 1);
  if (!is_hub_name(owner) || !is_hub_name(repository)) return std::nullopt;
  return ModelLocation{in_cache(owner + "--" + repository), name};
}

// Returns `download` if it exists, or else huggingface_hub's copy of the same model, if there is one.
std::optional<ModelLocation> find_on_disk(const ModelLocation& download) {
  if (exists(download.path)) return download;
  const HubSnapshot snapshot = find_hub_snapshot(download.repository);
  // Every published Whisper has a generation_config.json, and without it would give other results than a download does.
  const bool lacks_defaults = find_published(download.repository) != nullptr &&
                              download.repository.find("whisper") != std::string::npos &&
                              std::ranges::count(snapshot.files, "generation_config.json") == 0;
  if (snapshot.files.empty() || lacks_defaults) return std::nullopt;
  return ModelLocation{.path = snapshot.folder};
}

std::string published_names() {
  std::string names;
  for (const PublishedModel& model : published_models)
    names += fmt::format("{}{}", names.empty() ? "" : ", ", model.name);
  return names + ", " + published_speaker_model.name;
}

}  // namespace

ModelLocation locate_download(const std::string& name) {
  if (std::optional<ModelLocation> location = find_download(name)) return *location;
  fail("'{}' is not a model's name: give OWNER/REPOSITORY, or one of {}", name, published_names());
}

ModelLocation locate_model(const std::string& name_or_path) {
  // A name comes first, so that a folder of recordings called "small" is not taken for a model.
  if (find_published(name_or_path) != nullptr) {
    const ModelLocation download = locate_download(name_or_path);
    return find_on_disk(download).value_or(download);
  }
  if (exists(name_or_path)) return {.path = name_or_path};
  if (const std::optional<ModelLocation> download = find_download(name_or_path)) {
    if (std::optional<ModelLocation> found = find_on_disk(*download)) return *found;
  }
  fail("there is no model '{}': no such file or folder, and not one of {}", name_or_path, published_names());
}

std::string pipeline_cache_folder() {
  try {
    std::string folder = cache_folder() + "/pipelines";
    make_folders(folder);
    return folder;
  } catch (const Failure&) {
    return {};  // Without the cache, as in a read-only home folder, a GPU only starts more slowly.
  }
}

}  // namespace pinna::demo

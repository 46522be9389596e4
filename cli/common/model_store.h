// The models that the programs know by name, and where they are kept.
#pragma once

#include <array>
#include <string>

namespace pinna::demo {

struct PublishedModel {
  const char* name;
  const char* repository;  // on huggingface.co
  int megabytes;           // to download
};

constexpr const char* default_model = "base";

constexpr auto published_models = std::to_array<PublishedModel>({
    {"tiny", "openai/whisper-tiny", 150},
    {"base", "openai/whisper-base", 290},
    {"small", "openai/whisper-small", 970},
    {"medium", "openai/whisper-medium", 3100},
    {"large-v3-turbo", "openai/whisper-large-v3-turbo", 1600},
    {"large-v3", "openai/whisper-large-v3", 3100},
    {"large-v2", "openai/whisper-large-v2", 6200},
    {"large-v1", "openai/whisper-large", 6200},
    {"tiny.en", "openai/whisper-tiny.en", 150},
    {"base.en", "openai/whisper-base.en", 290},
    {"small.en", "openai/whisper-small.en", 970},
    {"medium.en", "openai/whisper-medium.en", 3100},
    {"distil-small.en", "distil-whisper/distil-small.en", 330},
    {"distil-medium.en", "distil-whisper/distil-medium.en", 790},
    {"distil-large-v2", "distil-whisper/distil-large-v2", 1500},
    {"distil-large-v3", "distil-whisper/distil-large-v3", 1500},
});

struct ModelLocation {
  std::string path;        // what the library loads
  std::string repository;  // where it can be downloaded from; empty for a model of the user's own
};

// Of a published model's name, or of OWNER/REPOSITORY. Its path is in the cache. Fails on any other name.
ModelLocation locate_download(const std::string& name);

// Of a published model's name, a path, or an OWNER/REPOSITORY that has been pulled. Only the first may be absent yet.
ModelLocation locate_model(const std::string& name_or_path);

// Where the library may keep compiled GPU pipelines; empty if there is no such place.
std::string pipeline_cache_folder();

}  // namespace pinna::demo

// What Hugging Face's own client, huggingface_hub, keeps on this computer: the user's token and the models that it has
// downloaded. The same environment variables move them here as there. Nothing in its folders is ever changed.
#pragma once

#include <string>
#include <vector>

namespace pinna::demo {

// Returns HF_TOKEN, or else the token that `hf auth login` saved, or else an empty string.
std::string hub_token();

// A folder of the cache with one revision of a repository.
struct HubSnapshot {
  std::string folder;
  std::vector<std::string> files;  // These are the names of the files that the library reads.
};

// Returns the cached revision of the repository's main branch. `files` is empty unless it is a whole model.
HubSnapshot find_hub_snapshot(const std::string& repository);

// Returns the path at which the cache would keep the repository's file that has this hash, from whichever revision.
std::string hub_blob_path(const std::string& repository, const std::string& hash);

}  // namespace pinna::demo

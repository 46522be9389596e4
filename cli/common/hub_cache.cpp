#include "cli/common/hub_cache.h"

#include <strings.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "cli/common/failure.h"
#include "cli/common/files.h"
#include "cli/common/model_files.h"
#include "cli/common/native_path.h"
#include "cli/common/platform/system.h"
#include "cli/common/text.h"

namespace pinna::demo {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Returns the path in an environment variable, with a leading "~" expanded, or `otherwise` if it is not set.
std::string path_variable(const char* name, const std::string& otherwise) {
  const std::string path = variable(name);
  if (path.empty()) return otherwise;
  return path.starts_with("~/") ? default_user_folder(UserFolder::home) + path.substr(1) : path;
}

bool is_switched_on(const char* name) {
  const std::string value = variable(name);
  return std::ranges::any_of(std::array{"1", "on", "yes", "true"},
                             [&value](const char* word) { return strcasecmp(word, value.c_str()) == 0; });
}

std::string hub_home() {
  return path_variable(
      "HF_HOME", path_variable("XDG_CACHE_HOME", default_user_folder(UserFolder::home) + "/.cache") + "/huggingface");
}

std::string repository_folder(std::string repository) {
  const std::string cache = path_variable("HF_HUB_CACHE", path_variable("HUGGINGFACE_HUB_CACHE", hub_home() + "/hub"));
  return fmt::format("{}/models--{}", cache, repository.replace(repository.find('/'), 1, "--"));
}

// A file of another program that is missing or cannot be read counts as empty.
std::string read_trimmed(const std::string& path) {
  try {
    return std::string(trimmed(read_file(path)));
  } catch (const Failure&) {
    return {};
  }
}

// A hash from the server or from a file becomes part of a path only if it passes this test.
bool is_hexadecimal(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789abcdef") == text.npos;
}

}  // namespace

std::string hub_token() {
  if (is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return {};
  std::string source = "HF_TOKEN";
  std::string token(trimmed(variable("HF_TOKEN")));
  if (token.empty()) {
    source = path_variable("HF_TOKEN_PATH", hub_home() + "/token");
    token = read_trimmed(source);
  }
  // A line break would start another header of the request.
  if (!std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
    fail("the token in {} has a space, a line break or another character that no token has", source);
  }
  return token;
}

HubSnapshot find_hub_snapshot(const std::string& repository) {
  const std::string root = repository_folder(repository);
  const std::string commit = read_trimmed(root + "/refs/main");
  if (!is_hexadecimal(commit)) return {};

  HubSnapshot snapshot{fmt::format("{}/snapshots/{}", root, commit)};
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(native_path(snapshot.folder), error), end; entry != end;
       entry.increment(error)) {
    // The entries are symbolic links, whose targets may have been deleted.
    if (exists(entry->path().string())) names.push_back(entry->path().filename().string());
  }
  if (is_whole_model(names)) snapshot.files = model_files(names);
  return snapshot;
}

std::string hub_blob_path(const std::string& repository, const std::string& hash) {
  return is_hexadecimal(hash) ? fmt::format("{}/blobs/{}", repository_folder(repository), hash) : "";
}

}  // namespace pinna::demo

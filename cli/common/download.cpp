#include "cli/common/download.h"

#include <fcntl.h>
#include <sha1.h>
#include <sha2.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <thread>
#include <vector>

#include "cli/common/files.h"
#include "cli/common/http.h"

namespace pinna::demo {
namespace {

using namespace std::chrono_literals;
using Tick = std::function<void()>;

constexpr int most_fruitless_tries = 3;
constexpr auto retry_pause = 300ms;
constexpr auto tick_interval = 50ms;
constexpr size_t most_listing_bytes = 16 << 20;

struct RemoteFile {
  std::string name;
  uint64_t size = 0;
  std::string hash;
  bool large = false;  // its hash is a SHA-256; otherwise it is git's SHA-1 of a blob
};

std::string endpoint() {
  const char* mirror = std::getenv("HF_ENDPOINT");
  std::string url = mirror != nullptr && *mirror != '\0' ? mirror : "https://huggingface.co";
  while (url.ends_with('/')) url.pop_back();
  return url;
}

void pause(std::chrono::milliseconds duration, const Tick& tick) {
  for (; duration > 0ms; duration -= tick_interval) {
    tick();
    std::this_thread::sleep_for(tick_interval);
  }
}

// "model-00001-of-00002.safetensors". Other names from the server never become paths.
bool is_shard(std::string_view name) {
  constexpr std::string_view prefix = "model-";
  constexpr std::string_view suffix = ".safetensors";
  return name.starts_with(prefix) && name.ends_with(suffix) &&
         name.find_first_not_of("0123456789-of", prefix.size()) == name.size() - suffix.size();
}

std::vector<RemoteFile> needed_files(const std::string& repository, std::vector<RemoteFile> files) {
  const auto has = [&files](std::string_view name) { return std::ranges::count(files, name, &RemoteFile::name) > 0; };
  const bool sharded = !has("model.safetensors");
  const char* weights = sharded ? "model.safetensors.index.json" : "model.safetensors";
  if (!has("config.json") || !has(weights)) fail("{} is not a model with safetensors weights", repository);
  std::vector<std::string_view> names{"config.json", "generation_config.json", "tokenizer.json", weights};
  if (!has("tokenizer.json")) names.insert(names.end(), {"vocab.json", "merges.txt", "added_tokens.json"});
  std::erase_if(files, [&](const RemoteFile& file) {
    return std::ranges::count(names, file.name) == 0 && !(sharded && is_shard(file.name));
  });
  return files;
}

std::vector<RemoteFile> list_files(const std::string& repository, const Tick& tick) {
  const std::string url = fmt::format("{}/api/models/{}/tree/main", endpoint(), repository);
  std::string listing;
  const auto receive = [&listing](std::string_view bytes) {
    listing += bytes.substr(0, most_listing_bytes - listing.size());
  };
  HttpResult result = http_get(url, 0, receive, tick);
  for (int tries = 1; result.outcome == HttpResult::Outcome::interrupted && tries < most_fruitless_tries; ++tries) {
    pause(retry_pause, tick);
    listing.clear();
    result = http_get(url, 0, receive, tick);
  }
  if (result.outcome == HttpResult::Outcome::complete) {
    try {
      std::vector<RemoteFile> files;
      for (const nlohmann::json& entry : nlohmann::json::parse(listing)) {
        const bool large = entry.contains("lfs");
        files.push_back(
            {entry.at("path"), entry.value("size", uint64_t{0}), (large ? entry["lfs"] : entry).at("oid"), large});
      }
      return files;
    } catch (const nlohmann::json::exception&) {
      result.reason = "its answer is not a list of files";
    }
  }
  throw HubUnavailable(fmt::format("cannot download {} from {}: {}", repository, endpoint(), result.reason));
}

template <class Context, auto init, auto update, auto end>
std::string hash_of(const std::string& prefix, File& file, const Tick& tick) {
  Context context;
  init(&context);
  std::string block = prefix;
  size_t count = block.size();
  block.resize(1 << 20);
  do {
    update(&context, reinterpret_cast<const uint8_t*>(block.data()), count);
    tick();
  } while ((count = file.read(block.data(), block.size())) > 0);
  std::array<char, SHA256_DIGEST_STRING_LENGTH> digits{};
  return end(&context, digits.data());
}

bool is_intact(const std::string& path, const RemoteFile& remote, const Tick& tick) {
  if (!exists(path)) return false;
  File file(path, O_RDONLY);
  if (file.size() != remote.size) return false;
  if (remote.large) return hash_of<SHA2_CTX, SHA256Init, SHA256Update, SHA256End>("", file, tick) == remote.hash;
  const std::string blob_header = fmt::format("blob {}", remote.size) + '\0';
  return hash_of<SHA1_CTX, SHA1Init, SHA1Update, SHA1End>(blob_header, file, tick) == remote.hash;
}

// Adds to `part` until it has the listed size. `held` follows its size.
void fill(File& part, const std::string& url, uint64_t size, uint64_t& held, const Tick& tick) {
  const auto receive = [&](std::string_view bytes) {
    if (held + bytes.size() > size) fail("cannot download {}: it is longer than the hub lists", url);
    part.write(bytes);
    held += bytes.size();
  };
  uint64_t furthest = held = part.size();
  for (int fruitless_tries = 0; held < size;) {
    const HttpResult result = http_get(url, held, receive, tick);
    if (held == size) break;
    fruitless_tries = held > furthest ? 0 : fruitless_tries + 1;
    furthest = std::max(furthest, held);
    if (result.outcome == HttpResult::Outcome::refused || fruitless_tries == most_fruitless_tries) {
      fail("cannot download {}: {}", url, result.reason.empty() ? "it is shorter than the hub lists" : result.reason);
    }
    if (result.outcome == HttpResult::Outcome::range_refused) {
      part.truncate();
      held = 0;
    }
    pause(fruitless_tries * retry_pause, tick);
  }
  part.sync();
}

void fetch(const std::string& url, const RemoteFile& remote, const std::string& path, uint64_t& held,
           const Tick& tick) {
  const std::string part_path = path + ".part";
  File part(part_path, O_WRONLY | O_CREAT | O_APPEND);
  // What an earlier run left may be of an older revision, so it gets one more chance, from the start.
  for (bool resumed = part.size() > 0;; resumed = false) {
    fill(part, url, remote.size, held, tick);
    if (is_intact(part_path, remote, tick)) return move_file(part_path, path);
    part.truncate();
    if (!resumed) fail("cannot download {}: what arrived does not have the hash that the hub lists", url);
  }
}

}  // namespace

void download_model(const ModelLocation& model, const DownloadProgress& progress) {
  uint64_t finished = 0;
  uint64_t held = 0;
  uint64_t total = 0;
  const Tick tick = [&] { progress(finished + held, total); };

  const std::vector<RemoteFile> files = needed_files(model.repository, list_files(model.repository, tick));
  const std::string hidden = parent_folder(model.path) + "/." + file_name(model.path);
  make_folders(parent_folder(model.path));
  File lock(hidden + ".lock", O_WRONLY | O_CREAT);
  while (!lock.try_lock()) pause(tick_interval, tick);

  const std::string staging = hidden + ".partial";
  make_folders(staging);
  std::vector<std::string> staged;
  for (const RemoteFile& file : files) total += file.size;
  for (const RemoteFile& file : files) {
    if (!is_intact(model.path + "/" + file.name, file, tick)) {
      const std::string url = fmt::format("{}/{}/resolve/main/{}", endpoint(), model.repository, file.name);
      const std::string path = staging + "/" + file.name;
      if (!is_intact(path, file, tick)) fetch(url, file, path, held, tick);
      staged.push_back(file.name);
    }
    finished += file.size;
    held = 0;
  }

  if (!exists(model.path)) return move_file(staging, model.path);
  for (const std::string& name : staged)
    move_file(fmt::format("{}/{}", staging, name), fmt::format("{}/{}", model.path, name));
  std::error_code ignored;
  std::filesystem::remove_all(staging, ignored);
}

}  // namespace pinna::demo

#include "cli/common/download.h"

#include <fcntl.h>
#include <sha1.h>
#include <sha2.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "cli/common/files.h"
#include "cli/common/hub.h"
#include "cli/common/hub_cache.h"
#include "cli/common/model_files.h"
#include "cli/common/native_path.h"

namespace pinna::demo {
namespace {

constexpr size_t file_block_bytes = 1 << 20;

// Returns the hexadecimal hash of `prefix` followed by the file, with one of libmd's families of functions.
template <class Context, auto init, auto update, auto end>
std::string hash_of(const std::string& prefix, File& file, const Tick& tick) {
  Context context;
  init(&context);
  std::string block = prefix;
  size_t count = block.size();
  block.resize(file_block_bytes);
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
  if (remote.is_lfs) return hash_of<SHA2_CTX, SHA256Init, SHA256Update, SHA256End>("", file, tick) == remote.hash;
  const std::string blob_header = fmt::format("blob {}", remote.size) + '\0';
  return hash_of<SHA1_CTX, SHA1Init, SHA1Update, SHA1End>(blob_header, file, tick) == remote.hash;
}

// A hard link costs no space, and outlives the other cache's copy. Across file systems the file is copied.
void link_or_copy(const std::string& from, const std::string& to, const Tick& tick) {
  std::error_code error;
  std::filesystem::remove(native_path(to), error);
  std::filesystem::create_hard_link(native_path(resolved_path(from)), native_path(to), error);
  if (!error) return;

  File source(from, O_RDONLY);
  File copy(to, O_WRONLY | O_CREAT | O_EXCL);
  std::string block(file_block_bytes, '\0');
  while (const size_t count = source.read(block.data(), block.size())) {
    copy.write({block.data(), count});
    tick();
  }
  copy.sync();
}

// A hidden folder beside the model's, in which new files gather. One process at a time can have it.
class Staging {
 public:
  Staging(std::string model_path, const Tick& tick)
      : model_path_(std::move(model_path)), folder_(hidden_path(".partial")), lock_(open_lock()) {
    constexpr std::chrono::milliseconds poll_interval{50};
    while (!lock_.try_lock()) pause(poll_interval, tick);
    make_folders(folder_);
  }

  // Returns the path at which the file of this name must be when commit() is called.
  std::string add(const std::string& name) {
    names_.push_back(name);
    return folder_ + "/" + name;
  }

  // Moves the added files into the model's folder. A new folder appears with all of them at once.
  void commit() {
    namespace fs = std::filesystem;
    std::error_code error;
    if (exists(model_path_)) {
      for (const std::string& name : names_)
        move_file(fmt::format("{}/{}", folder_, name), fmt::format("{}/{}", model_path_, name));
      fs::remove_all(native_path(folder_), error);
      return;
    }
    // An earlier attempt may have left files that this revision does not have.
    for (fs::directory_iterator entry(native_path(folder_), error), end; entry != end; entry.increment(error)) {
      if (std::ranges::count(names_, entry->path().filename().string()) == 0) fs::remove(entry->path(), error);
    }
    move_file(folder_, model_path_);
  }

 private:
  std::string hidden_path(const char* suffix) const {
    return fmt::format("{}/.{}{}", parent_folder(model_path_), file_name(model_path_), suffix);
  }

  File open_lock() const {
    make_folders(parent_folder(model_path_));
    return {hidden_path(".lock"), O_WRONLY | O_CREAT};
  }

  std::string model_path_;
  std::string folder_;
  File lock_;
  std::vector<std::string> names_;
};

class Download {
 public:
  Download(const ModelLocation& model, const DownloadProgress& progress, const DownloadNote& note)
      : model_(model),
        tick_([this, &progress] { progress(finished_bytes_ + current_bytes_, total_bytes_); }),
        hub_(model.repository, tick_, note),
        snapshot_(find_hub_snapshot(model.repository)) {}

  void run() {
    const std::vector<RemoteFile> files = list_model_files();
    Staging staging(model_.path, tick_);
    for (const RemoteFile& file : files) total_bytes_ += file.size;
    for (const RemoteFile& file : files) {
      if (!is_intact(model_.path + "/" + file.name, file, tick_)) obtain(file, staging.add(file.name));
      finished_bytes_ += file.size;
      current_bytes_ = 0;
    }
    staging.commit();
  }

 private:
  std::vector<RemoteFile> list_model_files() {
    std::vector<RemoteFile> files;
    try {
      files = hub_.list_files();
    } catch (const HubUnavailable&) {
      if (!snapshot_.files.empty() && !exists(model_.path)) adopt_snapshot();
      throw;
    }
    std::vector<std::string> names(files.size());
    std::ranges::transform(files, names.begin(), &RemoteFile::name);
    const std::vector<std::string> needed = model_files(names);
    if (needed.empty()) fail_as_no_model(model_.repository, names);
    std::erase_if(files, [&needed](const RemoteFile& file) { return std::ranges::count(needed, file.name) == 0; });
    return files;
  }

  void adopt_snapshot() {
    Staging staging(model_.path, tick_);
    // Another process may have made the folder while this one waited for the lock.
    if (!exists(model_.path)) {
      for (const std::string& name : snapshot_.files)
        link_or_copy(snapshot_.folder + "/" + name, staging.add(name), tick_);
    }
    staging.commit();
  }

  // Puts the file at `path`, from the nearest place that has it.
  void obtain(const RemoteFile& file, const std::string& path) {
    if (is_intact(path, file, tick_)) return;
    std::vector<std::string> cached{hub_blob_path(model_.repository, file.hash)};
    if (!snapshot_.folder.empty()) cached.push_back(snapshot_.folder + "/" + file.name);
    for (const std::string& copy : cached) {
      if (is_usable_copy(copy, file)) return link_or_copy(copy, path, tick_);
    }
    fetch(file, path);
  }

  // A cache that several users share may have files that this one cannot read.
  bool is_usable_copy(const std::string& path, const RemoteFile& file) const {
    return access(path.c_str(), R_OK) == 0 && is_intact(path, file, tick_);
  }

  void fetch(const RemoteFile& file, const std::string& path) {
    const std::string url = hub_.file_url(file.name);
    const std::string part_path = path + ".part";
    File part(part_path, O_WRONLY | O_CREAT | O_APPEND);
    // A part that an earlier run left may be of an older revision, so a wrong hash then leads to one fresh start.
    for (bool resumed = part.size() > 0;; resumed = false) {
      fill(part, url, file.size);
      if (is_intact(part_path, file, tick_)) return move_file(part_path, path);
      part.truncate();
      if (!resumed) fail("cannot download {}: what arrived does not have the hash that the hub lists", url);
    }
  }

  // Appends to `part` until it has `size` bytes, and resumes after each interruption.
  void fill(File& part, const std::string& url, uint64_t size) {
    const auto receive = [&](std::string_view bytes) {
      if (current_bytes_ + bytes.size() > size) fail("cannot download {}: it is longer than the hub lists", url);
      part.write(bytes);
      current_bytes_ += bytes.size();
    };
    current_bytes_ = part.size();
    uint64_t furthest = current_bytes_;
    for (int fruitless_attempts = 0; current_bytes_ < size;) {
      const HttpResult result = hub_.get(url, current_bytes_, receive);
      if (current_bytes_ == size) break;
      fruitless_attempts = current_bytes_ > furthest ? 0 : fruitless_attempts + 1;
      furthest = std::max(furthest, current_bytes_);
      if (result.outcome == HttpResult::Outcome::refused || fruitless_attempts == max_fruitless_attempts) {
        fail("cannot download {}: {}", url, result.reason.empty() ? "it is shorter than the hub lists" : result.reason);
      }
      if (result.outcome == HttpResult::Outcome::range_refused) {
        part.truncate();
        current_bytes_ = 0;
      }
      pause(fruitless_attempts * retry_pause, tick_);
    }
    part.sync();
  }

  const ModelLocation& model_;
  uint64_t total_bytes_ = 0;
  uint64_t finished_bytes_ = 0;
  uint64_t current_bytes_ = 0;  // The file that is being fetched has this many bytes so far.
  Tick tick_;
  HubRepository hub_;
  HubSnapshot snapshot_;
};

}  // namespace

void download_model(const ModelLocation& model, const DownloadProgress& progress, const DownloadNote& note) {
  Download(model, progress, note).run();
}

}  // namespace pinna::demo

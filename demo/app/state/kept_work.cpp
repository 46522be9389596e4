#include "demo/app/state/kept_work.h"

#include <fcntl.h>
#include <sha2.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <filesystem>

#include "cli/common/failure.h"
#include "cli/common/native_path.h"
#include "cli/common/writers.h"
#include "demo/app/state/document.h"
#include "demo/app/state/nearby_files.h"

namespace pinna::demo {
namespace {

constexpr double seconds_between_writes = 0.25;
constexpr double seconds_before_retry = 5;
constexpr size_t hash_digits = 16;

std::string hash_of(std::string_view bytes) {
  std::array<char, SHA256_DIGEST_STRING_LENGTH> digits{};
  SHA256Data(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), digits.data());
  return {digits.data(), hash_digits};
}

// A film is too large to hash whole, so its size, its start and its end stand for it. Subtitles are smaller than that.
std::string sampled_content(const std::string& path) {
  constexpr size_t sampled_bytes = 1 << 19;
  if (is_pipe(path)) return {};
  File file(path, O_RDONLY);
  std::string content = std::to_string(file.size());
  for (const uint64_t offset : {uint64_t{0}, file.size() - std::min<uint64_t>(file.size(), sampled_bytes)}) {
    std::string block(sampled_bytes, '\0');
    file.seek(offset);
    content.append(block, 0, file.read(block.data(), block.size()));
  }
  return content;
}

// What people say and correct is private, so only its owner may open the folder.
void make_private_folder(const std::string& folder) {
  if (is_folder(folder)) return;
  make_folders(folder);
  std::error_code ignored;
  std::filesystem::permissions(native_path(folder), std::filesystem::perms::owner_all, ignored);
}

// The JSON is that of an export, with the audio track as a first member of its own.
void write_transcript(const std::string& path, int32_t track, const TranscriptInfo& info,
                      const std::vector<Segment>& segments) {
  make_private_folder(parent_folder(path));
  write_file(path,
             format_transcript(Format::full_json, info, segments).insert(1, fmt::format("\"track\": {},", track)));
}

}  // namespace

std::string kept_path_for(const std::string& path) {
  return fmt::format("{}/corrections/{}-{}.json", data_folder(), hash_of(path), hash_of(sampled_content(path)));
}

std::vector<std::string> related_kept_paths(const std::string& kept_path) {
  const std::string own = file_name(kept_path);
  return files_in(parent_folder(kept_path), [&own](const std::string& name) {
    return name != own && name.ends_with(".json") &&
           (name.starts_with(own.substr(0, hash_digits)) || name.ends_with(own.substr(hash_digits)));
  });
}

int32_t kept_track(const std::string& kept_path) {
  std::array<char, 32> start{};
  File(kept_path, O_RDONLY).read(start.data(), start.size() - 1);
  int track = 0;
  std::sscanf(start.data(), "{\"track\": %4d", &track);
  return std::max(track, 0);
}

std::string recordings_folder() { return data_folder() + "/recordings"; }

void KeptWork::keep_at(std::string path, const Document* document) {
  path_ = std::move(path);
  if (document != nullptr) written_ = version_of(*document);
}

void KeptWork::keep_recording_at(const std::string& path) {
  sound_ = std::make_shared<Sound>(Sound{path});
  is_recorded_here_ = true;
  path_ = path + ".json";
}

bool KeptWork::adopt_recording(const std::string& path) {
  sound_ = std::make_shared<Sound>(Sound{path, File(path, O_WRONLY)});
  path_ = path + ".json";
  return sound_->file->try_lock();
}

void KeptWork::move_to(std::string path) {
  if (path == path_) return;
  obsolete_paths_.push_back(std::exchange(path_, std::move(path)));
  if (sound_) obsolete_paths_.push_back(sound_->path);
  sound_.reset();
  is_recorded_here_ = false;
  written_.reset();
  is_due_ = true;
}

void KeptWork::discard(Worker& worker) {
  move_to("");
  is_due_ = false;
  worker.run([paths = std::exchange(obsolete_paths_, {})] {
    for (const std::string& path : paths) unlink(path.c_str());
  });
}

KeptWork::Version KeptWork::version_of(const Document& document) {
  Version version{document.transcript.revision(), document.draft, document.status == Document::Status::done,
                  document.track};
  if (version.draft) version.draft->caret = 0;
  return version;
}

void KeptWork::update(const Document& document, Worker& worker, bool hurry) {
  if (is_ready(writing_)) finish_write();
  if (path_.empty() || document.status == Document::Status::reading) return;
  const bool has_work = document.recorded ? !document.transcript.empty() : document.has_corrections();
  const std::optional<Version> version = has_work ? std::optional(version_of(document)) : std::nullopt;
  const bool has_new_sound = is_recorded_here_ && document.clip->size() > written_samples_;
  const bool is_retry = !error_.empty() && seconds_since(last_write_) > seconds_before_retry;
  is_due_ |= version != written_ || has_new_sound || is_retry;
  if (is_due_ && !writing_.valid() && (hurry || seconds_since(last_write_) > seconds_between_writes))
    start_write(document, version, worker);
}

void KeptWork::finish_write() {
  last_write_ = Clock::now();
  try {
    writing_.get();
    error_.clear();
  } catch (const Failure& failure) {
    error_ = failure.what();
  }
}

void KeptWork::start_write(const Document& document, const std::optional<Version>& version, Worker& worker) {
  const bool changed = std::exchange(written_, version) != version || !error_.empty();
  const std::shared_ptr<const Clip> clip = is_recorded_here_ ? document.clip : nullptr;
  written_samples_ = clip ? clip->size() : 0;
  is_due_ = false;
  TranscriptInfo info = document.info;
  // A transcript without a length is one whose job had not finished.
  info.duration_ms = document.status == Document::Status::done ? document.duration_ms() : 0;
  writing_ = worker.run([path = path_, obsolete = std::exchange(obsolete_paths_, {}), sound = sound_, clip, changed,
                         version, info, shared = changed ? document.transcript.segments() : SharedSegments(),
                         drafted = document.drafted_segment()] {
    if (clip && clip->size() > sound->samples) {
      make_private_folder(parent_folder(sound->path));
      if (!sound->file) sound->file.emplace(sound->path, O_WRONLY | O_CREAT | O_EXCL).try_lock();
      sound->samples = extend_wav(*clip, *sound->file, sound->samples);
    }
    if (changed && version) {
      std::vector<Segment> segments = copy_of(shared);
      if (drafted) segments[version->draft->segment] = *drafted;
      write_transcript(path, version->track, info, segments);
    }
    if (changed && !version) unlink(path.c_str());
    for (const std::string& old : obsolete) unlink(old.c_str());
  });
}

}  // namespace pinna::demo

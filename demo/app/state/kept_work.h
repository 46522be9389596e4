// Keeps a document's corrections and its recorded sound on disk as they are made, so that they outlast the app however
// it ends. Corrections are kept as the JSON that the app exports, and sound as a WAV file that grows.
#pragma once

#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/common/clock.h"
#include "cli/common/files.h"
#include "demo/app/state/worker.h"

namespace pinna::demo {

struct Document;

// A draft holds a segment's text and times as the user is typing them.
struct Draft {
  bool operator==(const Draft&) const = default;

  size_t segment = 0;
  std::string text;
  std::string from;
  std::string to;
  size_t caret = 0;  // This is a byte offset into the text.
};

// Returns where the corrections to a file are kept. The name depends on both the file's path and its content, so that
// a file that has been replaced does not get the corrections of its predecessor. This reads from the file.
std::string kept_path_for(const std::string& path);
// Returns the corrections that share either the path or the content with those at `kept_path`.
std::vector<std::string> related_kept_paths(const std::string& kept_path);
// Returns the audio track that the corrections belong to, or 0 for the default track.
int32_t kept_track(const std::string& kept_path);

std::string recordings_folder();

class KeptWork {
 public:
  // Keeps the transcript at `path` from now on. `document` is as it was read from there, if that is where it came from.
  void keep_at(std::string path, const Document* document = nullptr);
  // Keeps the sound of a new recording at `path`, and its transcript beside that.
  void keep_recording_at(const std::string& path);
  // Takes over a recording of an earlier run. Returns false if another window has it open.
  bool adopt_recording(const std::string& path);
  // Moves the transcript to `path`. A recording's sound is then deleted, since it has been saved elsewhere.
  void move_to(std::string path);
  void discard(Worker& worker);

  // Starts a write if the document has changed. Without `hurry`, writes are a moment apart.
  void update(const Document& document, Worker& worker, bool hurry = false);
  // Returns whether a change is still on its way to the disk.
  bool pending() const { return is_due_ || writing_.valid(); }
  // Returns why the last write failed, or an empty string if it did not.
  const std::string& error() const { return error_; }

 private:
  // Whatever is written depends only on these values.
  struct Version {
    bool operator==(const Version&) const = default;

    uint64_t revision = 0;
    std::optional<Draft> draft;
    bool is_done = false;
    int32_t track = 0;
  };

  // Only the worker uses this, once the recording has begun. The open file is locked against other windows.
  struct Sound {
    std::string path;
    std::optional<File> file;
    int64_t samples = 0;
  };

  static Version version_of(const Document& document);
  void finish_write();
  void start_write(const Document& document, const std::optional<Version>& version, Worker& worker);

  std::string path_;
  std::vector<std::string> obsolete_paths_;
  std::optional<Version> written_;  // This is empty if the transcript is not on disk.
  std::shared_ptr<Sound> sound_;
  bool is_recorded_here_ = false;
  int64_t written_samples_ = 0;
  std::future<void> writing_;
  Clock::time_point last_write_;
  bool is_due_ = false;
  std::string error_;
};

}  // namespace pinna::demo

// One open recording, with its transcript.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/common/file_job.h"
#include "demo/app/state/clip.h"
#include "demo/app/state/editable_transcript.h"

namespace pinna::demo {

// A draft holds a segment's text while the user is correcting it.
struct Draft {
  size_t segment = 0;
  std::string text;
};

struct Document {
  enum class Status { reading, waiting, working, recording, done, stopped, failed };

  // Applies an event of the document's job or live stream. `offset_ms` is where that stream began in the recording.
  void apply(const pinna_event& event, int64_t offset_ms = 0);
  void clear_transcript();
  void begin_draft(size_t segment);
  void commit_draft();

  // Starts a job on the document's file, or on its clip if it was recorded.
  std::unique_ptr<FileJob> start_job(Engine& engine, const FileJob::Submit& submit) const;

  bool has_audio() const { return recorded || !audio_path.empty(); }
  bool is_active() const { return status <= Status::recording; }
  bool has_unsaved_work() const { return unsaved_corrections || unsaved_recording; }
  int64_t duration_ms() const;

  uint64_t id = 0;
  std::string title;
  std::string opened_path;  // This is the path of the audio, or of a saved transcript.
  std::string audio_path;
  bool recorded = false;       // A document recorded from the microphone has no file, only its clip.
  std::shared_ptr<Clip> clip;  // For a file, the clip is kept only while the document is shown.

  EditableTranscript transcript;
  TranscriptInfo info;
  std::vector<TimeSpan> speech;
  std::optional<int64_t> speaking_since_ms;
  std::string tentative;
  std::optional<Draft> draft;
  bool unsaved_corrections = false;
  bool unsaved_recording = false;

  Status status = Status::waiting;
  std::string error;
  std::string warning;
  float progress = 0;  // The progress is negative if the length of the audio is not known.
  int64_t heard_ms = 0;
  std::optional<double> seconds_left;
  double speed = 0;  // The speed is a multiple of real time.
  // This is the time from the end of the last utterance to the arrival of its final text.
  std::optional<int64_t> caption_delay_ms;
};

}  // namespace pinna::demo

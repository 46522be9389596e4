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

// A segment's text while it is being corrected.
struct Draft {
  size_t segment = 0;
  std::string text;
};

struct Document {
  enum class Status { reading, waiting, working, recording, done, stopped, failed };

  // Takes in an event of its job or stream, whose times start at `offset_ms`.
  void apply(const pinna_event& event, int64_t offset_ms = 0);
  void clear_transcript();
  void begin_draft(size_t segment);
  void commit_draft();

  // A job on its file, or on what was recorded.
  std::unique_ptr<FileJob> start_job(Engine& engine, const FileJob::Submit& submit) const;

  bool has_audio() const { return recorded || !audio_path.empty(); }
  bool is_active() const { return status <= Status::recording; }
  bool has_unsaved_work() const { return unsaved_corrections || unsaved_recording; }
  int64_t duration_ms() const;

  uint64_t id = 0;
  std::string title;
  std::string opened_path;  // of the audio, or of a saved transcript
  std::string audio_path;
  bool recorded = false;       // from the microphone: the clip is all that there is
  std::shared_ptr<Clip> clip;  // a file's is there only while the document is shown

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
  float progress = 0;  // negative if it is not known
  int64_t heard_ms = 0;
  std::optional<double> seconds_left;
  double speed = 0;                         // against real time
  std::optional<int64_t> caption_delay_ms;  // from the end of the last utterance to its final text
};

}  // namespace pinna::demo

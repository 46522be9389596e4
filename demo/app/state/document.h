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
#include "demo/app/state/kept_work.h"
#include "demo/app/state/saved_transcript.h"
#include "demo/app/state/video.h"

namespace pinna::demo {

// This is a transcript that the user may want in place of a new one.
struct Offer {
  std::string path;
  bool is_kept_work = false;  // The file holds corrections to an earlier version or a copy of the opened one.
};

struct Document {
  enum class Status { reading, waiting, working, recording, done, stopped, failed };

  // Applies an event of the document's job or live stream. `offset_ms` is where that stream began in the recording.
  void apply(const pinna_event& event, int64_t offset_ms = 0);
  void clear_transcript();
  void take_transcript(SavedTranscript saved);
  // Returns the draft's segment as it would be committed, or nothing if that would not change it.
  std::optional<Segment> drafted_segment() const;

  // Starts a job on the document's file, or on its clip if it has only that.
  std::unique_ptr<FileJob> start_job(Engine& engine, const FileJob::Submit& submit) const;

  bool has_audio() const { return recorded || !audio_path.empty(); }
  bool is_active() const { return status <= Status::recording; }
  bool has_corrections() const { return transcript.is_corrected || drafted_segment(); }
  // Returns whether closing the document would lose work, because it could not be written to the disk.
  bool is_at_risk() const { return !kept.error().empty(); }
  int64_t duration_ms() const;

  uint64_t id = 0;
  std::string title;
  std::string opened_path;  // This is the path of the audio, or of a saved transcript.
  std::string encoding;     // This is the encoding of the opened subtitles, if the user has named one.
  std::string audio_path;
  // A document that was recorded from the microphone has not been exported, so its sound is in the app's own folder. If
  // it was recorded in this run, it has no `audio_path`, and its clip stays in memory.
  bool recorded = false;
  std::shared_ptr<Clip> clip;  // For a file, the clip is kept only while the document is shown.
  MediaStreams streams;
  int32_t track = 0;  // Audio tracks are counted from 1, and 0 stands for the default one.

  EditableTranscript transcript;
  TranscriptInfo info;
  std::vector<TimeSpan> speech;
  std::optional<int64_t> speaking_since_ms;
  std::string tentative;
  std::optional<Draft> draft;
  KeptWork kept;
  std::optional<Offer> offer;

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

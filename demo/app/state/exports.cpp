// Exports are written on a worker thread, which shares the transcript's segments.
#include "cli/common/failure.h"
#include "cli/common/files.h"
#include "demo/app/state/app.h"
#include "demo/app/state/nearby_files.h"

namespace pinna::demo {
namespace {

using Status = Document::Status;

// JSON is named after the audio's whole name, as in talk.mp3.json, so that opening it finds the audio. Other formats
// replace the extension, as in talk.srt, because that is where video players look for subtitles.
std::string export_name(const Document& document, std::optional<Format> format) {
  if (is_transcript_name(document.title)) {
    const std::string stem = document.title.substr(0, document.title.rfind('.'));
    if (!document.title.ends_with(".json") || format == Format::full_json) return stem + extension(*format);
    return stem.substr(0, stem.rfind('.')) + extension(*format);
  }
  std::string audio_name = document.recorded ? document.title + ".wav" : document.title;
  if (!format) return audio_name;
  return (format == Format::full_json ? audio_name : audio_name.substr(0, audio_name.rfind('.'))) + extension(*format);
}

// A document whose transcript could not be read, or has not been made yet, must not be exported. The suggested path may
// be that of a saved transcript, which an empty one would then replace.
bool lacks_transcript(const Document& document) {
  const Status status = document.status;
  const bool was_heard = status == Status::working || status == Status::recording || status == Status::done;
  return !was_heard && document.transcript.empty();
}

// A recording of an earlier run may not be in memory, so it is read from its file.
void save_sound(const std::shared_ptr<const Clip>& clip, const std::string& audio_path, const std::string& path) {
  if (audio_path.empty()) return save_wav(*clip, path);
  const auto whole = std::make_unique<Clip>();
  decode_into(*whole, audio_path, {});
  save_wav(*whole, path);
}

}  // namespace

void App::choose_export(std::optional<Format> format) {
  if (shown_ == nullptr || (!format && !shown_->recorded)) return;
  const std::string folder = shown_->recorded ? dialog_folder() : parent_folder(shown_->opened_path) + "/";
  open_dialog(FileDialog::Kind::save, "Export", folder + export_name(*shown_, format),
              [this, format, id = shown_->id](const std::string& path) {
                Document* document = find_document(id);
                if (document == nullptr) fail("nothing was exported, as the recording has been closed");
                export_to(*document, format, path);
              });
}

void App::export_to(Document& document, std::optional<Format> format, const std::string& path) {
  attempt([&] {
    const std::string target = resolved_path(path);
    const bool replaces_opened = target == document.opened_path;
    if (target == document.audio_path || (replaces_opened && !is_transcript_name(target)))
      fail("{} is the recording itself, so it was not replaced", path);
    commit_draft(document);
    if (format && lacks_transcript(document)) fail("{} has no transcript to export", document.title);
    if (!format && !document.recorded)
      fail("{} is no recording made here, so its sound is saved already", document.title);
    Export& started = exports_.emplace_back(Export{.document = document.id, .path = path});
    if (format) {
      started.writing = disk_worker_.run([path, target, replaces_opened, format = *format, info = document.info,
                                          segments = document.transcript.segments()] {
        write_file(path, format_transcript(format, info, copy_of(segments)));
        return replaces_opened ? kept_path_for(target) : "";
      });
    } else {
      started.writing = disk_worker_.run([path, target, is_whole = document.status != Status::recording,
                                          clip = document.clip, audio_path = document.audio_path] {
        save_sound(clip, audio_path, path);
        return is_whole && !is_pipe(target) ? kept_path_for(target) : "";
      });
    }
    notice = {"Saving " + path};
  });
}

// Corrections are found by their file's content, so they follow a file that an export has replaced. A recording whose
// whole sound has been exported becomes that file.
void App::finish_export(Export& finished) {
  std::string kept_path;
  try {
    kept_path = finished.writing.get();
  } catch (const Failure&) {
    deferred_.clear();  // A pending quit is cancelled, so that the user sees the error.
    throw;
  }
  if (!notice || !notice->is_error) notice = {"Saved " + finished.path};
  Document* document = find_document(finished.document);
  if (document == nullptr || kept_path.empty()) return;
  document->kept.move_to(kept_path);
  document->encoding.clear();  // The file is now in UTF-8.
  if (!std::exchange(document->recorded, false)) return;
  document->opened_path = document->audio_path = resolved_path(finished.path);
  document->title = file_name(finished.path);
  if (question_ && question_->document == document) question_.reset();
}

void App::update_exports() {
  for (; !exports_.empty() && is_ready(exports_.front().writing); exports_.pop_front())
    attempt([&] { finish_export(exports_.front()); });
}

}  // namespace pinna::demo

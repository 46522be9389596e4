// Exports are written on a worker thread from a copy of the transcript. Work counts as saved only once it is on disk.
#include "cli/common/failure.h"
#include "cli/common/files.h"
#include "demo/app/state/app.h"

namespace pinna::demo {
namespace {

using Status = Document::Status;

// JSON is named after the audio's whole name, as in talk.mp3.json, so that opening it finds the audio. Other formats
// replace the extension, as in talk.srt, because that is where video players look for subtitles.
std::string export_name(const Document& document, std::optional<Format> format) {
  std::string audio_name = document.recorded ? document.title + ".wav" : document.title;
  if (audio_name.ends_with(saved_extension)) audio_name.resize(audio_name.size() - saved_extension.size());
  if (!format) return audio_name;
  return (format == Format::full_json ? audio_name : audio_name.substr(0, audio_name.rfind('.'))) + extension(*format);
}

// A document whose transcript could not be read, or has not been made yet, must not be exported. The suggested path may
// be that of a saved transcript, which an empty one would then replace.
bool lacks_transcript(const Document& document) {
  const Status status = document.status;
  const bool was_heard = status == Status::working || status == Status::recording || status == Status::done;
  return !was_heard && document.transcript.segments().empty();
}

}  // namespace

void App::choose_export(std::optional<Format> format) {
  if (shown_ == nullptr) return;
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
    if (resolved_path(path) == document.audio_path) fail("{} is the recording itself, so it was not replaced", path);
    document.commit_draft();
    if (format && lacks_transcript(document)) fail("{} has no transcript to export", document.title);
    if (!format && !document.recorded)
      fail("{} is no recording made here, so its sound is saved already", document.title);
    Export& started = exports_.emplace_back(Export{.document = document.id, .path = path});
    if (format) {
      started.revision = document.transcript.revision();
      started.writing = export_worker_.run(
          [path = path, format = *format, info = document.info, segments = document.transcript.segments()] {
            write_file(path, format_transcript(format, info, segments));
          });
    } else {
      started.has_all_sound = document.status != Status::recording;
      started.writing = export_worker_.run([path = path, clip = document.clip] { save_wav(*clip, path); });
    }
    notice = {"Saving " + path};
  });
}

void App::finish_export(Export& finished) {
  try {
    finished.writing.get();
  } catch (const Failure&) {
    after_exports_.clear();  // A pending quit is cancelled, so that the user sees the error.
    throw;
  }
  if (!notice || !notice->is_error) notice = {"Saved " + finished.path};
  Document* document = find_document(finished.document);
  if (document == nullptr) return;
  if (finished.revision == document->transcript.revision()) document->unsaved_corrections = false;
  if (finished.has_all_sound) document->unsaved_recording = false;
  // A question about unsaved work is settled if this export has saved that work.
  if (question_ && question_->document == document && !document->has_unsaved_work()) answer(Answer::discard);
}

void App::update_exports() {
  for (; !exports_.empty() && is_ready(exports_.front().writing); exports_.pop_front())
    attempt([&] { finish_export(exports_.front()); });
  if (!exports_.empty()) return;
  for (const std::function<void()>& action : std::exchange(after_exports_, {})) action();
}

}  // namespace pinna::demo

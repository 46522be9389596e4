// Opening files. A thread looks for kept corrections and for the files beside each one, before anything is transcribed.
#include <algorithm>

#include "cli/common/failure.h"
#include "cli/common/files.h"
#include "demo/app/state/app.h"
#include "demo/app/state/nearby_files.h"

namespace pinna::demo {
namespace {

using Status = Document::Status;

struct OpenRequest {
  std::string path;
  std::string encoding;
  bool recorded = false;
  bool restores_work = true;
};

struct Opened {
  std::string kept_path;
  std::string audio_path;
  std::optional<SavedTranscript> saved;
  bool is_restored = false;
  int32_t track = 0;
  std::optional<Offer> offer;
  std::string warning;
  std::string error;  // This is set if the file cannot be read, but there are corrections to offer in its place.
};

struct Accepted {
  SavedTranscript saved;
  bool is_kept_work = false;
  int32_t track = 0;
};

bool is_subtitles_name(const std::string& path) { return is_transcript_name(path) && !path.ends_with(".json"); }

// Corrections that cannot be read are moved aside, so that new ones do not replace them.
void restore(Opened& opened, const std::stop_token& stop) {
  try {
    opened.saved = read_saved_transcript(opened.kept_path, stop);
    opened.track = kept_track(opened.kept_path);
    opened.is_restored = true;
  } catch (const Failure& failure) {
    if (stop.stop_requested()) throw;
    move_file(opened.kept_path, opened.kept_path + ".damaged");
    opened.warning = fmt::format(
        "your corrections cannot be brought back ({}), and that file's name now ends in .damaged", failure.what());
  }
}

Opened look_at(const OpenRequest& request, const std::stop_token& stop) {
  const std::string& path = request.path;
  const bool is_transcript = is_transcript_name(path);
  Opened opened{.kept_path = request.recorded ? path + ".json" : kept_path_for(path),
                .audio_path = is_transcript ? media_beside(path) : path};
  if (request.restores_work && exists(opened.kept_path)) restore(opened, stop);
  if (opened.is_restored || request.recorded) return opened;
  const std::vector<std::string> related =
      request.restores_work ? related_kept_paths(opened.kept_path) : std::vector<std::string>();
  try {
    if (is_transcript) opened.saved = read_saved_transcript(path, stop, request.encoding);
  } catch (const Failure& failure) {
    if (related.empty()) throw;
    opened.error = failure.what();
  }
  const std::string beside = is_transcript ? "" : transcript_beside(path);
  if (!related.empty() || !beside.empty())
    opened.offer = {related.empty() ? beside : related.front(), !related.empty()};
  return opened;
}

// A transcript beside a recording comes with the corrections that were made when it was opened by itself.
Accepted read_offer(const Offer& offer, const std::stop_token& stop) {
  const std::string kept_path = offer.is_kept_work ? offer.path : kept_path_for(offer.path);
  if (!offer.is_kept_work && !exists(kept_path)) return {read_saved_transcript(offer.path, stop)};
  return {read_saved_transcript(kept_path, stop), true, kept_track(kept_path)};
}

void take_kept_work(Document& document, SavedTranscript saved) {
  document.take_transcript(std::move(saved));
  document.transcript.is_corrected = true;
  if (document.info.duration_ms > 0) return;
  document.status = Status::stopped;
  document.warning = "this transcript had not been finished, so the end of the recording may be missing from it";
}

}  // namespace

void App::open(const std::string& given_path) {
  attempt([&] {
    const std::string path = resolved_path(given_path);
    const auto already = std::ranges::find(documents_, path, &Document::opened_path);
    if (already != documents_.end()) {
      if (already->status != Status::failed || already->has_corrections() || already->recorded) return show(&*already);
      remove(*already);  // The file may have been repaired since it failed, so it is opened afresh.
    }
    check_input(path);
    Document& document = add_document(file_name(given_path));
    document.opened_path = path;
    read(document, /*restores_work=*/true);
    show(&document);
  });
}

void App::open_kept_recordings() {
  constexpr std::string_view extension = ".wav";
  for (const std::string& path :
       files_in(recordings_folder_, [&](const auto& name) { return name.ends_with(extension); })) {
    attempt([&] {
      KeptWork kept;
      if (std::ranges::count(documents_, resolved_path(path), &Document::opened_path) > 0 ||
          !kept.adopt_recording(path))
        return;
      Document& document = add_document(file_name(path.substr(0, path.size() - extension.size())));
      document.opened_path = resolved_path(path);
      document.recorded = true;
      document.kept = std::move(kept);
      read(document, /*restores_work=*/true);
    });
  }
}

void App::read(Document& document, bool restores_work) {
  document.status = Status::reading;
  const OpenRequest request{document.opened_path, document.encoding, document.recorded, restores_work};
  const auto finish = [this, restores_work](Document& same, Opened opened) {
    // A recording is not transcribed unasked, since that could start a download when the app has only just opened.
    same.status = same.recorded ? Status::stopped : Status::waiting;
    if (opened.is_restored) {
      take_kept_work(same, std::move(*opened.saved));
      same.track = opened.track;
      if (!same.recorded) notice = {"Brought back your corrections to " + same.title};
    } else if (opened.saved) {
      same.take_transcript(std::move(*opened.saved));
    } else if (!opened.error.empty()) {
      same.status = Status::failed;
      same.error = opened.error;
    }
    if (!restores_work) same.kept.move_to(opened.kept_path);
    same.kept.keep_at(opened.kept_path, opened.is_restored ? &same : nullptr);
    same.offer = opened.offer;
    if (!opened.warning.empty()) notice = {opened.warning, true};
    settings_.subtitles |= is_subtitles_name(same.opened_path);
    if (std::exchange(same.audio_path, opened.audio_path) != opened.audio_path) open_media(same);
  };
  in_background(document, [request](const std::stop_token& stop) { return look_at(request, stop); }, finish);
}

void App::open_media(Document& document) {
  if (&document == shown_) load_sound();
  const std::string& path = document.audio_path;
  // These formats hold one track and no video, so FFmpeg need not be asked.
  if (path.empty() || path.ends_with(".wav") || path.ends_with(".flac") || path.ends_with(".mp3")) return;
  in_background(
      document, [path](const std::stop_token& stop) { return list_streams(path, stop); },
      [](Document& same, MediaStreams streams) { same.streams = std::move(streams); });
}

void App::accept_offer() {
  if (shown_ == nullptr || !shown_->offer) return;
  const Offer offer = *shown_->offer;
  const auto take = [this, offer](Document& document, Accepted accepted) {
    const auto shared = std::make_shared<Accepted>(std::move(accepted));
    ask_before_replacing(document, "Opening that transcript", [this, offer, shared, &document] {
      stop_jobs(document);
      document.offer.reset();
      settings_.subtitles |= is_subtitles_name(offer.path);
      if (!shared->is_kept_work) return document.take_transcript(std::move(shared->saved));
      take_kept_work(document, std::move(shared->saved));
      if (std::exchange(document.track, shared->track) != shared->track && &document == shown_) load_sound();
    });
  };
  in_background(*shown_, [offer](const std::stop_token& stop) { return read_offer(offer, stop); }, take);
}

void App::read_as(const std::string& encoding) {
  if (shown_ == nullptr || shown_->status != Status::failed) return;
  shown_->encoding = encoding;
  // A document that has failed and yet has corrections is one that the user was reverting.
  read(*shown_, /*restores_work=*/!shown_->has_corrections());
}

// The corrections stay until the file has been read, because it may have been deleted or damaged since it was opened.
void App::revert() {
  if (shown_ == nullptr || shown_->is_active() || !is_transcript_name(shown_->opened_path)) return;
  Document& document = *shown_;
  ask_before_replacing(document, fmt::format("Reading {} again", document.title), [this, &document] {
    attempt([&] {
      check_input(document.opened_path);
      stop_jobs(document);
      read(document, /*restores_work=*/false);
    });
  });
}

}  // namespace pinna::demo

// Closing documents and quitting, and the questions that come before anything that would lose work.
#include <algorithm>

#include "cli/common/failure.h"
#include "demo/app/state/app.h"

namespace pinna::demo {

void App::ask_before_replacing(Document& document, const std::string& action, const std::function<void()>& replace) {
  commit_draft(document);
  if (!document.has_corrections()) return replace();
  question_ = {action + " replaces your corrections.", "Replace them", &document, replace};
}

void App::ask_before_losing(Document& document, const char* label, const std::function<void()>& discard) {
  const std::string text =
      document.is_at_risk()
          ? fmt::format("Your work on {} could not be kept: {}.", document.title, document.kept.error())
          : fmt::format("Closing {} deletes it, unless you export its sound first.", document.title);
  question_ = {text, label, &document, discard, document.recorded};
}

void App::stop_jobs(Document& document) {
  if (transcriber_ && &transcriber_->document() == &document) transcriber_.reset();
  if (recorder_ && &recorder_->document() == &document) recorder_.reset();
  if (aligner_ && &aligner_->document() == &document) aligner_.reset();
  if (comparison_ && &comparison_->document() == &document) comparison_.reset();
  if (document.status == Document::Status::waiting) document.status = Document::Status::stopped;
}

bool App::finish_keeping(Document& document) {
  commit_draft(document);
  stop_jobs(document);
  document.kept.update(document, disk_worker_, /*hurry=*/true);
  return !document.kept.pending();
}

void App::close(Document& document) {
  if (!exports_.empty() || (!document.recorded && !finish_keeping(document))) {
    return deferred_.push_back([this, id = document.id] {
      if (Document* still_open = find_document(id)) close(*still_open);
    });
  }
  if (!document.recorded && !document.is_at_risk()) return remove(document);
  ask_before_losing(document, document.recorded ? "Delete" : "Close anyway", [this, &document] {
    if (document.recorded) document.kept.discard(disk_worker_);
    remove(document);
  });
}

// The user is asked about the first document whose work could not be kept. Giving that work up calls quit() again for
// the next one.
void App::quit() {
  if (!exports_.empty() || !std::ranges::all_of(documents_, [this](Document& open) { return finish_keeping(open); }))
    return deferred_.push_back([this] { quit(); });
  const auto at_risk = std::ranges::find_if(documents_, &Document::is_at_risk);
  quitting_ = at_risk == documents_.end();
  if (quitting_) return;
  ask_before_losing(*at_risk, "Quit anyway", [this, &document = *at_risk] {
    remove(document);
    quit();
  });
}

void App::answer(Answer answer) {
  const std::optional<Question> asked = std::exchange(question_, std::nullopt);
  if (!asked || answer == Answer::go_back) return;
  if (answer == Answer::discard) return asked->discard();
  show(asked->document);
  choose_export(asked->is_about_sound ? std::nullopt : std::optional(Format::full_json));
}

void App::remove(Document& document) {
  stop_jobs(document);
  if (question_ && question_->document == &document) question_.reset();
  for (Background& work : background_) {
    if (work.document == document.id) cleaner_.discard(std::move(work.task));
  }
  std::erase_if(background_, [](const Background& work) { return !work.task; });
  const auto place = std::ranges::find(documents_, document.id, &Document::id);
  if (shown_ == &document) {
    const auto neighbour = place == documents_.begin() ? std::next(place) : std::prev(place);
    show(neighbour == documents_.end() ? nullptr : &*neighbour);
  }
  cleaner_.discard(std::move(document));
  documents_.erase(place);
}

}  // namespace pinna::demo

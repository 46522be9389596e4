// The job that transcribes one document.
#pragma once

#include <memory>
#include <string>

#include "cli/common/clock.h"
#include "demo/app/state/document.h"
#include "demo/app/state/models.h"

namespace pinna::demo {

// The destructor cancels the job. The text transcribed so far stays in the document.
class Transcriber {
 public:
  Transcriber(Engine& engine, JobModels models, const Settings& settings, Document& document);
  Transcriber(const Transcriber&) = delete;
  Transcriber& operator=(const Transcriber&) = delete;
  ~Transcriber();

  // Returns false if the event belongs to another job.
  bool handle(const pinna_event& event);
  // Returns false once the job has ended.
  bool update();

  Document& document() const { return document_; }

 private:
  JobModels models_;
  JobOptions options_;
  Document& document_;
  Clock::time_point start_ = Clock::now();
  double expected_seconds_ = 0;
  std::unique_ptr<FileJob> job_;
};

}  // namespace pinna::demo

// The job that finds the times of a script's lines in a document's sound.
#pragma once

#include <memory>
#include <string>

#include "demo/app/state/document.h"
#include "demo/app/state/models.h"

namespace pinna::demo {

// The document keeps its transcript until the job has succeeded. The lines then replace it as an edit that can be
// undone. The destructor cancels the job.
class Aligner {
 public:
  Aligner(Engine& engine, Document& document, std::string script)
      : engine_(engine), document_(document), script_(std::move(script)) {}

  bool has_started() const { return job_ != nullptr; }
  void start(std::shared_ptr<ModelLease> model, const Settings& settings);
  // Returns false if the event belongs to another job.
  bool handle(const pinna_event& event);
  // Returns false once the job has ended. error() then says why it failed, if it did.
  bool update();

  Document& document() const { return document_; }
  float progress() const { return result_.progress; }
  const std::string& error() const { return job_->error(); }

 private:
  Engine& engine_;
  Document& document_;
  std::string script_;
  std::shared_ptr<ModelLease> model_;
  Document result_;
  std::unique_ptr<FileJob> job_;
};

}  // namespace pinna::demo

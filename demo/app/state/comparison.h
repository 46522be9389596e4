// Transcribes one document on each device in turn, to compare their speed and their text.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/common/clock.h"
#include "demo/app/state/document.h"
#include "demo/app/state/models.h"

namespace pinna::demo {

// Describes the first word at which `text` differs from `baseline`. The result is empty if they are the same.
std::string first_difference(const std::string& baseline, const std::string& text);

class Comparison {
 public:
  struct Run {
    enum class Status { waiting, loading, working, done, failed };

    DeviceEntry device;
    Status status = Status::waiting;
    double seconds = 0;  // This is the time that the transcription has taken so far, without loading the model.
    std::string text;
    std::string remark;  // This holds the error, or says how the text differs from that of the first successful run.
    bool is_baseline = false;
  };

  Comparison(Engine& engine, const Document& document, const std::vector<DeviceEntry>& devices, Settings settings);

  // Returns false if the event belongs to another job.
  bool handle(const pinna_event& event);
  void update();

  bool finished() const { return current_ == runs_.size(); }
  const std::vector<Run>& runs() const { return runs_; }
  const Document& document() const { return document_; }

 private:
  void end_run(const std::string& error);

  Engine& engine_;
  const Document& document_;
  Settings settings_;
  std::vector<Run> runs_;
  size_t current_ = 0;
  std::unique_ptr<ModelLease> model_;
  std::unique_ptr<FileJob> job_;
  Clock::time_point start_;
};

}  // namespace pinna::demo

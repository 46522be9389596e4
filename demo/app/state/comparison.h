// One document, transcribed on each device in turn.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/common/clock.h"
#include "demo/app/state/document.h"
#include "demo/app/state/models.h"

namespace pinna::demo {

// Where `text` first departs from `baseline`, in words; empty if it does not.
std::string first_difference(const std::string& baseline, const std::string& text);

class Comparison {
 public:
  struct Run {
    enum class Status { waiting, loading, working, done, failed };

    DeviceEntry device;
    Status status = Status::waiting;
    double seconds = 0;  // of the transcription alone; so far, while it works
    std::string text;
    std::string remark;  // the error, or how the text differs from the baseline's
    bool is_baseline = false;
  };

  Comparison(Engine& engine, const Document& document, const std::vector<DeviceEntry>& devices, Settings settings);

  // False for another job's event.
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

// Runs decoder steps, sampling included, for all the searches that can share them.
#pragma once

#include <tuple>

#include "models/whisper/search.h"
#include "scheduling/batcher.h"

namespace pinna::whisper {

class StepPass {
 public:
  StepPass(Workspace& workspace, Rules rules, DeviceLock& device_lock);

  const Rules& rules() const { return rules_; }

  // Returns when the search has finished.
  void run(const std::shared_ptr<Search>& search, const JobContext& job_context);

 private:
  CompiledProgram& program_for(int searches, int width, bool beams, DeviceLock& device_lock);
  void upload_automaton(const Search& search, Device& device);
  void submit(const Batcher<Search>::Batch& batch, DeviceLock& device_lock);

  Workspace& workspace_;
  const Rules rules_;
  // No submission yields midway, so all of them share these.
  Tensor table_;  // a StepRecord for each row
  std::vector<StepRecord> records_;
  ScratchArena arena_;
  ProgramCache<std::tuple<int, int, bool>> programs_;
  std::vector<std::shared_ptr<const TokenAutomaton>> uploaded_automata_;  // by window slot

  Batcher<Search> file_batcher_;
  Batcher<Search> live_batcher_;
};

}  // namespace pinna::whisper

// Runs the decoder steps of a model's searches, with logit processing and the choice of tokens on the device. Searches
// of the same width, from any job, share their steps in one batch.
#pragma once

#include "decoding/search.h"
#include "scheduling/batcher.h"
#include "scheduling/program_cache.h"

namespace pinna {

// The rows that go through a decoder together: the next token of some hypotheses, or all the tokens of one prompt.
struct DecoderRows {
  Tensor tokens;
  Tensor self_slots;        // A KvSlot for each row tells where in the self KV cache its token goes.
  Tensor cross_slots;       // A KvSlot for each row tells which keys of the cross KV cache it attends to.
  int64_t self_group = 1;   // This many neighbouring rows share a slot of the self KV cache.
  int64_t cross_group = 1;  // This many neighbouring rows share a slot of the cross KV cache.
  Tensor beam_indirection;  // This is optional.
};

// Returns the columns of `table`, whose rows are records, that hold a field of this type at this offset.
template <class Field>
Tensor field_columns(const Tensor& table, size_t byte_offset) {
  return table.column_range(static_cast<int64_t>(byte_offset / sizeof(int32_t)), words_of<Field>);
}

class StepRunner {
 public:
  // Appends a model's decoder to a program, and returns its logits, which are f32 [rows, vocabulary].
  using RecordDecoder = std::function<Tensor(Program&, const DecoderRows&)>;

  // `rules` must have room for one TokenAutomaton for each slot of the cross KV cache.
  StepRunner(DeviceQueue& queue, Precision precision, Rules rules, RecordDecoder record_decoder);

  const Rules& rules() const { return rules_; }

  // Compiles the step of one search of this width, so that the first such search need not wait for that.
  void compile_ahead(int width, bool uses_beams, const JobContext& job_context);

  // Returns when the search has finished, or fails as `cancelled`.
  void run(const std::shared_ptr<Search>& search, const JobContext& job_context);

 private:
  using Batch = Batcher<Search>::Batch;

  struct BatchShape {
    int searches;
    int width;
    bool beams;

    auto operator<=>(const BatchShape&) const = default;
  };

  static BatchShape shape_of(const Batch& batch);
  void compile(const BatchShape& shape, const JobContext& job_context);
  void record_step(Program& program, const BatchShape& shape) const;
  void upload_automaton(const Search& search, Device& device);
  void submit(const Batch& batch, CompiledProgram& program, DeviceLock& device_lock);

  DeviceQueue& queue_;
  const Rules rules_;
  const RecordDecoder record_decoder_;
  // A submission holds the device from its upload to its download, so all submissions can share these.
  Tensor table_;  // Each row is a StepRecord.
  std::vector<StepRecord> records_;
  ScratchArena arena_;
  ProgramCache<BatchShape> programs_;
  std::vector<std::shared_ptr<const TokenAutomaton>> uploaded_automata_;  // The index is the cross KV slot.

  Batcher<Search> file_batcher_;
  Batcher<Search> live_batcher_;
};

}  // namespace pinna

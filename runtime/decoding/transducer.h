// Greedy decoding of a transducer (an RNN-T or a TDT) on the device, for many sequences at once. A step runs the
// prediction network for the rows that have just emitted a token, then the joint network, and then TransducerStep.
#pragma once

#include <array>
#include <cmath>

#include "compute/transducer_state.h"
#include "decoding/token_automaton.h"
#include "scheduling/program_cache.h"

namespace pinna {

// Returns a layer, which is a Linear without its `x` and `out`, as an op.
inline Linear applied(Linear layer, const Tensor& x, const Tensor& out) {
  layer.x = x;
  layer.out = out;
  return layer;
}

struct TransducerWeights {
  Precision precision = Precision::balanced;
  Tensor embedding;          // f32 [tokens, hidden]
  std::vector<Linear> lstm;  // Each layer's matrix takes its input followed by its hidden state.
  Linear prediction;         // This maps the last hidden state to the joint network's width.
  Linear joint;              // This maps ReLU(frame + prediction) to the logits of the tokens, and then the durations.
  std::vector<int32_t> durations;
  Tensor device_durations;  // This is left out if there are none.
  int32_t blank = 0;
  int32_t max_symbols = 1;

  // A row of the prediction network's state has room for an embedding, then each layer's hidden state, and then each
  // layer's cell. So a layer finds its input and its hidden state side by side.
  int64_t state_width() const { return (1 + 2 * std::ssize(lstm)) * embedding.cols; }

  // Records the step in which each row of `state` takes its token, unless it has a 0 in `active`.
  void record_prediction(Program& program, const Tensor& tokens, const Tensor& active, const Tensor& state) const;
  // Records the joint network, and returns its logits. `state` has one row for each frame, or one for all.
  Tensor record_joint(Program& program, const Tensor& frames, const Tensor& state) const;
};

// What a stream's decoding carries from one chunk to the next.
struct TransducerState {
  TransducerRow row{};
  std::vector<float> prediction;  // This is empty at the start.

  // Returns whether the model's output held a NaN in the latest decoding.
  bool met_nan() const { return std::isnan(row.score); }
};

class TransducerDecoder {
 public:
  struct Sequence {
    int64_t first_row = 0;  // The sequence's frames start at this row of the decoder's `frames`.
    int64_t frames = 0;
    TransducerState state;            // Decoding goes on from here, and leaves its own state.
    std::vector<Emission> emissions;  // Their frames count from the sequence's first.
  };

  // `frames` is f32 [any, the joint network's width]. The queue and the weights must outlive the decoder, which takes
  // one caller at a time.
  TransducerDecoder(DeviceQueue& queue, const TransducerWeights& weights, Tensor frames, int64_t max_sequences);

  // This must precede `decode` for each number of sequences. The caller must not hold the device.
  void compile(int64_t sequences, const JobContext& job_context);

  // Decodes each sequence to its end, and yields the device between submissions. The automaton is optional, and biases
  // all of them.
  void decode(std::span<Sequence> sequences, const std::shared_ptr<const TokenAutomaton>& automaton,
              DeviceLock& device_lock);

 private:
  static constexpr int max_steps_a_submission = 32;

  struct Record {
    TransducerRow row{};
    std::array<Emission, max_steps_a_submission> emissions{};
  };

  void record_step(Program& program, int64_t rows, bool predicts) const;
  void upload_automaton(const std::shared_ptr<const TokenAutomaton>& automaton, Device& device);
  void submit(std::span<Record> records, DeviceLock& device_lock);

  const TransducerWeights& weights_;
  const Tensor frames_;
  const bool asynchronous_;
  const Tensor records_;
  const Tensor states_;
  const Tensor nodes_;
  const Tensor edges_;
  std::shared_ptr<const TokenAutomaton> uploaded_automaton_;
  ScratchArena arena_;
  ProgramCache<std::pair<int64_t, bool>> programs_;  // The key is the rows, and whether the prediction network runs.
};

}  // namespace pinna

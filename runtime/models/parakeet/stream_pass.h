// Runs a cache-aware model on the next chunk of a stream. Streams that wait at the same time share a pass.
#pragma once

#include "models/parakeet/network.h"
#include "scheduling/batcher.h"

namespace pinna::parakeet {

// What a stream keeps between its chunks.
struct StreamState {
  int64_t chunk = 0;  // This counts encoder frames, as `position` does.
  int64_t prompt = 0;
  std::shared_ptr<const TokenAutomaton> automaton;  // This is optional.
  Tensor caches;
  int64_t position = 0;
  TransducerState decoding;
};

// The subsampling has no cache. A chunk's features start this many encoder frames early, if the stream is that old, and
// those frames are subsampled again and dropped.
inline constexpr int64_t subsampling_overlap = 2;

struct StreamChunk {
  std::shared_ptr<StreamState> stream;
  // These start at the overlap. They give a whole chunk of frames, or at the stream's end at least one frame.
  std::vector<float> features;
  std::vector<Emission> emissions;  // Their frames count from the chunk's first.
  bool done = false;

  bool batches_with(const StreamChunk& other) const {
    return stream->chunk == other.stream->chunk && stream->automaton == other.stream->automaton;
  }
  bool finished() const { return done; }
};

class StreamPass {
 public:
  using Batch = Batcher<StreamChunk>::Batch;

  // The queue and the weights must outlive the pass.
  StreamPass(DeviceQueue& queue, const ModelWeights& weights);

  // Returns the state of a stream that has heard nothing. `chunk` is one of the model's sizes.
  std::shared_ptr<StreamState> new_stream(int64_t chunk, const JobContext& job_context);
  // Makes a stream forget what it has heard.
  void restart(StreamState& stream, const JobContext& job_context);

  // Waits until the chunk has been run, and its stream's state has moved on. Any number of threads may call this.
  void run(const std::shared_ptr<StreamChunk>& chunk, const JobContext& job_context);

  // Runs exactly these chunks in one pass. The caller must have the StreamPass to itself.
  void run_batch(const Batch& batch, const JobContext& job_context);

  int64_t max_streams() const { return max_streams_; }

 private:
  CompiledProgram& compile(int64_t streams, int64_t chunk, const JobContext& job_context);
  Tensor caches_for(int64_t streams, int64_t chunk) const;
  std::vector<TransducerDecoder::Sequence> upload(const Batch& batch, Device& device) const;

  DeviceQueue& queue_;
  const ModelWeights& weights_;
  const Config& config_;
  const int64_t max_streams_;
  const int64_t max_chunk_;
  const Tensor features_;
  const SequenceTable table_;
  const Tensor fresh_rows_;  // These are the rows of the subsampling's result that are not the overlap.
  // The pass works on copies of the streams' caches, so that one which is broken off leaves them as they were.
  const Tensor caches_;
  const Tensor head_output_;
  TransducerDecoder decoder_;
  ScratchArena arena_;
  ProgramCache<std::pair<int64_t, int64_t>> programs_;  // The key is the number of streams, and their chunks' size.
  Batcher<StreamChunk> batcher_;
};

}  // namespace pinna::parakeet

#include "models/parakeet/stream_pass.h"

#include "scheduling/transfer.h"

namespace pinna::parakeet {

StreamPass::StreamPass(DeviceQueue& queue, const ModelWeights& weights)
    : queue_(queue),
      weights_(weights),
      config_(weights.config),
      max_streams_(2 * queue.device().capabilities().parallel_windows),
      max_chunk_(std::ranges::max(config_.chunk_sizes)),
      features_(queue.device().tensor(
          DType::f32, max_streams_ * config_.feature_frames(subsampling_overlap + max_chunk_), config_.mels)),
      table_(queue.device(), config_, max_streams_),
      fresh_rows_(queue.device().tensor(DType::i32, max_streams_ * max_chunk_, 1)),
      // Chunks of one frame have the largest caches, since no part of the left context is rounded off.
      caches_(queue.device().tensor(queue.device().activation_type(weights.precision), 1,
                                    max_streams_ * stream_cache_size(config_, 1))),
      head_output_(queue.device().tensor(DType::f32, max_streams_ * max_chunk_, config_.head_width())),
      decoder_(queue, weights.transducer, head_output_, max_streams_),
      programs_(queue, arena_, weights.precision) {}

Tensor StreamPass::caches_for(int64_t streams, int64_t chunk) const {
  const int64_t size = stream_cache_size(config_, chunk);
  return caches_.column_range(0, streams * size).reshaped(streams, size);
}

std::shared_ptr<StreamState> StreamPass::new_stream(int64_t chunk, const JobContext& job_context) {
  auto stream = std::make_shared<StreamState>(StreamState{
      .chunk = chunk, .caches = queue_.device().tensor(caches_.type, 1, stream_cache_size(config_, chunk))});
  restart(*stream, job_context);
  compile(1, chunk, job_context);
  return stream;
}

void StreamPass::restart(StreamState& stream, const JobContext& job_context) {
  DeviceLock device_lock(queue_, job_context);
  upload_floats(device_lock, {}, stream.caches);
  stream.position = 0;
  stream.decoding = {};
}

CompiledProgram& StreamPass::compile(int64_t streams, int64_t chunk, const JobContext& job_context) {
  return programs_.get({streams, chunk}, job_context, [&](Program& program) {
    decoder_.compile(streams, job_context);
    Network network(program, weights_, queue_.device(), table_, streams);
    const int64_t feature_frames = config_.feature_frames(subsampling_overlap + chunk);
    const Tensor x = program.scratch(DType::f32, streams * chunk, config_.width);
    program.add(Gather{.x = network.subsample(features_.row_range(0, streams * feature_frames)),
                       .indices = fresh_rows_.row_range(0, x.rows),
                       .axis = Axis::rows,
                       .out = x});
    network.encode_chunks(x, caches_for(streams, chunk));
    network.head(x, head_output_.row_range(0, x.rows));
  });
}

void StreamPass::run(const std::shared_ptr<StreamChunk>& chunk, const JobContext& job_context) {
  Batcher<StreamChunk>::Ticket ticket(batcher_, chunk);
  if (!ticket.wait_to_lead(job_context.stop)) return;
  run_batch(ticket.next_batch(max_streams_), job_context);
  ticket.release_finished();
}

// Returns the sequences for the decoder.
std::vector<TransducerDecoder::Sequence> StreamPass::upload(const Batch& batch, Device& device) const {
  const int64_t chunk = batch.front()->stream->chunk;
  const int64_t cached = config_.cached_frames(chunk);
  std::vector<SequenceTable::Sequence> described;
  std::vector<TransducerDecoder::Sequence> sequences;
  std::vector<int32_t> fresh_rows;
  for (int64_t index = 0; index < std::ssize(batch); ++index) {
    const StreamState& stream = *batch[index]->stream;
    const int64_t rows = std::ssize(batch[index]->features) / config_.mels;
    const int64_t overlap = std::min(stream.position, subsampling_overlap);
    const int64_t frames = config_.subsampled(rows) - overlap;
    device.upload(batch[index]->features.data(),
                  features_.row_range(index * config_.feature_frames(subsampling_overlap + chunk), rows));
    device.copy(stream.caches, caches_for(std::ssize(batch), chunk).row_range(index, 1));
    for (int64_t frame = 0; frame < chunk; ++frame) {
      fresh_rows.push_back(index * (subsampling_overlap + chunk) + overlap + frame);
    }
    described.push_back({rows, std::max<int64_t>(cached - stream.position, 0), cached + frames, stream.prompt});
    sequences.push_back({index * chunk, frames, stream.decoding});
  }
  device.upload(fresh_rows.data(), fresh_rows_.row_range(0, std::ssize(fresh_rows)));
  table_.upload(described, device);
  return sequences;
}

void StreamPass::run_batch(const Batch& batch, const JobContext& job_context) {
  const StreamState& first = *batch.front()->stream;
  CompiledProgram& program = compile(std::ssize(batch), first.chunk, job_context);
  DeviceLock device_lock(queue_, job_context);
  std::vector<TransducerDecoder::Sequence> sequences = upload(batch, device_lock.device());
  device_lock.run(program);
  decoder_.decode(sequences, first.automaton, device_lock);

  for (int64_t index = 0; index < std::ssize(batch); ++index) {
    StreamState& stream = *batch[index]->stream;
    device_lock.device().copy(caches_for(std::ssize(batch), stream.chunk).row_range(index, 1), stream.caches);
    stream.position += sequences[index].frames;
    stream.decoding = std::move(sequences[index].state);
    batch[index]->emissions = std::move(sequences[index].emissions);
    batch[index]->done = true;
  }
}

}  // namespace pinna::parakeet

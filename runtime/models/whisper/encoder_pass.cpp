#include "models/whisper/encoder_pass.h"

#include <bit>

namespace pinna::whisper {

EncoderPass::EncoderPass(PassResources& resources, const JobContext& job_context)
    : resources_(resources),
      max_batch_(
          std::min<int>(resources.queue.device().capabilities().encoder_batch, resources.caches.cross->shape.slots)),
      mel_(resources.queue.device().tensor(DType::f32, max_batch_ * 2 * audio_positions,
                                           resources.weights.dimensions.mels)),
      slot_mapping_(resources.queue.device().tensor(DType::i32, max_batch_ * audio_positions, words_of<KvSlot>)),
      cache_programs_(resources.queue, resources.arena, resources.weights.precision),
      frame_programs_(resources.queue, resources.arena, resources.weights.precision) {
  compile_cache_program(1, audio_positions, job_context);
}

void EncoderPass::encode(const std::shared_ptr<const CrossKvLease>& lease, std::vector<float> mel,
                         const JobContext& job_context) {
  Batcher<Request>::Ticket ticket(batcher_, std::make_shared<Request>(Request{lease, std::move(mel)}));
  if (!ticket.wait_to_lead(job_context.stop)) return;
  const SlotPool::Lease scratch(resources_.scratch_lock, job_context.request());
  // More windows may arrive while this job waits for the device, so the batch is chosen once it has the lock. If that
  // size has no program yet, the job gives the device up, compiles, and tries again.
  for (int windows = 0;; compile_cache_program(windows, lease->positions(), job_context)) {
    DeviceLock device_lock(resources_.queue, job_context.at_least(Priority::window_start));
    Batch batch = ticket.next_batch(max_batch_);
    batch.resize(std::bit_floor(batch.size()));
    windows = static_cast<int>(batch.size());
    if (CompiledProgram* program = cache_programs_.find({windows, lease->positions()})) {
      run(batch, *program, device_lock);
      return ticket.release_finished();
    }
  }
}

void EncoderPass::run(const Batch& batch, CompiledProgram& program, DeviceLock& device_lock) {
  const int positions = batch.front()->lease->positions();
  std::vector<KvSlot> slots;
  for (const auto& request : batch) {
    for (int position = 0; position < positions; ++position) slots.push_back({request->lease->slot(), position});
  }
  device_lock.device().upload(slots.data(), slot_mapping_.row_range(0, std::ssize(slots)));
  for (int index = 0; index < std::ssize(batch); ++index) {
    device_lock.device().upload(batch[index]->mel.data(), mel_.row_range(index * 2 * positions, 2 * positions));
  }
  device_lock.run(program);
  for (const auto& request : batch) request->encoded = true;
}

void EncoderPass::compile_cache_program(int windows, int positions, const JobContext& job_context) {
  cache_programs_.get({windows, positions}, job_context, [&](Program& program) {
    Network network = resources_.network(program);
    const Tensor encoded = network.encode(mel_.row_range(0, windows * 2 * positions), windows);
    network.write_cross_cache(encoded, resources_.caches, slot_mapping_.row_range(0, encoded.rows));
  });
}

void EncoderPass::encode_frames(std::span<const float> mel, int layers, const FrameConsumer& consume,
                                const JobContext& job_context) {
  const SlotPool::Lease scratch(resources_.scratch_lock, job_context.request());
  if (!frames_)
    frames_ = resources_.queue.device().tensor(DType::f32, audio_positions, resources_.weights.dimensions.width);
  const int positions = static_cast<int>(std::ssize(mel) / mel_.cols / 2);
  const Tensor input = mel_.row_range(0, 2 * positions);
  const Tensor frames = frames_.row_range(0, positions);
  CompiledProgram& compiled = frame_programs_.get({layers, positions}, job_context, [&](Program& program) {
    resources_.network(program).write_hidden_state(input, layers, frames);
  });
  DeviceLock device_lock(resources_.queue, job_context);
  device_lock.device().upload(mel.data(), input);
  device_lock.run(compiled);
  consume(frames, device_lock);
}

}  // namespace pinna::whisper

#include "models/whisper/encoder_pass.h"

#include <bit>

namespace pinna::whisper {

EncoderPass::EncoderPass(Workspace& workspace, Lane& lane, DeviceLock& device_lock)
    : workspace_(workspace),
      lane_(lane),
      max_batch_(max_encoder_batch(device_lock.device().info().kind, workspace.windows)),
      mel_(
          device_lock.device().tensor(DType::f32, max_batch_ * 2 * audio_positions, workspace.weights.dimensions.mels)),
      places_(device_lock.device().tensor(DType::i32, max_batch_ * audio_positions, words_of<KvSlot>)) {
  cache_program(1, audio_positions, device_lock);
}

void EncoderPass::encode(const std::shared_ptr<const Window>& window, std::vector<float> mel,
                         const JobContext& job_context) {
  Batcher<Request>::Ticket ticket(batcher_, std::make_shared<Request>(Request{window, std::move(mel)}));
  if (!ticket.wait_to_lead(job_context.stop)) return;
  const SlotPool::Lease scratch(lane_.lock, job_context.request());
  DeviceLock device_lock(workspace_.queue, job_context.at_least(Priority::window_start));
  Batcher<Request>::Batch batch = ticket.next_batch(max_batch_);
  batch.resize(std::bit_floor(batch.size()));
  run(batch, device_lock);
  ticket.release_finished();
}

void EncoderPass::run(const Batcher<Request>::Batch& batch, DeviceLock& device_lock) {
  const int positions = batch.front()->window->positions();
  CompiledProgram& program = cache_program(static_cast<int>(batch.size()), positions, device_lock);
  std::vector<KvSlot> slot_mapping;
  for (const auto& request : batch) {
    for (int position = 0; position < positions; ++position)
      slot_mapping.push_back({request->window->slot(), position});
  }
  device_lock.device().upload(slot_mapping.data(), places_.row_range(0, std::ssize(slot_mapping)));
  for (int index = 0; index < std::ssize(batch); ++index) {
    device_lock.device().upload(batch[index]->mel.data(), mel_.row_range(index * 2 * positions, 2 * positions));
  }
  device_lock.run(program);
  for (const auto& request : batch) request->encoded = true;
}

CompiledProgram& EncoderPass::cache_program(int windows, int positions, DeviceLock& device_lock) {
  return cache_programs_.get(
      {windows, positions}, device_lock, workspace_, lane_.arena, [&](Program&, Network& network) {
        const Tensor encoded = network.encode(mel_.row_range(0, windows * 2 * positions), windows);
        network.write_audio_cache(encoded, workspace_.caches.audio, places_.row_range(0, encoded.rows));
      });
}

void EncoderPass::encode_frames(std::span<const float> mel, const FrameConsumer& consume,
                                const JobContext& job_context) {
  const SlotPool::Lease scratch(lane_.lock, job_context.request());
  DeviceLock device_lock(workspace_.queue, job_context);
  if (!frames_) frames_ = device_lock.device().tensor(DType::f32, audio_positions, workspace_.weights.dimensions.width);
  const Tensor input = mel_.row_range(0, 2 * audio_positions);
  CompiledProgram& program =
      frame_programs_.get(audio_positions, device_lock, workspace_, lane_.arena,
                          [&](Program&, Network& network) { network.write_frames(network.encode(input, 1), frames_); });
  device_lock.device().upload(mel.data(), input);
  device_lock.run(program);
  consume(frames_, device_lock);
}

}  // namespace pinna::whisper

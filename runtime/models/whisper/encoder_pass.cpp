#include "models/whisper/encoder_pass.h"

#include <bit>

namespace pinna::whisper {

EncoderPass::EncoderPass(Workspace& workspace, Lane& lane, DeviceQueue::Turn& turn)
    : workspace_(workspace),
      lane_(lane),
      max_batch_(max_encoder_batch(turn.device().info().kind, workspace.windows)),
      mel_(turn.device().tensor(DType::f32, max_batch_ * 2 * audio_positions, workspace.weights.dimensions.mels)),
      places_(turn.device().tensor(DType::i32, max_batch_ * audio_positions, words_of<CachePlace>)) {
  cache_program(1, audio_positions, turn);
}

void EncoderPass::encode(const std::shared_ptr<const Window>& window, std::vector<float> mel, const Caller& caller) {
  Batcher<Request>::Seat seat(batcher_, std::make_shared<Request>(Request{window, std::move(mel)}));
  if (!seat.wait_to_lead(caller.stop)) return;
  const SlotPool::Lease scratch(lane_.lock, caller.request());
  DeviceQueue::Turn turn(workspace_.queue, caller.at_least(Priority::window_start));
  Batcher<Request>::Batch batch = seat.next_batch(max_batch_);
  batch.resize(std::bit_floor(batch.size()));
  run(batch, turn);
  seat.release_finished();
}

void EncoderPass::run(const Batcher<Request>::Batch& batch, DeviceQueue::Turn& turn) {
  const int positions = batch.front()->window->positions();
  CompiledProgram& program = cache_program(static_cast<int>(batch.size()), positions, turn);
  std::vector<CachePlace> places;
  for (const auto& request : batch) {
    for (int position = 0; position < positions; ++position) places.push_back({request->window->slot(), position});
  }
  turn.device().upload(places.data(), places_.row_range(0, std::ssize(places)));
  for (int index = 0; index < std::ssize(batch); ++index) {
    turn.device().upload(batch[index]->mel.data(), mel_.row_range(index * 2 * positions, 2 * positions));
  }
  turn.run(program);
  for (const auto& request : batch) request->encoded = true;
}

CompiledProgram& EncoderPass::cache_program(int windows, int positions, DeviceQueue::Turn& turn) {
  return cache_programs_.get(
      {windows, positions}, turn, workspace_.weights, lane_.arena, [&](Program&, Network& network) {
        const Tensor encoded = network.encode(mel_.row_range(0, windows * 2 * positions), windows);
        network.write_audio_cache(encoded, workspace_.caches.audio, places_.row_range(0, encoded.rows));
      });
}

void EncoderPass::encode_frames(std::span<const float> mel, const FrameConsumer& consume, const Caller& caller) {
  const SlotPool::Lease scratch(lane_.lock, caller.request());
  DeviceQueue::Turn turn(workspace_.queue, caller);
  if (!frames_) frames_ = turn.device().tensor(DType::f32, audio_positions, workspace_.weights.dimensions.width);
  const Tensor input = mel_.row_range(0, 2 * audio_positions);
  CompiledProgram& program =
      frame_programs_.get(audio_positions, turn, workspace_.weights, lane_.arena,
                          [&](Program&, Network& network) { network.write_frames(network.encode(input, 1), frames_); });
  turn.device().upload(mel.data(), input);
  turn.run(program);
  consume(frames_, turn);
}

}  // namespace pinna::whisper

#include "models/parakeet/clip_pass.h"

#include <bit>

#include "core/integers.h"

namespace pinna::parakeet {
namespace {

// Lengths are rounded up to a multiple of one of these, so that few programs serve all clips. Where a program is cheap
// to compile, padding is what costs time.
constexpr int64_t fine_bucket = 4;
constexpr int64_t coarse_bucket = 32;

}  // namespace

// A batch is padded to its longest clip, so clips of very different lengths run apart.
bool Clip::batches_with(const Clip& other) const {
  if (consume || other.consume) return this == &other;
  const auto [shorter, longer] = std::minmax({features.size(), other.features.size()});
  return longer <= 2 * shorter && decodes == other.decodes && automaton == other.automaton;
}

ClipPass::ClipPass(DeviceQueue& queue, const ModelWeights& weights, int64_t max_clips, int64_t max_frames,
                   const JobContext& job_context)
    : queue_(queue),
      weights_(weights),
      config_(weights.config),
      max_clips_(max_clips),
      max_frames_(max_frames),
      features_(queue.device().tensor(DType::f32, max_clips * config_.feature_frames(max_frames), config_.mels)),
      table_(queue.device(), config_, max_clips),
      sinusoids_(max_frames > max_window_frames ? upload_sinusoids(queue, max_frames, config_.width, job_context)
                                                : Tensor()),
      head_output_(queue.device().tensor(DType::f32, max_clips * max_frames, config_.head_width())),
      frames_(queue.device().tensor(DType::f32, max_frames, config_.width)),
      programs_(queue, arena_, weights.precision) {
  // The largest program comes first, so that the scratch arena need not grow.
  compile({max_clips, max_frames}, job_context);
  if (!config_.is_transducer()) return;
  decoder_.emplace(queue, weights.transducer, head_output_, max_clips);
  decoder_->compile(1, job_context);
}

int64_t ClipPass::frames_of(const Clip& clip) const {
  return config_.subsampled(std::ssize(clip.features) / config_.mels);
}

ClipPass::Shape ClipPass::shape_of(const Batch& batch) const {
  int64_t frames = sinusoids_ ? max_frames_ : 0;
  for (const auto& clip : batch) frames = std::max(frames, frames_of(*clip));
  const int64_t bucket = queue_.device().capabilities().compiles_ahead ? coarse_bucket : fine_bucket;
  return {.clips = std::ssize(batch),
          .frames = std::min(round_up(frames, bucket), max_frames_),
          .layers = batch.front()->consume ? std::optional(batch.front()->layers) : std::nullopt};
}

CompiledProgram& ClipPass::compile(const Shape& shape, const JobContext& job_context) {
  return programs_.get(shape, job_context, [&](Program& program) {
    Network network(program, weights_, queue_.device(), table_, shape.clips);
    const Tensor x = network.subsample(features_.row_range(0, shape.clips * config_.feature_frames(shape.frames)));
    network.encode_clips(x, shape.layers.value_or(config_.layers), sinusoids_);
    if (shape.layers) {
      program.add(Copy{x, frames_.row_range(0, x.rows)});
    } else {
      network.head(x, head_output_.row_range(0, x.rows));
    }
  });
}

void ClipPass::run(const std::shared_ptr<Clip>& clip, const JobContext& job_context) {
  Batcher<Clip>::Ticket ticket(batcher_, clip);
  if (!ticket.wait_to_lead(job_context.stop)) return;
  Batch batch = ticket.next_batch(max_clips_);
  batch.resize(std::bit_floor(batch.size()));
  run_batch(batch, job_context);
  ticket.release_finished();
}

void ClipPass::upload(const Batch& batch, const Shape& shape, Device& device) const {
  std::vector<SequenceTable::Sequence> sequences;
  for (const auto& clip : batch) {
    const int64_t rows = std::ssize(clip->features) / config_.mels;
    const int64_t first_row = std::ssize(sequences) * config_.feature_frames(shape.frames);
    device.upload(clip->features.data(), features_.row_range(first_row, rows));
    sequences.push_back({.feature_frames = rows, .keys = frames_of(*clip), .prompt = clip->prompt});
  }
  table_.upload(sequences, device);
}

void ClipPass::decode(const Batch& batch, const Shape& shape, DeviceLock& device_lock) {
  std::vector<TransducerDecoder::Sequence> sequences;
  for (const auto& clip : batch) sequences.push_back({std::ssize(sequences) * shape.frames, frames_of(*clip)});
  decoder_->decode(sequences, batch.front()->automaton, device_lock);
  for (size_t index = 0; index < batch.size(); ++index) {
    batch[index]->emissions = std::move(sequences[index].emissions);
    batch[index]->met_nan = sequences[index].state.met_nan();
  }
}

void ClipPass::run_batch(const Batch& batch, const JobContext& job_context) {
  const Shape shape = shape_of(batch);
  CompiledProgram& program = compile(shape, job_context);
  const Clip& first = *batch.front();
  if (first.decodes) decoder_->compile(shape.clips, job_context);

  DeviceLock device_lock(queue_, job_context);
  upload(batch, shape, device_lock.device());
  device_lock.run(program);
  if (first.consume) first.consume(frames_.row_range(0, frames_of(first)), device_lock);
  if (first.decodes) decode(batch, shape, device_lock);
  for (int64_t index = 0; index < shape.clips; ++index) {
    Clip& clip = *batch[index];
    if (!clip.keeps_head_output) continue;
    const Tensor rows = head_output_.row_range(index * shape.frames, frames_of(clip));
    clip.head_output.resize(rows.rows * rows.cols);
    device_lock.device().download(rows, clip.head_output.data());
  }
  for (const auto& clip : batch) clip->done = true;
}

}  // namespace pinna::parakeet

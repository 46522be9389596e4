#include "models/campplus/encoder.h"

#include <bit>
#include <numbers>
#include <numeric>

#include "core/integers.h"

namespace pinna::campplus {
namespace {

constexpr int64_t part_frames = WindowEmbeddings::part_frames;
constexpr int64_t max_parts = WindowEmbeddings::max_parts;
constexpr int64_t segment_input_frames = subsampling * segment_frames;
constexpr int64_t small_batch = 8;  // This is enough for most utterances of a live stream.

static_assert(max_parts * part_frames <= segment_input_frames && Encoder::max_clip_frames % segment_input_frames == 0);

using Bands = std::array<double, mels>;

// Rounds a clip up to 1, 2, 3, 4, 6, 8, 12... segments.
int64_t padded_frames(int64_t frames) {
  const auto segments = static_cast<uint64_t>(ceil_div(frames, segment_input_frames));
  const uint64_t power = std::bit_ceil(segments);
  const auto padded = static_cast<int64_t>(segments <= power / 4 * 3 ? power / 4 * 3 : power);
  return std::min(padded * segment_input_frames, Encoder::max_clip_frames);
}

// Returns the means that it has subtracted.
Bands subtract_mean(std::span<const float> clip, float* out) {
  Bands means{};
  const float* values = clip.data();
  const int64_t frames = std::ssize(clip) / mels;
  for (int64_t index = 0; index < frames * mels; index += mels) {
    for (int64_t mel = 0; mel < mels; ++mel) means[mel] += values[index + mel];
  }
  for (double& mean : means) mean /= static_cast<double>(frames);
  for (int64_t index = 0; index < frames * mels; index += mels) {
    for (int64_t mel = 0; mel < mels; ++mel) out[index + mel] = static_cast<float>(values[index + mel] - means[mel]);
  }
  return means;
}

// Speech is about as strong just above 4 kHz as below it, and a telephone line makes it at least 20 dB weaker.
bool is_narrowband(const Bands& log_energies) {
  constexpr int64_t bands = 8;
  constexpr int64_t from_2500_hz = 48;
  constexpr int64_t from_4600_hz = 64;
  constexpr double least_drop = 2 * std::numbers::ln10;
  double drop = 0;
  for (int64_t band = 0; band < bands; ++band)
    drop += log_energies[from_2500_hz + band] - log_energies[from_4600_hz + band];
  return drop / bands >= least_drop;
}

}  // namespace

Encoder::Encoder(const Checkpoint& checkpoint, Precision precision, DeviceQueue& queue, const JobContext& job_context)
    : queue_(queue),
      precision_(precision),
      few_shapes_(queue.device().capabilities().compiles_ahead),
      max_batch_(batch_for(queue.device().capabilities())),
      weights_(checkpoint.load(precision, queue, job_context)),
      features_(
          queue.device().tensor(DType::f32, std::max(max_clip_frames, max_batch_ * max_parts * part_frames), mels)),
      lengths_(queue.device().tensor(DType::i32, 3 * max_batch_ + max_clip_frames / segment_input_frames, 1)),
      embeddings_(queue.device().tensor(DType::f32, max_batch_ * (1 + max_parts), checkpoint.width())),
      programs_(queue, arena_, precision) {
  // The largest program comes first, so that the others fit its scratch memory.
  program(shape_for(max_parts, max_batch_), job_context);
  if (few_shapes_) program(shape_for(max_parts, 1), job_context);
}

// Returns the shape for the next batch of this many windows, of which the longest has this many parts.
Encoder::Shape Encoder::shape_for(int64_t parts, int64_t windows) const {
  if (few_shapes_) return {windows <= small_batch ? small_batch : max_batch_, max_parts * part_frames, max_parts};
  const auto clips = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::min(windows, max_batch_))));
  return {clips, parts * part_frames, parts};
}

CompiledProgram& Encoder::program(const Shape& shape, const JobContext& job_context) {
  return programs_.get(shape, job_context, [&](Program& program) {
    const Clips clips{features_.row_range(0, shape.clips * shape.frames), shape.clips,
                      lengths_.row_range(0, shape.clips), lengths_.row_range(shape.clips, shape.clips),
                      lengths_.row_range(2 * shape.clips, shape.clips * shape.segments())};
    Network network(weights_, queue_.device().activation_type(precision_), program);
    const Tensor frames = network.encode(clips);
    network.pool(frames, clips.subsampled_lengths, embeddings_.row_range(0, shape.clips));
    if (shape.parts > 0) network.pool(frames, {}, embeddings_.row_range(shape.clips, shape.clips * shape.parts));
  });
}

std::vector<WindowEmbeddings> Encoder::run(std::span<const std::span<const float>> clips, const Shape& shape,
                                           const JobContext& job_context) {
  std::vector<WindowEmbeddings> results(clips.size());
  std::vector<float> features(shape.clips * shape.frames * mels);
  std::vector<int32_t> lengths(shape.clips * (2 + shape.segments()));
  for (int64_t clip = 0; clip < std::ssize(clips); ++clip) {
    results[clip].is_narrowband = is_narrowband(subtract_mean(clips[clip], &features[clip * shape.frames * mels]));
    lengths[clip] = static_cast<int32_t>(std::ssize(clips[clip]) / mels);
    const int32_t subsampled = lengths[shape.clips + clip] = ceil_div(lengths[clip], subsampling);
    for (int64_t segment = 0; segment < shape.segments(); ++segment) {
      lengths[2 * shape.clips + clip * shape.segments() + segment] = subsampled - segment * segment_frames;
    }
  }

  const int64_t width = embeddings_.cols;
  std::vector<float> rows(shape.clips * (1 + shape.parts) * width);
  CompiledProgram& compiled = program(shape, job_context);
  {
    // A program yields the device between its slices, so the tensors need a lock of their own.
    const SlotPool::Lease tensors(tensors_lock_, job_context.request());
    DeviceLock device_lock(queue_, job_context);
    device_lock.device().upload(features.data(), features_.row_range(0, shape.clips * shape.frames));
    device_lock.device().upload(lengths.data(), lengths_.row_range(0, std::ssize(lengths)));
    device_lock.run(compiled);
    device_lock.device().download(embeddings_.row_range(0, std::ssize(rows) / width), rows.data());
  }

  const auto embedding = [&](int64_t row) {
    Embedding values(rows.begin() + row * width, rows.begin() + (row + 1) * width);
    normalise(values);
    return values;
  };
  for (int64_t clip = 0; clip < std::ssize(clips); ++clip) {
    results[clip].whole = embedding(clip);
    for (int64_t part = 0; part < std::min(shape.parts, lengths[clip] / part_frames); ++part) {
      results[clip].parts.push_back(embedding(shape.clips + clip * shape.parts + part));
    }
  }
  return results;
}

Embedding Encoder::embed_clip(std::span<const float> clip, const JobContext& job_context) {
  return run({&clip, 1}, {.frames = padded_frames(std::ssize(clip) / mels)}, job_context).front().whole;
}

std::vector<WindowEmbeddings> Encoder::embed_windows(std::span<const std::vector<float>> windows,
                                                     const JobContext& job_context) {
  const auto padded_parts = [&](size_t index) {
    return few_shapes_ ? max_parts : std::ssize(windows[index]) / (part_frames * mels);
  };
  std::vector<size_t> order(windows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, padded_parts);

  std::vector<WindowEmbeddings> results(windows.size());
  for (auto next = order.begin(); next != order.end();) {
    const int64_t alike = std::ranges::upper_bound(next, order.end(), padded_parts(*next), {}, padded_parts) - next;
    const Shape shape = shape_for(padded_parts(*next), alike);
    std::vector<std::span<const float>> clips(std::min(alike, shape.clips));
    for (size_t clip = 0; clip < clips.size(); ++clip) clips[clip] = windows[*(next + clip)];
    for (WindowEmbeddings& result : run(clips, shape, job_context)) results[*next++] = std::move(result);
  }
  return results;
}

}  // namespace pinna::campplus

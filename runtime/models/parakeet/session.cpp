#include "models/parakeet/session.h"

#include "models/weight_loading.h"

namespace pinna::parakeet {
namespace {

constexpr int max_live_clips = 4;

std::vector<std::string> label_texts(const SentencePiece& tokenizer, int64_t count) {
  std::vector<std::string> texts(count);
  for (int32_t id = 0; id < count; ++id) texts[id] = valid_utf8(tokenizer.bytes(id));
  return texts;
}

}  // namespace

std::string language_of_tag(std::string_view tag) { return lower_case(tag.substr(0, tag.find('-'))); }

Session::Session(const Checkpoint& checkpoint, ModelInfo info, DeviceQueue& queue, Listener& listener,
                 const JobContext& job_context)
    : info_(std::move(info)),
      queue_(queue),
      features_(checkpoint.config.mels, static_cast<float>(checkpoint.config.preemphasis)),
      pieces_(checkpoint.pieces),
      tokenizer_(pieces_),
      vocabulary_(label_texts(tokenizer_, checkpoint.config.vocabulary), static_cast<int32_t>(checkpoint.config.blank)),
      weights_(load_weights(checkpoint, info_.precision, queue, job_context,
                            [&](float fraction) { listener.on_progress(fraction, 0); })),
      file_pass_(queue, weights_, info_.parallel_windows, max_window_frames, job_context) {
  if (config().is_cache_aware() && config().is_transducer()) stream_pass_.emplace(queue, weights_);
}

std::optional<std::string> Session::language_named_by(int32_t token) const {
  if (!tokenizer_.bytes(token).empty()) return std::nullopt;
  const std::string tag = pieces_[token].substr(1, pieces_[token].size() - 2);
  return config().prompt_ids.contains(tag) ? std::optional(language_of_tag(tag)) : std::nullopt;
}

ClipPass& Session::pass_for(const JobContext& job_context) {
  if (!job_context.live()) return file_pass_;
  const SlotPool::Lease lock(live_pass_lock_, job_context.request());
  if (!live_pass_) {
    live_pass_.emplace(queue_, weights_, std::min(info_.parallel_windows, max_live_clips), max_window_frames,
                       job_context);
  }
  return *live_pass_;
}

std::shared_ptr<const Clip> Session::run(const AudioChunk& chunk, Clip wanted, const JobContext& job_context) {
  const auto clip = std::make_shared<Clip>(std::move(wanted));
  if (chunk.length() == 0) return clip;
  clip->features = chunk.features;
  if (!config().is_cache_aware()) normalise_bands(clip->features, config().mels);
  if (const int64_t frames = config().subsampled(chunk.length()); frames > max_window_frames) {
    // Only the reference procedure has such clips. Their memory is large, and is given back at once.
    ClipPass(queue_, weights_, 1, frames, job_context).run(clip, job_context);
  } else {
    pass_for(job_context).run(clip, job_context);
  }
  if (clip->met_nan || std::ranges::any_of(clip->head_output, [](float value) { return std::isnan(value); })) {
    fail_on_nan_output();
  }
  return clip;
}

}  // namespace pinna::parakeet

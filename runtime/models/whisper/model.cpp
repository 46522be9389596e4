#include "models/whisper/model.h"

#include "models/whisper/features.h"
#include "models/whisper/packed_checkpoint.h"
#include "models/whisper/recogniser.h"

namespace pinna::whisper {
namespace {

class Model final : public SpeechModel, FrameEncoder {
 public:
  Model(const Checkpoint& checkpoint, const ModelOptions& options, std::shared_ptr<DeviceQueue> queue,
        Listener& listener, const JobContext& job_context)
      : queue_(std::move(queue)),
        info_(describe(checkpoint, options, queue_->device().capabilities())),
        tokenizer_(checkpoint.tokens, checkpoint.dimensions.vocabulary, checkpoint.dimensions.added_tokens),
        features_(info_.mels),
        weights_(load_weights(checkpoint, options.precision, *queue_, job_context,
                              [&](float fraction) { listener.on_progress(fraction, 0); })),
        session_(*queue_, weights_, checkpoint, tokenizer_, info_.parallel_windows, job_context),
        parts_{session_, tokenizer_, info_.mels, checkpoint.default_language, checkpoint.translates_by_default} {}

  const ModelInfo& info() const override { return info_; }
  const std::shared_ptr<DeviceQueue>& queue() const override { return queue_; }
  const FeatureExtractor& features() const override { return features_; }

  std::unique_ptr<ChunkRecogniser> chunk_recogniser(const TranscribeOptions& options, Listener& /*listener*/,
                                                    const JobContext& job_context) override {
    return make_recogniser(parts_, options, job_context);
  }

  std::unique_ptr<CommandMatcher> command_matcher(const Commands& commands, const TranscribeOptions& options,
                                                  Listener& listener) override {
    return make_command_matcher(parts_, commands, options, listener);
  }

  FrameEncoder& frame_encoder() override { return *this; }

 private:
  // The encoder runs on a padded window, so the frames that stand for padding are left out.
  void encode_frames(const AudioChunk& chunk, const EncodeOptions& options, const FrameConsumer& consume,
                     const JobContext& job_context) override {
    const auto consume_unpadded = [&](const Tensor& frames, DeviceLock& device_lock) {
      consume(frames.row_range(0, ceil_div(chunk.length(), 2)), device_lock);
    };
    session_.encode_frames(encoder_input(chunk, options.window), options.layer.value_or(info_.encoder_layers),
                           consume_unpadded, job_context);
  }

  const std::shared_ptr<DeviceQueue> queue_;
  const ModelInfo info_;
  const Tokenizer tokenizer_;
  const LogMelExtractor features_;
  const ModelWeights weights_;
  Session session_;
  const ModelParts parts_;
};

class Files : public ModelFiles {
 public:
  explicit Files(Checkpoint checkpoint) : checkpoint_(std::move(checkpoint)) {}

  ModelInfo describe(const ModelOptions& options, const DeviceCapabilities& device) const override {
    return whisper::describe(checkpoint_, options, device);
  }

  std::shared_ptr<SpeechModel> load(const ModelOptions& options, std::shared_ptr<DeviceQueue> queue, Listener& listener,
                                    const JobContext& job_context) const override {
    return std::make_shared<Model>(checkpoint_, options, std::move(queue), listener, job_context);
  }

  ModelContents contents() const override { return contents_of(checkpoint_); }

 private:
  const Checkpoint checkpoint_;
};

}  // namespace

std::unique_ptr<ModelFiles> model_files(Checkpoint checkpoint) {
  return std::make_unique<Files>(std::move(checkpoint));
}

ModelFamily family() {
  const auto open = [](const ModelSource& source) -> std::unique_ptr<ModelFiles> {
    if (source.file) return model_files(open_checkpoint(source.file));
    return recognises(source.path) ? model_files(open_checkpoint(source.path)) : nullptr;
  };
  return {"whisper", open, [](PackedModel packed) { return model_files(open_packed(std::move(packed))); }};
}

}  // namespace pinna::whisper

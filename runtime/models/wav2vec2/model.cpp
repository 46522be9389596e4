#include "models/wav2vec2/model.h"

#include <numeric>

#include "formats/hugging_face_folder.h"
#include "models/ctc_recogniser.h"
#include "models/wav2vec2/features.h"
#include "models/wav2vec2/session.h"

namespace pinna::wav2vec2 {
namespace {

std::string shape_name(const Config& config) {
  if (config.width == 768 && config.layers == 12) return config.model_type + "-base";
  if (config.width == 1024 && config.layers == 24) return config.model_type + "-large";
  if (config.width == 1280 && config.layers == 48) return config.model_type + "-xlarge";
  return "custom";
}

int64_t weight_bytes(const Config& config, Precision precision) {
  int64_t bytes = 0;
  for (const ModelContents::Weight& weight : weights_of(config)) {
    const int64_t values = std::accumulate(weight.shape.begin(), weight.shape.end(), int64_t{1}, std::multiplies());
    bytes += packed_weight_bytes(values, WeightFormat::f32, std::min(precision, weight.narrowest));
  }
  return bytes;
}

// The peak is the first convolution's output, beside the second's input windows and its output.
int64_t scratch_bytes(const Config& config, Precision precision) {
  const ConvLayer& first = config.convs.front();
  const int64_t values = first.axis.outputs(samples_from_ms(window_ms)) * first.channels;
  return 2 * values * size_of(precision == Precision::exact ? DType::f32 : DType::f16);
}

// The files do not say which language a model knows, so the info lists none.
ModelInfo describe(const Config& config, Precision precision) {
  constexpr uint32_t with_head = can_transcribe | can_match_commands | can_classify_frames;
  return {.name = shape_name(config),
          .width = static_cast<int>(config.width),
          .heads = static_cast<int>(config.heads),
          .encoder_layers = static_cast<int>(config.layers),
          .vocabulary = static_cast<int>(config.labels.size()),
          .parallel_windows = 1,
          .precision = precision,
          .memory_bytes = weight_bytes(config, precision) + scratch_bytes(config, precision),
          .family = family_name,
          .capabilities = can_encode | (config.labels.empty() ? 0 : with_head),
          .frames_per_second = static_cast<float>(speech_rate) / static_cast<float>(config.stride()),
          .window_frames = static_cast<int>(config.window_frames())};
}

class Model final : public SpeechModel {
 public:
  Model(const Checkpoint& checkpoint, Precision precision, std::shared_ptr<DeviceQueue> queue, Listener& listener,
        const JobContext& job_context)
      : queue_(std::move(queue)),
        config_(checkpoint.config),
        info_(describe(config_, precision)),
        weights_(load_weights(checkpoint, precision, *queue_, job_context,
                              [&](float fraction) { listener.on_progress(fraction, 0); })),
        session_(*queue_, config_, weights_, job_context) {}

  const ModelInfo& info() const override { return info_; }
  const std::shared_ptr<DeviceQueue>& queue() const override { return queue_; }
  const FeatureExtractor& features() const override { return features_; }
  FrameEncoder& frame_encoder() override { return session_; }
  FrameClassifier* frame_classifier() override { return config_.labels.empty() ? nullptr : &session_; }

  std::unique_ptr<ChunkRecogniser> chunk_recogniser(const TranscribeOptions& options, Listener& listener,
                                                    const JobContext& job_context) override {
    require_head("transcribe");
    if (job_context.live()) session_.prepare_for_live_work(job_context);
    return make_ctc_recogniser(session_, info_, options, listener);
  }

  std::unique_ptr<CommandMatcher> command_matcher(const Commands& commands, const TranscribeOptions& /*options*/,
                                                  Listener& listener) override {
    require_head("match commands");
    return make_ctc_command_matcher(session_, commands, listener);
  }

 private:
  void require_head(const char* job) const {
    if (!config_.labels.empty()) return;
    fail(ErrorCode::unavailable, "this ", config_.model_type, " model cannot ", job,
         ", since it has no CTC head: use one that was fine-tuned for speech recognition");
  }

  const std::shared_ptr<DeviceQueue> queue_;
  const Config config_;
  const ModelInfo info_;
  const WaveformExtractor features_{};
  const ModelWeights weights_;
  Session session_;
};

class Files final : public ModelFiles {
 public:
  explicit Files(Checkpoint checkpoint) : checkpoint_(std::move(checkpoint)) {}

  ModelInfo describe(const ModelOptions& options, const DeviceCapabilities& /*device*/) const override {
    return wav2vec2::describe(checkpoint_.config, options.precision);
  }

  std::shared_ptr<SpeechModel> load(const ModelOptions& options, std::shared_ptr<DeviceQueue> queue, Listener& listener,
                                    const JobContext& job_context) const override {
    return std::make_shared<Model>(checkpoint_, options.precision, std::move(queue), listener, job_context);
  }

  ModelContents contents() const override {
    return {{family_name, packed_config(checkpoint_.config)}, weights_of(checkpoint_.config), checkpoint_.read};
  }

 private:
  const Checkpoint checkpoint_;
};

}  // namespace

std::unique_ptr<ModelFiles> model_files(Checkpoint checkpoint) {
  return std::make_unique<Files>(std::move(checkpoint));
}

ModelFamily family() {
  const auto open = [](const ModelSource& source) -> std::unique_ptr<ModelFiles> {
    const std::optional<std::string> folder =
        source.file ? std::nullopt : find_model_folder(source.path, is_model_type);
    return folder ? model_files(open_hugging_face(*folder)) : nullptr;
  };
  return {family_name, open, [](PackedModel packed) { return model_files(open_packed(std::move(packed))); }};
}

}  // namespace pinna::wav2vec2

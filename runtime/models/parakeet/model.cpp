#include "models/parakeet/model.h"

#include "formats/hugging_face_folder.h"
#include "formats/tar.h"
#include "models/ctc_recogniser.h"
#include "models/parakeet/recogniser.h"
#include "platform/folder.h"

namespace pinna::parakeet {
namespace {

class Model final : public SpeechModel, FrameEncoder, FrameClassifier {
 public:
  Model(const Checkpoint& checkpoint, const ModelOptions& options, std::shared_ptr<DeviceQueue> queue,
        Listener& listener, const JobContext& job_context)
      : queue_(std::move(queue)),
        session_(checkpoint, describe(checkpoint, options, queue_->device().capabilities()), *queue_, listener,
                 job_context) {}

  const ModelInfo& info() const override { return session_.info(); }
  const std::shared_ptr<DeviceQueue>& queue() const override { return queue_; }
  const FeatureExtractor& features() const override { return session_.features(); }

  std::unique_ptr<ChunkRecogniser> chunk_recogniser(const TranscribeOptions& options, Listener& listener,
                                                    const JobContext& /*job_context*/) override {
    if (is_transducer()) return make_recogniser(session_, options, listener);
    return make_ctc_recogniser(*this, info(), options, listener);
  }

  std::unique_ptr<CommandMatcher> command_matcher(const Commands& commands, const TranscribeOptions& options,
                                                  Listener& listener) override {
    if (is_transducer()) return make_command_matcher(session_, commands, options, listener);
    return make_ctc_command_matcher(*this, commands, listener);
  }

  std::unique_ptr<StreamRecogniser> stream_recogniser(const TranscribeOptions& options, int64_t chunk_ms,
                                                      Listener& listener, const JobContext& job_context) override {
    if (!is_transducer() || !session_.config().is_cache_aware()) return nullptr;
    return make_stream_recogniser(session_, options, chunk_ms, listener, job_context);
  }

  FrameEncoder& frame_encoder() override { return *this; }
  FrameClassifier* frame_classifier() override { return is_transducer() ? nullptr : this; }

 private:
  bool is_transducer() const { return session_.config().is_transducer(); }

  // Causal subsampling gives a full window one frame too many, which would shift the times of all later windows.
  void encode_frames(const AudioChunk& chunk, const EncodeOptions& options, const FrameConsumer& consume,
                     const JobContext& job_context) override {
    const auto consume_window = [&](const Tensor& frames, DeviceLock& device_lock) {
      consume(frames.row_range(0, std::min(frames.rows, window_frames)), device_lock);
    };
    session_.run(chunk, {.consume = consume_window, .layers = options.layer.value_or(info().encoder_layers)},
                 job_context);
  }

  const LabelVocabulary& vocabulary() const override { return session_.vocabulary(); }

  CtcLogprobs logprobs(const AudioChunk& chunk, const JobContext& job_context) override {
    const Config& config = session_.config();
    return {.labels = config.vocabulary,
            .from_ms = chunk.from * frame_ms,
            .step_ms = config.step_ms(),
            .values = session_.run(chunk, {.keeps_head_output = true}, job_context)->head_output};
  }

  const std::shared_ptr<DeviceQueue> queue_;
  Session session_;
};

class Files final : public ModelFiles {
 public:
  explicit Files(Checkpoint checkpoint) : checkpoint_(std::move(checkpoint)) {}

  ModelInfo describe(const ModelOptions& options, const DeviceCapabilities& device) const override {
    return parakeet::describe(checkpoint_, options, device);
  }

  std::shared_ptr<SpeechModel> load(const ModelOptions& options, std::shared_ptr<DeviceQueue> queue, Listener& listener,
                                    const JobContext& job_context) const override {
    return std::make_shared<Model>(checkpoint_, options, std::move(queue), listener, job_context);
  }

  ModelContents contents() const override {
    ModelContents contents{.header = {"parakeet", to_json(checkpoint_.config), checkpoint_.pieces},
                           .read = checkpoint_.read};
    for (const auto& [name, shape] : tensor_shapes(checkpoint_.config)) {
      contents.weights.push_back({name, shape, narrowest_precision(name)});
    }
    return contents;
  }

 private:
  const Checkpoint checkpoint_;
};

// Returns the path itself if it names a .nemo file, or the one .nemo file of a folder that has no config.json.
std::optional<std::string> find_nemo(const std::string& path) {
  const auto is_nemo = [](const std::string& name) { return lower_case(name).ends_with(".nemo"); };
  if (!is_folder(path)) return is_nemo(path) || is_tar(File(path)) ? std::optional(path) : std::nullopt;
  if (path_exists(join_path(path, "config.json"))) return std::nullopt;
  std::vector<std::string> names = names_in(path);
  std::erase_if(names, std::not_fn(is_nemo));
  if (names.size() > 1) {
    fail(ErrorCode::model_format, path, ": holds several models (", join(names, ", "), "); give the path of one");
  }
  return names.empty() ? std::nullopt : std::optional(join_path(path, names.front()));
}

std::unique_ptr<ModelFiles> open(const ModelSource& source) {
  if (source.file) return is_tar(*source.file) ? model_files(open_nemo(source.file)) : nullptr;
  if (const auto archive = find_nemo(source.path))
    return model_files(open_nemo(std::make_shared<const File>(*archive)));
  const std::optional<std::string> folder = find_model_folder(source.path, is_model_type);
  return folder ? model_files(open_hugging_face_folder(*folder)) : nullptr;
}

}  // namespace

std::unique_ptr<ModelFiles> model_files(Checkpoint checkpoint) {
  return std::make_unique<Files>(std::move(checkpoint));
}

ModelFamily family() {
  return {"parakeet", open, [](PackedModel packed) { return model_files(open_packed(std::move(packed))); }};
}

}  // namespace pinna::parakeet

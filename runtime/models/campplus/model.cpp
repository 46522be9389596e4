#include "models/campplus/model.h"

#include <numeric>

#include "audio/kaldi_fbank.h"
#include "formats/pytorch.h"
#include "models/campplus/encoder.h"

namespace pinna::campplus {
namespace {

constexpr const char* family_name = "campplus";
// The makers' repositories call their checkpoints this.
constexpr std::array checkpoint_names{"campplus_cn_en_common.pt", "campplus_cn_common.bin", "campplus_voxceleb.bin"};
// The scratch memory for each frame of a batch is mostly that of the front end's first convolutions.
constexpr int64_t scratch_bytes_per_frame = 32 << 10;

class Model final : public SpeechModel {
 public:
  Model(ModelInfo info, const Checkpoint& checkpoint, std::shared_ptr<DeviceQueue> queue, const JobContext& job_context)
      : info_(std::move(info)), queue_(std::move(queue)), encoder_(checkpoint, info_.precision, *queue_, job_context) {}

  const ModelInfo& info() const override { return info_; }
  const std::shared_ptr<DeviceQueue>& queue() const override { return queue_; }
  const FeatureExtractor& features() const override { return features_; }
  SpeakerEncoder& speaker_encoder() override { return encoder_; }

 private:
  const ModelInfo info_;
  const std::shared_ptr<DeviceQueue> queue_;
  const KaldiFbank features_{mels};
  Encoder encoder_;
};

class Files final : public ModelFiles {
 public:
  Files(TensorIndex tensors, std::string source) : checkpoint_(std::move(tensors), std::move(source)) {}

  ModelInfo describe(const ModelOptions& options, const DeviceCapabilities& device) const override {
    constexpr int64_t window_frames = WindowEmbeddings::max_parts * WindowEmbeddings::part_frames;
    int64_t bytes = Encoder::batch_for(device) * window_frames * scratch_bytes_per_frame;
    for (const auto& [name, tensor] : checkpoint_.tensors()) {
      const int64_t values = std::reduce(tensor.shape.begin(), tensor.shape.end(), int64_t{1}, std::multiplies());
      bytes += packed_weight_bytes(values, WeightFormat::f32, options.precision);
    }
    return {.name = family_name,
            .mels = mels,
            .width = static_cast<int>(checkpoint_.width()),
            .encoder_layers = static_cast<int>(std::reduce(block_layers.begin(), block_layers.end())),
            .precision = options.precision,
            .memory_bytes = bytes,
            .family = family_name,
            .capabilities = can_embed,
            .frames_per_second = 1000.0F / (subsampling * frame_ms),
            .window_frames = Encoder::max_clip_frames / subsampling};
  }

  std::shared_ptr<SpeechModel> load(const ModelOptions& options, std::shared_ptr<DeviceQueue> queue,
                                    Listener& /*listener*/, const JobContext& job_context) const override {
    ModelInfo info = describe(options, queue->device().capabilities());
    return std::make_shared<Model>(std::move(info), checkpoint_, std::move(queue), job_context);
  }

  ModelContents contents() const override {
    const auto read = [this](std::string_view name, const std::stop_token& stop) {
      return checkpoint_.tensors().find(name)->second.read(stop);
    };
    ModelContents contents{.header = {.family = family_name}, .read = read};
    for (const auto& [name, tensor] : checkpoint_.tensors()) {
      contents.weights.push_back(
          {name, tensor.shape, tensor.shape.size() > 1 ? Precision::balanced : Precision::exact});
    }
    return contents;
  }

 private:
  const Checkpoint checkpoint_;
};

// Returns null for a folder that has no checkpoint of a known name.
std::shared_ptr<const File> find_file(const ModelSource& source) {
  if (source.file) return source.file;
  if (!is_folder(source.path)) return std::make_shared<const File>(source.path);
  for (const char* name : checkpoint_names) {
    const std::string path = join_path(source.path, name);
    if (path_exists(path)) return std::make_shared<const File>(path);
  }
  return nullptr;
}

std::unique_ptr<ModelFiles> open(const ModelSource& source) {
  const std::shared_ptr<const File> file = find_file(source);
  if (!file) return nullptr;
  const bool is_in_folder = !source.file && is_folder(source.path);
  if (!is_pytorch(*file)) {
    if (is_in_folder) refuse_foreign(*file, "a PyTorch checkpoint");
    return nullptr;
  }
  TensorIndex tensors = open_pytorch(file).tensors;
  if (!is_in_folder && !Checkpoint::recognises(tensors)) return nullptr;
  return std::make_unique<Files>(std::move(tensors), file->name());
}

}  // namespace

ModelFamily family() {
  const auto open_packed = [](PackedModel packed) {
    return std::make_unique<Files>(std::move(packed.tensors), packed.file->name());
  };
  return {family_name, open, open_packed};
}

}  // namespace pinna::campplus

#include "models/toy/family.h"

#include "audio/log_mel_extractor.h"
#include "core/integers.h"
#include "formats/hugging_face_folder.h"

namespace pinna::toy {
namespace {

constexpr int window_frames = 250;
constexpr int64_t output_frame_ms = subsampling * frame_ms;
constexpr int64_t label_count = labels.size();

ModelInfo toy_info(const ModelOptions& options) {
  return {.name = "notes",
          .mels = mels,
          .width = mels,
          .vocabulary = label_count,
          .parallel_windows = 1,
          .precision = options.precision,
          .language_codes = {"it"},
          .language_names = {"Italian"},
          .family = "toy",
          .capabilities = can_transcribe | can_encode,
          .frames_per_second = 1000.0F / output_frame_ms,
          .window_frames = window_frames};
}

// Holds the weights and the compiled program on the device, and runs one window at a time.
class ToyNetwork final : public FrameEncoder {
 public:
  ToyNetwork(const TensorIndex& stored, Precision precision, DeviceQueue& queue, const JobContext& job_context)
      : queue_(queue),
        input_(queue.device().tensor(DType::f32, int64_t{window_frames} * subsampling, mels)),
        frames_(queue.device().tensor(DType::f32, window_frames, mels)),
        logits_(queue.device().tensor(DType::f32, window_frames, label_count)),
        program_(queue.compile(record(stored, precision, job_context), arena_, job_context)) {}

  void encode_frames(const AudioChunk& chunk, const EncodeOptions& /*options*/, const FrameConsumer& consume,
                     const JobContext& job_context) override {
    run(chunk, frames_, consume, job_context);
  }

  // Returns the likeliest label of each output frame.
  TokenIds best_labels(const AudioChunk& chunk, const JobContext& job_context) {
    std::vector<std::array<float, label_count>> logits;
    const auto download = [&](const Tensor& rows, DeviceLock& device_lock) {
      logits.resize(rows.rows);
      device_lock.device().download(rows, logits.data());
    };
    run(chunk, logits_, download, job_context);
    TokenIds best;
    for (const auto& row : logits) best.push_back(static_cast<int32_t>(std::ranges::max_element(row) - row.begin()));
    return best;
  }

 private:
  Program record(const TensorIndex& stored, Precision precision, const JobContext& job_context) const {
    const DeviceLock device_lock(queue_, job_context);
    Device& device = device_lock.device();
    const auto pack = [&](const HostMatrix& matrix) { return device.pack(matrix, precision, WeightUse::many_rows); };
    const Tensor bias = device.tensor(DType::f32, 1, label_count);
    device.upload(stored.at("head.bias").read().to_floats().data(), bias);

    Program program(precision);
    program.add(Conv{.x = input_,
                     .weights = pack(taps_outermost(stored.at("conv.weight").read(), subsampling)),
                     .shape = {.time = {.kernel = subsampling, .stride = subsampling}},
                     .out = frames_});
    program.add(Linear{.x = frames_, .weights = pack(stored.at("head.weight").read()), .bias = bias, .out = logits_});
    return program;
  }

  // Runs the program on the chunk, and gives `consume` the rows of `output` that do not stand for padding.
  void run(const AudioChunk& chunk, const Tensor& output, const FrameConsumer& consume, const JobContext& job_context) {
    std::vector<float> padded = chunk.features;
    padded.resize(input_.rows * mels, silent_log_mel);
    // A program yields the device between its slices, so the tensors need a lock of their own.
    const SlotPool::Lease tensors(tensors_lock_, job_context.request());
    DeviceLock device_lock(queue_, job_context);
    device_lock.device().upload(padded.data(), input_);
    device_lock.run(program_);
    consume(output.row_range(0, ceil_div(chunk.length(), subsampling)), device_lock);
  }

  DeviceQueue& queue_;
  const Tensor input_;
  const Tensor frames_;
  const Tensor logits_;
  SlotPool tensors_lock_{1};
  ScratchArena arena_;
  CompiledProgram program_;
};

// Greedy CTC decoding: a run of one label is one token, and blanks are dropped.
std::vector<Token> collapse(const TokenIds& frame_labels, int64_t from_ms) {
  std::vector<Token> tokens;
  int32_t previous = 0;
  for (const int32_t label : frame_labels) {
    if (label != 0 && label != previous) tokens.push_back({label, 1, from_ms, from_ms, labels.at(label)});
    from_ms += output_frame_ms;
    if (label != 0) tokens.back().to_ms = from_ms;
    previous = label;
  }
  return tokens;
}

class LabelledChunk final : public EncodedChunk {
 public:
  explicit LabelledChunk(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

  std::vector<LanguageGuess> detect_language() override { return {{"it"}}; }

  ChunkResult decode(const DecodeRequest& request) override {
    if (tokens_.empty()) return {};
    Segment segment{"", tokens_.front().from_ms, tokens_.back().to_ms, tokens_};
    for (const Token& token : tokens_) segment.text += token.text;
    segment.language = request.language;
    return {.segments = {segment}};
  }

  // Each token is a word, and CTC has already given it its times.
  void align_words(const DecodeRequest& /*request*/, std::span<Segment> segments) override {
    for (Segment& segment : segments) {
      for (const Token& token : segment.tokens) segment.words.push_back({token.text, token.from_ms, token.to_ms, 1});
    }
  }

 private:
  const std::vector<Token> tokens_;
};

class ToyRecogniser final : public ChunkRecogniser {
 public:
  ToyRecogniser(ToyNetwork& network, const ModelInfo& info) : network_(network), info_(info) {}

  const std::vector<std::string>& languages() const override { return info_.language_codes; }

  std::unique_ptr<EncodedChunk> encode(const AudioChunk& chunk, WindowSize /*size*/,
                                       const JobContext& job_context) const override {
    return std::make_unique<LabelledChunk>(collapse(network_.best_labels(chunk, job_context), chunk.from * frame_ms));
  }

 private:
  ToyNetwork& network_;
  const ModelInfo& info_;
};

class ToyModel final : public SpeechModel {
 public:
  ToyModel(const TensorIndex& stored, const ModelOptions& options, std::shared_ptr<DeviceQueue> queue,
           const JobContext& job_context)
      : info_(toy_info(options)), queue_(std::move(queue)), network_(stored, options.precision, *queue_, job_context) {}

  const ModelInfo& info() const override { return info_; }
  const std::shared_ptr<DeviceQueue>& queue() const override { return queue_; }
  const FeatureExtractor& features() const override { return features_; }
  FrameEncoder& frame_encoder() override { return network_; }

  std::unique_ptr<ChunkRecogniser> chunk_recogniser(const TranscribeOptions& options, Listener& listener,
                                                    const JobContext& /*job_context*/) override {
    warn_of_text_decoder_options(info_, options, listener);
    return std::make_unique<ToyRecogniser>(network_, info_);
  }

 private:
  const ModelInfo info_;
  const std::shared_ptr<DeviceQueue> queue_;
  const LogMelExtractor features_{mels};
  ToyNetwork network_;
};

class ToyFiles final : public ModelFiles {
 public:
  explicit ToyFiles(TensorIndex stored) : stored_(std::move(stored)) {}

  ModelInfo describe(const ModelOptions& options, const DeviceCapabilities& /*device*/) const override {
    return toy_info(options);
  }

  std::shared_ptr<SpeechModel> load(const ModelOptions& options, std::shared_ptr<DeviceQueue> queue,
                                    Listener& /*listener*/, const JobContext& job_context) const override {
    return std::make_shared<ToyModel>(stored_, options, std::move(queue), job_context);
  }

  ModelContents contents() const override {
    const auto read = [this](std::string_view name, const std::stop_token& stop) {
      return stored_.find(name)->second.read(stop);
    };
    ModelContents contents{.header = {.family = "toy"}, .read = read};
    for (const auto& [name, tensor] : stored_) contents.weights.push_back({name, tensor.shape});
    return contents;
  }

 private:
  const TensorIndex stored_;
};

}  // namespace

ModelFamily family() {
  const auto open = [](const ModelSource& source) -> std::unique_ptr<ModelFiles> {
    const auto folder = find_model_folder(source.path, [](std::string_view type) { return type == "toy"; });
    return folder ? std::make_unique<ToyFiles>(open_folder_weights(*folder)) : nullptr;
  };
  return {"toy", open, [](PackedModel packed) { return std::make_unique<ToyFiles>(std::move(packed.tensors)); }};
}

}  // namespace pinna::toy

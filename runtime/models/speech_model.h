// A speech model of any family, as the pipelines and the engine see it.
#pragma once

#include "formats/packed_model.h"
#include "models/capabilities.h"
#include "models/stream_recogniser.h"

namespace pinna {

class SpeakerEncoder;

// Receives the progress and the warnings of a job, on the job's own thread.
class Listener {
 public:
  virtual ~Listener() = default;
  // The fraction is -1 if the length of the work is not known.
  virtual void on_progress(float fraction, int64_t to_ms) = 0;
  virtual void on_warning(std::string message) = 0;
};

// The bits of ModelInfo::capabilities. Their values are those of the C API's PINNA_CAN_ constants.
inline constexpr uint32_t can_transcribe = 1;
inline constexpr uint32_t can_match_commands = 2;
inline constexpr uint32_t can_encode = 4;
inline constexpr uint32_t can_embed = 8;
inline constexpr uint32_t can_classify_frames = 16;

// The fields mean what their namesakes in pinna_model_info do. A family leaves those at 0 that it has no use for.
struct ModelInfo {
  std::string name;
  int mels = 0;
  int width = 0;
  int heads = 0;
  int encoder_layers = 0;
  int decoder_layers = 0;
  int vocabulary = 0;
  int parallel_windows = 0;
  Precision precision = Precision::balanced;
  int64_t memory_bytes = 0;
  std::vector<std::string> language_codes;
  std::vector<std::string> language_names;
  std::string family;
  uint32_t capabilities = 0;
  float frames_per_second = 0;
  int window_frames = 0;
  int max_tokens = 0;
  int default_batch = 1;  // A file job works on this many chunks at once, unless its options say otherwise.

  // Returns the length of the longest chunk that the model takes, in feature frames.
  int64_t max_chunk_frames() const { return std::llround(window_frames * 1000.0 / frames_per_second) / frame_ms; }
};

// A model that is loaded on a device. Jobs call it on their own threads, several at once.
//
// A family overrides the function of each capability that its info names. The others fail as `unavailable`, with a
// message that names the capability.
class SpeechModel {
 public:
  virtual ~SpeechModel() = default;

  virtual const ModelInfo& info() const = 0;
  virtual const std::shared_ptr<DeviceQueue>& queue() const = 0;
  virtual const FeatureExtractor& features() const = 0;

  // This is `can_transcribe`. The options must outlive the result. It fails if they ask for what the model cannot do,
  // or warns if it can go on without. A job with live priority gets device memory reserved while the result exists.
  virtual std::unique_ptr<ChunkRecogniser> chunk_recogniser(const TranscribeOptions& options, Listener& listener,
                                                            const JobContext& job_context);

  // This is `can_match_commands`. The options must outlive the result. It fails if the model cannot spell the commands.
  virtual std::unique_ptr<CommandMatcher> command_matcher(const Commands& commands, const TranscribeOptions& options,
                                                          Listener& listener);

  // Returns null unless the model streams with caches. With a `chunk_ms` of 0 the model chooses the chunks' length. The
  // caller must also ask for a chunk recogniser, which checks the options and warns of them.
  virtual std::unique_ptr<StreamRecogniser> stream_recogniser(const TranscribeOptions& /*options*/,
                                                              int64_t /*chunk_ms*/, Listener& /*listener*/,
                                                              const JobContext& /*job_context*/) {
    return nullptr;
  }

  // This is `can_encode`.
  virtual FrameEncoder& frame_encoder();

  // This is `can_embed`. The interface is in speaker_encoder.h.
  virtual SpeakerEncoder& speaker_encoder();

  // This is `can_classify_frames`, which is to have a CTC head. Without it, the result is null.
  virtual FrameClassifier* frame_classifier() { return nullptr; }
};

// Warns of each option that asks for a text decoder's features: a prompt, boosted phrases or translation. It is for
// families that have none of them.
void warn_of_text_decoder_options(const ModelInfo& info, const TranscribeOptions& options, Listener& listener);

struct ModelOptions {
  static constexpr int max_parallel_windows = 32;

  Precision precision = Precision::balanced;
  int parallel_windows = 0;  // With 0, the model chooses by its size and the device's capabilities.
};

// Everything that a family needs to open a model again from a packed file.
struct ModelContents {
  struct Weight {
    std::string name;
    std::vector<int64_t> shape;
    Precision narrowest = Precision::exact;  // The weight is never stored less precisely than this.
  };

  PackedHeader header;
  std::vector<Weight> weights;
  std::function<HostMatrix(std::string_view name, const std::stop_token& stop)> read;
};

// A model whose files have been opened and checked, and which can be loaded on any device.
class ModelFiles {
 public:
  virtual ~ModelFiles() = default;

  // Returns the info that the model would have on a device with these capabilities. It reads no weights.
  virtual ModelInfo describe(const ModelOptions& options, const DeviceCapabilities& device) const = 0;
  virtual std::shared_ptr<SpeechModel> load(const ModelOptions& options, std::shared_ptr<DeviceQueue> queue,
                                            Listener& listener, const JobContext& job_context) const = 0;
  virtual ModelContents contents() const = 0;
};

}  // namespace pinna

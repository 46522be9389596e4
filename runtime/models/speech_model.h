// A loaded speech model, as the engine sees it. Jobs call it on their own threads, several at once; a call blocks
// until its work is done, and fails as `cancelled` when its caller is stopped.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "audio/audio_source.h"
#include "models/phrase_recogniser.h"
#include "scheduling/device_queue.h"
#include "text/transcript.h"

namespace pinna {

inline constexpr int default_beams = 5;  // for files

// The options mean what their namesakes in pinna.h do.
struct TranscribeOptions {
  enum class Procedure { pinna, reference, reference_fixed_seek };

  std::optional<std::vector<std::string>> languages;  // to choose among; empty for any; none for the model's default
  std::optional<bool> translate;                      // none for the model's default
  bool detect_language_only = false;
  std::string prompt;
  std::vector<std::string> boost;
  std::vector<std::string> commands;
  bool word_times = false;

  bool detect_speech = true;
  Procedure procedure = Procedure::pinna;
  int64_t offset_ms = 0;
  int64_t duration_ms = 0;
  int batch = 1;

  int beam_size = 1;
  int best_of = 5;
  float temperature = 0;
  float temperature_step = 0.2F;
  float compression_limit = 2.4F;
  float logprob_threshold = -1;
  float no_speech_threshold = 0.6F;
  int max_history = -1;
  uint32_t seed = 0;
  bool carry_prompt = false;
  bool timestamp_tokens = true;

  bool follows_reference() const { return procedure != Procedure::pinna; }
};

// Hears how a job is going, on the job's own thread.
class Listener {
 public:
  virtual ~Listener() = default;
  virtual void on_progress(float fraction, int64_t to_ms) = 0;  // a fraction of -1 if the length is not known
  virtual void on_warning(std::string message) = 0;
  virtual void on_language(std::string code, float probability) = 0;
  virtual void on_speech(int64_t from_ms, int64_t to_ms) = 0;
  virtual void on_segment(Segment segment) = 0;
};

struct AudioSummary {
  int64_t end_ms = 0;
  bool no_speech = false;
};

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
};

// Is given f32 [frames, width] on the device, valid during the turn.
using FrameConsumer = std::function<void(const Tensor& frames, DeviceLock& device_lock)>;

class SpeechModel {
 public:
  virtual ~SpeechModel() = default;

  virtual const ModelInfo& info() const = 0;
  virtual const std::shared_ptr<DeviceQueue>& queue() const = 0;

  virtual AudioSummary transcribe(AudioSource& audio, const TranscribeOptions& options, Listener& listener,
                                  const JobContext& job_context) = 0;

  // Gives `consume` the encoder's output, a window at a time.
  virtual AudioSummary encode(AudioSource& audio, const FrameConsumer& consume, Listener& listener,
                              const JobContext& job_context) = 0;

  // Without `fitted_window`, quick passes take the full one too. The options and the listener outlive the result.
  virtual std::unique_ptr<PhraseRecogniser> recognise_phrases(const TranscribeOptions& options, bool fitted_window,
                                                              Listener& listener, const JobContext& job_context) = 0;
};

struct ModelOptions {
  static constexpr int max_parallel_windows = 32;

  Precision precision = Precision::balanced;
  int parallel_windows = 0;  // 0: chosen by device and model
};

// A model whose files have been opened and checked, and which can be loaded on any device.
class ModelFiles {
 public:
  virtual ~ModelFiles() = default;

  virtual ModelInfo describe(const ModelOptions& options, DeviceKind kind) const = 0;
  virtual std::shared_ptr<SpeechModel> load(const ModelOptions& options, std::shared_ptr<DeviceQueue> queue,
                                            Listener& listener, const JobContext& job_context) const = 0;
};

std::unique_ptr<ModelFiles> open_model(const std::string& path);
// The bytes must outlive the result, but not the models loaded from it.
std::unique_ptr<ModelFiles> open_model(std::span<const std::byte> bytes);

}  // namespace pinna

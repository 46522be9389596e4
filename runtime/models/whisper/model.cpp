#include "models/whisper/model.h"

#include "core/integers.h"
#include "models/whisper/feature_stream.h"
#include "models/whisper/phrases.h"
#include "models/whisper/transcription.h"

namespace pinna::whisper {
namespace {

class Model : public SpeechModel {
 public:
  Model(const Checkpoint& checkpoint, const ModelOptions& options, std::shared_ptr<DeviceQueue> queue,
        Listener& listener, const JobContext& job_context)
      : queue_(std::move(queue)),
        info_(describe(checkpoint, options, queue_->device().info().kind)),
        tokenizer_(checkpoint.tokens, info_.vocabulary, checkpoint.dimensions.added_tokens),
        log_mel_(info_.mels),
        weights_(load_weights(checkpoint, options.precision, *queue_, job_context,
                              [&](float fraction) { listener.on_progress(fraction, 0); })),
        session_(*queue_, weights_, checkpoint, tokenizer_, info_.parallel_windows, job_context) {}

  const ModelInfo& info() const override { return info_; }
  const std::shared_ptr<DeviceQueue>& queue() const override { return queue_; }

  AudioSummary transcribe(AudioSource& audio, const TranscribeOptions& options, Listener& listener,
                          const JobContext& job_context) override {
    return whisper::transcribe({session_, tokenizer_, log_mel_}, audio, options, listener, job_context);
  }

  AudioSummary encode(AudioSource& audio, const FrameConsumer& consume, Listener& listener,
                      const JobContext& job_context) override {
    FeatureStream stream(audio, log_mel_, {}, listener, job_context.stop);
    for (Excerpt window = stream.read(0); window.length() > 0; window = stream.read(window.to)) {
      const auto consume_audible = [&](const Tensor& frames, DeviceLock& device_lock) {
        consume(frames.row_range(0, ceil_div(window.length(), 2)), device_lock);
      };
      session_.encode_frames(window.scaled_mel(log_mel_maximum(window.raw_mel)), consume_audible, job_context);
      stream.report_progress(window.to);
    }
    return {stream.finish()};
  }

  std::unique_ptr<PhraseRecogniser> recognise_phrases(const TranscribeOptions& options, bool fitted_window,
                                                      Listener& listener, const JobContext& job_context) override {
    return whisper::recognise_phrases({session_, tokenizer_, log_mel_}, options, fitted_window, listener, job_context);
  }

 private:
  const std::shared_ptr<DeviceQueue> queue_;
  const ModelInfo info_;
  const Tokenizer tokenizer_;
  const LogMel log_mel_;
  const ModelWeights weights_;
  Session session_;
};

class Files : public ModelFiles {
 public:
  explicit Files(Checkpoint checkpoint) : checkpoint_(std::move(checkpoint)) {}

  ModelInfo describe(const ModelOptions& options, DeviceKind kind) const override {
    return whisper::describe(checkpoint_, options, kind);
  }

  std::shared_ptr<SpeechModel> load(const ModelOptions& options, std::shared_ptr<DeviceQueue> queue, Listener& listener,
                                    const JobContext& job_context) const override {
    return std::make_shared<Model>(checkpoint_, options, std::move(queue), listener, job_context);
  }

 private:
  const Checkpoint checkpoint_;
};

}  // namespace

std::unique_ptr<ModelFiles> model_files(Checkpoint checkpoint) {
  return std::make_unique<Files>(std::move(checkpoint));
}

}  // namespace pinna::whisper

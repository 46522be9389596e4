// The capabilities that a model can offer. Each is a small interface, and a pipeline works with any model that has the
// one it needs. Every call blocks until its work is done, and fails as `cancelled` if its job is stopped.
#pragma once

#include <memory>

#include "audio/audio_chunk.h"
#include "decoding/command_list.h"
#include "decoding/ctc_logprobs.h"
#include "models/transcribe_options.h"
#include "scheduling/device_queue.h"
#include "text/label_vocabulary.h"

namespace pinna {

// A model may encode a short chunk in a window fitted to it. That is quicker, but less reliable for a model that was
// trained on full windows only. A model without that distinction ignores it.
enum class WindowSize { full, fitted };

struct LanguageGuess {
  std::string code;
  float probability = 1;
};

struct DecodeRequest {
  std::string language;
  TextContext context;
  std::string history_language;  // The context's history is in this language.
  bool timestamp_tokens = true;
  bool fallback = true;          // If this is false, only the first temperature is tried.
  int64_t last_word_end_ms = 0;  // The text of earlier chunks ends here.
};

// What a model made of one chunk.
struct ChunkResult {
  // The times are on the chunk's timeline. A segment may be blank, and may end past the chunk.
  std::vector<Segment> segments;
  // If this is false, the model gave no times: there is at most one segment, which spans the chunk.
  bool timed = false;
  // If this is set, the model stopped in the middle of a segment, and the audio from this frame on must be decoded
  // again.
  std::optional<int64_t> resume_at;

  float mean_logprob = 0;
  float no_speech_probability = 0;
  bool silent = false;          // The model says that there is no speech, and does not believe its own text.
  bool doubtful = false;        // The text may be wrong in a way that the full window or fallback would mend.
  bool truncated = false;       // The model ran out of room for tokens.
  bool too_long = false;        // The model may have lost track of the audio, and would do better on half of it.
  bool resets_history = false;  // The text is so unreliable that it would lead the next chunk astray.
};

// A chunk after the encoder. It may hold device memory that other chunks are waiting for, so a job must destroy one
// before it encodes the next.
class EncodedChunk {
 public:
  virtual ~EncodedChunk() = default;

  // Returns a guess for each of the recogniser's languages, the likeliest first. The probabilities add up to 1.
  virtual std::vector<LanguageGuess> detect_language() = 0;

  virtual ChunkResult decode(const DecodeRequest& request) = 0;

  // Gives words to segments that `decode` returned, and moves each segment's times to fit its words.
  virtual void align_words(const DecodeRequest& request, std::span<Segment> segments) = 0;

  // Does the same roughly, but without any work on the device. A model whose alignment is costly overrides this.
  virtual void estimate_words(const DecodeRequest& request, std::span<Segment> segments) {
    align_words(request, segments);
  }
};

// The capability to recognise a chunk, set up with one job's options. Several threads of the job may use it at once.
class ChunkRecogniser {
 public:
  virtual ~ChunkRecogniser() = default;

  // Returns the codes of the languages that the job may decode in. There is at least one.
  virtual const std::vector<std::string>& languages() const = 0;

  // Returns the tokens of a prompt or a history. A model that takes no context returns none.
  virtual TokenIds tokenise(std::string_view /*text*/) const { return {}; }

  // A job that follows the family's reference procedure calls this first, with all the audio's features. It returns the
  // language if that procedure detects it up front.
  virtual std::optional<LanguageGuess> prepare_as_reference(std::span<const float> /*features*/,
                                                            const JobContext& /*job_context*/) {
    return std::nullopt;
  }

  // Returns the length of the job's longest chunk in feature frames, if that is not the model's window. A reference
  // procedure that takes a recording whole sets it.
  virtual std::optional<int64_t> max_chunk_frames() const { return std::nullopt; }

  // The chunk must be no longer than the model's window, or than `max_chunk_frames` allows.
  virtual std::unique_ptr<EncodedChunk> encode(const AudioChunk& chunk, WindowSize size,
                                               const JobContext& job_context) const = 0;

  // Returns a segment with this text, whose tokens and words have the times at which the chunk speaks them. It returns
  // nothing if the model can time only the text that it has decoded, or if the text is too long for it.
  virtual std::optional<Segment> align_text(const AudioChunk& /*chunk*/, const std::string& /*language*/,
                                            std::string_view /*text*/, const JobContext& /*job_context*/) const {
    return std::nullopt;
  }
};

// The capability to tell which of a list of commands an utterance is, if any.
class CommandMatcher {
 public:
  virtual ~CommandMatcher() = default;

  virtual CommandMatch match(const AudioChunk& utterance, WindowSize size, const JobContext& job_context) = 0;
};

// Receives f32 [frames, width] on the device. The tensor is valid only while the lock is held.
using FrameConsumer = std::function<void(const Tensor& frames, DeviceLock& device_lock)>;

// The fields mean what their namesakes in pinna_encode_options do.
struct EncodeOptions {
  // The frames are those after so many of the encoder's layers, as transformers counts its hidden states: 0 gives the
  // first layer's input, and all of them give the encoder's output, with any final norm. That is also the default.
  std::optional<int> layer;
  WindowSize window = WindowSize::full;
};

// The capability to run the encoder alone.
class FrameEncoder {
 public:
  virtual ~FrameEncoder() = default;

  // Gives `consume` the encoder's frames for a chunk, which must be no longer than the model's window. The
  // caller has checked that the encoder has the layer.
  virtual void encode_frames(const AudioChunk& chunk, const EncodeOptions& options, const FrameConsumer& consume,
                             const JobContext& job_context) = 0;
};

// The capability of a model with a CTC head to give each encoder frame's log-probabilities. Several threads may use it
// at once.
class FrameClassifier {
 public:
  virtual ~FrameClassifier() = default;

  virtual const LabelVocabulary& vocabulary() const = 0;

  // The first frame starts where the chunk does. The last may end a frame or two before the chunk's end, and a very
  // short chunk has none. The cost in time and memory grows with the chunk, which should fit the model's window.
  virtual CtcLogprobs logprobs(const AudioChunk& chunk, const JobContext& job_context) = 0;
};

}  // namespace pinna

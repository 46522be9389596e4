// The one way in for audio: files, commands and live streams are all decoded, downmixed, resampled and run through the
// VAD here.
#pragma once

#include <exception>
#include <limits>
#include <stop_token>

#include "audio/audio_converter.h"
#include "audio/audio_source.h"
#include "audio/vad/input_conditioner.h"
#include "audio/vad/vad.h"

namespace pinna {

// Frames as their source gave them.
struct SourceBlock {
  std::unique_ptr<float[]> interleaved;  // Unlike a vector, this is not filled with zeros first.
  size_t values = 0;
  bool last = false;
  std::vector<std::string> warnings;
  std::exception_ptr failure;
};

struct AudioBlock {
  std::vector<float> samples;  // These are mono at `speech_rate`.
  // The VAD's probability for each chunk that the samples complete. Without a VAD, every probability is 1.
  std::vector<float> speech_probabilities;
  std::vector<float> vad_values;  // These pass from one of the VAD's steps to the next.
  int64_t position = 0;  // This counts the samples converted so far, those before the reader's offset included.
  bool last = false;
  std::vector<std::string> warnings;
  // If the audio could not be read any further, this is the cause, and the block is the last. The caller rethrows it
  // after it has dealt with the samples, so that the speech before the fault is not lost.
  std::exception_ptr failure;
};

// A block goes through `fetch`, `convert` and `run_vad`. The steps share no state, so each may have a thread of its
// own.
class AudioReader {
 public:
  struct Options {
    VadWeights vad;           // If this is empty, all audio counts as speech.
    int64_t offset_ms = 0;    // The reader leaves out this much at the start.
    int64_t duration_ms = 0;  // The reader stops after this much; 0 means at the end.
    int64_t first_frame = 0;  // Error messages give times as if the input started at this frame.
    int64_t block_ms = 2000;  // `fetch` asks its source for at most this much at a time.
  };

  AudioReader(int sample_rate, int channels, const Options& options);

  // Takes what the source has now. If it has nothing yet, this sleeps briefly and returns a block without frames.
  SourceBlock fetch(AudioSource& source) const;

  AudioBlock convert(SourceBlock fetched);

  // Converts interleaved frames that the caller has. If `last` is set, the block includes what the resampler held back.
  AudioBlock convert(std::span<const float> interleaved, bool last);

  // Fills in the block's probabilities. Blocks must come in order.
  void run_vad(AudioBlock& block);

  // These are the steps of `run_vad`. Threads may share them as they may share those of a Vad.
  void cut_for_vad(AudioBlock& block);
  void encode_for_vad(AudioBlock& block) const;
  void classify_with_vad(AudioBlock& block);

  // Returns how much of the audio that was cut for the VAD was plainly not silent.
  int64_t audible_ms() const { return ms_from_samples(conditioner_.audible_samples()); }

 private:
  void check_scale(AudioBlock& block);
  void keep_wanted_samples(AudioBlock& block);

  AudioConverter converter_;
  const int64_t block_ms_;
  const int64_t first_sample_;
  const int64_t end_sample_;
  int64_t position_ = 0;
  bool warned_of_scale_ = false;

  std::optional<Vad> vad_;
  InputConditioner conditioner_;
  int64_t samples_without_probability_ = 0;  // This is used only if there is no VAD.
};

}  // namespace pinna

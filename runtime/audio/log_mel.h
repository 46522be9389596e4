// Whisper's log-mel spectrogram, in two steps, so that audio can stream and the caller can choose the floor.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

namespace pinna {

// Frame f is centred on sample f * mel_hop, and reads `mel_reach` samples on either side.
inline constexpr int64_t mel_hop = 160;
inline constexpr int64_t mel_reach = 200;

// Every value of a raw frame of digital silence.
inline constexpr float silent_log_mel = -10.0F;

// Immutable, so threads can share one.
class LogMel {
 public:
  explicit LogMel(int64_t mels);
  ~LogMel();

  int64_t mels() const { return mels_; }

  // Fills `frames`, which is [count, mels], with the raw log10 energies of the frames from `first_frame` on.
  // `samples` is the part of a stream that begins at its sample `first_sample`. As in the reference, the stream is
  // mirrored before its sample 0, and whatever follows `samples` counts as zeros. A frame's bits depend on its samples
  // alone.
  void compute(std::span<const float> samples, int64_t first_sample, int64_t first_frame,
               std::span<float> frames) const;

 private:
  struct Tables;

  int64_t mels_;
  std::unique_ptr<const Tables> tables_;
};

// The largest of some raw values; `silent_log_mel` if there are none.
float log_mel_maximum(std::span<const float> raw);

// Raises raw values to `maximum` - 8 and scales them to the model's range. `scaled` may be `raw` itself.
void scale_log_mel(std::span<const float> raw, float maximum, std::span<float> scaled);

}  // namespace pinna

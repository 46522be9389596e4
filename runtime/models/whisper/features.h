// Whisper's input: log-mel frames, which are floored, scaled and padded for each window.
#pragma once

#include <optional>

#include "audio/log_mel_extractor.h"
#include "core/integers.h"
#include "models/capabilities.h"
#include "models/whisper/dimensions.h"

namespace pinna::whisper {

inline constexpr int64_t window_mel_frames = 2 * audio_positions;

// Returns the encoder's input for a chunk, padded with zeros to the window's length. The floor is set by `maximum`, or
// else by the chunk's own largest value.
inline std::vector<float> encoder_input(const AudioChunk& chunk, WindowSize size,
                                        std::optional<float> maximum = std::nullopt) {
  // Every length of window needs a compiled program of its own, so fitted windows come in steps.
  constexpr int64_t step_frames = 128;
  // The model was trained on 30 s only. If less of a window than this is left empty, it often says a phrase twice.
  constexpr int64_t empty_frames = 384;
  const int64_t fitted_frames = std::min(round_up(chunk.length() + empty_frames, step_frames), window_mel_frames);

  std::vector<float> input((size == WindowSize::fitted ? fitted_frames : window_mel_frames) * chunk.feature_width);
  scale_log_mel(chunk.features, maximum ? *maximum : log_mel_maximum(chunk.features),
                std::span(input).first(chunk.features.size()));
  return input;
}

}  // namespace pinna::whisper

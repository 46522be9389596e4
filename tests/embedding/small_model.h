// A ggml model with random weights that loads and runs in milliseconds, and sound to give it.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "pinna/pinna.hpp"
#include "support/model_files.h"

namespace pinna::test {

inline const std::string& small_model() {
  static const std::string bytes = ggml_file(whisper::random_checkpoint(least_dimensions, 1));
  return bytes;
}

inline api::ModelOptions small_model_options(pinna_backend backend = PINNA_BACKEND_CPU) {
  api::ModelOptions options;
  options.data = small_model().data();
  options.data_size = small_model().size();
  options.backend = backend;
  return options;
}

// Returns one second of a rising tone at 16 kHz.
inline const std::vector<float>& chirp() {
  static const std::vector<float> samples = [] {
    std::vector<float> rising(16000);
    for (size_t i = 0; i < rising.size(); ++i) rising[i] = std::sin(static_cast<float>(i * i) * 1e-5F) / 2;
    return rising;
  }();
  return samples;
}

}  // namespace pinna::test

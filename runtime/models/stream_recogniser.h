// The capability of a model with caches to transcribe a stream while hearing each part of it only once.
#pragma once

#include <span>

#include "text/transcript.h"

namespace pinna {

// One stream. A run is its audio from the start, or from the latest `finish`. Times count from the start of the run.
// Each call blocks until its work is done, and fails as `cancelled` if the stream's job is stopped.
class StreamRecogniser {
 public:
  virtual ~StreamRecogniser() = default;

  // Takes the next samples at `speech_rate`, and returns the tokens of the chunks that they complete. No token is ever
  // taken back. Their texts join to give the stream's text.
  virtual std::vector<Token> push(std::span<const float> samples) = 0;
  // Returns the tokens of the rest of the run, and starts another.
  virtual std::vector<Token> finish() = 0;

  // Returns up to where the run has been decoded.
  virtual int64_t decoded_ms() const = 0;
  // Returns the code of the language of the latest tokens.
  virtual const std::string& language() const = 0;
};

}  // namespace pinna

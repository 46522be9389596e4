// Temperature fallback: decodes a window again, hotter or with less context, until the result is believable. The policy
// sees the model only through a SearchFunction, so a test can script it.
#pragma once

#include "decoding/hypothesis.h"
#include "text/text_codec.h"

namespace pinna {

// The fields mean what their namesakes in pinna_transcribe_options do.
struct FallbackOptions {
  float temperature = 0;
  float temperature_step = 0.2F;
  float compression_limit = 2.4F;
  float logprob_threshold = -1;
  float no_speech_threshold = 0.6F;
};

// The text that a window is taken to follow.
struct TextContext {
  TokenIds prompt;   // This comes from the user.
  TokenIds history;  // This is what the model wrote for earlier audio.

  bool empty() const { return prompt.empty() && history.empty(); }
};

struct Attempt {
  int index = 0;  // This counts the temperatures tried before this one.
  float temperature = 0;
  TextContext context;
  EarlyAbortTest early_abort;  // This may be empty.
};

using SearchFunction = std::function<SearchResult(const Attempt&)>;

struct FallbackResult {
  Hypothesis hypothesis;
  float temperature = 0;
  float no_speech_probability = 0;
  bool failed = false;  // Every attempt looped or was unlikely, and this is the best of them.
  bool silent = false;  // The model says that there is no speech, and the hypothesis is unlikely or looped.
};

// Follows openai/whisper: any text that compresses well or is unlikely is decoded again, and the last attempt stands.
FallbackResult decode_as_reference(const SearchFunction& search, const TextContext& context, const TextCodec& codec,
                                   const FallbackOptions& options);

// Differs from openai/whisper in three ways. Text that repeats itself or the history is first decoded again with less
// context. Repeats that fit into `speech_ms` of speech are believed. If every attempt fails, the likeliest stands.
FallbackResult decode_guarded(const SearchFunction& search, TextContext context, int64_t speech_ms,
                              const TextCodec& codec, const FallbackOptions& options);

}  // namespace pinna

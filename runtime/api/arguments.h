// Checks the C structs that the app passes, and turns them into the engine's requests.
#pragma once

#include "engine/engine.h"
#include "pinna/pinna.h"

namespace pinna {

inline constexpr int64_t max_script_bytes = 1 << 23;
inline constexpr int64_t max_time_ms = int64_t{1} << 42;  // This is more than a century.

inline constexpr pinna_engine_options default_engine_options{};
inline constexpr pinna_model_options default_model_options{.device = -1};
inline constexpr pinna_align_options default_align_options{};
inline constexpr pinna_audio default_audio{.sample_rate = 16000, .channels = 1, .channel = -1};
inline constexpr pinna_transcribe_options default_transcribe_options{.batch = 1,
                                                                     .best_of = 5,
                                                                     .temperature_step = 0.2F,
                                                                     .compression_limit = 2.4F,
                                                                     .logprob_threshold = -1,
                                                                     .no_speech_threshold = 0.6F,
                                                                     .max_history = -1};

// Fails unless `value` is from 0 to `highest`, the last value of the enumeration called `name`.
void check_choice(const char* name, int32_t value, int32_t highest);

// Fails as `invalid_argument` below the range, or for NaN, and as `limit` above it.
void check_range(const char* name, double value, int64_t lowest, int64_t highest);

// Copies a string, and takes null for an empty one. Fails unless it is UTF-8.
std::string read_text(const char* name, const char* text, int64_t max_bytes);

Commands read_commands(const char* const* phrases, size_t count, const char* templates);

Precision read_precision(pinna_precision precision);
DeviceChoice read_device_choice(pinna_backend backend, int32_t device, const char* kernel_set);
EngineOptions read_engine_options(const pinna_engine_options* given);

// In both functions, destroying `loan` calls the struct's release callback. The result holds the loan until then.
LoadRequest read_model_options(const pinna_model_options* given, std::shared_ptr<void> loan);
AudioOpener read_audio(const pinna_audio* given, std::shared_ptr<void> loan);

SpeakerOptions read_speaker_options(const pinna_transcribe_options& options);

struct TranscribeRequest {
  TranscribeOptions options;
  VadNeed vad = VadNeed::wanted;
};

// `usual_beams` is the beam size to use if the app has left the field at 0.
TranscribeRequest read_transcribe_options(const pinna_transcribe_options* given, int usual_beams);
TranscribeRequest read_align_options(const pinna_align_options* given);

}  // namespace pinna

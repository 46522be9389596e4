// Checks the options that tell speakers apart.
#include <algorithm>
#include <cmath>

#include "api/arguments.h"
#include "core/text.h"

namespace pinna {
namespace {

constexpr int64_t max_speakers = 100;
constexpr int64_t max_voices = 1000;
constexpr int64_t max_name_bytes = 256;
constexpr int64_t max_embedding_width = 1 << 16;

std::string read_name(const char* given, const std::string& which) {
  const std::string what = "the name of " + which;
  std::string name(trim(read_text(what.c_str(), given, max_name_bytes)));
  if (name.empty()) fail(ErrorCode::invalid_argument, which, " has no name");
  if (std::ranges::any_of(name, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; })) {
    fail(ErrorCode::invalid_argument, what, " has a control character");
  }
  if (name.find_first_not_of("0123456789") == std::string::npos) {
    fail(ErrorCode::invalid_argument, what, " is ", name, ", but numbers label the speakers who are not enrolled");
  }
  return name;
}

std::vector<float> read_embedding(const pinna_voice& voice, const std::string& which) {
  if (voice.embedding == nullptr || voice.width == 0) fail(ErrorCode::invalid_argument, which, " has no embedding");
  check_range("the width of an embedding", static_cast<double>(voice.width), 1, max_embedding_width);
  std::vector<float> embedding(voice.embedding, voice.embedding + voice.width);
  double squares = 0;
  for (const double value : embedding) squares += value * value;
  if (!std::isnormal(squares)) fail(ErrorCode::invalid_argument, "the embedding of ", which, " is zero or not finite");
  for (float& value : embedding) value = static_cast<float>(value / std::sqrt(squares));
  return embedding;
}

}  // namespace

SpeakerOptions read_speaker_options(const pinna_transcribe_options& options) {
  check_range("the number of speakers", options.speaker_count, 0, max_speakers);
  check_range("the number of voices", static_cast<double>(options.voice_count), 0, max_voices);
  if (options.voice_count > 0 && options.voices == nullptr) {
    fail(ErrorCode::invalid_argument, "the list of voices is null");
  }
  SpeakerOptions speakers{.model = options.speaker_model,
                          .count = options.speaker_count,
                          .separate_channels = options.separate_channels != 0};
  for (size_t index = 0; index < options.voice_count; ++index) {
    const pinna_voice& voice = options.voices[index];
    const std::string which = concat("voice ", index + 1);
    speakers.voices.push_back({read_name(voice.name, which), read_embedding(voice, which)});
  }
  return speakers;
}

}  // namespace pinna

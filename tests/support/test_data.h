// Where the tests find real weights and real speech. scripts/test puts both there.
#pragma once

#include <cstdlib>
#include <string>

namespace pinna::test {

inline std::string environment_or(const char* name, const std::string& otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

// The folder of openai/whisper-tiny.
inline std::string tiny_model() {
  const std::string cache = environment_or("XDG_CACHE_HOME", environment_or("HOME", "") + "/.cache");
  return environment_or("PINNA_TEST_MODEL", cache + "/pinna/models/tiny");
}

// A file of Debian's pocketsphinx-testdata, such as "cards/001.wav".
inline std::string speech_file(const std::string& name) {
  return environment_or("PINNA_TEST_SPEECH", "/usr/share/pocketsphinx/test/data") + "/" + name;
}

// A sentence of "Sense and Sensibility": "0870", "0880", "0890", "0920" or "0930".
inline std::string book_sentence(const std::string& number) {
  return speech_file("librivox/sense_and_sensibility_01_austen_64kb-" + number + ".wav");
}

}  // namespace pinna::test

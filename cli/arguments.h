// Parses the command line.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "cli/common/audio_input.h"
#include "cli/common/model_store.h"
#include "cli/common/writers.h"
#include "pinna/pinna.hpp"

namespace pinna::demo {

enum class Command { transcribe, listen, encode, inspect, pull, devices, pack, doctor, convert, align, diarize, embed };

struct VoiceClip {
  std::string name;
  std::string path;
};

// Flags write straight into the library's option structs. Strings are kept beside those structs, which hold only
// pointers; Session connects the two.
struct Arguments {
  Command command = Command::transcribe;
  std::vector<std::string> operands;
  std::string help;  // After --help or --version, this holds the text to print, and nothing else is done.
  bool quiet = false;
  bool verbose = false;
  bool print_progress = false;

  EngineOptions engine;
  ModelOptions loading;
  std::string model = default_model;
  std::string kernel_set;

  TranscribeOptions decoding;
  std::string language;  // If this is empty, the model chooses.
  std::string prompt;
  std::vector<std::string> boost;
  std::string commands_file;
  std::string templates_file;
  std::string align_model;
  std::string speaker_model;  // If this is empty, a transcript is not diarized.
  std::vector<VoiceClip> voices;
  std::vector<std::string> script_files;  // The first script belongs to the first input, and so on.

  InputOptions input;
  std::vector<Format> formats;
  std::vector<std::string> output_names;  // The first -of name belongs to the first input, and so on.
  std::string output_folder;
  std::string packed_file;
  bool timestamps = true;
  int32_t max_characters = 0;
  bool builds_cues = false;
  CueOptions cues;
  std::string encoding;

  EncodeOptions encoder;

  StreamOptions stream;
  std::string microphone;
  std::string played_file;
  int32_t block_ms = 20;
  int32_t speed = 1;
  bool json_events = false;
  bool list_microphones = false;
};

// `words` is main's argv. Throws UsageError if the command line is wrong.
Arguments parse_arguments(std::span<char*> words);

}  // namespace pinna::demo

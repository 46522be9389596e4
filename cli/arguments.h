// What the command line asks for.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "cli/common/model_store.h"
#include "cli/common/writers.h"
#include "pinna/pinna.hpp"

namespace pinna::demo {

enum class Command { transcribe, listen, encode, pull, devices };

// The library's options are filled in directly, but for their strings, which are kept here.
struct Arguments {
  Command command = Command::transcribe;
  std::vector<std::string> operands;
  std::string help;  // if that was asked for, or the version: print it and do no more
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

  std::vector<Format> formats;
  std::vector<std::string> output_names;  // for the inputs, in order
  std::string output_folder;
  bool timestamps = true;
  int32_t max_characters = 0;

  StreamOptions stream;
  std::string microphone;
  std::string played_file;
  int32_t block_ms = 20;
  int32_t speed = 1;
  bool json_events = false;
  bool list_microphones = false;
};

// Throws UsageError.
Arguments parse_arguments(std::span<char*> words);

}  // namespace pinna::demo

// The models that the programs know by name, and where they are kept.
#pragma once

#include <array>
#include <string>

namespace pinna::demo {

struct PublishedModel {
  const char* name;
  const char* repository;  // This is the OWNER/REPOSITORY on the Hugging Face hub.
  int megabytes;           // This is the size of the download.
};

constexpr const char* default_model = "base";
constexpr const char* default_speaker_model = "campplus";

constexpr auto published_models = std::to_array<PublishedModel>({
    {"tiny", "openai/whisper-tiny", 150},
    {"base", "openai/whisper-base", 290},
    {"small", "openai/whisper-small", 970},
    {"medium", "openai/whisper-medium", 3100},
    {"large-v3-turbo", "openai/whisper-large-v3-turbo", 1600},
    {"large-v3", "openai/whisper-large-v3", 3100},
    {"large-v2", "openai/whisper-large-v2", 6200},
    {"large-v1", "openai/whisper-large", 6200},
    {"tiny.en", "openai/whisper-tiny.en", 150},
    {"base.en", "openai/whisper-base.en", 290},
    {"small.en", "openai/whisper-small.en", 970},
    {"medium.en", "openai/whisper-medium.en", 3100},
    {"distil-small.en", "distil-whisper/distil-small.en", 330},
    {"distil-medium.en", "distil-whisper/distil-medium.en", 790},
    {"distil-large-v2", "distil-whisper/distil-large-v2", 1500},
    {"distil-large-v3", "distil-whisper/distil-large-v3", 1500},
    {"parakeet-tdt-0.6b-v3", "nvidia/parakeet-tdt-0.6b-v3", 2500},
    {"parakeet-tdt-0.6b-v2", "nvidia/parakeet-tdt-0.6b-v2", 2500},
    {"parakeet-ctc-0.6b", "nvidia/parakeet-ctc-0.6b", 2400},
    {"parakeet-tdt_ctc-110m", "nvidia/parakeet-tdt_ctc-110m", 460},
    {"nemotron-speech-streaming-en-0.6b", "nvidia/nemotron-speech-streaming-en-0.6b", 2500},
    {"nemotron-3.5-asr-streaming-0.6b", "nvidia/nemotron-3.5-asr-streaming-0.6b", 2500},
    {"wav2vec2-base", "facebook/wav2vec2-base-960h", 380},
});

// This is apart from the others, because it cannot transcribe.
constexpr PublishedModel published_speaker_model{default_speaker_model, "funasr/campplus", 28};

struct ModelLocation {
  std::string path;  // The library loads this file or folder.
  std::string
      repository;  // The model can be downloaded from here to `path`. It is empty if Pinna does not manage `path`.
};

// Returns the place in Pinna's cache for a published model's name or an OWNER/REPOSITORY. Fails on any other name.
ModelLocation locate_download(const std::string& name);

// Finds a model by a published name, a path or an OWNER/REPOSITORY. A model that is not in Pinna's cache is looked for
// in huggingface_hub's. Only for a published name may the result not exist yet, and it must then be downloaded.
ModelLocation locate_model(const std::string& name_or_path);

// Returns the folder in which the library may keep compiled GPU pipelines, or an empty string if it cannot be made.
std::string pipeline_cache_folder();

}  // namespace pinna::demo

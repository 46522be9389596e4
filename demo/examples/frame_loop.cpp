// A game's loop: the model comes from memory, as from a pack file, and no frame waits for speech recognition.
// Usage: pinna-example-frame-loop MODEL AUDIO, where MODEL is a ggml file or a Hugging Face folder
#include <pinna/pinna.hpp>

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

namespace {

// This stands in for a game's asset loader. Only a ggml model is a single file, so a folder gives no bytes here and is
// loaded by its path.
std::string read_asset(const std::filesystem::path& path) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  std::string bytes(error ? 0 : size, '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  return bytes;
}

struct Subtitles {
  pinna_job job = 0;
  pinna_event_type ending = 0;

  // The game calls this once a frame. Polling never blocks.
  void update(pinna::Engine& engine, int frame) {
    while (const pinna_event* event = engine.poll()) {
      if (event->job != job) continue;
      if (event->type == PINNA_EVENT_SEGMENT) std::printf("frame %d:%s\n", frame, event->text);
      if (event->type == PINNA_EVENT_FAILED) std::fprintf(stderr, "%s\n", event->text);
      if (pinna::is_final(*event)) ending = event->type;
    }
  }
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  // The engine borrows these bytes, so they are declared first and outlive it.
  const std::string asset = read_asset(argv[1]);

  pinna::EngineOptions engine_options;
  engine_options.low_priority = PINNA_ON;  // The game's own threads take priority over the engine's.
  pinna::Engine engine(engine_options);

  pinna::ModelOptions model_options;
  model_options.path = asset.empty() ? argv[1] : nullptr;
  model_options.data = asset.empty() ? nullptr : asset.data();
  model_options.data_size = asset.size();
  const pinna_model model = engine.load_model(model_options).model;

  Subtitles subtitles{engine.transcribe(model, pinna::audio_file(argv[2]))};
  auto next_frame = std::chrono::steady_clock::now();
  for (int frame = 0; subtitles.job != 0 && subtitles.ending == 0; ++frame) {
    subtitles.update(engine, frame);
    // The game would draw here.
    std::this_thread::sleep_until(next_frame += std::chrono::microseconds(1'000'000 / 60));
  }
  return subtitles.ending == PINNA_EVENT_DONE ? 0 : 1;
}

// pinna-bench-audio measures what comes before a model: decoding, resampling, log-mel features and the VAD.
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>

#include "audio/log_mel_extractor.h"
#include "audio/resampler.h"
#include "core/error.h"
#include "pipelines/feature_stream.h"
#include "platform/shared_library.h"

namespace pinna::bench {
namespace {

constexpr const char* usage = R"(Usage: pinna-bench-audio FILE...
Prints, in times real time, the speed of the resampler beside that of soxr, and of reading and analysing each file.
For one core, run it under `taskset -c 0`.
)";

constexpr int timed_runs = 5;
constexpr int cd_rate = 44100;
constexpr int tone_seconds = 60;
constexpr int64_t mels = 80;
constexpr int64_t chunk_frames = 3000;

// `work` returns the seconds of audio that it went through. The best run counts.
template <class Work>
void print_speed(const char* name, const Work& work) {
  double best = 0;
  for (int run = 0; run < timed_runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    const double seconds = work();
    best = std::max(best, seconds / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::printf("%7.0f  %s\n", best, name);
}

void time_resamplers() {
  std::vector<float> tone(size_t{cd_rate} * tone_seconds);
  for (size_t index = 0; index < tone.size(); ++index) tone[index] = std::sin(0.1F * index);
  std::vector<float> out;
  print_speed("resampling 44.1 kHz to 16 kHz", [&] {
    Resampler resampler(cd_rate, speech_rate);
    out.clear();
    for (size_t from = 0; from < tone.size(); from += cd_rate) resampler.push({&tone[from], cd_rate}, out);
    resampler.flush(out);
    return tone_seconds;
  });

  // With null for its three specifications, soxr resamples floats in its HQ quality.
  using OneShot = const char* (*)(double, double, unsigned, const void*, size_t, size_t*, void*, size_t, size_t*,
                                  const void*, const void*, const void*);
  try {
    const auto soxr = reinterpret_cast<OneShot>(SharedLibrary(std::array{"libsoxr.so.0"}).find("soxr_oneshot"));
    print_speed("the same with soxr's HQ", [&] {
      soxr(cd_rate, speech_rate, 1, tone.data(), tone.size(), nullptr, out.data(), out.size(), nullptr, nullptr,
           nullptr, nullptr);
      return tone_seconds;
    });
  } catch (const Error& error) {
    std::printf("soxr is left out: %s\n", error.what());
  }
}

class IgnoredEvents final : public EventSink {
  void report(Event /*event*/) override {}
};

double read_and_analyse(const char* path) {
  const std::unique_ptr<AudioSource> audio = open_audio_file(path);
  const LogMelExtractor extractor(mels);
  IgnoredEvents sink;
  FeatureStream stream(*audio, extractor, chunk_frames, reader_options({}), sink, {});
  for (AudioChunk chunk = stream.read(0); chunk.length() > 0;) chunk = stream.read(chunk.to);
  return static_cast<double>(stream.finish()) / 1000;
}

}  // namespace
}  // namespace pinna::bench

int main(int count, char** arguments) try {
  if (count < 2) {
    std::fputs(pinna::bench::usage, stderr);
    return 2;
  }
  pinna::bench::time_resamplers();
  for (const char* path : std::span(arguments, count).subspan(1)) {
    pinna::bench::print_speed(path, [&] { return pinna::bench::read_and_analyse(path); });
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

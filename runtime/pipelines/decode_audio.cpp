#include "pipelines/decode_audio.h"

#include "audio/audio_reader.h"
#include "core/cancel.h"

namespace pinna {

Event decode_audio(AudioSource& audio, const std::function<bool(std::span<const float>)>& write, EventSink& sink,
                   const std::stop_token& stop) {
  // Blocks are short, because the audio may come from a pipe as it is being recorded.
  constexpr int64_t block_ms = 20;
  AudioReader reader(audio.sample_rate(), audio.channels(), {.block_ms = block_ms});
  while (true) {
    check_cancelled(stop);
    AudioBlock block = reader.convert(reader.fetch(audio));
    for (std::string& warning : block.warnings) sink.on_warning(std::move(warning));
    const bool wants_more = block.samples.empty() || write(block.samples);
    if (block.failure) std::rethrow_exception(block.failure);
    if (block.last || !wants_more) return done_event(ms_from_samples(block.position), false);
  }
}

}  // namespace pinna

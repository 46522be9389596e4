#include "pipelines/speakers/diarization.h"

#include <numeric>

#include "pipelines/feature_stream.h"
#include "pipelines/speakers/clustering.h"
#include "pipelines/speakers/enrolled_voices.h"
#include "pipelines/speakers/turns.h"

namespace pinna {
namespace {

constexpr int64_t diarized_chunk_frames = 3000;
constexpr int64_t shortest_clip_ms = 100;

// Speakers without a name are numbered in the order in which they first speak.
std::vector<Turn> to_turns(std::span<const SpeakerRange> ranges, std::vector<std::string> labels, int64_t offset_ms) {
  std::vector<Turn> turns;
  int numbered = 0;
  for (const SpeakerRange& range : ranges) {
    std::string& label = labels[range.speaker];
    if (label.empty()) label = concat(numbered++);
    append_turn(turns, {offset_ms + range.from * frame_ms, offset_ms + range.to * frame_ms, label});
  }
  return turns;
}

// The VAD misses the breath and the soft sounds at either end of speech. Turns that are close share the pause.
void pad_turns(std::span<Turn> turns, int64_t earliest_ms, int64_t latest_ms) {
  constexpr int64_t padding_ms = 200;
  for (size_t index = 0; index < turns.size(); ++index) {
    Turn& turn = turns[index];
    const int64_t limit_ms = index + 1 < turns.size() ? std::midpoint(turn.to_ms, turns[index + 1].from_ms) : latest_ms;
    turn.from_ms = std::max(turn.from_ms - padding_ms, earliest_ms);
    turn.to_ms = std::min(turn.to_ms + padding_ms, limit_ms);
    earliest_ms = limit_ms;
  }
}

// Returns the chunk's features without the last frames, which reach past the audio's end.
std::span<const float> whole_frames(const AudioChunk& chunk, int64_t reach) {
  int64_t frames = chunk.length();
  if (chunk.ends_in_pause) {
    const int64_t samples = frames * frame_samples + std::ssize(chunk.tail_samples);
    frames = samples < reach ? 0 : std::min((samples - reach) / frame_samples + 1, frames);
  }
  return std::span(chunk.features).first(frames * chunk.feature_width);
}

}  // namespace

Event diarize_recording(SpeechModel& model, AudioSource& audio, const TranscribeOptions& options, EventSink& sink,
                        const JobContext& job_context) {
  WindowEmbedder embedder(model.speaker_encoder(), job_context);
  const SpeakerOptions& wanted = options.speakers;
  const std::vector<Cluster> enrolled = enrolled_clusters(wanted.voices, model.info().width);
  FeatureStream stream(audio, model.features(), diarized_chunk_frames, reader_options(options), sink, job_context.stop);
  int64_t seek = 0;
  for (AudioChunk chunk = stream.read(seek); chunk.length() > 0; chunk = stream.read(seek)) {
    seek = embedder.add(chunk);
    stream.report_progress(seek);
  }

  const std::vector<SpeechWindow> windows = embedder.finish();
  const std::vector<Cluster> speakers = find_speakers(windows, wanted.count, job_context.stop);
  std::vector<Turn> turns =
      to_turns(assign_speech(windows, speakers), name_speakers(speakers, wanted.voices, enrolled), options.offset_ms);
  pad_turns(turns, options.offset_ms, options.offset_ms + seek * frame_ms);
  for (const Turn& turn : turns) sink.report(turn_event(turn));
  return done_event(stream.finish(), turns.empty());
}

// A recording that is longer than the model's window gets the mean of its chunks' embeddings.
Event embed_recording(SpeechModel& model, AudioSource& audio, bool use_vad, EventSink& sink,
                      const JobContext& job_context) {
  SpeakerEncoder& encoder = model.speaker_encoder();
  FeatureStream stream(audio, model.features(), model.info().max_chunk_frames(), reader_options({.use_vad = use_vad}),
                       sink, job_context.stop);
  Embedding sum(model.info().width);
  bool has_speech = false;
  for (AudioChunk chunk = stream.read(0); chunk.length() * frame_ms >= shortest_clip_ms;
       chunk = stream.read(chunk.to)) {
    const Embedding own = encoder.embed_clip(whole_frames(chunk, model.features().reach()), job_context);
    for (size_t index = 0; index < sum.size(); ++index) sum[index] += static_cast<float>(chunk.length()) * own[index];
    has_speech |= !chunk.speech.empty();
    stream.report_progress(chunk.to);
  }
  Event done = done_event(stream.finish(), !has_speech);
  if (done.content.to_ms < shortest_clip_ms) {
    fail(ErrorCode::invalid_argument, "the audio lasts ", done.content.to_ms, " ms, and an embedding needs at least ",
         shortest_clip_ms);
  }
  if (!has_speech) sink.on_warning("the VAD found no speech, so the embedding may not be that of a voice");
  normalise(sum);
  done.frame_width = std::ssize(sum);
  done.frames = std::move(sum);
  return done;
}

}  // namespace pinna

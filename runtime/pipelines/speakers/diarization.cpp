#include "pipelines/speakers/diarization.h"

#include "pipelines/feature_stream.h"
#include "pipelines/speakers/clustering.h"
#include "pipelines/speakers/enrolled_voices.h"
#include "pipelines/speakers/turns.h"

namespace pinna {
namespace {

constexpr int64_t chunk_frames = 3000;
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
  FeatureStream stream(audio, model.features(), chunk_frames, reader_options(options), sink, job_context.stop);
  for (AudioChunk chunk = stream.read(0); chunk.length() > 0;) {
    const int64_t next = embedder.add(chunk);
    stream.report_progress(next);
    chunk = stream.read(next);
  }

  const std::vector<SpeechWindow> windows = embedder.finish();
  const std::vector<Cluster> speakers = find_speakers(windows, wanted.count, job_context.stop);
  const std::vector<Turn> turns =
      to_turns(assign_speech(windows, speakers), name_speakers(speakers, wanted.voices, enrolled), options.offset_ms);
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
  normalise(sum);
  done.frame_width = std::ssize(sum);
  done.frames = std::move(sum);
  return done;
}

}  // namespace pinna

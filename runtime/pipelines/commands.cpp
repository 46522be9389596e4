#include "pipelines/commands.h"

#include "pipelines/feature_stream.h"
#include "pipelines/live/stream.h"
#include "pipelines/live/utterances.h"

namespace pinna {
namespace {

// Turns a live stream's events into those of a file job.
class FileEvents final : public EventSink {
 public:
  explicit FileEvents(EventSink& sink) : sink_(sink) {}

  bool found_speech() const { return found_speech_; }

  void report(Event event) override {
    if (event.type == EventType::speech_ended)
      sink_.report_span(EventType::speech, event.content.from_ms, event.content.to_ms);
    if (event.type != EventType::command) return;
    found_speech_ = true;
    sink_.report(std::move(event));
  }

 private:
  EventSink& sink_;
  bool found_speech_ = false;
};

}  // namespace

Event find_commands(SpeechModel& model, AudioSource& audio, const TranscribeOptions& options, EventSink& sink,
                    const JobContext& job_context) {
  const StreamOptions defaults;
  const auto recogniser = make_phrase_recogniser(model, options, defaults.fitted_window, sink, job_context);
  FileEvents events(sink);
  Utterances utterances(*recogniser, {defaults.pause_ms}, job_context.stop, events);
  utterances.set_commands(options.commands);
  utterances.break_off(Utterances::Break::end_of_audio, samples_from_ms(options.offset_ms));

  AudioReader reader(audio.sample_rate(), audio.channels(), reader_options(options));
  int64_t expected_ms = audio.expected_frames().value_or(0) * 1000 / audio.sample_rate();
  if (options.duration_ms > 0) expected_ms = std::min(expected_ms, options.offset_ms + options.duration_ms);
  AudioBlock block;
  while (!block.last) {
    check_cancelled(job_context.stop);
    block = reader.convert(reader.fetch(audio));
    reader.run_vad(block);
    for (std::string& warning : block.warnings) sink.on_warning(std::move(warning));
    utterances.push(block.samples, block.speech_probabilities);
    const int64_t ms = ms_from_samples(block.position);
    sink.on_progress(expected_ms > 0 ? std::min(1.0F * ms / expected_ms, 1.0F) : -1, ms);
  }
  utterances.break_off(Utterances::Break::end_of_audio, 0);
  if (block.failure) std::rethrow_exception(block.failure);
  if (!utterances.found_clear_speech()) sink.warn_if_audible(reader.audible_ms());
  return done_event(ms_from_samples(block.position), !events.found_speech());
}

}  // namespace pinna

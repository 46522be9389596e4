#include "engine/live_stream.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "audio/audio_converter.h"
#include "engine/live_utterances.h"
#include "models/silero/weights.h"
#include "pipelines/live/budget.h"
#include "platform/thread.h"

namespace pinna {
namespace {

using Clock = Budget::Clock;
using Break = Utterances::Break;
using Spare = Utterances::Spare;
using namespace std::chrono_literals;

constexpr int64_t file_block_frames = 16384;
constexpr std::chrono::milliseconds retry_interval = 5ms;

// Or fails as `cancelled`.
void sleep_until(Clock::time_point time, const std::stop_token& stop) {
  if (time <= Clock::now()) return check_cancelled(stop);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_until(lock, stop, time, [] { return false; });
  check_cancelled(stop);
}

// Takes unbroken audio of any layout to `Utterances`.
class Stretch {
 public:
  Stretch(int sample_rate, int channels, int64_t first_frame, bool detect_speech)
      : converter_(sample_rate, channels, first_frame) {
    if (detect_speech) detector_.emplace(vad_weights());
  }

  // A `last` block also brings out all that is held back.
  void feed(std::span<const float> interleaved, bool last, Utterances& utterances) {
    samples_.clear();
    probabilities_.clear();
    converter_.push(interleaved, samples_);
    if (last) converter_.flush(samples_);
    if (detector_) {
      detector_->push(samples_, probabilities_);
      if (last) detector_->flush(probabilities_);
    } else {
      undetected_ += std::ssize(samples_) + (last ? vad_chunk - 1 : 0);
      probabilities_.assign(undetected_ / vad_chunk, 1);
      undetected_ %= vad_chunk;
    }
    utterances.hear(samples_, probabilities_);
  }

 private:
  AudioConverter converter_;
  std::optional<Vad> detector_;
  int64_t undetected_ = 0;  // without a detector, every chunk counts as speech
  std::vector<float> samples_;
  std::vector<float> probabilities_;
};

class Stream {
 public:
  Stream(PhraseRecogniser& recogniser, LiveInput& input, const StreamOptions& options,
         const TranscribeOptions& decoding, Job& job)
      : input_(input),
        job_(job),
        stop_(job.context().stop),
        detect_speech_(decoding.detect_speech),
        budget_(options.budget),
        utterances_(recogniser, {options.pause_ms, options.tentative}, stop_,
                    [this](Event event) { report(std::move(event)); }) {
    utterances_.set_commands(decoding.commands);
  }

  AudioSummary run() {
    for (LiveInput::Block block;;) {
      check_cancelled(stop_);
      // The pass that a loss forces comes before the choice of where to go on, or it could cause the next loss.
      if (const std::optional<int64_t> frame = input_.overrun(); frame && stretch_) end_stretch(Break::loss, *frame);
      input_.take(block);
      if (block.from > block.lost_from) skip(block.lost_from, block.from);
      if (!block.samples.empty()) feed(block);
      if (block.request && block.request->kind == StreamRequest::Kind::set_commands) {
        set_commands(block.request->commands);
      } else if (block.request && block.request->kind == StreamRequest::Kind::end_utterance) {
        end_stretch(Break::end_of_utterance, block.request->frame);
      } else if (block.request) {
        end_stretch(Break::end_of_audio, block.request->frame);
        return {ms_at(block.request->frame), !found_speech_};
      }
      if (block.caught_up) idle();
    }
  }

 private:
  int64_t ms_at(int64_t frame) const { return frame * 1000 / input_.sample_rate(); }

  void report(Event event) {
    if (event.type == EventType::command) event.command_list = list_in_use_;
    found_speech_ |= event.type == EventType::segment || event.type == EventType::command;
    spare_passes_fit_ |= event.type == EventType::segment || event.type == EventType::utterance_done;
    job_.report(std::move(event));
  }

  template <class Work>
  void spend(const Work& work) {
    sleep_until(budget_.next_needed_work(), stop_);
    const Clock::time_point start = Clock::now();
    work();
    budget_.charge_needed_work(start, Clock::now());
  }

  void feed(const LiveInput::Block& block) {
    if (!stretch_) stretch_.emplace(input_.sample_rate(), input_.channels(), block.from, detect_speech_);
    spend([&] { stretch_->feed(block.samples, false, utterances_); });
  }

  void end_stretch(Break reason, int64_t next_frame) {
    spend([&] {
      if (stretch_) stretch_->feed({}, true, utterances_);
      stretch_.reset();
      utterances_.break_off(reason, next_frame * speech_rate / input_.sample_rate());
    });
  }

  void skip(int64_t from_frame, int64_t to_frame) {
    end_stretch(Break::loss, to_frame);
    job_.report({.type = EventType::dropped, .content = {.from_ms = ms_at(from_frame), .to_ms = ms_at(to_frame)}});
  }

  // A list that the model cannot take must not end the listening, and the app's call has long returned.
  void set_commands(const std::vector<std::string>& commands) {
    ++latest_list_;
    spare_passes_fit_ = true;
    try {
      utterances_.set_commands(commands);
      list_in_use_ = latest_list_;
    } catch (const Error& error) {
      job_.report({.type = EventType::warning,
                   .error = error.code(),
                   .content = {.text = concat("the commands were not changed: ", error.what())},
                   .command_list = latest_list_});
    }
  }

  void idle() {
    const Spare spare = utterances_.spare_pass();
    const Clock::time_point start = Clock::now();
    if (spare == Spare::none || !spare_passes_fit_ || start < budget_.next_spare_work()) return input_.wait(stop_);
    run_spare_pass(spare);
    budget_.charge_spare_work(start, Clock::now());
  }

  // A spare pass must cost no audio, and when the app ends the utterance a tentative one is only in the way.
  void run_spare_pass(Spare spare) {
    std::stop_source source;
    const std::stop_callback forward(stop_, [&source] { source.request_stop(); });
    const std::jthread watcher = start_thread([&](const std::stop_token& pass_over) {
      if (input_.wait_until_pressed(spare == Spare::tentative, pass_over)) source.request_stop();
    });
    try {
      utterances_.run_spare_pass(source.get_token());
    } catch (const Error& error) {
      if (error.code() != ErrorCode::cancelled) throw;
      spare_passes_fit_ = false;
    }
  }

  LiveInput& input_;
  Job& job_;
  const std::stop_token stop_;
  const bool detect_speech_;
  Budget budget_;
  Utterances utterances_;
  std::optional<Stretch> stretch_;
  bool found_speech_ = false;
  bool spare_passes_fit_ = true;  // once one is broken off, those over the growing window would be too
  int64_t latest_list_ = 0;
  int64_t list_in_use_ = 0;
};

// What the app's calls and the job share.
struct OpenStream {
  OpenStream(StreamTable& table, const StreamOptions& options)
      : input(options.sample_rate, options.channels, options.backlog_ms), entry(table, input) {}

  LiveInput input;
  StreamTable::Entry entry;
};

}  // namespace

Handle open_stream(Engine& engine, Handle model, const StreamOptions& options, TranscribeOptions decoding,
                   VadNeed detector) {
  const auto stream = std::make_shared<OpenStream>(engine.streams(), options);
  auto work = [stream, options, wanted = std::move(decoding), detector](SpeechModel& loaded, Job& job) mutable {
    check_vad_available(wanted, detector, job);
    const auto recogniser =
        loaded.recognise_phrases(wanted, options.fitted_window, job, job.context().at_least(Priority::live));
    return done_event(run_stream(*recogniser, stream->input, options, wanted, job));
  };
  const Handle job = engine.start_on_model(model, JobKind::immediate, std::move(work));
  stream->entry.publish(job);
  return job;
}

AudioSummary run_stream(PhraseRecogniser& recogniser, LiveInput& input, const StreamOptions& options,
                        const TranscribeOptions& decoding, Job& job) {
  return Stream(recogniser, input, options, decoding, job).run();
}

AudioSummary find_commands(SpeechModel& model, AudioSource& audio, const TranscribeOptions& options, Job& job) {
  const std::stop_token& stop = job.context().stop;
  const StreamOptions defaults;
  const auto recogniser = model.recognise_phrases(options, defaults.fitted_window, job, job.context());
  bool found_speech = false;
  Utterances utterances(*recogniser, {defaults.pause_ms}, stop, [&](Event event) {
    if (event.type == EventType::speech_ended) job.on_speech(event.content.from_ms, event.content.to_ms);
    if (event.type != EventType::command) return;
    found_speech = true;
    job.report(std::move(event));
  });
  utterances.set_commands(options.commands);
  utterances.break_off(Break::end_of_audio, samples_from_ms(options.offset_ms));

  const int64_t rate = audio.sample_rate();
  const int64_t first = options.offset_ms * rate / 1000;
  const int64_t end = options.duration_ms > 0 ? first + options.duration_ms * rate / 1000 : INT64_MAX;
  const int64_t expected = std::min(audio.expected_frames().value_or(0), end);
  Stretch stretch(audio.sample_rate(), audio.channels(), first, options.detect_speech);
  std::vector<float> block(file_block_frames * audio.channels());
  int64_t position = 0;
  for (int64_t frames = 0; position < end; position += frames) {
    frames = audio.read(block.data(), std::min(file_block_frames, (position < first ? first : end) - position));
    if (frames == AudioSource::end) break;
    sleep_until(Clock::now() + (frames == 0 ? retry_interval : 0ms), stop);
    if (position < first) continue;
    stretch.feed(std::span(block).first(frames * audio.channels()), false, utterances);
    job.on_progress(expected > 0 ? std::min(1.0F * position / expected, 1.0F) : -1, position * 1000 / rate);
  }
  stretch.feed({}, true, utterances);
  utterances.break_off(Break::end_of_audio, 0);
  if (position < end) {
    for (std::string& warning : audio.take_warnings()) job.on_warning(std::move(warning));
  }
  return {position * 1000 / rate, !found_speech};
}

}  // namespace pinna

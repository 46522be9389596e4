#include "pipelines/live/stream.h"

#include <chrono>

#include "pipelines/feature_stream.h"
#include "pipelines/live/budget.h"
#include "pipelines/live/streamed_utterances.h"
#include "pipelines/speakers/live_speakers.h"
#include "platform/thread.h"

namespace pinna {
namespace {

using Clock = Budget::Clock;
using Break = Utterances::Break;
using Speculation = Utterances::Speculation;

// Sleeps until the time, or fails as `cancelled`.
void sleep_until(Clock::time_point time, const std::stop_token& stop) {
  if (time <= Clock::now()) return check_cancelled(stop);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_until(lock, stop, time, [] { return false; });
  check_cancelled(stop);
}

class Stream final : EventSink {
 public:
  Stream(PhraseRecogniser& recogniser, LiveInput& input, const StreamOptions& options,
         const TranscribeOptions& decoding, EventSink& sink, std::stop_token stop, StreamRecogniser* cached,
         LiveSpeakers* speakers)
      : input_(input),
        sink_(sink),
        speakers_(speakers),
        stop_(std::move(stop)),
        vad_(reader_options(decoding).vad),
        budget_(options.budget),
        utterances_(recogniser, {options.pause_ms, options.tentative}, stop_, *this) {
    utterances_.set_commands(decoding.commands);
    if (cached != nullptr)
      streamed_.emplace(*cached, Utterances::Options{options.pause_ms, options.tentative},
                        static_cast<EventSink&>(*this));
    streams_text_ = streamed_ && decoding.commands.empty();
  }

  Event run() {
    for (LiveInput::Block block;;) {
      check_cancelled(stop_);
      // A loss forces a final pass. That must run before the input chooses where to go on, or the time that it takes
      // could cause the next loss.
      if (const std::optional<int64_t> frame = input_.overrun(); frame && reader_) break_off(Break::loss, *frame);
      input_.take(block);
      if (block.from > block.lost_from) skip(block.lost_from, block.from);
      if (!block.samples.empty()) feed(block);
      if (block.request && block.request->kind == StreamRequest::Kind::set_commands) {
        set_commands(block.request->commands, block.request->frame);
      } else if (block.request && block.request->kind == StreamRequest::Kind::end_utterance) {
        break_off(Break::end_of_utterance, block.request->frame);
      } else if (block.request) {
        break_off(Break::end_of_audio, block.request->frame);
        if (!utterances_.found_clear_speech() && !(streamed_ && streamed_->found_clear_speech()))
          warn_if_audible(audible_ms_);
        return done_event(ms_at(block.request->frame), !found_speech_);
      }
      if (block.caught_up) idle();
    }
  }

 private:
  int64_t ms_at(int64_t frame) const { return frame * 1000 / input_.sample_rate(); }

  void report(Event event) override {
    if (event.type == EventType::command) event.command_list = list_in_use_;
    found_speech_ |= event.type == EventType::segment || event.type == EventType::command;
    speculation_fits_ |= event.type == EventType::segment || event.type == EventType::utterance_done;
    if (speakers_ != nullptr) return speakers_->report(std::move(event), sink_);
    sink_.report(std::move(event));
  }

  // Calls `use` with whichever of the two cuts the audio into utterances now.
  template <class Use>
  void with_utterances(const Use& use) {
    streams_text_ ? use(*streamed_) : use(utterances_);
  }

  // Runs work that final results need, once the budget allows it.
  template <class Work>
  void spend(const Work& work) {
    sleep_until(budget_.next_needed_work(), stop_);
    const Clock::time_point start = Clock::now();
    work();
    budget_.charge_needed_work(start, Clock::now());
  }

  // A sample that is not a number ends the stream, but only after the utterance before it has given its text.
  void read(std::span<const float> interleaved, bool last) {
    AudioBlock block = reader_->convert(interleaved, last);
    reader_->run_vad(block);
    if (speakers_ != nullptr) speakers_->hear(block);
    if (!block.warnings.empty() && !std::exchange(warned_of_audio_, true))
      on_warning(std::move(block.warnings.front()));
    with_utterances([&](auto& utterances) { utterances.push(block.samples, block.speech_probabilities); });
    if (!block.failure) return;
    with_utterances(
        [&](auto& utterances) { utterances.break_off(Break::end_of_audio, reader_from_ + block.position); });
    std::rethrow_exception(block.failure);
  }

  // Each run of unbroken audio gets a reader of its own, so that the resampler and the VAD start afresh after a break.
  void feed(const LiveInput::Block& block) {
    if (!reader_) {
      reader_.emplace(input_.sample_rate(), input_.channels(),
                      AudioReader::Options{.vad = vad_, .first_frame = block.from});
      reader_from_ = block.from * speech_rate / input_.sample_rate();
      if (speakers_ != nullptr) speakers_->restart(reader_from_);
    }
    spend([&] { read(block.samples, false); });
  }

  void break_off(Break reason, int64_t next_frame) {
    spend([&] {
      if (reader_) {
        read({}, true);
        audible_ms_ += reader_->audible_ms();
        reader_.reset();
      }
      const int64_t resume_at = next_frame * speech_rate / input_.sample_rate();
      with_utterances([&](auto& utterances) { utterances.break_off(reason, resume_at); });
    });
  }

  void skip(int64_t from_frame, int64_t to_frame) {
    break_off(Break::loss, to_frame);
    report_span(EventType::dropped, ms_at(from_frame), ms_at(to_frame));
  }

  // The app's call has long returned, and a list that the model cannot take must not end the stream. So it is a
  // warning.
  void set_commands(const Commands& commands, int64_t frame) {
    ++latest_list_;
    speculation_fits_ = true;
    try {
      utterances_.set_commands(commands);
      list_in_use_ = latest_list_;
    } catch (const Error& error) {
      report({.type = EventType::warning,
              .error = error.code(),
              .content = {.text = concat("the commands were not changed: ", error.what())},
              .command_list = latest_list_});
      return;
    }
    if (!streamed_ || streams_text_ == commands.empty()) return;
    // The first break ends any open utterance, and the second tells the other path where the audio goes on.
    break_off(Break::end_of_audio, frame);
    streams_text_ = commands.empty();
    break_off(Break::end_of_audio, frame);
  }

  void idle() {
    const Speculation due = utterances_.speculation();
    const Clock::time_point start = Clock::now();
    if (due == Speculation::none || !speculation_fits_ || start < budget_.next_speculative_work())
      return input_.wait(stop_);
    run_speculative_pass(due);
    budget_.charge_speculative_work(start, Clock::now());
  }

  // A watcher thread cancels the pass before the backlog can overflow. It also cancels a tentative pass when the app
  // ends the utterance, since that pass would only delay the final one.
  void run_speculative_pass(Speculation due) {
    std::stop_source source;
    const std::stop_callback forward(stop_, [&source] { source.request_stop(); });
    const std::jthread watcher = start_thread([&](const std::stop_token& pass_over) {
      if (input_.wait_until_pressed(due == Speculation::tentative, pass_over)) source.request_stop();
    });
    try {
      utterances_.run_speculative_pass(source.get_token());
    } catch (const Error& error) {
      if (error.code() != ErrorCode::cancelled) throw;
      speculation_fits_ = false;
    }
  }

  LiveInput& input_;
  EventSink& sink_;
  LiveSpeakers* const speakers_;
  const std::stop_token stop_;
  const VadWeights vad_;
  Budget budget_;
  Utterances utterances_;
  std::optional<StreamedUtterances> streamed_;
  bool streams_text_ = false;
  std::optional<AudioReader> reader_;
  int64_t reader_from_ = 0;  // The reader's first sample is here on the stream's timeline.
  int64_t audible_ms_ = 0;
  bool warned_of_audio_ = false;
  bool found_speech_ = false;
  // Once a speculative pass has been cancelled, later ones over the growing window would be too, so none is started
  // until the window moves on.
  bool speculation_fits_ = true;
  int64_t latest_list_ = 0;
  int64_t list_in_use_ = 0;
};

}  // namespace

Event run_stream(PhraseRecogniser& recogniser, LiveInput& input, const StreamOptions& options,
                 const TranscribeOptions& decoding, EventSink& sink, const std::stop_token& stop,
                 StreamRecogniser* cached, LiveSpeakers* speakers) {
  return Stream(recogniser, input, options, decoding, sink, stop, cached, speakers).run();
}

}  // namespace pinna

#include "pipelines/speakers/labelled_transcription.h"

#include <algorithm>
#include <map>
#include <utility>

#include "audio/channels.h"
#include "pipelines/speakers/turns.h"

namespace pinna {
namespace {

// Holds each channel's results until no other channel can give an earlier one.
class ChannelMerger {
 public:
  ChannelMerger(size_t channels, EventSink& sink) : sink_(sink), latest_start_ms_(channels), turns_(channels) {}

  void take(size_t channel, Event event) {
    if (event.type == EventType::language) {
      if (!std::exchange(reported_language_, true)) sink_.report(std::move(event));
      return;
    }
    Segment& content = event.content;
    set_speaker(content, concat(channel));
    if (event.type == EventType::speech)
      append_turn(turns_[channel], {content.from_ms, content.to_ms, content.speaker});
    if (!is_result(event)) return sink_.report(std::move(event));
    const int64_t start_ms = latest_start_ms_[channel] = std::max(latest_start_ms_[channel], content.from_ms);
    held_.emplace(std::pair(start_ms, channel), std::move(event));
    release_before(std::ranges::min(latest_start_ms_));
  }

  void finish() {
    release_before(INT64_MAX);
    std::vector<Turn> all;
    for (const std::vector<Turn>& turns : turns_) all.insert(all.end(), turns.begin(), turns.end());
    std::ranges::stable_sort(all, {}, &Turn::from_ms);
    for (const Turn& turn : all) sink_.report(turn_event(turn));
  }

 private:
  void release_before(int64_t ms) {
    while (!held_.empty() && held_.begin()->first.first < ms) {
      sink_.report(std::move(held_.extract(held_.begin()).mapped()));
    }
  }

  EventSink& sink_;
  bool reported_language_ = false;
  std::vector<int64_t> latest_start_ms_;
  std::multimap<std::pair<int64_t, size_t>, Event> held_;  // The key is the start and the channel.
  std::vector<std::vector<Turn>> turns_;
};

// Labelling needs word times, and asking for them must not change the text.
TranscribeOptions with_word_times(TranscribeOptions options) {
  if (!options.word_times && options.follows_reference()) {
    options.procedure = TranscribeOptions::Procedure::reference_fixed_seek;
  }
  options.word_times = true;
  return options;
}

}  // namespace

Event transcribe_channels(const Transcriber& transcribe, std::unique_ptr<AudioSource> audio,
                          const TranscribeOptions& options, ThreadPool& helpers, EventSink& sink,
                          const JobContext& job_context) {
  if (audio->channels() == 1) sink.on_warning("the audio has only one channel, so all of it is given one speaker");
  std::vector<Pipeline> pipelines(audio->channels());
  for (int channel = 0; channel < audio->channels(); ++channel) {
    pipelines[channel] = [&, channel](std::unique_ptr<AudioSource> all, EventSink& own, const JobContext& context) {
      return transcribe(*pick_channel(std::move(all), channel), options, own, context);
    };
  }
  ChannelMerger merger(pipelines.size(), sink);
  const auto take = [&merger](size_t channel, Event event) { merger.take(channel, std::move(event)); };
  BranchOutcome outcome = run_branches(isolate_channels(std::move(audio)), pipelines, take, helpers, sink, job_context);
  merger.finish();
  if (outcome.failure) std::rethrow_exception(outcome.failure);
  return std::move(outcome.done);
}

Event transcribe_speakers(const Transcriber& transcribe, const Pipeline& diarize, std::unique_ptr<AudioSource> audio,
                          const TranscribeOptions& options, ThreadPool& helpers, EventSink& sink,
                          const JobContext& job_context) {
  const Pipeline recognise = [&](std::unique_ptr<AudioSource> mono, EventSink& own, const JobContext& context) {
    return transcribe(*mono, with_word_times(options), own, context);
  };
  std::vector<Turn> turns;
  std::vector<Event> results;
  const auto take = [&](size_t branch, Event event) {
    if (event.type == EventType::turn) {
      turns.push_back({event.content.from_ms, event.content.to_ms, event.content.speaker});
    } else if (is_result(event)) {
      results.push_back(std::move(event));
    } else if (branch == 0) {
      sink.report(std::move(event));
    }
  };
  const std::array pipelines{recognise, diarize};
  const BranchOutcome outcome =
      run_branches(mix_channels(std::move(audio)), pipelines, take, helpers, sink, job_context);
  for (const Turn& turn : turns) sink.report(turn_event(turn));
  for (Event& result : results) report_labelled(std::move(result), turns, options.word_times, sink);
  if (outcome.failure) std::rethrow_exception(outcome.failure);
  return done_event(outcome.done.content.to_ms, results.empty());
}

}  // namespace pinna

#include "pipelines/speakers/branches.h"

#include <algorithm>
#include <set>

#include "audio/audio_splitter.h"
#include "core/cancel.h"

namespace pinna {
namespace {

class CallbackSink final : public EventSink {
 public:
  explicit CallbackSink(std::function<void(Event)> take) : take_(std::move(take)) {}
  void report(Event event) override { take_(std::move(event)); }

 private:
  std::function<void(Event)> take_;
};

// Makes the events of several threads into those of one job.
class Merger {
 public:
  Merger(size_t branches, const std::function<void(size_t, Event)>& take, EventSink& sink)
      : take_(take), sink_(sink), progress_(branches, Progress{0, 0}) {}

  void report(size_t branch, Event event) {
    const std::lock_guard lock(mutex_);
    if (event.type == EventType::progress) {
      progress_[branch] = {event.content.to_ms, event.progress};
      const auto [to_ms, fraction] = std::ranges::min(progress_);
      if (to_ms > 0) sink_.on_progress(fraction, to_ms);
    } else if (event.type != EventType::warning) {
      take_(branch, std::move(event));
    } else if (warnings_.insert(event.content.text).second) {
      sink_.report(std::move(event));
    }
  }

  void finish(size_t branch, const Event& done) {
    const std::lock_guard lock(mutex_);
    progress_[branch] = {done.content.to_ms, 1};
    outcome_.done.content.to_ms = std::max(outcome_.done.content.to_ms, done.content.to_ms);
    outcome_.done.no_speech &= done.no_speech;
  }

  void fail_with(const std::exception_ptr& failure, bool is_of_audio) {
    const std::lock_guard lock(mutex_);
    std::exception_ptr& first = is_of_audio ? outcome_.failure : fatal_;
    if (!first) first = failure;
  }

  BranchOutcome outcome() const {
    if (fatal_) std::rethrow_exception(fatal_);
    return outcome_;
  }

 private:
  using Progress = std::pair<int64_t, float>;  // These are the time that was reached, and the share of the work.

  const std::function<void(size_t, Event)>& take_;
  EventSink& sink_;
  std::mutex mutex_;
  std::vector<Progress> progress_;
  std::set<std::string> warnings_;
  BranchOutcome outcome_{done_event(0, true)};
  std::exception_ptr fatal_;
};

}  // namespace

BranchOutcome run_branches(std::unique_ptr<AudioSource> audio, std::span<const Pipeline> pipelines,
                           const std::function<void(size_t, Event)>& take, ThreadPool& helpers, EventSink& sink,
                           const JobContext& job_context) {
  AudioSplitter splitter(std::move(audio), pipelines.size());
  Merger merger(pipelines.size(), take, sink);
  std::stop_source stop;
  const auto stop_all = [&] {
    stop.request_stop();
    for (size_t branch = 0; branch < pipelines.size(); ++branch) splitter.close(branch);
  };
  const std::stop_callback forward_stop(job_context.stop, stop_all);

  const auto run = [&](size_t branch) {
    try {
      CallbackSink own([&merger, branch](Event event) { merger.report(branch, std::move(event)); });
      merger.finish(branch, pipelines[branch](splitter.open(branch), own, {stop.get_token(), job_context.priority}));
    } catch (...) {
      const bool is_of_audio = splitter.has_caused(std::current_exception());
      merger.fail_with(std::current_exception(), is_of_audio);
      if (!is_of_audio) stop_all();
    }
  };
  std::vector<Task<void>> tasks;
  tasks.reserve(pipelines.size());
  try {
    for (size_t branch = 1; branch < pipelines.size(); ++branch) {
      tasks.push_back(helpers.async([&run, branch] { run(branch); }));
    }
  } catch (...) {
    stop_all();
    throw;
  }
  run(0);
  tasks.clear();
  check_cancelled(job_context.stop);
  return merger.outcome();
}

}  // namespace pinna

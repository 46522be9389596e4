#include "cli/file_queue.h"

#include <algorithm>
#include <list>
#include <optional>

#include "cli/common/failure.h"
#include "cli/common/file_job.h"
#include "cli/common/files.h"
#include "cli/common/text.h"
#include "cli/console.h"

namespace pinna::demo {
namespace {

// No event announces that FFmpeg has opened a file, so the queue polls at this interval in the meantime.
constexpr int starting_wait_ms = 2;
// Each running file holds descriptors, and perhaps a child process, so their number is limited.
constexpr int most_running = 64;

struct Entry {
  bool ended() const { return !job; }

  std::string name;
  std::unique_ptr<FileTask> task;
  std::optional<FileJob> job;
  std::string track_note;
  std::vector<std::string> warnings;
  std::string error;
  std::string unprinted;
  float progress = 0;
  int64_t position_ms = 0;
  int printed_percent = -1;
  bool announced = false;
};

class FileQueue {
 public:
  FileQueue(Session& session, const Arguments& arguments,
            const std::function<std::unique_ptr<FileTask>(size_t)>& make_task)
      : session_(session),
        arguments_(arguments),
        make_task_(make_task),
        // Twice as many files run as the device can batch, so that the next ones are being read while it works.
        running_limit_(std::clamp(2 * session.model_info().parallel_windows, 2, most_running)) {}

  bool run() {
    const Clock::time_point start = Clock::now();
    while (started_ < arguments_.operands.size() || !entries_.empty()) {
      start_more();
      advance();
      while (!entries_.empty() && present(entries_.front())) entries_.pop_front();
    }
    clear_status();
    const double seconds = seconds_since(start);
    if (const double heard = static_cast<double>(heard_ms_) / 1000; heard > 0) {
      session_.note(
          fmt::format("{:.1f} s of audio in {:.2f} s, {:.1f} times real time", heard, seconds, heard / seconds));
    }
    if (failures_ > 0 && started_ > 1) say(fmt::format("pinna: {} of {} files failed", failures_, started_));
    return failures_ == 0;
  }

 private:
  void start_more() {
    auto running = std::ranges::count_if(entries_, [](const Entry& entry) { return !entry.ended(); });
    for (; started_ < arguments_.operands.size() && running < running_limit_; ++started_, ++running) {
      const std::string& path = arguments_.operands[started_];
      Entry& entry = entries_.emplace_back();
      entry.name = input_name(path);
      step(entry, [&] {
        check_input(path);
        entry.task = make_task_(started_);
        entry.job.emplace(
            session_.engine(), path, [&entry](const pinna_audio& audio) { return entry.task->submit(audio); },
            arguments_.input);
      });
    }
  }

  void advance() {
    const auto is_starting = [](const Entry& entry) {
      return entry.job && entry.job->state() == FileJob::State::starting;
    };
    const bool hurry = entries_.front().ended() || std::ranges::any_of(entries_, is_starting);
    const pinna_event* event = hurry ? session_.next_event(starting_wait_ms) : session_.next_event();
    for (Entry& entry : entries_) {
      if (entry.ended()) continue;
      step(entry, [&] {
        entry.job->update();
        if (event == nullptr || !entry.job->handle(*event)) return;
        entry.task->handle(*event);
        if (event->type != PINNA_EVENT_PROGRESS && event->type != PINNA_EVENT_DONE) return;
        entry.progress = event->type == PINNA_EVENT_DONE ? 1 : event->progress;
        entry.position_ms = event->to_ms;
      });
    }
  }

  // Runs `work` for a file and collects its text and messages. If the file has ended, its job and task are released.
  static void step(Entry& entry, const std::function<void()>& work) {
    try {
      work();
      entry.track_note += entry.job->take_track_note();
      for (std::string& warning : entry.job->take_warnings()) entry.warnings.push_back(std::move(warning));
      if (entry.job->state() == FileJob::State::done) {
        entry.task->finish();
      } else if (entry.job->ended()) {
        throw Failure(entry.job->error());
      }
      entry.unprinted += std::exchange(entry.task->unprinted, {});
      if (!entry.job->ended()) return;
    } catch (const Failure& failure) {
      entry.error = failure.what();
    }
    entry.job.reset();
    entry.task.reset();
  }

  // Prints what the file at the head of the queue has produced so far, and returns whether that file has ended.
  bool present(Entry& entry) {
    if (!std::exchange(entry.announced, true) && arguments_.operands.size() > 1) session_.note(entry.name + ":");
    if (!entry.track_note.empty()) report("note", std::exchange(entry.track_note, {}));
    print(std::exchange(entry.unprinted, {}));
    for (const std::string& warning : std::exchange(entry.warnings, {})) report("warning", warning);
    if (const int percent = static_cast<int>(100 * entry.progress); arguments_.print_progress) {
      if (percent > entry.printed_percent) say(fmt::format("pinna: progress = {:3}%", percent));
      entry.printed_percent = std::max(entry.printed_percent, percent);
    } else if (!arguments_.quiet && !entry.ended()) {
      show_progress(file_name(entry.name), entry.progress, short_time(entry.position_ms));
    }
    if (!entry.ended()) return false;
    if (entry.error.empty()) {
      heard_ms_ += std::max<int64_t>(entry.position_ms - arguments_.decoding.offset_ms, 0);
    } else {
      report("error", entry.error);
      ++failures_;
    }
    return true;
  }

  Session& session_;
  const Arguments& arguments_;
  const std::function<std::unique_ptr<FileTask>(size_t)>& make_task_;
  int running_limit_;
  std::list<Entry> entries_;
  size_t started_ = 0;
  size_t failures_ = 0;
  int64_t heard_ms_ = 0;
};

}  // namespace

void require_an_input(const Arguments& arguments) {
  const auto is_readable = [](const std::string& path) {
    try {
      check_input(path);
      return true;
    } catch (const Failure&) {
      return false;
    }
  };
  if (std::ranges::none_of(arguments.operands, is_readable)) check_input(arguments.operands.front());
}

bool run_files(Session& session, const Arguments& arguments,
               const std::function<std::unique_ptr<FileTask>(size_t)>& make_task) {
  return FileQueue(session, arguments, make_task).run();
}

}  // namespace pinna::demo

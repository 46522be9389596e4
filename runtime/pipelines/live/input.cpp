#include "pipelines/live/input.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "audio/audio_converter.h"
#include "core/error.h"

namespace pinna {
namespace {

constexpr int64_t least_backlog_ms = 100;
constexpr int64_t most_backlog_samples = int64_t{1} << 28;
constexpr int64_t blocks_per_second = 4;
constexpr int64_t polls_per_backlog = 16;
constexpr std::chrono::milliseconds poll_interval(10);

int64_t backlog_frames(int sample_rate, int channels, int64_t backlog_ms) {
  check_audio_layout(sample_rate, channels);
  if (backlog_ms < least_backlog_ms) {
    fail(ErrorCode::invalid_argument, "backlog_ms is ", backlog_ms, ", and must be at least ", least_backlog_ms);
  }
  const int64_t frames = backlog_ms * sample_rate / 1000;
  if (frames * channels > most_backlog_samples) {
    fail(ErrorCode::limit, "a backlog of ", backlog_ms, " ms would take more than 1 GiB");
  }
  return frames;
}

}  // namespace

LiveInput::LiveInput(int sample_rate, int channels, int64_t backlog_ms)
    : sample_rate_(sample_rate),
      channels_(channels),
      backlog_frames_(backlog_frames(sample_rate, channels, backlog_ms)),
      ring_(backlog_frames_, channels) {}

bool LiveInput::push(const float* samples, int64_t frames) {
  if (finished_) return false;
  ring_.write(samples, frames);
  return true;
}

bool LiveInput::request(StreamRequest request) {
  std::unique_lock lock(mutex_);
  if (finished_) return false;
  request.frame = ring_.written();
  requests_.push_back(std::move(request));
  finished_ = requests_.back().kind == StreamRequest::Kind::finish;
  lock.unlock();

  requested_.notify_one();
  return true;
}

void LiveInput::take(Block& block) {
  ring_.prefault();
  const std::lock_guard lock(mutex_);
  const int64_t limit = requests_.empty() ? ring_.written() : requests_.front().frame;
  const int64_t oldest = ring_.oldest();
  const int64_t from = oldest > taken_ ? std::min(oldest + backlog_frames_ / 2, limit) : taken_;
  const int64_t to = std::min(limit, from + sample_rate_ / blocks_per_second);
  block.lost_from = taken_;
  block.from = ring_.read(from, to, block.samples);
  taken_ = to;

  block.caught_up = to == limit && requests_.empty();
  block.request.reset();
  if (to == limit && !requests_.empty()) {
    block.request = std::move(requests_.front());
    requests_.pop_front();
  }
}

void LiveInput::wait(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  requested_.wait_for(lock, stop, poll_interval, [this] { return !requests_.empty(); });
}

bool LiveInput::wait_until_pressed(bool or_request, const std::stop_token& stop) {
  const std::chrono::microseconds interval(backlog_frames_ * 1'000'000 / sample_rate_ / polls_per_backlog);
  const auto pressed = [&] {
    return (or_request && !requests_.empty()) || ring_.written() - taken_ >= backlog_frames_ / 2;
  };
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    if (requested_.wait_for(lock, stop, interval, pressed)) return true;
  }
  return false;
}

StreamTable::Entry::Entry(StreamTable& table, LiveInput& input) {
  for (Slot& slot : table.slots_) {
    LiveInput* none = nullptr;
    if (!slot.input.compare_exchange_strong(none, &input)) continue;
    slot_ = &slot;
    return;
  }
  fail(ErrorCode::limit, "an engine can have at most ", capacity, " live streams");
}

StreamTable::Entry::~Entry() {
  slot_->job = 0;
  while (slot_->visitors > 0) std::this_thread::yield();
  slot_->input = nullptr;
}

StreamTable::Visit::Visit(StreamTable& table, uint64_t job) {
  const auto slot = std::ranges::find_if(table.slots_, [job](const Slot& each) { return each.job == job; });
  if (job == 0 || slot == table.slots_.end()) return;
  slot_ = &*slot;
  ++slot_->visitors;
  // The job is checked again after counting the visitor. With sequentially consistent atomics, either the entry's
  // destructor sees the visitor and waits, or this check sees that the job has gone.
  if (slot_->job == job) input_ = slot_->input;
}

StreamTable::Visit::~Visit() {
  if (slot_ != nullptr) --slot_->visitors;
}

}  // namespace pinna

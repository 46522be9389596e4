// What an app hands to a live stream, on its way to the stream's thread: audio, and requests at places in that audio.
#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "core/ring_buffer.h"

namespace pinna {

struct StreamRequest {
  enum class Kind { end_utterance, set_commands, finish };

  Kind kind;
  std::vector<std::string> commands;
  int64_t frame = 0;  // how many had been pushed when it was made
};

class LiveInput {
 public:
  struct Block {
    int64_t lost_from = 0;  // the frames from here up to `from` have been dropped
    int64_t from = 0;
    std::vector<float> samples;
    std::optional<StreamRequest> request;  // follows the samples
    bool caught_up = false;                // nothing else was waiting
  };

  // Fails as `invalid_argument` or `limit`.
  LiveInput(int sample_rate, int channels, int64_t backlog_ms);

  int sample_rate() const { return sample_rate_; }
  int channels() const { return channels_; }

  // The app's side. Both return false after a request to finish. Pushing takes no lock and allocates nothing.
  bool push(const float* samples, int64_t frames);
  bool request(StreamRequest request);

  // The stream's side. Takes a fraction of a second, and stops at a request. After a loss it skips to half the
  // backlog: a writer that is right behind would tear a piece out of every block.
  void take(Block& block);

  // The frame from which audio has been lost, if the next `take` will find a loss.
  std::optional<int64_t> overrun() const { return ring_.oldest() > taken_ ? std::optional(taken_) : std::nullopt; }

  // Sleeps for a moment, or until there is a request. Audio wakes nobody, since that could block whoever pushes it.
  void wait(const std::stop_token& stop);

  // Sleeps until half the backlog is waiting or, if `or_request`, a request is. Returns false if it was stopped first.
  bool wait_until_pressed(bool or_request, const std::stop_token& stop);

 private:
  int sample_rate_;
  int channels_;
  int64_t backlog_frames_;
  RingBuffer ring_;
  int64_t taken_ = 0;
  std::atomic<bool> finished_ = false;

  std::mutex mutex_;
  std::condition_variable_any requested_;
  std::deque<StreamRequest> requests_;
};

// Finds the input of a stream by its job, without a lock.
class StreamTable {
  struct Slot {
    std::atomic<LiveInput*> input = nullptr;  // set while the slot is taken
    std::atomic<uint64_t> job = 0;            // set while it can be found
    std::atomic<int> visitors = 0;
  };

 public:
  static constexpr int capacity = 256;

  // Holds a slot for an input, which must outlive this.
  class Entry {
   public:
    // Fails as `limit` if the table is full.
    Entry(StreamTable& table, LiveInput& input);
    ~Entry();
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;

    void publish(uint64_t job) { slot_->job = job; }

   private:
    Slot* slot_ = nullptr;
  };

  // Keeps the stream's entry, and so its input, from being destroyed.
  class Visit {
   public:
    Visit(StreamTable& table, uint64_t job);
    ~Visit();
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;

    // Null if there is no such stream.
    LiveInput* input() const { return input_; }

   private:
    Slot* slot_ = nullptr;
    LiveInput* input_ = nullptr;
  };

 private:
  std::array<Slot, capacity> slots_;
};

}  // namespace pinna

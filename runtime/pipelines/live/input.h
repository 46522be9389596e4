// Carries a live stream's input from the app's threads to the stream's own: the audio, and requests such as "end the
// utterance", each of which takes effect at the position that the audio had reached when it was made.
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
#include "decoding/command_list.h"

namespace pinna {

struct StreamRequest {
  enum class Kind { end_utterance, set_commands, finish };

  Kind kind;
  Commands commands;
  int64_t frame = 0;  // This many frames had been pushed when the request was made.
};

class LiveInput {
 public:
  struct Block {
    int64_t lost_from = 0;  // The frames from this index up to `from` have been dropped.
    int64_t from = 0;       // This is the index of the first frame in `samples`.
    std::vector<float> samples;
    std::optional<StreamRequest> request;  // The request takes effect after the samples.
    bool caught_up = false;                // This is true if no further audio or request was waiting.
  };

  // Fails as `invalid_argument` or `limit`.
  LiveInput(int sample_rate, int channels, int64_t backlog_ms);

  int sample_rate() const { return sample_rate_; }
  int channels() const { return channels_; }

  // The app's threads call these two methods, which return false after a request to finish. `push` takes no lock and
  // allocates nothing.
  bool push(const float* samples, int64_t frames);
  bool request(StreamRequest request);

  // The stream's thread calls this method and those below. `take` fills `block` with up to a quarter of a second of
  // audio, and stops early at a request. After an overrun it skips ahead until half the backlog is left, because the
  // writer would otherwise overwrite a part of every block again.
  void take(Block& block);

  // If the writer has overwritten audio that was not taken yet, returns the index of the first lost frame.
  std::optional<int64_t> overrun() const { return ring_.oldest() > taken_ ? std::optional(taken_) : std::nullopt; }

  // Sleeps for 10 ms, or until there is a request. New audio is found by polling, because waking a thread could block
  // the audio callback that pushes it.
  void wait(const std::stop_token& stop);

  // Sleeps until the backlog is half full or, with `or_request`, until a request is waiting. Returns false if a stop
  // was requested first.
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
    std::atomic<LiveInput*> input = nullptr;  // This is null while the slot is free.
    std::atomic<uint64_t> job = 0;            // This is 0 while the stream cannot be looked up.
    std::atomic<int> visitors = 0;
  };

 public:
  static constexpr int capacity = 256;

  // Holds a slot of the table for an input, which must outlive the entry. The destructor waits for current visitors.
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

  // Looks up a stream by its job, and keeps the stream's input from being destroyed until the visit ends.
  class Visit {
   public:
    Visit(StreamTable& table, uint64_t job);
    ~Visit();
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;

    // Returns the stream's input, or null if there is no such stream.
    LiveInput* input() const { return input_; }

   private:
    Slot* slot_ = nullptr;
    LiveInput* input_ = nullptr;
  };

 private:
  std::array<Slot, capacity> slots_;
};

}  // namespace pinna

// Which bytes of an app's tensors hold nothing of use, because a job that was to write them did not finish.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "compute/tensor.h"

namespace pinna {

inline constexpr const char* cancelled_cause = "its job was cancelled";

// A dense tensor's bytes; none until it has been made.
class Region {
 public:
  void cover(const Tensor& tensor);
  // For a view.
  void share_memory_of(const Region& whole) { spoiled_ = whole.spoiled_; }

  void spoil(const std::string& cause);
  void mend();
  // Fails, with the cause, if any byte is spoiled.
  void check() const;

 private:
  struct Stretch {
    int64_t begin = 0;
    std::string cause;
  };
  using Stretches = std::map<int64_t, Stretch>;  // by their ends; none overlap

  std::shared_ptr<Stretches> spoiled_ = std::make_shared<Stretches>();
  int64_t begin_ = 0;
  int64_t end_ = 0;
};

struct Access {
  std::shared_ptr<Region> region;
  bool written = false;
};
using Accesses = std::vector<Access>;  // in the order in which a job makes them

// A context's jobs in the order of the calls. A job that is refused, or cancelled while it waits, never has its turn,
// so it is always the next one to run that spoils what was left unwritten.
class Ledger {
 public:
  struct Entry {
    std::shared_ptr<const Accesses> accesses;  // null if there are none, and once the job is done
    std::string failure = cancelled_cause;
  };

  std::shared_ptr<Entry> enter(Entry entry);

  // For the job at the front of the line. Fails if it would read spoiled bytes, and mends those that it will write.
  void begin(const Entry& job);

 private:
  void settle_before(const Entry& job);

  std::mutex mutex_;
  std::deque<std::shared_ptr<Entry>> entries_;
};

}  // namespace pinna

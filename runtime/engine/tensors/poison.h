// Tracks which bytes of an app's tensors are poisoned: they hold no valid data, because a job that was to write them
// failed or was cancelled.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "compute/tensor.h"

namespace pinna {

inline constexpr const char* cancelled_cause = "its job was cancelled";

// The range of bytes that a dense tensor occupies in its buffer. The range is empty until the tensor has been created.
class Region {
 public:
  // Sets the range to that of `tensor`.
  void cover(const Tensor& tensor);
  // Makes a view's region share one record of poisoned bytes with the region of the tensor that it views.
  void share_memory_of(const Region& whole) { poisoned_ = whole.poisoned_; }

  void poison(const std::string& cause);
  void clear_poison();
  // Fails, naming the cause, if any byte of the range is poisoned.
  void check() const;

 private:
  struct PoisonedRange {
    int64_t begin = 0;
    std::string cause;
  };
  // The key is the byte offset at which a range ends. The ranges do not overlap.
  using PoisonedRanges = std::map<int64_t, PoisonedRange>;

  std::shared_ptr<PoisonedRanges> poisoned_ = std::make_shared<PoisonedRanges>();
  int64_t begin_ = 0;
  int64_t end_ = 0;
};

struct Access {
  std::shared_ptr<Region> region;
  bool written = false;
};

// The reads and writes of one job, in the order in which the job makes them.
using Accesses = std::vector<Access>;

// Lists what each of a context's jobs reads and writes, in the order of the calls. A job that is refused, or cancelled
// while it waits, never runs and so cannot poison its own outputs. The next job that does run poisons them for it.
class DependencyLog {
 public:
  struct Entry {
    // This is null if the job accesses no tensor, and is set to null when the job succeeds.
    std::shared_ptr<const Accesses> accesses;
    std::string failure = cancelled_cause;
  };

  std::shared_ptr<Entry> append(Entry entry);

  // A job calls this when it starts to run. The call fails if the job would read poisoned bytes, and clears the poison
  // from the bytes that the job will write.
  void begin(const Entry& job);

 private:
  // Removes the entries before `job`, and poisons the outputs of those that did not succeed.
  void retire_before(const Entry& job);

  std::mutex mutex_;
  std::deque<std::shared_ptr<Entry>> entries_;
};

}  // namespace pinna

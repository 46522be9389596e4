// Makes operator new fail, on whichever thread calls it.
#pragma once

#include <cstdint>

namespace pinna::test {

// While this lives, the allocations from number `first` on fail, `length` of them, counted from 0.
class Shortage {
 public:
  Shortage(int64_t first, int64_t length);
  ~Shortage();
  Shortage(const Shortage&) = delete;
  Shortage& operator=(const Shortage&) = delete;

  int64_t allocations() const;  // so far, with those that failed

 private:
  int64_t start_;
};

// Returns how often the calling thread has called operator new.
int64_t allocations_of_this_thread();

}  // namespace pinna::test

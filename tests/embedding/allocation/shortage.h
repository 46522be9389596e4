// Makes operator new fail, on whichever thread calls it.
#pragma once

#include <cstdint>

namespace pinna::test {

// While this object lives, allocations are numbered from 0, and `length` of them fail, from number `first` on.
class Shortage {
 public:
  Shortage(int64_t first, int64_t length);
  ~Shortage();
  Shortage(const Shortage&) = delete;
  Shortage& operator=(const Shortage&) = delete;

  // Returns the number of allocations since construction, including those that failed.
  int64_t allocations() const;

 private:
  int64_t start_;
};

// Returns how often the calling thread has called operator new.
int64_t allocations_of_this_thread();

}  // namespace pinna::test

// Lets Pinna's threads give way to the app's own.
#pragma once

#include <utility>

namespace pinna {

// Lowers the calling thread's priority for good. Where the system refuses, the thread runs on as it was.
void lower_thread_priority();

bool has_low_priority();

// Wraps the work of a new thread so that a low priority of the caller's passes on to it, which on Windows it would not.
template <class Work>
auto at_own_priority(Work work) {
  return [low = has_low_priority(), work = std::move(work)]<class... Arguments>(Arguments&&... arguments) mutable {
    if (low) lower_thread_priority();
    return work(std::forward<Arguments>(arguments)...);
  };
}

}  // namespace pinna

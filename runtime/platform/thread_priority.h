// Lowers the scheduling priority of Pinna's threads, so that the app's own threads run first.
#pragma once

#include <type_traits>
#include <utility>

namespace pinna {

// Lowers the calling thread's priority permanently. If the system refuses, the priority stays as it was.
void lower_thread_priority();

// Tells whether the calling thread's priority is low.
bool has_low_priority();

// Wraps work for another thread, so that the thread lowers its priority first if the caller's is low. A pooled thread,
// or a new one on Windows, does not inherit the caller's priority by itself.
template <class Work>
auto at_own_priority(Work work) {
  return [low = has_low_priority(), work = std::move(work)]<class... Arguments>(
             Arguments&&... arguments) mutable -> std::invoke_result_t<Work&, Arguments...> {
    if (low) lower_thread_priority();
    return work(std::forward<Arguments>(arguments)...);
  };
}

}  // namespace pinna

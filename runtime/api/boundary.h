// What the functions of the C ABI do at the boundary with the app. No exception gets out, nothing computes in the app's
// floating-point environment, a forked child does not touch the engine, and structs may come from another release.
#pragma once

#include <algorithm>
#include <cstring>

#include "api/event_view.h"
#include "api/fork_guard.h"
#include "engine/tensors/jobs.h"
#include "pinna/pinna.h"
#include "platform/float_environment.h"

struct pinna_engine {
  pinna_engine(std::vector<pinna::Backend> backends, const pinna::EngineOptions& options)
      : fork_guard(options.wake), engine(std::move(backends), options) {}

  pinna::ForkGuard fork_guard;
  std::optional<pinna::Event> last_event;
  std::optional<pinna::EventView> last_event_view;
  std::mutex descriptions_mutex;
  std::map<pinna_model, pinna::ModelView> descriptions;
  pinna::Engine engine;  // The engine is destroyed before the members above, because its jobs use them.
  pinna::TensorJobs tensors{engine};
};

namespace pinna {

// Returns the result of `call`, or `otherwise` if the engine is null or inherited through a fork, or if `call` throws.
template <class Result, class Call>
Result guarded(const pinna_engine* engine, Result otherwise, Call call) noexcept {
  if (engine == nullptr || engine->fork_guard.forked()) return otherwise;
  const DefaultFloatEnvironment environment;
  try {
    return call();
  } catch (...) {
    return otherwise;
  }
}

// Runs `call`, and returns PINNA_OK or the status of its failure.
template <class Call>
pinna_status status_of(const pinna_engine* engine, Call call) noexcept {
  if (engine == nullptr) return PINNA_ERROR_INVALID_ARGUMENT;
  if (engine->fork_guard.forked()) return PINNA_ERROR_FORKED;
  return guarded<pinna_status>(engine, PINNA_ERROR_OUT_OF_MEMORY, [&]() -> pinna_status {
    try {
      call();
      return PINNA_OK;
    } catch (const Error& error) {
      return static_cast<pinna_status>(error.code());
    }
  });
}

// Runs `start`, which starts a job and returns its handle. If `start` throws, the result is a job that has failed.
template <class Start>
pinna_job submit(pinna_engine* engine, Start start) noexcept {
  if (engine != nullptr && engine->fork_guard.forked()) return engine->fork_guard.refuse_job();
  return guarded<pinna_job>(engine, 0, [&] {
    pinna_job job = 0;
    try {
      job = start();
    } catch (...) {
      job = engine->engine.jobs().reject(std::current_exception());
    }
    engine->fork_guard.toggle_unfinished(job);
    return job;
  });
}

// Calls one of the app's callbacks in the default floating-point environment, and undoes any change that it makes to
// that environment. Audio code often turns on flush-to-zero and leaves it on.
template <class Callback, class... Arguments>
auto call_back(Callback callback, Arguments... arguments) {
  const DefaultFloatEnvironment environment;
  return callback(arguments...);
}

// Implements an _init function: fills the app's struct with the defaults, and zeroes fields that this release lacks.
template <class Struct>
void init_struct(Struct* given, size_t size, Struct defaults) {
  if (given == nullptr || size < sizeof(size_t)) return;
  defaults.size = size;
  std::memset(given, 0, size);
  std::memcpy(given, &defaults, std::min(size, sizeof defaults));
}

// Returns a copy of the app's struct in which the fields that its release lacks have their defaults. A null struct
// gives all the defaults.
template <class Struct>
Struct with_defaults(const Struct* given, Struct defaults) noexcept {
  if (given == nullptr) return defaults;
  // The size is rounded down to whole machine words, so that a wrong size cannot copy half of a pointer.
  std::memcpy(&defaults, given, std::min(given->size, sizeof defaults) / sizeof(size_t) * sizeof(size_t));
  return defaults;
}

// Fails unless the struct's size shows that its _init function has filled it.
template <class Struct>
void check_initialised(const Struct* given, const char* name) {
  if (given != nullptr && given->size < sizeof(size_t)) {
    fail(ErrorCode::invalid_argument, name, " has a size of ", given->size, ": fill it with ", name, "_init first");
  }
}

// Memory that the app has lent to a job. The app's release callback runs when the last holder lets go of the loan.
class Loan {
 public:
  // If there is no memory to track the loan, the constructor calls `release` at once, and `keep` throws.
  Loan(void (*release)(void*), void* user) noexcept {
    try {
      if (release != nullptr) held_ = std::shared_ptr<void>(user, [release](void* lent) { call_back(release, lent); });
    } catch (const std::bad_alloc&) {
      lost_ = true;
    }
  }

  // Hands the loan on to a job.
  std::shared_ptr<void> keep() {
    if (lost_) throw std::bad_alloc();
    return std::move(held_);
  }

 private:
  std::shared_ptr<void> held_;
  bool lost_ = false;
};

// Like `submit`, for a job that borrows the app's memory. `start` takes the loan, so that if it throws, the loan is
// released before the FAILED event is queued.
template <class Start>
pinna_job submit_with_loan(pinna_engine* engine, void (*release)(void*), void* user, Start start) noexcept {
  Loan loan(release, user);
  return submit(engine, [&] { return start(loan.keep()); });
}

}  // namespace pinna

// What every function of the C ABI does at the boundary: no exception gets out, and structs may be of another release.
#pragma once

#include <algorithm>
#include <cstring>

#include "api/event_view.h"
#include "engine/tensors/jobs.h"
#include "pinna/pinna.h"

struct pinna_engine {
  pinna_engine(std::vector<pinna::Backend> backends, const pinna::EngineOptions& options)
      : engine(std::move(backends), options) {}

  std::optional<pinna::Event> last_event;
  std::optional<pinna::EventView> last_event_view;
  std::mutex descriptions_mutex;
  std::map<pinna_model, pinna::ModelView> descriptions;
  pinna::Engine engine;  // after what its jobs use, so that they end first
  pinna::TensorJobs tensors{engine};
};

namespace pinna {

// Runs `call`; `otherwise` is the result if there is no engine, or if it throws.
template <class Result, class Call>
Result guarded(const pinna_engine* engine, Result otherwise, Call call) noexcept {
  try {
    return engine != nullptr ? call() : otherwise;
  } catch (...) {
    return otherwise;
  }
}

// Runs `call`, and gives the code of its failure.
template <class Call>
pinna_status status_of(const pinna_engine* engine, Call call) noexcept {
  if (engine == nullptr) return PINNA_ERROR_INVALID_ARGUMENT;
  try {
    call();
    return PINNA_OK;
  } catch (const Error& error) {
    return static_cast<pinna_status>(error.code());
  } catch (...) {
    return PINNA_ERROR_OUT_OF_MEMORY;
  }
}

// Runs `start`, which returns a job. If it fails instead, that is the job's FAILED event.
template <class Start>
pinna_job submit(pinna_engine* engine, Start start) noexcept {
  return guarded<pinna_job>(engine, 0, [&]() -> pinna_job {
    try {
      return start();
    } catch (...) {
      return engine->engine.jobs().reject(std::current_exception());
    }
  });
}

// The body of an _init function. Fields that this release does not know are zeroed.
template <class Struct>
void init_struct(Struct* given, size_t size, Struct defaults) {
  if (given == nullptr || size < sizeof(size_t)) return;
  defaults.size = size;
  std::memset(given, 0, size);
  std::memcpy(given, &defaults, std::min(size, sizeof defaults));
}

// The caller's fields, and the defaults for those that it does not have. Null has none.
template <class Struct>
Struct with_defaults(const Struct* given, Struct defaults) noexcept {
  if (given == nullptr) return defaults;
  // A real struct's size is whole words, so no pointer is ever taken by halves.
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

// What the app has lent. It is released when the last copy is destroyed.
class Loan {
 public:
  // Never fails: if there is no memory to keep track of the loan, it is released at once, and `keep` fails.
  Loan(void (*release)(void*), void* user) noexcept {
    try {
      if (release != nullptr) held_ = std::shared_ptr<void>(user, release);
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

// As `submit`, for a job that borrows: `start` takes the loan, which is released before any FAILED event.
template <class Start>
pinna_job submit_with_loan(pinna_engine* engine, void (*release)(void*), void* user, Start start) noexcept {
  Loan loan(release, user);
  return submit(engine, [&] { return start(loan.keep()); });
}

}  // namespace pinna

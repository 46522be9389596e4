#include <doctest/doctest.h>

#include "embedding/small_model.h"
#include "platform/thread_priority.h"

namespace pinna::test {
namespace {

TEST_CASE("a low priority reaches the threads that a job starts" * doctest::test_suite("priority")) {
  bool read_at_low_priority = false;
  api::Audio audio;
  audio.user = &read_at_low_priority;
  audio.read = [](void* low, float*, int64_t) -> int64_t {
    *static_cast<bool*>(low) = has_low_priority();
    return PINNA_READ_END;
  };
  api::EngineOptions options;
  options.low_priority = PINNA_ON;
  api::Engine engine(options);
  const pinna_job job = engine.transcribe(engine.load_model(small_model_options()).model, audio);
  for (const pinna_event* event = engine.wait(); event->job != job || !is_final(*event);) event = engine.wait();
  CHECK(read_at_low_priority);
}

}  // namespace
}  // namespace pinna::test

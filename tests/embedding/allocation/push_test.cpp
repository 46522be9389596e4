#include <doctest/doctest.h>

#include "embedding/allocation/shortage.h"
#include "embedding/small_model.h"

namespace pinna::test {
namespace {

TEST_CASE("pushing allocates nothing, whether it succeeds, overruns the backlog or is refused") {
  api::Engine engine;
  const pinna_model model = engine.load_model(small_model_options()).model;
  const std::vector<float>& second = chirp();
  api::StreamOptions options;
  options.backlog_ms = 1500;
  const int64_t before_open = allocations_of_this_thread();
  const pinna_job stream = engine.open_stream(model, options);
  const pinna_job finished = engine.open_stream(model, options);
  REQUIRE(engine.finish_stream(finished) == PINNA_OK);

  const int64_t before = allocations_of_this_thread();
  int accepted = 0;
  int refused = 0;
  for (int round = 0; round < 10; ++round) {
    accepted += engine.push(stream, second.data(), std::ssize(second)) == PINNA_OK;
    refused += engine.push(finished, second.data(), 1) != PINNA_OK;
    refused += engine.push(model, second.data(), 1) != PINNA_OK;
    refused += engine.push(stream, nullptr, 1) != PINNA_OK;
  }
  const int64_t after = allocations_of_this_thread();

  CHECK(before > before_open);  // The counter does see the library's allocations.
  CHECK(after == before);
  CHECK(accepted == 10);
  CHECK(refused == 30);
}

}  // namespace
}  // namespace pinna::test

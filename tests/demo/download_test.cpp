// A download whose name server never answers. This program's own getaddrinfo stands in for it.
#include <curl/curlver.h>
#include <netdb.h>

#include <atomic>
#include <semaphore>

#include "app_fixture.h"

namespace {

std::atomic<int> lookups_under_way = 0;
std::counting_semaphore<> may_give_up(0);

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the header's are reserved names
__attribute__((visibility("default"))) int getaddrinfo(const char* /*host*/, const char* /*service*/,
                                                       const addrinfo* /*hints*/, addrinfo** /*result*/) {
  ++lookups_under_way;
  std::ignore = may_give_up.try_acquire_for(std::chrono::seconds(pinna::demo::patience_seconds));
  --lookups_under_way;
  return EAI_AGAIN;
}

namespace pinna::demo {
namespace {

TEST_CASE("neither a cancel nor quitting waits for a name server" * doctest::skip(!CURL_AT_LEAST_VERSION(7, 87, 0))) {
  const test::TemporaryFolder cache;
  const Variable cache_home("XDG_CACHE_HOME", cache.path());
  const Variable hub("HF_ENDPOINT", "http://hub.invalid");
  const Variable hub_cache("HF_HUB_CACHE", cache.path());
  const Variable no_token("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1");
  const Variable no_proxy("no_proxy", "*");
  {
    AppOnTiny fixture;
    App& app = fixture.app;
    fixture.change([](Settings& settings) { settings.choice.model = "base"; });
    fixture.run_until([] { return lookups_under_way == 1; });
    app.cancel();
    CHECK(app.models().status() == Models::Status::absent);
    app.retry_model();
    fixture.run_until([] { return lookups_under_way == 2; });
  }
  CHECK(lookups_under_way == 2);
  may_give_up.release(2);
}

}  // namespace
}  // namespace pinna::demo

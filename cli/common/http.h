// HTTP GET, through libcurl.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace pinna::demo {

struct HttpRequest {
  std::string url;
  uint64_t offset = 0;  // The body is asked for from this byte on.
  // This bearer token goes to the scheme, host and port of `url`, and nowhere once a redirect has led elsewhere.
  std::string token;
};

struct HttpResult {
  // `interrupted` is worth another attempt, and `refused` is not. `unauthorised` is status 401 or 403 from the server
  // that the token is meant for.
  enum class Outcome { complete, interrupted, range_refused, unauthorised, refused };

  Outcome outcome = Outcome::complete;
  std::string reason;
  std::chrono::seconds retry_after{0};  // The server's Retry-After header asks for a pause of this length.
};

using Receive = std::function<void(std::string_view bytes)>;

// A tick is called at least 20 times a second during slow work. It cancels the work by throwing.
using Tick = std::function<void()>;

// Passes the body to `receive`, which may throw to end the transfer. Redirects are followed.
HttpResult http_get(HttpRequest request, const Receive& receive, const Tick& tick);

}  // namespace pinna::demo

// HTTP GET, through libcurl.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace pinna::demo {

struct HttpResult {
  enum class Outcome { complete, interrupted, range_refused, refused };

  Outcome outcome = Outcome::complete;  // `interrupted` is worth another try; `refused` is not
  std::string reason;
};

// Passes the body, from byte `offset` on, to `receive`. `tick` is called at least 20 times a second. Either may throw,
// which ends the transfer.
HttpResult http_get(const std::string& url, uint64_t offset, const std::function<void(std::string_view)>& receive,
                    const std::function<void()>& tick);

}  // namespace pinna::demo

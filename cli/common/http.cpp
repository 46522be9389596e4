#include "cli/common/http.h"

#include <curl/curl.h>

#include <exception>

#include "cli/common/failure.h"

namespace pinna::demo {
namespace {

constexpr int tick_ms = 50;
constexpr long connect_seconds = 20;
constexpr long stall_seconds = 120;  // a mirror may fetch a whole file before it sends the first byte
constexpr long most_redirects = 10;

// The multi interface, because the easy one sleeps for up to a second, through a cancel.
class Transfer {
 public:
  Transfer(const std::string& url, uint64_t offset, const std::function<void(std::string_view)>& receive)
      : receive_(receive) {
    curl_easy_setopt(easy_, CURLOPT_URL, url.c_str());
    curl_easy_setopt(easy_, CURLOPT_USERAGENT, "pinna");
    curl_easy_setopt(easy_, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(easy_, CURLOPT_MAXREDIRS, most_redirects);
    curl_easy_setopt(easy_, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(easy_, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy_, CURLOPT_CONNECTTIMEOUT, connect_seconds);
    curl_easy_setopt(easy_, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(easy_, CURLOPT_LOW_SPEED_TIME, stall_seconds);
    curl_easy_setopt(easy_, CURLOPT_RESUME_FROM_LARGE, static_cast<curl_off_t>(offset));
    curl_easy_setopt(easy_, CURLOPT_WRITEFUNCTION, &Transfer::write);
    curl_easy_setopt(easy_, CURLOPT_WRITEDATA, this);
    // A cancel must not wait for a name server that does not answer. The lookup's thread ends by itself.
#if CURL_AT_LEAST_VERSION(8, 20, 0)
    curl_multi_setopt(multi_, CURLMOPT_QUICK_EXIT, 1L);
#elif CURL_AT_LEAST_VERSION(7, 87, 0)
    curl_easy_setopt(easy_, CURLOPT_QUICK_EXIT, 1L);
#endif
    curl_multi_add_handle(multi_, easy_);
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() {
    curl_multi_remove_handle(multi_, easy_);
    curl_easy_cleanup(easy_);
    curl_multi_cleanup(multi_);
  }

  CURLcode run(const std::function<void()>& tick) {
    for (int running = 1; running > 0;) {
      if (curl_multi_perform(multi_, &running) != CURLM_OK) return CURLE_FAILED_INIT;
      if (thrown_) std::rethrow_exception(thrown_);
      tick();
      if (running > 0) curl_multi_poll(multi_, nullptr, 0, tick_ms, nullptr);
    }
    int queued = 0;
    const CURLMsg* message = curl_multi_info_read(multi_, &queued);
    return message != nullptr ? message->data.result : CURLE_FAILED_INIT;
  }

  long status() const {
    long code = 0;
    curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &code);
    return code;
  }

 private:
  // An exception must not cross libcurl's C frames.
  static size_t write(char* bytes, size_t /*one*/, size_t count, void* user) {
    Transfer& self = *static_cast<Transfer*>(user);
    try {
      self.receive_({bytes, count});
      return count;
    } catch (...) {
      self.thrown_ = std::current_exception();
      return 0;
    }
  }

  CURL* easy_ = curl_easy_init();
  CURLM* multi_ = curl_multi_init();
  const std::function<void(std::string_view)>& receive_;
  std::exception_ptr thrown_;
};

}  // namespace

HttpResult http_get(const std::string& url, uint64_t offset, const std::function<void(std::string_view)>& receive,
                    const std::function<void()>& tick) {
  using enum HttpResult::Outcome;
  constexpr long range_not_satisfiable = 416;
  constexpr long too_many_requests = 429;
  constexpr long first_server_error = 500;

  Transfer transfer(url, offset, receive);
  const CURLcode code = transfer.run(tick);
  const long status = transfer.status();
  if (code == CURLE_RANGE_ERROR || status == range_not_satisfiable) return {range_refused, "the server cannot resume"};
  if (code == CURLE_OK) return {};
  if (code != CURLE_HTTP_RETURNED_ERROR) return {interrupted, curl_easy_strerror(code)};
  const bool passing = status == too_many_requests || status >= first_server_error;
  return {passing ? interrupted : refused, fmt::format("the server answered with status {}", status)};
}

}  // namespace pinna::demo

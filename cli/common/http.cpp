#include "cli/common/http.h"

#include <curl/curl.h>

#include <exception>
#include <memory>

#include "cli/common/failure.h"

namespace pinna::demo {
namespace {

constexpr int tick_ms = 50;
constexpr long connect_seconds = 20;
constexpr long stall_seconds = 120;  // A mirror may fetch a whole file before it sends the first byte.
constexpr int max_redirects = 10;

constexpr long status_ok = 200;
constexpr long first_redirect_status = 300;
constexpr long status_unauthorised = 401;
constexpr long status_forbidden = 403;
constexpr long status_range_not_satisfiable = 416;
constexpr long status_too_many_requests = 429;
constexpr long first_server_error_status = 500;

// One request and its answer. It uses libcurl's multi interface, because the easy interface sleeps for up to a second
// at a time, which would delay a cancel.
class Transfer {
 public:
  Transfer(const HttpRequest& request, const Receive& receive) : receive_(receive), is_ranged_(request.offset > 0) {
    if (!request.token.empty())
      headers_ = curl_slist_append(nullptr, ("Authorization: Bearer " + request.token).c_str());
    if (is_ranged_) curl_easy_setopt(easy_, CURLOPT_RANGE, fmt::format("{}-", request.offset).c_str());
    curl_easy_setopt(easy_, CURLOPT_URL, request.url.c_str());
    curl_easy_setopt(easy_, CURLOPT_HTTPHEADER, headers_);
    curl_easy_setopt(easy_, CURLOPT_USERAGENT, "pinna");
    curl_easy_setopt(easy_, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(easy_, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy_, CURLOPT_CONNECTTIMEOUT, connect_seconds);
    curl_easy_setopt(easy_, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(easy_, CURLOPT_LOW_SPEED_TIME, stall_seconds);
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
    curl_slist_free_all(headers_);
  }

  CURLcode run(const Tick& tick) {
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

  // Returns whether the server is sending the whole body although a part was asked for.
  bool is_range_ignored() const { return is_ranged_ && status() == status_ok; }

  // Returns an empty string unless the answer is a redirect.
  std::string redirect_url() const {
    const char* url = nullptr;
    curl_easy_getinfo(easy_, CURLINFO_REDIRECT_URL, &url);
    return url != nullptr ? url : "";
  }

  // libcurl parses both forms of the Retry-After header, a number of seconds and a date.
  std::chrono::seconds retry_after() const {
    curl_off_t seconds = 0;
    curl_easy_getinfo(easy_, CURLINFO_RETRY_AFTER, &seconds);
    return std::chrono::seconds(seconds);
  }

 private:
  // An exception must not cross libcurl's C frames, so it is kept for run(). Returning 0 ends the transfer.
  static size_t write(char* bytes, size_t /*one*/, size_t count, void* user) {
    Transfer& self = *static_cast<Transfer*>(user);
    if (self.status() >= first_redirect_status) return count;
    if (self.is_range_ignored()) return 0;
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
  curl_slist* headers_ = nullptr;
  const Receive& receive_;
  bool is_ranged_;
  std::exception_ptr thrown_;
};

// Returns a URL's "scheme://host:port", or an empty string unless it is an HTTP or HTTPS URL.
std::string origin_of(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), CURLU_GUESS_SCHEME) != CURLUE_OK) return {};
  const auto part = [&parsed](CURLUPart which) {
    char* text = nullptr;
    curl_url_get(parsed.get(), which, &text, CURLU_DEFAULT_PORT);
    const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
    return std::string(text != nullptr ? text : "");
  };
  const std::string scheme = part(CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") return {};
  return fmt::format("{}://{}:{}", scheme, part(CURLUPART_HOST), part(CURLUPART_PORT));
}

HttpResult result_of(const Transfer& transfer, CURLcode code, bool is_first_origin) {
  using enum HttpResult::Outcome;
  const long status = transfer.status();
  if (transfer.is_range_ignored() || status == status_range_not_satisfiable) {
    return {range_refused, "the server cannot resume"};
  }
  if (status < first_redirect_status) {
    return code == CURLE_OK ? HttpResult{} : HttpResult{interrupted, curl_easy_strerror(code)};
  }
  const std::string reason = fmt::format("the server answered with status {}", status);
  if (status == status_too_many_requests || status >= first_server_error_status) {
    return {interrupted, reason, transfer.retry_after()};
  }
  const bool is_denied = status == status_unauthorised || status == status_forbidden;
  return {is_denied && is_first_origin ? unauthorised : refused, reason};
}

}  // namespace

// Redirects are followed here and not by libcurl, whose rules for passing on a token differ between its versions.
HttpResult http_get(HttpRequest request, const Receive& receive, const Tick& tick) {
  const std::string first_origin = origin_of(request.url);
  bool is_first_origin = true;
  for (int redirects = 0; redirects <= max_redirects; ++redirects) {
    const std::string origin = origin_of(request.url);
    if (origin.empty()) return {HttpResult::Outcome::refused, "the address, or a redirect, is not HTTP or HTTPS"};
    is_first_origin = is_first_origin && origin == first_origin;
    if (!is_first_origin) request.token.clear();

    Transfer transfer(request, receive);
    const CURLcode code = transfer.run(tick);
    request.url = transfer.redirect_url();
    if (request.url.empty()) return result_of(transfer, code, is_first_origin);
  }
  return {HttpResult::Outcome::refused, "the server redirects too many times"};
}

}  // namespace pinna::demo

#include "cli/common/hub.h"

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <thread>

#include "cli/common/hub_cache.h"

namespace pinna::demo {
namespace {

using namespace std::chrono_literals;

constexpr size_t max_listing_bytes = 16 << 20;

// If the server asks for a longer pause than this, or for more pauses, the user is told instead of kept waiting.
constexpr std::chrono::seconds longest_retry_after = 10min;
constexpr int max_retry_afters = 5;

std::string hub_endpoint() {
  const char* mirror = std::getenv("HF_ENDPOINT");
  std::string url = mirror != nullptr && *mirror != '\0' ? mirror : "https://huggingface.co";
  while (url.ends_with('/')) url.pop_back();
  return url;
}

std::vector<RemoteFile> parse_listing(const std::string& listing) {
  std::vector<RemoteFile> files;
  for (const nlohmann::json& entry : nlohmann::json::parse(listing)) {
    const bool is_lfs = entry.contains("lfs");
    files.push_back(
        {entry.at("path"), entry.value("size", uint64_t{0}), (is_lfs ? entry["lfs"] : entry).at("oid"), is_lfs});
  }
  return files;
}

}  // namespace

void pause(std::chrono::milliseconds duration, const Tick& tick) {
  constexpr auto tick_interval = 50ms;
  for (; duration > 0ms; duration -= tick_interval) {
    tick();
    std::this_thread::sleep_for(tick_interval);
  }
}

HubRepository::HubRepository(std::string name, Tick tick, DownloadNote note)
    : name_(std::move(name)),
      endpoint_(hub_endpoint()),
      token_(hub_token()),
      tick_(std::move(tick)),
      note_(std::move(note)) {}

std::vector<RemoteFile> HubRepository::list_files() {
  const std::string url = fmt::format("{}/api/models/{}/tree/main", endpoint_, name_);
  std::string listing;
  const auto receive = [&listing](std::string_view bytes) {
    listing += bytes.substr(0, max_listing_bytes - listing.size());
  };
  HttpResult result = get(url, 0, receive);
  for (int attempt = 1; result.outcome == HttpResult::Outcome::interrupted && attempt < max_fruitless_attempts;
       ++attempt) {
    pause(retry_pause, tick_);
    listing.clear();
    result = get(url, 0, receive);
  }
  if (result.outcome == HttpResult::Outcome::complete) {
    try {
      return parse_listing(listing);
    } catch (const nlohmann::json::exception&) {
      result.reason = "its answer is not a list of files";
    }
  }
  throw HubUnavailable(fmt::format("cannot download {} from {}: {}", name_, endpoint_, result.reason));
}

std::string HubRepository::file_url(const std::string& file) const {
  return fmt::format("{}/{}/resolve/main/{}", endpoint_, name_, file);
}

HttpResult HubRepository::get(const std::string& url, uint64_t offset, const Receive& receive) {
  using enum HttpResult::Outcome;
  HttpResult result = get_patiently({url, offset, token_}, receive);
  if (result.outcome != unauthorised) return result;
  if (token_.empty()) {
    return {refused,
            fmt::format("{}. Check the name. If the model is private or gated, set HF_TOKEN to the token of an "
                        "account that may read it",
                        result.reason)};
  }

  // A token that has expired must not keep a public model from being downloaded.
  HttpResult anonymous = get_patiently({url, offset}, receive);
  if (anonymous.outcome != unauthorised) return anonymous;
  return {refused,
          fmt::format("{}, although a token was sent. Check that the token in HF_TOKEN or from `hf auth login` "
                      "is valid, and that its account has been given access at {}/{}",
                      result.reason, endpoint_, name_)};
}

HttpResult HubRepository::get_patiently(const HttpRequest& request, const Receive& receive) {
  for (int pauses = 0;; ++pauses) {
    HttpResult result = http_get(request, receive, tick_);
    if (result.retry_after <= 0s) return result;
    if (result.retry_after > longest_retry_after || pauses == max_retry_afters) {
      return {HttpResult::Outcome::refused,
              fmt::format("{}, and asks to try again in {} s", result.reason, result.retry_after.count())};
    }
    if (note_)
      note_(fmt::format("The hub is busy or limits requests; waiting {} s, as it asks", result.retry_after.count()));
    pause(result.retry_after, tick_);
  }
}

}  // namespace pinna::demo

// Requests for one repository on the Hugging Face hub, or on the mirror that HF_ENDPOINT names.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/common/download.h"
#include "cli/common/http.h"

namespace pinna::demo {

// A request is given up after this many attempts in a row that bring no new bytes.
inline constexpr int max_fruitless_attempts = 3;
inline constexpr std::chrono::milliseconds retry_pause{300};

// Sleeps, and calls `tick` meanwhile.
void pause(std::chrono::milliseconds duration, const Tick& tick);

struct RemoteFile {
  std::string name;
  uint64_t size = 0;
  std::string hash;
  bool is_lfs = false;  // A file in Git LFS has a SHA-256 as its hash, and any other has Git's SHA-1 of a blob.
};

class HubRepository {
 public:
  HubRepository(std::string name, Tick tick, DownloadNote note);

  // Lists the top folder of the main branch, or fails as HubUnavailable.
  std::vector<RemoteFile> list_files();

  std::string file_url(const std::string& file) const;

  // Behaves as http_get(), but sends the user's token and waits when the server asks for that with Retry-After. If
  // access is refused, the reason names the remedy.
  HttpResult get(const std::string& url, uint64_t offset, const Receive& receive);

 private:
  HttpResult get_patiently(const HttpRequest& request, const Receive& receive);

  std::string name_;
  std::string endpoint_;
  std::string token_;
  Tick tick_;
  DownloadNote note_;
};

}  // namespace pinna::demo

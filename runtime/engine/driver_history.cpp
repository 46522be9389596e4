#include "engine/driver_history.h"

#include <algorithm>
#include <sstream>

#include "core/error.h"
#include "core/text.h"
#include "platform/cache_file.h"
#include "platform/file.h"
#include "platform/process.h"

namespace pinna {

struct DriverHistory::Deaths {
  int64_t starting_process = 0;  // This process was starting the driver when it wrote the record.
  int64_t in_a_row = 0;
  int64_t skips = 0;  // The start has been passed over this often since the last death.
};

DriverHistory::Key DriverHistory::key(const DeviceInfo& device, const std::string& fact) {
  return {lower_case(concat(name_of(device.backend), "-", device.index, ".", fact)),
          concat(PINNA_VERSION, " ", device.name, " ", device.driver)};
}

DriverHistory::Key DriverHistory::key(BackendId backend, const std::string& fact) {
  return {lower_case(concat(name_of(backend), ".", fact)), PINNA_VERSION};
}

std::string DriverHistory::path_of(const Key& key) const { return join_path(folder_, key.name); }

std::string DriverHistory::recall(const Key& key, const std::function<std::string()>& find_out) const {
  if (folder_.empty()) return find_out();
  // The final line break tells an empty answer from a missing file.
  std::string line = read_cache_file(path_of(key), key.version);
  if (line.empty()) {
    line = find_out() + "\n";
    write_cache_file(path_of(key), key.version, line);
  }
  line.pop_back();
  return line;
}

DriverHistory::Deaths DriverHistory::read_deaths(const Key& key) const {
  Deaths deaths;
  std::istringstream record(read_cache_file(path_of(key), key.version));
  record.imbue(std::locale::classic());
  record >> deaths.starting_process >> deaths.in_a_row >> deaths.skips;
  const bool has_died = deaths.starting_process != 0 && !process_is_running(deaths.starting_process);
  return has_died ? Deaths{.in_a_row = deaths.in_a_row + 1} : deaths;
}

void DriverHistory::write_deaths(const Key& key, const Deaths& deaths) const {
  write_cache_file(path_of(key), key.version, concat(deaths.starting_process, " ", deaths.in_a_row, " ", deaths.skips));
}

void DriverHistory::watch(const Key& key, const std::function<void()>& start) const {
  if (folder_.empty()) return start();
  write_deaths(key, {.starting_process = process_id(), .in_a_row = read_deaths(key).in_a_row});
  try {
    start();
  } catch (...) {
    remove_cache_file(path_of(key));
    throw;
  }
  remove_cache_file(path_of(key));
}

bool DriverHistory::should_skip(const Key& key) const {
  if (folder_.empty()) return false;
  Deaths deaths = read_deaths(key);
  constexpr int64_t skips_due[] = {0, 1, 10, 100, 1000};
  const int64_t due = skips_due[std::clamp<int64_t>(deaths.in_a_row, 0, std::ssize(skips_due) - 1)];
  if (deaths.starting_process != 0 || deaths.skips >= due) return false;
  ++deaths.skips;
  write_deaths(key, deaths);
  return true;
}

}  // namespace pinna

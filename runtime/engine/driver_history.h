// What earlier runs of the app have learnt about this machine's GPUs. It is kept in the cache folder, a small file for
// each fact. Without a cache folder, nothing is remembered.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "compute/backend.h"

namespace pinna {

class DriverHistory {
 public:
  // A fact is forgotten when its `version` changes.
  struct Key {
    std::string name;
    std::string version;
  };

  explicit DriverHistory(std::string folder) : folder_(std::move(folder)) {}

  // Returns the key under which something learnt about a device, such as its self-test's verdict, is stored. The key
  // changes with the version of the driver and of Pinna.
  static Key key(const DeviceInfo& device, const std::string& fact);
  // Returns such a key for a back end, for the time before its driver has told its version.
  static Key key(BackendId backend, const std::string& fact);

  // Returns the remembered answer. If there is none, this calls `find_out` and remembers its answer.
  std::string recall(const Key& key, const std::function<std::string()>& find_out) const;

  // Calls `start`, and leaves a record behind if the process dies in the meantime.
  void watch(const Key& key, const std::function<void()>& start) const;

  // Returns whether to pass over a start during which an earlier process died. That process may merely have been
  // killed, so the start is passed over once, and then tried again. After a second death in a row it is passed over
  // ten times, after a third a hundred times, and after that a thousand.
  bool should_skip(const Key& key) const;

 private:
  struct Deaths;

  std::string path_of(const Key& key) const;
  Deaths read_deaths(const Key& key) const;
  void write_deaths(const Key& key, const Deaths& deaths) const;

  std::string folder_;
};

}  // namespace pinna

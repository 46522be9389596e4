// Bytes that are read by position: a file, or memory that the app has lent. Paths are UTF-8 on every system.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace pinna {

// Never mapped, since a mapped file that shrinks kills the process. Any thread may read at any time.
class File {
 public:
  // Fails as `file`, with the path and the system's reason.
  explicit File(const std::string& path);
  // `bytes` must outlive this. `name` stands for them in messages.
  File(std::span<const std::byte> bytes, std::string name);
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  const std::string& name() const { return name_; }
  int64_t size() const { return size_; }

  // Fills all of `out`, or fails as `file`.
  void read(int64_t offset, std::span<std::byte> out) const;
  std::string read_string(int64_t offset, int64_t length) const;

 private:
  static constexpr intptr_t no_handle = -1;

  std::string name_;
  intptr_t handle_ = no_handle;
  const std::byte* memory_ = nullptr;
  int64_t size_ = 0;
};

bool is_folder(const std::string& path);
bool path_exists(const std::string& path);

// "." for a bare name.
std::string parent_folder(const std::string& path);
std::string join_path(const std::string& folder, const std::string& name);

}  // namespace pinna

// Random access to a file, or to what the app supplies in place of one. Paths are UTF-8 on every system.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace pinna {

// The file is read and never memory-mapped, because a mapped file that shrinks kills the process with SIGBUS. Any
// number of threads may read at once.
class File {
 public:
  // Fills all of `out` with the bytes from `offset` on, or throws. It is asked only for bytes that the file has.
  using Reader = std::function<void(int64_t offset, std::span<std::byte> out)>;

  // Fails as `file`, with the path and the system's reason.
  explicit File(const std::string& path);
  // Reads from `bytes`, which must outlive this object. Error messages use `name` in place of a path.
  File(std::span<const std::byte> bytes, std::string name);
  File(int64_t size, Reader reader, std::string name);
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  const std::string& name() const { return name_; }
  int64_t size() const { return size_; }

  // Fills all of `out` with the bytes from `offset` on, or fails as `file`.
  void read(int64_t offset, std::span<std::byte> out) const;
  std::string read_string(int64_t offset, int64_t length) const;

 private:
  static constexpr intptr_t no_handle = -1;

  std::string name_;
  intptr_t handle_ = no_handle;
  Reader reader_;
  int64_t size_ = 0;
};

bool is_folder(const std::string& path);
bool path_exists(const std::string& path);

// Returns the folder that holds `path`, which is "." if the path is only a file name.
std::string parent_folder(const std::string& path);
std::string join_path(const std::string& folder, const std::string& name);

}  // namespace pinna

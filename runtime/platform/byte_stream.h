// Buffered reading of a file or a pipe by byte offset. A file can be read anywhere. A pipe is read from front to back,
// and its recent bytes are kept so that a parser can jump a short way in either direction.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace pinna {

// C libraries read through this class, so reading never throws: it comes up short, and check() then fails.
class ByteStream {
 public:
  // A parser can go back this many bytes in a pipe, unless it has called forget_before().
  static constexpr int64_t pipe_history_bytes = 32 << 20;

  // Throws ErrorCode::file if the path cannot be opened. Before each read from a pipe, and while waiting for one,
  // `cancelled` is asked whether to give up.
  ByteStream(const std::string& path, std::function<bool()> cancelled);
  ~ByteStream();
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;

  const std::string& path() const { return path_; }

  // Returns a file's size in bytes, and nothing for a pipe.
  std::optional<int64_t> size() const { return size_; }

  // Returns `count` bytes from `offset` on, or fewer at the end. The view is valid until the next call of any method.
  std::string_view peek(int64_t offset, int64_t count) noexcept;

  // Copies what peek() would return, and returns the number of bytes.
  int64_t read(int64_t offset, std::span<char> out) noexcept;

  // Returns the first offset in [from, limit) at which `pattern` starts.
  std::optional<int64_t> find(std::string_view pattern, int64_t from, int64_t limit = INT64_MAX) noexcept;

  // Returns whether the stream has at least `offset` bytes. A pipe is read at most 8 MiB ahead to find out.
  bool reaches(int64_t offset) noexcept;

  // Promises that nothing before `offset` will be read again, which frees a pipe's buffer.
  void forget_before(int64_t offset) noexcept;

  // Makes reads from a pipe give up as cancelled. Any thread may call this.
  void interrupt() { interrupted_ = true; }

  // Fails as `file` or `cancelled` if that is why a read came up short.
  void check() const;

 private:
  int64_t buffer_end() const { return buffer_start_ + std::ssize(buffer_); }
  std::string_view buffered(int64_t offset, int64_t count) noexcept;
  void drop_old_bytes(int64_t keep_from);
  int64_t read_next(std::span<char> out);
  bool wait_for_pipe();

  std::string path_;
  std::function<bool()> cancelled_;
  std::atomic<bool> interrupted_ = false;
  int descriptor_ = -1;
  int error_ = 0;  // This is an errno value.
  std::optional<int64_t> size_;
  std::string buffer_;  // The buffer holds the stream's bytes from offset `buffer_start_` on.
  int64_t buffer_start_ = 0;
  int64_t forgotten_ = 0;
  bool ended_ = false;  // The stream has no bytes after those in the buffer.
};

}  // namespace pinna

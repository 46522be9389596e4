// A file or a pipe, as a decoder wants it: read from front to back, with short jumps either way while it opens.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <string>

namespace pinna {

// Reading is called from C, so it does not throw: it comes up short, and check() then fails.
class ByteStream {
 public:
  // Fails as `file`. While a pipe has nothing to give, `cancelled` is asked whether to stop waiting.
  ByteStream(const std::string& path, std::function<bool()> cancelled);
  ~ByteStream();
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;

  // Not known for a pipe.
  std::optional<int64_t> size() const { return size_; }

  // Returns how many bytes it wrote: fewer than wanted only at the end.
  int64_t read(int64_t offset, std::span<char> out) noexcept;

  // Whether the stream is at least this long. A pipe is read only so far ahead to find out.
  bool reaches(int64_t offset) noexcept;

  // Nothing before `offset` will be read again.
  void forget_before(int64_t offset);

  // Fails as `file` or `cancelled` if that is why a read came up short.
  void check() const;

 private:
  int64_t read_next(std::span<char> out);
  bool wait_for_pipe();

  std::string path_;
  std::function<bool()> cancelled_;
  int descriptor_ = -1;
  int error_ = 0;  // an errno
  std::optional<int64_t> size_;
  std::deque<char> kept_;  // a pipe's bytes from `kept_from_` on
  int64_t kept_from_ = 0;
  bool pipe_ended_ = false;
};

}  // namespace pinna

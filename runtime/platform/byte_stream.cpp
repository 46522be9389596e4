#include "platform/byte_stream.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef _WIN32
#include <poll.h>
#endif

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "core/error.h"
#include "platform/file.h"
#include "platform/native_path.h"

namespace pinna {
namespace {

// This is enough to jump over cover art. A longer jump is refused, because libsndfile tries to jump to the end of the
// audio while it opens a file, and a pipe would have to be held in memory for that.
constexpr int64_t longest_jump_in_pipe = 8 << 20;

constexpr int64_t bytes_per_read = 32 << 10;
constexpr int64_t file_history_bytes = 64 << 10;

int open_for_reading(const std::string& path) {
#ifdef _WIN32
  // Windows has no path for standard input, so the one that other systems have stands in.
  if (path != "/dev/stdin") return _wopen(native_path(path).c_str(), O_RDONLY | O_BINARY | O_NOINHERIT);
  const int input = _dup(STDIN_FILENO);
  if (input >= 0) _setmode(input, O_BINARY);
  return input;
#else
  // Without O_NONBLOCK, opening a FIFO would wait for its writer, and could not be cancelled.
  return open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
#endif
}

}  // namespace

ByteStream::ByteStream(const std::string& path, std::function<bool()> cancelled)
    : path_(path), cancelled_(std::move(cancelled)) {
  if (is_folder(path)) fail(ErrorCode::file, path, " is a folder, not an audio file");
  descriptor_ = open_for_reading(path);
  if (descriptor_ < 0) {
    error_ = errno;
    check();
  }
  struct stat status{};
  if (fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode)) size_ = status.st_size;
}

ByteStream::~ByteStream() { close(descriptor_); }

std::string_view ByteStream::peek(int64_t offset, int64_t count) noexcept {
  return buffered(offset, count).substr(0, count);
}

int64_t ByteStream::read(int64_t offset, std::span<char> out) noexcept {
  return static_cast<int64_t>(buffered(offset, std::ssize(out)).copy(out.data(), out.size()));
}

std::optional<int64_t> ByteStream::find(std::string_view pattern, int64_t from, int64_t limit) noexcept {
  while (from < limit) {
    const std::string_view bytes = buffered(from, std::ssize(pattern));
    if (bytes.size() < pattern.size()) break;
    if (const size_t index = bytes.find(pattern); index != bytes.npos) {
      const int64_t found = from + static_cast<int64_t>(index);
      return found < limit ? std::optional(found) : std::nullopt;
    }
    from += std::ssize(bytes) - std::ssize(pattern) + 1;
  }
  return std::nullopt;
}

bool ByteStream::reaches(int64_t offset) noexcept {
  if (size_) return offset <= *size_;
  return offset <= buffer_end() || !buffered(offset - 1, 1).empty();
}

void ByteStream::forget_before(int64_t offset) noexcept { forgotten_ = std::max(forgotten_, offset); }

// Returns all the bytes that the buffer has from `offset` on, after reading until they are at least `count`.
std::string_view ByteStream::buffered(int64_t offset, int64_t count) noexcept {
  if (size_ && (offset < buffer_start_ || offset > buffer_end())) {
    if (lseek(descriptor_, offset, SEEK_SET) != offset) return {};
    buffer_.clear();
    buffer_start_ = offset;
    ended_ = false;
  }
  if (offset < buffer_start_ || offset - std::max(buffer_end(), forgotten_) > longest_jump_in_pipe) return {};

  try {
    while (buffer_end() < offset + count && !ended_) {
      drop_old_bytes(size_ ? offset - file_history_bytes : std::clamp(forgotten_, offset - pipe_history_bytes, offset));
      const size_t held = buffer_.size();
      buffer_.resize(held + bytes_per_read);
      buffer_.resize(held + read_next(std::span(buffer_).subspan(held)));
      ended_ = buffer_.size() == held;
    }
  } catch (const std::bad_alloc&) {
    error_ = ENOMEM;
  }
  return offset < buffer_end() ? std::string_view(buffer_).substr(offset - buffer_start_) : std::string_view();
}

// Erasing moves the rest of the buffer, so it waits until half of the buffer can go.
void ByteStream::drop_old_bytes(int64_t keep_from) {
  const int64_t count = std::min(keep_from, buffer_end()) - buffer_start_;
  if (2 * count < std::ssize(buffer_)) return;
  buffer_.erase(0, count);
  buffer_start_ += count;
}

void ByteStream::check() const {
  if (error_ == ECANCELED) fail(ErrorCode::cancelled, "cancelled while waiting for ", path_);
  if (error_ != 0) fail(ErrorCode::file, "cannot read ", path_, ": ", std::generic_category().message(error_));
}

int64_t ByteStream::read_next(std::span<char> out) {
  while (error_ == 0) {
    if (!size_ && (interrupted_ || (cancelled_ && cancelled_()))) {
      error_ = ECANCELED;
      break;
    }
    if (!size_ && !wait_for_pipe()) continue;
    const int64_t count = ::read(descriptor_, out.data(), out.size());
    if (count >= 0) return count;
    if (errno != EINTR && errno != EAGAIN) error_ = errno;
  }
  return 0;
}

// Returns false if the pipe has nothing to read after a moment. On Windows the read itself waits, and cannot be
// cancelled.
bool ByteStream::wait_for_pipe() {
#ifdef _WIN32
  return true;
#else
  constexpr int moment_ms = 20;
  pollfd pipe{.fd = descriptor_, .events = POLLIN};
  return poll(&pipe, 1, moment_ms) > 0;
#endif
}

}  // namespace pinna

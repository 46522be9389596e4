#include "platform/byte_stream.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef _WIN32
#include <poll.h>
#endif

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "core/error.h"
#include "platform/file.h"

namespace pinna {
namespace {

// Enough to jump over cover art, and little enough to keep in memory.
constexpr int64_t longest_jump_in_pipe = 8 << 20;

int open_for_reading(const std::string& path) {
#ifdef _WIN32
  return _wopen(std::filesystem::path(std::u8string(path.begin(), path.end())).c_str(),
                O_RDONLY | O_BINARY | O_NOINHERIT);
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

int64_t ByteStream::read(int64_t offset, std::span<char> out) noexcept {
  if (size_) return lseek(descriptor_, offset, SEEK_SET) == offset ? read_next(out) : 0;

  reaches(offset + std::ssize(out));
  const int64_t count = std::min(std::ssize(out), kept_from_ + std::ssize(kept_) - offset);
  if (offset < kept_from_ || count <= 0) return 0;
  const auto first = kept_.begin() + (offset - kept_from_);
  std::copy(first, first + count, out.begin());
  return count;
}

bool ByteStream::reaches(int64_t offset) noexcept {
  if (size_) return offset <= *size_;

  const auto missing = [&] { return offset - kept_from_ - std::ssize(kept_); };
  if (missing() > longest_jump_in_pipe) return false;
  std::array<char, 16384> piece;
  try {
    while (missing() > 0 && !pipe_ended_) {
      const int64_t count = read_next(piece);
      kept_.insert(kept_.end(), piece.begin(), piece.begin() + count);
      pipe_ended_ = count == 0;
    }
  } catch (const std::bad_alloc&) {
    error_ = ENOMEM;
  }
  return missing() <= 0;
}

void ByteStream::forget_before(int64_t offset) {
  const int64_t count = std::clamp<int64_t>(offset - kept_from_, 0, std::ssize(kept_));
  kept_.erase(kept_.begin(), kept_.begin() + count);
  kept_from_ += count;
}

void ByteStream::check() const {
  if (error_ == ECANCELED) fail(ErrorCode::cancelled, "cancelled while waiting for ", path_);
  if (error_ != 0) fail(ErrorCode::file, "cannot read ", path_, ": ", std::generic_category().message(error_));
}

int64_t ByteStream::read_next(std::span<char> out) {
  while (error_ == 0) {
    if (!size_ && !wait_for_pipe()) {
      if (cancelled_ && cancelled_()) error_ = ECANCELED;
      continue;
    }
    const int64_t count = ::read(descriptor_, out.data(), out.size());
    if (count >= 0) return count;
    if (errno != EINTR && errno != EAGAIN) error_ = errno;
  }
  return 0;
}

// False if there is nothing to read after a moment. On Windows the read itself waits.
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

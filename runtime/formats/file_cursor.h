// Sequential reading of the small fields in a binary model file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "platform/file.h"

namespace pinna {

// Reads a range of a file from front to back, through a buffer. Going past the end of the range fails as
// `model_format`, so a parser needs no bounds checks of its own.
class FileCursor {
 public:
  // The range begins `offset` bytes into the file. It ends after `length` bytes or at the end of the file.
  explicit FileCursor(const File& file, int64_t offset = 0, int64_t length = INT64_MAX);

  const File& file() const { return file_; }
  int64_t position() const { return position_; }  // in bytes from the start of the file
  int64_t remaining() const { return end_ - position_; }

  void skip(int64_t length);

  // The returned view is valid until the cursor next reads.
  std::string_view take_bytes(int64_t length);

  // Reads a little-endian number, or a struct of such numbers.
  template <class T>
  T take() {
    T value{};
    take_bytes(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

 private:
  const File& file_;
  int64_t position_ = 0;
  int64_t end_;
  std::string buffer_;
  int64_t buffer_start_ = 0;
};

// The first `length` bytes of a file, or the whole of a shorter one.
std::string first_bytes(const File& file, int64_t length);

}  // namespace pinna

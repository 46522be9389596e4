#include "formats/file_cursor.h"

#include <algorithm>

#include "formats/refusal.h"

namespace pinna {

FileCursor::FileCursor(const File& file, int64_t offset, int64_t length) : file_(file), end_(file.size()) {
  skip(offset);
  end_ = position_ + std::clamp<int64_t>(length, 0, remaining());
}

void FileCursor::skip(int64_t length) {
  if (length < 0) refuse(file_, "is damaged: it gives an impossible length or offset near byte ", position_);
  if (length > remaining()) {
    if (end_ < file_.size()) refuse(file_, "is damaged: a record runs past its end at byte ", end_);
    refuse(file_, "is cut short: it ends at byte ", end_);
  }
  position_ += length;
}

std::string_view FileCursor::take_bytes(int64_t length) {
  constexpr int64_t buffer_bytes = 4096;
  const int64_t start = position_;
  skip(length);
  if (position_ > buffer_start_ + std::ssize(buffer_)) {
    buffer_ = file_.read_string(start, std::min(std::max(length, buffer_bytes), end_ - start));
    buffer_start_ = start;
  }
  return std::string_view(buffer_).substr(start - buffer_start_, length);
}

std::string first_bytes(const File& file, int64_t length) { return file.read_string(0, std::min(length, file.size())); }

}  // namespace pinna

// Files, written whole or not at all, and the folders that the programs keep their own in.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace pinna::demo {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }

 private:
  int number_;
};

class File {
 public:
  // `flags` are those of open(2). Failures call the file `name`, if there is one.
  File(const std::string& path, int flags, const std::string& name = "");

  // Returns 0 at the end.
  size_t read(char* bytes, size_t capacity);
  void write(std::string_view bytes);
  void seek(uint64_t offset);
  void truncate();
  void sync();
  uint64_t size() const;

  // Takes the file's advisory lock, unless another process has it. Closing the file lets it go.
  bool try_lock();

 private:
  std::string name_;
  Descriptor descriptor_;
};

// Grows beside its destination under a hidden name, and takes its place on commit(). Without that it leaves nothing.
class AtomicFile {
 public:
  explicit AtomicFile(const std::string& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes) { draft_.write(bytes); }
  void overwrite_start(std::string_view bytes);
  void commit();

 private:
  std::string destination_;
  std::string draft_path_;
  File draft_;
};

std::string read_file(const std::string& path);
void write_file(const std::string& path, std::string_view bytes);
void make_folders(const std::string& path);
void move_file(const std::string& from, const std::string& to);

bool exists(const std::string& path);
bool is_folder(const std::string& path);
std::string file_name(const std::string& path);
std::string parent_folder(const std::string& path);
// Absolute, and with links followed, so that two spellings of one file compare equal. It need not exist.
std::string resolved_path(const std::string& path);

// Pinna's own, below XDG_CACHE_HOME and XDG_CONFIG_HOME. They may not exist yet.
std::string cache_folder();
std::string config_folder();

}  // namespace pinna::demo

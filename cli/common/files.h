// Files whose errors are thrown as a Failure, paths, and the folders where the programs keep their own data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace pinna::demo {

// Owns a file descriptor, and closes it when destroyed.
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
  // `flags` are those of open(2). Error messages call the file `name`, or `path` if no name is given.
  File(const std::string& path, int flags, const std::string& name = "");
  File(Descriptor descriptor, std::string name) : name_(std::move(name)), descriptor_(std::move(descriptor)) {}

  // Returns the number of bytes read, which is 0 at the end of the file.
  size_t read(char* bytes, size_t capacity);
  void write(std::string_view bytes);
  void seek(uint64_t offset);
  void truncate();
  void sync();
  uint64_t size() const;
  int descriptor() const { return descriptor_.get(); }

  // Takes the file's advisory lock, and returns false if another process holds it. Closing the file releases the lock.
  bool try_lock();

 private:
  std::string name_;
  Descriptor descriptor_;
};

std::string read_file(const std::string& path);
// Reads a text file that a person has saved, without its byte-order mark. Fails, naming the line, unless it is UTF-8.
std::string read_text_file(const std::string& path);
// Writes through an AtomicFile, so the file appears whole or not at all.
void write_file(const std::string& path, std::string_view bytes);
void make_folders(const std::string& path);
void move_file(const std::string& from, const std::string& to);

bool exists(const std::string& path);
bool is_folder(const std::string& path);
std::string file_name(const std::string& path);
std::string parent_folder(const std::string& path);
// Makes a path absolute and follows its links, so that two spellings of one file compare equal. The file need not
// exist.
std::string resolved_path(const std::string& path);

// These return Pinna's folders below XDG_CACHE_HOME, XDG_CONFIG_HOME and XDG_DATA_HOME, or else below the system's own
// places for such files. They may not exist yet.
std::string cache_folder();
std::string config_folder();
std::string data_folder();

}  // namespace pinna::demo

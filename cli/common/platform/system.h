// What the programs need from the operating system beyond the C library. posix.cpp and windows.cpp implement it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cli/common/files.h"

namespace pinna::demo {

// A program calls this first of all. If descriptor 0, 1 or 2 is closed, the next file opened would get its number, and
// log lines would end up in that file. So the null device is opened there, in the direction that makes every use fail.
// On Windows, the console is set to UTF-8 until the program ends, and the standard streams to binary.
void prepare_standard_streams();

// `direction` is O_RDONLY or O_WRONLY.
bool is_open_for(int descriptor, int direction);

// Returns the width of the terminal that the descriptor leads to, or nothing if it leads elsewhere.
std::optional<int> terminal_columns(int descriptor);

// Calls `handler` on Ctrl-C or a request to end, and makes a closed pipe fail a write instead of ending the process.
void catch_signals(void (*handler)(int));

// ---- Files. These return -1 or false on failure, and set errno.

// Opens a file for binary access, without passing it on to child processes. It may be renamed or removed while open.
Descriptor open_file(const std::string& path, int flags);
// Opens a file, or standard input for "-", without waiting for a FIFO's writer.
Descriptor open_input(const std::string& path);
// Opens a new, empty file that has no name, and so leaves nothing behind.
Descriptor open_temporary_file();
bool flush_to_disk(int descriptor);
// Takes an advisory lock, which is released when the file is closed, however the process ends. Without `wait`, errno
// is EWOULDBLOCK if another process holds the lock.
bool lock_file(int descriptor, bool wait);
// Renames a file or a folder, and replaces any file of the new name.
bool rename_file(const std::string& from, const std::string& to);

// Waits up to `wait_ms` for an input to have bytes or to end, and returns whether it has.
bool wait_for_input(int descriptor, int wait_ms);
// Returns the first bytes of a file or a pipe without consuming them. The result is empty if the system cannot.
std::string peek_input(int descriptor, size_t count);
// Returns the path under which a child process can open the input itself in order to seek in it, if there is one.
// Otherwise the input is made to block, as a child process expects of its standard input.
std::optional<std::string> path_for_child(int descriptor, const std::string& path);
// Lets a pipe's writer work well ahead of its reader.
void enlarge_pipe(int descriptor);

// Returns whether `path` is a link such as /dev/stdout to a file or a socket that can only be written through one of
// this process's standard descriptors.
bool is_standard_stream(const std::string& path);
// Opens a FIFO, a device or a standard stream so that writes do not block. errno is ENXIO if a FIFO has no reader yet.
Descriptor open_stream_for_writing(const std::string& path);
void wait_until_writable(int descriptor, int wait_ms);

// ---- Text

// Converts from an encoding whose name is in capitals, such as "WINDOWS-1252". Returns nothing if the bytes are not
// valid in it, and fails if the system does not know it.
std::optional<std::string> to_utf8(std::string bytes, const std::string& encoding);

// ---- The user and the process

enum class UserFolder { home, cache, config, data };
// Returns the system's own place for a user's files of this kind, or an empty string if it is not known.
std::string default_user_folder(UserFolder kind);

// Returns the address of a function of SDL, which is loaded on first use, or null if SDL is not installed.
void* find_sdl_function(const char* name);

void lower_thread_priority();
// Returns the CPU time of this thread, which unlike wall time leaves out what other threads and programs took.
double thread_processor_ms();

}  // namespace pinna::demo

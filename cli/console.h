// The terminal and Ctrl-C. Results go to standard output, and everything else goes to standard error.
#pragma once

#include <string>
#include <string_view>

namespace pinna::demo {

// Writes a result to standard output, and fails if that is not possible.
void print(std::string_view text);

// Writes a line to standard error. Any thread may call this function.
void say(std::string_view line);
// Writes "pinna: KIND: MESSAGE" to standard error. Any thread may call this function.
void report(std::string_view kind, std::string_view message);

// The status line is redrawn in place, and wiped when anything else is printed. It appears only if standard error is a
// terminal. If the line is too long for the terminal, only its end is shown.
void show_status(std::string_view line);
void clear_status();

// Shows a status line with a progress bar. A negative `fraction` means that the total is unknown, and gives no bar.
void show_progress(std::string_view label, double fraction, std::string_view detail);

// This is thrown after Ctrl-C to unwind the stack, so that no half-written file is left.
struct Interrupted {};

void catch_interrupts();
// Returns whether SIGINT, SIGTERM or SIGHUP has arrived since the last call.
bool take_interrupt();
void throw_if_interrupted();

}  // namespace pinna::demo

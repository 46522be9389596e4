// The terminal: results on standard output, everything else on standard error, and Ctrl-C.
#pragma once

#include <string>
#include <string_view>

namespace pinna::demo {

// Fails if standard output cannot be written.
void print(std::string_view text);

// A line on standard error. Any thread may call these two.
void say(std::string_view line);
// "pinna: warning: MESSAGE"
void report(std::string_view kind, std::string_view message);

// A line that is redrawn in place, and wiped when anything else is printed. Only a terminal shows it, and only its
// end if it is too long.
void show_status(std::string_view line);
void clear_status();

// A status line with a bar. A negative `fraction` is unknown.
void show_progress(std::string_view label, double fraction, std::string_view detail);

// Thrown to unwind after Ctrl-C, so that no half-written file is left.
struct Interrupted {};

void catch_interrupts();
// Whether SIGINT, SIGTERM or SIGHUP has come since the last call.
bool take_interrupt();

}  // namespace pinna::demo

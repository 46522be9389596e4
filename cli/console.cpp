#include "cli/console.h"

#include <unistd.h>
#include <utf8.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <mutex>

#include "cli/common/failure.h"
#include "cli/common/platform/system.h"
#include "cli/common/text.h"

namespace pinna::demo {
namespace {

constexpr int bar_cells = 24;

std::atomic<bool> interrupted = false;
std::mutex terminal_mutex;
std::string shown_status;
bool mid_line = false;  // The cursor is in an unfinished line of results, which a status line would overwrite.

void put_error_stream(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void wipe_status() {
  if (!std::exchange(shown_status, {}).empty()) put_error_stream("\r\033[K");
}

// Returns as much of the end of `line` as fits in one row of the terminal, because a line that has wrapped cannot be
// wiped. Characters in the ranges that hold the East Asian scripts are counted as two cells wide.
std::string fitted_to_terminal(std::string_view line) {
  constexpr char32_t first_wide = 0x1100;
  constexpr char32_t first_symbol = 0x2000;
  constexpr char32_t first_radical = 0x2e80;
  const int columns = terminal_columns(STDERR_FILENO).value_or(0);
  int free_cells = (columns > 0 ? columns : 80) - 1;
  const std::string valid = utf8::replace_invalid(single_line(line));
  auto start = valid.end();
  for (auto next = start; next != valid.begin(); start = next) {
    const char32_t character = utf8::prior(next, valid.begin());
    free_cells -= character >= first_radical || (character >= first_wide && character < first_symbol) ? 2 : 1;
    if (free_cells < 0) break;
  }
  return {start, valid.end()};
}

}  // namespace

void print(std::string_view text) {
  if (text.empty()) return;
  const std::scoped_lock lock(terminal_mutex);
  wipe_status();
  mid_line = text.back() != '\n' && terminal_columns(STDOUT_FILENO).has_value();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    fail_to("write", "standard output");
  }
}

void say(std::string_view line) {
  const std::scoped_lock lock(terminal_mutex);
  wipe_status();
  put_error_stream(fmt::format("{}{}\n", std::exchange(mid_line, false) ? "\n" : "", single_line(line)));
}

void report(std::string_view kind, std::string_view message) { say(fmt::format("pinna: {}: {}", kind, message)); }

void show_status(std::string_view line) {
  static const bool on_terminal = terminal_columns(STDERR_FILENO).has_value();
  const std::scoped_lock lock(terminal_mutex);
  if (!on_terminal || mid_line || line == shown_status) return;
  shown_status = line;
  put_error_stream("\r\033[2m" + fitted_to_terminal(line) + "\033[0m\033[K");
}

void clear_status() {
  const std::scoped_lock lock(terminal_mutex);
  wipe_status();
}

void show_progress(std::string_view label, double fraction, std::string_view detail) {
  if (fraction < 0) return show_status(fmt::format("{}  {}", label, detail));
  std::string bar;
  for (int cell = 0; cell < bar_cells; ++cell) bar += cell + 0.5 < fraction * bar_cells ? "\u2588" : "\u2591";
  show_status(fmt::format("{}  {} {:3.0f}%  {}", label, bar, 100 * fraction, detail));
}

void catch_interrupts() {
  catch_signals([](int) { interrupted = true; });
}

bool take_interrupt() { return interrupted.exchange(false); }

void throw_if_interrupted() {
  if (take_interrupt()) throw Interrupted();
}

}  // namespace pinna::demo

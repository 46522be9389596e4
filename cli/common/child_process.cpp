#include "cli/common/child_process.h"

#include <uv.h>

#include <array>
#include <csignal>
#include <optional>

#include "cli/common/failure.h"
#include "cli/common/platform/system.h"

namespace pinna::demo {

// Each child has an event loop of its own, which runs only inside the calls that wait for the child.
struct ChildProcess::State {
  // One of the child's output streams, with the bytes that have arrived and not been taken.
  struct Stream {
    uv_pipe_t pipe{};
    std::string bytes;
    bool ended = false;
    std::array<char, 1 << 16> buffer{};

    uv_stream_t* handle() { return reinterpret_cast<uv_stream_t*>(&pipe); }

    // Opens a pipe, and returns the end that the child is to write to.
    Descriptor open(uv_loop_t& event_loop, const std::string& program) {
      std::array<uv_file, 2> ends{};
      if (const int error = uv_pipe(ends.data(), UV_NONBLOCK_PIPE, 0))
        fail("cannot run {}: {}", program, uv_strerror(error));
      enlarge_pipe(ends[0]);
      uv_pipe_init(&event_loop, &pipe, 0);
      uv_pipe_open(&pipe, ends[0]);
      pipe.data = this;
      return Descriptor(ends[1]);
    }

    void start_reading() {
      const auto lend_buffer = [](uv_handle_t* from, size_t, uv_buf_t* lent) {
        Stream& stream = *static_cast<Stream*>(from->data);
        *lent = uv_buf_init(stream.buffer.data(), stream.buffer.size());
      };
      const auto take = [](uv_stream_t* from, ssize_t count, const uv_buf_t* filled) {
        Stream& stream = *static_cast<Stream*>(from->data);
        if (count > 0) stream.bytes.append(filled->base, count);
        stream.ended = count < 0;
      };
      if (!ended) uv_read_start(handle(), lend_buffer, take);
    }
  };

  State() {
    if (const int error = uv_loop_init(&loop)) fail("cannot run another program: {}", uv_strerror(error));
    uv_timer_init(&loop, &timer);
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    uv_walk(&loop, [](uv_handle_t* handle, void*) { uv_close(handle, nullptr); }, nullptr);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
  }

  // Handles what has happened, and if nothing has, waits up to `wait_ms` for something to.
  void run(int wait_ms) {
    uv_update_time(&loop);
    uv_timer_start(&timer, [](uv_timer_t* due) { uv_stop(due->loop); }, wait_ms, 0);
    uv_run(&loop, UV_RUN_ONCE);
    uv_timer_stop(&timer);
  }

  uv_loop_t loop{};
  uv_timer_t timer{};
  uv_process_t process{};
  Stream output;
  Stream errors;
  size_t output_taken = 0;
  std::optional<int> exit_status;
};

ChildProcess::ChildProcess(const std::vector<std::string>& arguments, int input) : state_(std::make_unique<State>()) {
  const std::string& program = arguments[0];
  std::vector<char*> pointers(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) pointers[i] = const_cast<char*>(arguments[i].c_str());
  const Descriptor output = state_->output.open(state_->loop, program);
  const Descriptor errors = state_->errors.open(state_->loop, program);
  std::array<uv_stdio_container_t, 3> streams{{{input < 0 ? UV_IGNORE : UV_INHERIT_FD, {.fd = input}},
                                               {UV_INHERIT_FD, {.fd = output.get()}},
                                               {UV_INHERIT_FD, {.fd = errors.get()}}}};
  const auto note_exit = [](uv_process_t* process, int64_t status, int signal) {
    static_cast<State*>(process->data)->exit_status = signal != 0 ? -1 : static_cast<int>(status);
  };
  // A detached child gets no signal from the terminal, and so lives exactly as long as its parent wants.
  const uv_process_options_t options{.exit_cb = note_exit,
                                     .file = pointers[0],
                                     .args = pointers.data(),
                                     .flags = UV_PROCESS_DETACHED | UV_PROCESS_WINDOWS_HIDE_CONSOLE,
                                     .stdio_count = streams.size(),
                                     .stdio = streams.data()};
  state_->process.data = state_.get();
  const int error = uv_spawn(&state_->loop, &state_->process, &options);
  if (error == UV_ENOENT) fail("{} is needed for this, and is not installed", program);
  if (error != 0) fail("cannot run {}: {}", program, uv_strerror(error));
  state_->errors.start_reading();
}

ChildProcess::~ChildProcess() {
  if (!state_->exit_status) uv_process_kill(&state_->process, SIGKILL);
  while (!state_->exit_status) uv_run(&state_->loop, UV_RUN_ONCE);
}

// The output is read only when all that came before has been taken, so a fast child waits instead of filling memory.
bool ChildProcess::read(std::string& output, size_t most, int wait_ms) {
  State::Stream& stream = state_->output;
  if (state_->output_taken == stream.bytes.size()) {
    if (stream.ended) return false;
    stream.bytes.clear();
    state_->output_taken = 0;
    stream.start_reading();
    state_->run(wait_ms);
    uv_read_stop(stream.handle());
  }
  const std::string_view part = std::string_view(stream.bytes).substr(state_->output_taken, most);
  output += part;
  state_->output_taken += part.size();
  return true;
}

int ChildProcess::exit_status() {
  while (!state_->exit_status) uv_run(&state_->loop, UV_RUN_ONCE);
  return *state_->exit_status;
}

std::string ChildProcess::errors() const {
  for (size_t held = SIZE_MAX; held != state_->errors.bytes.size();) {
    held = state_->errors.bytes.size();
    uv_run(&state_->loop, UV_RUN_NOWAIT);
  }
  return state_->errors.bytes;
}

}  // namespace pinna::demo

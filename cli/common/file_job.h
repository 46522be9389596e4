// A job of the engine on a file of any kind: the library decodes it if it can, and FFmpeg otherwise.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "pinna/pinna.hpp"

namespace pinna::demo {

// Fails, naming the cause, if `path` is missing, unreadable, empty or a folder. "-" is standard input.
void check_input(const std::string& path);

// Never blocks and never throws. Its owner passes it the engine's events, and calls update() while it is starting.
class FileJob {
 public:
  enum class State { starting, running, done, failed, cancelled };
  using Submit = std::function<pinna_job(const pinna_audio&)>;

  FileJob(Engine& engine, std::string path, Submit submit);
  // Follows a job that was started on other audio, which messages call `name`.
  FileJob(Engine& engine, std::string name, pinna_job job);
  FileJob(const FileJob&) = delete;
  FileJob& operator=(const FileJob&) = delete;
  // Cancels the job if it has not ended.
  ~FileJob();

  void update();

  // False, and nothing else, for another job's event.
  bool handle(const pinna_event& event);

  State state() const { return state_; }
  bool ended() const { return state_ != State::starting && state_ != State::running; }
  // Each of these names the file.
  const std::string& error() const { return error_; }
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

 private:
  struct Decoding;

  void submit(const pinna_audio& audio);
  void handle_failure(const pinna_event& event);
  void guarded(const std::function<void()>& step);
  std::string with_name(const std::string& message) const;

  Engine& engine_;
  std::string path_;
  Submit submit_;
  pinna_job job_ = 0;
  State state_ = State::starting;
  bool has_results_ = false;
  std::shared_ptr<Decoding> decoding_;  // shared with the engine's job, which may outlive this
  std::string error_;
  std::vector<std::string> warnings_;
};

}  // namespace pinna::demo

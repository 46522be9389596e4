// An engine job on an audio file of any kind. The library decodes the file if it can, and FFmpeg does otherwise.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "cli/common/audio_input.h"
#include "pinna/pinna.hpp"

namespace pinna::demo {

// A FileJob never blocks and never throws. Its owner passes it the engine's events, and calls update() regularly.
class FileJob {
 public:
  // A job is `starting` while it waits for FFmpeg to open the file.
  enum class State { starting, running, done, failed, cancelled };
  using Submit = std::function<pinna_job(const pinna_audio&)>;

  // `submit` starts the engine's job. It is called a second time if the library cannot decode the file.
  FileJob(Engine& engine, std::string path, Submit submit, const InputOptions& options = {});
  // Follows a job that was started on audio in memory. Messages call that audio `name`.
  FileJob(Engine& engine, std::string name, pinna_job job);
  FileJob(const FileJob&) = delete;
  FileJob& operator=(const FileJob&) = delete;
  // Cancels the job if it has not ended.
  ~FileJob();

  void update();

  // Returns false, and does nothing, if the event belongs to another job.
  bool handle(const pinna_event& event);

  State state() const { return state_; }
  bool ended() const { return state_ != State::starting && state_ != State::running; }
  // The error, the warnings and the note all name the file. The note says which of several audio tracks is used.
  const std::string& error() const { return error_; }
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }
  std::string take_track_note() { return std::exchange(track_note_, {}); }

 private:
  struct Decoding;

  void submit_file();
  void submit(pinna_audio audio);
  void handle_failure(const pinna_event& event);
  // Runs `step`, and turns a Failure into the job's error.
  void guarded(const std::function<void()>& step);
  std::string with_name(const std::string& message) const;

  Engine& engine_;
  std::string path_;
  InputOptions options_;
  Submit submit_;
  pinna_job job_ = 0;
  State state_ = State::starting;
  bool has_results_ = false;
  std::shared_ptr<Decoding> decoding_;  // The engine's job shares the decoder, since it may outlive this object.
  std::string error_;
  std::vector<std::string> warnings_;
  std::string track_note_;
};

}  // namespace pinna::demo

#include "cli/common/file_job.h"

#include "cli/common/failure.h"
#include "cli/common/ffmpeg_decoder.h"

namespace pinna::demo {
namespace {

constexpr int read_wait_ms = 5;  // The wait is short because cancelling a job waits for its read callback.

}  // namespace

struct FileJob::Decoding {
  Decoding(const std::string& path, const InputOptions& options) : decoder(path, options) {}

  // These are the callbacks of a pinna_audio. `user` points to a shared_ptr that the engine's job owns.
  static int64_t read(void* user, float* samples, int64_t frames) {
    Decoding& self = **static_cast<std::shared_ptr<Decoding>*>(user);
    try {
      return self.decoder.read(samples, frames, read_wait_ms).value_or(PINNA_READ_END);
    } catch (const std::exception& failure) {
      self.error = failure.what();
      return PINNA_READ_ERROR;
    }
  }
  static void release(void* user) { delete static_cast<std::shared_ptr<Decoding>*>(user); }

  FfmpegDecoder decoder;
  std::string error;
};

FileJob::FileJob(Engine& engine, std::string path, Submit submit_audio, const InputOptions& options)
    : engine_(engine), path_(std::move(path)), options_(options), submit_(std::move(submit_audio)) {
  guarded([&] {
    check_input(path_);
    if (suits_library(path_, options_)) return submit_file();
    decoding_ = std::make_shared<Decoding>(path_, options_);
  });
}

FileJob::FileJob(Engine& engine, std::string name, pinna_job job)
    : engine_(engine), path_(std::move(name)), job_(job), state_(State::running) {}

FileJob::~FileJob() {
  if (state_ == State::running) engine_.cancel(job_);
}

void FileJob::update() {
  if (state_ != State::starting) return;
  guarded([&] {
    const std::optional<AudioFormat> format = decoding_->decoder.format(0);
    if (!format) return;
    track_note_ = decoding_->decoder.track_note();
    Audio audio;
    audio.read = Decoding::read;
    audio.release = Decoding::release;
    audio.user = new std::shared_ptr<Decoding>(decoding_);
    audio.frames = format->frames;
    audio.sample_rate = format->sample_rate;
    audio.channels = format->channels;
    submit(audio);
  });
}

bool FileJob::handle(const pinna_event& event) {
  if (event.job != job_) return false;
  switch (event.type) {
    case PINNA_EVENT_DONE:
      state_ = State::done;
      if (std::string damage = decoding_ ? decoding_->decoder.damage() : ""; !damage.empty())
        warnings_.push_back(damage);
      break;
    case PINNA_EVENT_FAILED: handle_failure(event); break;
    case PINNA_EVENT_CANCELLED: state_ = State::cancelled; break;
    case PINNA_EVENT_WARNING: warnings_.push_back(with_name(event.text)); break;
    case PINNA_EVENT_PROGRESS: break;
    default: has_results_ = true;
  }
  if (ended()) decoding_.reset();
  return true;
}

void FileJob::submit_file() {
  Audio audio = audio_file(path_ == "-" ? "/dev/stdin" : path_.c_str());
  audio.sample_format = options_.sample_format;
  audio.sample_rate = options_.sample_rate;
  audio.channels = options_.channels;
  submit(audio);
}

void FileJob::submit(pinna_audio audio) {
  audio.channel = options_.channel;
  job_ = submit_(audio);
  if (job_ == 0) fail("{}: out of memory", input_name(path_));
  state_ = State::running;
}

void FileJob::handle_failure(const pinna_event& event) {
  guarded([&] {
    if (decoding_ && !decoding_->error.empty()) throw Failure(decoding_->error);
    const bool ffmpeg_may_help =
        event.status == PINNA_ERROR_AUDIO_FORMAT && !decoding_ && !has_results_ && !options_.is_raw();
    if (!ffmpeg_may_help) throw Failure(with_name(event.text));
    if (is_pipe(path_)) fail("{}; other formats need FFmpeg, which is not installed", with_name(event.text));
    decoding_ = std::make_shared<Decoding>(path_, options_);
    state_ = State::starting;
  });
}

void FileJob::guarded(const std::function<void()>& step) {
  try {
    step();
  } catch (const Failure& failure) {
    error_ = failure.what();
    state_ = State::failed;
  }
}

std::string FileJob::with_name(const std::string& message) const {
  const bool named = path_ != "-" && message.find(path_) != std::string::npos;
  return named ? message : input_name(path_) + ": " + message;
}

}  // namespace pinna::demo

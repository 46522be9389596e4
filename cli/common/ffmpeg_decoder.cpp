#include "cli/common/ffmpeg_decoder.h"

#include <endian.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "cli/common/failure.h"
#include "cli/common/text.h"

namespace pinna::demo {
namespace {

constexpr size_t header_room = 4096;

// The samples come as Sun AU, whose header is six big-endian words and padding.
enum AuWord { au_header_bytes = 1, au_sample_rate = 4, au_channels = 5, au_words = 6 };

uint32_t big_endian_word(const std::string& bytes, size_t index) {
  uint32_t word = 0;
  std::memcpy(&word, bytes.data() + index * sizeof word, sizeof word);
  return be32toh(word);
}

// The first bytes that have come, which are left there for FFmpeg.
std::string peek(int source) {
  std::string bytes(header_room, '\0');
  ssize_t count = pread(source, bytes.data(), bytes.size(), 0);
  if (std::array<int, 2> ends{}; count < 0 && pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) == 0) {
    const Descriptor copy(ends[0]);
    const Descriptor write_end(ends[1]);
    tee(source, write_end.get(), bytes.size(), SPLICE_F_NONBLOCK);
    count = read(copy.get(), bytes.data(), bytes.size());
  }
  bytes.resize(std::max<ssize_t>(count, 0));
  return bytes;
}

// A writer that cannot go back to its header leaves the length there at 0, or at about the largest that fits.
// FFmpeg's log does not tell most of those from a WAV that was cut off.
bool is_wav_of_stated_length(const std::string& start) {
  const size_t chunk = start.find("data");
  uint32_t length = 0;
  if (!start.starts_with("RIFF") || chunk == start.npos || chunk + 2 * sizeof length > start.size()) return false;
  std::memcpy(&length, &start[chunk + sizeof length], sizeof length);
  const int64_t bytes = le32toh(length);
  const auto is_about = [bytes](int64_t limit) { return std::abs(bytes - limit) < 65536; };
  return bytes != 0 && !is_about(int64_t{1} << 31) && !is_about(int64_t{1} << 32);
}

std::vector<std::string> ffmpeg_command(const std::string& url, int32_t mono_rate) {
  // With these protocols alone, neither a file's name nor a playlist inside it can make FFmpeg go online.
  std::vector<std::string> command{"ffmpeg",    "-nostdin",   "-hide_banner",        "-nostats",
                                   "-loglevel", "level+info", "-protocol_whitelist", "file,pipe",
                                   "-i",        url};
  // Silence fills in where the track starts late or has gaps, so that times are those of the video.
  command.insert(command.end(), {"-af", "aresample=async=1:first_pts=0:rematrix_maxval=1"});
  if (mono_rate > 0) command.insert(command.end(), {"-ac", "1", "-ar", std::to_string(mono_rate)});
  command.insert(command.end(), {"-map", "0:a:0", "-map_metadata", "-1", "-c:a", "pcm_f32be", "-f", "au", "pipe:1"});
  return command;
}

double logged_seconds(const std::string& log) {
  const size_t line = log.find("[info]   Duration: ");
  int hours = 0;
  int minutes = 0;
  int seconds = 0;
  int hundredths = 0;
  if (line != std::string::npos)
    std::sscanf(&log[line], "[info] Duration: %d:%d:%d.%d", &hours, &minutes, &seconds, &hundredths);
  return hours * 3600.0 + minutes * 60.0 + seconds + hundredths / 100.0;
}

// Without what FFmpeg puts before its last colon, which is the file's name or its own step.
std::string first_error(const std::string& log) {
  for (const std::string_view line : split(log, "\n")) {
    for (const std::string_view level : {"[error] ", "[fatal] "}) {
      const size_t at = line.find(level);
      if (at == line.npos) continue;
      const std::string_view message = line.substr(at + level.size());
      const size_t colon = message.rfind(": ");
      return single_line(colon == message.npos ? message : message.substr(colon + 2));
    }
  }
  return {};
}

}  // namespace

std::string input_name(const std::string& path) { return path == "-" ? "standard input" : path; }

FfmpegDecoder::FfmpegDecoder(const std::string& path, int32_t mono_rate)
    : path_(path),
      mono_rate_(mono_rate),
      source_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                          : open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
  if (source_.get() < 0) fail_to("read", input_name(path_));
}

bool FfmpegDecoder::start(int wait_ms) {
  pollfd readable{.fd = source_.get(), .events = POLLIN};
  if (poll(&readable, 1, wait_ms) <= 0) return false;
  const Descriptor source = std::move(source_);
  states_length_ = is_wav_of_stated_length(peek(source.get()));

  // FFmpeg seeks only in what it opens itself.
  piped_ = lseek(source.get(), 0, SEEK_CUR) != 0;
  std::string url = "file:" + (path_ == "-" ? "/dev/stdin" : path_);
  if (piped_) {
    url = fmt::format("pipe:{}", source.get());
    fcntl(source.get(), F_SETFD, 0);
    fcntl(source.get(), F_SETFL, 0);
  }
  try {
    process_.emplace(ffmpeg_command(url, mono_rate_));
  } catch (const Failure& failure) {
    fail("{} cannot be decoded: {}", input_name(path_), failure.what());
  }
  return true;
}

std::optional<AudioFormat> FfmpegDecoder::format(int wait_ms) {
  if (!process_ && !start(wait_ms)) return std::nullopt;
  while (!format_) {
    const size_t held = unread_.size();
    const size_t header_bytes =
        held < au_words * sizeof(uint32_t) ? au_words * sizeof(uint32_t) : big_endian_word(unread_, au_header_bytes);
    if (held < header_bytes) {
      if (!process_->read(unread_, header_bytes - held, wait_ms)) fail_with_cause();
      if (unread_.size() == held) break;
      continue;
    }
    const auto rate = static_cast<int32_t>(big_endian_word(unread_, au_sample_rate));
    format_ = {.sample_rate = rate,
               .channels = static_cast<int32_t>(big_endian_word(unread_, au_channels)),
               .frames = static_cast<int64_t>(logged_seconds(process_->errors()) * rate)};
    unread_.clear();
  }
  return format_;
}

std::optional<int64_t> FfmpegDecoder::read(float* samples, int64_t frames, int wait_ms) {
  const size_t frame_bytes = format_->channels * sizeof(float);
  if (!process_->read(unread_, frames * frame_bytes - unread_.size(), wait_ms)) {
    if (process_->exit_status() != 0 || (!gave_frames_ && !first_error(process_->errors()).empty())) fail_with_cause();
    return std::nullopt;
  }
  const size_t whole = unread_.size() / frame_bytes;
  for (size_t i = 0; i < whole * format_->channels; ++i) samples[i] = std::bit_cast<float>(big_endian_word(unread_, i));
  unread_.erase(0, whole * frame_bytes);
  gave_frames_ |= whole > 0;
  return whole;
}

std::string FfmpegDecoder::damage() const {
  const std::string log = process_->errors();
  std::string error = first_error(log);
  if (error.empty() && states_length_ && log.find("Packet corrupt") != log.npos)
    error = "the last packet is incomplete";
  return error.empty() ? error
                       : fmt::format("{} is damaged or cut short, so audio may be missing (FFmpeg: {})",
                                     input_name(path_), error);
}

void FfmpegDecoder::fail_with_cause() const {
  const std::string log = process_->errors();
  if (log.find("matches no streams") != std::string::npos) fail("{} has no audio track", input_name(path_));
  const std::string error = first_error(log);
  if (error.empty()) fail("{} cannot be decoded: FFmpeg stopped early", input_name(path_));
  if (piped_ && !gave_frames_ && log.find("[mov,mp4,") != log.npos) {
    fail(
        "{} is an MP4 that cannot be read from a pipe, as when its index is at the end: pass the file by name (FFmpeg: "
        "{})",
        input_name(path_), error);
  }
  fail("{} is not audio, or is damaged (FFmpeg: {})", input_name(path_), error);
}

}  // namespace pinna::demo

#include "common/ffmpeg_decoder.h"

#include <endian.h>

#include <bit>
#include <cstdio>
#include <cstring>
#include <vector>

#include "common/failure.h"
#include "common/text.h"

namespace pinna::demo {
namespace {

// The samples come as Sun AU, whose header is six big-endian words and padding.
enum AuWord { au_header_bytes = 1, au_sample_rate = 4, au_channels = 5, au_words = 6 };

uint32_t big_endian_word(const std::string& bytes, size_t index) {
  uint32_t word = 0;
  std::memcpy(&word, bytes.data() + index * sizeof word, sizeof word);
  return be32toh(word);
}

std::vector<std::string> ffmpeg_command(const std::string& path, int32_t mono_rate) {
  // With these protocols alone, neither a file's name nor a playlist inside it can make FFmpeg go online.
  std::vector<std::string> command{"ffmpeg",
                                   "-nostdin",
                                   "-hide_banner",
                                   "-nostats",
                                   "-loglevel",
                                   "level+info",
                                   "-protocol_whitelist",
                                   "file,pipe",
                                   "-i",
                                   path == "-" ? "pipe:0" : "file:" + path};
  if (mono_rate > 0)
    command.insert(command.end(), {"-ac", "1", "-rematrix_maxval", "1", "-ar", std::to_string(mono_rate)});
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

FfmpegDecoder::FfmpegDecoder(const std::string& path, int32_t mono_rate) try
    : name_(input_name(path)), process_(ffmpeg_command(path, mono_rate)) {
} catch (const Failure& failure) {
  fail("{} cannot be decoded: {}", input_name(path), failure.what());
}

std::optional<AudioFormat> FfmpegDecoder::format(int wait_ms) {
  while (!format_) {
    const size_t held = unread_.size();
    const size_t header_bytes =
        held < au_words * sizeof(uint32_t) ? au_words * sizeof(uint32_t) : big_endian_word(unread_, au_header_bytes);
    if (held < header_bytes) {
      if (!process_.read(unread_, header_bytes - held, wait_ms)) fail_with_cause();
      if (unread_.size() == held) break;
      continue;
    }
    const auto rate = static_cast<int32_t>(big_endian_word(unread_, au_sample_rate));
    format_ = {.sample_rate = rate,
               .channels = static_cast<int32_t>(big_endian_word(unread_, au_channels)),
               .frames = static_cast<int64_t>(logged_seconds(process_.errors()) * rate)};
    unread_.clear();
  }
  return format_;
}

std::optional<int64_t> FfmpegDecoder::read(float* samples, int64_t frames, int wait_ms) {
  const size_t frame_bytes = format_->channels * sizeof(float);
  if (!process_.read(unread_, frames * frame_bytes - unread_.size(), wait_ms)) {
    if (process_.exit_status() != 0) fail_with_cause();
    return std::nullopt;
  }
  const size_t whole = unread_.size() / frame_bytes;
  for (size_t i = 0; i < whole * format_->channels; ++i) samples[i] = std::bit_cast<float>(big_endian_word(unread_, i));
  unread_.erase(0, whole * frame_bytes);
  return whole;
}

std::string FfmpegDecoder::damage() const {
  const std::string error = first_error(process_.errors());
  return error.empty() ? error
                       : fmt::format("{} is damaged or cut short, so audio may be missing (FFmpeg: {})", name_, error);
}

void FfmpegDecoder::fail_with_cause() const {
  const std::string log = process_.errors();
  if (log.find("matches no streams") != std::string::npos) fail("{} has no audio track", name_);
  const std::string error = first_error(log);
  if (error.empty()) fail("{} cannot be decoded: FFmpeg stopped early", name_);
  fail("{} is not audio, or is damaged (FFmpeg: {})", name_, error);
}

}  // namespace pinna::demo

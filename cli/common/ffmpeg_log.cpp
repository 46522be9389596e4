#include "cli/common/ffmpeg_log.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>

#include "cli/common/text.h"

namespace pinna::demo {
namespace {

// A line reads "[source @ address] [level] message". The messages of FFmpeg's main program have no source.
struct LogLine {
  std::string_view source;
  std::string_view level;
  std::string_view message;
};

// Returns the text between `opening` and the next of the characters in `closings`, or nothing if `opening` is absent.
std::string_view text_after(std::string_view text, std::string_view opening, std::string_view closings) {
  const size_t at = text.find(opening);
  if (at == text.npos) return {};
  text.remove_prefix(at + opening.size());
  return text.substr(0, text.find_first_of(closings));
}

LogLine split_log_line(std::string_view text) {
  LogLine line;
  for (size_t end = 0; text.starts_with('[') && (end = text.find("] ")) != text.npos; text.remove_prefix(end + 2)) {
    const std::string_view tag = text.substr(1, end - 1);
    const size_t address = tag.find(" @ ");
    if (address == tag.npos) return {line.source, tag, trimmed(text.substr(end + 2))};
    line.source = tag.substr(0, address);
  }
  return line;
}

std::optional<double> as_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

int stream_index(std::string_view line) {
  const std::string_view digits = text_after(line, "Stream #0:", " :[(");
  int index = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), index);
  return index;
}

// A track's line reads "Stream #0:2[0x3](eng): Audio: aac (LC), 16000 Hz, mono, fltp (default)".
AudioTrack parse_track(std::string_view line) {
  const std::string_view language = text_after(line.substr(0, line.find(": Audio: ")), "(", ")");
  return {.stream = stream_index(line),
          .codec = std::string(text_after(line, ": Audio: ", " ,")),
          .language = language == "und" ? "" : single_line(language),
          .is_default = line.find(" (default)") != line.npos};
}

double parse_duration(std::string_view line) {
  int hours = 0;
  int minutes = 0;
  int seconds = 0;
  int hundredths = 0;
  std::sscanf(std::string(line).c_str(), "Duration: %d:%d:%d.%d", &hours, &minutes, &seconds, &hundredths);
  return hours * 3600.0 + minutes * 60.0 + seconds + hundredths / 100.0;
}

// FFmpeg puts the file's name, or the step that failed, before a message's last colon.
std::string cause_in(std::string_view message) {
  const size_t colon = message.rfind(": ");
  return single_line(colon == message.npos ? message : message.substr(colon + 2));
}

void read_input_description(std::string_view message, FfmpegLog& log) {
  if (message.starts_with("Input #0, ")) {
    const std::string_view names = text_after(message, "Input #0, ", " ");
    log.demuxer = names.substr(0, names.rfind(','));
  } else if (message.starts_with("Duration: ")) {
    log.duration_seconds = parse_duration(message);
  } else if (message.starts_with("Stream #0:") && message.find(": Audio: ") != message.npos) {
    log.tracks.push_back(parse_track(message));
  } else if (message.starts_with("Stream #0:") && message.find(" -> #0:0") != message.npos) {
    log.decoded_stream = stream_index(message);
  }
}

// `seconds` holds the pairs of numbers that gap_logging_filter has printed.
void read_gaps(const std::vector<double>& seconds, FfmpegLog& log) {
  for (size_t index = 0; index + 1 < seconds.size(); index += 2) {
    const TimeSpan gap{std::llround(1000 * seconds[index]), std::llround(1000 * seconds[index + 1])};
    if (index == 0) {
      log.first_frame_seconds = seconds[1];
    } else if (gap.from_ms > 0) {
      log.gaps.push_back(gap);
    } else if (!log.gaps.empty()) {
      // FFmpeg has restarted its filters because the sample rate or the channels changed. The last frame before such
      // a restart can have a timestamp that is too late.
      log.gaps.back().to_ms = std::clamp(gap.to_ms, log.gaps.back().from_ms, log.gaps.back().to_ms);
    }
  }
}

}  // namespace

int32_t FfmpegLog::preferred_track() const {
  const auto marked = std::ranges::find(tracks, true, &AudioTrack::is_default);
  if (marked == tracks.end()) return tracks.empty() ? 0 : 1;
  return static_cast<int32_t>(marked - tracks.begin()) + 1;
}

int32_t FfmpegLog::decoded_track() const {
  const auto decoded = std::ranges::find(tracks, decoded_stream.value_or(-1), &AudioTrack::stream);
  return decoded == tracks.end() ? 0 : static_cast<int32_t>(decoded - tracks.begin()) + 1;
}

bool FfmpegLog::decodes_amr() const {
  return decoded_track() > 0 && tracks[decoded_track() - 1].codec.starts_with("amr_");
}

FfmpegLog parse_ffmpeg_log(std::string_view text) {
  FfmpegLog log;
  std::vector<double> printed_seconds;
  std::vector<LogLine> probing_errors;  // FFmpeg decodes the start of every stream before it chooses one.
  std::vector<LogLine> decoding_errors;
  for (const std::string_view whole_line : split(text, "\n")) {
    const LogLine line = split_log_line(whole_line);
    if (line.level == "error" || line.level == "fatal") {
      if (log.first_error.empty()) log.first_error = cause_in(line.message);
      std::vector<LogLine>& errors = log.decoded_stream ? decoding_errors : probing_errors;
      errors.push_back(line);
    } else if (line.message.starts_with("Packet corrupt")) {
      log.has_corrupt_packet = true;
    } else if (!log.decoded_stream) {
      read_input_description(line.message, log);
    } else if (const std::optional<double> seconds = as_number(line.message)) {
      printed_seconds.push_back(*seconds);
    }
  }
  read_gaps(printed_seconds, log);

  constexpr std::string_view output_muxer = "au";
  const auto blame = [&log](const LogLine& error) {
    if (log.first_track_error.empty()) log.first_track_error = cause_in(error.message);
  };
  for (const LogLine& error : probing_errors) {
    if (error.source == log.demuxer) blame(error);
  }
  for (const LogLine& error : decoding_errors) {
    if (error.source == log.demuxer || (error.source != output_muxer && !log.decodes_amr())) blame(error);
  }
  return log;
}

}  // namespace pinna::demo

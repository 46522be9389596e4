#include "cli/common/ffmpeg_decoder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "cli/common/failure.h"
#include "cli/common/names.h"
#include "cli/common/platform/system.h"
#include "cli/common/text.h"

namespace pinna::demo {
namespace {

constexpr size_t peeked_bytes = 4096;

// FFmpeg writes its samples in Sun's AU format, whose header is six big-endian 32-bit words followed by padding.
enum AuWord { au_header_bytes = 1, au_sample_rate = 4, au_channels = 5, au_words = 6 };

uint32_t big_endian_word(const std::string& bytes, size_t index) {
  uint32_t word = 0;
  std::memcpy(&word, bytes.data() + index * sizeof word, sizeof word);
  static_assert(std::endian::native == std::endian::little);
  return __builtin_bswap32(word);
}

// A program that streams a WAV cannot go back to fill in its length, and writes 0 or a value near 2^31 or 2^32.
// FFmpeg's log describes most such files just as it does a truncated one, so the header has to be checked here.
bool is_wav_of_stated_length(const std::string& start) {
  const size_t chunk = start.find("data");
  uint32_t length = 0;
  if (!start.starts_with("RIFF") || chunk == start.npos || chunk + 2 * sizeof length > start.size()) return false;
  std::memcpy(&length, &start[chunk + sizeof length], sizeof length);
  const int64_t bytes = length;
  const auto is_about = [bytes](int64_t limit) { return std::abs(bytes - limit) < 65536; };
  return bytes != 0 && !is_about(int64_t{1} << 31) && !is_about(int64_t{1} << 32);
}

// An MP3 starts with an ID3 tag, or with a frame's eleven sync bits and the code for Layer III.
bool is_mp3(const std::string& start) {
  return start.starts_with("ID3") || (start.size() > 1 && start[0] == '\xff' && (start[1] & 0xe6) == 0xe2);
}

std::vector<std::string> ffmpeg_command(const std::string& url, const InputOptions& options, int32_t track,
                                        bool fills_gaps) {
  std::vector<std::string> command{"ffmpeg", "-nostdin", "-hide_banner", "-nostats", "-loglevel", "repeat+level+info"};
  const auto add = [&command](std::initializer_list<std::string> words) { command.insert(command.end(), words); };
  // With these protocols alone, neither a file's name nor a playlist inside it can make FFmpeg go online.
  add({"-protocol_whitelist", "file,pipe"});
  // By default, FFmpeg closes up a jump of over 10 s in MPEG-TS or Ogg timestamps, and gives up if most frames fail.
  // Here a jump of up to 10 minutes counts as lost audio, and whatever can be decoded is used.
  add({"-dts_delta_threshold", "600", "-max_error_rate", "1"});
  if (options.is_raw()) {
    add({"-f", sample_format_names.at(options.sample_format - PINNA_SAMPLES_S16LE)});
    add({"-ar", std::to_string(options.sample_rate), "-ac", std::to_string(options.channels)});
    add({"-probesize", "32"});  // Probing would hold back the first seconds of a live source.
  }
  add({"-i", url, "-vn", "-sn", "-dn"});
  if (track > 0) add({"-map", fmt::format("0:a:{}", track - 1)});
  // aresample fills gaps with silence. Its `first_pts` could pad a late start too, but would do so again whenever the
  // sample rate or the channels change in mid-stream, so FfmpegDecoder::read pads the start itself.
  add({"-af", fmt::format("{},aresample=async={:d}:rematrix_maxval=1", gap_logging_filter, fills_gaps)});
  add({"-map_metadata", "-1", "-c:a", "pcm_f32be", "-f", "au", "pipe:1"});
  return command;
}

[[noreturn]] void fail_as_not_audio(const std::string& name, const std::string& cause) {
  fail(
      "{} is not audio, or is damaged ({}). If it holds raw samples, state their format, as in: "
      "pinna --raw s16le --rate 16000 --channels 1",
      name, cause);
}

// Lists the tracks with their languages, as in "1 (eng), 2 (deu), 3".
std::string track_list(const std::vector<AudioTrack>& tracks) {
  std::string list;
  for (size_t index = 0; index < tracks.size(); ++index) {
    list += fmt::format("{}{}", index == 0 ? "" : ", ", index + 1);
    if (!tracks[index].language.empty()) list += fmt::format(" ({})", tracks[index].language);
  }
  return list;
}

// These formats are bare sequences of codec frames, so FFmpeg can tell the time only by counting what it decodes.
bool lacks_timestamps(const std::string& demuxer) {
  constexpr auto demuxers = std::to_array<std::string_view>({"aac", "ac3", "dts", "eac3", "loas", "mp3"});
  return std::ranges::count(demuxers, demuxer) > 0;
}

// Lists the first few gaps, as "from A to B, from C to D", or as "at A, at C" if their lengths are not known.
std::string gap_list(const std::vector<TimeSpan>& gaps, bool lengths_known) {
  constexpr size_t most_listed = 5;
  std::string list;
  for (size_t index = 0; index < std::min(gaps.size(), most_listed); ++index) {
    if (index > 0) list += ", ";
    list += lengths_known ? fmt::format("from {} to {}", timestamp(gaps[index].from_ms), timestamp(gaps[index].to_ms))
                          : "at " + timestamp(gaps[index].from_ms);
  }
  if (gaps.size() > most_listed) list += fmt::format(" and in {} more places", gaps.size() - most_listed);
  return list;
}

}  // namespace

bool ffmpeg_is_installed() {
  try {
    const ChildProcess trial({"ffmpeg", "-version"});
    return true;
  } catch (const Failure&) {
    return false;
  }
}

FfmpegDecoder::FfmpegDecoder(const std::string& path, const InputOptions& options)
    : path_(path), options_(options), source_(open_input(path)), forced_track_(options.track) {
  if (source_.get() < 0) fail_to("read", input_name(path_));
}

bool FfmpegDecoder::start(int wait_ms) {
  if (!wait_for_input(source_.get(), wait_ms)) return false;
  const std::string first_bytes = options_.is_raw() ? "" : peek_input(source_.get(), peeked_bytes);
  is_wav_of_stated_length_ = is_wav_of_stated_length(first_bytes);
  // An MP3 has no timestamps of its own. Those that FFmpeg makes up jump ahead where the sample rate changes, as it may
  // between joined files, so the gaps in them must not be filled.
  fills_gaps_ = !is_mp3(first_bytes);

  // FFmpeg seeks only in files that it opens itself, so a seekable input is passed by name.
  const std::optional<std::string> own_path = path_for_child(source_.get(), path_);
  piped_ = !own_path;
  url_ = own_path ? "file:" + *own_path : "pipe:0";
  run_ffmpeg();
  return true;
}

void FfmpegDecoder::run_ffmpeg() {
  unread_.clear();
  try {
    process_.emplace(ffmpeg_command(url_, options_, forced_track_, fills_gaps_), source_.get());
  } catch (const Failure& failure) {
    fail("{} cannot be decoded: {}", input_name(path_), failure.what());
  }
}

size_t FfmpegDecoder::missing_header_bytes() const {
  constexpr size_t fixed_bytes = au_words * sizeof(uint32_t);
  return (unread_.size() < fixed_bytes ? fixed_bytes : big_endian_word(unread_, au_header_bytes)) - unread_.size();
}

bool FfmpegDecoder::read_header(int wait_ms) {
  while (const size_t missing = missing_header_bytes()) {
    const size_t held = unread_.size();
    if (!process_->read(unread_, missing, wait_ms)) break;
    if (unread_.size() == held) return false;
  }
  return true;
}

std::optional<AudioFormat> FfmpegDecoder::format(int wait_ms) {
  if (format_) return format_;
  if (!process_ && !start(wait_ms)) return std::nullopt;
  if (!read_header(wait_ms)) return std::nullopt;
  const FfmpegLog log = read_log();
  // FFmpeg too prefers a default track, but breaks ties by the number of channels. A file can be read again to
  // overrule that choice; a pipe cannot.
  if (forced_track_ == 0 && !piped_ && log.decoded_track() != log.preferred_track()) {
    forced_track_ = log.preferred_track();
    run_ffmpeg();
    return std::nullopt;
  }
  if (missing_header_bytes() > 0) fail_with_cause();
  take_format(log);
  return format_;
}

void FfmpegDecoder::take_format(const FfmpegLog& log) {
  // For extensions such as .sw and .ul, FFmpeg assumes raw samples at a rate that it has no means of knowing.
  if (!options_.is_raw() && !log.tracks.empty() && log.tracks[0].codec == "pcm_" + log.demuxer)
    fail_as_not_audio(input_name(path_), "it has no header");
  if (options_.track == 0 && log.tracks.size() > 1) {
    track_note_ = fmt::format("{} has the audio tracks {}; track {} is used, and pinna --track chooses another",
                              input_name(path_), track_list(log.tracks), log.decoded_track());
  }
  const auto rate = static_cast<int32_t>(big_endian_word(unread_, au_sample_rate));
  format_ = {.sample_rate = rate,
             .channels = static_cast<int32_t>(big_endian_word(unread_, au_channels)),
             .frames = static_cast<int64_t>(log.duration_seconds * rate)};
  leading_silence_frames_ = std::llround(std::max(log.first_frame_seconds.value_or(0), 0.0) * rate);
  unread_.clear();
}

std::optional<int64_t> FfmpegDecoder::read(float* samples, int64_t frames, int wait_ms) {
  if (frames_given_ < leading_silence_frames_) {
    const int64_t silent_frames = std::min(frames, leading_silence_frames_ - frames_given_);
    std::fill_n(samples, silent_frames * format_->channels, 0.0F);
    frames_given_ += silent_frames;
    return silent_frames;
  }
  const size_t frame_bytes = format_->channels * sizeof(float);
  if (!process_->read(unread_, frames * frame_bytes - unread_.size(), wait_ms)) {
    if (process_->exit_status() != 0 || (frames_given_ == 0 && !read_log().first_error.empty())) fail_with_cause();
    return std::nullopt;
  }
  const size_t whole = unread_.size() / frame_bytes;
  for (size_t i = 0; i < whole * format_->channels; ++i) samples[i] = std::bit_cast<float>(big_endian_word(unread_, i));
  unread_.erase(0, whole * frame_bytes);
  frames_given_ += static_cast<int64_t>(whole);
  return whole;
}

std::string FfmpegDecoder::damage() const {
  FfmpegLog log = read_log();
  const std::string name = input_name(path_);
  if (log.decodes_amr()) log.gaps.clear();
  std::string error = log.first_track_error;
  if (error.empty() && is_wav_of_stated_length_ && log.has_corrupt_packet) error = "the last packet is incomplete";
  if (error.empty()) {
    // Intact recordings of calls and screens have short gaps, because their timestamps come from a wall clock.
    constexpr int64_t shortest_reported_gap_ms = 1000;
    std::erase_if(log.gaps, [](const TimeSpan& gap) { return gap.to_ms - gap.from_ms < shortest_reported_gap_ms; });
    return log.gaps.empty() ? "" : fmt::format("{} has no audio {}", name, gap_list(log.gaps, true));
  }
  if (log.gaps.empty()) {
    return fmt::format("{} is damaged or cut short, so audio may be missing; it was read up to {} (FFmpeg: {})", name,
                       timestamp(frames_given_ * 1000 / format_->sample_rate), error);
  }
  if (lacks_timestamps(log.demuxer)) {
    return fmt::format(
        "{} is damaged or joined {}, and its format has no timestamps, so later times may be early (FFmpeg: {})", name,
        gap_list(log.gaps, false), error);
  }
  return fmt::format("{} is damaged, and has no audio {} (FFmpeg: {})", name, gap_list(log.gaps, true), error);
}

void FfmpegDecoder::fail_with_cause() const {
  const FfmpegLog log = read_log();
  const std::string name = input_name(path_);
  // FFmpeg takes any file named *.raw for a picture, whatever it holds.
  if (log.demuxer == "image2") fail_as_not_audio(name, "it has no audio header");
  if (!log.demuxer.empty() && log.tracks.empty()) fail("{} has no audio track", name);
  if (!log.tracks.empty() && options_.track > std::ssize(log.tracks))
    fail("{} has no audio track {}, only {}", name, options_.track, track_list(log.tracks));
  if (log.first_error.empty()) fail("{} cannot be decoded: FFmpeg stopped early", name);
  if (piped_ && frames_given_ == 0 && process_->errors().find("[mov,mp4,") != std::string::npos) {
    fail(
        "{} is an MP4 that cannot be read from a pipe, as when its index is at the end: pass the file by name "
        "(FFmpeg: {})",
        name, log.first_error);
  }
  if (options_.is_raw() || frames_given_ > 0) fail("{} cannot be decoded (FFmpeg: {})", name, log.first_error);
  fail_as_not_audio(name, "FFmpeg: " + log.first_error);
}

}  // namespace pinna::demo

#include "audio/file/parallel_decoder.h"

#include <algorithm>

#include "platform/cpu_features.h"

namespace pinna {
namespace {

// With more threads than this, the stages after the decoder are the slower ones.
constexpr int most_threads = 6;
// A piece rarely has more frames than this.
constexpr int64_t usual_piece_frames = 320'000;

}  // namespace

ParallelDecoder::ParallelDecoder(std::string first_bytes, Demuxer& demuxer, ThreadPool& threads)
    : demuxer_(demuxer),
      threads_(threads),
      most_pieces_ahead_(std::clamp(default_thread_count() / 2, 1, most_threads)),
      bytes_taken_(std::ssize(first_bytes)),
      first_decoder_(read_piece(std::move(first_bytes)), nullptr),
      frames_left_(format().stated_frames().value_or(INT64_MAX)) {}

// Appends the packets up to the next restart point.
std::string ParallelDecoder::read_piece(std::string bytes) {
  next_restart_.reset();
  while (!next_restart_) {
    const std::string_view packet = demuxer_.next_packet();
    if (packet.empty()) break;
    bytes += packet;
    bytes_taken_ += std::ssize(packet);
    next_restart_ = demuxer_.restart_point();
  }
  return bytes;
}

ParallelDecoder::Piece ParallelDecoder::decode_piece(SerialDecoder& decoder, int64_t frames_to_drop, bool is_last) {
  if (!decoder.format().is_open()) return {.calls = {{0, true, 0}}};
  const int64_t channels = decoder.format().channels();
  std::vector<float> buffer(SndfileDecoder::frames_per_call * channels);
  Piece piece;
  piece.samples.reserve(usual_piece_frames * channels);
  int64_t position = 0;
  for (int errors = 0; errors < max_errors_in_a_row;) {
    const int64_t count = decoder.decode(buffer.data(), SndfileDecoder::frames_per_call);
    if (count == 0 && !decoder.failed()) break;
    errors = count == 0 ? errors + 1 : 0;
    const int64_t dropped = std::min(count, frames_to_drop);
    frames_to_drop -= dropped;
    piece.samples.insert(piece.samples.end(), buffer.begin() + dropped * channels, buffer.begin() + count * channels);
    // What was read for the pre-roll is not counted, since the piece before has it.
    const int64_t bytes_read = decoder.position() - std::exchange(position, decoder.position());
    if (count == 0 || count > dropped) piece.calls.push_back({count - dropped, decoder.failed(), bytes_read});
  }
  // An error with no audio after it comes from the cut at the piece's end.
  while (!is_last && !piece.calls.empty() && piece.calls.back().frames == 0) piece.calls.pop_back();
  return piece;
}

void ParallelDecoder::start_pieces() {
  if (!std::exchange(has_started_, true)) {
    tasks_.push_back(
        threads_.async([this, is_last = !next_restart_] { return decode_piece(first_decoder_, 0, is_last); }));
  }
  while (next_restart_ && tasks_.size() < pieces_ahead_) {
    const int64_t frames_to_drop = next_restart_->frames_to_drop;
    std::string bytes = read_piece(std::move(next_restart_->first_bytes));
    tasks_.push_back(threads_.async([bytes = std::move(bytes), frames_to_drop, is_last = !next_restart_]() mutable {
      SerialDecoder decoder(std::move(bytes), nullptr);
      return decode_piece(decoder, frames_to_drop, is_last);
    }));
  }
}

bool ParallelDecoder::take_next_piece() {
  start_pieces();
  if (tasks_.empty()) return false;
  if (next_restart_ && !tasks_.front().has_ended()) {
    pieces_ahead_ = std::min<size_t>(pieces_ahead_ + 1, most_pieces_ahead_);
    start_pieces();
  }
  piece_ = tasks_.front().get();
  samples_given_ = 0;
  tasks_.pop_front();
  start_pieces();
  return true;
}

int64_t ParallelDecoder::decode(float* samples, int64_t frames) {
  failed_ = false;
  if (frames_left_ == 0) return 0;
  while (piece_.calls.empty()) {
    if (!take_next_piece()) {
      position_ = bytes_taken_;
      return 0;
    }
  }
  Call& call = piece_.calls.front();
  const int64_t count = std::min({frames, call.frames, frames_left_});
  const int64_t values = count * format().channels();
  std::copy_n(piece_.samples.begin() + samples_given_, values, samples);
  samples_given_ += values;
  frames_left_ -= count;
  call.frames -= count;
  position_ += std::exchange(call.bytes_read, 0);
  failed_ = call.failed;
  if (call.frames == 0) piece_.calls.pop_front();
  return count;
}

int64_t ParallelDecoder::skip_rest() {
  while (next_restart_) read_piece({});
  return std::max<int64_t>(bytes_taken_ - position_, 0);
}

}  // namespace pinna

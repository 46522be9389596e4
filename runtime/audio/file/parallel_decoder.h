// Cuts a section into pieces at its restart points, and decodes them ahead on other threads. The samples are those of a
// SerialDecoder. A thread is added each time that the reader has to wait, so a slow reader is served by one.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "audio/file/section_decoder.h"
#include "platform/thread_pool.h"

namespace pinna {

class ParallelDecoder final : public SectionDecoder {
 public:
  // The demuxer and the pool must outlive the decoder.
  ParallelDecoder(std::string first_bytes, Demuxer& demuxer, ThreadPool& threads);

  const SndfileDecoder& format() const override { return first_decoder_.format(); }
  int64_t decode(float* samples, int64_t frames) override;
  bool failed() const override { return failed_; }
  int64_t position() const override { return position_; }
  int64_t skip_rest() override;

 private:
  // What one call of a piece's decoder gave.
  struct Call {
    int64_t frames;
    bool failed;
    int64_t bytes_read;
  };

  struct Piece {
    std::vector<float> samples;
    std::deque<Call> calls;
  };

  static Piece decode_piece(SerialDecoder& decoder, int64_t frames_to_drop, bool is_last);
  std::string read_piece(std::string bytes);
  void start_pieces();
  bool take_next_piece();

  Demuxer& demuxer_;
  ThreadPool& threads_;
  const size_t most_pieces_ahead_;
  std::optional<RestartPoint> next_restart_;  // There is none once the section's last piece has been read.
  int64_t bytes_taken_ = 0;                   // This much of the section has been taken from the demuxer.
  SerialDecoder first_decoder_;

  Piece piece_;
  size_t samples_given_ = 0;  // This counts within the piece.
  int64_t frames_left_;       // libsndfile stops at the length that a header states, and so does this decoder.
  int64_t position_ = 0;
  bool failed_ = false;
  bool has_started_ = false;

  size_t pieces_ahead_ = 1;
  std::deque<Task<Piece>> tasks_;  // The tasks come last, so that they end before the rest is destroyed.
};

}  // namespace pinna

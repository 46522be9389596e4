// Times a Whisper model of random weights through the Session that the engine uses, with its default slices.
#pragma once

#include "models/whisper/session.h"
#include "op_times.h"

namespace pinna::bench {

class TimedModel {
 public:
  // `windows` is the number of windows that the model can work on at once.
  TimedModel(Device& device, const std::string& shape, Precision precision, int windows, double budget_seconds);

  double load_seconds() const { return load_seconds_; }
  double bytes_held() const { return device_->bytes_held(); }

  enum class Upload { left_out, included };  // Whether a time includes uploading the log-mel frames.

  // Times one 30 s window: the convolutions, the encoder, and the decoder's cross keys and values.
  double encode_seconds(Upload upload = Upload::left_out);
  // Times one decoder step with its choice of token, averaged over positions 0 to 255.
  double step_seconds(int beams);
  // Times a prompt of 224 tokens.
  double prefill_seconds();
  // Times a step that the greedy searches of all windows share.
  double batch_step_seconds();
  // Returns the seconds of audio transcribed in a second, with a job for each window and 100 tokens a window.
  double batch_speed();

  double encode_flops();
  // Returns the bytes that an average step reads and writes.
  double step_bytes();

  void print_ops(const Throughput& peak);

 private:
  using SharedWindow = std::shared_ptr<const CrossKvLease>;

  SharedWindow encode() { return session_->encode(mel_, {}); }
  TokenIds prompt(int length) const;
  void search(const SharedWindow& window, int prompt_length, int tokens, int beams = 1);
  Trace trace_encode();
  Trace trace_step(const SharedWindow& window, int beams);
  double seconds_on_threads(const std::function<void(int)>& job) const;

  const int windows_;
  const double budget_seconds_;
  const whisper::Checkpoint checkpoint_;
  const whisper::Tokenizer tokenizer_;
  std::vector<float> mel_;
  WatchedDevice* device_;
  DeviceQueue queue_;
  whisper::ModelWeights weights_;
  std::unique_ptr<whisper::Session> session_;
  double load_seconds_ = 0;
};

}  // namespace pinna::bench

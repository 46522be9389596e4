// Times a Parakeet or a Nemotron of random weights through the passes that the engine uses, with its default slices.
#pragma once

#include "models/parakeet/clip_pass.h"
#include "op_times.h"

namespace pinna::bench {

class TimedParakeet {
 public:
  // With `clip_seconds` of 0, a clip fills the window. No figure may ask for more than `max_clips` at once.
  TimedParakeet(Device& device, const parakeet::Config& config, Precision precision, double clip_seconds, int max_clips,
                double budget_seconds);

  double load_seconds() const { return load_seconds_; }
  double bytes_held() const { return device_->bytes_held(); }

  // Times the subsampling, the Conformer and the head's projection, without the upload of the features.
  double encode_seconds(int clips);
  // Times a step of the transducer's loop. A TDT emits a token in each, and an RNN-T the blank.
  double step_seconds(int clips);
  // Times a chunk of 560 ms of each stream, from its features to its tokens.
  double stream_seconds(int streams);

  void print_ops(int clips, const Throughput& peak);

 private:
  void encode(int clips);

  const double budget_seconds_;
  WatchedDevice* device_;
  DeviceQueue queue_;
  parakeet::ModelWeights weights_;
  std::optional<parakeet::ClipPass> pass_;
  parakeet::ClipPass::Batch clips_;
  double load_seconds_ = 0;
};

}  // namespace pinna::bench

// Times the encoder of any family's model, through the interface that the engine uses, with its default slices.
#pragma once

#include "models/speech_model.h"
#include "op_times.h"

namespace pinna::bench {

// Returns a model of random weights, or null if the shape is not one that only has its encoder timed.
std::unique_ptr<ModelFiles> encoder_of_shape(const std::string& shape);

class TimedEncoder {
 public:
  TimedEncoder(Device& device, const ModelFiles& files, Precision precision, double clip_seconds,
               double budget_seconds);

  double load_seconds() const { return load_seconds_; }
  double bytes_held() const { return device_->bytes_held(); }

  // Times one clip on the device, from its first op to the end of its last.
  double encode_seconds();
  // Times the same with the host's preparation of the input, and its upload.
  double upload_and_encode_seconds();

  void print_ops(const Throughput& peak);

 private:
  void encode();

  const double budget_seconds_;
  WatchedDevice* device_;
  const std::shared_ptr<DeviceQueue> queue_;
  std::shared_ptr<SpeechModel> model_;
  AudioChunk clip_;
  double load_seconds_ = 0;
};

}  // namespace pinna::bench

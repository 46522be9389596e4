// A Whisper model's weights on a device. They never change, so any number of jobs can use them at once.
#pragma once

#include <vector>

#include "models/whisper/checkpoint.h"
#include "scheduling/device_queue.h"

namespace pinna::whisper {

// The operands of one Linear or Conv.
struct Projection {
  Norm norm;  // This is optional, and is applied to the input.
  std::shared_ptr<Weights> weights;
  Tensor bias;
};

struct AttentionWeights {
  Projection in;  // This gives queries, keys and values side by side; for cross-attention, only the queries.
  Projection out;
};

// One transformer layer.
struct Layer {
  AttentionWeights self;
  AttentionWeights cross;  // Only the decoder has this.
  Projection expand;       // These two are the MLP.
  Projection contract;
};

struct ModelWeights {
  Dimensions dimensions;
  Precision precision = Precision::balanced;

  Projection conv1;
  Projection conv2;
  Tensor audio_positions;
  std::vector<Layer> encoder;
  Projection cross;  // This is the encoder's last norm, then the key and value matrices of every decoder layer.

  Projection vocabulary;  // This is the decoder's last norm, then the matrix that both embeds tokens and scores them.
  Tensor text_positions;
  std::vector<Layer> decoder;
};

// Returns the precision in which a matrix is packed, when its model is loaded with the given one.
Precision packing_precision(Precision precision, bool convolution);

// Reads the weights on several threads, each of which locks the device only to pack what it has read.
ModelWeights load_weights(const Checkpoint& checkpoint, Precision precision, DeviceQueue& queue,
                          const JobContext& job_context, const std::function<void(float)>& report_progress = {});

}  // namespace pinna::whisper

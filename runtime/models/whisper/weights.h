// A Whisper model's weights on a device. They never change, whatever runs on them.
#pragma once

#include <vector>

#include "models/whisper/checkpoint.h"
#include "scheduling/device_queue.h"

namespace pinna::whisper {

// The operands of one Linear or Conv1d.
struct Projection {
  Norm norm;  // of its input, if it has one
  std::shared_ptr<Weights> weights;
  Tensor bias;
};

struct AttentionWeights {
  Projection in;  // queries, keys and values side by side; for cross-attention, only the queries
  Projection out;
};

struct Block {
  AttentionWeights self;
  AttentionWeights cross;  // the decoder's only
  Projection expand;
  Projection contract;
};

struct ModelWeights {
  Dimensions dimensions;
  Precision precision = Precision::balanced;

  Projection conv1;
  Projection conv2;
  Tensor audio_positions;
  std::vector<Block> encoder;
  Projection cross;  // the encoder's last norm, then the keys and values of every decoder layer

  Projection vocabulary;  // the decoder's last norm, and the matrix that both embeds tokens and scores them
  Tensor text_positions;
  std::vector<Block> decoder;
};

// Reads on several threads, each taking a turn on the device only to pack what it has read.
ModelWeights load_weights(const Checkpoint& checkpoint, Precision precision, DeviceQueue& queue,
                          const JobContext& job_context, const std::function<void(float)>& report_progress = {});

}  // namespace pinna::whisper

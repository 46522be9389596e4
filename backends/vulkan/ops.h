// Each overload of `record` records the dispatches of one op. It is defined in the file named after its shaders.
#pragma once

#include "backends/vulkan/recorder.h"

namespace pinna::vulkan {

void record(Recorder& recorder, const Linear& op);
void record(Recorder& recorder, const Conv& op);
void record(Recorder& recorder, const Im2col& op);
void record(Recorder& recorder, const DepthwiseConv& op);

void record(Recorder& recorder, const Copy& op);
void record(Recorder& recorder, const Transpose& op);
void record(Recorder& recorder, const Gather& op);

void record(Recorder& recorder, const Moments& op);
void record(Recorder& recorder, const GroupNorm& op);

void record(Recorder& recorder, const Attention& op);
void record(Recorder& recorder, const CachedAttention& op);
void record(Recorder& recorder, const AttentionScores& op);

void record(Recorder& recorder, const Embed& op);
void record(Recorder& recorder, const ProcessLogits& op);
void record(Recorder& recorder, const AppendToken& op);
void record(Recorder& recorder, const BeamSelect& op);
void record(Recorder& recorder, const GatherLogprobs& op);
void record(Recorder& recorder, const LstmCell& op);
void record(Recorder& recorder, const TransducerStep& op);

void record(Recorder& recorder, const Add& op);
void record(Recorder& recorder, const Multiply& op);
void record(Recorder& recorder, const Activate& op);
void record(Recorder& recorder, const Glu& op);
void record(Recorder& recorder, const GluBackward& op);
void record(Recorder& recorder, const LayerNorm& op);
void record(Recorder& recorder, const ResidualNorm& op);
void record(Recorder& recorder, const Softmax& op);
void record(Recorder& recorder, const RowMax& op);
void record(Recorder& recorder, const LogSumExp& op);
void record(Recorder& recorder, const TopK& op);

}  // namespace pinna::vulkan

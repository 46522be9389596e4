// Each overload of `record` records the dispatches of one op. It is defined in the file named after the op's shader.
#pragma once

#include "backends/vulkan/recorder.h"

namespace pinna::vulkan {

void record(Recorder& recorder, const Linear& op);
void record(Recorder& recorder, const Conv1d& op);
void record(Recorder& recorder, const Im2col& op);
void record(Recorder& recorder, const Copy& op);

void record(Recorder& recorder, const Attention& op);
void record(Recorder& recorder, const CachedAttention& op);
void record(Recorder& recorder, const AttentionScores& op);

void record(Recorder& recorder, const Embed& op);
void record(Recorder& recorder, const ProcessLogits& op);
void record(Recorder& recorder, const AppendToken& op);
void record(Recorder& recorder, const BeamSelect& op);
void record(Recorder& recorder, const GatherLogprobs& op);

void record(Recorder& recorder, const Add& op);
void record(Recorder& recorder, const Gelu& op);
void record(Recorder& recorder, const Geglu& op);
void record(Recorder& recorder, const GegluBackward& op);
void record(Recorder& recorder, const LayerNorm& op);
void record(Recorder& recorder, const Softmax& op);
void record(Recorder& recorder, const RowMax& op);
void record(Recorder& recorder, const LogSumExp& op);

}  // namespace pinna::vulkan

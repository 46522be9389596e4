#include <algorithm>

#include "backends/vulkan/ops.h"
#include "core/integers.h"
#include "vulkan_generated/kernels.h"

namespace pinna::vulkan {

void record(Recorder& recorder, const ProcessLogits& op) {
  const int64_t ids_per_thread = recorder.target.tuning.logits_per_thread;
  const int64_t vocabulary = op.logits.cols;
  const int64_t threads = recorder.target.workgroup_threads();
  const int64_t first_timestamp = std::min<int64_t>(op.rules.first_timestamp(), vocabulary);
  const int64_t text_chunks = ceil_div(first_timestamp, ids_per_thread * threads);
  const int64_t chunks = text_chunks + ceil_div(vocabulary - first_timestamp, ids_per_thread * threads);
  const int64_t top_k = op.candidates.cols / words_of<Candidate>;
  // Each chunk writes four floats for its softmax denominator, and four for each of its top k tokens.
  const int64_t floats_per_chunk = quad_size * (1 + top_k);
  for (const RowRange range : recorder.split_rows({op.logits})) {
    recorder.dispatch(process_logits_shader,
                      {.bindings = {.logits = range.of(op.logits),
                                    .rows = range.of(op.rows),
                                    .phases = op.rules.phases,
                                    .nodes = op.rules.nodes,
                                    .edges = op.rules.edges,
                                    .candidates = range.of(op.candidates),
                                    .partials = recorder.workspace(DType::f32, range.count * chunks, floats_per_chunk),
                                    .counters = recorder.arrival_counters(range.count)},
                       .constants = {.ids_per_thread = ids_per_thread},
                       .parameters = {.vocabulary = vocabulary,
                                      .first_timestamp = first_timestamp,
                                      .text_chunks = text_chunks,
                                      .chunks = chunks,
                                      .top_k = top_k}},
                      {range.count * chunks, threads});
  }
}

}  // namespace pinna::vulkan

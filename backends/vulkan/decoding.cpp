#include <algorithm>

#include "backends/vulkan/ops.h"
#include "backends/vulkan/storage.h"
#include "core/integers.h"
#include "vulkan_generated/kernels.h"

namespace pinna::vulkan {
namespace {

// decode_state.glsl has the same records.
static_assert(words_of<DecodeRow> == 16 && words_of<Phase> == 4 && words_of<Candidate> == 3 && words_of<Choice> == 5);

constexpr int64_t sample_threads = max_beams * words_of<DecodeRow>;
constexpr int64_t most_ids = int64_t{1} << 24;  // process_logits.comp keeps them in floats

void record_sample(Recorder& recorder, const BeamSelect& op, int64_t groups) {
  recorder.dispatch(sample_shader,
                    {.bindings = {.candidates = op.candidates,
                                  .rows = op.rows,
                                  .phases = op.rules.phases,
                                  .nodes = op.rules.nodes,
                                  .edges = op.rules.edges,
                                  .beam_indirection = op.beam_indirection,
                                  .choices = op.choices},
                     .constants = {.beams = op.beams},
                     .parameters = {.rows = op.rows.rows,
                                    .first_timestamp = op.rules.first_timestamp,
                                    .end_token = op.rules.end_token}},
                    {groups, sample_threads});
}

}  // namespace

void record(Recorder& recorder, const Embed& op) {
  for (const RowRun run : recorder.split_rows({op.out, op.tokens, op.slot_mapping})) {
    for (const PackedWeights::Piece& piece : static_cast<const PackedWeights&>(*op.table).pieces) {
      recorder.dispatch(embed_shader,
                        {.bindings = {.tokens = run.of(op.tokens),
                                      .slot_mapping = run.of(op.slot_mapping),
                                      .weights = piece.values,
                                      .scales = piece.scales,
                                      .positions = op.positions,
                                      .result = run.of(op.out)},
                         .parameters = {.rows = run.count,
                                        .columns = op.out.cols,
                                        .first_token = piece.first_row,
                                        .token_count = piece.values.rows}},
                        recorder.grid_for(run.count * ceil_div(op.out.cols, 8)));
    }
  }
}

void record(Recorder& recorder, const ProcessLogits& op) {
  constexpr int64_t own_ids = 4;
  const int64_t vocabulary = op.logits.cols;
  if (vocabulary > most_ids) fail(ErrorCode::limit, "a vocabulary of ", vocabulary, " is too large for Vulkan");
  const int64_t threads = recorder.grid_for(1).threads;
  const int64_t first_timestamp = std::min<int64_t>(op.rules.first_timestamp, vocabulary);
  const int64_t other_chunks = ceil_div(first_timestamp, own_ids * threads);
  const int64_t chunks = other_chunks + ceil_div(vocabulary - first_timestamp, own_ids * threads);
  const int64_t wanted = op.candidates.cols / words_of<Candidate>;
  for (const RowRun run : recorder.split_rows({op.logits})) {
    recorder.dispatch(
        process_logits_shader,
        {.bindings = {.logits = run.of(op.logits),
                      .rows = run.of(op.rows),
                      .phases = op.rules.phases,
                      .nodes = op.rules.nodes,
                      .edges = op.rules.edges,
                      .candidates = run.of(op.candidates),
                      .notes = recorder.workspace(Workspace::first, DType::f32, run.count * chunks, 4 * (1 + wanted)),
                      .counters = recorder.workspace(Workspace::counters, DType::i32, 1, run.count)},
         .constants = {.own_ids = own_ids},
         .parameters = {.vocabulary = vocabulary,
                        .first_timestamp = first_timestamp,
                        .other_chunks = other_chunks,
                        .chunks = chunks,
                        .wanted = wanted}},
        {run.count * chunks, threads});
  }
}

void record(Recorder& recorder, const AppendToken& op) {
  record_sample(recorder, {.candidates = op.candidates, .rows = op.rows, .rules = op.rules, .choices = op.choices},
                ceil_div(op.rows.rows, sample_threads));
}

void record(Recorder& recorder, const BeamSelect& op) { record_sample(recorder, op, op.rows.rows / op.beams); }

void record(Recorder& recorder, const GatherLogprobs& op) {
  for (const RowRun run : recorder.split_rows({op.logits, op.ids, op.out})) {
    const Tensor log_sums = recorder.workspace(Workspace::first, DType::f32, run.count, 1);
    record(recorder, LogSumExp{.x = run.of(op.logits), .out = log_sums});
    recorder.dispatch(probe_shader,
                      {.bindings = {.logits = run.of(op.logits),
                                    .log_sums = log_sums,
                                    .ids = run.of(op.ids),
                                    .result = run.of(op.out)},
                       .parameters = {.rows = run.count, .columns = op.ids.cols, .vocabulary = op.logits.cols}},
                      recorder.grid_for(run.count * op.ids.cols));
  }
}

}  // namespace pinna::vulkan

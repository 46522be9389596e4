#include "backends/vulkan/ops.h"
#include "core/integers.h"
#include "vulkan_generated/kernels.h"

namespace pinna::vulkan {
namespace {

// decode_state.glsl repeats the layout of these records.
static_assert(words_of<DecodeRow> == 16 && words_of<Phase> == 4 && words_of<Candidate> == 3 && words_of<Choice> == 5);

// Beam search needs one thread for each word of a group's rows.
constexpr int64_t append_token_threads = max_beams * words_of<DecodeRow>;

// One shader serves both ops: AppendToken is a BeamSelect without a beam indirection.
void record_append_token(Recorder& recorder, const BeamSelect& op, int64_t groups) {
  recorder.dispatch(append_token_shader,
                    {.bindings = {.candidates = op.candidates,
                                  .rows = op.rows,
                                  .phases = op.rules.phases,
                                  .nodes = op.rules.nodes,
                                  .edges = op.rules.edges,
                                  .beam_indirection = op.beam_indirection,
                                  .choices = op.choices},
                     .constants = {.beams = op.beams},
                     .parameters = {.rows = op.rows.rows,
                                    .first_timestamp = op.rules.first_timestamp(),
                                    .end_token = op.rules.end_token}},
                    {groups, append_token_threads});
}

}  // namespace

void record(Recorder& recorder, const AppendToken& op) {
  record_append_token(recorder,
                      {.candidates = op.candidates, .rows = op.rows, .rules = op.rules, .choices = op.choices},
                      ceil_div(op.rows.rows, append_token_threads));
}

void record(Recorder& recorder, const BeamSelect& op) { record_append_token(recorder, op, op.rows.rows / op.beams); }

}  // namespace pinna::vulkan

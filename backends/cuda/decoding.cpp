// Launches the kernels of Embed, ProcessLogits, AppendToken, BeamSelect and GatherLogprobs.
#include <algorithm>

#include "backends/cuda/plan.h"
#include "core/integers.h"

namespace pinna::cuda {
namespace {

RuleTables tables_of(const Rules& rules) {
  return {static_cast<const int32_t*>(pointer_to(rules.phases)),
          rules.phases.stride,
          static_cast<const Node*>(pointer_to(rules.nodes)),
          static_cast<const Edge*>(pointer_to(rules.edges)),
          rules.first_timestamp(),
          rules.end_token};
}

template <class AppendOp>
AppendTokenArguments append_token_arguments(const AppendOp& op) {
  return {.candidates = table_of<Candidate>(op.candidates),
          .rows = table_of<DecodeRow>(op.rows),
          .rules = tables_of(op.rules),
          .choices = table_of<Choice>(op.choices),
          .row_count = narrow(op.rows.rows)};
}

}  // namespace

void add_op(Plan& plan, const Embed& op) {
  const int64_t threads = std::min<int64_t>(round_up(op.out.cols, warp_size), max_threads);
  plan.launch({"embed", "embed"}, {{op.out.rows}, {threads}},
              EmbedArguments{table_of<int32_t>(op.tokens), table_of<KvSlot>(op.slot_mapping), on_gpu(*op.table).view,
                             view_of(op.positions), view_of(op.out)});
}

void add_op(Plan& plan, const ProcessLogits& op) {
  using Arguments = ProcessLogitsArguments;
  const int64_t rows = op.logits.rows;
  const int64_t text_ids = std::clamp<int64_t>(op.rules.first_timestamp(), 0, op.logits.cols);
  const int64_t text_chunks = ceil_div(text_ids, Arguments::chunk_ids);
  const int64_t chunks = text_chunks + ceil_div(op.logits.cols - text_ids, Arguments::chunk_ids);
  const int64_t top_k = op.candidates.cols / words_of<Candidate>;
  const Tensor sums = plan.workspace(WorkspaceKind::result, DType::i32, rows, chunks * words_of<LogSum>);
  const Tensor sort_keys =
      plan.workspace(WorkspaceKind::sort_keys, DType::i32, rows, chunks * top_k * words_of<uint64_t>);
  const Arguments arguments{.logits = view_of(op.logits),
                            .rows = table_of<DecodeRow>(op.rows),
                            .rules = tables_of(op.rules),
                            .candidates = table_of<Candidate>(op.candidates),
                            .sums = static_cast<LogSum*>(pointer_to(sums)),
                            .sort_keys = static_cast<uint64_t*>(pointer_to(sort_keys)),
                            .vocabulary = narrow(op.logits.cols),
                            .text_ids = narrow(text_ids),
                            .text_chunks = narrow(text_chunks),
                            .chunks = narrow(chunks),
                            .top_k = narrow(top_k)};
  plan.read_before_wait(op.rows);
  plan.read_before_wait(op.rules.phases);
  plan.launch({"process_logits", "top_k_chunks"},
              {{rows, ceil_div(chunks, Arguments::chunks_per_block)}, {Arguments::chunks_per_block * warp_size}},
              arguments);
  plan.launch({"process_logits", "merge_top_k"}, {{rows}, {Arguments::merge_threads}}, arguments);
}

void add_op(Plan& plan, const AppendToken& op) {
  plan.launch({"append_token", "append_token"}, {{ceil_div(op.rows.rows, warp_size)}, {warp_size}},
              append_token_arguments(op));
}

void add_op(Plan& plan, const BeamSelect& op) {
  AppendTokenArguments arguments = append_token_arguments(op);
  arguments.beam_indirection = table_of<int32_t>(op.beam_indirection);
  arguments.beams = narrow(op.beams);
  plan.launch({"append_token", "beam_select"}, {{op.rows.rows / op.beams}, {AppendTokenArguments::beam_threads}},
              arguments);
}

void add_op(Plan& plan, const GatherLogprobs& op) {
  plan.launch({"gather_logprobs", "gather_logprobs"}, {{op.logits.rows}, {max_threads}},
              GatherLogprobsArguments{view_of(op.logits), table_of<int32_t>(op.ids), view_of(op.out),
                                      narrow(op.logits.cols), narrow(op.ids.cols)});
}

}  // namespace pinna::cuda

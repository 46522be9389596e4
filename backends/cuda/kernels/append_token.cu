// The AppendToken and BeamSelect ops. In append_token, a thread takes one row. In beam_select, a block takes one group
// of beams and a thread one candidate, which it ranks by counting the better candidates. Latency bounds both.
#include "backends/cuda/kernels/common.cuh"

namespace pinna::cuda {
namespace {

constexpr int max_candidates = max_beams * (max_beams + 1);
constexpr int beam_threads = AppendTokenArguments::beam_threads;

struct Continuation {
  float total;
  int parent;
  Candidate candidate;
};

struct BeamScan {
  DecodeRow rows[max_beams];  // the beams as they were before this step
  Continuation all[max_candidates];
  Continuation kept[max_beams];
  Continuation ended[max_beams];  // the hypotheses that end in this step, indexed by their parent beam
};

PINNA_INLINE void rank_candidate(const AppendTokenArguments& op, BeamScan& scan, int index) {
  const Continuation own = scan.all[index];
  int kept_before = 0;
  for (int other = 0; other < op.beams * (op.beams + 1); ++other) {
    const Continuation& rival = scan.all[other];
    const bool before = rival.total > own.total || (rival.total == own.total && other < index);
    kept_before += before && rival.candidate.token != op.rules.end_token;
  }
  if (!(own.total > -INFINITY) || kept_before >= op.beams) return;
  if (own.candidate.token == op.rules.end_token) {
    scan.ended[own.parent] = own;
  } else {
    scan.kept[kept_before] = own;
  }
}

PINNA_INLINE void continue_beam(const AppendTokenArguments& op, const BeamScan& scan, int64_t first, int beam) {
  int endings = 0;
  for (int other = 0; other < op.beams; ++other) endings += scan.ended[other].total > -INFINITY;
  const auto [total, parent, candidate] = scan.kept[beam];
  const Continuation& ended = scan.ended[beam];
  DecodeRow row = scan.rows[parent];
  op.choices[first + beam][row.step] = {candidate.token, candidate.logprob, parent, ended.candidate.logprob,
                                        ended.total};

  const bool done =
      row.endings_left <= endings || scan.kept[0].total == -INFINITY || row.self.position >= row.last_position;
  op.rules.advance(row, candidate.token);
  row.self.slot = scan.rows[beam].self.slot;
  row.seed = scan.rows[beam].seed;
  row.score = total;
  row.step += 1;
  row.endings_left -= endings;
  if (done) go_idle(row);
  *op.rows[first + beam] = row;
}

// Gives each beam its parent's KV slot at one position. The table is updated in place, so all the beams are read before
// any is written.
PINNA_INLINE void reorder_beam_indirection(const AppendTokenArguments& op, const BeamScan& scan, int64_t first,
                                           int position) {
  int32_t slots[max_beams];
#pragma unroll
  for (int beam = 0; beam < max_beams; ++beam) {
    if (beam < op.beams) slots[beam] = op.beam_indirection[first + scan.kept[beam].parent][position];
  }
#pragma unroll
  for (int beam = 0; beam < max_beams; ++beam) {
    if (beam < op.beams) op.beam_indirection[first + beam][position] = slots[beam];
  }
}

}  // namespace

PINNA_KERNEL(warp_size) append_token(const AppendTokenArguments op) {
  pdl_launch_and_wait();
  const int index = blockIdx.x * warp_size + threadIdx.x;
  if (index >= op.row_count) return;
  DecodeRow row = *op.rows[index];
  const Candidate candidate = *op.candidates[index];
  if (row.self.slot == no_slot) return;
  op.choices[index][row.step] = {candidate.token, candidate.logprob, 0, -INFINITY, -INFINITY};
  take_candidate(op.rules, row, candidate);
  *op.rows[index] = row;
}

PINNA_KERNEL(beam_threads) beam_select(const AppendTokenArguments op) {
  __shared__ BeamScan scan;
  pdl_launch_and_wait();
  const int64_t first = int64_t{blockIdx.x} * op.beams;
  const int thread = threadIdx.x;
  const bool has_candidate = thread < op.beams * (op.beams + 1);
  if (has_candidate) {
    const int parent = thread / (op.beams + 1);
    const Candidate candidate = op.candidates[first + parent][thread % (op.beams + 1)];
    scan.all[thread] = {op.rows[first + parent]->score + candidate.logprob + candidate.bias, parent, candidate};
  }
  if (thread < op.beams) {
    scan.rows[thread] = *op.rows[first + thread];
    scan.kept[thread] = scan.ended[thread] = {-INFINITY, 0, {op.rules.end_token, -INFINITY, 0}};
  }
  __syncthreads();
  if (scan.rows[0].self.slot == no_slot) return;
  if (has_candidate) rank_candidate(op, scan, thread);
  __syncthreads();
  if (thread < op.beams) continue_beam(op, scan, first, thread);
  // Positions are assigned from the last thread down, because the first threads are busy with continue_beam.
  for (int position = beam_threads - 1 - thread; position <= scan.rows[0].self.position; position += beam_threads) {
    reorder_beam_indirection(op, scan, first, position);
  }
}

}  // namespace pinna::cuda

// AppendToken and BeamSelect. A thread takes a row; in beam search a block takes a group, and each candidate finds its
// own place in the scan by counting those before it. Bound by latency.
#include "backends/cuda/kernels/common.cuh"

namespace pinna::cuda {
namespace {

constexpr int max_candidates = max_beams * (max_beams + 1);
constexpr int beam_threads = ChooseArguments::beam_threads;

struct Continuation {
  float total;
  int parent;
  Candidate candidate;
};

struct BeamScan {
  DecodeRow rows[max_beams];  // before the step
  Continuation all[max_candidates];
  Continuation kept[max_beams];
  Continuation ended[max_beams];  // by parent
};

PINNA_INLINE void place_candidate(const ChooseArguments& op, BeamScan& scan, int index) {
  const Continuation own = scan.all[index];
  int kept_before = 0;
  for (int other = 0; other < op.beams * (op.beams + 1); ++other) {
    const Continuation& rival = scan.all[other];
    const bool before = rival.total > own.total || (rival.total == own.total && other < index);
    kept_before += before && rival.candidate.token != op.rules.end_token;
  }
  if (!(own.total > -INFINITY) || kept_before >= op.beams) return;
  (own.candidate.token == op.rules.end_token ? scan.ended[own.parent] : scan.kept[kept_before]) = own;
}

PINNA_INLINE void continue_beam(const ChooseArguments& op, const BeamScan& scan, int64_t first, int beam) {
  int endings = 0;
  for (int other = 0; other < op.beams; ++other) endings += scan.ended[other].total > -INFINITY;
  const auto [total, parent, candidate] = scan.kept[beam];
  const Continuation& ended = scan.ended[beam];
  DecodeRow row = scan.rows[parent];
  op.choices[first + beam][row.step] = {candidate.token, candidate.logprob, parent, ended.candidate.logprob,
                                        ended.total};

  const bool done =
      row.endings_left <= endings || scan.kept[0].total == -INFINITY || row.text.position >= row.last_position;
  op.rules.advance(row, candidate.token);
  row.text.slot = scan.rows[beam].text.slot;
  row.seed = scan.rows[beam].seed;
  row.score = total;
  row.step += 1;
  row.endings_left -= endings;
  if (done) go_idle(row);
  *op.rows[first + beam] = row;
}

// A thread reads all the beams at its position before it writes any.
PINNA_INLINE void inherit_ancestry(const ChooseArguments& op, const BeamScan& scan, int64_t first, int position) {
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

PINNA_KERNEL(warp_size) sample(const ChooseArguments op) {
  take_turn();
  const int index = blockIdx.x * warp_size + threadIdx.x;
  if (index >= op.row_count) return;
  DecodeRow row = *op.rows[index];
  const Candidate candidate = *op.candidates[index];
  if (row.text.slot == no_slot) return;
  op.choices[index][row.step] = {candidate.token, candidate.logprob, 0, -INFINITY, -INFINITY};
  take_candidate(op.rules, row, candidate);
  *op.rows[index] = row;
}

PINNA_KERNEL(beam_threads) beam_select(const ChooseArguments op) {
  __shared__ BeamScan scan;
  take_turn();
  const int64_t first = int64_t{blockIdx.x} * op.beams;
  const int thread = threadIdx.x;
  const bool has_candidate = thread < op.beams * (op.beams + 1);
  if (has_candidate) {
    const int parent = thread / (op.beams + 1);
    const Candidate candidate = op.candidates[first + parent][thread % (op.beams + 1)];
    scan.all[thread] = {op.rows[first + parent]->score + candidate.logprob + candidate.bonus, parent, candidate};
  }
  if (thread < op.beams) {
    scan.rows[thread] = *op.rows[first + thread];
    scan.kept[thread] = scan.ended[thread] = {-INFINITY, 0, {op.rules.end_token, -INFINITY, 0}};
  }
  __syncthreads();
  if (scan.rows[0].text.slot == no_slot) return;
  if (has_candidate) place_candidate(op, scan, thread);
  __syncthreads();
  if (thread < op.beams) continue_beam(op, scan, first, thread);
  // From the last thread down, so that the first ones seldom have both jobs.
  for (int position = beam_threads - 1 - thread; position <= scan.rows[0].text.position; position += beam_threads) {
    inherit_ancestry(op, scan, first, position);
  }
}

}  // namespace pinna::cuda

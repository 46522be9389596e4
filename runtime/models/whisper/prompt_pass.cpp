#include "models/whisper/prompt_pass.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>

#include "core/integers.h"
#include "scheduling/transfer.h"

namespace pinna::whisper {
namespace {

// Logits are computed for this many rows at a time, since those of a whole window would outgrow the scratch arena.
constexpr int logit_rows_at_once = 48;

// Rounds a number of tokens up to one of a few sizes, each of which has its own compiled program.
int program_rows(size_t tokens) {
  return static_cast<int>(round_up(static_cast<int64_t>(tokens), tokens <= 8 ? 4 : 16));
}

// Returns at most `max_alignment_heads` of the heads, evenly spread.
std::vector<AlignmentHead> thinned(std::vector<AlignmentHead> heads) {
  if (heads.size() <= PromptPass::max_alignment_heads) return heads;
  std::vector<AlignmentHead> kept(PromptPass::max_alignment_heads);
  for (size_t index = 0; index < kept.size(); ++index) kept[index] = heads[index * heads.size() / kept.size()];
  return kept;
}

}  // namespace

struct PromptPass::Row {
  KvSlot self{no_slot, 0};
  KvSlot cross{no_slot, 0};
  int32_t token = 0;
  int32_t next_text_token = 0;
};

PromptPass::PromptPass(PassResources& resources, const SpecialTokens& special, std::vector<AlignmentHead> heads,
                       const JobContext& job_context)
    : resources_(resources),
      special_(special),
      heads_(thinned(std::move(heads))),
      table_(resources.queue.device().tensor(DType::i32, max_tokens, words_of<Row>)),
      start_ids_(resources.queue.device().tensor(DType::i32, 1, special.languages + 1)),
      logprobs_(resources.queue.device().tensor(DType::f32, max_tokens, 1)),
      prefill_programs_(resources.queue, resources.arena, resources.weights.precision),
      align_programs_(resources.queue, resources.arena, resources.weights.precision) {
  std::vector<int32_t> ids(start_ids_.cols);
  std::iota(ids.begin(), ids.end(), special.first_language);
  ids.back() = special.no_speech;
  const DeviceLock device_lock(resources.queue, job_context);
  device_lock.device().upload(ids.data(), start_ids_);
  device_lock.device().wait();
}

std::vector<PromptPass::Row> PromptPass::rows_for(const CrossKvLease& encoded, int self_slot,
                                                  std::span<const int32_t> tokens) const {
  std::vector<Row> rows(program_rows(tokens.size()));
  for (size_t index = 0; index < tokens.size(); ++index) {
    rows[index] = {{self_slot, static_cast<int32_t>(index)}, encoded.last_key(), tokens[index]};
    if (index > 0 && special_.is_text(tokens[index])) rows[index - 1].next_text_token = tokens[index];
  }
  return rows;
}

DecoderRows PromptPass::decoder_rows(int count) const {
  const Tensor table = table_.row_range(0, count);
  return {.tokens = field_columns<int32_t>(table, offsetof(Row, token)),
          .self_slots = field_columns<KvSlot>(table, offsetof(Row, self)),
          .cross_slots = field_columns<KvSlot>(table, offsetof(Row, cross)),
          .self_group = count,
          .cross_group = count};
}

Tensor PromptPass::start_logprobs() const { return reshaped(logprobs_, 1, start_ids_.cols); }

CompiledProgram& PromptPass::prefill_program(int rows, const JobContext& job_context) {
  return prefill_programs_.get(rows, job_context, [&](Program& program) {
    Network network = resources_.network(program);
    const Tensor logits = network.logits(network.decode(decoder_rows(rows), resources_.caches).row_range(0, 1));
    program.add(GatherLogprobs{.logits = logits, .ids = start_ids_, .out = start_logprobs()});
  });
}

void PromptPass::compile_ahead(const JobContext& job_context) {
  for (int rows = program_rows(1); rows <= max_tokens; rows = program_rows(rows + 1))
    prefill_program(rows, job_context);
}

StartProbabilities PromptPass::prefill(const CrossKvLease& encoded, int self_slot, std::span<const int32_t> tokens,
                                       const JobContext& job_context) {
  // Rows may come in any order, so the one whose logits are wanted goes first, and one program serves all prompts.
  std::vector<Row> rows = rows_for(encoded, self_slot, tokens);
  std::swap(rows.front(), *std::ranges::find(rows, special_.start_of_transcript, &Row::token));
  const int count = static_cast<int>(rows.size());
  const Tensor gathered = start_logprobs();

  const SlotPool::Lease scratch(resources_.scratch_lock, job_context.request());
  CompiledProgram& compiled = prefill_program(count, job_context);
  DeviceLock device_lock(resources_.queue, job_context.at_least(Priority::window_start));
  device_lock.device().upload(rows.data(), table_.row_range(0, count));
  device_lock.run(compiled);

  StartProbabilities start{.language_logprobs = std::vector<float>(gathered.cols)};
  device_lock.device().download(gathered, start.language_logprobs.data());
  if (std::isnan(start.language_logprobs.back())) fail_on_nan_output();
  start.no_speech_probability = std::exp(start.language_logprobs.back());
  start.language_logprobs.pop_back();
  return start;
}

void PromptPass::record_alignment(Program& program, const Tensor& scores, int rows) const {
  Network network = resources_.network(program);
  const Tensor decoded = network.decode(decoder_rows(rows), resources_.caches, {heads_, scores});
  const Tensor next_tokens = field_columns<int32_t>(table_, offsetof(Row, next_text_token));
  for (int first = 0; first < rows; first += logit_rows_at_once) {
    const int count = std::min(logit_rows_at_once, rows - first);
    program.add(
        GatherLogprobs{.logits = network.logits(decoded.row_range(first, count)).column_range(0, special_.end_of_text),
                       .ids = next_tokens.row_range(first, count),
                       .out = logprobs_.row_range(first, count)});
  }
}

AlignmentOutput PromptPass::align(const CrossKvLease& encoded, int self_slot, std::span<const int32_t> tokens,
                                  const JobContext& job_context) {
  const std::vector<Row> rows = rows_for(encoded, self_slot, tokens);
  const int count = static_cast<int>(rows.size());
  const int heads = static_cast<int>(heads_.size());
  const int keys = encoded.positions();
  AlignmentOutput output{.score_values = std::vector<float>(int64_t{heads} * count * keys),
                         .next_logprobs = std::vector<float>(count)};
  output.scores = {.values = output.score_values.data(),
                   .heads = heads,
                   .rows = static_cast<int>(tokens.size()),
                   .head_stride = int64_t{count} * keys,
                   .row_stride = keys};

  const SlotPool::Lease scratch(resources_.scratch_lock, job_context.request());
  if (!scores_) scores_ = resources_.queue.device().tensor(DType::f32, heads * max_tokens, audio_positions);
  const Tensor scores = reshaped(scores_, heads * count, keys);
  CompiledProgram& compiled = align_programs_.get({count, keys}, job_context,
                                                  [&](Program& program) { record_alignment(program, scores, count); });
  DeviceLock device_lock(resources_.queue, job_context.at_least(Priority::window_start));
  device_lock.device().upload(rows.data(), table_.row_range(0, count));
  device_lock.run(compiled);
  device_lock.device().download(scores, output.score_values.data());
  device_lock.device().download(logprobs_.row_range(0, count), output.next_logprobs.data());
  return output;
}

}  // namespace pinna::whisper

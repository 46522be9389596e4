#include "models/whisper/prompt_pass.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>

#include "core/integers.h"
#include "scheduling/transfer.h"

namespace pinna::whisper {
namespace {

// The logits of a whole window's text would outgrow the encoder's scratch.
constexpr int logit_rows_at_once = 48;

int program_rows(size_t tokens) {
  return static_cast<int>(round_up(static_cast<int64_t>(tokens), tokens <= 8 ? 4 : 16));
}

std::vector<AlignmentHead> thinned(std::vector<AlignmentHead> heads) {
  if (heads.size() <= PromptPass::max_alignment_heads) return heads;
  std::vector<AlignmentHead> kept(PromptPass::max_alignment_heads);
  for (size_t index = 0; index < kept.size(); ++index) kept[index] = heads[index * heads.size() / kept.size()];
  return kept;
}

}  // namespace

struct PromptPass::Row {
  KvSlot text{no_slot, 0};
  KvSlot audio{no_slot, 0};
  int32_t token = 0;
  int32_t next_text_token = 0;
};

PromptPass::PromptPass(Workspace& workspace, Lane& lane, const SpecialTokens& special, std::vector<AlignmentHead> heads,
                       DeviceLock& device_lock)
    : workspace_(workspace),
      lane_(lane),
      special_(special),
      heads_(thinned(std::move(heads))),
      table_(device_lock.device().tensor(DType::i32, max_tokens, words_of<Row>)),
      opening_ids_(device_lock.device().tensor(DType::i32, 1, special.languages + 1)),
      logprobs_(device_lock.device().tensor(DType::f32, max_tokens, 1)) {
  std::vector<int32_t> ids(opening_ids_.cols);
  std::iota(ids.begin(), ids.end(), special.first_language);
  ids.back() = special.no_speech;
  device_lock.device().upload(ids.data(), opening_ids_);
  device_lock.device().wait();
}

std::vector<PromptPass::Row> PromptPass::rows_for(const Window& window, int text_slot,
                                                  std::span<const int32_t> tokens) const {
  std::vector<Row> rows(program_rows(tokens.size()));
  for (size_t index = 0; index < tokens.size(); ++index) {
    rows[index] = {{text_slot, static_cast<int32_t>(index)}, window.last_place(), tokens[index]};
    if (index > 0 && special_.is_text(tokens[index])) rows[index - 1].next_text_token = tokens[index];
  }
  return rows;
}

DecoderRows PromptPass::decoder_rows(int count) const {
  const Tensor table = table_.row_range(0, count);
  return {.tokens = field_columns<int32_t>(table, offsetof(Row, token)),
          .self_slots = field_columns<KvSlot>(table, offsetof(Row, text)),
          .cross_slots = field_columns<KvSlot>(table, offsetof(Row, audio)),
          .text_group = count,
          .audio_group = count};
}

Opening PromptPass::prefill(const Window& window, int text_slot, std::span<const int32_t> tokens,
                            const JobContext& job_context) {
  // Rows may come in any order, so the one whose logits are wanted goes first, and one program serves all prompts.
  std::vector<Row> rows = rows_for(window, text_slot, tokens);
  std::swap(rows.front(), *std::ranges::find(rows, special_.start_of_transcript, &Row::token));
  const int count = static_cast<int>(rows.size());
  const Tensor probed = reshaped(logprobs_, 1, opening_ids_.cols);

  const SlotPool::Lease scratch(lane_.lock, job_context.request());
  DeviceLock device_lock(workspace_.queue, job_context.at_least(Priority::window_start));
  const auto record = [&](Program& program, Network& network) {
    const Tensor decoded = network.decode(decoder_rows(count), workspace_.caches);
    program.add(GatherLogprobs{.logits = network.logits(decoded.row_range(0, 1)), .ids = opening_ids_, .out = probed});
  };
  CompiledProgram& program = prefill_programs_.get(count, device_lock, workspace_, lane_.arena, record);
  device_lock.device().upload(rows.data(), table_.row_range(0, count));
  device_lock.run(program);

  Opening opening{.language_logprobs = std::vector<float>(probed.cols)};
  device_lock.device().download(probed, opening.language_logprobs.data());
  if (std::isnan(opening.language_logprobs.back())) fail_on_nonsense();
  opening.no_speech_probability = std::exp(opening.language_logprobs.back());
  opening.language_logprobs.pop_back();
  return opening;
}

void PromptPass::record_alignment(Program& program, Network& network, const Tensor& scores, int rows) const {
  DecoderRows input = decoder_rows(rows);
  input.scored_heads = heads_;
  input.scores = scores;
  const Tensor decoded = network.decode(input, workspace_.caches);
  const Tensor next_tokens = field_columns<int32_t>(table_, offsetof(Row, next_text_token));
  for (int first = 0; first < rows; first += logit_rows_at_once) {
    const int count = std::min(logit_rows_at_once, rows - first);
    program.add(
        GatherLogprobs{.logits = network.logits(decoded.row_range(first, count)).column_range(0, special_.end_of_text),
                       .ids = next_tokens.row_range(first, count),
                       .out = logprobs_.row_range(first, count)});
  }
}

Alignment PromptPass::align(const Window& window, int text_slot, std::span<const int32_t> tokens,
                            const JobContext& job_context) {
  const std::vector<Row> rows = rows_for(window, text_slot, tokens);
  const int count = static_cast<int>(rows.size());
  const int heads = static_cast<int>(heads_.size());
  const int keys = window.positions();
  Alignment alignment{.score_values = std::vector<float>(int64_t{heads} * count * keys),
                      .next_logprobs = std::vector<float>(count)};
  alignment.scores = {.values = alignment.score_values.data(),
                      .heads = heads,
                      .rows = static_cast<int>(tokens.size()),
                      .head_stride = int64_t{count} * keys,
                      .row_stride = keys};

  const SlotPool::Lease scratch(lane_.lock, job_context.request());
  DeviceLock device_lock(workspace_.queue, job_context.at_least(Priority::window_start));
  if (!scores_) scores_ = device_lock.device().tensor(DType::f32, heads * max_tokens, audio_positions);
  const Tensor scores = reshaped(scores_, heads * count, keys);
  const auto record = [&](Program& program, Network& network) { record_alignment(program, network, scores, count); };
  CompiledProgram& program = align_programs_.get({count, keys}, device_lock, workspace_, lane_.arena, record);
  device_lock.device().upload(rows.data(), table_.row_range(0, count));
  device_lock.run(program);
  device_lock.device().download(scores, alignment.score_values.data());
  device_lock.device().download(logprobs_.row_range(0, count), alignment.next_logprobs.data());
  return alignment;
}

}  // namespace pinna::whisper

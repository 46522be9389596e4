// Runs known tokens through the decoder all at once: a prompt before a search (prefill), or a window's text to align
// it.
#pragma once

#include "decoding/attention_alignment.h"
#include "models/whisper/pass_resources.h"
#include "models/whisper/tokenizer.h"

namespace pinna::whisper {

// The decoder's probabilities for the token after start-of-transcript, before any token is suppressed.
struct StartProbabilities {
  std::vector<float> language_logprobs;  // The index is the language. An English-only model's are meaningless.
  float no_speech_probability = 0;
};

struct AlignmentOutput {
  std::vector<float> score_values;
  AlignmentScores scores;  // This points into `score_values`.
  // For each token, this has the log-probability of the token that follows it, normalised over the text tokens.
  std::vector<float> next_logprobs;
};

class PromptPass {
 public:
  // A pass takes this many tokens at most: half the decoder's positions and the start sequence, rounded up to 16.
  static constexpr int max_tokens = 240;
  // Where a model names no alignment heads, half of all its heads are candidates, and their scores would take 460 MB.
  static constexpr size_t max_alignment_heads = 32;

  PromptPass(PassResources& resources, const SpecialTokens& special, std::vector<AlignmentHead> heads,
             const JobContext& job_context);

  // Writes the tokens' keys and values to a slot of the self KV cache. One of the tokens must be start-of-transcript.
  StartProbabilities prefill(const CrossKvLease& encoded, int self_slot, std::span<const int32_t> tokens,
                             const JobContext& job_context);

  // Compiles the prefill for prompts of every length. No other call may be under way.
  void compile_ahead(const JobContext& job_context);

  // Returns the alignment heads' scores for the tokens. The caller fills in `scores.leading_rows` and `scores.keys`.
  AlignmentOutput align(const CrossKvLease& encoded, int self_slot, std::span<const int32_t> tokens,
                        const JobContext& job_context);

 private:
  struct Row;

  std::vector<Row> rows_for(const CrossKvLease& encoded, int self_slot, std::span<const int32_t> tokens) const;
  DecoderRows decoder_rows(int count) const;
  Tensor start_logprobs() const;
  CompiledProgram& prefill_program(int rows, const JobContext& job_context);
  void record_alignment(Program& program, const Tensor& scores, int rows) const;

  PassResources& resources_;
  const SpecialTokens special_;
  const std::vector<AlignmentHead> heads_;
  Tensor table_;      // This has a Row for each token.
  Tensor start_ids_;  // This has the ids of the language tokens, and then that of the no-speech token.
  Tensor logprobs_;
  Tensor scores_;  // This is allocated when it is first needed.
  ProgramCache<int> prefill_programs_;
  ProgramCache<std::pair<int, int>> align_programs_;  // The key is the number of rows, and that of the keys.
};

}  // namespace pinna::whisper

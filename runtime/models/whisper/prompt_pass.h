// Runs known tokens through the decoder all at once: a prompt before a search, or a window's text to align it.
#pragma once

#include "models/whisper/tokenizer.h"
#include "models/whisper/word_times.h"
#include "models/whisper/workspace.h"

namespace pinna::whisper {

// What the decoder expects right after start_of_transcript, before any rule.
struct Opening {
  std::vector<float> language_logprobs;  // by language; of no use if the model is not multilingual
  float no_speech_probability = 0;
};

struct Alignment {
  std::vector<float> score_values;
  AlignmentScores scores;            // points into `score_values`
  std::vector<float> next_logprobs;  // at each token, of the one that follows it, among the text tokens
};

class PromptPass {
 public:
  // The longest start sequence, history or window text, and a token or two, rounded up to a program's size.
  static constexpr int max_tokens = 240;
  // Where a model names no alignment heads, half of all its heads are candidates, and their scores would take 460 MB.
  static constexpr size_t max_alignment_heads = 32;

  PromptPass(Workspace& workspace, Lane& lane, const SpecialTokens& special, std::vector<AlignmentHead> heads,
             DeviceLock& device_lock);

  // Writes the tokens' keys and values to `text_slot`. One of the tokens is start_of_transcript.
  Opening prefill(const Window& window, int text_slot, std::span<const int32_t> tokens, const JobContext& job_context);

  // Leaves `scores.start_rows` and `scores.keys` to the caller.
  Alignment align(const Window& window, int text_slot, std::span<const int32_t> tokens, const JobContext& job_context);

 private:
  struct Row;

  std::vector<Row> rows_for(const Window& window, int text_slot, std::span<const int32_t> tokens) const;
  DecoderRows decoder_rows(int count) const;
  void record_alignment(Program& program, Network& network, const Tensor& scores, int rows) const;

  Workspace& workspace_;
  Lane& lane_;
  const SpecialTokens special_;
  const std::vector<AlignmentHead> heads_;
  Tensor table_;        // a Row for each token
  Tensor opening_ids_;  // the languages, then no_speech
  Tensor logprobs_;
  Tensor scores_;  // allocated when first asked for
  ProgramCache<int> prefill_programs_;
  ProgramCache<std::pair<int, int>> align_programs_;
};

}  // namespace pinna::whisper

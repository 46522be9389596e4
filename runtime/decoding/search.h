// The host's side of one autoregressive search (greedy, sampled or beam): it keeps the rows' state between submissions
// to the device, and follows their choices to spell the hypotheses.
#pragma once

#include <array>

#include "compute/ops.h"
#include "decoding/hypothesis.h"
#include "decoding/token_automaton.h"
#include "scheduling/slot_pool.h"

namespace pinna {

inline constexpr int max_decoder_positions = 448;
inline constexpr int max_steps_a_submission = 8;

struct SearchOptions {
  TokenIds prompt;
  int width = 1;     // This is the number of beams at temperature 0, and of independent samples above it.
  int patience = 1;  // A beam search stops once `patience * width` hypotheses have ended.
  float temperature = 0;
  uint32_t seed = 0;
  int32_t phase = 0;  // The search starts in this row of Rules::phases.
  int max_tokens = max_decoder_positions / 2;
  std::shared_ptr<const TokenAutomaton> automaton;  // This is optional.
  EarlyAbortTest early_abort;                       // This is optional.
};

// An encoder's output, which holds one slot of a decoder's cross KV cache for as long as it exists.
class CrossKvLease {
 public:
  // Waits for a free slot, or fails as `cancelled`.
  CrossKvLease(SlotPool& slots, SlotPool::Request request, int positions)
      : lease_(slots, std::move(request)), positions_(positions) {}

  int slot() const { return lease_.slots().front(); }
  int positions() const { return positions_; }
  // Returns the slot with its last position, which is how a row says what it attends to.
  KvSlot last_key() const { return {slot(), positions_ - 1}; }

 private:
  SlotPool::Lease lease_;
  int positions_;
};

// All of a row's state is in one record, so that it travels to the device and back in one copy.
struct StepRecord {
  DecodeRow row{.self = {no_slot, 0}, .cross = {no_slot, 0}};
  std::array<Choice, max_steps_a_submission> choices{};
  std::array<int32_t, max_decoder_positions> beam_indirection{};
};

// Between submissions the host has the only valid copy of the state. So searches can join and leave a batch freely, and
// a submission that was broken off can simply be run again.
class Search {
 public:
  // Waits for the slots of the self KV cache that `request` asks for, which must be one for each row. The caller then
  // prefills `prompt_slot` with all of the prompt but its last token, which the first step runs.
  Search(std::shared_ptr<const CrossKvLease> encoded, SlotPool& self_slots, SlotPool::Request request,
         const SearchOptions& options, const Rules& rules);

  const CrossKvLease& encoded() const { return *encoded_; }
  const std::shared_ptr<const TokenAutomaton>& automaton() const { return automaton_; }
  int prompt_slot() const { return slots_.slots().front(); }
  int width() const { return static_cast<int>(records_.size()); }
  bool uses_beams() const { return uses_beams_; }
  bool batches_with(const Search& other) const { return width() == other.width() && uses_beams_ == other.uses_beams_; }

  const std::vector<StepRecord>& records() const { return records_; }
  // Takes over the records as a submission left them, and extends the hypotheses by their choices.
  void advance(std::span<const StepRecord> records);
  bool finished() const { return finished_; }

  // Returns the hypotheses in the order of their score for each token, the best first.
  std::vector<Hypothesis> hypotheses() const;

 private:
  void follow_samples();
  void follow_beams(int step);
  bool should_abort() const;

  std::shared_ptr<const CrossKvLease> encoded_;
  std::shared_ptr<const TokenAutomaton> automaton_;
  EarlyAbortTest early_abort_;
  SlotPool::Lease slots_;
  const bool uses_beams_;
  const int32_t end_token_;
  const int most_endings_;
  std::vector<StepRecord> records_;
  std::vector<Hypothesis> live_;   // There is one for each row.
  std::vector<Hypothesis> ended_;  // Only a beam search moves its finished hypotheses here.
  bool finished_ = false;
};

}  // namespace pinna

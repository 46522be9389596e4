// The host's side of decoding one window once: its rows between submissions, and the hypotheses that they spell.
#pragma once

#include <array>
#include <functional>

#include "decoding/token_automaton.h"
#include "models/whisper/rules.h"
#include "models/whisper/workspace.h"

namespace pinna::whisper {

inline constexpr int max_new_tokens = text_positions / 2;
inline constexpr int max_steps_a_submission = 8;

struct Hypothesis;

struct SearchOptions {
  TokenIds prompt;
  int width = 1;     // beams at temperature 0, else independent samples
  int patience = 1;  // a beam search stops once so many times `width` hypotheses have ended
  float temperature = 0;
  uint32_t seed = 0;
  PhaseId phase = phase_first_timestamp;
  int last_timestamp = audio_positions;  // the latest allowed, in positions
  int max_tokens = max_new_tokens;
  std::shared_ptr<const TokenAutomaton> automaton;  // optional
  // Optional: whether a hypothesis will be thrown away however it goes on. The search stops once all of them will.
  // Any thread may call it, also after a cancelled search has returned.
  std::function<bool(const Hypothesis&)> doomed;
};

struct Hypothesis {
  TokenIds tokens;              // without the end token
  std::vector<float> logprobs;  // of each
  float logprob = 0;            // their sum and the end token's
  float score = 0;              // the same with bonuses
  bool ended = false;           // by the end token, not by running out of room

  std::vector<float> probabilities() const;
  float mean_logprob() const { return logprob / static_cast<float>(tokens.size() + 1); }
};

// All of a row's state, so that it travels to the device and back in one copy.
struct StepRecord {
  DecodeRow row{.self = {no_slot, 0}, .cross = {no_slot, 0}};
  std::array<Choice, max_steps_a_submission> choices{};
  std::array<int32_t, text_positions> beam_indirection{};
};

// Between submissions the host's copy is the truth. So searches join and leave a batch freely, and a submission that
// was broken off can simply be run again.
class Search {
 public:
  // Waits for a text slot for each row. The prompt is expected in the first, but for its last token: the first step
  // runs that one.
  Search(Workspace& workspace, std::shared_ptr<const Window> window, const SearchOptions& options, const Rules& rules,
         const JobContext& job_context);

  const Window& window() const { return *window_; }
  const std::shared_ptr<const TokenAutomaton>& automaton() const { return automaton_; }
  int prompt_slot() const { return slots_.slots().front(); }
  int width() const { return static_cast<int>(records_.size()); }
  bool uses_beams() const { return uses_beams_; }
  bool goes_with(const Search& other) const { return width() == other.width() && uses_beams_ == other.uses_beams_; }

  const std::vector<StepRecord>& records() const { return records_; }
  // Takes the rows as a submission left them.
  void advance(std::span<const StepRecord> records);
  bool finished() const { return finished_; }

  // Best first, by score for each token.
  std::vector<Hypothesis> hypotheses() const;

 private:
  void follow_samples();
  void follow_beams(int step);
  bool is_doomed() const;

  std::shared_ptr<const Window> window_;
  std::shared_ptr<const TokenAutomaton> automaton_;
  std::function<bool(const Hypothesis&)> doomed_;
  SlotPool::Lease slots_;
  const bool uses_beams_;
  const int32_t end_token_;
  const int most_endings_;
  std::vector<StepRecord> records_;
  std::vector<Hypothesis> live_;   // one for each row
  std::vector<Hypothesis> ended_;  // of a beam search
  bool finished_ = false;
};

}  // namespace pinna::whisper

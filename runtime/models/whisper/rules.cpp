#include "models/whisper/rules.h"

#include <algorithm>

#include "core/integers.h"
#include "decoding/token_automaton.h"

namespace pinna::whisper {
namespace {

// As in openai/whisper, a window's first segment opens within its first second.
constexpr int32_t latest_first_timestamp = 1000 / position_ms;

class SuppressionMask {
 public:
  explicit SuppressionMask(int vocabulary) : words_(round_up(ceil_div(vocabulary, 32), words_of<Phase>)) {}

  SuppressionMask with(std::span<const int32_t> ids) const {
    SuppressionMask mask = *this;
    for (const int32_t id : ids) mask.suppress(id);
    return mask;
  }

  SuppressionMask with_range(int32_t first, int32_t end) const {
    SuppressionMask mask = *this;
    for (int32_t id = first; id < end; ++id) mask.suppress(id);
    return mask;
  }

  const std::vector<uint32_t>& words() const { return words_; }

 private:
  void suppress(int32_t id) { words_.at(id / 32) |= 1U << (id % 32); }

  std::vector<uint32_t> words_;
};

std::vector<int32_t> suppressed_at_start(const Checkpoint& checkpoint, const Tokenizer& tokenizer) {
  if (checkpoint.suppressed_at_start) return *checkpoint.suppressed_at_start;
  std::vector<int32_t> blank = tokenizer.encode(" ");
  blank.push_back(tokenizer.special().end_of_text);
  return blank;
}

std::vector<uint32_t> phase_table(const Checkpoint& checkpoint, const Tokenizer& tokenizer) {
  const SpecialTokens& special = tokenizer.special();
  const int32_t end = checkpoint.dimensions.vocabulary;
  const std::vector<int32_t> controls = {special.start_of_transcript, special.translate,         special.transcribe,
                                         special.start_of_lm,         special.start_of_previous, special.no_speech,
                                         special.no_timestamps};
  const SuppressionMask no_controls = SuppressionMask(end).with(controls);
  const SuppressionMask speech =
      no_controls.with(checkpoint.suppressed ? *checkpoint.suppressed : tokenizer.non_speech_tokens());
  const SuppressionMask no_timestamps = speech.with_range(special.first_timestamp, end);
  const SuppressionMask early_timestamps = speech.with_range(0, special.first_timestamp)
                                               .with_range(special.first_timestamp + latest_first_timestamp + 1, end);

  std::vector<uint32_t> table;
  const auto add = [&table](int32_t min_advance, PhaseId after_timestamp, PhaseId after_other,
                            const SuppressionMask& mask) {
    for (const int32_t word : {min_advance, int32_t{after_timestamp}, int32_t{after_other}, 0}) table.push_back(word);
    table.insert(table.end(), mask.words().begin(), mask.words().end());
  };
  // The phases are added in the order of PhaseId. A segment may open at the timestamp where the last one closed, but
  // must close at a later one.
  add(1, phase_opened, phase_text, early_timestamps);
  add(1, phase_opened, phase_text, no_timestamps);
  add(1, phase_closed, phase_text, speech);
  add(0, phase_opened, phase_text, speech.with_range(0, special.end_of_text));
  add(1, phase_plain, phase_plain, no_timestamps.with(suppressed_at_start(checkpoint, tokenizer)));
  add(1, phase_plain, phase_plain, no_timestamps);
  add(1, phase_listed, phase_listed, no_controls.with_range(special.first_timestamp, end));
  return table;
}

}  // namespace

Rules upload_rules(DeviceQueue& queue, const Checkpoint& checkpoint, const Tokenizer& tokenizer, int automata,
                   const JobContext& job_context) {
  const std::vector<uint32_t> phases = phase_table(checkpoint, tokenizer);
  const DeviceLock device_lock(queue, job_context);
  Device& device = device_lock.device();
  Rules rules{.phases = device.tensor(DType::i32, phase_count, static_cast<int64_t>(phases.size()) / phase_count),
              .nodes = device.tensor(DType::i32, automata * TokenAutomaton::capacity, words_of<Node>),
              .edges = device.tensor(DType::i32, automata * TokenAutomaton::capacity, words_of<Edge>),
              .timestamps = TimestampRule{tokenizer.special().first_timestamp},
              .end_token = tokenizer.special().end_of_text};
  device.upload(phases.data(), rules.phases);
  device.wait();
  return rules;
}

}  // namespace pinna::whisper

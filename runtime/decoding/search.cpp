#include "decoding/search.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

namespace pinna {
namespace {

constexpr float impossible = -std::numeric_limits<float>::infinity();

void append(Hypothesis& hypothesis, const Choice& choice) {
  hypothesis.tokens.push_back(choice.token);
  hypothesis.logprobs.push_back(choice.logprob);
  hypothesis.logprob += choice.logprob;
}

void end(Hypothesis& hypothesis, float end_logprob) {
  hypothesis.logprob += end_logprob;
  hypothesis.ended = true;
}

// Adds the best of `more` to `hypotheses`, until that has `most`.
void top_up(std::vector<Hypothesis>& hypotheses, std::vector<Hypothesis> more, size_t most) {
  std::erase_if(more, [](const Hypothesis& hypothesis) { return !std::isfinite(hypothesis.score); });
  std::ranges::stable_sort(more, std::greater(), &Hypothesis::score);
  for (Hypothesis& hypothesis : more) {
    if (hypotheses.size() < most) hypotheses.push_back(std::move(hypothesis));
  }
}

}  // namespace

Search::Search(std::shared_ptr<const CrossKvLease> encoded, SlotPool& self_slots, SlotPool::Request request,
               const SearchOptions& options, const Rules& rules)
    : encoded_(std::move(encoded)),
      automaton_(options.automaton),
      early_abort_(options.early_abort),
      slots_(self_slots, std::move(request)),
      uses_beams_(options.width > 1 && options.temperature == 0),
      end_token_(rules.end_token),
      most_endings_(options.width * options.patience),
      records_(options.width),
      live_(options.width) {
  const auto position = static_cast<int32_t>(options.prompt.size()) - 1;
  for (int index = 0; index < options.width; ++index) {
    StepRecord& record = records_[index];
    const int slot = slots_.slots()[index];
    record.row = {.self = {slot, position},
                  .cross = encoded_->last_key(),
                  .token = options.prompt.back(),
                  .last_position = std::min(position + options.max_tokens, max_decoder_positions) - 1,
                  .phase = options.phase,
                  .node = automaton_ ? encoded_->slot() * TokenAutomaton::capacity : no_node,
                  .last_timestamp = rules.first_timestamp() - 1,
                  .max_timestamp = rules.first_timestamp() + encoded_->positions(),
                  .endings_left = most_endings_,
                  // All beams start alike, so only the first may offer candidates, or they would all be the same.
                  .score = uses_beams_ && index > 0 ? impossible : 0,
                  .temperature = options.temperature,
                  .seed = mix_bits(options.seed) + index};
    std::fill_n(record.beam_indirection.begin(), position, prompt_slot());
    std::fill(record.beam_indirection.begin() + position, record.beam_indirection.end(), slot);
  }
}

void Search::advance(std::span<const StepRecord> records) {
  std::ranges::copy(records, records_.begin());
  if (uses_beams_) {
    for (int step = 0; step < records_.front().row.step; ++step) follow_beams(step);
  } else {
    follow_samples();
  }
  for (int index = 0; index < width(); ++index) {
    live_[index].score = records_[index].row.score;
    records_[index].row.step = 0;
  }
  const auto idle = [](const StepRecord& record) { return record.row.self.slot == no_slot; };
  finished_ = std::ranges::all_of(records_, idle) || should_abort();
}

void Search::follow_samples() {
  for (int index = 0; index < width(); ++index) {
    for (const Choice& choice : std::span(records_[index].choices).first(records_[index].row.step)) {
      if (choice.token == end_token_) {
        end(live_[index], choice.logprob);
      } else if (choice.token != no_token) {
        append(live_[index], choice);
      }
    }
  }
}

void Search::follow_beams(int step) {
  std::vector<Hypothesis> continued;
  std::vector<Hypothesis> just_ended;
  for (int index = 0; index < width(); ++index) {
    const Choice& choice = records_[index].choices[step];
    append(continued.emplace_back(live_.at(choice.parent)), choice);
    if (choice.end_score == impossible) continue;
    end(just_ended.emplace_back(live_[index]), choice.end_logprob);
    just_ended.back().score = choice.end_score;
  }
  top_up(ended_, std::move(just_ended), most_endings_);
  live_ = std::move(continued);
}

bool Search::should_abort() const {
  return early_abort_ && std::ranges::all_of(live_, std::cref(early_abort_)) &&
         std::ranges::all_of(ended_, std::cref(early_abort_));
}

std::vector<Hypothesis> Search::hypotheses() const {
  std::vector<Hypothesis> all = ended_;
  top_up(all, live_, records_.size());
  std::ranges::stable_sort(all, std::greater(), [](const Hypothesis& hypothesis) {
    return double{hypothesis.score} / static_cast<double>(std::max<size_t>(hypothesis.tokens.size(), 1));
  });
  return all;
}

}  // namespace pinna

#include "models/whisper/search.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

namespace pinna::whisper {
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

// Adds the best of `more`, until there are `most`.
void top_up(std::vector<Hypothesis>& hypotheses, std::vector<Hypothesis> more, size_t most) {
  std::erase_if(more, [](const Hypothesis& hypothesis) { return !std::isfinite(hypothesis.score); });
  std::ranges::stable_sort(more, std::greater(), &Hypothesis::score);
  for (Hypothesis& hypothesis : more) {
    if (hypotheses.size() < most) hypotheses.push_back(std::move(hypothesis));
  }
}

}  // namespace

std::vector<float> Hypothesis::probabilities() const {
  std::vector<float> result(logprobs.size());
  std::ranges::transform(logprobs, result.begin(), [](float value) { return std::exp(value); });
  return result;
}

Search::Search(Workspace& workspace, std::shared_ptr<const Window> window, const SearchOptions& options,
               const Rules& rules, const JobContext& job_context)
    : window_(std::move(window)),
      automaton_(options.automaton),
      doomed_(options.doomed),
      slots_(workspace.text_slots, workspace.slot_request(job_context, options.width, default_beams)),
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
                  .cross = window_->last_place(),
                  .token = options.prompt.back(),
                  .last_position = std::min(position + options.max_tokens, text_positions) - 1,
                  .phase = options.phase,
                  .node = automaton_ ? window_->slot() * TokenAutomaton::capacity : no_node,
                  .last_timestamp = rules.first_timestamp() - 1,
                  .max_timestamp = rules.first_timestamp() + options.last_timestamp,
                  .endings_left = most_endings_,
                  // All beams start alike, so only one may offer its candidates.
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
  finished_ = std::ranges::all_of(records_, idle) || is_doomed();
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

bool Search::is_doomed() const {
  return doomed_ && std::ranges::all_of(live_, std::cref(doomed_)) && std::ranges::all_of(ended_, std::cref(doomed_));
}

std::vector<Hypothesis> Search::hypotheses() const {
  std::vector<Hypothesis> all = ended_;
  top_up(all, live_, records_.size());
  std::ranges::stable_sort(all, std::greater(), [](const Hypothesis& hypothesis) {
    return double{hypothesis.score} / static_cast<double>(std::max<size_t>(hypothesis.tokens.size(), 1));
  });
  return all;
}

}  // namespace pinna::whisper

// Finds the sequence of speakers with the highest total score, when every change of speaker has a cost.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace pinna {

class Viterbi {
 public:
  // There must be at least one speaker.
  explicit Viterbi(size_t speakers) : totals_(speakers) {}

  // Adds a step, with a score for each speaker and the cost of a change since the step before.
  void step(std::span<const float> scores, float change_cost);

  // Returns the speaker of each step.
  std::vector<int> best_path() const;

 private:
  int leader() const;

  std::vector<float> totals_;  // Each is the score of the best path that ends with that speaker, less the best of all.
  std::vector<int> leaders_;   // A change at a step comes from this speaker.
  std::vector<bool> changes_;  // This is [steps, speakers].
};

}  // namespace pinna

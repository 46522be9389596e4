#include "pipelines/speakers/viterbi.h"

#include <algorithm>

namespace pinna {

int Viterbi::leader() const { return static_cast<int>(std::ranges::max_element(totals_) - totals_.begin()); }

void Viterbi::step(std::span<const float> scores, float change_cost) {
  const float best = totals_[leaders_.emplace_back(leader())];
  for (size_t speaker = 0; speaker < totals_.size(); ++speaker) {
    const float staying = totals_[speaker] - best;
    changes_.push_back(staying < -change_cost);
    totals_[speaker] = std::max(staying, -change_cost) + scores[speaker];
  }
}

std::vector<int> Viterbi::best_path() const {
  std::vector<int> path(leaders_.size());
  int speaker = leader();
  for (size_t index = path.size(); index-- > 0;) {
    path[index] = speaker;
    if (changes_[index * totals_.size() + speaker]) speaker = leaders_[index];
  }
  return path;
}

}  // namespace pinna

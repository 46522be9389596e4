// Computes the Levenshtein distance, in bytes, between a fixed text and a second text that arrives piece by piece.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

namespace pinna {

class EditDistance {
 public:
  // `fixed` must outlive this object. Skipping a byte at the start of either text costs `leading_cost`, and any other
  // insertion, deletion or substitution costs 1.
  explicit EditDistance(std::string_view fixed, float leading_cost = 1)
      : fixed_(fixed), leading_cost_(leading_cost), row_(fixed.size() + 1) {
    for (size_t i = 0; i < row_.size(); ++i) row_[i] = i * leading_cost;
  }

  // Extends the second text, and returns the distance between the fixed text and all of the second so far.
  float append(std::string_view text) {
    for (const char byte : text) {
      float diagonal = row_[0];
      row_[0] += leading_cost_;
      for (size_t i = 1; i < row_.size(); ++i) {
        const float replaced = diagonal + (fixed_[i - 1] == byte ? 0 : 1);
        diagonal = row_[i];
        row_[i] = std::min({replaced, row_[i] + 1, row_[i - 1] + 1});
      }
    }
    return row_.back();
  }

  // Returns the distance between each prefix of the fixed text, the empty one first, and the second text so far.
  const std::vector<float>& prefix_distances() const { return row_; }

  // Makes this stand for whichever is nearer of its own second text and that of `other`, which has the same fixed text.
  void merge(const EditDistance& other) {
    for (size_t i = 0; i < row_.size(); ++i) row_[i] = std::min(row_[i], other.row_[i]);
  }

 private:
  std::string_view fixed_;
  float leading_cost_;
  std::vector<float> row_;
};

}  // namespace pinna

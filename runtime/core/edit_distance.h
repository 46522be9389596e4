// Levenshtein's distance, in bytes, between a fixed text and another that grows.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

namespace pinna {

class EditDistance {
 public:
  // `fixed` outlives it. Leaving out a byte at the start of either text costs `leading_cost`, and any other edit 1.
  explicit EditDistance(std::string_view fixed, float leading_cost = 1)
      : fixed_(fixed), leading_cost_(leading_cost), row_(fixed.size() + 1) {
    for (size_t i = 0; i < row_.size(); ++i) row_[i] = i * leading_cost;
  }

  // Returns the distance to all that has been appended.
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

 private:
  std::string_view fixed_;
  float leading_cost_;
  std::vector<float> row_;
};

}  // namespace pinna

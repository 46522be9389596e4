#include "pipelines/live/local_agreement.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/edit_distance.h"
#include "core/text.h"

namespace pinna {
namespace {

constexpr size_t history_bytes = 1000;
// When a pass is lined up with the final words, being this far off in time costs as much as one wrong letter.
constexpr float ms_per_letter = 150;
constexpr int64_t shortest_word_ms = 100;

// The cut may have spoilt the start of either text, so letters are cheap to leave out there.
constexpr float leading_letter_cost = 0.3F;

// Returns how badly a pass's times fit the claim that its first `count` words are those that end at `end_ms`.
int64_t misfit_ms(const std::vector<Word>& words, size_t count, int64_t end_ms) {
  const int64_t late = count > 0 ? words[count - 1].to_ms - end_ms : 0;
  const int64_t early = count < words.size() ? end_ms + shortest_word_ms - words[count].to_ms : 0;
  return std::max<int64_t>(late, 0) + std::max<int64_t>(early, 0);
}

}  // namespace

Segment LocalAgreement::new_words(const Segment& pass) const {
  if (anchor_.empty()) return slice_words(pass, 0, pass.words.size());
  // The spaces give weight to words as short as "a" or "2".
  const auto letters = [this](const Word& word) { return normaliser_.key(word.text) + "  "; };
  std::string final_letters;
  for (const Word& word : anchor_) final_letters += letters(word);

  EditDistance distance(final_letters, leading_letter_cost);
  std::vector<float> costs;
  for (size_t count = 0; count <= pass.words.size(); ++count) {
    const float edits = distance.append(count > 0 ? letters(pass.words[count - 1]) : "");
    costs.push_back(edits + misfit_ms(pass.words, count, anchor_.back().to_ms) / ms_per_letter);
  }
  return slice_words(pass, std::ranges::min_element(costs) - costs.begin(), pass.words.size());
}

size_t LocalAgreement::agree(const Segment& words) {
  std::vector<std::string> keys;
  keys.reserve(words.words.size());
  for (const Word& word : words.words) keys.push_back(normaliser_.key(word.text));
  const size_t agreed = std::ranges::mismatch(keys, previous_).in1 - keys.begin();
  previous_ = std::move(keys);
  return agreed;
}

void LocalAgreement::commit(const Segment& words) {
  if (std::exchange(language_, words.language) != words.language) history_.clear();
  anchor_.insert(anchor_.end(), words.words.begin(), words.words.end());
  previous_.erase(previous_.begin(), previous_.begin() + std::min(words.words.size(), previous_.size()));
}

void LocalAgreement::cut(int64_t ms) {
  const auto kept = std::ranges::find_if(anchor_, [ms](const Word& word) { return word.to_ms > ms; });
  for (auto word = anchor_.begin(); word != kept; ++word) history_ += word->text;
  anchor_.erase(anchor_.begin(), kept);

  size_t excess = history_.size() - std::min(history_.size(), history_bytes);
  excess -= unfinished_utf8(std::string_view(history_).substr(0, excess));
  history_.erase(0, excess);
}

void LocalAgreement::close() {
  cut(std::numeric_limits<int64_t>::max());
  previous_.clear();
}

}  // namespace pinna

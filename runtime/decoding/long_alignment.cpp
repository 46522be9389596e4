#include "decoding/long_alignment.h"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace pinna {
namespace {

// The window is full at either of these. Both are about a minute of English for a model that writes letters.
constexpr size_t max_window_labels = 800;
constexpr size_t max_window_frames = 4000;
// A window is aligned with half as many labels again as were heard in it, and so many more, to leave room for skips.
constexpr size_t spare_labels = 200;

// So many agreed labels settle that the script is the right one, before the recording has ended.
constexpr int64_t convincing_labels = 200;

// The search of the script counts common n-grams of this length, by their offset in bins of this many labels.
constexpr size_t ngram_length = 5;
constexpr int64_t bin_labels = 64;

// Hashes the last labels of a sequence.
class RollingNgram {
 public:
  uint64_t push(int32_t label) {
    constexpr int bits_a_label = 64 / ngram_length;
    constexpr uint64_t mask = (uint64_t{1} << bits_a_label * ngram_length) - 1;
    constexpr uint64_t label_mask = (uint64_t{1} << bits_a_label) - 1;
    return hash_ = (hash_ << bits_a_label | (static_cast<uint64_t>(label) & label_mask)) & mask;
  }

 private:
  uint64_t hash_ = 0;
};

// Returns the index of the first word after `first` that has at least so many labels before it, or else the end.
size_t word_after(std::span<const ScriptWord> words, size_t first, size_t labels) {
  for (size_t count = 0; first < words.size() && count < labels; ++first) count += words[first].labels.size();
  return first;
}

// Returns whether a word is a line by itself and has only wildcards, as a page number does.
bool is_lone_wildcard(std::span<const ScriptWord> script, size_t index) {
  const int32_t line = script[index].line;
  return count_known_labels(script.subspan(index, 1)) == 0 && (index == 0 || script[index - 1].line != line) &&
         (index + 1 == script.size() || script[index + 1].line != line);
}

// Returns whether the model hears nothing between the known words on either side of a word.
bool lies_in_silence(std::span<const AlignmentFrame> frames, std::span<const ScriptWord> words,
                     std::span<const WordPlacement> placements, size_t index) {
  size_t first = 0;
  size_t end = frames.size();
  for (size_t other = 0; other < placements.size(); ++other) {
    if (!placements[other].spoken() || count_known_labels(words.subspan(other, 1)) == 0) continue;
    if (other < index) first = placements[other].end_frame;
    if (other > index) end = std::min(end, placements[other].first_frame);
  }
  return heard_labels(frames.subspan(first, end - first)).empty();
}

}  // namespace

// Unrelated English agrees on up to a third of its letters when it is forced, and a poor recognition on two thirds.
bool is_match(int64_t agreed_labels, int64_t labels) { return 5 * agreed_labels >= 2 * labels; }

int64_t count_known_labels(std::span<const ScriptWord> words) {
  int64_t count = 0;
  for (const ScriptWord& word : words) {
    count += std::ssize(word.labels) - std::ranges::count(word.labels, wildcard_label, &SpeltLabel::label);
  }
  return count;
}

LongAligner::LongAligner(std::span<const ScriptWord> script, std::stop_token stop)
    : script_(script), stop_(std::move(stop)) {}

void LongAligner::push(AlignmentFrame frame) {
  const bool repeats = !window_.empty() && window_.back().heard == frame.heard;
  if (frame.heard != AlignmentFrame::no_label && !repeats) ++window_labels_;
  window_.push_back(std::move(frame));
  if (window_labels_ >= max_window_labels || window_.size() >= max_window_frames) advance(false);
}

void LongAligner::finish() {
  advance(true);
  skip_to(script_.size());
  matches_ |= heard_speech() && is_match(agreed_labels_, std::min(heard_labels_, count_known_labels(script_)));
}

LongAligner::Pass LongAligner::align(size_t frames, size_t first_word, size_t end_word, OpenEnds open) const {
  end_word = std::min(end_word, word_after(script_, first_word, window_labels_ * 3 / 2 + spare_labels));
  const std::span<const ScriptWord> words = script_.subspan(first_word, end_word - first_word);
  return {force_align(std::span(window_).first(frames), words, open, stop_), first_word};
}

// Returns a word a little before the place in the rest of the script that is most like the heard labels. Of places that
// are about as good, it takes the nearest.
std::optional<size_t> LongAligner::search_script(std::span<const int32_t> heard) const {
  std::unordered_multimap<uint64_t, int64_t> positions;
  RollingNgram ngram;
  for (int64_t index = 0; index < std::ssize(heard); ++index) positions.emplace(ngram.push(heard[index]), index);

  std::map<int64_t, int64_t> votes;
  int64_t position = 0;
  for (const ScriptWord& word : script_.subspan(next_word_)) {
    for (const SpeltLabel& spelt : word.labels) {
      for (auto [match, end] = positions.equal_range(ngram.push(spelt.label)); match != end; ++match) {
        // Each match votes for two bins, so that a passage at the edge of one is not split.
        const int64_t bin = std::max<int64_t>(position - match->second, 0) / bin_labels;
        ++votes[bin];
        ++votes[bin - 1];
      }
      ++position;
    }
  }
  if (votes.empty()) return std::nullopt;
  const int64_t most = std::ranges::max_element(votes, {}, [](const auto& bin) { return bin.second; })->second;
  const auto nearest = std::ranges::find_if(votes, [most](const auto& bin) { return 5 * bin.second >= 4 * most; });
  return word_after(script_, next_word_, std::max<int64_t>(nearest->first - 1, 0) * bin_labels);
}

void LongAligner::advance(bool is_last) {
  const TokenIds heard = heard_labels(window_);
  Pass pass = align(window_.size(), next_word_, script_.size(), {.end = !is_last});
  const bool may_be_lost = 2 * pass.agreed_labels() < std::ssize(heard);
  if (const std::optional<size_t> place = may_be_lost ? search_script(heard) : std::nullopt) {
    Pass later = align(window_.size(), *place, script_.size(), {.start = true, .end = true});
    if (later.agreed_labels() > 2 * pass.agreed_labels() && 3 * later.agreed_labels() >= std::ssize(heard)) {
      // The speech before the jump may still be that of the next words.
      const auto first = std::ranges::find_if(later.words, &WordPlacement::spoken);
      const size_t first_word = *place + (first - later.words.begin());
      commit(align(first->first_frame, next_word_, first_word, {.end = true}), first->first_frame);
      pass = std::move(later);
    }
  }

  // The kept part ends with a word if it has one, so that whatever follows gets a whole window of its own.
  size_t end = is_last ? window_.size() : std::max(window_.size() / 2, committed_frames_);
  if (!is_last) {
    const size_t half = end;
    for (const WordPlacement& word : pass.words) {
      if (word.spoken() && word.first_frame < half) end = word.end_frame;
    }
  }
  commit(pass, end);
  window_.erase(window_.begin(), window_.begin() + std::exchange(committed_frames_, 0));
  window_labels_ = heard_labels(window_).size();
  matches_ |= agreed_labels_ >= convincing_labels && is_match(agreed_labels_, heard_labels_);
}

// Makes the pass's results final, from the frames that were committed last up to `end_frame`.
void LongAligner::commit(const Pass& pass, size_t end_frame) {
  auto filler = std::ranges::lower_bound(pass.filler_frames, committed_frames_);
  const auto add_filler_before = [&](size_t frame) {
    for (; filler != pass.filler_frames.end() && *filler < frame; ++filler) add_unscripted(window_[*filler]);
  };
  for (size_t index = 0; index < pass.words.size(); ++index) {
    const WordPlacement& placement = pass.words[index];
    if (!placement.spoken() || placement.end_frame > end_frame) continue;
    // A wildcard takes silence at no cost, which would give such a line a cue of one frame.
    if (is_lone_wildcard(script_, pass.first_word + index) &&
        lies_in_silence(window_, script_.subspan(pass.first_word), pass.words, index)) {
      skip_to(pass.first_word + index + 1);
      continue;
    }
    skip_to(pass.first_word + index);
    add_filler_before(placement.first_frame);
    const ScriptWord& word = script_[next_word_++];
    results_.push_back({time_word(word.text, placement.parts), word.line});
    agreed_labels_ += placement.agreed_labels;
  }
  add_filler_before(end_frame);
  heard_labels_ += std::ssize(heard_labels(std::span(window_).first(end_frame).subspan(committed_frames_)));
  committed_frames_ = end_frame;
}

void LongAligner::skip_to(size_t word) {
  for (; next_word_ < word; ++next_word_) {
    results_.push_back({{.text = script_[next_word_].text, .unspoken = true}, script_[next_word_].line});
  }
}

void LongAligner::add_unscripted(const AlignmentFrame& frame) {
  if (frame.is_speech) results_.push_back({{.from_ms = frame.from_ms, .to_ms = frame.to_ms}});
}

}  // namespace pinna

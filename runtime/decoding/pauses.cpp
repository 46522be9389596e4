#include "decoding/pauses.h"

#include <algorithm>
#include <numeric>

namespace pinna {
namespace {

constexpr int64_t shortest_pause_ms = 250;

size_t sum_of(std::span<const size_t> lengths) { return std::reduce(lengths.begin(), lengths.end()); }

// Leaves at least `least` frames.
AlignmentFrames without_outer_blanks(AlignmentFrames frames, size_t least) {
  while (frames.size() > least && is_blank(frames.back())) frames = frames.first(frames.size() - 1);
  while (frames.size() > least && is_blank(frames.front())) frames = frames.subspan(1);
  return frames;
}

// Returns how many of the words come nearest to this share of the text. At least one is left on each side.
size_t words_in_share(std::span<const size_t> lengths, double share) {
  const double wanted = share * static_cast<double>(sum_of(lengths));
  size_t count = 1;
  for (size_t taken = lengths.front(); count + 1 < lengths.size(); taken += lengths[count++]) {
    if (static_cast<double>(2 * taken + lengths[count]) > 2 * wanted) break;
  }
  return count;
}

// Some consecutive words, and their frames.
struct Passage {
  AlignmentFrames frames;
  std::span<const size_t> lengths;
};

// Returns the two sides of the longest pause, or nothing if there is no pause with enough frames on each side.
std::vector<Passage> split_at_pause(const Passage& whole) {
  if (whole.lengths.size() == 1) return {};
  const std::vector<AlignmentFrames> pauses = find_pauses(whole.frames);
  if (pauses.empty()) return {};
  const AlignmentFrames pause =
      *std::ranges::max_element(pauses, {}, [](AlignmentFrames frames) { return frames.size(); });
  const AlignmentFrames before = whole.frames.first(pause.data() - whole.frames.data());
  const AlignmentFrames after = whole.frames.subspan(before.size() + pause.size());
  if (before.empty() || after.empty()) return {};
  const size_t count = words_in_share(
      whole.lengths, static_cast<double>(before.size()) / static_cast<double>(before.size() + after.size()));
  if (before.size() < count || after.size() < whole.lengths.size() - count) return {};
  return {{before, whole.lengths.first(count)}, {after, whole.lengths.subspan(count)}};
}

void share_by_length(Passage passage, std::vector<AlignmentFrames>& shares) {
  auto& [frames, lengths] = passage;
  for (size_t total = sum_of(lengths); !lengths.empty(); lengths = lengths.subspan(1)) {
    shares.push_back(frames.first(1 + (frames.size() - lengths.size()) * lengths.front() / total));
    frames = frames.subspan(shares.back().size());
    total -= lengths.front();
  }
}

}  // namespace

std::vector<AlignmentFrames> find_pauses(AlignmentFrames frames) {
  std::vector<AlignmentFrames> pauses;
  for (auto first = frames.begin(); (first = std::find_if(first, frames.end(), is_blank)) != frames.end();) {
    const auto end = std::find_if_not(first, frames.end(), is_blank);
    if (std::prev(end)->to_ms - first->from_ms >= shortest_pause_ms) pauses.emplace_back(first, end);
    first = end;
  }
  return pauses;
}

std::vector<AlignmentFrames> share_frames(AlignmentFrames frames, std::span<const size_t> lengths) {
  std::vector<AlignmentFrames> shares;
  // The earliest passage is on top.
  std::vector<Passage> stack{{without_outer_blanks(frames, lengths.size()), lengths}};
  while (!stack.empty()) {
    const Passage passage = stack.back();
    stack.pop_back();
    const std::vector<Passage> sides = split_at_pause(passage);
    if (sides.empty()) share_by_length(passage, shares);
    stack.insert(stack.end(), sides.rbegin(), sides.rend());
  }
  return shares;
}

}  // namespace pinna

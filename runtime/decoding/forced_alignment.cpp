// The search minimises a cost in nats, which is counted from each frame's likeliest label. A path that agrees with the
// model therefore costs nothing, however unsure the model is.
#include "decoding/forced_alignment.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/cancel.h"
#include "decoding/pauses.h"

namespace pinna {
namespace {

constexpr float unreachable = std::numeric_limits<float>::infinity();

// A CTC model is far too sure of its mistakes. Past this cost, a label's cost grows slowly, so that a few misheard
// letters do not outweigh the rest of their word, while the likelier of two bad frames is still the cheaper.
constexpr float mismatch_cost = 6;
constexpr float mismatch_slope = 0.1F;
// A label agrees with the model if it costs less than this.
constexpr float agreement_cost = 2;

// A filler and a skip together cost about half a mismatch for each letter, so they win over a passage in which the
// model disagrees with more than half of the letters.
constexpr float filler_frame_cost = 1.5F;
constexpr float skipped_label_cost = 1.5F;
// If the script repeats itself, the earlier of two equal passages is taken.
constexpr float trailing_label_cost = 1.4F;
// A wildcard costs more than the filler, so that a number does not swallow a long passage beside it.
constexpr float wildcard_frame_cost = 1.65F;

// Opening a gap costs about two mismatches, so that a chance match of a short word does not split one. Gaps are
// likelier between sentences, and a filler is likelier to start and end in a pause.
constexpr float word_gap_cost = 14;
constexpr float sentence_gap_cost = 9;
constexpr float no_pause_cost = 1.5F;

float cost_of(const AlignmentFrame& frame, float logprob) {
  const float cost = (is_blank(frame) ? frame.blank_logprob : frame.logprobs[frame.heard]) - logprob;
  return std::min(cost, mismatch_cost + (cost - mismatch_cost) * mismatch_slope);
}

// Returns the cost of starting or ending a filler in each frame.
std::vector<float> edge_costs(AlignmentFrames frames) {
  std::vector<float> costs(frames.size(), no_pause_cost);
  for (const AlignmentFrames pause : find_pauses(frames))
    std::fill_n(&costs[pause.data() - frames.data()], pause.size(), 0.0F);
  return costs;
}

// The states are each label, the blank before each label and after the last, and the filler at each boundary. Boundary
// `n` lies before word `n`, and the last one follows all the words.
enum class State : uint8_t { label, blank, filler };

// Where the path to a label came from, one frame earlier.
enum class Source : uint8_t { itself, blank, previous_label, filler, skip };

struct LabelStep {
  Source label = Source::itself;
  bool blank_follows_label = false;  // This is about the blank before the label.
};

struct BoundaryStep {
  State cheapest = State::blank;  // Of the states at the boundary, this was the cheapest to leave.
  bool opens_filler = false;
  bool opens_skip = false;  // The cheapest skip to this boundary leaves out only the word before it.
};

struct Boundary {
  size_t label = 0;  // This is the index of the next word's first label.
  size_t word = 0;   // This is the next word's index among all the words, with labels or not.
  float gap_cost = 0;
  float skip_cost = 0;
};

class Viterbi {
 public:
  Viterbi(AlignmentFrames frames, std::span<const ScriptWord> words, OpenEnds open)
      : frames_(frames), words_(words), open_(open), edge_costs_(edge_costs(frames)) {
    for (size_t index = 0; index < words.size(); ++index) add_word(index);
    boundaries_.push_back({labels_.size(), words.size(), sentence_gap_cost});
    label_.assign(labels_.size(), unreachable);
    blank_.assign(labels_.size() + 1, unreachable);
    filler_.assign(boundaries_.size(), unreachable);
    entries_.resize(boundaries_.size());
    for (const Boundary& boundary : std::span(boundaries_).first(open.start ? boundaries_.size() : 1)) {
      blank_[boundary.label] = 0;
    }
    label_steps_.resize(frames.size() * blank_.size());
    boundary_steps_.resize(frames.size() * boundaries_.size());
  }

  ForcedAlignment run(const std::stop_token& stop) {
    for (size_t frame = 0; frame < frames_.size(); ++frame) {
      check_cancelled(stop);
      advance_boundaries(frame);
      advance_labels(frame);
    }
    return trace_back();
  }

 private:
  struct Choice {
    void consider(float other_cost, Source other) {
      source = other_cost < cost ? other : source;
      cost = std::min(cost, other_cost);
    }

    float cost = unreachable;
    Source source = Source::itself;
  };

  // For a filler, the index is that of its boundary.
  struct Position {
    State state = State::blank;
    size_t index = 0;
  };

  void add_word(size_t index) {
    const ScriptWord& word = words_[index];
    if (word.labels.empty()) return;
    boundaries_.push_back({labels_.size(), index, word.starts_sentence ? sentence_gap_cost : word_gap_cost});
    for (const SpeltLabel& spelt : word.labels) {
      labels_.push_back(spelt.label);
      boundary_of_.push_back(boundaries_.size() - 1);
      if (spelt.label != wildcard_label) boundaries_.back().skip_cost += skipped_label_cost;
    }
  }

  float label_before(size_t index) const { return index > 0 ? label_[index - 1] : unreachable; }

  // Returns the cheapest way to be at a boundary so far, and its state.
  std::pair<float, State> cheapest_at(size_t boundary, float leaving_cost) const {
    const size_t label = boundaries_[boundary].label;
    return std::min({std::pair(blank_[label], State::blank), std::pair(label_before(label), State::label),
                     std::pair(filler_[boundary] + leaving_cost, State::filler)});
  }

  // Moves the fillers on by a frame, and finds the cheapest way into each word from a filler or a skip.
  void advance_boundaries(size_t frame) {
    const float leaving_cost = frame > 0 ? edge_costs_[frame - 1] : 0;
    const float frame_cost = is_blank(frames_[frame]) ? 0 : filler_frame_cost;
    float skip = unreachable;
    bool opens_skip = false;
    for (size_t index = 0; index < boundaries_.size(); ++index) {
      const Boundary& boundary = boundaries_[index];
      const auto [cheapest, state] = cheapest_at(index, leaving_cost);
      const float opened = cheapest + boundary.gap_cost + edge_costs_[frame];
      boundary_steps_[frame * boundaries_.size() + index] = {state, opened < filler_[index], opens_skip};
      entries_[index] = {filler_[index] + leaving_cost, Source::filler};
      entries_[index].consider(skip + boundary.gap_cost / 2, Source::skip);
      filler_[index] = std::min(filler_[index], opened) + frame_cost;
      opens_skip = cheapest + boundary.gap_cost / 2 < skip;
      skip = std::min(skip, cheapest + boundary.gap_cost / 2) + boundary.skip_cost;
    }
  }

  // This goes from the last label to the first, so that each reads its predecessor's cost before that is replaced.
  void advance_labels(size_t frame_index) {
    const AlignmentFrame& frame = frames_[frame_index];
    const float blank_cost = cost_of(frame, frame.blank_logprob);
    frame_costs_.resize(frame.logprobs.size() + 1);
    frame_costs_[0] = is_blank(frame) ? 0 : wildcard_frame_cost;
    std::ranges::transform(frame.logprobs, frame_costs_.begin() + 1,
                           [&](float value) { return cost_of(frame, value); });
    LabelStep* steps = &label_steps_[frame_index * blank_.size()];
    for (size_t index = blank_.size(); index-- > 0;) {
      const float previous = label_before(index);
      if (index < labels_.size()) {
        Choice choice{label_[index]};
        choice.consider(blank_[index], Source::blank);
        if (index > 0 && labels_[index] != labels_[index - 1]) choice.consider(previous, Source::previous_label);
        const size_t boundary = boundary_of_[index];
        if (boundaries_[boundary].label == index) choice.consider(entries_[boundary].cost, entries_[boundary].source);
        label_[index] = choice.cost + frame_costs_[labels_[index] - wildcard_label];
        steps[index].label = choice.source;
      }
      steps[index].blank_follows_label = previous < blank_[index];
      blank_[index] = std::min(blank_[index], previous) + blank_cost;
    }
  }

  Position position_at(size_t boundary, State state) const {
    if (state == State::filler) return {state, boundary};
    return {state, boundaries_[boundary].label - (state == State::label ? 1 : 0)};
  }

  Position last_position() const {
    Position best;
    float best_cost = unreachable;
    for (size_t index = 0; index < boundaries_.size(); ++index) {
      auto [cost, state] = cheapest_at(index, 0);
      const size_t left_out = labels_.size() - boundaries_[index].label;
      if (!open_.end && left_out > 0) cost += boundaries_[index].gap_cost + trailing_label_cost * left_out;
      if (cost >= best_cost) continue;
      best_cost = cost;
      best = position_at(index, state);
    }
    return best;
  }

  // Returns where the path was in the frame before this one.
  Position previous_position(size_t frame, Position now) const {
    const BoundaryStep* boundaries = &boundary_steps_[frame * boundaries_.size()];
    if (now.state == State::filler) {
      return boundaries[now.index].opens_filler ? position_at(now.index, boundaries[now.index].cheapest) : now;
    }
    const LabelStep step = label_steps_[frame * blank_.size() + now.index];
    if (now.state == State::blank) return step.blank_follows_label ? Position{State::label, now.index - 1} : now;
    size_t boundary = boundary_of_[now.index];
    switch (step.label) {
      case Source::itself: return now;
      case Source::blank: return {State::blank, now.index};
      case Source::previous_label: return {State::label, now.index - 1};
      case Source::filler: return {State::filler, boundary};
      case Source::skip: break;
    }
    while (!boundaries[boundary].opens_skip) --boundary;
    return position_at(boundary - 1, boundaries[boundary - 1].cheapest);
  }

  ForcedAlignment trace_back() const {
    ForcedAlignment result{.words = std::vector<WordPlacement>(words_.size())};
    std::vector<AlignmentFrames> spans(labels_.size());
    Position position = last_position();
    for (size_t frame = frames_.size(); frame-- > 0; position = previous_position(frame, position)) {
      if (position.state == State::label) {
        spans[position.index] = frames_.subspan(frame, spans[position.index].size() + 1);
      } else if (position.state == State::filler && !is_blank(frames_[frame])) {
        result.filler_frames.push_back(frame);
      }
    }
    std::ranges::reverse(result.filler_frames);
    share_among_wildcards(spans);
    for (size_t index = 0; index < labels_.size(); ++index) {
      if (!spans[index].empty()) place_label(index, spans[index], result.words[boundaries_[boundary_of_[index]].word]);
    }
    return result;
  }

  const SpeltLabel& spelling(size_t index) const {
    const Boundary& boundary = boundaries_[boundary_of_[index]];
    return words_[boundary.word].labels[index - boundary.label];
  }

  // A wildcard takes silence at no cost, and nothing tells where one ends and the next begins. So each run of them
  // shares its frames anew.
  void share_among_wildcards(std::span<AlignmentFrames> spans) const {
    const auto is_spoken_wildcard = [&](size_t index) {
      return index < spans.size() && labels_[index] == wildcard_label && !spans[index].empty();
    };
    for (size_t first = 0, end = 0; first < spans.size(); first = end + 1) {
      std::vector<size_t> lengths;
      for (end = first; is_spoken_wildcard(end); ++end) lengths.push_back(spelling(end).to - spelling(end).from);
      if (end == first) continue;
      const AlignmentFrames run(spans[first].data(), spans[end - 1].data() + spans[end - 1].size());
      std::ranges::copy(share_frames(run, lengths), &spans[first]);
    }
  }

  void place_label(size_t index, AlignmentFrames span, WordPlacement& word) const {
    const auto [label, from, to] = spelling(index);
    const size_t first_frame = span.data() - frames_.data();
    if (word.parts.empty()) word.first_frame = first_frame;
    word.end_frame = first_frame + span.size();
    word.parts.push_back({{from, to}, span.front().from_ms, span.back().to_ms});
    if (label == wildcard_label) return;
    const AlignmentFrame& peak =
        *std::ranges::max_element(span, {}, [id = label](const AlignmentFrame& frame) { return frame.logprobs[id]; });
    word.parts.back().probability = std::exp(peak.logprobs[label]);
    if (cost_of(peak, peak.logprobs[label]) >= agreement_cost) return;
    const std::string_view text = words_[boundaries_[boundary_of_[index]].word].text;
    word.agreed_labels += is_syllabic(text.substr(from)) ? 2 : 1;
  }

  const AlignmentFrames frames_;
  const std::span<const ScriptWord> words_;
  const OpenEnds open_;
  const std::vector<float> edge_costs_;
  std::vector<int32_t> labels_;
  std::vector<size_t> boundary_of_;  // This gives the boundary before each label's word.
  std::vector<Boundary> boundaries_;

  // These three are the costs of the cheapest paths to each state.
  std::vector<float> label_;
  std::vector<float> blank_;
  std::vector<float> filler_;
  std::vector<Choice> entries_;
  std::vector<float> frame_costs_;  // The wildcard's cost comes first, and then each label's.

  // These two are the back pointers, with a row for each frame.
  std::vector<LabelStep> label_steps_;
  std::vector<BoundaryStep> boundary_steps_;
};

}  // namespace

AlignmentFrame::AlignmentFrame(std::span<const float> label_logprobs, const LabelVocabulary& vocabulary,
                               int64_t start_ms, int64_t end_ms)
    : logprobs(label_logprobs.begin(), label_logprobs.end()), from_ms(start_ms), to_ms(end_ms) {
  // A damaged model may give infinities or NaN, with which no path would have a cost.
  constexpr float lowest_logprob = -100;
  for (float& logprob : logprobs) logprob = logprob > lowest_logprob ? std::min(logprob, 0.0F) : lowest_logprob;
  blank_logprob = std::max(logprobs[vocabulary.blank()], logprobs[vocabulary.separator().value_or(vocabulary.blank())]);
  const auto likeliest = std::ranges::max_element(logprobs);
  if (*likeliest > blank_logprob) heard = static_cast<int32_t>(likeliest - logprobs.begin());
}

TokenIds heard_labels(AlignmentFrames frames) {
  TokenIds labels;
  int32_t previous = AlignmentFrame::no_label;
  for (const AlignmentFrame& frame : frames) {
    if (!is_blank(frame) && frame.heard != previous) labels.push_back(frame.heard);
    previous = frame.heard;
  }
  return labels;
}

int64_t ForcedAlignment::agreed_labels() const {
  int64_t count = 0;
  for (const WordPlacement& word : words) count += word.agreed_labels;
  return count;
}

ForcedAlignment force_align(AlignmentFrames frames, std::span<const ScriptWord> words, OpenEnds open,
                            const std::stop_token& stop) {
  return Viterbi(frames, words, open).run(stop);
}

}  // namespace pinna

#include "pipelines/word_aligner.h"

#include "core/error.h"
#include "decoding/long_alignment.h"
#include "pipelines/alignment_frames.h"

namespace pinna {
namespace {

// Returns `count` columns of a matrix, from the column `first` on.
std::vector<float> columns(std::span<const float> matrix, int64_t width, int64_t first, int64_t count) {
  std::vector<float> part;
  part.reserve(matrix.size() / width * count);
  for (auto row = matrix.begin(); row != matrix.end(); row += width) {
    part.insert(part.end(), row + first, row + first + count);
  }
  return part;
}

AudioChunk columns(AudioChunk chunk, int64_t first, int64_t count) {
  chunk.features = columns(chunk.features, chunk.feature_width, first, count);
  chunk.feature_width = count;
  return chunk;
}

// The words that the model did not find share the time between their neighbours. Their own times say how much of a
// longer gap they need.
void place_between(std::span<Word* const> words, int64_t earliest_ms, int64_t latest_ms) {
  if (words.empty()) return;
  const int64_t length_ms =
      std::clamp<int64_t>(words.back()->to_ms - words.front()->from_ms, 0, latest_ms - earliest_ms);
  const int64_t from_ms = std::clamp(words.front()->from_ms, earliest_ms, latest_ms - length_ms);
  for (int64_t index = 0; index < std::ssize(words); ++index) {
    words[index]->from_ms = from_ms + length_ms * index / std::ssize(words);
    words[index]->to_ms = from_ms + length_ms * (index + 1) / std::ssize(words);
  }
}

void retime(std::span<Segment> segments, std::span<const WordPlacement> placements, FrameRange range) {
  auto placement = placements.begin();
  std::vector<Word*> missed;
  int64_t spoken_ms = range.from * frame_ms;
  for (Segment& segment : segments) {
    for (Word& word : segment.words) {
      const std::vector<TimedBytes>& parts = placement++->parts;
      if (parts.empty()) {
        missed.push_back(&word);
        continue;
      }
      Word timed = time_word(word.text, parts);
      word.from_ms = timed.from_ms;
      word.to_ms = timed.to_ms;
      word.letters = std::move(timed.letters);
      place_between(std::exchange(missed, {}), spoken_ms, word.from_ms);
      spoken_ms = word.to_ms;
    }
  }
  place_between(missed, spoken_ms, std::max(spoken_ms, range.to * frame_ms));
  for (Segment& segment : segments) {
    if (segment.words.empty()) continue;
    segment.from_ms = segment.words.front().from_ms;
    segment.to_ms = segment.words.back().to_ms;
    fit_tokens_to_words(segment);
  }
}

}  // namespace

WordAligner::WordAligner(const FeatureExtractor& recogniser_features, SpeechModel& model)
    : recogniser_features_(recogniser_features), model_(model) {
  if (model.frame_classifier() != nullptr) return;
  fail(ErrorCode::unavailable, "the model that aligns the words needs a CTC head, which this ", model.info().family,
       " model lacks");
}

void WordAligner::compute(std::span<const float> samples, int64_t first_sample, int64_t first_frame,
                          std::span<float> frames) const {
  const int64_t count = std::ssize(frames) / width();
  int64_t column = 0;
  for (const FeatureExtractor* extractor : {&recogniser_features_, &model_.features()}) {
    const int64_t part_width = extractor->width();
    std::vector<float> part(count * part_width);
    extractor->compute(samples, first_sample, first_frame, part);
    for (int64_t row = 0; row < count; ++row) {
      std::copy_n(&part[row * part_width], part_width, &frames[row * width() + column]);
    }
    column += part_width;
  }
}

std::vector<float> WordAligner::recogniser_part(std::span<const float> frames) const {
  return columns(frames, width(), 0, recogniser_features_.width());
}

AudioChunk WordAligner::recogniser_part(const AudioChunk& chunk) const {
  return columns(chunk, 0, recogniser_features_.width());
}

bool WordAligner::align(const AudioChunk& chunk, ChunkText& text, const JobContext& job_context) const {
  FrameClassifier& classifier = *model_.frame_classifier();
  std::vector<ScriptWord> words;
  for (const Segment& segment : text.segments) {
    for (const Word& word : segment.words) {
      words.push_back({.text = word.text,
                       .starts_sentence = &word == segment.words.data(),
                       .labels = spell_word(word.text, classifier.vocabulary())});
    }
  }
  if (words.empty()) return true;

  const AudioChunk audio =
      columns(chunk.up_to_pause(text.end), recogniser_features_.width(), model_.features().width());
  const ChunkReader read = [&](int64_t from) { return audio.part({from, from + model_.info().max_chunk_frames()}); };
  std::vector<AlignmentFrame> frames;
  classify_in_windows(classifier, read, audio.from, job_context,
                      [&](AlignmentFrame frame) { frames.push_back(std::move(frame)); });
  const ForcedAlignment alignment = force_align(frames, words, {}, job_context.stop);
  if (alignment.agreed_labels() == 0 || !is_match(alignment.agreed_labels(), count_known_labels(words))) return false;
  retime(text.segments, alignment.words, audio);
  return true;
}

}  // namespace pinna

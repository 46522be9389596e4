#include "pipelines/transcript_aligner.h"

#include "pipelines/segment_times.h"

namespace pinna {
namespace {

// A transcript becomes frames as a CTC head would give them: a frame for each letter, and a blank after it. These are
// the log-probabilities of the labels that were not heard. A Chinese character is often a homophone or another form of
// the script's, and seldom agrees by chance, so a mismatch says less.
constexpr float other_letter_logprob = -6;
constexpr float other_syllable_logprob = -4;
// Any letter will do for a number, which the script may write as words, and for speech that gave no text.
constexpr float unknown_letter_logprob = -0.5F;
constexpr int64_t frames_a_numeral = 10;
constexpr int64_t unknown_frame_ms = 40;

// The transcript's word times may be this many frames off, so a run of words is given as much audio on either side.
constexpr int64_t run_margin = 15;

constexpr int32_t foreign_label = 1;  // This stands for the letters that the script lacks; see `alphabet_of`.

// Returns a word from its first letter to its last, with the mark that ends its clause. A model seldom writes quotation
// marks, brackets or dashes, and would give them a part of their neighbours' time.
std::string without_ornaments(std::string_view word) {
  const std::vector<ByteRange> letters = find_letters(word);
  std::string plain(word.substr(letters.front().from, letters.back().to - letters.front().from));
  for (const char* mark : {"?", "!", ".", ",", ";", ":", "？", "！", "。", "，", "、"}) {
    if (word.find(mark, letters.back().to) != std::string_view::npos) return plain + mark;
  }
  return plain;
}

// Returns the parts of the segment's text that lie in `bytes`, counted from its start. Punctuation is left out, since
// its token often takes the time of a pause.
std::vector<TimedBytes> parts_in(const Segment& segment, ByteRange bytes) {
  std::vector<TimedBytes> parts;
  size_t from = 0;
  int64_t from_ms = segment.from_ms;
  bool inside_character = false;
  for (const Token& token : segment.tokens) {
    if (!inside_character) from_ms = token.from_ms;
    inside_character = token.text.empty();
    const size_t to = from + token.text.size();
    const size_t first = std::max(from, bytes.from);
    const size_t end = std::min(to, bytes.to);
    if (first < end && !find_letters(std::string_view(segment.text).substr(first, end - first)).empty()) {
      const auto ms_at = [&](size_t byte) {
        return from_ms + (token.to_ms - from_ms) * static_cast<int64_t>(byte - from) / std::ssize(token.text);
      };
      parts.push_back({{first - bytes.from, end - bytes.from}, ms_at(first), ms_at(end), token.probability});
    }
    from = to;
  }
  return parts;
}

}  // namespace

TranscriptAligner::TranscriptAligner(const ChunkRecogniser& recogniser, const TranscribeOptions& options,
                                     const LabelVocabulary& alphabet, LongAligner& aligner,
                                     const JobContext& job_context)
    : recogniser_(recogniser),
      alphabet_(alphabet),
      aligner_(aligner),
      job_context_(job_context),
      transcriber_(recogniser, options, job_context),
      languages_(recogniser.languages(), options) {}

int64_t TranscriptAligner::push(const AudioChunk& chunk) {
  const ChunkText text = transcriber_.transcribe(chunk, {.last_word_end_ms = pushed_ms_}, languages_);
  if (!text.segments.empty()) languages_.set_current(text.language);
  if (text.segments.empty() && text.untranscribed.empty()) return text.end;
  chunks_.push_back({chunk.part({chunk.from, text.end}), text.language.code});
  pushed_ms_ = std::max(pushed_ms_, chunk.from * frame_ms);

  auto gap = text.untranscribed.begin();
  const auto push_gaps_before = [&](int64_t frame) {
    for (; gap != text.untranscribed.end() && gap->from < frame; ++gap) {
      push_unknown_speech(gap->from * frame_ms, gap->to * frame_ms, gap->length() * frame_ms / unknown_frame_ms);
    }
  };
  for (const Segment& segment : text.segments) {
    push_gaps_before(frames_of(segment).from);
    for (const Word& word : segment.words) push_word(word);
  }
  push_gaps_before(text.end);
  collect();
  return text.end;
}

void TranscriptAligner::finish() {
  aligner_.finish();
  collect();
  // A script for other audio is not worth the second pass.
  if (aligner_.matches()) end_chunk();
}

void TranscriptAligner::push_word(const Word& word) {
  std::vector<float> blank(alphabet_.size(), other_letter_logprob);
  blank[alphabet_.blank()] = 0;
  push_frame(blank, word.from_ms);
  const std::vector<ByteRange> letters = find_letters(word.text);
  const auto ms_at = [&](int64_t halves) {
    return word.from_ms + (word.to_ms - word.from_ms) * halves / (2 * std::ssize(letters) - 1);
  };
  for (int64_t index = 0; index < std::ssize(letters); ++index) {
    if (index > 0) push_frame(blank, ms_at(2 * index));
    const ByteRange& letter = letters[index];
    const std::string_view text = std::string_view(word.text).substr(letter.from, letter.to - letter.from);
    if (is_numeral(text)) {
      push_unknown_speech(ms_at(2 * index), ms_at(2 * index + 1), frames_a_numeral);
      continue;
    }
    for (const SpeltLabel& spelt : spell_word(text, alphabet_)) {
      std::vector<float> logprobs(alphabet_.size(), is_syllabic(text) ? other_syllable_logprob : other_letter_logprob);
      logprobs[spelt.label == wildcard_label ? foreign_label : spelt.label] = 0;
      push_frame(logprobs, ms_at(2 * index + 1));
    }
  }
}

void TranscriptAligner::push_unknown_speech(int64_t from_ms, int64_t to_ms, int64_t frames) {
  std::vector<float> logprobs(alphabet_.size(), unknown_letter_logprob);
  logprobs[foreign_label] = 0;
  pushed_ms_ = std::max(pushed_ms_, from_ms);
  // The first and the last frame count as heard, so that the speech is marked if the script lacks it.
  for (int64_t frame = 1; frame <= frames; ++frame) {
    logprobs[alphabet_.blank()] = frame == 1 || frame == frames ? unknown_letter_logprob : 0;
    push_frame(logprobs, from_ms + (to_ms - from_ms) * frame / frames);
  }
}

void TranscriptAligner::push_frame(std::span<const float> logprobs, int64_t to_ms) {
  const int64_t from_ms = std::exchange(pushed_ms_, std::max(pushed_ms_, to_ms));
  aligner_.push({logprobs, alphabet_, from_ms, pushed_ms_});
}

// Sorts the aligner's results into their chunks.
void TranscriptAligner::collect() {
  for (AlignedWord& word : aligner_.take()) {
    const int64_t middle = (word.from_ms + word.to_ms) / 2 / frame_ms;
    while (!word.unspoken && chunks_.size() > 1 && middle >= chunks_[1].audio.from) end_chunk();
    words_.push_back(std::move(word));
  }
}

// The model would stretch the words over speech that the script lacks, so it is given each run between those by itself.
void TranscriptAligner::end_chunk() {
  const HeardChunk& chunk = chunks_.front();
  std::vector<Word*> run;
  std::optional<int64_t> unscripted_end;
  const auto end_run = [&](std::optional<int64_t> unscripted_start) {
    if (run.empty()) return;
    FrameRange range = chunk.audio;
    if (unscripted_end) range.from = std::max(*unscripted_end, frames_of(*run.front()).from - run_margin);
    if (unscripted_start) range.to = std::min(*unscripted_start, frames_of(*run.back()).to + run_margin);
    align_run(chunk, range, std::exchange(run, {}));
  };
  for (AlignedWord& word : words_) {
    if (word.in_script()) {
      if (!word.unspoken) run.push_back(&word);
      continue;
    }
    end_run(frames_of(word).from);
    unscripted_end = frames_of(word).to;
  }
  end_run(std::nullopt);
  std::ranges::move(std::exchange(words_, {}), std::back_inserter(results_));
  chunks_.pop_front();
}

void TranscriptAligner::align_run(const HeardChunk& chunk, FrameRange range, std::span<Word* const> words) const {
  if (chunk.audio.intersection(range).length() == 0) return;
  std::string text;
  std::vector<ByteRange> given;
  for (const Word* word : words) {
    if (word->text.starts_with(' ')) text += ' ';
    const size_t from = text.size();
    text += without_ornaments(word->text);
    given.push_back({from, text.size()});
  }
  const AudioChunk audio = chunk.audio.part(range);
  std::optional<Segment> segment = recogniser_.align_text(audio, chunk.language, text, job_context_);
  if (!segment) return;
  fit_words_to_speech(*segment, audio);
  keep_in_order(*segment, audio.from * frame_ms, audio.to * frame_ms);
  fit_tokens_to_words(*segment);
  for (size_t index = 0; index < words.size(); ++index) {
    const std::vector<TimedBytes> parts = parts_in(*segment, given[index]);
    if (parts.empty()) continue;
    Word timed = time_word(text.substr(given[index].from, given[index].to - given[index].from), parts);
    timed.text = std::move(words[index]->text);
    *words[index] = std::move(timed);
  }
}

}  // namespace pinna

#include "models/one_pass_recogniser.h"

#include <set>

#include "core/error.h"

namespace pinna {
namespace {

// The memory for a recording that is encoded whole grows with its length, so it has a limit.
constexpr int64_t reference_minutes = 5;
constexpr const char* undetermined_language = "und";  // This code is ISO 639-2's.

// A model may make a word of the noise around a chunk's speech. A likely word stays, since the VAD can miss faint
// speech.
Segment without_invented_edges(const Segment& segment, const AudioChunk& chunk) {
  constexpr int64_t reach = 50;  // A word this many frames from speech may still be part of it.
  const auto is_spoken = [&](const Word& word) {
    const FrameRange frames = frames_of(word);
    return word.probability >= 0.5F || chunk.speech_frames({frames.from - reach, frames.to + reach}) > 0;
  };
  const std::vector<Word>& words = segment.words;
  const auto first = std::ranges::find_if(words, is_spoken);
  const auto end = std::max(first, std::find_if(words.rbegin(), words.rend(), is_spoken).base());
  return end - first == std::ssize(words) ? segment : slice_words(segment, first - words.begin(), end - words.begin());
}

class DecodedSegment final : public EncodedChunk {
 public:
  DecodedSegment(Segment segment, std::string language, bool decodes_words)
      : segment_(std::move(segment)), language_(std::move(language)), decodes_words_(decodes_words) {}

  std::vector<LanguageGuess> detect_language() override { return {{language_}}; }

  ChunkResult decode(const DecodeRequest& /*request*/) override {
    if (segment_.text.empty()) return {};
    ChunkResult result{.segments = {segment_}, .mean_logprob = segment_.mean_logprob};
    if (!decodes_words_) drop_word_times(result.segments.front());
    return result;
  }

  void align_words(const DecodeRequest& /*request*/, std::span<Segment> segments) override {
    std::ranges::fill(segments, segment_);
  }

 private:
  const Segment segment_;
  const std::string language_;
  const bool decodes_words_;  // The reference procedure does not call `align_words`.
};

class OnePassRecogniser final : public ChunkRecogniser {
 public:
  OnePassRecogniser(OnePass transcribe, std::string language, const TranscribeOptions& options, Listener& listener)
      : transcribe_(std::move(transcribe)), languages_{std::move(language)}, options_(options), listener_(listener) {}

  const std::vector<std::string>& languages() const override { return languages_; }

  std::optional<int64_t> max_chunk_frames() const override {
    return options_.follows_reference() ? std::optional(reference_minutes * 60'000 / frame_ms) : std::nullopt;
  }

  std::unique_ptr<EncodedChunk> encode(const AudioChunk& chunk, WindowSize /*size*/,
                                       const JobContext& job_context) const override {
    if (options_.follows_reference() && chunk.from == 0 && !chunk.ends_in_pause) {
      listener_.on_warning(concat("the reference procedure takes ", reference_minutes,
                                  " minutes at once, so this recording is cut, perhaps inside words"));
    }
    Segment segment = without_invented_edges(transcribe_(chunk, job_context), chunk);
    if (segment.language.empty()) segment.language = languages_.front();
    return std::make_unique<DecodedSegment>(std::move(segment), languages_.front(),
                                            options_.follows_reference() && options_.word_times);
  }

 private:
  const OnePass transcribe_;
  const std::vector<std::string> languages_;
  const TranscribeOptions& options_;
  Listener& listener_;
};

}  // namespace

std::string assumed_language(const ModelInfo& info, const TranscribeOptions& options) {
  const std::vector<std::string>& codes = info.language_codes;
  if (options.detect_language_only && codes.size() != 1) {
    fail(ErrorCode::unavailable, "a model of the ", info.family,
         " family cannot detect the language without transcribing");
  }
  std::set<std::string> wanted;
  for (const std::string& given : options.languages.value_or(std::vector<std::string>())) {
    const std::string name = lower_case(given);
    size_t index = 0;
    while (index < codes.size() && name != codes[index] && name != lower_case(info.language_names[index])) ++index;
    if (index == codes.size() && !codes.empty()) {
      fail(ErrorCode::invalid_argument, "the model does not know the language \"", given, "\", only ",
           join(codes, ", "));
    }
    wanted.insert(codes.empty() ? name : codes[index]);
  }
  if (wanted.size() == 1) return *wanted.begin();
  return codes.size() == 1 ? codes.front() : undetermined_language;
}

std::unique_ptr<ChunkRecogniser> make_one_pass_recogniser(OnePass transcribe, std::string language,
                                                          const ModelInfo& info, const TranscribeOptions& options,
                                                          Listener& listener) {
  warn_of_text_decoder_options(info, {.translate = options.translate, .prompt = options.prompt}, listener);
  return std::make_unique<OnePassRecogniser>(std::move(transcribe), std::move(language), options, listener);
}

}  // namespace pinna

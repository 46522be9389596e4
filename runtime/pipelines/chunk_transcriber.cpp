#include "pipelines/chunk_transcriber.h"

#include <cmath>
#include <utility>

#include "core/error.h"
#include "pipelines/chunking.h"
#include "pipelines/coverage.h"
#include "pipelines/segment_times.h"

namespace pinna {
namespace {

// These four are in frames.
constexpr int64_t shortest_word = 30;
constexpr int64_t shortest_sentence = 200;
// The last words before a cut in mid-speech lack their context, and are left to the next chunk.
constexpr int64_t cut_margin = 150;
// Untranscribed speech is reported in separate pieces if it has a pause of this length.
constexpr int64_t untranscribed_pause = 100;

// A gap's text may leave gaps of its own. This bounds how often those are decoded again in their turn, not counting
// the rounds that account for at least so many frames. A model may write a repeated sentence only once in each round.
constexpr int max_recovery_depth = 3;
constexpr int64_t good_progress = 100;

// A chunk whose language is less likely than this may hold a second language.
constexpr float single_language_probability = 0.9F;
// So may a chunk with a sentence whose mean log-probability is below this: a model that is forced into the wrong
// language translates, and does so with little confidence.
constexpr float foreign_sentence_logprob = -0.6F;

bool may_be_foreign(const Segment& segment) {
  float logprob = 0;
  int tokens = 0;
  for (const Token& token : segment.tokens) {
    if (token.special) continue;
    logprob += std::log(token.probability);
    ++tokens;
  }
  return frames_of(segment).length() >= shortest_sentence && logprob < foreign_sentence_logprob * tokens;
}

bool may_mix_languages(const ChunkText& text, const LanguageTracker& languages) {
  const bool changed = languages.current() && languages.current()->code != text.language.code;
  return changed || text.language.probability < single_language_probability ||
         std::ranges::any_of(text.segments, may_be_foreign);
}

// A model answers music with a word or two, such as "Music" or "you", however long it lasts. Even a drawn-out answer of
// one word has more letters for its time.
bool is_mere_label(const ChunkResult& result, const AudioChunk& chunk) {
  constexpr int64_t fewest_letters_a_second = 4;
  int64_t letters = 0;
  for (const Segment& segment : result.segments) letters += spoken_length(segment.text);
  return letters * 1000 < fewest_letters_a_second * chunk.speech_frames() * frame_ms;
}

// Returns whether the decoding had nothing that could have misled the model: no context, and no timestamps to place.
bool is_by_itself(const DecodeRequest& request) { return request.context.empty() && !request.timestamp_tokens; }

// Returns up to where timed segments account for the chunk. The next chunk starts there.
int64_t end_of_timed_text(const ChunkResult& result, const AudioChunk& chunk, bool use_vad) {
  if (result.segments.empty()) return chunk.to;
  const int64_t text_end = snap_to_pause(result.resume_at.value_or(frames_of(result.segments.back()).to), chunk);
  if (text_end <= chunk.from || text_end >= chunk.to) return chunk.to;
  // After a cut in mid-speech, the model may claim to be done although the last sentence is only begun.
  if (!chunk.ends_in_pause) return result.resume_at || use_vad ? text_end : chunk.to;
  // A sliver of speech after the last timestamp is the end of the last word, and would be misheard by itself.
  return result.resume_at && chunk.speech_frames({text_end, chunk.to}) >= shortest_word ? text_end : chunk.to;
}

// Drops the last words of a chunk that is cut in mid-speech, and ends the text with the last word that is kept.
void leave_cut_words_to_next_chunk(const AudioChunk& chunk, ChunkText& text) {
  const int64_t limit = chunk.to - cut_margin;
  while (!text.segments.empty() && frames_of(text.segments.back()).to > limit) {
    Segment& last = text.segments.back();
    last = slice_words(last, 0, std::max<size_t>(last.words.size(), 1) - 1);
    if (last.words.empty()) text.segments.pop_back();
  }
  const int64_t end = text.segments.empty() ? chunk.from : frames_of(text.segments.back()).to;
  text.end = end > chunk.from ? end : std::max(limit, chunk.from + 1);
  text.untranscribed = find_gaps(text.segments, chunk.part({chunk.from, text.end}));
}

TokenIds text_tokens_before(FrameRange gap, const ChunkText& text) {
  TokenIds ids;
  for (const Segment& segment : text.segments) {
    if (frames_of(segment).from >= gap.from) break;
    for (const Token& token : segment.tokens) {
      if (!token.special) ids.push_back(token.id);
    }
  }
  return ids;
}

void keep_segments_in_order(ChunkText& text, int64_t from) {
  int64_t earliest_ms = from * frame_ms;
  for (Segment& segment : text.segments) {
    keep_in_order(segment, earliest_ms, text.end * frame_ms);
    earliest_ms = segment.to_ms;
  }
}

}  // namespace

TokenIds prompt_tokens(const ChunkRecogniser& recogniser, const TranscribeOptions& options) {
  const std::string_view prompt = trim(options.prompt);
  return prompt.empty() ? TokenIds() : recogniser.tokenise(concat(" ", prompt));
}

ChunkText ChunkTranscriber::transcribe(AudioChunk chunk, const DecodeRequest& request,
                                       const LanguageTracker& languages) const {
  const auto cut_at_language_change = [&] {
    std::optional<AudioChunk> part = up_to_language_change(chunk, languages, recogniser_, job_context_);
    if (part) chunk = std::move(*part);
    return part.has_value();
  };
  if (languages.follows_each_utterance()) cut_at_language_change();
  ChunkText text = first_pass(chunk, request, languages);
  if (options_.follows_reference()) return text;

  // Detecting each utterance's language costs more than a second pass of the encoder, so among all languages it is done
  // only where the first pass gives cause.
  const bool unchecked = !languages.is_fixed() && !languages.follows_each_utterance();
  if (unchecked && may_mix_languages(text, languages) && cut_at_language_change()) {
    text = first_pass(chunk, request, languages);
  }

  recover(chunk, text, request, languages);
  if (!options_.word_times) std::ranges::for_each(text.segments, drop_word_times);
  return text;
}

// If the model has lost track of the chunk, this replaces the chunk with its first half, which is easier.
ChunkText ChunkTranscriber::first_pass(AudioChunk& chunk, const DecodeRequest& request,
                                       const LanguageTracker& languages) const {
  DecodedChunk decoded = decode(chunk, request, WindowSize::full, languages);
  while (decoded.result.too_long) {
    std::optional<AudioChunk> half = first_half(chunk);
    if (!half) break;
    chunk = std::move(*half);
    decoded.encoded = nullptr;
    decoded = decode(chunk, request, WindowSize::full, languages);
  }
  if (options_.follows_reference()) {
    return {.segments = std::move(decoded.result.segments),
            .end = decoded.result.resume_at.value_or(chunk.to),
            .language = decoded.language,
            .resets_history = decoded.result.resets_history};
  }
  if (decoded.result.timed) return place_timed_text(chunk, decoded);
  ChunkText text = align(chunk, decoded);
  if (!chunk.ends_in_pause) leave_cut_words_to_next_chunk(chunk, text);
  return text;
}

DecodedChunk ChunkTranscriber::decode(const AudioChunk& chunk, DecodeRequest request, WindowSize size,
                                      const LanguageTracker& languages) const {
  DecodedChunk decoded{recogniser_.encode(chunk, size, job_context_), std::move(request)};
  decoded.language = languages.is_fixed() ? *languages.current()
                                          : languages.choose(decoded.encoded->detect_language(), chunk.speech_frames());
  decoded.request.language = decoded.language.code;
  // A history in another language would draw the model back into that language.
  if (decoded.request.history_language != decoded.language.code) decoded.request.context.history.clear();
  decoded.result = decoded.encoded->decode(decoded.request);
  if (!is_speech(chunk, decoded)) decoded.result = {.timed = decoded.result.timed};
  return decoded;
}

// Weighs the VAD against the model's no-speech probability. The VAD mistakes some music and clatter for speech, but
// only briefly and seldom with confidence. The model mistakes a lone word for silence.
bool ChunkTranscriber::is_speech(const AudioChunk& chunk, const DecodedChunk& decoded) const {
  const ChunkResult& result = decoded.result;
  if (!options_.use_vad) return !result.silent;
  const bool by_itself = is_by_itself(decoded.request);
  const FallbackOptions& limits = options_.fallback;
  if (by_itself && chunk.has_confident_speech()) {
    return result.mean_logprob >= limits.logprob_threshold || !is_mere_label(result, chunk);
  }
  if (result.silent) return false;
  // The last words of a sentence that an earlier chunk began are brief, and do not sound like the start of anything.
  if (!by_itself && !chunk.speech.empty() && chunk.speech.front().clipped) return true;

  if (chunk.speech_frames() < shortest_sentence) {
    // Overlong text for a brief sound that the VAD is unsure of is a hallucination, as beeps or a drum can cause.
    if (result.too_long && !chunk.has_confident_speech()) return false;
    if (result.no_speech_probability > limits.no_speech_threshold) return false;
  }
  // If all the speech is brief and the text is unlikely too, a third of the usual doubt is enough.
  const auto is_brief = [](const FrameRange& region) { return region.length() < shortest_sentence; };
  return !std::ranges::all_of(chunk.speech, is_brief) || result.mean_logprob >= limits.logprob_threshold ||
         result.no_speech_probability <= limits.no_speech_threshold / 3;
}

// The segments keep the model's times, corrected by the VAD, unless they may have gaps. Whether the job wants word
// times plays no part in that choice, so it never changes a segment.
ChunkText ChunkTranscriber::place_timed_text(const AudioChunk& chunk, DecodedChunk& decoded) const {
  std::vector<Segment>& segments = decoded.result.segments;
  const int64_t end = end_of_timed_text(decoded.result, chunk, options_.use_vad);
  const AudioChunk covered = end < chunk.to ? chunk.part({chunk.from, end}) : chunk;
  drop_unspoken(segments, covered);
  std::vector<Segment> placed = segments;
  for (Segment& segment : placed) fit_segment_to_speech(segment, covered);
  if (options_.use_vad && may_have_gaps(placed, covered)) return align(covered, decoded);

  ChunkText text{std::move(placed), {}, end, decoded.language, decoded.result.resets_history};
  keep_segments_in_order(text, chunk.from);
  if (!options_.word_times) return text;
  decoded.encoded->align_words(decoded.request, segments);
  for (size_t index = 0; index < segments.size(); ++index) {
    fit_words_to_speech(segments[index], covered);
    text.segments[index].words = std::move(segments[index].words);
    text.segments[index].tokens = std::move(segments[index].tokens);
    squeeze_words_in(text.segments[index]);
  }
  return text;
}

ChunkText ChunkTranscriber::align(const AudioChunk& chunk, DecodedChunk& decoded) {
  ChunkText text{std::move(decoded.result.segments), {}, chunk.to, decoded.language, decoded.result.resets_history};
  drop_unspoken(text.segments, chunk);
  decoded.encoded->align_words(decoded.request, text.segments);
  decoded.encoded = nullptr;
  for (Segment& segment : text.segments) fit_words_to_speech(segment, chunk);
  if (!decoded.result.timed && !text.segments.empty()) text.segments = split_into_sentences(text.segments.front());

  text.untranscribed = find_gaps(text.segments, chunk);
  split_at_gaps(text.segments, text.untranscribed);
  extend_to_pauses(text.segments, chunk);
  keep_segments_in_order(text, chunk.from);
  return text;
}

void ChunkTranscriber::recover(const AudioChunk& chunk, ChunkText& text, const DecodeRequest& request,
                               const LanguageTracker& languages) const {
  if (!options_.use_vad) text.untranscribed.clear();
  if (!text.segments.empty() || !is_by_itself(request)) decode_gaps(chunk, text, request.context.prompt, languages, 0);
  for (const FrameRange gap : std::exchange(text.untranscribed, {})) {
    std::ranges::copy(utterances_of(chunk.part(gap), untranscribed_pause), std::back_inserter(text.untranscribed));
  }
}

// A prompt asks for a spelling and a script, so clear speech is first decoded with the prompt and with the chunk's own
// text so far, as if the decoder had not skipped it. Whatever that leaves out is then decoded without either.
void ChunkTranscriber::decode_gaps(const AudioChunk& chunk, ChunkText& text, const TokenIds& prompt,
                                   LanguageTracker languages, int depth) const {
  if (text.untranscribed.empty()) return;
  if (!text.segments.empty()) languages.set_current(text.language);
  for (const FrameRange gap : std::exchange(text.untranscribed, {})) {
    const AudioChunk part = isolate(chunk, gap);
    // A moment of doubtful speech is a breath or a click, and a model would answer it with an invented word.
    if (gap.length() < shortest_word && !part.has_confident_speech()) {
      text.untranscribed.push_back(gap);
      continue;
    }
    DecodeRequest request{.timestamp_tokens = false, .last_word_end_ms = part.from * frame_ms};
    if (!prompt.empty() && has_clear_speech(part)) {
      request.context = {prompt, text_tokens_before(gap, text)};
      request.history_language = text.language.code;
    }
    DecodedChunk decoded = decode(part, request, WindowSize::full, languages);
    ChunkText found = align(part, decoded);
    const auto is_much_shorter = [&](const FrameRange& left) { return left.length() + good_progress <= gap.length(); };
    const int next_depth = std::ranges::all_of(found.untranscribed, is_much_shorter) ? depth : depth + 1;
    if (!is_by_itself(request) || (!found.segments.empty() && next_depth < max_recovery_depth)) {
      decode_gaps(part, found, {}, languages, next_depth);
    }
    drop_doubled_words(found.segments, text.segments, gap, chunk);

    if (text.segments.empty()) text.language = found.language;
    const auto is_before_gap = [&](const Segment& segment) { return lies_before(segment, gap); };
    text.segments.insert(std::ranges::find_if_not(text.segments, is_before_gap), found.segments.begin(),
                         found.segments.end());
    text.untranscribed.insert(text.untranscribed.end(), found.untranscribed.begin(), found.untranscribed.end());
  }
  keep_segments_in_order(text, chunk.from);
}

}  // namespace pinna

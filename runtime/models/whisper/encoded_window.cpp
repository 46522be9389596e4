#include "models/whisper/encoded_window.h"

#include "decoding/repetition.h"
#include "models/whisper/word_times.h"

namespace pinna::whisper {
namespace {

constexpr int max_new_tokens = text_positions / 2;
// As in openai/whisper, text that needed a higher temperature than this is not given to the next window.
constexpr float max_history_temperature = 0.5F;
// If a fitted window's mean log-probability is below this, the full window mends enough words to be worth its time.
constexpr float doubtful_fitted_logprob = -0.4F;

// Returns how many tokens a search may take, so that a loop on a short window stops early. The rate is generous, since
// some scripts take a token for each byte.
int token_budget(int64_t speech_ms) {
  constexpr int64_t spare_tokens = 32;
  constexpr int64_t tokens_a_second = 48;
  return static_cast<int>(std::min<int64_t>(max_new_tokens, spare_tokens + speech_ms * tokens_a_second / 1000));
}

// A GPU idles while the host aligns, so several threads share that work if each gets enough to repay waking it. On the
// CPU, alignment is too small a part of a window's time to matter.
size_t alignment_threads(const AlignmentScores& scores, const DeviceCapabilities& device) {
  constexpr int64_t scores_a_thread = 200'000;
  constexpr int64_t max_threads = 4;
  const int64_t count = int64_t{scores.heads} * scores.rows * scores.keys;
  return device.asynchronous ? std::clamp<int64_t>(count / scores_a_thread, 1, max_threads) : 1;
}

}  // namespace

EncodedWindow::EncodedWindow(const JobSetup& setup, const AudioChunk& chunk, std::vector<float> mel,
                             JobContext job_context)
    : setup_(setup),
      job_context_(std::move(job_context)),
      frames_(chunk),
      speech_ms_(chunk.speech_frames() * frame_ms),
      encoded_(setup.model.session.encode(std::move(mel), job_context_)) {}

std::vector<LanguageGuess> EncodedWindow::detect_language() {
  return setup_.task.detect_language(*encoded_, job_context_);
}

SearchResult EncodedWindow::search(const DecodeRequest& request, const Attempt& attempt) const {
  const TranscribeOptions& options = setup_.options;
  const bool beams = attempt.temperature == 0 && options.beam_size > 1;
  const uint32_t window_seed = mix_bits(mix_bits(options.seed) + static_cast<uint32_t>(frames_.from));
  return setup_.model.session.search(
      encoded_,
      {.prompt = setup_.task.start_sequence(request.language, attempt.context, request.timestamp_tokens),
       .width = attempt.temperature == 0 ? options.beam_size : options.best_of,
       .temperature = attempt.temperature,
       .seed = window_seed + attempt.index,
       .phase = request.timestamp_tokens ? phase_first_timestamp : phase_first_plain,
       .max_tokens = options.follows_reference() ? max_new_tokens : token_budget(speech_ms_),
       .automaton = beams ? setup_.bias_for_beams : setup_.bias_for_samples,
       .early_abort = attempt.early_abort},
      job_context_);
}

FallbackResult EncodedWindow::decode_tokens(const DecodeRequest& request) const {
  FallbackOptions fallback = setup_.options.fallback;
  if (!request.fallback) fallback.temperature_step = 0;
  const SearchFunction search_once = [&](const Attempt& attempt) { return search(request, attempt); };
  const TextContext context = DecodingTask::fitted(request.context);
  if (setup_.options.follows_reference())
    return decode_as_reference(search_once, context, setup_.task.codec(), fallback);
  return decode_guarded(search_once, context, speech_ms_, setup_.task.codec(), fallback);
}

ChunkResult EncodedWindow::decode(const DecodeRequest& request) {
  const FallbackResult decoded = decode_tokens(request);
  const Hypothesis& best = decoded.hypothesis;
  const TextCodec& codec = setup_.task.codec();
  WindowText text = split_segments(setup_.model.tokenizer, best, frames_);
  for (Segment& segment : text.segments) {
    segment.mean_logprob = best.mean_logprob();
    segment.no_speech_probability = decoded.no_speech_probability;
    segment.language = request.language;
  }
  const bool fitted = encoded_->positions() < audio_positions;
  const bool open = text.ending == Ending::open;
  ChunkResult result{
      .segments = std::move(text.segments),
      .timed = request.timestamp_tokens,
      .resume_at = text.ending == Ending::unfinished ? std::optional(text.last_frame) : std::nullopt,
      .mean_logprob = best.mean_logprob(),
      .no_speech_probability = decoded.no_speech_probability,
      .silent = decoded.silent,
      .doubtful =
          decoded.failed || (fitted && (best.mean_logprob() < doubtful_fitted_logprob || ends_in_repeat(best, codec))),
      .truncated = !best.ended,
      // If the tokens ran out before the first closing timestamp, nothing tells how far into the audio they came.
      .too_long = (open && !best.ended) || has_long_run_of_repeats(best, codec),
      .resets_history = decoded.temperature > max_history_temperature};
  if (setup_.options.follows_reference()) {
    if (!decoded.silent) finish_as_reference(request, text.ending, result);
  } else if (open) {
    result.segments.front().to_ms = frames_.to * frame_ms;  // openai/whisper would end it at its opening timestamp.
  }
  return result;
}

// openai/whisper aligns words before it drops blank segments, and then seeks to the end of the last word.
void EncodedWindow::finish_as_reference(const DecodeRequest& request, Ending ending, ChunkResult& result) {
  const TranscribeOptions& options = setup_.options;
  const bool words_move_seek = options.word_times && options.procedure == TranscribeOptions::Procedure::reference;
  if (words_move_seek) {
    align_words(request, result.segments);
    const int64_t end_ms = last_word_end_ms(result.segments);
    if (ending != Ending::closed && end_ms / frame_ms > frames_.from)
      result.resume_at = (end_ms + frame_ms / 2) / frame_ms;
  }
  std::erase_if(result.segments, is_blank);
  if (options.word_times && !words_move_seek) align_words(request, result.segments);
}

TokenIds EncodedWindow::text_tokens_of(std::span<const Segment> segments) const {
  TokenIds tokens;
  for (const Segment& segment : segments) {
    for (const Token& token : segment.tokens) {
      if (!token.special) tokens.push_back(token.id);
    }
  }
  return tokens;
}

void EncodedWindow::align_words(const DecodeRequest& request, std::span<Segment> segments) { align(request, segments); }

void EncodedWindow::align_given_text(const DecodeRequest& request, Segment& segment) {
  const std::vector<float> probabilities = align(request, {&segment, 1});
  for (size_t index = 0; index < probabilities.size(); ++index)
    segment.tokens[index].probability = probabilities[index];
}

std::vector<float> EncodedWindow::align(const DecodeRequest& request, std::span<Segment> segments) {
  const TokenIds text = text_tokens_of(segments);
  if (text.empty()) return {};
  TokenIds tokens = setup_.task.start_sequence(request.language, {}, false);
  const size_t leading_rows = tokens.size() - 1;
  tokens.insert(tokens.end(), text.begin(), text.end());
  tokens.push_back(setup_.model.tokenizer.special().end_of_text);

  AlignmentOutput output = setup_.model.session.align(*encoded_, tokens, job_context_);
  output.scores.leading_rows = static_cast<int>(leading_rows);
  output.scores.keys = static_cast<int>(std::max<int64_t>(frames_.length() / 2, 1));
  const std::span<float> probabilities = std::span(output.next_logprobs).subspan(leading_rows, text.size());
  for (float& value : probabilities) value = std::exp(value);
  DeviceQueue& queue = setup_.model.session.queue();
  const size_t threads = alignment_threads(output.scores, queue.device().capabilities());
  add_words(request, align_tokens(output.scores, position_ms, queue.helpers(), threads), probabilities, segments);
  return {probabilities.begin(), probabilities.end()};
}

void EncodedWindow::estimate_words(const DecodeRequest& request, std::span<Segment> segments) {
  for (Segment& segment : segments) {
    const int64_t tokens = std::ssize(text_tokens_of({&segment, 1}));
    if (tokens == 0) continue;
    std::vector<int64_t> starts_ms(tokens + 1);
    for (int64_t index = 0; index <= tokens; ++index) {
      starts_ms[index] = segment.from_ms - frames_.from * frame_ms + (segment.to_ms - segment.from_ms) * index / tokens;
    }
    add_words(request, starts_ms, {}, {&segment, 1});
  }
}

void EncodedWindow::add_words(const DecodeRequest& request, std::span<const int64_t> token_starts_ms,
                              std::span<const float> probabilities, std::span<Segment> segments) const {
  add_word_times(setup_.model.tokenizer,
                 {.token_starts_ms = token_starts_ms,
                  .probabilities = probabilities,
                  .window_start_ms = frames_.from * frame_ms,
                  .last_speech_ms = request.last_word_end_ms,
                  .language = setup_.task.language_index(request.language)},
                 segments);
}

}  // namespace pinna::whisper

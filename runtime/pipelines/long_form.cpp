#include "pipelines/long_form.h"

#include <deque>
#include <utility>

#include "core/error.h"
#include "core/text.h"
#include "pipelines/chunk_transcriber.h"
#include "pipelines/chunking.h"
#include "pipelines/feature_stream.h"
#include "pipelines/word_aligner.h"

namespace pinna {
namespace {

// Less speech says little about its language.
constexpr int64_t min_language_frames = 300;

// What passes from one chunk to the next.
struct Cursor {
  int64_t seek = 0;
  LanguageTracker languages;
  TextContext context;
  int64_t last_word_end_ms = 0;
};

class LongForm {
 public:
  LongForm(SpeechModel& model, AudioSource& audio, const TranscribeOptions& options, EventSink& sink,
           const JobContext& job_context)
      : options_(options),
        batch_(options.batch > 0 ? options.batch : model.info().default_batch),
        max_history_(options.max_history < 0 ? model.info().max_tokens : options.max_history),
        sink_(sink),
        helpers_(model.queue()->helpers()),
        job_context_{stop_.get_token(), job_context.priority},
        forward_stop_(job_context.stop, [this] { stop_.request_stop(); }),
        recogniser_(model.chunk_recogniser(options, sink, job_context_)),
        transcriber_(*recogniser_, options, job_context_),
        prompt_(prompt_tokens(*recogniser_, options)),
        aligner_(options.align_model != nullptr ? std::make_unique<WordAligner>(model.features(), *options.align_model)
                                                : nullptr),
        stream_(audio, aligner_ ? *aligner_ : model.features(),
                recogniser_->max_chunk_frames().value_or(model.info().max_chunk_frames()), reader_options(options),
                sink, job_context_.stop),
        cursor_{.languages = {recogniser_->languages(), options}, .context = {prompt_}} {}

  ~LongForm() { stop_.request_stop(); }

  Event run() {
    if (options_.follows_reference()) prepare_as_reference();
    const ChunkReader read = [this](int64_t from) {
      if (tasks_.empty()) stream_.report_progress(from);
      return stream_.read(from);
    };
    report_language();
    while (!(options_.detect_language_only && reported_language_)) {
      std::optional<AudioChunk> chunk = next_chunk(read, cursor_.seek, options_);
      if (!chunk) break;
      // Where a word may be cut, only the text tells where to go on, so the next chunk has to wait for it.
      if (batch_ > 1 && reported_language_ && chunk->ends_in_pause) {
        start_task(std::move(*chunk));
      } else {
        finish_tasks(0);
        transcribe_in_turn(std::move(*chunk));
      }
    }
    finish_tasks(0);
    return done_event(stream_.finish(), options_.detect_language_only ? !reported_language_ : !found_text_);
  }

 private:
  // With an aligner, the stream has its features beside the recogniser's.
  AudioChunk for_recogniser(AudioChunk chunk) const {
    return aligner_ ? aligner_->recogniser_part(chunk) : std::move(chunk);
  }

  void prepare_as_reference() {
    const std::span<const float> features = stream_.read_all();
    const std::optional<LanguageGuess> language =
        aligner_ ? recogniser_->prepare_as_reference(aligner_->recogniser_part(features), job_context_)
                 : recogniser_->prepare_as_reference(features, job_context_);
    if (language) cursor_.languages.fix(*language);
  }

  LanguageGuess detect_language(const AudioChunk& chunk) const {
    return recogniser_->encode(for_recogniser(chunk), WindowSize::full, job_context_)->detect_language().front();
  }

  // If the first chunk has little speech and more follows soon, this detects the language on all of that.
  std::optional<LanguageGuess> look_ahead_for_language(const AudioChunk& chunk) {
    if (reported_language_ || chunk.speech_frames() >= min_language_frames) return std::nullopt;
    const AudioChunk uncut = stream_.read(chunk.from);
    return uncut.speech_frames() > chunk.speech_frames() ? std::optional(detect_language(uncut)) : std::nullopt;
  }

  void transcribe_in_turn(AudioChunk chunk) {
    const bool looks_ahead = options_.detect_language_only || !cursor_.languages.follows_each_utterance();
    const std::optional<LanguageGuess> ahead = looks_ahead ? look_ahead_for_language(chunk) : std::nullopt;
    if (options_.detect_language_only) {
      cursor_.languages.set_current(ahead ? *ahead : detect_language(chunk));
      return report_language();
    }
    report(transcribe(std::move(chunk), cursor_, ahead));
  }

  // Transcribes from the start of the chunk, and moves the cursor on.
  ChunkText transcribe(AudioChunk chunk, Cursor& cursor,
                       const std::optional<LanguageGuess>& likely_language = {}) const {
    LanguageTracker languages = cursor.languages;
    if (likely_language) languages.set_current(*likely_language);
    const DecodeRequest request{.context = cursor.context,
                                .history_language = cursor.languages.current().value_or(LanguageGuess()).code,
                                .timestamp_tokens = options_.timestamp_tokens,
                                .last_word_end_ms = cursor.last_word_end_ms};
    const std::optional<AudioChunk> for_aligner = aligner_ ? std::optional(chunk) : std::nullopt;
    ChunkText text = transcriber_.transcribe(for_recogniser(std::move(chunk)), request, languages);
    cursor.seek = text.end;
    if (likely_language && likely_language->code == text.language.code) text.language = *likely_language;
    if (text.resets_history || !text.segments.empty()) remember(text, cursor);
    if (aligner_ && !aligner_->align(*for_aligner, text, job_context_)) has_unaligned_text_ = true;
    return text;
  }

  void remember(const ChunkText& text, Cursor& cursor) const {
    TextContext& context = cursor.context;
    // Unless the prompt is carried, it becomes the oldest history, which later text pushes out. A job that keeps no
    // history would lose its prompt at once, so it always carries it.
    const bool carries_prompt = options_.carry_prompt || (options_.max_history == 0 && !options_.follows_reference());
    if (!carries_prompt && !context.prompt.empty()) context.history = std::exchange(context.prompt, {});
    if (!text.segments.empty()) {
      const std::optional<LanguageGuess>& before = cursor.languages.current();
      if (before && before->code != text.language.code) context.history.clear();
      // A guess from music or noise would spoil the rest of the file, so only text sets the language.
      cursor.languages.set_current(text.language);
      // Outside the reference procedure, word times must not steer anything.
      cursor.last_word_end_ms =
          options_.follows_reference() ? last_word_end_ms(text.segments) : text.segments.back().to_ms;
    }
    for (const Segment& segment : text.segments) {
      for (const Token& token : segment.tokens) context.history.push_back(token.id);
    }
    keep_last(context.history, text.resets_history ? 0 : max_history_);
  }

  // Transcribes a whole chunk on another thread, with the prompt but without history.
  void start_task(AudioChunk chunk) {
    // Twice as many tasks are started as can run, so that one slow task at the front does not leave the batch empty.
    finish_tasks(2 * batch_ - 1);
    Cursor own{.seek = chunk.from, .languages = cursor_.languages, .last_word_end_ms = chunk.from * frame_ms};
    cursor_.seek = chunk.to;
    cursor_.context = {prompt_};
    auto transcribe_all = [this, own, whole = std::move(chunk)]() mutable {
      const SlotPool::Lease running(running_tasks_, job_context_.request());
      const ChunkReader read = [&](int64_t from) { return whole.part({from, whole.to}); };
      std::vector<ChunkText> texts;
      while (std::optional<AudioChunk> part = next_chunk(read, own.seek, options_)) {
        own.context = {prompt_};
        texts.push_back(transcribe(std::move(*part), own));
      }
      return texts;
    };
    tasks_.push_back(helpers_.async(std::move(transcribe_all)));
  }

  // Reports the text of the oldest tasks, in order, until only so many are left.
  void finish_tasks(int left_running) {
    for (; std::ssize(tasks_) > left_running; tasks_.pop_front()) {
      for (ChunkText& text : tasks_.front().get()) {
        if (!text.segments.empty()) cursor_.languages.set_current(text.language);
        stream_.report_progress(text.end);
        report(std::move(text));
      }
    }
  }

  void report_language() {
    if (!cursor_.languages.current() || std::exchange(reported_language_, true)) return;
    sink_.report_language(*cursor_.languages.current());
  }

  void report(ChunkText text) {
    report_language();
    if (has_unaligned_text_ && !std::exchange(warned_of_unaligned_text_, true)) {
      sink_.on_warning("the aligning model does not hear some of the text, which keeps the recogniser's word times");
    }
    for (Segment& segment : text.segments) {
      shift(segment, options_.offset_ms);
      sink_.report({.type = EventType::segment, .content = std::move(segment)});
      found_text_ = true;
    }
    for (const FrameRange& gap : text.untranscribed) {
      sink_.report_untranscribed(options_.offset_ms + gap.from * frame_ms, options_.offset_ms + gap.to * frame_ms);
    }
  }

  const TranscribeOptions& options_;
  const int batch_;
  const int max_history_;
  EventSink& sink_;
  ThreadPool& helpers_;
  std::stop_source stop_;  // The job has a stop source of its own, so that a failure also stops the running tasks.
  const JobContext job_context_;
  std::stop_callback<std::function<void()>> forward_stop_;
  const std::unique_ptr<ChunkRecogniser> recogniser_;
  const ChunkTranscriber transcriber_;
  const TokenIds prompt_;
  const std::unique_ptr<const WordAligner> aligner_;
  FeatureStream stream_;
  Cursor cursor_;
  bool reported_language_ = false;
  bool found_text_ = false;
  mutable std::atomic<bool> has_unaligned_text_ = false;
  bool warned_of_unaligned_text_ = false;
  SlotPool running_tasks_{batch_};
  // The tasks come last, so that they end before the rest is destroyed.
  std::deque<Task<std::vector<ChunkText>>> tasks_;
};

}  // namespace

Event transcribe_recording(SpeechModel& model, AudioSource& audio, const TranscribeOptions& options, EventSink& sink,
                           const JobContext& job_context) {
  return LongForm(model, audio, options, sink, job_context).run();
}

Event encode_recording(SpeechModel& model, AudioSource& audio, const FrameConsumer& consume, EventSink& sink,
                       const JobContext& job_context, const EncodeOptions& options) {
  FrameEncoder& encoder = model.frame_encoder();
  const int layers = model.info().encoder_layers;
  if (options.layer.value_or(0) > layers) {
    fail(ErrorCode::invalid_argument, "there is no layer ", *options.layer, ": the model's encoder has ", layers);
  }
  FeatureStream stream(audio, model.features(), model.info().max_chunk_frames(), {}, sink, job_context.stop);
  for (AudioChunk chunk = stream.read(0); chunk.length() > 0; chunk = stream.read(chunk.to)) {
    encoder.encode_frames(chunk, options, consume, job_context);
    stream.report_progress(chunk.to);
  }
  return done_event(stream.finish(), false);
}

}  // namespace pinna

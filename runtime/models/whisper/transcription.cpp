#include "models/whisper/transcription.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "models/whisper/feature_stream.h"
#include "models/whisper/languages.h"
#include "models/whisper/window_transcriber.h"

namespace pinna::whisper {
namespace {

// Shorter audio holds no word.
constexpr int64_t min_window_frames = 10;
// Less speech says little about its language.
constexpr int64_t min_language_frames = 300;

class Transcription {
 public:
  Transcription(const ModelParts& model, AudioSource& audio, const TranscribeOptions& options, Listener& listener,
                const JobContext& job_context)
      : options_(options),
        listener_(listener),
        helpers_(model.session.helpers()),
        job_context_{stop_.get_token(), job_context.priority},
        forward_stop_(job_context.stop, [this] { stop_.request_stop(); }),
        transcriber_(model, options, job_context_),
        stream_(audio, model.log_mel, {options.detect_speech, options.offset_ms, options.duration_ms}, listener,
                job_context_.stop),
        cursor_(transcriber_.start()) {}

  ~Transcription() { stop_.request_stop(); }

  AudioSummary run() {
    if (options_.follows_reference()) prepare_as_reference();
    const ExcerptReader read = [this](int64_t from) {
      if (chunks_.empty()) stream_.report_progress(from);
      return stream_.read(from);
    };
    report_language();
    while (!(options_.detect_language_only && cursor_.language)) {
      std::optional<Excerpt> excerpt = next_excerpt(read, cursor_.seek);
      if (!excerpt) break;
      // Where a word may be cut, only the text tells where to go on, so the next excerpt has to wait for it.
      if (options_.batch > 1 && cursor_.language && excerpt->complete) {
        start_chunk(std::move(*excerpt));
      } else {
        finish_chunks(0);
        transcribe_in_turn(std::move(*excerpt));
      }
    }
    finish_chunks(0);
    return {stream_.finish(), options_.detect_language_only ? !cursor_.language : !found_text_};
  }

 private:
  // An excerpt that is transcribed to its end on a thread of its own, knowing only the prompt.
  struct Chunk {
    int64_t end;
    Task<std::vector<Segment>> segments;
  };

  void prepare_as_reference() {
    transcriber_.floor_against(stream_.maximum());
    if (!cursor_.language) cursor_.language = transcriber_.detect_language(stream_.first_window_in_silence());
  }

  std::optional<Excerpt> next_excerpt(const ExcerptReader& read, int64_t seek) const {
    if (options_.detect_speech) return next_speech_window(read, seek);
    Excerpt excerpt = read(seek);
    const int64_t shortest = options_.follows_reference() ? 1 : min_window_frames;
    return excerpt.length() >= shortest ? std::optional(std::move(excerpt)) : std::nullopt;
  }

  // None if the excerpt will do to detect it from, which saves a pass of the encoder.
  std::optional<LanguageGuess> language_for(const Excerpt& excerpt) {
    if (cursor_.language) return cursor_.language;
    const int64_t speech = excerpt.speech_frames(excerpt);
    if (speech < min_language_frames) {
      const Excerpt uncut = stream_.read(excerpt.from);
      if (uncut.speech_frames(uncut) > speech) return transcriber_.detect_language(uncut);
    }
    return options_.detect_language_only ? std::optional(transcriber_.detect_language(excerpt)) : std::nullopt;
  }

  void transcribe_in_turn(Excerpt excerpt) {
    const std::optional<LanguageGuess> language = language_for(excerpt);
    std::vector<Segment> segments;
    if (options_.detect_language_only) {
      cursor_.language = language;
    } else {
      segments = transcriber_.transcribe(std::move(excerpt), language, cursor_);
    }
    report_language();
    report(std::move(segments));
  }

  void start_chunk(Excerpt chunk) {
    // Twice as many as run, so that one slow chunk at the front does not leave the batch empty.
    finish_chunks(2 * options_.batch - 1);
    Cursor own{.seek = chunk.from, .language = cursor_.language, .last_word_end_ms = chunk.from * frame_ms};
    cursor_.seek = chunk.to;
    cursor_.history = transcriber_.start().history;
    auto transcribe_chunk = [this, own, whole = std::move(chunk)]() mutable {
      const SlotPool::Lease running(running_chunks_, job_context_.request());
      const ExcerptReader read = [&](int64_t from) { return whole.part({from, whole.to}); };
      std::vector<Segment> segments;
      while (std::optional<Excerpt> excerpt = next_excerpt(read, own.seek)) {
        own.history = transcriber_.start().history;
        std::ranges::move(transcriber_.transcribe(std::move(*excerpt), own.language, own),
                          std::back_inserter(segments));
      }
      return segments;
    };
    chunks_.push_back({cursor_.seek, helpers_.async(std::move(transcribe_chunk))});
  }

  void finish_chunks(int left_running) {
    for (; std::ssize(chunks_) > left_running; chunks_.pop_front()) {
      report(chunks_.front().segments.get());
      stream_.report_progress(chunks_.front().end);
    }
  }

  void report_language() {
    if (!cursor_.language || std::exchange(reported_language_, true)) return;
    listener_.on_language(languages()[cursor_.language->language].code, cursor_.language->probability);
  }

  void report(std::vector<Segment> segments) {
    for (Segment& segment : segments) {
      shift(segment, options_.offset_ms);
      listener_.on_segment(std::move(segment));
      found_text_ = true;
    }
  }

  const TranscribeOptions& options_;
  Listener& listener_;
  ThreadPool& helpers_;
  std::stop_source stop_;  // so that a failure also stops the chunks that are under way
  const JobContext job_context_;
  std::stop_callback<std::function<void()>> forward_stop_;
  WindowTranscriber transcriber_;
  FeatureStream stream_;
  Cursor cursor_;
  bool reported_language_ = false;
  bool found_text_ = false;
  SlotPool running_chunks_{options_.batch};
  std::deque<Chunk> chunks_;  // last, so that their threads end before the rest is destroyed
};

}  // namespace

AudioSummary transcribe(const ModelParts& model, AudioSource& audio, const TranscribeOptions& options,
                        Listener& listener, const JobContext& job_context) {
  return Transcription(model, audio, options, listener, job_context).run();
}

}  // namespace pinna::whisper

#include "models/whisper/transcription.h"

#include <algorithm>
#include <deque>
#include <future>
#include <utility>

#include "models/whisper/feature_stream.h"
#include "models/whisper/languages.h"
#include "models/whisper/repetition.h"
#include "models/whisper/window_guards.h"

namespace pinna::whisper {
namespace {

// A try that needed more than this went astray, and its text would lead the next window astray too.
constexpr float max_history_temperature = 0.5F;
// Shorter audio holds no word.
constexpr int64_t min_window_frames = 10;

// What passes from one window to the next.
struct Cursor {
  int64_t seek = 0;
  std::optional<LanguageGuess> language;
  TokenIds history;
  int64_t last_word_end_ms = 0;
};

int64_t last_word_end_ms(const std::vector<Segment>& segments) {
  const auto last = std::find_if(segments.rbegin(), segments.rend(), [](const Segment& s) { return !s.words.empty(); });
  return last != segments.rend() ? last->words.back().to_ms : segments.back().to_ms;
}

class Transcription {
 public:
  Transcription(const ModelParts& model, AudioSource& audio, const TranscribeOptions& options, Listener& listener,
                const Caller& caller)
      : model_(model),
        options_(options),
        listener_(listener),
        caller_{stop_.get_token(), caller.priority},
        forward_stop_(caller.stop, [this] { stop_.request_stop(); }),
        decoder_(model.session, model.tokenizer, options, caller_),
        stream_(audio, model.log_mel, {options.detect_speech, options.offset_ms, options.duration_ms}, listener,
                caller_.stop) {}

  ~Transcription() { stop_.request_stop(); }

  AudioSummary run() {
    Cursor cursor{.language = decoder_.fixed_language(), .history = decoder_.initial_history()};
    if (options_.follows_reference()) prepare_as_reference(cursor);
    const ExcerptReader read = [this](int64_t from) {
      if (chunks_.empty()) stream_.report_progress(from);
      return stream_.read(from);
    };
    report_language(cursor);
    while (!(options_.detect_language_only && cursor.language)) {
      std::optional<Excerpt> window = next_window(read, cursor.seek);
      if (!window) break;
      if (options_.batch > 1 && cursor.language) {
        start_chunk(std::move(*window), cursor);
      } else {
        std::vector<Segment> segments = transcribe_window(*window, cursor);
        report_language(cursor);
        report(std::move(segments));
      }
    }
    while (!chunks_.empty()) finish_chunk();
    return {stream_.end_ms(), options_.detect_language_only ? !cursor.language : !found_text_};
  }

 private:
  struct Chunk {
    int64_t end;
    std::future<std::vector<Segment>> segments;
  };

  void prepare_as_reference(Cursor& cursor) {
    file_maximum_ = stream_.maximum();
    if (cursor.language) return;
    std::vector<float> mel = stream_.first_window_in_silence().scaled_mel(*file_maximum_);
    cursor.language = decoder_.detect_language(*model_.session.encode(std::move(mel), caller_));
  }

  std::optional<Excerpt> next_window(const ExcerptReader& read, int64_t seek) const {
    if (options_.detect_speech) return next_speech_window(read, seek);
    Excerpt window = read(seek);
    const int64_t shortest = options_.follows_reference() ? 1 : min_window_frames;
    return window.length() >= shortest ? std::optional(std::move(window)) : std::nullopt;
  }

  // Moves the cursor on. Runs on several threads at once in a batch.
  std::vector<Segment> transcribe_window(const Excerpt& excerpt, Cursor& cursor) const {
    const float maximum = file_maximum_ ? *file_maximum_ : log_mel_maximum(excerpt.raw_mel);
    std::shared_ptr<const Window> window = model_.session.encode(excerpt.scaled_mel(maximum), caller_);
    const LanguageGuess language = cursor.language ? *cursor.language : decoder_.detect_language(*window);
    cursor.seek = excerpt.to;
    if (options_.detect_language_only) {
      cursor.language = language;
      return {};
    }

    const Decoded decoded = decoder_.decode(window, {.language = language.language,
                                                     .history = cursor.history,
                                                     .speech_ms = excerpt.speech_frames(excerpt) * frame_ms,
                                                     .seed = static_cast<uint32_t>(excerpt.from)});
    if (decoded.silent || is_false_alarm(excerpt, decoded, options_)) return {};
    // The model miscounts a long run of repeats. Half of it is easier, and the detector knows where to cut.
    if (const std::optional<Excerpt> half = first_half(excerpt);
        half && repeats_past_counting(decoded.hypothesis, model_.tokenizer)) {
      window = nullptr;
      return transcribe_window(*half, cursor);
    }
    WindowText text = split_segments(model_.tokenizer, decoded.hypothesis, excerpt);
    for (Segment& segment : text.segments) {
      segment.mean_logprob = decoded.hypothesis.mean_logprob();
      segment.no_speech_probability = decoded.no_speech_probability;
    }
    if (options_.follows_reference()) {
      settle_as_reference(*window, excerpt, text, cursor);
    } else {
      settle(*window, excerpt, language, text, cursor);
    }
    remember(text.segments, decoded.temperature, cursor.history);
    return std::move(text.segments);
  }

  // Both decide which segments stand, what their times are, and where the next window starts.
  void settle_as_reference(const Window& window, const Excerpt& excerpt, WindowText& text, Cursor& cursor) const {
    const bool words_steer = options_.word_times && options_.procedure == TranscribeOptions::Procedure::reference;
    if (text.unfinished) cursor.seek = text.last_frame;
    if (words_steer) add_words(window, excerpt, text.segments, cursor);
    if (words_steer && !text.closed && cursor.last_word_end_ms / frame_ms > excerpt.from) {
      cursor.seek = (cursor.last_word_end_ms + frame_ms / 2) / frame_ms;
    }
    std::erase_if(text.segments, is_blank);
    if (!words_steer) add_words(window, excerpt, text.segments, cursor);
  }

  void settle(const Window& window, const Excerpt& excerpt, const LanguageGuess& language, WindowText& text,
              Cursor& cursor) const {
    cursor.seek = std::min(next_seek(text, excerpt, options_.detect_speech), excerpt.to);
    drop_unspoken(text.segments, excerpt);
    // A guess from music or noise would spoil the rest of the file, so only text settles the language.
    if (!text.segments.empty()) cursor.language = language;
    add_words(window, excerpt, text.segments, cursor);
    int64_t earliest_ms = excerpt.from * frame_ms;
    for (Segment& segment : text.segments) {
      fit_to_speech(segment, excerpt);
      keep_in_order(segment, earliest_ms, cursor.seek * frame_ms);
      earliest_ms = segment.to_ms;
    }
  }

  void add_words(const Window& window, const Excerpt& excerpt, std::vector<Segment>& segments, Cursor& cursor) const {
    if (!options_.word_times || segments.empty()) return;
    decoder_.add_words(window, excerpt.length(),
                       {.window_start_ms = excerpt.from * frame_ms,
                        .last_speech_ms = cursor.last_word_end_ms,
                        .language = cursor.language->language},
                       segments);
    cursor.last_word_end_ms = last_word_end_ms(segments);
  }

  void remember(const std::vector<Segment>& segments, float temperature, TokenIds& history) const {
    for (const Segment& segment : segments) {
      for (const Token& token : segment.tokens) history.push_back(token.id);
    }
    int64_t kept = options_.max_history < 0 ? text_positions : options_.max_history;
    if (temperature > max_history_temperature) kept = 0;
    history.erase(history.begin(), history.end() - std::min(kept, std::ssize(history)));
  }

  // A chunk is a window that is transcribed to its end on a thread of its own, knowing only the prompt.
  void start_chunk(Excerpt chunk, Cursor& cursor) {
    // Twice as many as run, so that one slow chunk at the front does not leave the batch empty.
    if (std::ssize(chunks_) >= 2 * options_.batch) finish_chunk();
    Cursor own{.seek = chunk.from, .language = cursor.language, .last_word_end_ms = chunk.from * frame_ms};
    cursor.seek = chunk.to;
    chunk.complete = true;
    auto transcribe_chunk = [this, own, excerpt = std::move(chunk)]() mutable {
      const SlotPool::Lease running(running_chunks_, caller_.request());
      const ExcerptReader read = [&](int64_t from) { return excerpt.part({from, excerpt.to}); };
      std::vector<Segment> segments;
      while (const std::optional<Excerpt> window = next_window(read, own.seek)) {
        own.history = decoder_.initial_history();
        std::ranges::move(transcribe_window(*window, own), std::back_inserter(segments));
      }
      return segments;
    };
    chunks_.push_back({cursor.seek, std::async(std::launch::async, std::move(transcribe_chunk))});
  }

  void finish_chunk() {
    report(chunks_.front().segments.get());
    stream_.report_progress(chunks_.front().end);
    chunks_.pop_front();
  }

  void report_language(const Cursor& cursor) {
    if (!cursor.language || std::exchange(reported_language_, true)) return;
    listener_.on_language(languages()[cursor.language->language].code, cursor.language->probability);
  }

  void report(std::vector<Segment> segments) {
    for (Segment& segment : segments) {
      shift(segment, options_.offset_ms);
      listener_.on_segment(std::move(segment));
      found_text_ = true;
    }
  }

  const ModelParts& model_;
  const TranscribeOptions& options_;
  Listener& listener_;
  std::stop_source stop_;  // so that a failure also stops the chunks that are under way
  const Caller caller_;
  std::stop_callback<std::function<void()>> forward_stop_;
  const WindowDecoder decoder_;
  FeatureStream stream_;
  std::optional<float> file_maximum_;  // the reference floors every window against it
  bool reported_language_ = false;
  bool found_text_ = false;
  SlotPool running_chunks_{options_.batch};
  std::deque<Chunk> chunks_;  // last, so that their threads end before the rest is destroyed
};

}  // namespace

AudioSummary transcribe(const ModelParts& model, AudioSource& audio, const TranscribeOptions& options,
                        Listener& listener, const Caller& caller) {
  return Transcription(model, audio, options, listener, caller).run();
}

}  // namespace pinna::whisper

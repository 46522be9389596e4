// Cuts a stream into utterances, and decides which audio the recogniser gets and which of its words are final. It knows
// no clock and no thread. Times are samples at `speech_rate` on the stream's timeline.
#pragma once

#include "audio/vad/speech_tracker.h"
#include "pipelines/live/local_agreement.h"
#include "pipelines/live/phrase_recogniser.h"

namespace pinna {

// Returns a tracker with the short delays that a live stream needs.
SpeechTracker live_speech_tracker();

class Utterances {
 public:
  struct Options {
    int64_t pause_ms = 0;  // A pause this long ends an utterance. With 0, only a break does.
    bool tentative = false;
  };

  // The recogniser and the sink must outlive this. `stop` cancels the passes that final results need.
  Utterances(PhraseRecogniser& recogniser, const Options& options, std::stop_token stop, EventSink& sink);

  void set_commands(const Commands& commands);

  // Takes the next samples, and the VAD's probabilities for the chunks that they complete.
  void push(std::span<const float> samples, std::span<const float> probabilities);

  enum class Break {
    end_of_audio,
    end_of_utterance,  // The app has ended the utterance, and gets an answer even if nobody spoke.
    loss,              // Some audio was dropped, and the utterance goes on without it.
  };
  // Marks a break in the audio. The samples that are pushed next start at `resume_at`, with a fresh VAD.
  void break_off(Break reason, int64_t resume_at);

  // A speculative pass runs ahead of need, and is skipped when there is no time for it.
  enum class Speculation {
    none,
    tentative,  // The speaker is still talking, and the pass gives tentative text.
    early,      // The speaker has stopped. If the pause lasts, this pass gives the final result.
  };
  // Returns which speculative pass is due now.
  Speculation speculation() const;
  void run_speculative_pass(const std::stop_token& stop);

  bool found_clear_speech() const { return found_clear_speech_; }

 private:
  struct Pass {
    int64_t to;
    PhraseResult result;
    bool aligned = true;
  };

  void follow(const SpeechRegion& speech);
  void step();
  void close_utterance(int64_t at);
  void report_done(int64_t at);
  void close_window();
  void shorten_window(int64_t to);
  size_t words_to_commit(const Segment& words, size_t agreed) const;
  void commit_and_cut(const Segment& words, size_t count, int64_t earliest_cut);
  void report_final(Segment words);
  void report_tentative(const Segment& words);
  void report_untranscribed(const PhraseResult& result, int64_t from_ms, int64_t to_ms);

  PhraseResult run_pass(int64_t to, Effort effort, const std::stop_token& stop);
  PhraseResult on_timeline(PhraseResult result) const;
  PhraseResult aligned(PhraseResult result) const;
  PhraseResult final_pass(int64_t to);
  std::optional<int64_t> shorter_end(const PhraseResult& result, int64_t to) const;
  int64_t position() const;
  int64_t window_end() const;
  int64_t quietest_place(int64_t from, int64_t to) const;
  std::span<const float> samples(int64_t from, int64_t to) const;

  PhraseRecogniser& recogniser_;
  const Options options_;
  const std::stop_token stop_;
  EventSink& sink_;
  const int64_t longest_window_;  // If no passes have agreed by this length, one pass has to do.
  bool wants_commands_ = false;

  int64_t origin_ = 0;  // The tracker's times start here.
  SpeechTracker tracker_;
  int64_t audio_from_ = 0;
  std::vector<float> audio_;

  int64_t speech_to_ = 0;  // This is the end of the latest speech, or the latest break.
  std::optional<SpeechRegion> utterance_;
  bool found_clear_speech_ = false;
  bool partial_ = false;  // The window lacks some of the utterance, and so cannot be a command.
  bool has_results_ = false;
  std::optional<int64_t> window_from_;       // The window is the audio from here on, which the passes decode.
  std::vector<SpeechRegion> window_speech_;  // These are the VAD's regions in the window.
  std::optional<Pass> last_pass_;            // This is the latest speculative pass over the window.
  CommandMatch command_;                     // This is the utterance's command, once its window has been closed.
  LocalAgreement text_;
  int64_t earliest_word_ms_ = 0;  // This is the end of the last final word, or the start of the window's speech.
  std::string tentative_;
};

}  // namespace pinna

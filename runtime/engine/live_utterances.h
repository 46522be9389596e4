// Cuts a stream into utterances, and decides what the recogniser hears and which of its words are final. It knows no
// clock and no thread. Times are samples at `speech_rate` on the stream's timeline.
#pragma once

#include <functional>
#include <optional>

#include "audio/vad/speech_tracker.h"
#include "engine/event.h"
#include "engine/live_text.h"

namespace pinna {

class Utterances {
 public:
  struct Options {
    int64_t pause_ms = 0;  // 0: only a break ends an utterance
    bool tentative = false;
  };

  // The recogniser outlives it. Passes that are needed for final results stop with `stop`.
  Utterances(PhraseRecogniser& recogniser, const Options& options, std::stop_token stop,
             std::function<void(Event)> report);

  void set_commands(std::span<const std::string> commands);

  // The next samples, and the detector's probabilities for the chunks that they complete.
  void hear(std::span<const float> samples, std::span<const float> probabilities);

  enum class Break {
    end_of_audio,
    end_of_utterance,  // the app's, which is answered even if nobody spoke
    loss,              // the utterance goes on, without some of its audio
  };
  // The samples and chunks that come next start afresh, at `resume_at`.
  void break_off(Break reason, int64_t resume_at);

  // A pass that can be skipped when there is no time for it.
  enum class Spare {
    none,
    tentative,  // the speaker is still talking
    early,      // the speaker has stopped: if the pause lasts, this pass gives the final result
  };
  Spare spare_pass() const;
  void run_spare_pass(const std::stop_token& stop);

 private:
  struct Pass {
    int64_t to;
    Heard heard;
  };

  void follow(const SpeechRegion& speech);
  void step();
  void close_utterance(int64_t at);
  void report_done(int64_t at);
  void close_window();
  void shorten_window(int64_t to);
  size_t words_to_commit(const Segment& fresh, size_t agreed) const;
  void commit_and_cut(const Segment& fresh, size_t words, int64_t earliest_cut);
  void report_final(Segment words);
  void report_tentative(const Segment& words);

  Heard run_pass(int64_t to, Effort effort, const std::stop_token& stop);
  Heard final_pass(int64_t to);
  std::optional<int64_t> shorter_end(const Heard& heard, int64_t to) const;
  int64_t position() const;
  int64_t window_end() const;
  int64_t quietest_place(int64_t from, int64_t to) const;
  std::span<const float> samples(int64_t from, int64_t to) const;

  PhraseRecogniser& recogniser_;
  const Options options_;
  const std::stop_token stop_;
  const std::function<void(Event)> report_;
  bool wants_commands_ = false;

  int64_t origin_ = 0;  // where the tracker's times start
  SpeechTracker tracker_;
  int64_t audio_from_ = 0;
  std::vector<float> audio_;

  int64_t speech_to_ = 0;  // the end of the latest speech, or the latest break
  std::optional<SpeechRegion> utterance_;
  bool partial_ = false;  // the window lacks some of the utterance, and so cannot be a command
  bool has_results_ = false;
  std::optional<int64_t> window_from_;  // the start of the audio that passes hear
  std::optional<Pass> last_pass_;       // over this window
  Heard command_;                       // the utterance's, once its window has been closed
  LiveText text_;
  int64_t earliest_word_ms_ = 0;  // the end of the last final word, or the start of the window's speech
  std::string tentative_;
};

}  // namespace pinna

// Reports the text of a model that streams with caches, an utterance at a time. The model hears all the audio once,
// silence included, and the VAD only decides where utterances start and end. Times are milliseconds on the stream's
// timeline, except for `resume_at`.
#pragma once

#include "pipelines/live/utterances.h"

namespace pinna {

class StreamedUtterances {
 public:
  // The recogniser and the sink must outlive this.
  StreamedUtterances(StreamRecogniser& recogniser, const Utterances::Options& options, EventSink& sink);

  // These three mean what they do in Utterances.
  void push(std::span<const float> samples, std::span<const float> probabilities);
  void break_off(Utterances::Break reason, int64_t resume_at);
  bool found_clear_speech() const { return found_clear_speech_; }

 private:
  struct Utterance {
    int64_t from_ms = 0;
    bool clear = false;
    bool has_text = false;
  };

  void hear_speech(int64_t from_ms, int64_t to_ms);
  void add(std::vector<Token> tokens);
  void step();
  static size_t words_to_commit(const Segment& words);
  void commit(size_t words);
  void close_utterance(int64_t at_ms);
  int64_t position_ms() const { return origin_ms_ + ms_from_samples(samples_); }

  StreamRecogniser& recogniser_;
  const Utterances::Options options_;
  EventSink& sink_;

  int64_t origin_ms_ = 0;  // The recogniser's run and the tracker start here.
  int64_t samples_ = 0;
  SpeechTracker tracker_;
  int64_t speech_to_ms_ = 0;  // This is the end of the latest speech or word, or the latest break.
  std::optional<Utterance> utterance_;
  bool found_clear_speech_ = false;
  std::vector<Token> open_tokens_;  // These have not been reported as final.
  int64_t final_to_ms_ = 0;
  std::string tentative_;
};

}  // namespace pinna

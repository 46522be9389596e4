// Decodes audio and turns it into log-mel frames on a thread of its own, while another detects its speech. Both keep
// a window ahead of the job, and what the job has passed is forgotten.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "audio/log_mel.h"
#include "core/channel.h"
#include "models/speech_model.h"
#include "models/whisper/excerpt.h"

namespace pinna::whisper {

class FeatureStream {
 public:
  struct Options {
    bool detect_speech = false;
    int64_t offset_ms = 0;
    int64_t duration_ms = 0;  // 0: to the end
  };

  // The listener hears of speech, progress and warnings from within the calls below.
  FeatureStream(AudioSource& audio, const LogMel& log_mel, const Options& options, Listener& listener,
                std::stop_token stop);

  // Up to a window. `from` never goes back.
  Excerpt read(int64_t from);

  // Both of these hold all the audio's frames at once, as openai/whisper does, and come before any `read`.
  float maximum();
  // The first window of the audio followed by silence, rather than cut off.
  Excerpt first_window_in_silence();

  // The job has dealt with everything before this frame.
  void report_progress(int64_t frame) const;

  // Where the audio ended, or else how far it has been decoded. If reading failed, `read` took that for the end, so
  // that the text before it was not lost, and this fails now.
  int64_t finish();

 private:
  class SpeechFinder;

  // What some samples add to the stream.
  struct Addition {
    std::vector<float> samples;
    std::vector<float> raw_mel;
    std::vector<FrameRange> speech;
    std::optional<FrameRange> open_speech;
    int64_t decoded = 0;
    bool last = false;
    std::string warning;
    std::exception_ptr read_failure;
  };

  template <class Stage>
  std::jthread start(Stage stage);
  void decode(AudioSource& audio, const LogMel& log_mel, const std::stop_token& stop);
  void detect(const std::stop_token& stop);
  void publish(Addition& addition, const std::stop_token& stop);
  std::unique_lock<std::mutex> wait_for(int64_t frames);
  int64_t frames_made() const { return first_frame_ + std::ssize(raw_mel_) / mels_; }

  const int64_t mels_;
  const Options options_;
  const std::optional<int64_t> expected_ms_;  // after the offset
  Listener& listener_;
  const std::stop_token stop_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  int64_t wanted_frames_ = window_frames;
  int64_t first_frame_ = 0;
  std::vector<float> raw_mel_;  // from `first_frame_` on; in the end, with the frames that the last samples reach into
  std::deque<FrameRange> speech_;
  std::vector<FrameRange> unreported_speech_;
  std::optional<FrameRange> open_speech_;
  int64_t samples_ = 0;  // decoded so far, those before the offset included
  bool ended_ = false;
  std::string warning_;
  std::exception_ptr failure_;

  Channel<Addition> undetected_;
  // Last, so that they are joined before the rest is destroyed.
  std::jthread detector_;
  std::jthread decoder_;
};

}  // namespace pinna::whisper

// Reads a recording ahead of its job, in a pipeline of threads. They decode the audio, resample it, cut it into frames,
// compute its features and the VAD's encoder (on several threads), and run the VAD's LSTM. They stay a chunk ahead of
// the job, and what the job has passed is forgotten.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "audio/audio_reader.h"
#include "audio/vad/speech_tracker.h"
#include "core/channel.h"
#include "pipelines/event.h"
#include "platform/thread_pool.h"

namespace pinna {

// Returns the reader's options for a job: its offset, its duration, and the VAD's weights if it uses the VAD.
AudioReader::Options reader_options(const TranscribeOptions& options);

// Returns a tracker that cuts speech into regions as a FeatureStream does.
SpeechTracker recording_tracker();

class FeatureStream {
 public:
  // The calls below report speech, progress and warnings to `sink`. All the references must outlive the stream.
  FeatureStream(AudioSource& audio, const FeatureExtractor& extractor, int64_t max_chunk_frames,
                const AudioReader::Options& options, EventSink& sink, std::stop_token stop);

  // Returns the longest chunk from this frame on, which is empty at the end of the audio. `from` must never go back.
  AudioChunk read(int64_t from);

  // Returns the features of the whole recording, which then stay in memory. It must come before any `read`, and the
  // result is valid until then.
  std::span<const float> read_all();

  // Reports that the job has dealt with everything before this frame.
  void report_progress(int64_t frame) const;

  // Returns where the audio ended, or else how far it has been decoded. If reading failed, `read` took that for the end
  // so that the text before it was not lost, and the failure is thrown now.
  int64_t finish();

 private:
  // What one block of audio adds to the stream.
  struct Addition {
    AudioBlock block;
    std::vector<float> features;
    std::vector<SpeechRange> speech;
    std::optional<SpeechRange> open_speech;
    int64_t audible_ms = 0;
  };

  template <class Stage>
  std::jthread start(Stage stage);
  void fetch_blocks(AudioSource& audio, const std::stop_token& stop);
  void convert_blocks(const std::stop_token& stop);
  void analyse_blocks(const std::stop_token& stop);
  void publish_blocks(const std::stop_token& stop);
  void find_speech(Addition& addition);
  void publish(Addition& addition, const std::stop_token& stop);
  std::unique_lock<std::mutex> wait_for(int64_t frames);
  int64_t frames_made() const { return first_frame_ + std::ssize(features_) / extractor_.width(); }

  const FeatureExtractor& extractor_;
  const int64_t max_chunk_frames_;
  const bool uses_vad_;
  const int64_t offset_ms_;
  const std::optional<int64_t> expected_ms_;  // This is the length after the offset, if it is known.
  EventSink& sink_;
  const std::stop_token stop_;
  AudioReader reader_;

  // Only the publisher uses these two.
  SpeechTracker tracker_;
  int64_t tracked_samples_ = 0;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  int64_t wanted_frames_;
  int64_t first_frame_ = 0;
  // These are the frames from `first_frame_` on. At the end they include those that only reach back into the audio.
  std::vector<float> features_;
  std::vector<float> tail_samples_;  // These follow the last whole frame.
  std::deque<SpeechRange> speech_;
  std::vector<SpeechRange> unreported_speech_;
  std::optional<SpeechRange> open_speech_;
  bool found_clear_speech_ = false;
  int64_t audible_ms_ = 0;
  int64_t position_ = 0;  // This counts the samples decoded so far, those before the offset included.
  bool ended_ = false;
  std::vector<std::string> warnings_;
  std::exception_ptr failure_;

  ThreadPool analysers_;
  Channel<SourceBlock> fetched_;
  Channel<AudioBlock> converted_;
  Channel<Task<Addition>> analysed_;
  // The threads come last, so that they are joined before the rest is destroyed.
  std::jthread publisher_;
  std::jthread analyser_;
  std::jthread converter_;
  std::jthread fetcher_;
};

}  // namespace pinna

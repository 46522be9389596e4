// Labels a live stream's results as they become final. Each is diarized by itself, and its speakers are then matched
// with those heard before, whose labels never change.
#pragma once

#include <deque>

#include "audio/audio_reader.h"
#include "audio/vad/speech_tracker.h"
#include "pipelines/speakers/clustering.h"
#include "pipelines/speakers/turns.h"

namespace pinna {

// The speakers of a stream so far, and the enrolled voices.
class KnownSpeakers {
 public:
  KnownSpeakers(const SpeakerOptions& options, int width);

  // Adds some speech to the speaker who sounds like it, or to a new one, and returns that speaker's label.
  std::string identify(const Cluster& speech);

 private:
  struct Speaker {
    Cluster voice;
    std::string label;
    bool is_enrolled = false;
    bool has_spoken = false;
  };

  size_t labels_in_use() const;

  const size_t most_;
  std::vector<Speaker> speakers_;
  int numbered_ = 0;
};

class LiveSpeakers {
 public:
  // The model must outlive this. Fails as `unavailable` if it is no speaker encoder.
  LiveSpeakers(SpeechModel& model, const SpeakerOptions& options, JobContext job_context);

  // Forgets the audio, as after a break. The next block starts at this sample of the stream.
  void restart(int64_t sample);
  // Takes the stream's next block, which must come before any result for it.
  void hear(const AudioBlock& block);

  // Passes an event on to `sink`. A segment or a command gets its speaker first, and may be split.
  void report(Event event, EventSink& sink);

 private:
  AudioChunk chunk_of(const Segment& result) const;
  std::vector<Turn> find_turns(const Segment& result);

  SpeakerEncoder& encoder_;
  const FeatureExtractor& features_;
  const JobContext job_context_;
  KnownSpeakers known_;
  std::string last_label_;

  // The times below are samples from `origin_`.
  int64_t origin_ = 0;
  int64_t first_sample_ = 0;
  std::vector<float> samples_;
  SpeechTracker tracker_;
  std::deque<SpeechRegion> speech_;
};

}  // namespace pinna

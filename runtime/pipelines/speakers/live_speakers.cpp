#include "pipelines/speakers/live_speakers.h"

#include <set>
#include <utility>

#include "core/integers.h"
#include "pipelines/feature_stream.h"
#include "pipelines/speakers/enrolled_voices.h"

namespace pinna {
namespace {

// A stream makes its text final well within this time.
constexpr int64_t kept_samples = samples_from_ms(45000);
// Less speech than this never makes a new speaker, since it is unlike anybody.
constexpr double least_new_speaker_seconds = 0.9;
constexpr size_t max_live_speakers = 100;

// A wrong new speaker stays for good, so the bar is lower than in a recording, and lower still for little speech.
float known_voice_similarity(double seconds) { return static_cast<float>(0.66 * seconds / (seconds + 0.7)); }

}  // namespace

KnownSpeakers::KnownSpeakers(const SpeakerOptions& options, int width)
    : most_(options.count > 0 ? options.count : max_live_speakers) {
  for (Cluster& voice : enrolled_clusters(options.voices, width)) {
    speakers_.push_back({std::move(voice), options.voices[speakers_.size()].name, true});
  }
}

size_t KnownSpeakers::labels_in_use() const {
  std::set<std::string_view> labels;
  for (const Speaker& speaker : speakers_) {
    if (speaker.has_spoken) labels.insert(speaker.label);
  }
  return labels.size();
}

std::string KnownSpeakers::identify(const Cluster& speech) {
  const size_t in_use = labels_in_use();
  const bool is_full = in_use >= most_;
  const bool may_be_new = in_use == 0 || (!is_full && speech.seconds() >= least_new_speaker_seconds);
  Speaker* best = nullptr;
  float highest = -INFINITY;
  for (Speaker& speaker : speakers_) {
    const float similarity = speaker.voice.similarity(speech);
    const float known = known_voice_similarity(std::min(speech.seconds(), speaker.voice.seconds()));
    const float needed = speaker.has_spoken ? known : enrolled_similarity;
    const bool matches = similarity >= (speaker.is_enrolled ? std::min(needed, enrolled_similarity) : needed);
    const bool is_candidate = speaker.has_spoken ? matches || !may_be_new : matches && !is_full;
    if (is_candidate && similarity > highest) {
      highest = similarity;
      best = &speaker;
    }
  }
  if (best == nullptr) best = &speakers_.emplace_back(Speaker{.label = concat(numbered_++)});
  best->voice.add(speech);
  best->has_spoken = true;
  return best->label;
}

LiveSpeakers::LiveSpeakers(SpeechModel& model, const SpeakerOptions& options, JobContext job_context)
    : encoder_(model.speaker_encoder()),
      features_(model.features()),
      job_context_(std::move(job_context)),
      known_(options, model.info().width),
      tracker_(recording_tracker()) {}

void LiveSpeakers::restart(int64_t sample) {
  origin_ = sample;
  first_sample_ = 0;
  samples_.clear();
  tracker_ = recording_tracker();
  speech_.clear();
}

void LiveSpeakers::hear(const AudioBlock& block) {
  // Erasing the front moves all the rest, so it waits until the front is the larger part.
  if (const int64_t spent = std::ssize(samples_) - kept_samples; spent > kept_samples) {
    samples_.erase(samples_.begin(), samples_.begin() + spent);
    first_sample_ += spent;
    while (!speech_.empty() && speech_.front().to <= first_sample_) speech_.pop_front();
  }
  samples_.insert(samples_.end(), block.samples.begin(), block.samples.end());
  for (const float probability : block.speech_probabilities) {
    if (const std::optional<SpeechRegion> region = tracker_.push(probability)) speech_.push_back(*region);
  }
}

// The chunk has a margin, so that even a brief word fills a window. Its speech lies within the result.
AudioChunk LiveSpeakers::chunk_of(const Segment& result) const {
  const auto frame_at = [this](int64_t ms) { return (samples_from_ms(ms) - origin_) / frame_samples; };
  const FrameRange held{first_sample_ == 0 ? 0 : ceil_div(first_sample_ + features_.reach(), frame_samples),
                        (first_sample_ + std::ssize(samples_)) / frame_samples};
  const FrameRange spoken = held.intersection({frame_at(result.from_ms), frame_at(result.to_ms) + 1});
  constexpr int64_t margin = WindowEmbeddings::part_frames;
  AudioChunk chunk{held.intersection({spoken.from - margin, spoken.to + margin}), features_.width()};
  chunk.ends_in_pause = true;
  if (spoken.length() == 0) return chunk;
  chunk.features.resize(chunk.length() * chunk.feature_width);
  features_.compute(samples_, first_sample_, chunk.from, chunk.features);

  const auto add_speech = [&](const SpeechRegion& region) {
    chunk.add_speech({spoken.intersection({region.from / frame_samples, region.to / frame_samples})});
  };
  std::ranges::for_each(speech_, add_speech);
  if (const std::optional<SpeechRegion> open = tracker_.current()) add_speech(*open);
  if (chunk.speech.empty()) chunk.add_speech({spoken});
  return chunk;
}

std::vector<Turn> LiveSpeakers::find_turns(const Segment& result) {
  WindowEmbedder embedder(encoder_, job_context_);
  embedder.add(chunk_of(result));
  const std::vector<SpeechWindow> windows = embedder.finish();
  if (windows.empty()) return {{result.from_ms, result.to_ms, last_label_}};

  const std::vector<Cluster> speakers = find_speakers(windows, 0, job_context_.stop);
  std::vector<std::string> labels(speakers.size());
  std::vector<Turn> turns;
  for (const SpeakerRange& range : assign_speech(windows, speakers)) {
    std::string& label = labels[range.speaker];
    if (label.empty()) label = known_.identify(speakers[range.speaker]);
    const int64_t origin_ms = ms_from_samples(origin_);
    append_turn(turns, {origin_ms + range.from * frame_ms, origin_ms + range.to * frame_ms, label});
  }
  last_label_ = turns.back().speaker;
  return turns;
}

void LiveSpeakers::report(Event event, EventSink& sink) {
  if (!is_result(event)) return sink.report(std::move(event));
  const std::vector<Turn> turns = find_turns(event.content);
  report_labelled(std::move(event), turns, true, sink);
}

}  // namespace pinna

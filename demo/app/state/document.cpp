#include "demo/app/state/document.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/common/text.h"

namespace pinna::demo {
namespace {

Segment shifted(Segment segment, int64_t offset_ms) {
  const auto shift = [offset_ms](auto& item) {
    item.from_ms += offset_ms;
    item.to_ms += offset_ms;
  };
  shift(segment);
  std::ranges::for_each(segment.words, shift);
  std::ranges::for_each(segment.tokens, shift);
  return segment;
}

}  // namespace

void Document::apply(const pinna_event& event, int64_t offset_ms) {
  const TimeSpan span{event.from_ms + offset_ms, event.to_ms + offset_ms};
  info.update(event);
  switch (event.type) {
    case PINNA_EVENT_SEGMENT:
      // Segments arrive out of order only when a replaced live stream delivers its last words. The segment being
      // corrected then moves down by one.
      if (draft && !trimmed(event.text).empty() && span.from_ms < transcript[draft->segment].from_ms) ++draft->segment;
      transcript.add(shifted(to_segment(event), offset_ms));
      tentative.clear();
      break;
    case PINNA_EVENT_TENTATIVE: tentative = event.text; break;
    case PINNA_EVENT_SPEECH_STARTED: speaking_since_ms = span.from_ms; break;
    case PINNA_EVENT_SPEECH:
    case PINNA_EVENT_SPEECH_ENDED:
      speaking_since_ms.reset();
      speech.insert(std::ranges::upper_bound(speech, span.from_ms, {}, &TimeSpan::from_ms), span);
      break;
    // TranscriptInfo::update has recorded the span without the stream's offset.
    case PINNA_EVENT_UNTRANSCRIBED: info.untranscribed.back() = span; break;
    case PINNA_EVENT_DROPPED:
      warning = fmt::format(
          "the captions fell behind and skipped {} to {}; the sound is kept, so transcribe it again afterwards",
          short_time(span.from_ms), short_time(span.to_ms));
      break;
    case PINNA_EVENT_PROGRESS:
      progress = event.progress;
      heard_ms = span.to_ms;
      break;
    case PINNA_EVENT_DONE: heard_ms = info.duration_ms = span.to_ms; break;
    default: break;
  }
}

void Document::clear_transcript() {
  transcript.clear();
  info = {.duration_ms = info.duration_ms};
  speech.clear();
  draft.reset();
  error.clear();
  warning.clear();
  progress = 0;
  heard_ms = 0;
  seconds_left.reset();
  speed = 0;
}

void Document::take_transcript(SavedTranscript saved) {
  clear_transcript();
  transcript.replace(std::move(saved.transcript));
  info = std::move(saved.info);
  speech = std::move(saved.speech);
  status = Status::done;
  if (saved.had_styling) warning = "the subtitles' tags and positions are left out, here and in what you export";
}

std::unique_ptr<FileJob> Document::start_job(Engine& engine, const FileJob::Submit& submit) const {
  if (audio_path.empty()) return std::make_unique<FileJob>(engine, title, submit(clip_audio(clip)));
  return std::make_unique<FileJob>(engine, audio_path, submit, InputOptions{.track = track});
}

int64_t Document::duration_ms() const {
  const int64_t spoken_ms = transcript.empty() ? 0 : transcript.segments().back()->to_ms;
  return std::max({info.duration_ms, clip ? clip->duration_ms() : 0, spoken_ms});
}

}  // namespace pinna::demo

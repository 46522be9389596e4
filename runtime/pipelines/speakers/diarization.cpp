#include "pipelines/speakers/diarization.h"

namespace pinna {

Event diarize_recording(SpeechModel& model, AudioSource&, const TranscribeOptions&, EventSink&, const JobContext&) {
  model.speaker_encoder();
  return {};
}

Event embed_recording(SpeechModel& model, AudioSource&, bool, EventSink&, const JobContext&) {
  model.speaker_encoder();
  return {};
}

}  // namespace pinna

// Whisper on short phrases. The encoder's time goes with its window, so a quick pass gives it one that is only a
// little longer than the phrase.
#pragma once

#include "models/whisper/transcription.h"

namespace pinna::whisper {

std::unique_ptr<PhraseRecogniser> recognise_phrases(const ModelParts& model, const TranscribeOptions& options,
                                                    bool fitted_window, Listener& listener,
                                                    const JobContext& job_context);

}  // namespace pinna::whisper

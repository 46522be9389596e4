// Gives any model with a CTC head the capabilities to recognise a chunk and to match commands.
#pragma once

#include "models/speech_model.h"

namespace pinna {

// Returns the code with which to label the text of a model that writes whatever it hears, and cannot say in which
// language. It is the one language that the options or else the info name, or "und". It fails if the options name a
// language that is not among the info's, or ask for detection alone.
std::string assumed_language(const ModelInfo& info, const TranscribeOptions& options);

// Decodes greedily, or with a beam search if the options boost phrases. The reference procedure takes a recording
// whole. All the arguments must outlive the result.
std::unique_ptr<ChunkRecogniser> make_ctc_recogniser(FrameClassifier& classifier, const ModelInfo& info,
                                                     const TranscribeOptions& options, Listener& listener);

// Fails if the vocabulary cannot spell one of the phrases. The classifier must outlive the result.
std::unique_ptr<CommandMatcher> make_ctc_command_matcher(FrameClassifier& classifier, const Commands& commands,
                                                         Listener& listener);

}  // namespace pinna

// Gives any model with a CTC head the capabilities to recognise a chunk and to match commands.
#pragma once

#include "models/one_pass_recogniser.h"

namespace pinna {

// Decodes greedily, or with a beam search if the options boost phrases. The reference procedure takes a recording
// whole. All the arguments must outlive the result.
std::unique_ptr<ChunkRecogniser> make_ctc_recogniser(FrameClassifier& classifier, const ModelInfo& info,
                                                     const TranscribeOptions& options, Listener& listener);

// Fails if the vocabulary cannot spell one of the phrases. The classifier must outlive the result.
std::unique_ptr<CommandMatcher> make_ctc_command_matcher(FrameClassifier& classifier, const Commands& commands,
                                                         Listener& listener);

}  // namespace pinna

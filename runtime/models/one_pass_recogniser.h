// Gives the capability to recognise a chunk to a model that makes its text and its times in one pass, with no context
// and no fallback, as a CTC head or a transducer does.
#pragma once

#include "models/speech_model.h"

namespace pinna {

// Returns the code with which to label the text of a model that writes whatever it hears, and cannot say in which
// language. It is the one language that the options or else the info name, or "und". It fails if the options name a
// language that is not among the info's, or ask for detection alone.
std::string assumed_language(const ModelInfo& info, const TranscribeOptions& options);

// Returns a chunk's text with its words. Several threads may call it at once.
using OnePass = std::function<Segment(const AudioChunk& chunk, const JobContext& job_context)>;

// `language` labels a segment that has none. The reference procedure takes a recording whole. It warns of a prompt and
// of translation. The options and the listener must outlive the result.
std::unique_ptr<ChunkRecogniser> make_one_pass_recogniser(OnePass transcribe, std::string language,
                                                          const ModelInfo& info, const TranscribeOptions& options,
                                                          Listener& listener);

}  // namespace pinna

// The capabilities of a model with a transducer head. The session and the options must outlive each of them.
#pragma once

#include "models/parakeet/session.h"

namespace pinna::parakeet {

std::unique_ptr<ChunkRecogniser> make_recogniser(Session& session, const TranscribeOptions& options,
                                                 Listener& listener);

std::unique_ptr<CommandMatcher> make_command_matcher(Session& session, const Commands& commands,
                                                     const TranscribeOptions& options, Listener& listener);

// The model must be cache-aware.
std::unique_ptr<StreamRecogniser> make_stream_recogniser(Session& session, const TranscribeOptions& options,
                                                         int64_t chunk_ms, Listener& listener,
                                                         const JobContext& job_context);

}  // namespace pinna::parakeet

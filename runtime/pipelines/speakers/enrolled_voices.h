// Recognises the voices that an app has enrolled.
#pragma once

#include "models/transcribe_options.h"
#include "pipelines/speakers/cluster.h"

namespace pinna {

// A voice is enrolled on another day and microphone, so it matches at a lower similarity than within one recording.
inline constexpr float enrolled_similarity = 0.5F;

// Returns a cluster for each voice. Fails as `invalid_argument` if an embedding is not as wide as the model's.
std::vector<Cluster> enrolled_clusters(std::span<const Voice> voices, int width);

// Returns each speaker's name, which is empty if no voice matches. A name goes to the one speaker who is most like it.
std::vector<std::string> name_speakers(std::span<const Cluster> speakers, std::span<const Voice> voices,
                                       std::span<const Cluster> enrolled);

}  // namespace pinna

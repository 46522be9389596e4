// Sources that work on the channels of another source, which they own. An AudioReader would mix those channels down.
#pragma once

#include <memory>

#include "audio/audio_source.h"

namespace pinna {

// Keeps one channel, counted from 0. Fails as `invalid_argument` if the source has no such channel.
std::unique_ptr<AudioSource> pick_channel(std::unique_ptr<AudioSource> source, int channel);

// Gives the source's mix as one channel at `speech_rate`.
std::unique_ptr<AudioSource> mix_channels(std::unique_ptr<AudioSource> source);

// Gives each channel at `speech_rate`, silenced wherever it holds only bleed from a louder one.
std::unique_ptr<AudioSource> isolate_channels(std::unique_ptr<AudioSource> source);

}  // namespace pinna

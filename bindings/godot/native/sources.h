// Lets Pinna's threads read from Godot's objects. Each object is kept alive until its job releases it, and the script
// that passed it must not use it again.
#pragma once

#include "pinna/pinna.h"
#include "variant.h"

namespace pinna::godot {

// Makes a load read its model from a FileAccess, which also works inside an exported pack.
void read_model_from(const Variant& file, pinna_model_options& options);

// Makes a job pull its audio from a started AudioStreamPlayback. It ends after `frames` frames, unless that is 0.
void read_audio_from(const Variant& playback, int64_t frames, int32_t mix_rate, pinna_audio& audio);

}  // namespace pinna::godot

// Presents Pinna's events to GDScript.
#pragma once

#include "pinna/pinna.h"
#include "variant.h"

namespace pinna::godot {

// Returns a Dictionary whose keys are the names of pinna_event's fields. Times are in seconds, as `from` and `to`.
Variant to_dictionary(const pinna_event& event);

}  // namespace pinna::godot
